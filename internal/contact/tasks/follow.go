package tasks

import (
	"context"
	"errors"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/contact/projection"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/ids"
	"spokesync/internal/queue/worker"
	"spokesync/internal/store"
)

// following brings the contacts of a record in line with what has become of it.
type following struct {
	book   contact.Book
	client *hubspot.Client
	*task
	// heard is when we were told of the change.
	heard time.Time
	// primary is the address that HubSpot mails, or empty. owner is the contact that has it as its own.
	primary string
	owner   *contact.Known
	// ownerElsewhere is set if the owner's record is another one, which has moved as well.
	ownerElsewhere bool
	// erased is set if the primary address is an erased person's.
	erased bool
}

func (f following) run(ctx context.Context) (worker.Skip, error) {
	if f.record.Fault != nil {
		return worker.Skip{}, f.record.Fault
	}
	if err := f.findOwner(ctx); err != nil {
		return worker.Skip{}, err
	}
	turns, err := f.book.Store.Turns(ctx, f.book.Connector.ID, event.Inbound)
	if err != nil {
		return worker.Skip{}, err
	}
	if slices.ContainsFunc(f.contacts, func(k *contact.Known) bool { return turns.IsRunning(k.Mirror.Pass) }) {
		return worker.Skip{}, contact.ErrBusy
	}

	skipped, mover := skipUnchanged, f.mover()
	for _, k := range f.contacts {
		changed, err := f.update(ctx, k, k == mover)
		if err != nil {
			return worker.Skip{}, err
		}
		if changed {
			skipped = worker.Skip{}
		}
	}
	joined, err := linkAll(ctx, f.book, f.contacts)
	if err != nil || joined != skipUnchanged {
		return joined, err
	}
	return skipped, nil
}

// findOwner finds the contact that has the record's primary address, and counts it
// among the record's contacts unless it has a record of its own.
func (f *following) findOwner(ctx context.Context) error {
	record := f.record.Value
	f.primary, _ = subscription.ParseAddress(record.Properties[config.EmailProperty]) // a record may have none, or have gone
	if f.primary == "" {
		return nil
	}
	address, err := f.book.Address(ctx, f.primary)
	if err != nil {
		return err
	}
	if address.ContactKey == "" {
		f.erased = !address.ErasedAt.IsZero()
		return nil
	}
	owner, err := f.book.KnownOne(ctx, address.ContactKey)
	if err != nil || !subscription.SameAddress(owner.Email, f.primary) {
		return store.IgnoreNotFound(err)
	}
	if i := slices.IndexFunc(f.contacts, func(k *contact.Known) bool { return k.Key == owner.Key }); i >= 0 {
		f.owner = f.contacts[i]
		return nil
	}
	f.owner = owner
	if slices.ContainsFunc(f.contacts, f.isLeavingPrimary) {
		return nil // the record still has a mover's old address, whose next owner is somebody else (law 6)
	}
	if owner.Synced() && owner.Mirror.Record != record.ID && !owner.IsMoving(owner.Mirror) {
		theirs := f.client.Read(ctx, hubspot.Contacts, "", []string{owner.Mirror.Record}, []string{config.EmailProperty})[0]
		if theirs.Fault != nil {
			return theirs.Fault
		}
		f.ownerElsewhere = theirs.Value.ID != "" && theirs.Value.ID != record.ID
	}
	if !f.ownerElsewhere {
		f.contacts = append(f.contacts, owner)
	}
	return nil
}

// isLeavingPrimary reports whether a contact has moved away from the record's primary address, and HubSpot has yet to be told.
func (f *following) isLeavingPrimary(k *contact.Known) bool {
	_, former := k.FormerAddress(f.primary)
	return former && k.IsMoving(k.Mirror)
}

// mover is the contact that is to take the primary address, since HubSpot mails no other. It may be nil.
func (f following) mover() *contact.Known {
	record := f.record.Value
	// While a move from our side is on its way, the record's address says nothing.
	if f.primary == "" || slices.ContainsFunc(f.contacts, func(k *contact.Known) bool { return k.IsMoving(k.Mirror) }) {
		return nil
	}
	hasKey := func(k *contact.Known) bool { return k.Key == record.Properties[f.book.Config.HubSpot.KeyProperty()] }
	unowned := f.owner == nil || f.ownerElsewhere
	for _, k := range f.contacts {
		if addressGone := !projection.HasAddress(record, k.Email); addressGone && (unowned || hasKey(k)) {
			return k
		}
	}
	// After a merge every address is still there. One that was erased must not come back by it.
	someoneHasIt := slices.ContainsFunc(f.contacts, func(k *contact.Known) bool { return subscription.SameAddress(k.Email, f.primary) })
	if !unowned || someoneHasIt || f.erased {
		return nil
	}
	return f.contacts[max(slices.IndexFunc(f.contacts, hasKey), 0)]
}

// update stores what has become of one contact's record, and reports whether anything had.
func (f following) update(ctx context.Context, k *contact.Known, moves bool) (bool, error) {
	record, m, now := f.record.Value, k.Mirror, event.Stamp(time.Now())
	if record.ID == "" {
		if m.Deleted {
			return false, nil
		}
		m.Record = f.Record
		m.MarkDeleted(now)
		return true, f.book.Store.Commit(ctx, store.PutMirror(m))
	}
	// A merge may have brought an address with opt-outs, and another spelling has statuses of its own.
	respelled := f.primary != k.Email && subscription.SameAddress(f.primary, k.Email)
	if !moves && !respelled && len(f.Merged) == 0 && m.Record == record.ID && !m.Deleted {
		return false, nil
	}

	edit := f.book.Edit(k.Profile)
	if moves {
		// If the change was an earlier write of ours that landed late, the person stays where they are, and the next pass corrects HubSpot.
		wasOurs := m.SettleMove(f.primary, f.heard)
		if !wasOurs {
			if err := f.move(ctx, edit); err != nil {
				return false, err
			}
			m.SeenAt = event.Stamp(time.Now())
		}
		m.Email = f.primary
	}
	m.Follow(record.ID, now)
	edit.Also(store.PutMirror(m))
	edit.ConvergeAll(subscription.CauseAddress)
	if err := edit.Commit(ctx); err != nil {
		return false, err
	}
	k.Profile = edit.Profile
	return true, nil
}

func (f following) move(ctx context.Context, edit *contact.Edit) (err error) {
	switch {
	case f.owner == nil:
		err = edit.Move(ctx, f.primary, consent.HubSpot)
	case f.ownerElsewhere:
		theirs := contact.Notice{Task: contact.TaskFollow, Record: f.owner.Mirror.Record}
		edit.Also(store.PutEvent(f.book.PersonEvent(ids.Random("evt_"), theirs, event.Live)))
		err = edit.MoveOver(ctx, f.owner.Profile, f.primary)
	default:
		edit.AddPeer(f.owner.Key)
		err = edit.MoveOver(ctx, f.owner.Profile, f.primary)
	}
	if errors.Is(err, contact.ErrAddressTaken) {
		return contact.ErrBusy // someone took the address after it was looked up
	}
	return err
}

// linkAll makes peers of the contacts that are one person.
func linkAll(ctx context.Context, book contact.Book, contacts []*contact.Known) (worker.Skip, error) {
	skipped := skipUnchanged
	for _, k := range contacts {
		for _, other := range contacts {
			if other == k {
				continue
			}
			_, news, err := book.SendFacts(ctx, k.Key, other.Profile)
			if err != nil {
				return worker.Skip{}, err
			}
			if news {
				skipped = worker.Skip{}
			}
		}
	}
	return skipped, nil
}
