package projection

import (
	"context"
	"maps"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// writeRecords creates the records that HubSpot lacks, and updates the rest.
func (p *projection) writeRecords(ctx context.Context, chunk []*person) {
	var toCreate, toUpdate []*person
	for _, someone := range slicex.Filter(chunk, (*person).active) {
		if someone.record != nil {
			toUpdate = append(toUpdate, someone)
			continue
		}
		// Only a sign-up with us creates a record. An opt-out or an import from HubSpot does not.
		if !someone.SignedUp(p.brand) || someone.onlyNeedsKey() {
			continue
		}
		if someone.mirror.Deleted && !someone.signedUpAnew() {
			someone.deleted = true
			continue
		}
		toCreate = append(toCreate, someone)
	}
	if len(toCreate)+len(toUpdate) == 0 {
		return
	}
	// Encoding values needs the schema. If it cannot be fetched, that costs one call here, and not
	// one for each person.
	if _, err := p.client.Schema(ctx, hubspot.Contacts); err != nil {
		failAll(slices.Concat(toCreate, toUpdate), err)
		return
	}
	existed := p.create(ctx, toCreate)
	p.update(ctx, slices.Concat(toUpdate, existed))
}

// signedUpAnew reports whether one of the person's sign-ups was made after their record was last seen.
// Only such a sign-up brings back a record that was deleted in HubSpot. An old one that is replayed or
// imported does not.
func (p *person) signedUpAnew() bool {
	return slices.ContainsFunc(p.jobs, func(j *job) bool {
		s := j.submission
		return s != nil && s.Makes(consent.Subscribed) && s.Version > p.mirror.Version && !s.TimeOf(consent.Subscribed).Before(p.mirror.SeenAt)
	})
}

// create makes a record for each person. It returns those whose record turned out to exist after
// all, because someone else made it since our read. They need an update instead.
func (p *projection) create(ctx context.Context, people []*person) (existed []*person) {
	var sent []*person
	var rows []hubspot.Input
	for _, someone := range people {
		values := p.differences(ctx, someone, map[string]string{})
		if !someone.active() {
			continue
		}
		values[config.EmailProperty] = someone.Email
		sent = append(sent, someone)
		rows = append(rows, hubspot.Input{Properties: values})
	}

	// When HubSpot says that a record exists, it may or may not give its id.
	var withID, withoutID, again []*person
	var existingIDs []string
	clashes := map[*person]*retry.Fault{}
	for i, r := range p.client.Create(ctx, hubspot.Contacts, config.EmailProperty, rows) {
		someone := sent[i]
		if someone.leaveOutRefused(rows[i].Properties, r.Fault) {
			again = append(again, someone)
			continue
		}
		if hasCode(r.Fault, hubspot.CodeExists) {
			clashes[someone] = r.Fault
			if r.Value.ID == "" {
				withoutID = append(withoutID, someone)
			} else {
				withID = append(withID, someone)
				existingIDs = append(existingIDs, r.Value.ID)
			}
			continue
		}
		someone.noteWriteCall(r.Call, r.Fault)
		if r.Fault == nil {
			someone.record, someone.moving = &r.Value, false
		}
	}

	p.readRecords(ctx, withID, "", existingIDs)
	p.readRecords(ctx, withoutID, config.EmailProperty, slicex.Map(withoutID, emailOf))
	for _, someone := range slices.Concat(withID, withoutID) {
		switch {
		case someone.record == nil && someone.active():
			someone.fail(clashes[someone])
		case someone.record != nil && slices.Contains(someone.mirror.Abandoned, someone.record.ID):
			someone.record = nil
			p.releaseKey(ctx, someone, clashes[someone])
		case someone.record != nil && !subscription.SameAddress(someone.record.Properties[config.EmailProperty], someone.Email):
			// The record has another primary address, whose statuses have to be read first. The next
			// attempt does that, and finds the record in the mirror.
			someone.fail(errAddressChanged)
		case someone.record != nil:
			existed = append(existed, someone)
		}
	}
	if len(again) > 0 {
		existed = append(existed, p.create(ctx, again)...)
	}
	return existed
}

// update writes each person's differences to their record, by its id. It sends the address only for a
// mover: for anyone else it may be a secondary address, and would replace the primary one.
func (p *projection) update(ctx context.Context, people []*person) {
	key := p.pass.Config.HubSpot.KeyProperty()
	var sent, again []*person
	keysHeld := map[*person]string{}
	var rows []hubspot.Input
	for _, someone := range people {
		values := p.differences(ctx, someone, someone.record.Properties)
		if someone.active() && someone.moving {
			// The move is stored before it is sent, so that if it lands late it is not taken for a
			// change made in HubSpot (law 7).
			values[config.EmailProperty] = someone.Email
			someone.mirror.ExpectMove(someone.Email, now())
			someone.fail(p.book.Store.Commit(ctx, store.PutMirror(someone.mirror)))
		}
		if someone.active() && len(values) > 0 {
			sent = append(sent, someone)
			rows = append(rows, hubspot.Input{ID: someone.record.ID, Properties: values})
			keysHeld[someone] = someone.record.Properties[key]
			// A peer who shares the record must see that it has a key now.
			if values[key] != "" {
				someone.record.Properties[key] = values[key]
			}
		}
	}
	for i, r := range p.client.Update(ctx, hubspot.Contacts, "", rows) {
		someone := sent[i]
		mayStillLand := r.Fault != nil && r.Fault.Class == retry.Transient
		if someone.moving && !mayStillLand {
			someone.mirror.SettleMove(someone.Email, now())
		}
		if someone.leaveOutRefused(rows[i].Properties, r.Fault) {
			someone.record.Properties[key] = keysHeld[someone] // the refused write did not set it
			again = append(again, someone)
			continue
		}
		switch {
		case hasCode(r.Fault, hubspot.CodeExists) && rows[i].Properties[key] != "":
			p.releaseKey(ctx, someone, r.Fault)
		case hasCode(r.Fault, hubspot.CodeNotFound):
			// Deleted or merged since the read. The next attempt will see which.
			someone.fail(&retry.Fault{Class: retry.Transient, Code: r.Fault.Code, Detail: r.Fault.Detail, Call: r.Fault.Call})
		default:
			someone.noteWriteCall(r.Call, r.Fault)
			if r.Fault == nil {
				someone.moving = false
			}
		}
	}
	if len(again) > 0 {
		p.update(ctx, again)
	}
}

// differences returns the properties to write to a record that has the values in held, encoded for
// HubSpot. It can fail a single job, or the person, so callers check active afterwards.
func (p *projection) differences(ctx context.Context, someone *person, held map[string]string) map[string]string {
	values := map[string]string{}
	// A key that is there stays, even another contact's, or two peers would keep overwriting each other's.
	if key := p.pass.Config.HubSpot.KeyProperty(); held[key] == "" || held[key] == someone.staleKey {
		values[key] = someone.key
	}
	if !someone.onlyNeedsKey() {
		maps.Copy(values, p.fieldValues(ctx, someone, held))
		maps.Copy(values, someone.PlanAttribution(p.brand, held))
		maps.Copy(values, p.productProperties(ctx, someone, held))
	}
	values, fault := p.client.Encode(ctx, hubspot.Contacts, values)
	if fault != nil {
		someone.noteCall(retry.Call{}, fault)
		return nil
	}
	maps.DeleteFunc(values, func(name, value string) bool { return held[name] == value })
	if brands := someone.PlanBrands(p.brand, held[hubspot.BrandsProperty]); brands != "" && !someone.onlyNeedsKey() {
		values[hubspot.BrandsProperty] = brands
	}
	return values
}

// productProperties returns the values of the properties that follow consent. For an opt-out under
// an older config, it leaves out those that the newest has given up and HubSpot no longer takes.
func (p *projection) productProperties(ctx context.Context, someone *person, held map[string]string) map[string]string {
	values := someone.Properties(p.brand, held)
	if !someone.keptOldConfig {
		return values
	}
	current := someone.Catalog.Brand(p.brand).ManagedProperties()
	maps.DeleteFunc(values, func(name, value string) bool {
		if slices.Contains(current, name) {
			return false
		}
		_, fault := p.client.Encode(ctx, hubspot.Contacts, map[string]string{name: value})
		return fault != nil && !fault.IsTemporary()
	})
	return values
}
