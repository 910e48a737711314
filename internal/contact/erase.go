package contact

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/platform/timex"
	"spokesync/internal/store"
)

// FarewellProgress is the progress of an event that finishes an erasure, or that takes an
// erased person's opt-out to HubSpot. It is emptied when the event is done.
type FarewellProgress struct {
	// Email is held only where the record's id does not lead to it.
	Email string `json:"email,omitempty"`
	// Abandoned are the ids of records that the person had moved away from.
	Abandoned []string `json:"abandoned,omitempty"`
	subscription.Farewell
	// Looked is set once Passes has been filled: those that were running then, and may still hold the person in memory.
	Looked bool     `json:"looked,omitempty"`
	Passes []string `json:"passes,omitempty"`
}

// Save makes this the event's progress.
func (p FarewellProgress) Save(e *event.Event) {
	e.Progress, _ = json.Marshal(p) // it always encodes
}

// Erase takes a contact away, in one transaction with the event that will finish the
// work, and with its audit entry. If the person has been erased before, nothing here has their
// address any more, so the caller gives it if it can: a parsed one, whose ErasedOwner they are.
func (b Book) Erase(ctx context.Context, eventID, key, email string, inHubSpot bool, audit func() store.Change) (erasure *store.Erasure, err error) {
	err = store.Retry(ctx, func() error {
		finish := b.PersonEvent(eventID, Notice{Task: TaskErase, ContactKey: key, InHubSpot: inHubSpot}, event.OptOuts)
		k, err := b.KnownOne(ctx, key)
		if errors.Is(err, store.ErrNotFound) {
			if erasure, err = b.Store.Erasure(ctx, b.Connector.ID, key); err != nil {
				return err
			}
			var relist store.Change
			if email != "" {
				// Events may have brought the address back since. Listing it again has them erased too.
				relist = b.listAsFormer(&subscription.Contact{Connector: b.Connector.ID, Key: key, Email: subscription.Canonical(email)}, now(), "", "")
			}
			if inHubSpot && b.hash(subscription.Canonical(email)) == erasure.Address {
				FarewellProgress{Email: email}.Save(finish)
			}
			return b.Store.Commit(ctx, relist, store.PutEvent(finish), audit())
		} else if err != nil {
			return err
		}
		if err := b.sendFactsToPeers(ctx, k); err != nil {
			return err
		}
		if progress := progressFor(k); inHubSpot || !progress.IsEmpty() {
			progress.Save(finish)
		}
		erasure = &store.Erasure{
			Connector: b.Connector.ID, ContactKey: key, At: now(), InHubSpot: inHubSpot,
			Address: b.hash(subscription.Canonical(k.Email)), Record: k.Mirror.Record, Abandoned: k.Mirror.Abandoned, Peers: k.Peers,
		}
		count, err := b.countOut(ctx, k.Profile)
		if err != nil {
			return err
		}
		// The present address is listed as a former one, so that the rest of the erasure finds them all in one place.
		removal := store.Join(contacts.Remove(&storedContact{Contact: k.Contact}), b.listAsFormer(k.Contact, erasure.At, "", ""), count)
		return b.Store.Commit(ctx, removal, store.PutErasure(erasure), store.PutEvent(finish), audit())
	})
	return erasure, err
}

// sendFactsToPeers does what the person's next pass would have, so that their last opt-outs still reach their other addresses.
func (b Book) sendFactsToPeers(ctx context.Context, k *Known) error {
	edit := b.Edit(k.Profile)
	if _, err := edit.LookUpLinks(ctx, k.Mirror); err != nil {
		return err
	}
	for _, peer := range edit.Peers {
		if _, _, err := b.SendFacts(ctx, peer, k.Profile); err != nil {
			return fmt.Errorf("pass the person's opt-outs on to contact %s: %w", peer, err)
		}
	}
	return nil
}

// progressFor notes what finishing an erasure needs to know, before the contact is gone.
func progressFor(k *Known) FarewellProgress {
	progress := FarewellProgress{Farewell: k.Farewell(k.Mirror, now()), Abandoned: k.Mirror.Abandoned}
	if !k.Synced() || k.Mirror.Email != k.Email || len(k.Peers) > 0 {
		progress.Email = k.Email
	}
	return progress
}

// ForgetAddress removes one of an erased person's addresses. It first calls forgetEvents with the time
// until which that was theirs. If it still leads to them, it leaves only the erasure's time and key behind.
func (b Book) ForgetAddress(ctx context.Context, erasure *store.Erasure, former *FormerAddress, forgetEvents func(until time.Time) error) error {
	return store.Retry(ctx, func() error {
		address, err := b.Address(ctx, former.Email)
		if err != nil {
			return err
		}
		movedAway := erasure.Address != "" && erasure.Address != address.Hash
		// The address may have become somebody else's, with events of their own.
		if cmp.Or(address.ContactKey, address.ErasedKey) != erasure.ContactKey {
			var noteMove store.Change
			if movedAway && former.Until.After(address.ErasedMoverLeftAt) {
				address.ErasedMoverLeftAt = former.Until
				noteMove = markers.Put(&address.marker)
			}
			if err := errors.Join(forgetEvents(former.Until), b.forgetHeld(ctx, former.Email, former.Until)); err != nil {
				return err
			}
			return b.Store.Commit(ctx, noteMove, formerAddresses.Remove(former))
		}
		until := timex.Later(erasure.At, former.Until) // later if the erasure is being repeated
		if err := errors.Join(forgetEvents(until), b.forgetHeld(ctx, former.Email, until)); err != nil {
			return err
		}
		address.ContactKey = erasure.ContactKey
		address.markErased(until)
		address.Vacated = movedAway
		return b.Store.Commit(ctx, markers.Put(&address.marker), formerAddresses.Remove(former))
	})
}

// ForgetSubmission removes the evidence of an erased person's request, together with another change.
func (b Book) ForgetSubmission(ctx context.Context, erasure *store.Erasure, s *subscription.Submission, also store.Change) error {
	return store.Retry(ctx, func() error {
		return b.Store.Commit(ctx, also, submissions.Remove(&storedSubmission{connector: erasure.Connector, Submission: s}))
	})
}
