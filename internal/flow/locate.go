package flow

import (
	"context"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
)

// record is what HubSpot holds under an identity: its id and its properties. The id is empty
// if there is no such record.
type record struct {
	id   string
	held map[string]string
	// changes has the latest change of each property, if an entity with newest_wins asked for the record.
	changes map[string]hubspot.Change
}

// wrote brings the record up to date after a write of ours.
func (r *record) wrote(schema hubspot.Schema, properties map[string]string) {
	for name, value := range properties {
		r.held[name] = schema.After(name, r.held[name], value)
		delete(r.changes, name)
	}
}

// lookup is the search for one record that a target needs: its own, or one that it links to.
type lookup struct {
	*target
	identity string
	// found is nil if the read failed, and the target then has the fault.
	found *record
}

// locate reads the records that the lookups name, with the given properties, and sets each
// lookup's found. Lookups that lead to the same record share one *record, and so see each
// other's writes.
//
// It never uses HubSpot's search, which may not show a new record for some seconds.
func (p *pass) locate(ctx context.Context, e *config.Entity, lookups []*lookup, properties []string) {
	l := p.newLocator(e, lookups, properties)
	l.read(ctx, lookups, e.Identity.Property, func(lo *lookup) string { return lo.identity })
	if e.Type() == config.Contacts {
		l.findByAddressOrKey(ctx, e, lookups)
	}
	absent := map[string]*record{}
	for _, lo := range notFound(lookups) {
		if absent[lo.identity] == nil {
			absent[lo.identity] = &record{held: map[string]string{}}
		}
		lo.found = absent[lo.identity]
	}
}

// notFound returns the lookups that have neither a record nor a fault so far.
func notFound(lookups []*lookup) []*lookup {
	return slicex.Filter(lookups, func(lo *lookup) bool { return lo.found == nil && lo.fault == nil })
}

// ownLookups makes a lookup for each target's own record.
func ownLookups(targets []*target) []*lookup {
	return slicex.Map(targets, func(t *target) *lookup { return &lookup{target: t, identity: t.identity} })
}

// locator holds what the reads of one call to locate share.
type locator struct {
	*pass
	objectType string
	// withHistory are those of the properties whose latest change is read too.
	properties, withHistory []string
	byID                    map[string]*record
}

func (p *pass) newLocator(e *config.Entity, lookups []*lookup, properties []string) *locator {
	l := &locator{pass: p, objectType: e.Type(), properties: append(slices.Clone(properties), e.Identity.Property), byID: map[string]*record{}}
	if e.Type() == config.Contacts {
		l.properties = append(l.properties, config.EmailProperty, config.SecondaryEmailsProperty)
	}
	if slices.ContainsFunc(lookups, (*lookup).yieldsToNewer) {
		l.withHistory = properties
	}
	return l
}

// fetch reads records by one unique property. The record of a value that names none is nil.
func (l *locator) fetch(ctx context.Context, by string, values []string) []hubspot.Result[*record] {
	if by == config.RecordIDProperty {
		by = ""
	}
	return slicex.Map(l.client.ReadWithHistory(ctx, l.objectType, by, values, l.properties, l.withHistory), func(r hubspot.Result[hubspot.Object]) hubspot.Result[*record] {
		id := r.Value.ID
		if id != "" && l.byID[id] == nil {
			l.byID[id] = &record{id: id, held: map[string]string{}, changes: r.Value.Changes}
			maps.Copy(l.byID[id].held, r.Value.Properties)
		}
		return hubspot.Result[*record]{Value: l.byID[id], Call: r.Call, Fault: r.Fault}
	})
}

// read asks HubSpot, by one unique property, for the lookups that are still not found and have
// a value for that property.
func (l *locator) read(ctx context.Context, lookups []*lookup, by string, value func(*lookup) string) {
	lookups = slicex.Filter(notFound(lookups), func(lo *lookup) bool { return value(lo) != "" })
	for i, r := range l.fetch(ctx, by, slicex.Map(lookups, value)) {
		lookups[i].noteCall(r.Call, r.Fault)
		lookups[i].found = r.Value
	}
}

// findByAddressOrKey looks for the contacts that their identity did not find, as a
// subscription would, so that no duplicate is created. It tries the email address, and then
// our contact key, which stays the same when an address changes.
func (l *locator) findByAddressOrKey(ctx context.Context, e *config.Entity, lookups []*lookup) {
	address := func(lo *lookup) string { return lo.values[config.EmailProperty] }
	if byAddress(e) {
		address = func(lo *lookup) string { return lo.identity }
	} else if e.Identity.Property != config.RecordIDProperty {
		l.read(ctx, lookups, config.EmailProperty, address)
	}
	if cfg := l.book.Config; len(cfg.Brands) > 0 && e.Identity.Property != config.RecordIDProperty {
		unfound := notFound(lookups)
		keys, err := l.contactKeys(ctx, slicex.Map(unfound, address))
		for _, lo := range unfound {
			lo.failOn(err)
		}
		l.read(ctx, unfound, cfg.HubSpot.KeyProperty(), func(lo *lookup) string { return keys[address(lo)] })
		for _, lo := range unfound {
			// The person has moved away from this address, and writing it would move their mail back.
			if lo.found != nil && !byAddress(e) {
				delete(lo.values, config.EmailProperty)
			}
		}
	}
}

// addresses lists a contact's primary and secondary ones.
func (r *record) addresses() []string {
	return strings.FieldsFunc(strings.ToLower(r.held[config.EmailProperty]+";"+r.held[config.SecondaryEmailsProperty]), func(c rune) bool { return c == ';' })
}

// propertiesOf lists all that the targets read, write or guard.
func propertiesOf(targets []*target) []string {
	names := map[string]bool{}
	for _, t := range targets {
		for _, name := range slices.AppendSeq(slices.Concat(t.entity.IdentityGuard, t.step.Properties), maps.Keys(t.entity.FieldsFor(t.step))) {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
