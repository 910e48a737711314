package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Entity is a kind of HubSpot record, and how an event describes one.
type Entity struct {
	Name          string                `json:"name" doc:"Names the entity in steps and in sync events"`
	ObjectType    string                `json:"object_type" doc:"The HubSpot object type, such as contacts, companies, deals or 2-123456"`
	Identity      Identity              `json:"identity" doc:"What tells one record from another"`
	Match         []string              `json:"match,omitempty" doc:"Properties by which a record that has no identity yet is adopted, such as domain"`
	Conflicts     Conflicts             `json:"conflicts,omitempty" doc:"Whose value stays if HubSpot's was changed after the event: source_wins, the default, or newest_wins"`
	IdentityGuard []string              `json:"identity_guard,omitempty" doc:"Properties that must not change under one identity. An event that would change one is quarantined"`
	Fields        map[string]Expression `json:"fields,omitempty" doc:"An expression for each property. An absent value leaves the property alone, and null clears it"`
}

// Conflicts says whose value stays when a property was changed in HubSpot after an event occurred.
type Conflicts string

// The rules for conflicts.
const (
	SourceWins Conflicts = "source_wins"
	NewestWins Conflicts = "newest_wins"
)

// Identity is the unique property that a record is found by.
type Identity struct {
	Property string     `json:"property" doc:"A property with unique values, email for contacts, or hs_object_id"`
	Value    Expression `json:"value" doc:"An expression for its value, such as event.external_id"`
}

const (
	// Contacts is the object type of people.
	Contacts = "contacts"
	// EmailProperty holds a contact's primary address.
	EmailProperty = "email"
	// SecondaryEmailsProperty holds its others, with semicolons.
	SecondaryEmailsProperty = "hs_additional_emails"
	// RecordIDProperty holds the id that HubSpot gave a record.
	RecordIDProperty = "hs_object_id"
)

var typeAliases = map[string]string{
	"contact": Contacts, "0-1": Contacts, "company": "companies", "0-2": "companies",
	"deal": "deals", "0-3": "deals", "ticket": "tickets", "0-5": "tickets",
	"product": "products", "0-7": "products", "line_item": "line_items", "0-8": "line_items",
}

// NormalType gives the one spelling of an object type that HubSpot takes in several.
func NormalType(objectType string) string {
	objectType = strings.ToLower(objectType)
	return cmp.Or(typeAliases[objectType], objectType)
}

var singulars = map[string]string{
	Contacts: "contact", "companies": "company", "deals": "deal", "tickets": "ticket", "products": "product", "line_items": "line_item",
}

// SingularType is what HubSpot's webhooks call one of its standard object types, or empty for any other.
func SingularType(objectType string) string { return singulars[NormalType(objectType)] }

// Type is the entity's object type, in its normal spelling.
func (e *Entity) Type() string { return NormalType(e.ObjectType) }

// IdentityFor is what a step knows a record of the entity by.
func (e *Entity) IdentityFor(s *Step) Expression { return cmp.Or(s.Identity, e.Identity.Value) }

// FieldsFor is what a step writes to a record of the entity.
func (e *Entity) FieldsFor(s *Step) map[string]Expression {
	fields := map[string]Expression{}
	maps.Copy(fields, e.Fields)
	maps.Copy(fields, s.Fields)
	return fields
}

// Entity finds an entity by name.
func (c *Config) Entity(name string) (*Entity, bool) {
	if i := slices.IndexFunc(c.Entities, func(e Entity) bool { return e.Name == name }); i >= 0 {
		return &c.Entities[i], true
	}
	return nil, false
}

// EntityPath is where an entity stands in the config.
func (c *Config) EntityPath(name string) string {
	return element("entities", slices.IndexFunc(c.Entities, func(e Entity) bool { return e.Name == name }))
}
