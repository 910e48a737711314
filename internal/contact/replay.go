package contact

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/intake"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

// SubmitAgain commits a recorded submission, in the bulk lane. It keeps its
// sender's rights and the time of its decision, and so undoes nothing newer.
func (b Book) SubmitAgain(ctx context.Context, first *subscription.Submission, again intake.Again) error {
	products, err := b.Catalog(ctx)
	if err != nil {
		return err
	}
	brand := products.Brand(first.Brand)
	if brand == nil || !brand.IsOpen() && !first.Makes(consent.Unsubscribed) {
		return problem.New(problem.NotFound, "unknown_brand", fmt.Sprintf("Connector %s has no enabled brand %s.", b.Connector.ID, first.Brand))
	}
	return b.Once(ctx, again, func(eventID string) error {
		s := *first
		s.EventID, s.ReceivedAt = eventID, now()
		s.DecidedAt = first.TimeOf(consent.Unsubscribed)
		s.Evidence.At = s.DecidedAt
		// It is checked with a server's rights, because it now has a date, which a visitor may not set.
		// Its own sender's rights were checked the first time.
		if err := s.Check(brand, consent.Server, s.ReceivedAt); err != nil {
			return err
		}
		edit, err := b.editAgain(ctx, &s, again.SameConnector)
		if err != nil {
			return err
		}
		if err := edit.dropOutdated(ctx, &s, first, again.SameConnector); err != nil {
			return err
		}
		if err := edit.submitAgain(ctx, &s, again); err != nil {
			return err
		}
		return edit.Commit(ctx)
	})
}

func (b Book) editAgain(ctx context.Context, s *subscription.Submission, sameConnector bool) (*Edit, error) {
	if !sameConnector {
		owners, err := b.ownersOf(ctx, s.Email)
		if err != nil {
			return nil, err
		}
		return b.editFor(ctx, owners, s, true)
	}
	profile, err := b.Profile(ctx, s.ContactKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrErased
	} else if err != nil {
		return nil, err
	}
	edit := b.Edit(profile)
	edit.bulk = true
	return edit, nil
}

// dropOutdated takes out of s the details that a later submission has changed.
// Unlike choices they carry no date, so the last one applied would win.
func (e *Edit) dropOutdated(ctx context.Context, s, first *subscription.Submission, sameConnector bool) error {
	return e.book.EachSubmission(ctx, e.Contact, func(other *subscription.Submission) {
		isLater := other.TimeOf(consent.Unsubscribed).After(s.DecidedAt) || sameConnector && other.Version > first.Version
		if !isLater || other.Source == consent.Visitor {
			return
		}
		maps.DeleteFunc(s.Properties, func(name, value string) bool {
			newer, set := other.Properties[name]
			return set && newer != value
		})
		if other.Brand == s.Brand && other.Analytics != nil && s.Analytics != nil && *other.Analytics != *s.Analytics {
			s.Analytics, s.Attribution = nil, nil
		}
	})
}

func (e *Edit) submitAgain(ctx context.Context, s *subscription.Submission, again intake.Again) error {
	if again.SameConnector {
		// The contact has taken this decision in before. Only its config version moves on.
		if !s.OnlyOptsOut() || !e.OptOutKeepsConfig(s.Brand) {
			if _, err := e.Repin(ctx, s.Brand, e.book.Connector.Version); err != nil {
				return err
			}
		}
		e.record(s, e.Reapply(s), "").Unarchived = false
		return nil
	}
	accepted, err := e.submit(ctx, s, "")
	if err == nil && again.Deliver && accepted.Lane.Kind == event.KindSubscription && !s.Unconfirmed && len(e.Awaiting(s)) > 0 {
		e.MailConfirmation(s)
	}
	return err
}
