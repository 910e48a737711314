package contact

import (
	"context"
	"fmt"
	"time"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/store"
)

// repeatWindow is how long the same plain form counts as the same request. That covers a double
// click, and a second try after a lost answer.
const repeatWindow = time.Minute

// formEventID returns the event id of a sign-up that has no idempotency key, as a plain form has none.
//
// The form repeats the person's last submission, and gets its id, if it says the same and comes
// within a minute. After anything else that the person has sent, such as an opt-out, it is new.
func (b Book) formEventID(ctx context.Context, owners *addressOwners, brand, fingerprint string) (string, error) {
	var version int64
	if person := owners.present(); person != nil {
		version = person.Version
		if id, err := b.recentEventLike(ctx, person.Contact, brand, fingerprint); id != "" || err != nil {
			return id, err
		}
	}
	// A held sign-up leaves no submission to compare with. Its repeats come to the same id here.
	moment := fmt.Sprint(owners.address.Revision, version, time.Now().Truncate(repeatWindow).Unix())
	return b.EventID(brand, "form", fingerprint, moment), nil
}

// recentEventLike returns the event id of a contact's last submission if a request repeats that, or else nothing.
func (b Book) recentEventLike(ctx context.Context, c *subscription.Contact, brand, fingerprint string) (string, error) {
	last, err := Submission(ctx, b.Store, c.Connector, subscription.Subscriber{ContactKey: c.Key, StateVersion: c.Version})
	if err != nil || last.Brand != brand || time.Since(last.ReceivedAt) >= repeatWindow {
		return "", store.IgnoreNotFound(err)
	}
	e, err := b.Store.Event(ctx, last.EventID)
	if err != nil || e.Fingerprint != fingerprint {
		return "", store.IgnoreNotFound(err)
	}
	return e.ID, nil
}
