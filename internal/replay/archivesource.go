package replay

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/intake"
	"spokesync/internal/platform"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/problem"
	"spokesync/internal/replay/archive"
	"spokesync/internal/store"
)

// archiveSource accepts a range of the archive again, as new events.
type archiveSource struct {
	*Service
	job *store.ReplayJob
}

// readAtOnce is the size of a page when each object must be read to learn its flow.
const readAtOnce = 200

func (a *archiveSource) list(ctx context.Context, cursor string) ([]archive.Entry, string, error) {
	f := a.job.Filter
	entries, next, err := a.Archive.List(ctx, a.job.Connector, archive.Range{Since: f.Since, Until: f.Until, Direction: f.Direction}, cursor)
	if err != nil || f.Flow == "" {
		return entries, next, err
	}
	if len(entries) > readAtOnce {
		entries, next = entries[:readAtOnce], entries[readAtOnce-1].Position
	}
	entries, err = a.ofFlow(ctx, entries)
	return entries, next, err
}

// ofFlow keeps the entries that the job's flow would take in the target. One that cannot be read
// stays, so that the job says that it skipped it.
func (a *archiveSource) ofFlow(ctx context.Context, entries []archive.Entry) (kept []archive.Entry, _ error) {
	_, cfg, err := connector.NewDirectory(a.Store).Active(ctx, a.job.Target)
	if err != nil {
		return nil, err
	}
	takes, err := fanout.Map(entries, func(entry archive.Entry) (bool, error) {
		record, err := a.Archive.Read(ctx, entry)
		switch {
		case errors.Is(err, archive.ErrUnreadable):
			return true, nil
		case err != nil:
			return false, store.IgnoreNotFound(err)
		case record.Submission != nil:
			return config.BrandFlow(record.Submission.Brand) == a.job.Filter.Flow, nil
		}
		envelope, err := a.envelopeOf(record)
		return record.Kind == event.KindFlow && (err != nil || len(intake.FlowsFor(cfg, envelope)) > 0), nil
	})
	for i, taken := range takes {
		if taken {
			kept = append(kept, entries[i])
		}
	}
	return kept, err
}

// envelopeOf returns a flow event's envelope as the job replays it.
func (a *archiveSource) envelopeOf(record *archive.Record) (event.Envelope, error) {
	envelope, err := (&event.Event{Payload: record.Payload}).Envelope()
	// Keeping its original time makes the event stale if its record has had a newer one.
	envelope.OccurredAt = cmp.Or(envelope.OccurredAt, record.AcceptedAt)
	envelope.OnlyFlow = cmp.Or(a.job.Filter.Flow, envelope.OnlyFlow)
	return envelope, err
}

func (a *archiveSource) count(ctx context.Context) error {
	entries, next, err := a.list(ctx, a.job.CountCursor)
	if err == nil {
		a.job.Total += len(entries)
		a.job.CountCursor, a.job.Counted = next, next == ""
	}
	return err
}

func (a *archiveSource) next(ctx context.Context, _ int) ([]batch, string, error) {
	target, err := connector.Get(ctx, a.Store, a.job.Target)
	if err != nil {
		return nil, "", err
	}
	into, err := contact.Open(ctx, a.Store, target)
	if err != nil {
		return nil, "", err
	}
	entries, next, err := a.list(ctx, a.job.Cursor)
	batches := make([]batch, len(entries))
	for i, entry := range entries {
		batches[i] = alone(entry.Position, func(ctx context.Context) (string, int, error) {
			eventID, err := a.replay(ctx, into, entry)
			return eventID, 1, err
		})
	}
	return batches, next, err
}

// skip returns the error that makes a job pass over an item, and count it under code.
func skip(code string) error { return problem.New(problem.Conflict, code, code) }

// replay accepts an entry again, and returns the id of the new event.
func (a *archiveSource) replay(ctx context.Context, into contact.Book, entry archive.Entry) (string, error) {
	record, err := a.Archive.Read(ctx, entry)
	switch {
	case errors.Is(err, platform.ErrNotFound):
		return "", skip("gone")
	case errors.Is(err, archive.ErrUnreadable):
		return "", skip("unreadable")
	case err != nil:
		return "", err
	}
	again := intake.Again{Key: a.job.ID + "/" + record.EventID, SameConnector: a.job.Target == a.job.Connector, Deliver: a.job.Deliver}
	switch {
	case record.Submission != nil:
		if err := a.bringUpToDate(ctx, record.Submission, again.SameConnector); err != nil {
			return "", err
		}
		return into.AgainID(again), into.SubmitAgain(ctx, record.Submission, again)
	case record.Kind != event.KindFlow:
		return "", skip("not_replayable")
	}
	envelope, err := a.envelopeOf(record)
	if err != nil {
		return "", skip("unreadable")
	}
	if err := a.checkNotDiscarded(ctx, envelope); err != nil {
		return "", err
	}
	return into.AgainID(again), into.AcceptAgain(ctx, envelope, record.Direction, again)
}

// checkNotDiscarded skips the event that told flows of a sign-up which has since been discarded. The
// person is then out of the product, and no later decision accounts for that.
func (a *archiveSource) checkNotDiscarded(ctx context.Context, envelope event.Envelope) error {
	changed, ok := contact.ChangeIn(envelope)
	if !ok || changed.Status != consent.Subscribed {
		return nil
	}
	profile, err := a.profile(ctx, a.job.Connector, changed.ContactKey)
	if err != nil {
		return err
	}
	state := profile.Named(changed.Brand, changed.Product)
	if state.Choice != consent.Subscribed && state.Reason != consent.HeldBack && state.By.At.Before(changed.DecidedAt) {
		return skip(event.CodeDiscarded)
	}
	return nil
}

func (s *Service) profile(ctx context.Context, connectorID, key string) (*subscription.Profile, error) {
	conn, err := connector.Get(ctx, s.Store, connectorID)
	if err != nil {
		return nil, err
	}
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return nil, err
	}
	profile, err := book.Profile(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, contact.ErrErased
	}
	return profile, err
}

// bringUpToDate applies to an archived submission what the connector that recorded it has
// learned since. It refuses an erased person and a discarded sign-up, and uses the current address. Unless the replay
// goes into that same connector (home), it also drops the sign-ups that the person has since
// left, because the target connector does not know of those opt-outs.
func (a *archiveSource) bringUpToDate(ctx context.Context, s *subscription.Submission, home bool) error {
	profile, err := a.profile(ctx, a.job.Connector, s.ContactKey)
	if err != nil {
		return err
	}
	// A discard removes the object too, but may have been cut off before it could.
	_, err = contact.Submission(ctx, a.Store, a.job.Connector, subscription.Subscriber{ContactKey: s.ContactKey, StateVersion: s.Version})
	if errors.Is(err, store.ErrNotFound) {
		return skip(event.CodeDiscarded)
	} else if err != nil {
		return err
	}
	s.Email = profile.Email
	if home || len(s.Choices) == 0 {
		return nil
	}
	maps.DeleteFunc(s.Choices, func(product string, choice consent.Choice) bool {
		state := profile.Named(s.Brand, product)
		return choice == consent.Subscribed && (state.Choice == consent.Unsubscribed || state.Reason == consent.HeldBack)
	})
	if len(s.Choices) == 0 {
		return skip(subscription.CodeOptedOut)
	}
	return nil
}
