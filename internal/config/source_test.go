package config_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
)

func TestFaultsOfSources(t *testing.T) {
	cfg, err := config.Parse([]byte(`
sources:
  - {name: shop, kind: shopify, secret: SOURCE_SECRET, previous_secret: SOURCE_SECRET_OLD, external_id: line_items.0.sku}
  - {name: shop, kind: magento, secret: HUBSPOT_TOKEN}
  - {name: HubSpot, kind: stripe, secret: whsec_abc, previous_secret: OLD, external_id: "data['id']"}
`))
	require.NoError(t, err)
	assert.ElementsMatch(t, strings.Fields(`sources[1].name sources[1].kind sources[1].secret
		sources[2].name sources[2].secret sources[2].previous_secret sources[2].external_id`), slices.Collect(maps.Keys(cfg.Check())))
}

func TestOnlyAConfigWithSourcesIsRefusedForTheirPrefix(t *testing.T) {
	const older = `
hubspot: {token_secret: SOURCE_SECRET_A}
flows: [{name: f, source: s, event_type: t, steps: [{id: p, action: post, url_secret: SOURCE_SECRET_B, secret: SOURCE_SECRET_C}]}]
`
	paths := []string{"hubspot.token_secret", "flows[0].steps[0].url_secret", "flows[0].steps[0].secret"}
	cfg, err := config.Parse([]byte(older))
	require.NoError(t, err)
	assert.Empty(t, cfg.Check())
	for _, path := range paths {
		assert.Contains(t, strings.Join(cfg.Warnings(), "\n"), path+": must not start with SOURCE_SECRET")
	}

	cfg, err = config.Parse([]byte(older + "sources: [{name: s, kind: github, secret: SOURCE_SECRET}]"))
	require.NoError(t, err)
	assert.ElementsMatch(t, paths, slices.Collect(maps.Keys(cfg.Check())))
}
