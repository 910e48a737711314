package flow_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
)

var (
	editSeeds     = flag.Int("edit-seeds", 4, "how many histories of edits on both sides to play with each kind of ERP")
	backlogOrders = flag.Int("orders", 400, "how many orders the backlog with replace and newest_wins holds")
)

const newestWins = `
entities:
  - {name: customer, object_type: companies, identity: {property: customer_no, value: event.external_id}, conflicts: newest_wins, fields: {name: data.name, city: data.city}}
flows:
`

func occurredAt(at time.Time) string {
	return fmt.Sprintf(`"occurred_at":%q`, at.Format(time.RFC3339Nano))
}

func TestANewerEditKeepsItsValue(t *testing.T) {
	runWith(t, devtest.Options{Config: newestWins + flowOf("customers", saveCustomer, postTo("erp"))}, func(t *testing.T, w *world) {
		// Each is written long after the next one occurred, and our own writes are no edits.
		start := time.Now().Add(-time.Hour)
		for i, name := range []string{"First", "Second"} {
			assert.Equal(t, "success", w.outcome("customers", "1", fmt.Sprintf(`{"name":%q,"city":"Leeds"}`, name), occurredAt(start.Add(time.Duration(i)*time.Minute))))
		}
		require.NoError(t, w.HubSpot.Edit(w.customer("1").ID, map[string]string{"city": ""}))

		late := w.emit("customers", "1", `{"name":"Third","city":"York"}`, occurredAt(start.Add(2*time.Minute)))
		w.Drain()
		assert.Equal(t, "success newer_in_hubspot", w.Ending(late))
		assert.Equal(t, "Kept HubSpot's newer city.", w.Rows(late)[0].ErrorDetail)
		assert.Equal(t, map[string]string{"customer_no": "1", "name": "Third"}, w.customer("1").Properties)
		assert.Contains(t, w.verify(late), `"verified":true`)

		assert.Equal(t, "success", w.outcome("customers", "1", `{"city":"York"}`))
		assert.Equal(t, "York", w.customer("1").Properties["city"])
	})
}

func TestAnEventWhoseValuesAreAllOlderIsSkipped(t *testing.T) {
	runWith(t, devtest.Options{Config: newestWins + flowOf("customers", saveCustomer)}, func(t *testing.T, w *world) {
		w.add("companies", map[string]string{"customer_no": "1", "name": "Today"})
		assert.Equal(t, "skipped newer_in_hubspot", w.outcome("customers", "1", `{"name":"Last year"}`, occurredAt(time.Now().AddDate(-1, 0, 0))))
		assert.Zero(t, w.HubSpot.Calls().Writes)
	})
}

// erp is the other system. It takes whatever it is sent, and its own events reach Spokesync late and in order.
type erp struct {
	mu     sync.Mutex
	values map[string]string
	// reportsBack makes it send an event for every change, also for one that it was sent.
	reportsBack bool
	outbox      chan string
}

func (e *erp) set(property, value string, report bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.values[property] != value && report {
		e.outbox <- eventBody("customers", "1", fmt.Sprintf(`{%q:%q}`, property, value), occurredAt(time.Now()))
	}
	e.values[property] = value
}

func (e *erp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var n struct{ PropertyName, PropertyValue string }
	if json.NewDecoder(r.Body).Decode(&n) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	e.set(n.PropertyName, n.PropertyValue, e.reportsBack)
}

func TestEditsOnBothSidesComeToRestOnTheNewest(t *testing.T) {
	for seed := range uint64(*editSeeds * 2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			account := sandbox.Options{Seed: seed, WatchedProperties: []string{"name", "city"}, DuplicateWebhooks: true, ShuffleWebhooks: true}
			runWith(t, devtest.Options{Config: newestWins + bothWays, Webhooks: true, HubSpot: account}, func(t *testing.T, w *world) {
				random := rand.New(rand.NewPCG(seed, 0))
				other := &erp{values: map[string]string{}, reportsBack: seed%2 == 1, outbox: make(chan string, 1000)}
				w.handle("erp", other.ServeHTTP)
				id, newest := w.customers("1")["1"], map[string]string{}
				sendSome := func(n int) {
					for range min(n, len(other.outbox)) {
						w.Do(http.MethodPost, "/api/v1/events", <-other.outbox, w.Key()).Expect(http.StatusAccepted)
					}
				}
				for i := range 12 {
					property, value := []string{"name", "city"}[random.IntN(2)], fmt.Sprint("edit ", i)
					newest[property] = value
					if random.IntN(2) == 0 {
						other.set(property, value, true)
					} else {
						require.NoError(t, w.HubSpot.Edit(id, map[string]string{property: value}))
					}
					sendSome(random.IntN(3))
					w.Wait(time.Duration(1+random.IntN(1500)) * time.Millisecond)
				}
				for quiet, rounds := 0, 0; quiet < 3; rounds++ {
					require.Less(t, rounds, 30, "the two never came to rest")
					if quiet++; len(other.outbox) > 0 {
						quiet = 0
					}
					sendSome(len(other.outbox))
					w.Wait(3 * time.Second)
				}
				w.Drain()
				assert.Equal(t, newest, other.values)
				assert.Subset(t, w.customer("1").Properties, newest)
			})
		})
	}
}

// editByAPI changes a company as another integration would.
func (w *world) editByAPI(id, properties string) {
	body := fmt.Sprintf(`{"inputs":[{"id":%q,"properties":%s}]}`, id, properties)
	request := httptest.NewRequestWithContext(w.T.Context(), http.MethodPost, "/crm/objects/2026-09/companies/batch/update", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer test-hubspot-token")
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	w.HubSpot.ServeHTTP(answer, request)
	require.Equal(w.T, http.StatusOK, answer.Code, answer.Body)
}

func TestAnotherIntegrationMayChooseAValueThatWeOnceWrote(t *testing.T) {
	runWith(t, devtest.Options{Config: newestWins + flowOf("customers", saveCustomer)}, func(t *testing.T, w *world) {
		w.outcome("customers", "1", `{"city":"Leeds"}`)
		w.outcome("customers", "1", `{"city":"York"}`)
		w.Wait(3 * time.Minute)
		w.editByAPI(w.customer("1").ID, `{"city":"Leeds"}`)
		assert.Equal(t, "skipped newer_in_hubspot", w.outcome("customers", "1", `{"city":"Hull"}`, occurredAt(time.Now().Add(-time.Minute))))
	})
}

func TestOurOwnAdditionToAMultiSelectIsNoEdit(t *testing.T) {
	config := newestWins + flowOf("customers", "{id: save, action: upsert, entity: customer, fields: {tags: data.tags}}")
	runWith(t, devtest.Options{Config: config}, func(t *testing.T, w *world) {
		require.NoError(t, w.HubSpot.DeleteProperty("companies", "tags"))
		require.NoError(t, w.HubSpot.AddProperty("companies", sandbox.Property{Name: "tags", Type: "enumeration", FieldType: "checkbox", Options: []string{"a", "b", "c"}}))
		w.Wait(time.Hour) // for the schema to be read again
		start := time.Now().Add(-time.Hour)
		for i, tag := range []string{";a", ";b", ";c"} {
			assert.Equal(t, "success", w.outcome("customers", "1", fmt.Sprintf(`{"tags":%q}`, tag), occurredAt(start.Add(time.Duration(i)*time.Minute))))
		}
		assert.Equal(t, "a;b;c", w.customer("1").Properties["tags"])
	})
}

func TestCorrectingASentValuesLetterCaseIsAnEdit(t *testing.T) {
	runWith(t, devtest.Options{Config: newestWins + bothWays, Webhooks: true, HubSpot: sandbox.Options{WatchedProperties: []string{"name"}}}, func(t *testing.T, w *world) {
		require.NoError(t, w.HubSpot.Edit(w.customers("1")["1"], map[string]string{"name": "acme"}))
		w.AwaitWebhooks()
		w.Wait(10 * time.Second)
		assert.Equal(t, "success", w.outcome("customers", "1", `{"name":"ACME"}`))
	})
}
