package config

import (
	"fmt"
	"slices"
	"strings"

	"spokesync/internal/event"
)

// Source is a system whose own webhooks are taken as events.
type Source struct {
	Name           string     `json:"name" doc:"Names the source in its webhook's address, and in flows"`
	Kind           SourceKind `json:"kind" doc:"Who signs its webhooks: shopify, stripe, woocommerce, github or standard"`
	Secret         string     `json:"secret" doc:"Names the secret that they are signed with. It starts with SOURCE_SECRET"`
	PreviousSecret string     `json:"previous_secret,omitempty" doc:"Names a second secret that is also accepted, during a rotation"`
	ExternalID     string     `json:"external_id,omitempty" doc:"A dotted path to the record's id in the body, such as customer.id. The default is the id of the object that the body is about"`
}

// SourceKind says how a source's webhooks are signed and laid out.
type SourceKind string

// The kinds of source. Standard is any sender that follows Standard Webhooks.
const (
	Shopify     SourceKind = "shopify"
	Stripe      SourceKind = "stripe"
	WooCommerce SourceKind = "woocommerce"
	GitHub      SourceKind = "github"
	Standard    SourceKind = "standard"
)

// SourceKinds lists them all.
var SourceKinds = []SourceKind{Shopify, Stripe, WooCommerce, GitHub, Standard}

// SourceSecretPrefix begins the name of every source's secret. The ingest function, which faces the
// internet, may read the secrets with this prefix, so no credential should have it.
const SourceSecretPrefix = "SOURCE_SECRET"

var isDottedPath = pattern(`^[\w-]{1,64}(\.[\w-]{1,64}){0,15}$`)

// Source finds a source by its name.
func (c *Config) Source(name string) (*Source, bool) {
	if i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name == name }); i >= 0 {
		return &c.Sources[i], true
	}
	return nil, false
}

// SecretNames names the secrets that the source's webhooks may be signed with.
func (s *Source) SecretNames() []string {
	if s.PreviousSecret == "" {
		return []string{s.Secret}
	}
	return []string{s.Secret, s.PreviousSecret}
}

func (k *checker) sources(c *Config) {
	names := firstPaths[string]{}
	for i := range c.Sources {
		path := element("sources", i)
		k.note(child(path, "name"), names.repeat(c.Sources[i].Name, child(path, "name")))
		k.source(path, &c.Sources[i])
	}
	// A config without sources may be older than the prefix, and must still publish. It gets a warning.
	if len(c.Sources) > 0 {
		for _, path := range c.exposedSecrets() {
			k.note(path, exposedSecretFault)
		}
	}
}

func (k *checker) source(path string, s *Source) {
	k.note(child(path, "name"), NameFault(s.Name))
	if name := strings.ToLower(s.Name); name == event.SourceHubSpot || name == event.SourceSpokesync {
		k.note(child(path, "name"), s.Name+" is kept for events that Spokesync makes: name your own system")
	}
	if !slices.Contains(SourceKinds, s.Kind) {
		k.note(child(path, "kind"), fmt.Sprintf("must be %s, %s, %s, %s or %s", Shopify, Stripe, WooCommerce, GitHub, Standard))
	}
	k.note(child(path, "secret"), sourceSecretFault(s.Secret))
	if s.PreviousSecret != "" {
		k.note(child(path, "previous_secret"), sourceSecretFault(s.PreviousSecret))
	}
	if s.ExternalID != "" && !isDottedPath(s.ExternalID) {
		k.note(child(path, "external_id"), "must be a dotted path into the body, such as customer.id or line_items.0.sku, and not an expression")
	}
}

func sourceSecretFault(name string) string {
	if fault := secretFault(name); fault != "" || strings.HasPrefix(name, SourceSecretPrefix) {
		return fault
	}
	return "must start with " + SourceSecretPrefix + ": the function that takes webhooks can read no other secret"
}

const exposedSecretFault = "must not start with " + SourceSecretPrefix + ", since the function that takes webhooks can read such secrets: rename it"

// credentialFault checks the name of a secret in a field that is newer than SourceSecretPrefix, and
// so can always refuse it.
func credentialFault(name string) string {
	if strings.HasPrefix(name, SourceSecretPrefix) {
		return exposedSecretFault
	}
	return privateSecretFault(name)
}

// exposedSecrets lists the paths of the fields that are older than SourceSecretPrefix, and name a
// secret that has it.
func (c *Config) exposedSecrets() (paths []string) {
	check := func(parent, field, name string) {
		if strings.HasPrefix(name, SourceSecretPrefix) {
			paths = append(paths, child(parent, field))
		}
	}
	check("hubspot", "token_secret", c.HubSpot.TokenSecret)
	for i := range c.Flows {
		for j := range c.Flows[i].Steps {
			check(StepPath(i, j), "secret", c.Flows[i].Steps[j].Secret)
			check(StepPath(i, j), "url_secret", c.Flows[i].Steps[j].URLSecret)
		}
	}
	for i, alert := range c.Alerts {
		check(element("alerts", i), "secret", alert.Secret)
		check(element("alerts", i), "url_secret", alert.URLSecret)
	}
	return paths
}

func (c *Config) sourceWarnings() (warnings []string) {
	if len(c.Sources) > 0 {
		return nil // Check refuses what is warned of here
	}
	for _, path := range c.exposedSecrets() {
		warnings = append(warnings, path+": "+exposedSecretFault)
	}
	return warnings
}
