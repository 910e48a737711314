package replay_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/config"
	"spokesync/internal/contact/privacy"
	"spokesync/internal/flow/sources"
)

const shopSecret = "the shop's secret"

var recordedShop = devtest.Options{Secrets: map[string]string{"SOURCE_SECRET_SHOP": shopSecret}, Config: recording + `
sources: [{name: shop, kind: shopify, secret: SOURCE_SECRET_SHOP}]
entities: [{name: order, object_type: deals, identity: {property: order_no, value: event.external_id}, fields: {dealname: data.name}}]
flows: [{name: orders, source: shop, event_type: orders/create, steps: [{id: save, action: upsert, entity: order}]}]`}

func deliverOrder(w *devtest.World, id, body string) {
	header, err := sources.Sign(config.Shopify, shopSecret, sources.Delivery{ID: id, Type: "orders/create", At: time.Now(), Body: []byte(body)})
	require.NoError(w.T, err)
	var lines []string
	for name := range header {
		lines = append(lines, name+": "+header.Get(name))
	}
	w.Do(http.MethodPost, "/api/v1/sources/default/shop", body, lines...).Expect(http.StatusOK)
	w.Drain()
}

func exportOf(w *devtest.World, email string) (export privacy.Export) {
	w.Admin(http.MethodPost, "/contacts/export", fmt.Sprintf(`{"email": %q}`, email)).Expect(http.StatusOK).Into(&export)
	return export
}

func TestACompressedWebhookIsExportedAndLosesAnErasedPerson(t *testing.T) {
	devtest.Run(t, recordedShop, func(t *testing.T, w *devtest.World) {
		deliverOrder(w, "1", fmt.Sprintf(`{"id": 1, "name": "large", "note": %q, "to": [{"email": %q, "name": "Zebedee"}, {"email": %q, "name": "Quillon"}]}`,
			strings.Repeat("x", 310<<10), devtest.Email(0), devtest.Email(1)))
		require.Len(t, w.PlacesOf("Zebedee"), 2, "the payload's item and the archive")

		events := exportOf(w, devtest.Email(0)).Events
		require.Len(t, events, 1)
		assert.True(t, strings.Contains(string(events[0].Payload), "Zebedee"))

		w.Admin(http.MethodPost, "/contacts/erase", fmt.Sprintf(`{"emails": [%q]}`, devtest.Email(0))).Expect(http.StatusOK)
		w.Drain()
		assert.Empty(t, w.PlacesOf("Zebedee"))
		assert.Len(t, w.PlacesOf("Quillon"), 1)
	})
}

func TestAnExportLeavesOutMarkupThatHasNoRoom(t *testing.T) {
	devtest.Run(t, recordedShop, func(t *testing.T, w *devtest.World) {
		for i, note := range []string{"short", strings.Repeat("<>", 330_000)} {
			deliverOrder(w, fmt.Sprint(i), fmt.Sprintf(`{"id": %d, "name": "order", "email": %q, "note": %q}`, i, devtest.Email(0), note))
		}
		events := exportOf(w, devtest.Email(0)).Events
		require.Len(t, events, 2)
		assert.NotEmpty(t, events[0].Payload)
		assert.Zero(t, len(events[1].Payload))
	})
}
