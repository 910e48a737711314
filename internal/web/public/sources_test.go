package public_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/flow/sources"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
)

const (
	newSecret, oldSecret = "whsec_bmV3IHNlY3JldA==", "whsec_b2xkIHNlY3JldA=="
	bigID                = "820982911946154508" // above 2^53
)

// Each source is named after its kind.
var withSources = devtest.Options{
	Secrets: map[string]string{"SOURCE_SECRET_NEW": newSecret + "\n", "SOURCE_SECRET_OLD": oldSecret},
	Config: `
sources:
  - {name: shopify, kind: shopify, secret: SOURCE_SECRET_NEW, previous_secret: SOURCE_SECRET_OLD}
  - {name: stripe, kind: stripe, secret: SOURCE_SECRET_NEW}
  - {name: woocommerce, kind: woocommerce, secret: SOURCE_SECRET_NEW}
  - {name: github, kind: github, secret: SOURCE_SECRET_NEW}
  - {name: standard, kind: standard, secret: SOURCE_SECRET_NEW}
entities:
  - name: order
    object_type: deals
    identity: {property: order_no, value: event.external_id}
    fields: {dealname: data.name, description: data.id}
flows:
  - {name: a, source: shopify, event_type: orders/create, steps: &save [{id: save, action: upsert, entity: order}]}
  - {name: b, source: stripe, event_type: invoice.paid, steps: *save}
  - {name: c, source: woocommerce, event_type: order.created, steps: *save}
  - {name: d, source: github, event_type: issues.opened, steps: *save}
  - {name: e, source: standard, event_type: order.placed, steps: *save}
`}

func deliver(w *devtest.World, kind config.SourceKind, secret, id, eventType, body string) devtest.Answer {
	header, err := sources.Sign(kind, secret, sources.Delivery{ID: id, Type: eventType, At: time.Now(), Body: []byte(body)})
	require.NoError(w.T, err)
	var lines []string
	for name := range header {
		lines = append(lines, name+": "+header.Get(name))
	}
	return w.Do(http.MethodPost, "/api/v1/sources/default/"+string(kind), body, lines...)
}

func dealName(w *devtest.World, orderNo string) string {
	deal, _ := w.HubSpot.Object("deals", "order_no", orderNo)
	return deal.Properties["dealname"]
}

func TestEachKindOfSourceReachesHubSpotOnce(t *testing.T) {
	deliveries := []struct {
		kind                    config.SourceKind
		eventType, body, record string
	}{
		{config.Shopify, "orders/create", `{"id": ` + bigID + `, "name": "shopify"}`, bigID},
		{config.Stripe, "", `{"id": "evt_1", "type": "invoice.paid", "name": "stripe", "data": {"object": {"id": "in_1"}}}`, "in_1"},
		{config.WooCommerce, "order.created", `{"id": 727, "name": "woocommerce"}`, "727"},
		{config.GitHub, "issues.opened", `{"action": "opened", "name": "github", "issue": {"id": 9}}`, "9"},
		{config.Standard, "", `{"type": "order.placed", "name": "standard", "data": {"id": "o_1"}}`, "o_1"},
	}
	devtest.Run(t, withSources, func(t *testing.T, w *devtest.World) {
		w.Pause()
		for _, d := range deliveries {
			deliver(w, d.kind, "forged", "0", d.eventType, strings.ReplaceAll(d.body, `"name"`, `"forged"`)).Expect(http.StatusUnauthorized)
			w.Do(http.MethodPost, "/api/v1/sources/default/"+string(d.kind), d.body).Expect(http.StatusUnauthorized)
			first := deliver(w, d.kind, newSecret, "1", d.eventType, d.body).Expect(http.StatusOK)
			w.Wait(time.Second)
			again := deliver(w, d.kind, newSecret, "1", d.eventType, d.body).Expect(http.StatusOK)
			assert.Empty(t, first.Field("replayed"))
			assert.Equal(t, "true", again.Field("replayed"))
			assert.Equal(t, first.Field("event_id"), again.Field("event_id"))
		}
		assert.Empty(t, w.PlacesOf("forged"))
		w.Resume()
		w.Drain()
		for _, d := range deliveries {
			assert.Equal(t, string(d.kind), dealName(w, d.record))
		}
		assert.Len(t, w.AllRows(), len(deliveries))
		deal, _ := w.HubSpot.Object("deals", "order_no", bigID)
		assert.Equal(t, bigID, deal.Properties["description"], "a flow reads the id exactly")
	})
}

func TestAConnectorInErrorStoresWebhooksAndRefusesBatches(t *testing.T) {
	options := withSources
	options.Config, _, _ = strings.Cut(options.Config, "  - {name: b,") // leaves one flow, and so one breaker
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		send := func(id int) string {
			return deliver(w, config.Shopify, newSecret, fmt.Sprint(id), "orders/create", fmt.Sprintf(`{"id": %d, "name": "kept"}`, id)).Expect(http.StatusOK).Field("event_id")
		}
		w.HubSpot.Inject(sandbox.Fault{Path: "/deals", Status: http.StatusForbidden})
		for id := range 3 {
			send(id)
			w.Drain()
		}
		w.Do(http.MethodPost, "/api/v1/events/batch", `{"events": []}`, w.Key()).Expect(http.StatusLocked)
		stored := send(7)
		w.Drain()
		assert.Equal(t, "parked flow_breaker_open", w.Ending(stored))
		w.HubSpot.ClearFaults()
		w.Resume()
		w.Admin(http.MethodPost, "/sync-events/"+w.Rows(stored)[0].ID+"/replay", "").Expect(http.StatusOK)
		w.Drain()
		assert.Equal(t, "kept", dealName(w, "7"))
	})
}

func TestPingsAreAnsweredAndNotStored(t *testing.T) {
	devtest.Run(t, withSources, func(t *testing.T, w *devtest.World) {
		w.Do(http.MethodPost, "/api/v1/sources/default/woocommerce", "webhook_id=12").Expect(http.StatusOK)
		w.Do(http.MethodPost, "/api/v1/sources/default/shopify", "webhook_id=12").Expect(http.StatusUnauthorized)
		w.Do(http.MethodPost, "/api/v1/sources/default/woo", "webhook_id=12").Expect(http.StatusNotFound)
		w.Do(http.MethodPost, "/api/v1/sources/other/woocommerce", "webhook_id=12").Expect(http.StatusNotFound)
		assert.Equal(t, "ping", deliver(w, config.GitHub, newSecret, "1", "ping", `{"zen": "Hello"}`).Expect(http.StatusOK).Field("status"))
		deliver(w, config.GitHub, oldSecret, "1", "ping", `{"zen": "Hello"}`).Expect(http.StatusUnauthorized)
		w.Drain()
		assert.Empty(t, w.AllRows())
	})
}

func TestWooCommerceOrdersOfOneSecondAreAllKept(t *testing.T) {
	devtest.Run(t, withSources, func(t *testing.T, w *devtest.World) {
		for _, body := range []string{`{"id": 1, "name": "A"}`, `{"id": 2, "name": "B"}`, `{"id": 1, "name": "C"}`} {
			deliver(w, config.WooCommerce, newSecret, "shared", "order.created", body).Expect(http.StatusOK)
		}
		w.Drain()
		assert.Equal(t, "CB", dealName(w, "1")+dealName(w, "2"))
	})
}

func TestASourcesSecrets(t *testing.T) {
	devtest.Run(t, withSources, func(t *testing.T, w *devtest.World) {
		send := func(secret string) devtest.Answer { return deliver(w, config.Shopify, secret, "1", "x", `{"id": 1}`) }
		send(newSecret).Expect(http.StatusOK)
		send(oldSecret).Expect(http.StatusOK)

		w.Stop()
		w.Secrets[platform.SecretName{Connector: connector.Default, Name: "SOURCE_SECRET_NEW"}] = " \n"
		send(oldSecret).Expect(http.StatusOK)
		send("").Expect(http.StatusUnauthorized)
		delete(w.Secrets, platform.SecretName{Connector: connector.Default, Name: "SOURCE_SECRET_OLD"})
		assert.Contains(t, send(oldSecret).Expect(http.StatusUnauthorized).Body, "SOURCE_SECRET_NEW is not set")

		warnings := w.Admin(http.MethodPost, "/versions/1/restore", "").Field("warnings")
		assert.Contains(t, warnings, "sources[0]: the secret SOURCE_SECRET_OLD is not set")
		assert.Contains(t, warnings, "sources[4]: the secret SOURCE_SECRET_NEW is not set")
	})
}

func TestASignedBodyThatCannotBeUsedEndsAsAFailedRow(t *testing.T) {
	named := func(name string) string { return fmt.Sprintf(`{"id": 7, "name": %s}`, name) }
	devtest.Run(t, withSources, func(t *testing.T, w *devtest.World) {
		for i, c := range []struct{ body, ending string }{
			{`<order><id>7</id></order>`, "failed body_invalid"},
			{`{"name": "no id"}`, "failed expression_failed"},
			{`{"id": "` + strings.Repeat("7", 300) + `"}`, "failed expression_failed"},
			{named(strings.Repeat("[", 70) + strings.Repeat("]", 70)), "failed body_too_deep"},
			{named(`"` + strings.Repeat("x", 1<<20) + `"`), "failed body_too_large"},
			{named(`"` + noise(400<<10) + `"`), "failed body_too_large"},
		} {
			id := deliver(w, config.Shopify, newSecret, fmt.Sprint(i), "orders/create", c.body).Expect(http.StatusOK).Field("event_id")
			w.Drain()
			assert.Equal(t, c.ending, w.Ending(id))
			assert.Equal(t, []string{"a"}, w.Rows(id)[0].Flows)
		}
		assert.Empty(t, dealName(w, "7"))

		deliver(w, config.Shopify, newSecret, "spaced", "orders/create", named(strings.Repeat(" ", 1<<20)+`"fits"`)).Expect(http.StatusOK)
		w.Drain()
		assert.Equal(t, "fits", dealName(w, "7"))
		for _, row := range w.AllRows() {
			assert.Equal(t, row.ExternalID != "7", row.Open(), "only the record's own failures are put right: %s", row.ErrorCode)
		}
	})
}

// noise is text that does not compress.
func noise(length int) string {
	random := make([]byte, length*3/4)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it never fails
	return base64.StdEncoding.EncodeToString(random)
}

func TestAnOrderLargerThanATableItemIsKeptAndRuns(t *testing.T) {
	var lines []string
	for i := range 600 {
		lines = append(lines, fmt.Sprintf(`{"sku": "S-%d", "title": %q}`, i, strings.Repeat("A long title. ", 60)))
	}
	order := `{"id": 7, "line_items": [` + strings.Join(lines, ",") + `], "name": "large"}`
	require.Greater(t, len(order), platform.MaxItemBytes)
	devtest.Run(t, withSources, func(t *testing.T, w *devtest.World) {
		id := deliver(w, config.Shopify, newSecret, "1", "orders/create", order).Expect(http.StatusOK).Field("event_id")
		w.Drain()
		assert.Equal(t, "success", w.Ending(id))
		assert.Equal(t, "large", dealName(w, "7"))

		e := w.Event(id)
		require.NoError(t, w.Store.LoadPayloads(t.Context(), e))
		envelope, err := e.Envelope()
		require.NoError(t, err)
		assert.JSONEq(t, order, string(envelope.Data), "it is still whole once it has ended")
	})
}
