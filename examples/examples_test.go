// Package examples_test keeps the examples working: by their own cases, and end to end.
package examples_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app"
	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/cli"
	"spokesync/internal/config"
	"spokesync/internal/flow/sources"
)

const secret = "whsec_example"

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestEveryExamplePassesItsCases(t *testing.T) {
	configs, err := filepath.Glob("*/connector.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	for _, path := range configs {
		synctest.Test(t, func(t *testing.T) {
			// Fake time begins in 2000, and the cases' events must lie in the past.
			time.Sleep(time.Until(time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)))
			var stdout, stderr strings.Builder
			args := []string{"config", "test", path, filepath.Join(filepath.Dir(path), "cases")}
			code := cli.Execute(t.Context(), args, cli.Env{Getenv: func(string) string { return "" }, Stdout: &stdout, Stderr: &stderr})
			assert.Zero(t, code, stdout.String())
			assert.Empty(t, stderr.String(), "%s has warnings", path)
		})
	}
}

// deliver posts a file as its sender would, and waits for the flows.
func deliver(w *devtest.World, source string, kind config.SourceKind, eventType, path string) {
	body := read(w.T, path)
	header, err := sources.Sign(kind, secret, sources.Delivery{ID: path, Type: eventType, At: time.Now(), Body: []byte(body)})
	require.NoError(w.T, err)
	var headers []string
	for name := range header {
		headers = append(headers, name+": "+header.Get(name))
	}
	id := w.Do(http.MethodPost, "/api/v1/sources/default/"+source, body, headers...).Expect(http.StatusOK).Field("event_id")
	w.Drain()
	for _, row := range w.Rows(id) {
		assert.False(w.T, row.Status.IsFailure(), row.ErrorDetail)
	}
}

// linked lists one property of the records that a record is linked to.
func linked(w *devtest.World, id, objectType, property string) (values []string) {
	for _, other := range w.HubSpot.Associations(id, objectType) {
		record, _ := w.HubSpot.Object(objectType, config.RecordIDProperty, other)
		values = append(values, record.Properties[property])
	}
	return values
}

func TestShopifyEndToEnd(t *testing.T) {
	options := devtest.Options{Config: read(t, "shopify-orders/connector.yaml"), Secrets: map[string]string{"SOURCE_SECRET_SHOP": secret}}
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		deliver(w, "shop", config.Shopify, "orders/create", "shopify-orders/cases/payloads/order-created.json")
		deal, found := w.HubSpot.Object("deals", "shopify_order_id", "9007199254740993")
		require.True(t, found)
		assert.ElementsMatch(t, []string{"SPADE", "CAN"}, linked(w, deal.ID, "line_items", "hs_sku"))
		assert.Equal(t, []string{"North Gardens"}, linked(w, deal.ID, "companies", "name"))

		deliver(w, "shop", config.Shopify, "orders/updated", "shopify-orders/cases/payloads/order-edited.json")
		assert.Equal(t, []string{"SPADE"}, linked(w, deal.ID, "line_items", "hs_sku"))
		assert.Equal(t, []string{"South Gardens"}, linked(w, deal.ID, "companies", "name"))
		assert.Equal(t, []string{"ada@example.com"}, linked(w, deal.ID, "contacts", "email"))
	})
}

func TestStripeEndToEnd(t *testing.T) {
	options := devtest.Options{Config: read(t, "stripe-customers/connector.yaml"), Secrets: map[string]string{"SOURCE_SECRET_STRIPE": secret}}
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		deliver(w, "billing", config.Stripe, "", "stripe-customers/cases/payloads/customer-created.json")
		deliver(w, "billing", config.Stripe, "", "stripe-customers/cases/payloads/customer-updated.json")
		contact, found := w.HubSpot.Contact("ada.new@example.com")
		require.True(t, found)
		assert.Subset(t, contact.Properties, map[string]string{"stripe_customer_id": "cus_Example0001", "lastname": "van Example", "city": "Leeds"})
		assert.Equal(t, 1, w.HubSpot.Contacts())
	})
}

// erp is an endpoint that wants its token, and keeps the fields that it is sent, by path.
type erp struct {
	mu      sync.Mutex
	records map[string]map[string]string
}

func (e *erp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	fields := e.records[r.URL.Path]
	body, _ := io.ReadAll(r.Body)
	switch {
	case r.Header.Get("Authorization") != "Bearer "+secret:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method != http.MethodPatch || json.Unmarshal(body, &fields) != nil:
		w.WriteHeader(http.StatusBadRequest)
	default:
		e.records[r.URL.Path] = fields
	}
}

func (e *erp) field(path, name string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.records[path][name]
}

func TestERPEndToEnd(t *testing.T) {
	theirs := &erp{records: map[string]map[string]string{}}
	server := httptest.NewServer(theirs)
	defer server.Close()
	options := devtest.Options{
		Config:  strings.ReplaceAll(read(t, "erp/connector.yaml"), "https://erp.example.com", server.URL),
		Secrets: map[string]string{"ERP_TOKEN": secret}, Webhooks: true,
		// An idle connection would keep fake time from passing.
		Env: func(env *app.Env) {
			env.Targets, env.AllowPrivateTargets = &http.Transport{DisableKeepAlives: true}, true
		},
	}
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		settle := func() {
			w.Drain()
			w.Wait(2 * time.Second) // the sandbox notifies each second
			w.Drain()
		}
		deal, err := w.HubSpot.AddObject("deals", map[string]string{"erp_order_no": "SO-1042"})
		require.NoError(t, err)
		company, err := w.HubSpot.AddObject("companies", map[string]string{"erp_customer_no": "K-501"})
		require.NoError(t, err)
		require.NoError(t, w.HubSpot.Link(deal, company))
		require.NoError(t, w.HubSpot.Edit(deal, map[string]string{"dealstage": "closedwon"}))
		w.Do(http.MethodPost, "/api/v1/events",
			`{"source":"erp","event_type":"contact.changed","external_id":"C-7","data":{"email":"ada@example.com","phone":"1"}}`, w.Key()).Expect(http.StatusAccepted)
		settle()
		assert.Equal(t, "closedwon", theirs.field("/api/orders/SO-1042", "stage"))
		assert.Equal(t, "K-501", theirs.field("/api/orders/SO-1042", "customer_no"))
		assert.Empty(t, theirs.field("/api/contacts/C-7", "phone"), "its own change does not come back")

		earlier := time.Now().Format(time.RFC3339Nano)
		w.Wait(5 * time.Second)
		require.NoError(t, w.HubSpot.Edit("ada@example.com", map[string]string{"phone": "2"}))
		settle()
		assert.Equal(t, "2", theirs.field("/api/contacts/C-7", "phone"))

		// A change that the ERP made before that edit arrives late.
		w.Do(http.MethodPost, "/api/v1/events",
			`{"source":"erp","event_type":"contact.changed","external_id":"C-7","occurred_at":"`+earlier+`","data":{"firstname":"Ada","phone":"3"}}`, w.Key()).Expect(http.StatusAccepted)
		settle()
		contact, _ := w.HubSpot.Contact("ada@example.com")
		assert.Subset(t, contact.Properties, map[string]string{"firstname": "Ada", "phone": "2"})
	})
}
