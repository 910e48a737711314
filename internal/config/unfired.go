package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/event"
)

// notificationTypes lists every subscriptionType that HubSpot's webhooks have. HubSpot has no
// product.associationChange, but a flow of that type takes object.associationChange about a product.
func notificationTypes() []string {
	types := []string{
		"contact.privacyDeletion", "event.completed",
		"conversation.creation", "conversation.deletion", "conversation.privacyDeletion", "conversation.propertyChange", "conversation.newMessage",
	}
	for _, kind := range slices.AppendSeq([]string{"object"}, maps.Values(singulars)) {
		for _, change := range []string{"creation", "deletion", "propertyChange", "associationChange", "merge", "restore"} {
			types = append(types, kind+"."+change)
		}
	}
	return types
}

// unfiredWarnings names the enabled flows that no event can match. They are warnings and not
// faults, since HubSpot may add a type, and such a config was publishable before.
func (c *Config) unfiredWarnings() (warnings []string) {
	for i := range c.Flows {
		f := &c.Flows[i]
		if !f.IsEnabled() {
			continue
		}
		if why := c.whySourceIsSilent(f); why != "" {
			warnings = append(warnings, child(element("flows", i), "source")+": "+why)
		} else if why := c.whyTypeNeverComes(f); why != "" {
			warnings = append(warnings, fmt.Sprintf("%s: flow %s can never fire: %s", child(element("flows", i), "event_type"), f.Name, why))
		}
	}
	return warnings
}

func (c *Config) whySourceIsSilent(f *Flow) string {
	if _, configured := c.Source(f.Source); configured {
		return ""
	}
	for _, reserved := range []string{event.SourceHubSpot, event.SourceSpokesync} {
		if f.Source != reserved && strings.EqualFold(f.Source, reserved) {
			return fmt.Sprintf("flow %s can never fire: letter case counts, so write %q", f.Name, reserved)
		}
	}
	for _, source := range c.Sources {
		if strings.EqualFold(f.Source, source.Name) {
			return fmt.Sprintf("flow %s can never fire on the webhooks of source %s: letter case counts, so write %q", f.Name, source.Name, source.Name)
		}
	}
	return ""
}

func (c *Config) whyTypeNeverComes(f *Flow) string {
	var loads []string
	for i := range c.Entities {
		loads = append(loads, c.Entities[i].LoadedType())
	}
	known := append(notificationTypes(), loads...)
	switch {
	case f.Source == event.SourceSpokesync && f.EventType != event.SubscriptionChanged:
		return fmt.Sprintf("the only type of source %s is %q", f.Source, event.SubscriptionChanged)
	case f.Source != event.SourceHubSpot, slices.Contains(known, f.EventType):
		return ""
	case f.TakesLoads() && len(loads) == 0:
		return "the config has no entity to load"
	case f.TakesLoads():
		return fmt.Sprintf("no entity has that name; the nearest type is %q", Nearest(f.EventType, loads))
	}
	return fmt.Sprintf("HubSpot sends no %q; the nearest is %q", f.EventType, Nearest(f.EventType, known))
}
