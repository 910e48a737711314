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
func (a *acceptance) formEventID(ctx context.Context, owners *addressOwners) (string, error) {
	var version int64
	if person := owners.present(); person != nil {
		version = person.Version
		if id, err := a.lastSubmissionIfRepeated(ctx, person.Contact); id != "" || err != nil {
			return id, err
		}
	}
	// A held sign-up leaves the person as they were. So its repeats come to the same id, or to
	// that of the minute before.
	idAt := func(t time.Time) string {
		return a.EventID(a.Brand.ID, "form", a.fingerprint, fmt.Sprint(owners.address.Revision, version, t.Truncate(repeatWindow).Unix()))
	}
	if a.Brand.Protection.HoldAbovePerHour > 0 {
		if id, err := a.eventIfRepeated(ctx, idAt(time.Now().Add(-repeatWindow))); id != "" || err != nil {
			return id, err
		}
	}
	return idAt(time.Now()), nil
}

// lastSubmissionIfRepeated returns the event id of a contact's last submission if the form repeats that, or else nothing.
func (a *acceptance) lastSubmissionIfRepeated(ctx context.Context, c *subscription.Contact) (string, error) {
	last, err := Submission(ctx, a.Store, c.Connector, subscription.Subscriber{ContactKey: c.Key, StateVersion: c.Version})
	if err != nil || last.Brand != a.Brand.ID || time.Since(last.ReceivedAt) >= repeatWindow {
		return "", store.IgnoreNotFound(err)
	}
	return a.eventIfRepeated(ctx, last.EventID)
}

// eventIfRepeated returns an event's id if the form repeats its request, or else nothing.
func (a *acceptance) eventIfRepeated(ctx context.Context, id string) (string, error) {
	e, err := a.Store.Event(ctx, id)
	if err != nil || e.Fingerprint != a.fingerprint || time.Since(e.AcceptedAt) >= repeatWindow {
		return "", store.IgnoreNotFound(err)
	}
	return id, nil
}
