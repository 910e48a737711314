package simulation

import (
	"fmt"
	"strings"

	"spokesync/internal/connector"
	"spokesync/internal/platform"
	"spokesync/internal/platform/local"
)

const (
	publicURL = "https://spokesync.example.com"
	hashKey   = "secret-hash-key"
	sites     = 40
)

// Every secret starts alike, so that one search finds them all.
var secrets = local.Secrets{
	platform.AdminToken:  "secret-admin-token",
	platform.SigningKeys: "secret-signing-key-of-thirty-two-bytes",
	{Connector: connector.Default, Name: "HUBSPOT_TOKEN"}:         "secret-hubspot-token",
	{Connector: connector.Default, Name: "HUBSPOT_CLIENT_SECRET"}: "secret-client",
	{Connector: connector.Default, Name: "ERP_WEBHOOK_SECRET"}:    "secret-shared-with-the-erp-for-signing",
	{Connector: connector.Default, Name: "ERP_TOKEN"}:             "secret-token-of-the-erp",
	{Connector: connector.Default, Name: "SOURCE_SECRET_SHOP"}:    "secret-that-the-shop-signs-with",
	{Connector: secondConnector, Name: "HUBSPOT_TOKEN"}:           "secret-second-token",
	{Connector: secondConnector, Name: "HUBSPOT_CLIENT_SECRET"}:   "secret-second-client",
	{Connector: secondConnector, Name: "ERP_WEBHOOK_SECRET"}:      "secret-shared-with-the-second-erp-too",
}

// product is something to subscribe to. No two share a type or a list.
type product struct {
	site        int
	name        string
	types       []int64
	segment     int64
	doubleOptIn bool
}

func (p *product) brand() string       { return fmt.Sprintf("site%02d", p.site) }
func (p *product) host() string        { return p.brand() + ".example.com" }
func (p *product) hubSpotBrand() int64 { return 1000 * int64(p.site+1) }
func (p *product) property() string    { return p.brand() + "_" + p.name }
func (p *product) String() string      { return p.brand() + "/" + p.name }

// addedSegment is the list that a later version of the config gives the product too.
func (p *product) addedSegment() int64 { return p.segment + 100 }

// catalogue holds each site's products. Every fourth site has a second one.
var catalogue = func() (all [sites][]*product) {
	for site := range all {
		base := 1000 * int64(site+1)
		all[site] = []*product{{site: site, name: "news", types: []int64{base + 1, base + 2}, segment: base + 11}}
		if site%4 == 0 {
			all[site] = append(all[site], &product{site: site, name: "offers", types: []int64{base + 3}, segment: base + 12, doubleOptIn: site%8 == 0})
		}
	}
	return all
}()

// settings are the parts of the config that differ from seed to seed.
type settings struct {
	// calls is the budget. A small one binds for most of a run.
	calls          int
	backoffSeconds int
	recordMode     bool
}

// config is the connector's, as JSON. The later edition gives every product another list.
func (s settings) config(t *tenant) string {
	var brands []string
	for _, site := range t.sites {
		products := catalogue[site]
		var entries []string
		for _, p := range products {
			segments := []int64{p.segment}
			if t.later {
				segments = append(segments, p.addedSegment())
			}
			entries = append(entries, fmt.Sprintf(`%q: {"subscription_types": %s, "segments": %s, "double_opt_in": %t,
				"properties": {%q: {"subscribed": "yes", "unsubscribed": "no"}}}`,
				p.name, jsonOf(p.types), jsonOf(segments), p.doubleOptIn, p.property()))
		}
		p := products[0]
		host := p.host()
		if t.id != connector.Default {
			host = t.id + "." + host
		}
		brands = append(brands, fmt.Sprintf(`{"id": %q, "hosts": [%q], "hubspot_brand_id": %d, "fields": ["firstname"], "products": {%s}}`,
			p.brand(), host, p.hubSpotBrand(), strings.Join(entries, ", ")))
	}
	if t.guarded {
		brands = append(brands, guardedBrand)
	}
	for _, on := range t.stages {
		if !on.dropped {
			brands = append(brands, on.config(t))
		}
	}
	return fmt.Sprintf(`{"brands": [%s], %s, "alerts": [{"url": "https://%s/"}], "settings": {"record_mode": %t, "budget": {"calls": %d, "window_seconds": 10},
		"retry": {"backoff_base_seconds": %d, "backoff_max_seconds": 120}}}`,
		strings.Join(brands, ",\n"), flowsConfig, chatHost, s.recordMode, s.calls, s.backoffSeconds)
}
