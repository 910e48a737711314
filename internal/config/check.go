package config

import (
	"fmt"
	"maps"
	"slices"

	"spokesync/internal/problem"
)

// FormatVersion is the version of the config's format that this release reads.
const FormatVersion = "3.0"

// Check lists, by path, every fault that shows without asking HubSpot.
func (c *Config) Check() problem.Fields {
	k := &checker{
		faults:     problem.Fields{},
		roles:      firstUses[string, role]{},
		values:     firstUses[string, ProductProperty]{},
		segments:   firstUses[ID, role]{},
		owners:     firstUses[ID, ID]{},
		unresolved: map[string]bool{},
	}
	for _, r := range c.references {
		k.unresolved[r.Path] = true
	}
	k.hubSpot(c.HubSpot)
	brands, hosts := firstPaths[string]{}, firstPaths[string]{}
	for i := range c.Brands {
		path := element("brands", i)
		k.note(child(path, "id"), brands.repeat(c.Brands[i].ID, child(path, "id")))
		k.brand(path, &c.Brands[i])
	}
	for _, claim := range c.Claims() {
		k.note(claim.Path, HostFault(claim.Host))
		if first, ok := hosts[claim.Host]; ok {
			k.note(claim.Path, fmt.Sprintf("%s is claimed twice, also by %s; a host belongs to one brand", claim.Host, first))
		} else {
			hosts[claim.Host] = claim.Path
		}
	}
	k.sources(c)
	k.flows(c)
	k.alerts(c)
	return k.faults
}

// Warnings lists what may be published and is probably not what was meant.
func (c *Config) Warnings() []string {
	var warnings []string
	if !slices.Contains([]string{"", "3", FormatVersion}, c.Version) {
		warnings = append(warnings, "version: the config is read as format "+FormatVersion+", the only one there is")
	}
	for i := range c.Brands {
		warnings = append(warnings, c.Brands[i].warnings(element("brands", i))...)
	}
	return slices.Concat(warnings, c.sourceWarnings(), c.unfiredWarnings(), c.flowWarnings(), c.Settings.Tuning().Warnings)
}

// checker remembers what the parts of a config have said so far, to find the
// rules that contradict each other.
type checker struct {
	faults problem.Fields
	// roles holds what each contact property is used as.
	roles firstUses[string, role]
	// values holds what each product property is set to, for subscribed and unsubscribed.
	values firstUses[string, ProductProperty]
	// segments holds whether each list is a segment or a history segment.
	segments firstUses[ID, role]
	// owners holds the HubSpot brand of each subscription type.
	owners firstUses[ID, ID]
	// unresolved holds the paths that have a name, whose id is not known yet.
	unresolved map[string]bool
}

// role is what a property or a list is used as, in the words of a message: "a field".
type role string

const siteField role = "a field"

// note records a fault, if there is one.
func (k *checker) note(path, fault string) {
	if fault != "" {
		k.faults.Add(path, fault)
	}
}

// apiFamilies are the groups of HubSpot's routes that each have a version of their own.
var apiFamilies = []string{"objects", "properties", "lists", "associations", "preferences", "account"}

func (k *checker) hubSpot(h HubSpot) {
	k.property("hubspot.contact_key_property", h.KeyProperty(), "the contact key")
	k.note("hubspot.token_secret", privateSecretFault(h.TokenName()))
	k.note("hubspot.client_secret", clientSecretFault(h.ClientSecretName()))
	if h.AppID < 0 {
		k.note("hubspot.app_id", "may not be negative")
	}
	if h.APIVersion != "" {
		k.apiVersion("hubspot.api_version", h.APIVersion)
	}
	for _, family := range slices.Sorted(maps.Keys(h.APIVersions)) {
		path := child("hubspot.api_versions", family)
		if !slices.Contains(apiFamilies, family) {
			k.note(path, fmt.Sprintf("unknown family of routes; the nearest is %q", Nearest(family, apiFamilies)))
		}
		k.apiVersion(path, h.APIVersions[family])
	}
}

func (k *checker) apiVersion(path, version string) {
	if !isAPIVersion(version) {
		k.note(path, "must be a version of HubSpot's API, such as 2026-09")
	}
}

// firstPaths finds repeats. It holds the path at which each value first appeared.
type firstPaths[K comparable] map[K]string

// repeat records a value at a path. If the value has appeared before, it returns a fault that says
// where.
func (s firstPaths[K]) repeat(value K, path string) string {
	if first, ok := s[value]; ok {
		return fmt.Sprintf("%v is also at %s: keep one", value, first)
	}
	s[value] = path
	return ""
}

type use[V any] struct {
	as   V
	path string
}

// firstUses holds how each thing was first used, and where.
type firstUses[K, V comparable] map[K]use[V]

// clash records how key is used at a path, if this is its first use. Otherwise it returns the first
// use, and reports whether the two differ.
func (f firstUses[K, V]) clash(key K, as V, path string) (use[V], bool) {
	first, ok := f[key]
	if !ok {
		f[key] = use[V]{as, path}
	}
	return first, ok && first.as != as
}
