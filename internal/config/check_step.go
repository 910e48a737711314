package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"spokesync/internal/event"
)

var (
	isFormGUID  = pattern(`^[\w-]{1,64}$`)
	formContext = []string{"hutk", "page_url", "page_name", "ip_address"}
)

// shape checks that a step has the fields of its action and no others, and
// reports whether that action exists.
func (k *checker) shape(path string, s *Step) bool {
	takes := s.Action.fields()
	if takes == nil {
		var actions []string
		for _, action := range slices.Sorted(maps.Keys(actionFields)) {
			actions = append(actions, string(action))
		}
		k.note(child(path, "action"), fmt.Sprintf("unknown action; the nearest is %q, of %s", Nearest(string(s.Action), actions), strings.Join(actions, ", ")))
		return false
	}
	needs := strings.Fields(actionFields[s.Action].needs)
	for _, f := range fieldsOf(reflect.TypeFor[Step]()) {
		given := !reflect.ValueOf(s).Elem().FieldByIndex(f.Index).IsZero()
		missing := !given && slices.Contains(needs, f.name)
		unwanted := given && !slices.Contains(takes, f.name)
		switch {
		case missing:
			k.note(child(path, f.name), fmt.Sprintf("is required by %s. %s", s.Action, f.Tag.Get("doc")))
		case unwanted && slices.Contains((s.Action+many).fields(), f.name):
			k.note(child(path, f.name), fmt.Sprintf("is no part of %s: write action: %s", s.Action, s.Action+many))
		case unwanted:
			k.note(child(path, f.name), fmt.Sprintf("is no part of %s, which takes %s", s.Action, strings.Join(takes, ", ")))
		}
	}
	return true
}

func (k *checker) step(c *Config, path string, s *Step) {
	k.entityNamed(c, child(path, "to"), s.To)
	e := k.entityNamed(c, child(path, "entity"), s.Entity)
	for i, name := range s.Properties {
		k.note(element(child(path, "properties"), i), propertyFault(name))
	}
	for i, name := range s.Links {
		k.note(element(child(path, "links"), i), NameFault(name))
		k.entityNamed(c, element(child(path, "links"), i), name)
	}
	switch {
	case s.Action == SubmitForm:
		k.form(path, s, e)
	case s.Action.Calls():
		k.call(c.HubSpot, path, s)
	case e != nil:
		k.writtenFields(child(path, "fields"), e.Type(), s.Fields)
		if fault := k.reservedFault(e.Type(), e.Identity.Property); fault != "" && s.Action.Creates() {
			k.note(child(path, "action"), "a new record would need its identity, but "+fault+": use update")
		}
	}
}

// entityNamed finds the entity that a step names. It returns nil for an empty name, and notes a
// fault too for an unknown one.
func (k *checker) entityNamed(c *Config, path, name string) *Entity {
	e, ok := c.Entity(name)
	if ok || name == "" {
		return e
	}
	fault := "names no entity: add it under entities"
	var names []string
	for i := range c.Entities {
		names = append(names, c.Entities[i].Name)
	}
	if len(names) > 0 {
		fault = fmt.Sprintf("names no entity; the nearest is %q", Nearest(name, names))
	}
	k.note(path, fault)
	return nil
}

// form checks a submit_form step. e is nil if the step names no entity, or an unknown one.
func (k *checker) form(path string, s *Step, e *Entity) {
	switch {
	case s.Entity == "" && len(s.Fields) == 0:
		k.note(child(path, "fields"), "is required by submit_form, such as {email: data.email}, unless entity names the contact whose fields to send")
	case s.Entity == "" && s.Identity != "":
		k.note(child(path, "identity"), "needs an entity; without one, put email in fields")
	case e != nil && e.Type() != Contacts:
		k.note(child(path, "entity"), "is no contact, and a form is a person's: name an entity of contacts, or give fields alone")
	case e != nil:
		if fault := k.reservedFault(Contacts, e.Identity.Property); fault != "" {
			k.note(child(path, "entity"), "the form would send its identity, but "+fault+": give fields alone")
		}
	}
	if s.FormGUID != "" && !isFormGUID(s.FormGUID) {
		k.note(child(path, "form_guid"), "must be the form's id, as it stands in the form's address in HubSpot")
	}
	k.writtenFields(child(path, "fields"), Contacts, s.Fields)
	for name := range s.Context {
		if !slices.Contains(formContext, name) {
			k.note(child(child(path, "context"), name), fmt.Sprintf("unknown field; the nearest is %q", Nearest(name, formContext)))
		}
	}
}

func (c *Config) flowWarnings() []string {
	var warnings []string
	for path, s := range c.EnabledSteps() {
		warnings = append(warnings, s.callWarnings(path)...)
		if e, ok := c.Entity(s.Entity); ok && s.Each != "" && s.Action != Associate && !strings.Contains(string(e.IdentityFor(s)), "item") {
			warnings = append(warnings, child(path, "identity")+": does not read item, so every item is the same record; give one such as item.id")
		}
	}
	for i := range c.Entities {
		if e := &c.Entities[i]; e.Conflicts == "" && c.syncsBothWays(e) {
			warnings = append(warnings, fmt.Sprintf("%s.conflicts: is not set, though flows write %s to HubSpot and send its changes out. A late event would overwrite a newer edit in HubSpot: say %s, or %s if that is meant",
				element("entities", i), e.Name, NewestWins, SourceWins))
		}
	}
	return warnings
}

// syncsBothWays reports whether one flow writes an entity from another system's events, and another
// sends HubSpot's changes of that object type to an endpoint.
func (c *Config) syncsBothWays(e *Entity) bool {
	hasStep := func(f Flow, wanted func(Step) bool) bool {
		return f.IsEnabled() && slices.ContainsFunc(f.Steps, wanted)
	}
	writesIn := func(f Flow) bool {
		return f.Source != event.SourceHubSpot && hasStep(f, func(s Step) bool { return s.Entity == e.Name && s.Action.Writes() })
	}
	sendsOut := func(f Flow) bool {
		return f.Hears(e.Type()) && strings.HasSuffix(f.EventType, ".propertyChange") && hasStep(f, func(s Step) bool { return s.Action == Post || s.Action == Plugin })
	}
	return slices.ContainsFunc(c.Flows, writesIn) && slices.ContainsFunc(c.Flows, sendsOut)
}
