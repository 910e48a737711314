package contact

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/store"
)

// heldSignup is a visitor's sign-up that came in a surge. It has changed no contact, so nothing
// can act on it by accident: no mail, backfill or repair. It is stored beside its address's
// marker, where an erasure finds it.
type heldSignup struct {
	Connector string `json:"connector"`
	// Address is the hash of the address's marker.
	Address        string                   `json:"address"`
	IdempotencyKey string                   `json:"idempotency_key,omitempty"`
	Submission     *subscription.Submission `json:"submission"`
}

const heldPrefix = "held#"

var heldSignups = store.Codec[heldSignup]{
	Place: func(h *heldSignup) platform.Item {
		s := h.Submission
		return platform.Item{
			Key:     platform.Key{Partition: markerKey(h.Address).Partition, Sort: heldPrefix + s.EventID},
			Indexed: store.HeldIndexEntry(h.Connector, s.Brand, s.ReceivedAt, s.EventID),
		}
	},
}

// isSurge reports whether a visitor's sign-up is past the brand's hold_above_per_hour. Those that
// are held are not counted, so a flood only reads the counter, and lets that many through each hour.
func (b Book) isSurge(ctx context.Context, signup *Signup) (bool, error) {
	most := int64(signup.Brand.Protection.HoldAbovePerHour)
	if most == 0 {
		return false, nil
	}
	rate := store.Rate{Subject: b.Store.Hash("surge", b.Connector.ID, signup.Brand.ID), Window: time.Hour}
	counts, err := b.Store.Rates(ctx, time.Now(), rate)
	if err != nil {
		return false, err
	}
	if counts[0].Total() >= most {
		return true, nil
	}
	// Others may have been counted since the read.
	total, err := b.Store.CountAndTotal(ctx, time.Now(), rate)
	return total > most, err
}

// hold returns the change that stores a sign-up, and its event, without acting on it.
func (b Book) hold(s *subscription.Submission, idempotencyKey, fingerprint string) store.Change {
	held := &heldSignup{Connector: b.Connector.ID, Address: b.hash(subscription.Canonical(s.Email)), IdempotencyKey: idempotencyKey, Submission: s}
	e := subscription.NewHeldEvent(b.Connector.ID, b.Connector.Version, s)
	e.Fingerprint = fingerprint
	return store.Join(heldSignups.Put(held), store.PutEvent(e))
}

func (b Book) heldUnder(ctx context.Context, email string) ([]*heldSignup, error) {
	partition := markerKey(b.hash(subscription.Canonical(email))).Partition
	all, err := heldSignups.All(ctx, b.Store, platform.Prefixed(partition, heldPrefix))
	if err != nil {
		return nil, fmt.Errorf("read the held sign-ups of an address: %w", err)
	}
	return all, nil
}

// Held reads the sign-ups that are held under an address.
func (b Book) Held(ctx context.Context, email string) ([]*subscription.Submission, error) {
	all, err := b.heldUnder(ctx, email)
	submissions := make([]*subscription.Submission, len(all))
	for i, held := range all {
		submissions[i] = held.Submission
	}
	return submissions, err
}

// forgetHeld removes the sign-ups that were held under an erased person's address up to a time, and
// ends their events. One that came later is a new decision, or the next owner's, and stays.
func (b Book) forgetHeld(ctx context.Context, email string, until time.Time) error {
	all, err := b.heldUnder(ctx, email)
	if err != nil {
		return err
	}
	for _, held := range all {
		if held.Submission.ReceivedAt.After(until) {
			continue
		}
		if err := b.endAsErased(ctx, held.Submission.EventID); err != nil {
			return err
		}
		if err := b.Store.Commit(ctx, heldSignups.Remove(held)); err != nil {
			return err
		}
	}
	return nil
}

func (b Book) endAsErased(ctx context.Context, eventID string) error {
	e, err := b.Store.Event(ctx, eventID)
	if err != nil || e.Ended() {
		return store.IgnoreNotFound(err)
	}
	settlement := e.Settle([]event.Outcome{e.Skip(event.CodeErased, "The person has been erased.")}, event.Terms{Now: time.Now()})
	if err := b.Store.Settle(ctx, e, settlement); !errors.Is(err, store.ErrLeaseLost) {
		return err
	}
	return nil // another purge of the same person got there first
}
