package privacy

import (
	"context"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/contact/projection"
	"spokesync/internal/hubspot"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// deletion removes an erased person's records from HubSpot. That cannot be undone, so it checks whose each is now.
type deletion struct {
	book    contact.Book
	client  *hubspot.Client
	erasure *store.Erasure
	// repeated is set if the person had been erased here before the deletion was asked for.
	repeated bool
}

var addressProperties = []string{config.EmailProperty, config.SecondaryEmailsProperty}

// run also looks by key, which finds a record that was merged or made a moment ago.
// It reports whether it spared a record that someone else has taken over.
func (d deletion) run(ctx context.Context, email string) (spared bool, _ error) {
	byKey := d.client.Read(ctx, hubspot.Contacts, d.book.Config.HubSpot.KeyProperty(), []string{d.erasure.ContactKey}, addressProperties)[0]
	if byKey.Fault != nil {
		return false, byKey.Fault
	}
	leftBehind, err := d.recordsLeftBehind(ctx)
	if err != nil {
		return false, err
	}
	for _, name := range slices.Compact(slices.Concat(leftBehind, []string{byKey.Value.ID, d.erasure.Record}, subscription.Spellings(email))) {
		if name == "" {
			continue
		}
		taken, err := d.isTakenOver(ctx, name)
		if err == nil && !taken {
			err = d.client.Erase(ctx, name)
		}
		if err != nil {
			return false, err
		}
		spared = spared || taken
	}
	return spared, nil
}

// isTakenOver reports whether a record, named by its id or an address, has become someone else's.
func (d deletion) isTakenOver(ctx context.Context, name string) (bool, error) {
	idProperty := ""
	if strings.Contains(name, "@") {
		idProperty = config.EmailProperty
	}
	record := d.client.Read(ctx, hubspot.Contacts, idProperty, []string{name}, addressProperties)[0]
	if record.Fault != nil && record.Fault.Class != retry.Permanent {
		return false, record.Fault
	}
	if record.Value.ID == "" {
		return false, nil
	}
	if owned, err := d.isAnothersAddress(ctx, record.Value); owned || err != nil {
		return owned, err
	}
	contacts, err := d.book.OnRecord(ctx, record.Value.ID)
	if err != nil {
		return false, err
	}
	for _, k := range contacts {
		if taken, err := d.hasTakenOver(ctx, k, record.Value); taken || err != nil {
			return taken, err
		}
	}
	return false, nil
}

// isAnothersAddress reports whether a repeated deletion meets a record with the address of a subscriber who was not
// merged with the person. After a merge that we have yet to follow, the record's id does not lead to them.
func (d deletion) isAnothersAddress(ctx context.Context, record hubspot.Object) (bool, error) {
	if !d.repeated {
		return false, nil
	}
	for _, email := range projection.AddressesOf(record) {
		owner, err := d.book.Owner(ctx, email)
		if err != nil || owner != nil && !slices.Contains(owner.Peers, d.erasure.ContactKey) {
			return err == nil, err
		}
	}
	return false, nil
}

// hasTakenOver reports whether a contact on one of the person's records is someone else. It may instead be the same person, after
// a merge that we have yet to follow. So unless the deletion is a repeated one, only the next owner of one of their addresses counts.
func (d deletion) hasTakenOver(ctx context.Context, k *contact.Known, record hubspot.Object) (bool, error) {
	if k.Err != nil || slices.Contains(k.Peers, d.erasure.ContactKey) {
		return false, k.Err
	}
	if d.repeated {
		return true, nil
	}
	addressesSince := []string{k.Email}
	for _, former := range k.Former {
		if former.Until.After(d.erasure.At) {
			addressesSince = append(addressesSince, former.Email)
		}
	}
	tookLastAddress, err := d.includesLastAddress(ctx, addressesSince)
	if tookLastAddress || err != nil || !slices.Contains(k.Predecessors, d.erasure.ContactKey) {
		return tookLastAddress, err
	}
	// They have taken a former address. If the record has the person's last one too, it is a merged one.
	merged, err := d.includesLastAddress(ctx, projection.AddressesOf(record))
	return !merged, err
}

// includesLastAddress reports whether one of the addresses is the one that the person had when they were erased.
func (d deletion) includesLastAddress(ctx context.Context, emails []string) (bool, error) {
	for _, email := range emails {
		address, err := d.book.Address(ctx, email)
		if err != nil || address.Hash == d.erasure.Address {
			return err == nil, err
		}
	}
	return false, nil
}

// recordsLeftBehind returns the ids of the records that the person had moved away from, and that are still theirs alone:
// the primary address was erased with them, and no address on the record is a contact's.
func (d deletion) recordsLeftBehind(ctx context.Context) ([]string, error) {
	var records []string
	for _, r := range d.client.Read(ctx, hubspot.Contacts, "", d.erasure.Abandoned, addressProperties) {
		if r.Fault != nil {
			return nil, r.Fault
		}
		theirs := false
		for i, email := range projection.AddressesOf(r.Value) {
			address, err := d.book.Address(ctx, email)
			if err != nil {
				return nil, err
			}
			theirs = address.ContactKey == "" && (theirs || i == 0 && address.ErasedKey == d.erasure.ContactKey)
		}
		if theirs {
			records = append(records, r.Value.ID)
		}
	}
	return records, nil
}
