package flow_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
)

// linkAs is a step that replaces a sale's links to the customers that the data lists under its id.
func linkAs(id, label string) string {
	return fmt.Sprintf(`{id: %s, action: associate_many, entity: sale, to: customer, ids: data.%[1]s, when: has(data.%[1]s), replace: true, label: %q}`, id, label)
}

var replacing = flowOf("sales", saveSale, linkAs("plain", ""), linkAs("payers", "Payer"), linkAs("sites", "site"))

func (w *world) add(objectType string, properties map[string]string) string {
	w.T.Helper()
	id, err := w.HubSpot.AddObject(objectType, properties)
	require.NoError(w.T, err)
	return id
}

// customers adds companies, and returns their ids by number.
func (w *world) customers(numbers ...string) map[string]string {
	ids := map[string]string{}
	for _, number := range numbers {
		ids[number] = w.add("companies", map[string]string{"customer_no": number})
	}
	return ids
}

// linksOf lists a sale's companies with their labels.
func (w *world) linksOf(sale string) (links []string) {
	id := w.sale(sale)["hs_object_id"]
	for _, to := range w.HubSpot.Associations(id, "companies") {
		company, _ := w.HubSpot.Object("companies", "hs_object_id", to)
		labels, _ := w.HubSpot.LinkLabels(id, to)
		links = append(links, fmt.Sprint(company.Properties["customer_no"], labels))
	}
	return links
}

func (w *world) verify(id string) string {
	return w.Do(http.MethodGet, "/api/v1/events/"+id+"/verify", "", w.Key()).Expect(http.StatusOK).Body
}

func TestReplaceRemovesOnlyOurLinks(t *testing.T) {
	run(t, replacing, func(t *testing.T, w *world) {
		ids := w.customers("A", "B", "C", "D")
		assert.Equal(t, "success", w.outcome("sales", "1", `{"plain":["A","B"]}`))
		require.NoError(t, w.HubSpot.Link(w.sale("1")["hs_object_id"], ids["D"]))

		w.Pause()
		edit := w.emit("sales", "1", `{"plain":["B","C","D"]}`)
		assert.Contains(t, w.verify(edit), `{"kind":"link_leftover","entity_name":"sale","external_id":"1","expected":"","actual":"customer with record id `+ids["A"])
		w.Resume()
		w.Drain()
		assert.Equal(t, []string{"B[]", "C[]", "D[]"}, w.linksOf("1"))
		assert.Contains(t, w.verify(edit), `"verified":true`)

		assert.Equal(t, "success", w.outcome("sales", "1", `{"plain":[]}`))
		assert.Equal(t, []string{"D[]"}, w.linksOf("1"), "naming a person's link does not make it ours")
		require.NoError(t, w.HubSpot.Link(w.sale("1")["hs_object_id"], ids["A"]))
		assert.Equal(t, "skipped no_change", w.outcome("sales", "1", `{"plain":null}`))
		assert.Equal(t, []string{"A[]", "D[]"}, w.linksOf("1"), "a link that was ours once is a person's now")
	})
}

func TestLabelsAreKindsOfTheirOwn(t *testing.T) {
	run(t, replacing, func(t *testing.T, w *world) {
		ids := w.customers("A", "B", "C")
		require.NoError(t, w.HubSpot.DefineLabel("deals", "companies", "Partner"))
		w.outcome("sales", "1", `{"plain":["A"],"payers":["A"],"sites":["A","B"]}`)
		assert.Equal(t, []string{"A[Payer Primary site]", "B[site]"}, w.linksOf("1"))

		sale := w.sale("1")["hs_object_id"]
		require.NoError(t, w.HubSpot.Link(sale, ids["B"], "Partner"))
		require.NoError(t, w.HubSpot.Link(sale, ids["C"]))
		moved := w.emit("sales", "1", `{"payers":["C"],"sites":[]}`)
		w.Drain()
		assert.Equal(t, []string{"A[Primary]", "B[Partner]", "C[Payer]"}, w.linksOf("1"))

		w.outcome("sales", "1", `{"plain":[],"payers":[]}`)
		assert.Equal(t, []string{"B[Partner]", "C[]"}, w.linksOf("1"))
		assert.Contains(t, w.verify(moved), `"expected":"customer C as Payer"`)
	})
}

func TestReplaceOutlastsLostAnswers(t *testing.T) {
	for _, path := range []string{"associate/default", "batch/archive"} {
		t.Run(path, func(t *testing.T) {
			run(t, replacing, func(t *testing.T, w *world) {
				w.customers("A", "B", "C")
				w.outcome("sales", "1", `{"plain":["A"]}`)
				w.HubSpot.Inject(sandbox.Fault{Path: path, Effect: sandbox.LoseReply, Count: 1})
				assert.Equal(t, "success", w.outcome("sales", "1", `{"plain":["B"]}`))
				w.outcome("sales", "1", `{"plain":["C"]}`)
				assert.Equal(t, []string{"C[Primary]"}, w.linksOf("1"))
			})
		})
	}
}

func TestLinksMadeByHandAfterARefusalAreAPersons(t *testing.T) {
	run(t, replacing, func(t *testing.T, w *world) {
		ids := w.customers("A", "B")
		w.outcome("sales", "1", `{"plain":["A"]}`)
		w.HubSpot.Inject(sandbox.Fault{Path: "associate/default", Status: http.StatusBadRequest, Count: 1})
		require.Equal(t, "partial_success record_refused", w.outcome("sales", "1", `{"plain":["B"]}`))
		for _, company := range []string{"A", "B"} {
			require.NoError(t, w.HubSpot.Link(w.sale("1")["hs_object_id"], ids[company]))
		}
		w.outcome("sales", "1", `{"plain":[]}`)
		assert.Equal(t, []string{"A[Primary]", "B[]"}, w.linksOf("1"))
	})
}

func TestThePrimaryLabelMoves(t *testing.T) {
	run(t, flowOf("sales", saveSale, linkAs("plain", ""), linkAs("main", "Primary")), func(t *testing.T, w *world) {
		w.customers("A", "B")
		w.outcome("sales", "1", `{"plain":["A","B"],"main":["B"]}`)
		assert.Equal(t, []string{"A[]", "B[Primary]"}, w.linksOf("1"))
		w.outcome("sales", "1", `{"main":["A"]}`)
		assert.Equal(t, []string{"A[Primary]", "B[]"}, w.linksOf("1"))
	})
}

func TestAnOlderEventDoesNotPutItsLinksBack(t *testing.T) {
	run(t, replacing, func(t *testing.T, w *world) {
		w.customers("B")
		old := w.emit("sales", "1", `{"title":"old","plain":["A"]}`)
		w.Drain()
		require.Equal(t, "partial_success association_endpoint_unresolved", w.Ending(old))
		w.outcome("sales", "1", `{"plain":["B"]}`)
		w.customers("A")
		w.replay(old, "")
		assert.Equal(t, []string{"B[Primary]"}, w.linksOf("1"))
	})
}

func TestReplaceKnowsTheLinksOfStepsWithoutIt(t *testing.T) {
	flows := flowOf("made", saveSale, linkSale) + replacing + flowOn("tell", "hubspot", "deal.associationChange", postTo("erp"))
	runWith(t, devtest.Options{Config: "hubspot: {app_id: 99}" + entities + flows, Webhooks: true}, func(t *testing.T, w *world) {
		w.customers("A", "B")
		w.outcome("made", "1", `{"customers":["A"]}`)
		w.outcome("sales", "1", `{"plain":["B"]}`)
		w.AwaitWebhooks()
		assert.Equal(t, []string{"B[Primary]"}, w.linksOf("1"))
		assert.Empty(t, w.got("erp"), "the removal is an echo too")
	})
}

func TestPublishingRefusesAnUnknownLabel(t *testing.T) {
	run(t, replacing, func(t *testing.T, w *world) {
		w.Admin(http.MethodPut, "/draft", entities+flowOf("sales", linkAs("payers", "Payor"))).Expect(http.StatusOK)
		answer := w.Admin(http.MethodPost, "/publish", "").Expect(http.StatusUnprocessableEntity)
		assert.Contains(t, answer.Body, `no label \"Payor\" for these links; it has \"Primary\", \"Payer\", \"site\"`)
	})
}

func TestFindReachesALinkedRecord(t *testing.T) {
	flows := flowOf("asked", `{id: sale, action: find, entity: sale, links: [customer]}`,
		`{id: buyer, action: find, entity: customer, identity: "steps.sale.links.customer[0]", when: "size(steps.sale.links.customer) > 0"}`,
		`{id: erp, action: post, url: "https://erp.example.com/erp", body: "[steps.sale.links.customer, steps.?buyer.properties.name.orValue('')]"}`)
	run(t, flows, func(t *testing.T, w *world) {
		other, unnamed := w.customers("A")["A"], w.add("companies", map[string]string{"name": "No number"})
		primary, sale := w.add("companies", map[string]string{"customer_no": "B", "name": "Bee"}), w.add("deals", map[string]string{"sale_no": "1"})
		for _, company := range []string{primary, other, unnamed} {
			require.NoError(t, w.HubSpot.Link(sale, company))
		}
		w.outcome("asked", "1", `{}`)
		w.outcome("asked", "2", `{}`)
		require.Len(t, w.got("erp"), 2)
		assert.JSONEq(t, `[["B","A"],"Bee"]`, w.got("erp")[0].body)
		assert.JSONEq(t, `[[],""]`, w.got("erp")[1].body)
	})
}

func TestABacklogThatReplacesUnderNewestWinsCostsSevenCallsAHundredAtMost(t *testing.T) {
	const config = `
entities:
  - {name: customer, object_type: companies, identity: {property: customer_no, value: event.external_id}}
  - {name: sale, object_type: deals, identity: {property: sale_no, value: event.external_id}, conflicts: newest_wins, fields: {dealname: data.title}}
flows:
`
	runWith(t, devtest.Options{Config: config + flowOf("sales", saveSale, linkAs("plain", ""))}, func(t *testing.T, w *world) {
		// The dearest case: every order changes, and moves to a company of its own.
		var before int
		for _, round := range []string{"first", "second"} {
			w.Pause()
			for i := range *backlogOrders {
				w.customers(fmt.Sprint(round, i))
				w.emit("sales", fmt.Sprint(i), fmt.Sprintf(`{"title":%q,"plain":["%[1]s%d"]}`, round, i))
			}
			w.Wait(time.Second) // for the index to show the backlog
			before = w.HubSpot.Calls().Total
			w.Resume()
			w.Drain()
		}
		t.Log(w.HubSpot.Calls().Total-before, "calls")
		assert.LessOrEqual(t, w.HubSpot.Calls().Total-before, *backlogOrders*7/100)
		for i := range *backlogOrders {
			require.Equal(t, []string{fmt.Sprintf("second%d[Primary]", i)}, w.linksOf(fmt.Sprint(i)))
		}
	})
}

func TestTwoWorkersThatReplaceOneRecordsLinksLeaveTheNewest(t *testing.T) {
	step := `{id: link, action: associate_many, entity: sale, identity: "'1'", to: customer, ids: data.plain, replace: true}`
	options := devtest.Options{Config: entities + flowOf("first", step) + flowOf("second", step), HubSpot: sandbox.Options{Latency: 400 * time.Millisecond}}
	for _, gap := range []time.Duration{100 * time.Millisecond, 300 * time.Millisecond, 500 * time.Millisecond} {
		runWith(t, options, func(t *testing.T, w *world) {
			w.customers("A", "B")
			w.add("deals", map[string]string{"sale_no": "1"})
			w.emit("first", "x", `{"plain":["A"]}`)
			w.Wait(gap)
			w.emit("second", "y", `{"plain":["B"]}`)
			w.Drain()
			assert.Equal(t, []string{"B[Primary]"}, w.linksOf("1"), gap)
		})
	}
}

func TestWaitingForALateLinkTakesFewCalls(t *testing.T) {
	step := `{id: link, action: associate_many, entity: sale, identity: "'1'", to: customer, ids: data.plain, replace: true}`
	run(t, flowOf("first", step)+flowOf("second", step), func(t *testing.T, w *world) {
		w.customers("A", "B")
		w.add("deals", map[string]string{"sale_no": "1"})
		w.HubSpot.Inject(sandbox.Fault{Path: "batch/associate", Count: 1, Effect: sandbox.ApplyLate, Delay: 90 * time.Second})
		before := w.HubSpot.Calls().Total
		w.emit("first", "x", `{"plain":["A"]}`)
		w.Wait(time.Second)
		assert.Equal(t, "success", w.outcome("second", "y", `{"plain":["B"]}`))
		assert.Equal(t, []string{"B[Primary]"}, w.linksOf("1"))
		assert.Less(t, w.HubSpot.Calls().Total-before, 40)
	})
}
