package cases

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"spokesync/internal/app/dev"
	"spokesync/internal/config"
	"spokesync/internal/hubspot/sandbox"
)

// longAgo is when a property was last changed unless its case says otherwise, so that any event is newer.
var longAgo = time.Date(1990, time.January, 1, 0, 0, 0, 0, time.UTC)

// unlimited is more calls than a case makes, so that none waits for HubSpot's limits.
const unlimited = 100_000

// account is a case's HubSpot account.
type account struct {
	*sandbox.Sandbox
	// config has the account's ids in place of names.
	config *config.Config
	// given holds HubSpot's id for each record that the case put there.
	given map[RecordName]string
}

func newAccount(cfg *config.Config, held Account) (_ *account, err error) {
	a := &account{given: map[RecordName]string{}, Sandbox: sandbox.New(sandbox.Options{
		AppID: int64(cfg.HubSpot.AppID), MarketingContacts: true, BurstLimit: unlimited, SearchLimit: unlimited, AssociationLimit: unlimited,
		GenericWebhooks: cfg.TakesGenericTypes(),
	})}
	if a.config, err = dev.SeedNames(a.Sandbox, cfg); err == nil {
		err = dev.Seed(a.Sandbox, a.config)
	}
	if err != nil {
		return nil, fmt.Errorf("set up the sandbox: %w", err)
	}
	for i, p := range held.Properties {
		if err := a.addProperty(p); err != nil {
			return nil, fmt.Errorf("%s: %w", item("hubspot.properties", i), err)
		}
	}
	for i, r := range held.Records {
		if err := a.addRecord(r); err != nil {
			return nil, fmt.Errorf("%s: %w", item("hubspot.records", i), err)
		}
	}
	for i, l := range held.Links {
		if err := a.addLink(l); err != nil {
			return nil, fmt.Errorf("%s: %w", item("hubspot.links", i), err)
		}
	}
	return a, nil
}

// entityOf takes a name that Load has checked.
func (a *account) entityOf(name RecordName) *config.Entity {
	entityName, _ := name.split()
	entity, _ := a.config.Entity(entityName)
	return entity
}

func (a *account) addProperty(p Property) error {
	objectType := a.entityOf(RecordName(p.Entity)).Type()
	property := sandbox.Property{Name: p.Name, Type: p.Type, Options: p.Options, Unique: a.config.NamedProperties()[objectType][p.Name]}
	if p.Multiple {
		property.FieldType = "checkbox"
	}
	return a.AddProperty(objectType, property)
}

// checkProperties refuses names that the account lacks. A mistyped one would pass for an empty one.
func (a *account) checkProperties(objectType string, values map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !a.HasProperty(objectType, name) {
			nearest := config.Nearest(name, slices.Collect(maps.Keys(a.config.NamedProperties()[objectType])))
			return fmt.Errorf("%s have no property %q; the nearest in the config is %q, and hubspot.properties adds others", objectType, name, nearest)
		}
	}
	return nil
}

func (a *account) addRecord(r Record) error {
	entity := a.entityOf(r.Record)
	if err := a.checkProperties(entity.Type(), r.Properties); err != nil {
		return err
	}
	values := map[string]string{}
	maps.Copy(values, r.Properties)
	if !r.WithoutIdentity && entity.Identity.Property != config.RecordIDProperty {
		_, values[entity.Identity.Property] = r.Record.split()
	}
	id, err := a.AddObject(entity.Type(), values)
	if err != nil {
		return err
	}
	for other, otherID := range a.given {
		if otherID == id {
			return fmt.Errorf("has a unique value that %s has too, which HubSpot does not allow", other)
		}
	}
	a.given[r.Record] = id
	for name, value := range values {
		if at, dated := r.ChangedAt[name]; dated || value != "" {
			err = cmp.Or(err, a.Backdate(id, name, cmp.Or(at.Time, longAgo)))
		}
	}
	return err
}

// find returns a record as it is now: the one that the case gave this name, or else the one with this identity.
func (a *account) find(name RecordName) (sandbox.Object, bool) {
	entity := a.entityOf(name)
	if record, ok := a.Object(entity.Type(), config.RecordIDProperty, a.given[name]); ok {
		return record, true
	}
	_, identity := name.split()
	return a.Object(entity.Type(), entity.Identity.Property, identity)
}

// idOf returns HubSpot's id for a record that must exist.
func (a *account) idOf(name RecordName) (string, error) {
	record, ok := a.find(name)
	if !ok {
		return "", fmt.Errorf("HubSpot has no %s: give it under hubspot.records", name)
	}
	return record.ID, nil
}

// identityOf names a record as a case does: by its identity, or else by the name that the case gave it.
func (a *account) identityOf(entity *config.Entity, id string) string {
	record, _ := a.Object(entity.Type(), config.RecordIDProperty, id)
	var identity string
	if entity.Identity.Property != config.RecordIDProperty {
		identity = record.Properties[entity.Identity.Property]
	}
	for name, given := range a.given {
		if given == id && identity == "" {
			_, identity = name.split()
		}
	}
	return cmp.Or(identity, id)
}

var idReference = regexp.MustCompile(`\$\{([\w.-]+/[^}"\\]+)\}`)

// withIDs puts HubSpot's id in place of each ${entity/identity} that names a record.
func (a *account) withIDs(text string) string {
	return idReference.ReplaceAllStringFunc(text, func(reference string) string {
		if name := RecordName(idReference.FindStringSubmatch(reference)[1]); a.entityOf(name) != nil {
			if record, ok := a.find(name); ok {
				return record.ID
			}
		}
		return reference
	})
}
