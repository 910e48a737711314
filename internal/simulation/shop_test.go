package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file is the model of flows: a shop sends its companies and orders to
// HubSpot, and what staff note there goes on to the shop's ERP.

const noteProperty = "staff_note"

const flowsConfig = `
"sources": [{"name": "shop", "kind": "standard", "secret": "SOURCE_SECRET_SHOP"}],
"entities": [
	{"name": "company", "object_type": "companies", "identity": {"property": "shop_company_id", "value": "event.external_id"}, "match": ["domain"],
		"conflicts": "source_wins", "fields": {"name": "data.name", "shop_revision": "data.revision", "domain": "data.domain"}},
	{"name": "order", "object_type": "deals", "identity": {"property": "shop_order_id", "value": "event.external_id"},
		"conflicts": "newest_wins", "fields": {"dealname": "data.name", "shop_revision": "data.revision", "amount": "data.total"}}],
"flows": [
	{"name": "companies", "source": "shop", "event_type": "company.saved", "steps": [{"id": "save", "action": "upsert", "entity": "company"}]},
	{"name": "orders", "source": "shop", "event_type": "order.saved", "steps": [
		{"id": "save", "action": "upsert", "entity": "order"},
		{"id": "link", "action": "associate_many", "entity": "order", "to": "company", "ids": "[data.company_id]", "replace": true}]},
	{"name": "tell-erp", "source": "hubspot", "event_type": "company.propertyChange", "steps": [
		{"id": "send", "action": "post", "url": "https://erp.example.com/hooks/crm", "body": "data", "secret": "ERP_WEBHOOK_SECRET"}]},
	{"name": "fill-erp", "source": "hubspot", "event_type": "company.loaded", "steps": [
		{"id": "send", "action": "post", "method": "PUT", "url": "https://erp.example.com/companies", "path": "[event.external_id]",
			"body": "data.properties", "auth": {"bearer": "ERP_TOKEN"}}]}]`

// record is a company or an order. Both kinds are numbered from 0, so each id is used twice.
type record struct {
	*world
	entity, objectType, id string
	// company is the one that an order's wanted revision names. Each revision may name another.
	company *record
	// typed is HubSpot's id of a company that staff had entered, for the shop's to adopt. staffLink is that of
	// one which they linked an order to.
	typed, staffLink string
	// wanted is the last revision that HubSpot can take, and written the highest that it was sent.
	wanted, written int
	// notes counts what staff have noted. told is the highest that the ERP was sent, and heard the last that it took.
	notes, told, heard int
	// deliveryIDs holds the id that each note came under.
	deliveryIDs map[int]string
	// replayed is set once an operator has run one of its events out of turn.
	replayed bool
	// lateWriters sent writes that HubSpot applied after a timeout.
	lateWriters []*invocation
}

func (r *record) String() string { return r.entity + "-" + r.id }

func (r *record) inHubSpot() (id string, revision string) {
	object, _ := r.account.Object(r.objectType, "shop_"+r.entity+"_id", r.id)
	return object.ID, object.Properties["shop_revision"]
}

func (w *world) openShop(arrival span) {
	for i := range 1 + w.IntN(3) {
		company := &record{world: w, entity: "company", objectType: "companies", id: strconv.Itoa(i), deliveryIDs: map[int]string{}}
		order := &record{world: w, entity: "order", objectType: "deals", id: strconv.Itoa(i), company: company}
		if w.chance(0.5) {
			company.typed = w.typeCompany(company.domain())
		}
		w.records = append(w.records, company, order)
		w.act(order.String()+" is linked by staff", span{0, stormTime}, order.linkByHand)
		w.act(company.String()+" gets notes", span{0, stormTime}, company.annotate)
	}
	for _, r := range w.records {
		w.act(r.String()+" changes", arrival, r.revise)
	}
}

func (r *record) domain() string { return r.String() + ".example" }

// typeCompany enters a company as staff did some time ago, so that search shows it.
func (w *world) typeCompany(domain string) string {
	id, err := w.account.AddObject("companies", map[string]string{"domain": domain})
	w.must(err)
	w.must(w.account.Index(id))
	return id
}

func (r *record) linkByHand() {
	if id, _ := r.inHubSpot(); id != "" {
		r.staffLink = r.typeCompany("staff-" + r.domain())
		r.must(r.account.Link(id, r.staffLink))
	}
}

func (r *record) pause() {
	r.turn(r.String()+" rests", pick(r.scheduler, span{time.Millisecond, time.Second}, span{time.Millisecond, 30 * time.Second}))
}

// revise sends a few revisions. Now and then an order has one that HubSpot cannot take.
func (r *record) revise() {
	for revision, last := 1, 1+r.IntN(4); revision <= last && (revision == 1 || r.stormy()); revision++ {
		total, company := `12`, r.records[2*r.IntN(len(r.records)/2)]
		if r.company != nil && revision > 1 && r.chance(0.2) {
			total = `"personal and plenty"`
		} else if r.wanted = revision; r.company != nil {
			r.company = company
		}
		now := time.Now().UTC().Format(time.RFC3339Nano)
		data := fmt.Sprintf(`"name": "personal", "revision": "%s/%d", "total": %s, "company_id": %q, "domain": %q`, r, revision, total, company.id, r.domain())
		id := r.submit(pick(r.scheduler,
			request{method: http.MethodPost, path: "/api/v1/events", token: r.apiKey, body: fmt.Sprintf(
				`{"source": "shop", "event_type": "%s.saved", "external_id": %q, "occurred_at": %q, "data": {%s}}`, r.entity, r.id, now, data)},
			request{method: http.MethodPost, path: "/api/v1/sources/default/shop", webhook: true, body: fmt.Sprintf(
				`{"type": "%s.saved", "id": %q, "timestamp": %q, %s}`, r.entity, r.id, now, data)}))
		r.note("%s: revision %d, total %s, is %s", r, revision, total, id)
		if r.wanted != revision {
			r.hopeless[id] = true
		}
		r.pause()
	}
}

func (r *record) annotate() {
	for range 3 {
		if id, _ := r.inHubSpot(); id != "" && r.stormy() {
			r.notes++
			r.must(r.account.Edit(id, map[string]string{noteProperty: fmt.Sprintf("personal %s/%d", r, r.notes)}))
			r.note("%s: note %d", r, r.notes)
		}
		r.pause()
	}
}

// load has the operator send HubSpot's companies to the ERP.
func (w *world) load() {
	before := map[string]bool{}
	for _, r := range w.records {
		if id, _ := r.inHubSpot(); id != "" && r.company == nil {
			before[id] = true
		}
	}
	w.unloaded = before
	if !w.operate(w.tenant, http.MethodPost, "/loads", `{"entity": "company"}`, nil) {
		clear(before)
	}
}

// numbered finds the record and the number in a revision or a note, such as order-2/3.
func (w *world) numbered(text string) (*record, int) {
	name, number, _ := strings.Cut(strings.TrimPrefix(text, "personal "), "/")
	n, err := strconv.Atoi(number)
	if i := slices.IndexFunc(w.records, func(r *record) bool { return r.String() == name }); i >= 0 && err == nil {
		return w.records[i], n
	}
	return nil, 0
}

// witnessRecords checks the order of the revisions that HubSpot is sent.
func (in *instance) witnessRecords(body []byte, late time.Duration) {
	type row struct{ Properties map[string]string }
	for _, row := range rowsOf[row](body) {
		if r, revision := in.numbered(row.Properties["shop_revision"]); r != nil {
			if revision < r.written && !r.replayed {
				in.fail(checkOrder, "HubSpot was sent revision %d of %s after revision %d", revision, r, r.written)
			}
			if r.written = max(r.written, revision); late > 0 {
				r.lateWriters = append(r.lateWriters, in.invocation)
			}
		}
	}
}

// witnessLateLinks notes who sent a change of links that HubSpot will apply after a timeout.
func (in *instance) witnessLateLinks(body []byte) {
	type row struct{ From struct{ ID string } }
	for _, row := range rowsOf[row](body) {
		for _, r := range in.records {
			if id, _ := r.inHubSpot(); id != "" && id == row.From.ID {
				r.lateWriters = append(r.lateWriters, in.invocation)
			}
		}
	}
}

func (r *record) differences(report reporter) {
	id, revision := r.inHubSpot()
	// A late write is waited out only by an event that knows of it and has an attempt left.
	excused := anyHarmed(r.lateWriters) || len(r.lateWriters) > 0 && r.replayed
	if wanted := fmt.Sprintf("%s/%d", r, r.wanted); revision != wanted && !excused {
		report(checkState, "HubSpot has revision %q, and not %s", revision, wanted)
	}
	if r.typed != "" && id != r.typed {
		report(checkState, "%s is record %q, and has not adopted %s", r, id, r.typed)
	}
	if r.company != nil {
		company, _ := r.company.inHubSpot()
		wanted, linked := slices.Sorted(strings.FieldsSeq(company+" "+r.staffLink)), r.account.Associations(id, "companies")
		if !slices.Equal(linked, wanted) && (!excused || r.staffLink != "" && !slices.Contains(linked, r.staffLink)) {
			report(checkState, "%s is linked to %s, and not to %s", r, linked, wanted)
		}
	}
	if r.unloaded[id] {
		report(checkState, "%s was in HubSpot before a load began, and the ERP never got it", r)
	}
	// An earlier note that is replayed is rightly skipped.
	if r.heard != r.notes {
		report(checkState, "of %s's %d notes the last that the ERP has is %d", r, r.notes, r.heard)
	}
}

// targetPort is the network between one instance and both the ERP and the operator's chat.
type targetPort struct{ *instance }

func (p targetPort) RoundTrip(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body)
	var notification struct{ PropertyValue string }
	if err := json.Unmarshal(body, &notification); err != nil {
		return nil, err
	}
	what := "post " + cmp.Or(notification.PropertyValue, req.URL.Host+req.URL.Path)
	if !p.reach(what, p.transit) || p.crashes(crashInRequest) {
		return nil, errCrashed
	}
	const unheard = 0
	status := http.StatusOK
	if p.strikes(targetFails) {
		status = pick(p.scheduler, unheard, unheard, http.StatusInternalServerError, http.StatusServiceUnavailable,
			http.StatusTooManyRequests, http.StatusRequestTimeout, http.StatusBadRequest, http.StatusGone)
	}
	id, taken := req.Header.Get("Webhook-Id"), status == http.StatusOK || status == unheard
	if req.URL.Host == chatHost {
		if p.harmed = p.harmed || status != http.StatusOK; taken {
			p.hearAlert(id, body)
		}
	} else if req.Method == http.MethodPut {
		if taken && req.Header.Get("Authorization") == "Bearer "+p.tenant.secret("ERP_TOKEN") {
			delete(p.unloaded, path.Base(req.URL.Path))
		}
	} else if r, note := p.numbered(notification.PropertyValue); r != nil {
		r.posted(note, id, taken)
	}
	if p.crashes(crashInRequest) || !p.reach("hears "+what, p.transit) {
		return nil, errCrashed
	}
	if status == unheard {
		return nil, errNoReply
	}
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("personal answer")), Request: req}, nil
}

func (r *record) posted(note int, deliveryID string, taken bool) {
	if note < r.told && !r.replayed {
		r.fail(checkOrder, "the ERP was sent note %d of %s after note %d", note, r, r.told)
	}
	r.told, r.deliveryIDs[note] = max(r.told, note), cmp.Or(r.deliveryIDs[note], deliveryID)
	if deliveryID != r.deliveryIDs[note] && !r.replayed {
		r.fail(checkOrder, "the ERP was sent note %d of %s under two ids", note, r)
	}
	if taken {
		r.heard = note
	}
}
