package config

import (
	"maps"
	"slices"
	"strings"

	"spokesync/internal/event"
	"spokesync/internal/platform/slicex"
)

const loadedSuffix = ".loaded"

// LoadedType is the type of the events that a load of the entity makes.
func (e *Entity) LoadedType() string { return e.Name + loadedSuffix }

// CanLoad reports whether an enabled flow takes the events of a load of the entity.
func (c *Config) CanLoad(e *Entity) bool {
	return len(c.Matching(event.SourceHubSpot, e.LoadedType())) > 0
}

// TakesLoads reports whether the flow's events come from a load, and not from HubSpot's webhooks.
func (f *Flow) TakesLoads() bool {
	return f.Source == event.SourceHubSpot && strings.HasSuffix(f.EventType, loadedSuffix)
}

// LoadedProperties lists what every load of the entity reads. A contact always comes with its
// addresses, since an export or an erasure finds its event by them.
func (e *Entity) LoadedProperties() []string {
	names := append(slices.Collect(maps.Keys(e.Fields)), e.Identity.Property)
	if e.Type() == Contacts {
		names = append(names, EmailProperty, SecondaryEmailsProperty)
	}
	return slicex.Union(names)
}
