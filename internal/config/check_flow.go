package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	maxSteps = 50
	// maxMatch is how many filters one search of HubSpot's has room for.
	maxMatch = 5
	// MaxLabelBytes limits an event's source and its type.
	MaxLabelBytes = 128
)

var (
	isStepID     = pattern(`^[A-Za-z_][\w-]{0,63}$`)
	isObjectType = pattern(`^[a-z0-9][a-z0-9_-]{0,99}$`)
	// holdsConsent matches the properties in which HubSpot keeps consent and opt-outs.
	holdsConsent = pattern(`^(hs_email_optout|business_unit_optout_|hs_legal_basis$|hs_marketable_|hs_emailconfirmationstatus$)`)
)

// flows must run after the brands are checked, to know which properties follow consent.
func (k *checker) flows(c *Config) {
	entities, flows := firstPaths[string]{}, firstPaths[string]{}
	for i := range c.Entities {
		path := element("entities", i)
		k.note(child(path, "name"), entities.repeat(c.Entities[i].Name, child(path, "name")))
		k.entity(path, &c.Entities[i])
	}
	for i := range c.Flows {
		path := element("flows", i)
		k.note(child(path, "name"), flows.repeat(c.Flows[i].Name, child(path, "name")))
		k.flow(c, path, &c.Flows[i])
	}
}

func (k *checker) entity(path string, e *Entity) {
	k.note(child(path, "name"), NameFault(e.Name))
	if !isObjectType(e.Type()) {
		k.note(child(path, "object_type"), "must be a HubSpot object type, such as contacts, companies, deals or 2-123456")
	}
	k.note(child(path, "identity.property"), propertyFault(e.Identity.Property))
	if e.Identity.Value == "" {
		k.note(child(path, "identity.value"), "is required: an expression such as event.external_id")
	}
	for i, name := range e.IdentityGuard {
		k.note(element(child(path, "identity_guard"), i), propertyFault(name))
	}
	k.writtenFields(child(path, "fields"), e.Type(), e.Fields)
	k.match(child(path, "match"), e)
	if !slices.Contains([]Conflicts{"", SourceWins, NewestWins}, e.Conflicts) {
		k.note(child(path, "conflicts"), fmt.Sprintf("must be %s or %s", SourceWins, NewestWins))
	}
}

func (k *checker) match(path string, e *Entity) {
	if len(e.Match) > maxMatch {
		k.note(path, fmt.Sprintf("may have at most %d properties", maxMatch))
	}
	if len(e.Match) > 0 && e.Identity.Property == RecordIDProperty {
		k.note(path, "adopts a record that has no identity yet, and every record has an "+RecordIDProperty)
	}
	seen := firstPaths[string]{}
	for i, name := range e.Match {
		k.note(element(path, i), seen.repeat(name, element(path, i)))
		if _, filled := e.Fields[name]; name == e.Identity.Property {
			k.note(element(path, i), "is the identity, which is always tried first: name another property")
		} else if !filled {
			k.note(element(path, i), "must be one of the entity's fields, which gives the value to look for")
		}
	}
}

// writtenFields checks the properties that a flow sets.
func (k *checker) writtenFields(path, objectType string, fields map[string]Expression) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		k.note(child(path, name), propertyFault(name))
		k.note(child(path, name), k.reservedFault(objectType, name))
	}
}

// reservedFault says why no flow may write a property, or nothing if one may. It keeps flows from
// changing consent, which only a subscription may.
func (k *checker) reservedFault(objectType, name string) string {
	first, used := k.roles[name]
	switch {
	case name == RecordIDProperty:
		return name + " is given by HubSpot, and a flow cannot write it"
	case objectType != Contacts, name == EmailProperty:
		return ""
	case holdsConsent(name):
		return name + " holds consent, which only a subscription can change"
	case slices.Contains(identifyingProperties, name):
		return name + " identifies a contact or its brands, and a flow cannot write it"
	case used && first.as != siteField:
		return fmt.Sprintf("%s is %s at %s, which only a subscription can change", name, first.as, first.path)
	}
	return ""
}

func (k *checker) flow(c *Config, path string, f *Flow) {
	k.note(child(path, "name"), NameFault(f.Name))
	if _, ok := BrandOfFlow(f.Name); ok {
		k.note(child(path, "name"), "may not start with "+brandFlowPrefix+", as the brands' flows do")
	}
	k.note(child(path, "source"), LabelFault(f.Source))
	k.note(child(path, "event_type"), LabelFault(f.EventType))
	if len(f.Steps) == 0 || len(f.Steps) > maxSteps {
		k.note(child(path, "steps"), fmt.Sprintf("needs from 1 to %d steps", maxSteps))
	}
	ids := firstPaths[string]{}
	for i := range f.Steps {
		s, at := &f.Steps[i], element(child(path, "steps"), i)
		k.note(child(at, "id"), ids.repeat(s.ID, child(at, "id")))
		if !isStepID(s.ID) {
			k.note(child(at, "id"), "must be at most 64 letters, digits, _ or -, starting with a letter")
		}
		if k.shape(at, s) {
			k.step(c, at, s)
		}
	}
}

// LabelFault says what is wrong with an event's source or type, or nothing.
func LabelFault(label string) string {
	switch {
	case label == "":
		return "is required"
	case len(label) > MaxLabelBytes:
		return fmt.Sprintf("is longer than %d bytes", MaxLabelBytes)
	case strings.TrimSpace(label) != label:
		return "may not start or end with a space"
	}
	return ""
}
