package flow_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
)

// runOnLists has flows that match and link the items of data.rows.
func runOnLists(t *testing.T, test func(t *testing.T, w *world)) {
	config := `
entities:
  - {name: customer, object_type: companies, identity: {property: customer_no, value: item.no}, match: [domain], identity_guard: [name], fields: {name: item.name, domain: item.domain}}
  - {name: member, object_type: contacts, identity: {property: member_no, value: item.no}, match: [lastname], fields: {email: item.email, lastname: item.last}}
  - {name: sale, object_type: deals, identity: {property: sale_no, value: item.sale}}
flows:
` + flowOf("customers", "{id: save, action: upsert_many, entity: customer, each: data.rows}") +
		flowOf("updates", "{id: save, action: update_many, entity: customer, each: data.rows}") +
		flowOf("members", "{id: save, action: upsert_many, entity: member, each: data.rows}") +
		flowOf("links", "{id: link, action: associate_many, entity: sale, each: data.rows, to: customer, ids: [item.no], replace: true}")
	runWith(t, devtest.Options{Config: config, HubSpot: sandbox.Options{SearchLag: searchLag, Latency: 200 * time.Millisecond}}, test)
}

func rows(items ...string) string { return `{"rows":[` + strings.Join(items, ",") + `]}` }

func TestItemsOfOneRecordReplaceItsLinksTogether(t *testing.T) {
	runOnLists(t, func(t *testing.T, w *world) {
		w.customers("A", "B")
		w.add("deals", map[string]string{"sale_no": "1"})
		id := w.emit("links", "1", rows(`{"sale":1,"no":"A"}`, `{"sale":1,"no":"B"}`, `{"sale":1,"no":"Late"}`))
		w.Wait(30 * time.Second)
		w.customers("Late")
		w.Drain()
		assert.Equal(t, []string{"A[Primary]", "B[]", "Late[]"}, w.linksOf("1"))
		assert.Contains(t, w.verify(id), `"verified":true`)

		w.outcome("links", "1", rows(`{"sale":1,"no":"A"}`, `{"sale":1,"no":"Late"}`))
		assert.Equal(t, []string{"A[Primary]", "Late[]"}, w.linksOf("1"))
	})
}

func TestForceCreatesASecondRecordOnlyForTheItemThatWasShown(t *testing.T) {
	runOnLists(t, func(t *testing.T, w *world) {
		w.add("companies", map[string]string{"customer_no": "0", "domain": "taken.example"})
		twins := w.known("twin.example", "twin.example")
		id := w.emit("customers", "1", rows(`{"no":"1","domain":"taken.example"}`, `{"no":"2","domain":"twin.example"}`, `{"no":"3","domain":"twin.example"}`))
		w.Drain()
		_, err := w.HubSpot.Merge(twins[0], twins[1])
		require.NoError(t, err)
		w.replay(id, "?force=true")
		assert.ElementsMatch(t, []string{"1: success", "2: success", "3: quarantined"}, w.endings(id))
		assert.Equal(t, 3, w.HubSpot.Count("companies"))
	})
}

func TestAContactGoesToItsAddressBeforeAMatch(t *testing.T) {
	ann, bob := `{"no":"1","email":"ann@example.com","last":"Lee"}`, `{"no":"2","email":"bob@example.com","last":"Lee"}`
	for _, data := range []string{rows(ann, bob), rows(bob, ann)} {
		runOnLists(t, func(t *testing.T, w *world) {
			_, err := w.HubSpot.AddContact("ann@example.com", map[string]string{"lastname": "Lee"})
			require.NoError(t, err)
			w.Wait(searchLag)
			id := w.emit("members", "1", data)
			w.Drain()
			assert.ElementsMatch(t, []string{"1: success", "2: quarantined"}, w.endings(id))
			contact, _ := w.HubSpot.Contact("ann@example.com")
			assert.Subset(t, contact.Properties, map[string]string{"member_no": "1", "email": "ann@example.com"})
		})
	}
}

func TestAnItemWithoutTheValuesFollowsItsRecordsAdoption(t *testing.T) {
	full, bare := `{"no":"1","domain":"acme.example"}`, `{"no":"1","name":"Acme"}`
	for _, data := range []string{rows(full, bare), rows(bare, full)} {
		runOnLists(t, func(t *testing.T, w *world) {
			id := w.add("companies", map[string]string{"domain": "acme.example"})
			w.Wait(searchLag)
			assert.Equal(t, "success", w.outcome("customers", "1", data))
			assert.Equal(t, []string{id, "Acme"}, []string{w.customer("1").ID, w.customer("1").Properties["name"]})
			assert.Equal(t, 1, w.HubSpot.Count("companies"))
		})
	}
}

func TestUpdatesThatMatchNothingDoNotTakeTurns(t *testing.T) {
	runOnLists(t, func(t *testing.T, w *world) {
		var items []string
		for i := range 10 {
			items = append(items, fmt.Sprintf(`{"no":"%d","domain":"mail.example"}`, i))
		}
		id := w.emit("updates", "1", rows(items...))
		w.Drain()
		assert.Contains(t, w.Ending(id), "failed")
		assert.LessOrEqual(t, w.HubSpot.Calls().Total, 6)
	})
}

func TestAnItemThatCannotAdoptGivesWayToTheNext(t *testing.T) {
	runOnLists(t, func(t *testing.T, w *world) {
		w.known("acme.example")
		id := w.emit("customers", "1", rows(`{"no":"1","domain":"acme.example","name":"Other"}`, `{"no":"2","domain":"acme.example"}`))
		w.Wait(time.Minute)
		assert.ElementsMatch(t, []string{"1: quarantined", "2: success"}, w.endings(id))
	})
}

func TestARecordIsRememberedWhenTwoWorkersShareAClaim(t *testing.T) {
	runOnLists(t, func(t *testing.T, w *world) {
		w.HubSpot.Before(func(r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/upsert") {
				time.Sleep(5 * time.Second)
			}
		})
		data := rows(`{"no":"1","domain":"acme.example"}`)
		w.emit("customers", "1", data)
		w.Wait(2 * time.Second)
		w.emit("updates", "2", data)
		w.Wait(6 * time.Second)
		assert.Contains(t, w.outcome("customers", "3", rows(`{"no":"2","domain":"acme.example"}`)), "quarantined")
		assert.Equal(t, 1, w.HubSpot.Count("companies"))
	})
}
