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

const searchLag = 30 * time.Second

func runMatching(t *testing.T, test func(t *testing.T, w *world)) {
	config := `
entities:
  - {name: customer, object_type: companies, identity: {property: customer_no, value: event.external_id}, match: [domain],
     identity_guard: [vat], fields: {name: data.name, domain: data.domain, vat: data.vat}}
flows:
` + flowOf("customers", saveCustomer) + flowOf("renamed", saveCustomer) + flowOf("new", `{id: save, action: create, entity: customer}`)
	runWith(t, devtest.Options{Config: config, HubSpot: sandbox.Options{SearchLag: searchLag, Latency: 200 * time.Millisecond}}, test)
}

// known adds companies that people made long enough ago for search to show them.
func (w *world) known(domains ...string) (ids []string) {
	for _, domain := range domains {
		ids = append(ids, w.add("companies", map[string]string{"domain": domain, "name": "Typed"}))
	}
	w.Wait(searchLag)
	return ids
}

func (w *world) customer(number string) sandbox.Object {
	company, _ := w.HubSpot.Object("companies", "customer_no", number)
	return company
}

func TestMatchAdoptsTheOneRecord(t *testing.T) {
	runMatching(t, func(t *testing.T, w *world) {
		ids := w.known("Acme.example", "old.example", "twin.example", "twin.example", "moved.example")
		require.NoError(t, w.HubSpot.Edit(ids[4], map[string]string{"domain": "elsewhere.example"}))
		assert.Equal(t, "success", w.outcome("customers", "moved", `{"domain":"moved.example"}`))
		assert.NotEqual(t, ids[4], w.customer("moved").ID, "search still shows the old domain")

		assert.Equal(t, "success", w.outcome("customers", "1", `{"name":"Acme","domain":"acme.EXAMPLE"}`))
		assert.Equal(t, []string{ids[0], "Acme"}, []string{w.customer("1").ID, w.customer("1").Properties["name"]})
		assert.Equal(t, "success", w.outcome("new", "2", `{"name":"Other","domain":"old.example"}`))
		assert.Equal(t, []string{ids[1], "Typed"}, []string{w.customer("2").ID, w.customer("2").Properties["name"]}, "create writes only the identity")

		twin := w.emit("customers", "3", `{"domain":"twin.example"}`)
		w.Drain()
		assert.Equal(t, "quarantined ambiguous_match", w.Ending(twin))
		assert.Equal(t, "quarantined ambiguous_match", w.replay(twin, "?force=true"))
		survivor, err := w.HubSpot.Merge(ids[2], ids[3])
		require.NoError(t, err)
		assert.Equal(t, "success", w.replay(twin, "?force=true"))
		assert.Equal(t, survivor, w.customer("3").ID)

		assert.Equal(t, "success", w.outcome("customers", "4", `{"name":"No domain"}`))
		assert.Equal(t, 6, w.HubSpot.Count("companies"))
	})
}

func TestTwoEventsThatMatchOneCompanyMakeNoDuplicate(t *testing.T) {
	for _, exists := range []bool{false, true} {
		for name, second := range map[string]struct {
			flow  string
			after time.Duration
		}{"one pass": {"customers", 0}, "two workers": {"renamed", 0}, "just after": {"customers", 5 * time.Second}} {
			t.Run(fmt.Sprint(name, ", exists ", exists), func(t *testing.T) {
				runMatching(t, func(t *testing.T, w *world) {
					if exists {
						w.known("acme.example")
					}
					a := w.emit("customers", "1", `{"domain":"acme.example"}`)
					w.Wait(second.after)
					b := w.emit(second.flow, "2", `{"domain":"ACME.example"}`)
					w.Drain()
					assert.ElementsMatch(t, []string{"success", "quarantined match_taken"}, []string{w.Ending(a), w.Ending(b)})
					assert.Equal(t, 1, w.HubSpot.Count("companies"))

					if w.Ending(a) != "success" {
						b = a
					}
					assert.Equal(t, "success", w.replay(b, "?force=true"))
					assert.Equal(t, 2, w.HubSpot.Count("companies"))
				})
			})
		}
	}
}

func TestAClaimOutlastsALostAnswerAndNotARefusal(t *testing.T) {
	runMatching(t, func(t *testing.T, w *world) {
		w.HubSpot.Inject(sandbox.Fault{Path: "upsert", Effect: sandbox.LoseReply, Count: 1})
		w.emit("customers", "1", `{"domain":"acme.example"}`)
		w.Wait(5 * time.Second)
		assert.Equal(t, "quarantined match_taken", w.outcome("customers", "2", `{"domain":"acme.example"}`))

		w.HubSpot.Inject(sandbox.Fault{Path: "upsert", Status: http.StatusBadRequest, Count: 1})
		assert.Contains(t, w.outcome("customers", "3", `{"domain":"other.example"}`), "failed")
		w.emit("customers", "4", `{"domain":"other.example"}`)
		assert.Less(t, w.Drain(), 10*time.Second)
		assert.Equal(t, 2, w.HubSpot.Count("companies"))
	})
}

func TestManyMatchesShareTheirCalls(t *testing.T) {
	runMatching(t, func(t *testing.T, w *world) {
		domains := make([]string, 200)
		for i := range domains {
			domains[i] = fmt.Sprintf("company-%d.example", i)
		}
		w.known(domains...)
		w.Pause()
		for i, domain := range domains {
			w.emit("customers", fmt.Sprint(i), fmt.Sprintf(`{"domain":%q}`, domain))
		}
		w.Wait(time.Second)
		w.Resume()
		w.Drain()
		assert.Equal(t, len(domains), w.HubSpot.Count("companies"))
		assert.NotEmpty(t, w.customer("199").ID)
		assert.LessOrEqual(t, w.HubSpot.Calls().Total, 12)
	})
}

func TestForcePassesOnlyTheQuarantineThatWasSeen(t *testing.T) {
	runMatching(t, func(t *testing.T, w *world) {
		ids := w.known("twin.example", "twin.example")
		a, b := w.emit("customers", "1", `{"domain":"twin.example"}`), w.emit("customers", "2", `{"domain":"twin.example"}`)
		w.Drain()
		_, err := w.HubSpot.Merge(ids[0], ids[1])
		require.NoError(t, err)
		assert.Equal(t, "success", w.replay(a, "?force=true"))
		assert.Equal(t, "quarantined match_taken", w.replay(b, "?force=true"))
		assert.Equal(t, 1, w.HubSpot.Count("companies"))
		assert.Equal(t, "success", w.replay(b, "?force=true"))

		ids = w.known("guarded.example", "guarded.example")
		guarded := w.emit("customers", "3", `{"domain":"guarded.example","vat":"new"}`)
		w.Drain()
		require.NoError(t, w.HubSpot.Edit(ids[0], map[string]string{"customer_no": "3", "vat": "old"}))
		assert.Equal(t, "quarantined identity_guard", w.replay(guarded, "?force=true"))
		assert.Equal(t, "success", w.replay(guarded, "?force=true"))
	})
}

func TestManyEventsWithOneValueWaitOnlyOnce(t *testing.T) {
	for _, known := range [][]string{nil, {"mail.example"}} {
		runMatching(t, func(t *testing.T, w *world) {
			w.known(known...)
			w.Pause()
			var ids []string
			for i := range 30 {
				ids = append(ids, w.emit("customers", fmt.Sprint(i), `{"domain":"mail.example"}`))
			}
			w.Wait(time.Second)
			w.Resume()
			assert.Less(t, w.Drain(), 30*time.Second)
			endings := map[string]int{}
			for _, id := range ids {
				endings[w.Ending(id)]++
			}
			assert.Equal(t, map[string]int{"success": 1, "quarantined match_taken": 29}, endings)
			assert.Equal(t, 1, w.HubSpot.Count("companies"))
			assert.LessOrEqual(t, w.HubSpot.Calls().Total, 12)
		})
	}
}
