// Package config is a connector's config: its types, how it is read, and the checks that need no
// call to HubSpot.
//
// Start at [Config]. A file passes through three stages:
//
//   - [Parse] reads YAML or JSON into the types. limits.go bounds the input, document.go turns it
//     into a tree of nodes, defaults.go fills that in, and bind.go fills the types from it.
//   - [Config.Resolve] puts ids in place of the names of lists, types and brands.
//   - [Config.Check] lists what is wrong with the values, in the files named check.
//
// A new field needs only its json and doc tags: parsing, the JSON Schema, the YAML output and the
// diff all follow from those. A field of [Step] must also be listed in actionFields.
package config

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
)

// Config is everything that a connector does.
type Config struct {
	Version  string   `json:"version,omitempty" doc:"The version of this format: 3.0"`
	HubSpot  HubSpot  `json:"hubspot,omitzero" doc:"How the HubSpot account is reached"`
	Brands   []Brand  `json:"brands,omitempty" doc:"The sites, and what can be subscribed to there"`
	Sources  []Source `json:"sources,omitempty" doc:"The systems whose own webhooks are taken as events"`
	Entities []Entity `json:"entities,omitempty" doc:"The kinds of HubSpot record that flows work on"`
	Flows    []Flow   `json:"flows,omitempty" doc:"What is done about each type of event"`
	Alerts   []Alert  `json:"alerts,omitempty" doc:"Where operators are told of trouble: Slack, or any endpoint"`
	Settings Settings `json:"settings,omitzero" doc:"Free-form tuning. A mistyped value gives a warning and takes its default"`

	// references are the names that stand for ids, and source is the file as JSON while there are any.
	references []Reference
	source     json.RawMessage
}

// HubSpot says how the account is reached. It names secrets and never holds them.
type HubSpot struct {
	ContactKeyProperty string            `json:"contact_key_property,omitempty" doc:"The unique contact property that holds a contact's key. The default is external_contact_id"`
	TokenSecret        string            `json:"token_secret,omitempty" doc:"Names the secret that holds the access token. The default is HUBSPOT_TOKEN"`
	ClientSecret       string            `json:"client_secret,omitempty" doc:"Names the secret that webhooks are signed with. It starts with HUBSPOT_CLIENT_SECRET, which is the default"`
	AppID              ID                `json:"app_id,omitempty" doc:"The HubSpot app's id, which tells our own changes from others' and two apps' budgets apart"`
	APIVersion         string            `json:"api_version,omitempty" doc:"The dated version of the API to call, such as 2026-09"`
	APIVersions        map[string]string `json:"api_versions,omitempty" doc:"Overrides api_version for a family of routes, such as lists"`
}

// KeyProperty is the unique contact property that holds a contact's key.
func (h HubSpot) KeyProperty() string { return cmp.Or(h.ContactKeyProperty, "external_contact_id") }

// TokenName names the secret that holds the access token.
func (h HubSpot) TokenName() string { return cmp.Or(h.TokenSecret, "HUBSPOT_TOKEN") }

// ClientSecretName names the secret that webhooks are signed with.
func (h HubSpot) ClientSecretName() string { return cmp.Or(h.ClientSecret, clientSecretPrefix) }

// Brand finds a brand, enabled or not.
func (c *Config) Brand(id string) (*Brand, bool) {
	return c.findBrand(func(b Brand) bool { return b.ID == id })
}

// BrandIDs lists the brands, enabled or not.
func (c *Config) BrandIDs() []string {
	ids := make([]string, len(c.Brands))
	for i, brand := range c.Brands {
		ids[i] = brand.ID
	}
	return ids
}

// BrandOfHost finds the brand that claims a lower-case hostname.
func (c *Config) BrandOfHost(host string) (*Brand, bool) {
	return c.findBrand(func(b Brand) bool { return b.HasHost(host) })
}

func (c *Config) findBrand(match func(Brand) bool) (*Brand, bool) {
	if i := slices.IndexFunc(c.Brands, match); i >= 0 {
		return &c.Brands[i], true
	}
	return nil, false
}

// flows yields the name of everything that has a breaker, and whether it is enabled.
func (c *Config) flows() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, brand := range c.Brands {
			if !yield(BrandFlow(brand.ID), brand.IsEnabled()) {
				return
			}
		}
		for _, flow := range c.Flows {
			if !yield(flow.Name, flow.IsEnabled()) {
				return
			}
		}
	}
}

// FlowNames names everything that has a breaker, enabled or not.
func (c *Config) FlowNames() []string {
	var names []string
	for name := range c.flows() {
		names = append(names, name)
	}
	return names
}

// EnabledFlows names the flows that run.
func (c *Config) EnabledFlows() []string {
	var names []string
	for name, enabled := range c.flows() {
		if enabled {
			names = append(names, name)
		}
	}
	return names
}
