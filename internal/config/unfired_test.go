package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFlowThatCanNeverFireIsWarnedOf(t *testing.T) {
	for trigger, want := range map[string]string{
		"source: hubspot, event_type: deal.propertychange":    `flows[0].event_type: flow f can never fire: HubSpot sends no "deal.propertychange"; the nearest is "deal.propertyChange"`,
		"source: hubspot, event_type: deals.creation":         `the nearest is "deal.creation"`,
		"source: hubspot, event_type: deal.privacyDeletion":   "HubSpot sends no",
		"source: hubspot, event_type: acount.loaded":          `no entity has that name; the nearest type is "account.loaded"`,
		"source: hubspot, event_type: account.Loaded":         `the nearest is "account.loaded"`,
		"source: spokesync, event_type: subscription.created": `is "subscription.changed"`,
		"source: HubSpot, event_type: deal.creation":          `flows[0].source: flow f can never fire: letter case counts, so write "hubspot"`,
		"source: Shop, event_type: orders/create":             `write "shop"`,

		"source: hubspot, event_type: deal.propertyChange":      "",
		"source: hubspot, event_type: object.associationChange": "",
		"source: hubspot, event_type: contact.privacyDeletion":  "",
		"source: hubspot, event_type: event.completed":          "",
		"source: hubspot, event_type: account.loaded":           "",
		"source: spokesync, event_type: subscription.changed":   "",
		"source: shop, event_type: orders/create":               "",
		"source: billing, event_type: truck.loaded":             "",
		"source: hubspot, event_type: nothing, enabled: false":  "",
	} {
		cfg, err := Parse(fmt.Appendf(nil, `
sources: [{name: shop, kind: shopify, secret: SOURCE_SECRET_SHOP}]
entities: [{name: account, object_type: companies, identity: {property: erp_id, value: event.external_id}}]
flows: [{name: f, %s, steps: [{id: s, action: skip}]}]`, trigger))
		require.NoError(t, err)
		if got := strings.Join(cfg.Warnings(), "\n"); want == "" {
			assert.Empty(t, got, trigger)
		} else {
			assert.Contains(t, got, want, trigger)
		}
	}
}
