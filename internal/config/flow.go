package config

import (
	"iter"
	"slices"
	"strings"

	"spokesync/internal/event"
)

// Flow is what is done about one type of event.
type Flow struct {
	Name      string `json:"name" doc:"Names the flow in sync events, and its breaker"`
	Enabled   *bool  `json:"enabled,omitempty" doc:"False matches no event. The default is true"`
	Source    string `json:"source" doc:"The source of the events that it runs for. HubSpot's webhooks have the source hubspot"`
	EventType string `json:"event_type" doc:"Their type, such as order.created"`
	Steps     []Step `json:"steps" doc:"What is done, in order"`
}

// IsEnabled reports whether the flow runs.
func (f *Flow) IsEnabled() bool { return f.Enabled == nil || *f.Enabled }

// anyObject begins the generic types of HubSpot's notifications.
const anyObject = "object"

// Hears reports whether the flow may run for HubSpot's notifications about an object type.
func (f *Flow) Hears(objectType string) bool {
	kind, _, _ := strings.Cut(f.EventType, ".")
	return f.IsEnabled() && f.Source == event.SourceHubSpot && !f.TakesLoads() && (kind == anyObject || NormalType(kind) == objectType)
}

// TakesGenericTypes reports whether a flow needs HubSpot's notifications in types such as object.creation.
// These also run the flows of types such as deal.creation, but not the other way round.
func (c *Config) TakesGenericTypes() bool {
	return slices.ContainsFunc(c.Flows, func(f Flow) bool { return f.Hears(anyObject) })
}

// Matching lists the enabled flows that run for an event, in the config's order. Its type may have several names.
func (c *Config) Matching(source string, eventTypes ...string) []*Flow {
	var flows []*Flow
	for i := range c.Flows {
		if f := &c.Flows[i]; f.IsEnabled() && f.Source == source && slices.Contains(eventTypes, f.EventType) {
			flows = append(flows, f)
		}
	}
	return flows
}

// FirstEntity names the first entity that the flows' steps are about, if any is.
func FirstEntity(flows ...*Flow) string {
	for _, f := range flows {
		for i := range f.Steps {
			if name := f.Steps[i].Entity; name != "" {
				return name
			}
		}
	}
	return ""
}

// EnabledSteps yields each step of each enabled flow, with its path.
func (c *Config) EnabledSteps() iter.Seq2[string, *Step] {
	return func(yield func(string, *Step) bool) {
		for i := range c.Flows {
			for j := range c.Flows[i].Steps {
				if c.Flows[i].IsEnabled() && !yield(StepPath(i, j), &c.Flows[i].Steps[j]) {
					return
				}
			}
		}
	}
}

// StepPath is where a flow's step stands in the config.
func StepPath(flow, step int) string { return element(child(element("flows", flow), "steps"), step) }
