package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
)

func TestPreviewNeedsNoDeployment(t *testing.T) {
	path := filepath.Join(t.TempDir(), "connector.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
brands: [{id: garden, fields: [firstname], products: {news: {subscription_types: [21], segments: [31]}}}]
entities: [{name: invoice, object_type: deals, identity: {property: invoice_no, value: event.external_id}, fields: {amount: data.net * 2}}]
flows:
  - name: bills
    source: books
    event_type: billed
    steps:
      - {id: save, action: upsert, entity: invoice}
      - {id: tell, action: post, url: "https://erp.example.com/in", body: "{'new': steps.save.created}"}
`), 0o600))
	term := newTerminal(t)
	term.env = nil
	preview := "preview - --config " + path

	term.stdin = "\ufeff" + `{"source":"books","event_type":"billed","external_id":7,"data":{"net":0.15}}`
	assert.Equal(t, "bills/save: upsert deals invoice_no=7\n  amount = \"0.3\"\nbills/tell: post https://erp.example.com/in\n  method: POST\n  {\"new\":true}\n", term.succeeds(preview))

	term.stdin = `{"source":"books","event_type":"billed","external_id":7,"data":{"net":"a lot"}}`
	code, stdout, _ := term.execute(preview)
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "step save, fields.amount: the operator does not take string and int")

	term.stdin = `{"source":"books","event_type":"paid","external_id":7}`
	assert.Contains(t, term.succeeds(preview+" --json"), `"calls": []`)

	term.stdin = `{"id":1001,"email":"ada@example.com","line_items":[]}`
	assert.Contains(t, term.fails(preview), "Give a webhook's body as")

	term.stdin = `{"email":"Ada@Example.com","choices":{"news":"subscribed"},"consentEvidence":{"text":"Yes"},"properties":{"firstname":"Ada"}}`
	out := term.succeeds(preview)
	for _, want := range []string{"create contacts email=ada@example.com", `firstname = "Ada"`, "subscription type 21", "join list 31"} {
		assert.Contains(t, out, want)
	}

	term.stdin = `{"email":"ada@example.com","choices":{"news":"unsubscribed"}}`
	assert.NotContains(t, term.succeeds(preview), "create")
}

func TestValidateCompilesExpressions(t *testing.T) {
	term := newTerminal(t)
	term.stdin = "flows: [{name: f, source: s, event_type: t, steps: [{id: a, action: skip, when: 'data.x >'}]}]"
	assert.Contains(t, term.fails("config validate -"), "flows[0].steps[0].when")
}

func TestPreviewListsWhatASubscriptionWrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "connector.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
brands:
  - id: garden
    hubspot_brand_id: 7
    fields: [lifecyclestage]
    products:
      news: {subscription_types: [21], segments: [31]}
      offers: {subscription_types: [22], segments: [30]}
      club: {subscription_types: [23], double_opt_in: true}
`), 0o600))
	term := newTerminal(t)
	term.env = nil
	term.stdin = `{"email":"ada@example.com","choices":{"news":"subscribed","offers":"unsubscribed","club":"subscribed"},
		"consentEvidence":{"text":"Yes"},"properties":{"lifecyclestage":"a stage of our own"}}`

	assert.Equal(t, `subscriptions.garden/confirm: mail club email=ada@example.com
subscriptions.garden/contact: create contacts email=ada@example.com
  external_contact_id = "(a new key)"
  hs_all_assigned_business_unit_ids = ";7"
  lifecyclestage = "a stage of our own"
subscriptions.garden/consent: set subscription type 21 email=ada@example.com
  legal_basis = "CONSENT_WITH_NOTICE"
  status = "subscribed"
subscriptions.garden/consent: set subscription type 22 email=ada@example.com
  legal_basis = "CONSENT_WITH_NOTICE"
  status = "unsubscribed"
subscriptions.garden/segments: leave list 30 email=ada@example.com
subscriptions.garden/segments: join list 31 email=ada@example.com
`, term.succeeds("preview - --config "+path))
}

func TestPreviewChecksValuesAgainstTheAccount(t *testing.T) {
	const cfg = `
entities: [{name: order, object_type: deals, identity: {property: order_no, value: event.external_id}, fields: {amount: data.total, ships: data.ships, dealname: data.name}}]
flows: [{name: orders, source: shop, event_type: paid, steps: [{id: save, action: upsert, entity: order}, {id: tell, action: notify, url_secret: CHAT}]}]`
	devtest.Run(t, devtest.Options{Config: cfg}, func(t *testing.T, w *devtest.World) {
		require.NoError(t, w.HubSpot.AddProperty("deals", sandbox.Property{Name: "ships", Type: "date"}))
		w.Wait(time.Minute)
		term := terminalOn(t, w)
		term.stdin = `{"source":"shop","event_type":"paid","external_id":7,"data":{"total":"19.90","ships":"31 March 2026"}}`
		assert.Contains(t, term.succeeds("preview -"), "  amount = \"19.90\"\n  ships = \"2026-03-31\"\n  absent: dealname\norders/tell")

		term.stdin = `{"source":"shop","event_type":"paid","external_id":7,"data":{"total":"19,90 EUR","ships":"03/04/2026"}}`
		code, stdout, _ := term.execute("preview -")
		assert.Equal(t, 1, code)
		assert.Contains(t, stdout, "the property amount takes a number")
		assert.Contains(t, stdout, "the property ships takes a date")
		assert.NotContains(t, stdout, "orders/tell", "the flow stops at the step that fails")

		draft := filepath.Join(t.TempDir(), "connector.yaml")
		require.NoError(t, os.WriteFile(draft, []byte(strings.Replace(cfg, "name: orders", "name: draft", 1)), 0o600))
		assert.Contains(t, term.succeeds("preview - --config "+draft), `amount = "19,90 EUR"`)
		code, stdout, _ = term.execute("preview - --check-values --config " + draft)
		assert.Equal(t, 1, code)
		assert.Contains(t, stdout, "draft/save")
		assert.Contains(t, stdout, "the property amount takes a number")

		w.HubSpot.SetDown(true)
		w.Wait(time.Minute)
		code, _, stderr := term.execute("preview -")
		assert.Equal(t, 0, code)
		assert.Contains(t, stderr, "Values were not checked")
		assert.Contains(t, term.fails("preview - --check-values"), "HubSpot did not list the properties")
	})
}

func TestPreviewShowsWhatIsNotKnownYet(t *testing.T) {
	path := filepath.Join(t.TempDir(), "connector.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
entities:
  - {name: order, object_type: deals, identity: {property: order_no, value: event.external_id}}
  - {name: buyer, object_type: contacts, identity: {property: email, value: data.email}}
flows:
  - name: f
    source: shop
    event_type: paid
    steps:
      - {id: held, action: find, entity: order, properties: [description]}
      - {id: stop, action: skip, when: "!steps.held.found", reason: Not ours}
      - {id: t, action: transform, fields: {who: steps.held.properties.description, total: data.total}}
      - {id: who, action: upsert, entity: buyer, identity: steps.t.who}
      - {id: never, action: upsert, entity: buyer, identity: steps.t.who, when: "false"}
      - id: send
        action: post
        method: PATCH
        url: https://erp.example.com/api
        path: "['orders', event.external_id]"
        query: {total: steps.t.total, deal: steps.held.id}
        headers: {X-Tenant: "'north'"}
        auth: {bearer: ERP_TOKEN}
        body: {note: steps.held.properties.description}
      - {id: save, action: update, entity: order, fields: {amount: steps.t.total, dealname: steps.send.body.name}}
      - {id: link, action: associate_many, entity: order, to: buyer, ids: [data.email], label: Payer, replace: true}
`), 0o600))
	term := newTerminal(t)
	term.env = map[string]string{"ERP_TOKEN": "hush"}
	term.stdin = `{"source":"shop","event_type":"paid","external_id":"A 7","data":{"total":5,"email":"ada@example.com"}}`

	assert.Equal(t, `f/held: find deals order_no=A 7
f/stop: skip
  not known yet: when
  Not ours
f/t: transform
  not known yet: fields.who
f/who: upsert contacts
  not known yet: identity
f/send: post https://erp.example.com/api
  method: PATCH
  path: /orders/A%207
  query total = "5"
  header Accept = "application/json"
  header X-Tenant = "north"
  auth: bearer
  not known yet: body, query.deal
f/save: update deals order_no=A 7
  amount = "5"
  not known yet: fields.dealname
f/link: associate_many deals order_no=A 7
  to contacts email=ada@example.com
  label: Payer
  replace: the other links of this kind that Spokesync made are removed
`, term.succeeds("preview - --config "+path))
}
