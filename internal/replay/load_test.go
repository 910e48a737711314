package replay_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app"
	"spokesync/internal/app/dev/dashboardtest"
	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
	"spokesync/internal/web/admin"
)

const loading = `
entities:
  - {name: firm, object_type: companies, identity: {property: erp_id, value: event.external_id}, fields: {name: data.name}}
  - {name: customer, object_type: contacts, identity: {property: customer_no, value: event.external_id}, fields: {firstname: data.name}}
  - {name: order, object_type: deals, identity: {property: order_no, value: event.external_id}}
flows:
  - {name: firms, source: hubspot, event_type: firm.loaded, steps: &send [{id: send, action: post, url: "https://erp.example.com/in", body: data, secret: ERP_SECRET}]}
  - {name: customers, source: hubspot, event_type: customer.loaded, steps: *send}
  - {name: changes, source: hubspot, event_type: company.propertyChange, steps: *send}
  - {name: orders, source: hubspot, event_type: order.loaded, enabled: false, steps: *send}
`

// inbox is an endpoint that keeps each body, under its webhook-id.
type inbox struct {
	mu     sync.Mutex
	bodies map[string]string
}

func (in *inbox) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.bodies[r.Header.Get("webhook-id")] = string(body)
	return httptest.NewRecorder().Result(), err
}

// received has one body for each webhook-id, sorted.
func (in *inbox) received() (bodies []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, body := range in.bodies {
		bodies = append(bodies, body)
	}
	return slices.Sorted(slices.Values(bodies))
}

func whileLoading(t *testing.T, options devtest.Options, test func(*testing.T, *devtest.World, *inbox)) {
	erp := &inbox{bodies: map[string]string{}}
	options.Config, options.Secrets = devtest.Brands(1)+loading, map[string]string{"ERP_SECRET": erpSecret}
	options.Env = func(env *app.Env) { env.Targets = erp }
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) { test(t, w, erp) })
}

func addFirms(w *devtest.World, n int) (ids []string) {
	for i := range n {
		id, err := w.HubSpot.AddObject("companies", map[string]string{"name": "Firm " + strconv.Itoa(i)})
		require.NoError(w.T, err)
		ids = append(ids, id)
	}
	return ids
}

func load(w *devtest.World, body string) devtest.Answer {
	return w.Admin(http.MethodPost, "/loads", body)
}

func delivered(w *devtest.World, job admin.ReplayJob) admin.ReplayJob {
	w.T.Helper()
	job, _ = finished(w, job.ID)
	return job
}

func TestALoadSendsEachRecordWithItsProperties(t *testing.T) {
	whileLoading(t, devtest.Options{HubSpot: sandbox.Options{SearchLag: time.Hour}}, func(t *testing.T, w *devtest.World, erp *inbox) {
		id, err := w.HubSpot.AddObject("companies", map[string]string{"name": "A & <B>", "domain": "a.example"})
		require.NoError(t, err)

		job := delivered(w, started(load(w, `{"entity": "firm", "properties": [" Domain,", "name"]}`)))
		assert.Equal(t, []any{"load", "firm", 1, 1}, []any{job.Kind, job.Entity, job.Total, job.Endings.Succeeded}, "search has yet to see the record")
		require.Len(t, erp.received(), 1)
		assert.JSONEq(t, `{"subscriptionType": "firm.loaded", "objectType": "companies", "objectId": `+id+`,
			"properties": {"name": "A & <B>", "domain": "a.example", "erp_id": null}}`, erp.received()[0])
		assert.Len(t, listed(w, "flow=firms&external_id="+id), 1)
		assert.Contains(t, w.Admin(http.MethodGet, "/api/admin/audit?action=load.start", "").Field("items"), job.ID)
		assert.Regexp(t, `(?s)Load of firm.*1 of 1.*1 succeeded`, dashboardtest.SignIn(w, devtest.AdminToken).Get("/replays"))

		delivered(w, started(load(w, `{"entity": "firm"}`)))
		assert.Len(t, erp.received(), 2, "another load has ids of its own")
	})
}

func TestALoadIsRefusedWithItsCause(t *testing.T) {
	whileLoading(t, devtest.Options{}, func(t *testing.T, w *devtest.World, _ *inbox) {
		addFirms(w, 3)
		var many strings.Builder
		for i := range 400 {
			fmt.Fprintf(&many, "a_long_property_%d,", i)
		}
		for body, cause := range map[string]string{
			`{"entity": "Firms"}`:                                         `no entity "Firms". The nearest is "firm"`,
			`{"entity": "order"}`:                                         "event_type: order.loaded",
			`{"entity": "firm", "properties": ["domian"]}`:                `no property "domian", and the nearest is "domain"`,
			`{"entity": "firm", "properties": ["` + many.String() + `"]}`: "Ask for fewer",
			`{"entity": "firm", "pace_events_per_minute": 20001}`:         "pace_events_per_minute",
		} {
			assert.Contains(t, load(w, body).Field("error"), cause)
		}
		assert.Equal(t, 3, started(load(w, `{"entity": "firm", "dry_run": true}`)).Total)
		assert.Zero(t, w.HubSpot.Calls().ByOperation["objects.list"])

		slow := started(load(w, `{"entity": "firm", "pace_events_per_minute": 1}`))
		assert.Equal(t, 1, slow.Replayed)
		w.Wait(time.Second)
		assert.Contains(t, load(w, `{"entity": "firm"}`).Expect(http.StatusConflict).Field("error"), slow.ID)
		w.Admin(http.MethodDelete, "/replay-jobs/"+slow.ID, "").Expect(http.StatusOK)
		w.Pause()
		load(w, `{"entity": "firm"}`).Expect(http.StatusLocked)
	})
}

// dyingTable lets so many events be stored, and then takes no write at all, as if its process had been killed.
type dyingTable struct {
	platform.Table
	eventsLeft *atomic.Int64
}

func (d dyingTable) Write(ctx context.Context, writes ...platform.Write) error {
	left := d.eventsLeft.Load()
	if slices.ContainsFunc(writes, func(w platform.Write) bool {
		return strings.HasPrefix(w.Item.Key.Partition, "event#") && w.Expect != nil && *w.Expect == 0 && strings.Contains(string(w.Item.Data), "firm.loaded")
	}) {
		left = d.eventsLeft.Add(-1)
	}
	if left < 0 {
		return errors.New("killed")
	}
	return d.Table.Write(ctx, writes...)
}

func TestALoadThatIsKilledInMidPageSendsEachRecordUnderOneID(t *testing.T) {
	var eventsLeft atomic.Int64
	eventsLeft.Store(150)
	options := devtest.Options{Table: func(table platform.Table) platform.Table { return dyingTable{table, &eventsLeft} }}
	whileLoading(t, options, func(t *testing.T, w *devtest.World, erp *inbox) {
		addFirms(w, 230)
		w.Stop()
		job := started(load(w, `{"entity": "firm"}`))
		require.Zero(t, job.Replayed, "its progress died with it")
		eventsLeft.Store(1 << 30)
		w.Start()
		w.Drain()
		require.Len(t, erp.received(), 150)

		job = delivered(w, job)
		assert.Equal(t, []int{230, 230, 230}, []int{job.Total, job.Replayed, job.Endings.Succeeded})
		assert.Len(t, erp.received(), 230)
		assert.Len(t, slices.Compact(erp.received()), 230)
		assert.Equal(t, 2+3, w.HubSpot.Calls().ByOperation["objects.list"], "a call for each hundred, before the crash and after it")
	})
}

func TestALoadWaitsOutWhateverStopsIt(t *testing.T) {
	whileLoading(t, devtest.Options{}, func(t *testing.T, w *devtest.World, erp *inbox) {
		firms := addFirms(w, 6)
		job := started(load(w, `{"entity": "firm", "pace_events_per_minute": 2}`))
		waitsFor := func(cause string) {
			t.Helper()
			w.Eventually(2*time.Minute, func() bool { return strings.Contains(jobNow(w, job.ID).Waiting, cause) })
			assert.Equal(t, 2, jobNow(w, job.ID).Replayed)
		}
		for _, trouble := range []struct {
			status int
			cause  string
		}{{503, "(HTTP 503)"}, {429, "rate limited"}, {403, "crm.objects.companies.read"}} {
			w.HubSpot.Inject(sandbox.Fault{Path: "/companies", Status: trouble.status})
			waitsFor(trouble.cause)
			w.HubSpot.ClearFaults()
		}
		w.Pause()
		waitsFor("is paused")
		w.Resume()
		w.Configure(devtest.Brands(1) + strings.Replace(loading, "firm.loaded,", "firm.loaded, enabled: false,", 1))
		waitsFor("No enabled flow")
		w.Configure(devtest.Brands(1) + loading)

		// Records that go, before the cursor or at it, must not move it past others.
		require.NoError(t, errors.Join(w.HubSpot.Delete(firms[0]), w.HubSpot.Delete(firms[2])))
		job = delivered(w, job)
		assert.Empty(t, job.Waiting)
		assert.Equal(t, 5, job.Total)
		assert.Len(t, erp.received(), 5)
	})
}

func TestALoadedRecordIsNoEchoAndSharesItsNotificationsLine(t *testing.T) {
	whileLoading(t, devtest.Options{Webhooks: true}, func(t *testing.T, w *devtest.World, _ *inbox) {
		id := addFirms(w, 1)[0]
		require.NoError(t, w.HubSpot.Edit(id, map[string]string{"name": "Renamed"}))
		w.AwaitWebhooks()
		delivered(w, started(load(w, `{"entity": "firm"}`)))
		loaded, changed := listed(w, "flow=firms&status=success"), listed(w, "flow=changes&status=success")
		require.Len(t, loaded, 1)
		require.NotEmpty(t, changed)
		line := func(row admin.SyncEvent) string { return w.Event(row.EventID).Line }
		assert.NotEmpty(t, line(loaded[0]))
		assert.Equal(t, line(changed[0]), line(loaded[0]))
	})
}

func TestALoadedContactIsExportedAndErasedAndThenLeftOut(t *testing.T) {
	whileLoading(t, devtest.Options{}, func(t *testing.T, w *devtest.World, erp *inbox) {
		subscriber, stranger := devtest.Email(0), devtest.Email(1)
		w.Subscribe(brand, "news", subscriber)
		w.Drain()
		_, err := w.HubSpot.AddContact(stranger, map[string]string{"firstname": "Quillon"})
		require.NoError(t, errors.Join(err, w.HubSpot.Edit(subscriber, map[string]string{"firstname": "Zebedee"})))
		delivered(w, started(load(w, `{"entity": "customer"}`)))
		require.Len(t, erp.received(), 2)

		for email, name := range map[string]string{subscriber: "Zebedee", stranger: "Quillon"} {
			require.NotEmpty(t, w.PlacesOf(name))
			exported := w.Admin(http.MethodPost, "/contacts/export", fmt.Sprintf(`{"email": %q}`, email)).Expect(http.StatusOK)
			assert.Contains(t, exported.Body, "customer.loaded")
			w.Admin(http.MethodPost, "/contacts/erase", fmt.Sprintf(`{"emails": [%q]}`, email)).Expect(http.StatusOK)
			w.Drain()
			assert.Empty(t, w.PlacesOf(name))
		}
		job := delivered(w, started(load(w, `{"entity": "customer"}`)))
		assert.Equal(t, map[string]int{"erased": 2}, job.SkippedBy)
		assert.Len(t, erp.received(), 2)

		w.Subscribe(brand, "news", subscriber)
		w.Drain()
		assert.Equal(t, 1, delivered(w, started(load(w, `{"entity": "customer"}`))).Endings.Succeeded, "they have signed up again")
	})
}

func TestARecordTooLargeToKeepEndsAsAFailedRow(t *testing.T) {
	whileLoading(t, devtest.Options{}, func(t *testing.T, w *devtest.World, erp *inbox) {
		notes := map[string]string{}
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			require.NoError(t, w.HubSpot.AddProperty("companies", sandbox.Property{Name: name, Type: "string"}))
			notes[name] = strings.Repeat("x", 60_000)
		}
		id, err := w.HubSpot.AddObject("companies", notes)
		require.NoError(t, err)
		addFirms(w, 1)
		job := delivered(w, started(load(w, `{"entity": "firm", "properties": ["a,b,c,d,e"]}`)))
		assert.Equal(t, admin.ReplayEndings{Succeeded: 1, Failed: 1}, job.Endings)
		assert.Len(t, listed(w, "error_code=body_too_large&external_id="+id), 1)
		assert.Len(t, erp.received(), 1)
	})
}

func TestALoadKeepsNearItsDeliveries(t *testing.T) {
	whileLoading(t, devtest.Options{}, func(t *testing.T, w *devtest.World, _ *inbox) {
		addFirms(w, 2100)
		w.Stop()
		job := started(load(w, `{"entity": "firm", "pace_events_per_minute": 20000}`))
		assert.Equal(t, []any{admin.JobRunning, 2000, 2100}, []any{job.Status, job.Endings.UnderWay, job.Total})
		assert.Equal(t, map[string]int{"objects.list": 20, "objects.search": 1}, w.HubSpot.Calls().ByOperation)
	})
}
