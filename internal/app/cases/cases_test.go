package cases

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
	"spokesync/internal/platform/slicex"
)

const shop = `
brands: [{id: garden, products: {news: {subscription_types: [Newsletter], segments: [Readers]}}}]
sources: [{name: hooks, kind: standard, secret: SOURCE_SECRET_HOOKS}]
alerts: [{url_secret: ALERTS}]
entities:
  - {name: order, object_type: deals, identity: {property: order_no, value: event.external_id}, fields: {amount: data.total, ships: data.ships}}
  - {name: company, object_type: companies, identity: {property: erp_id, value: data.company}, match: [name], conflicts: source_wins, fields: {name: data.name}}
flows:
  - name: orders
    source: shop
    event_type: paid
    steps:
      - {id: save, action: upsert, entity: order}
      - {id: link, action: associate_many, entity: order, to: company, ids: [data.company], label: Payer, when: has(data.company)}
  - name: quotes
    source: hooks
    event_type: quoted
    steps:
      - id: ask
        action: post
        url: https://erp.example.com/quotes
        query: {order: event.external_id}
        auth: {oauth2: {token_url: "https://erp.example.com/token", client_id: us, client_secret: ERP_SECRET}}
      - {id: save, action: upsert, entity: order, fields: {amount: steps.ask.body.price}}
  - {name: companies, source: shop, event_type: joined, steps: [{id: save, action: upsert, entity: company}]}
  - {name: loads, source: hubspot, event_type: company.loaded, steps: [{id: tell, action: post, url_secret: ERP_URL, body: {id: event.external_id, name: data.properties.name}}]}
  - {name: deletions, source: hubspot, event_type: deal.deletion, steps: [{id: tell, action: notify, url_secret: CHAT}]}
  - {name: consent, source: spokesync, event_type: subscription.changed, steps: [{id: tell, action: post, url_secret: ERP_URL}]}
`

const paid = "{source: shop, event_type: paid, external_id: 7, data: {total: 5}}"

// loadText loads one case, which is written without its name.
func loadText(t *testing.T, text string) (*config.Config, []Case, error) {
	cfg, err := config.Parse([]byte(shop))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "cases.yaml")
	require.NoError(t, os.WriteFile(path, []byte("cases: [{name: it, "+strings.Join(strings.Fields(text), " ")+"}]"), 0o600))
	all, err := Load(path, cfg)
	return cfg, all, err
}

func TestWhatACaseFinds(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"a source's webhook, a token and an answer": {text: `
			events: [{source: hooks, data: {type: quoted, data: {id: 7}}}], answers: [{url: "https://erp.example.com", body: {price: 12.50}}],
			expect: {records: [{record: order/7, properties: {amount: 12.5}}], calls: [{method: post, query: {order: 7}, headers: {accept: application/json}}]}`},
		"a load": {text: `
			hubspot: {records: [{record: company/old, without_identity: true, properties: {name: Acme}}]}, events: [{source: hubspot, event_type: company.loaded}],
			expect: {calls: [{url: "https://secret.example.com/ERP_URL", body: {id: "${company/old}", name: Acme}}]}`},
		"a notification": {text: `
			hubspot: {records: [{record: order/7}]}, events: [{source: hubspot, event_type: deal.deletion, record: order/7}],
			expect: {calls: [{body: {text: "hubspot deal.deletion ${order/7}"}}]}`},
		"a subscription": {text: `
			events: [{subscription: {brandId: garden, email: ada@example.com, choices: {news: subscribed}, consentEvidence: {text: "Yes"}}}],
			expect: {calls: [{body: {event_type: subscription.changed}}]}`},
		"a property's type": {text: `
			hubspot: {properties: [{entity: order, name: ships, type: date}]},
			events: [{source: shop, event_type: paid, external_id: 7, data: {ships: 31 March 2026}}],
			expect: {records: [{record: order/7, properties: {ships: 2026-03-31}}]}`},
		"labels": {text: `
			hubspot: {records: [{record: order/7}, {record: company/A}, {record: company/B}], links: [{from: order/7, to: company/A, label: Reseller}]},
			events: [{source: shop, event_type: paid, external_id: 7, data: {company: B}}],
			expect: {links: [{from: order/7, to: company, label: Reseller, ids: [A]}, {from: order/7, to: company, label: Payer, ids: [B]}]}`},
		"a record that is adopted": {text: `
			hubspot: {records: [{record: company/old, without_identity: true, properties: {name: Acme}}]},
			events: [{source: shop, event_type: joined, external_id: A, data: {company: A, name: Acme}}],
			expect: {records: [{record: company/old, properties: {erp_id: A}}], counts: {company: 1}}`},
		"a linked record by any of its names": {text: `
			hubspot: {records: [{record: order/7}, {record: company/old, without_identity: true, properties: {name: Acme}}], links: [{from: order/7, to: company/old}]},
			events: [{source: shop, event_type: joined, external_id: A, data: {company: A, name: Acme}}],
			expect: {links: [{from: order/7, to: company, ids: [old]}, {from: order/7, to: company, label: primary, ids: [A]}]}`},
		"an event that no flow should take": {text: `
			events: [{source: shop, event_type: viewed, external_id: 7}], expect: {rows: [{status: skipped, code: no_matching_flow}]}`},
		"rows in any order": {text: `events: [` + paid + `, {source: shop, event_type: paid, external_id: 8}],
			expect: {rows: [{status: success}, {status: success, external_id: 7}]}`},

		"text is compared to the letter": {
			`events: [{source: shop, event_type: paid, external_id: 7, data: {ships: "007"}}], expect: {records: [{record: order/7, properties: {ships: 7}}]}`,
			`records[order/7].ships: "7" | "007"`,
		},
		"records and counts": {
			`events: [` + paid + `], expect: {records: [{record: order/7, absent: true}, {record: order/8}], counts: {order: 2}}`,
			"records[order/7]: no record | a record\nrecords[order/8]: a record | none\ncounts.order: 2 | 1",
		},
		"a person's link is among the links": {
			`hubspot: {records: [{record: order/7}, {record: company/A}, {record: company/B}], links: [{from: order/7, to: company/A}]},
			events: [{source: shop, event_type: paid, external_id: 7, data: {company: B}}], expect: {links: [{from: order/7, to: company, ids: [B]}]}`,
			`links[order/7 to company]: ["B"] | ["A", "B"]`,
		},
		"a failure that was not expected, after all its retries": {
			`events: [{source: shop, event_type: paid, external_id: 7, data: {company: B}}], expect: {counts: {order: 1}}`,
			"rows: no other failure | partial_success association_endpoint_unresolved for order 7 in flow orders",
		},
		"a row is used once": {
			`events: [` + paid + `, ` + paid + `], expect: {rows: [{status: success}, {status: success}]}`,
			"rows[1]: success | skipped no_change for order 7 in flow orders",
		},
		"a call's body, and one call too many": {
			`events: [{source: hooks, data: {type: quoted, data: {id: 7}}}], answers: [{status: 503, times: 1}],
			expect: {calls: [{body: {data: {data: {id: "7"}}}}]}`,
			"calls[0].body.data.data.id: \"7\" | 7\ncalls: no other call | POST https://erp.example.com/quotes",
		},
		"a call and an answer that never came": {
			`events: [` + paid + `], answers: [{status: 500}], expect: {calls: [{method: PUT}]}`,
			"calls[0]: PUT | no such call\nanswers[0]: a call to answer | none",
		},
		"a mistyped event": {
			`events: [{source: shop, event_type: payed, external_id: 7}], expect: {calls: []}`,
			"rows: a flow for each event | skipped no_matching_flow",
		},
		"a mistyped property": {
			`events: [` + paid + `], expect: {records: [{record: order/7, properties: {amuont: null}}]}`,
			`expect.records[0]: deals have no property "amuont"; the nearest in the config is "amount"`,
		},
		"an event that is refused": {
			`events: [{source: shop, event_type: paid, external_id: 7, data: [1]}], expect: {calls: []}`,
			"events[0]: refused with 400: data: must be a JSON object",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, all, err := loadText(t, test.text)
			require.NoError(t, err)
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				result := Runner{Config: cfg}.Run(t.Context(), &all[0])
				lines := slicex.Map(result.Differences, func(d Difference) string { return fmt.Sprintf("%s: %s | %s", d.Path, d.Expected, d.Got) })
				got := result.Error + strings.Join(lines, "\n")
				assert.Equal(t, test.want == "", result.Passed, got)
				assert.True(t, strings.HasPrefix(got, test.want), got)
				assert.Less(t, time.Since(began), 5*time.Second, "no retry is waited for")
			})
		})
	}
}

func TestAnEditRunsFlowsOfGenericAndSpecificTypes(t *testing.T) {
	_, all, err := loadText(t, `hubspot: {records: [{record: order/7}]}, events: [{edit: order/7, properties: {amount: 1}}],
		expect: {calls: [{url: "https://secret.example.com/ANY"}, {url: "https://secret.example.com/DEALS"}]}`)
	require.NoError(t, err)
	cfg, err := config.Parse([]byte(`
entities: [{name: order, object_type: deals, identity: {property: order_no, value: event.external_id}}]
flows:
  - {name: any, source: hubspot, event_type: object.propertyChange, steps: [{id: tell, action: notify, url_secret: ANY}]}
  - {name: deals, source: hubspot, event_type: deal.propertyChange, steps: [{id: tell, action: notify, url_secret: DEALS}]}`))
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		result := Runner{Config: cfg}.Run(t.Context(), &all[0])
		assert.True(t, result.Passed, result)
	})
}

func TestACaseWaitsForNoBatchToFill(t *testing.T) {
	var events []string
	for i := range 12 {
		events = append(events, fmt.Sprintf("{source: shop, event_type: paid, external_id: %d}", i))
	}
	cfg, all, err := loadText(t, "events: ["+strings.Join(events, ", ")+"], expect: {counts: {order: 12}}")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		assert.True(t, Runner{Config: cfg}.Run(t.Context(), &all[0]).Passed)
		assert.Less(t, time.Since(began), 500*time.Millisecond)
	})
}

func TestFaultyCasesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`events: [` + paid + `]`:                                                    "cases[0].expect: expects nothing",
		`events: [` + paid + `], expect: {records: [], rows: []}`:                   "cases[0].expect: expects nothing",
		`expect: {calls: []}`:                                                       "cases[0].events: needs at least one event",
		`expect: {recrods: []}`:                                                     `cases[0].expect.recrods: unknown field; the nearest is "records"`,
		`expect: {records: [{record: ordr/7, absent: true}]}`:                       `"ordr" is no entity; the nearest is "order"`,
		`expect: {records: [{record: 7}]}`:                                          "must be an entity and an identity",
		`expect: {rows: [{status: succes}]}`:                                        `the nearest is "success"`,
		`expect: {links: [{from: order/7, to: company}]}`:                           "write [] for no links",
		`expect: {links: [{from: order/7, to: company, label: Payor, ids: []}]}`:    `"Payor" is no label; the nearest is "Payer"`,
		`events: [{source: shop, event_type: paid}]`:                                "events[0].external_id: is required",
		`events: [{source: hooks, external_id: 7, data: {}}]`:                       "external_id: does not belong in a source's webhook",
		`events: [{source: hooks, file: missing.json}]`:                             "events[0].file: open ",
		`events: [{source: shop, occurred_at: 03/04/2026}]`:                         "must be a time with its zone",
		`hubspot: {records: [{record: order/7, changed_at: {amount: 2026-03-31}}]}`: "is not among the record's properties",
	} {
		_, _, err := loadText(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}
