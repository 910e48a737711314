package privacy

import (
	"context"
	"errors"
	"slices"
	"time"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/hubspot/webhook"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// This file says what is a person's beside their contact. Export, erasure and its preview all ask here.

// finder finds the events and jobs of one connector's people.
type finder struct {
	*store.Store
	book contact.Book
}

func (s *Service) finder(book contact.Book) finder { return finder{s.Store, book} }

// eventRef names an event, which may have expired and still be in the archive.
type eventRef struct {
	id         string
	acceptedAt time.Time
}

// tenure is the time in which an address was one person's. What came before it is an earlier
// owner's, who is still with us, and what came after is the next owner's.
type tenure struct {
	email        string
	since, until time.Time
}

func (f finder) tenure(ctx context.Context, key, email string, until time.Time) (tenure, error) {
	since, err := f.book.VacatedAt(ctx, email, key, until)
	return tenure{subscription.Canonical(email), since, until}, err
}

func (t tenure) includes(at time.Time) bool { return at.After(t.since) && !at.After(t.until) }

// isIn reports whether a text holds the address.
func (t tenure) isIn(text string) bool {
	return slices.Contains(subscription.AddressesIn(text), t.email)
}

// eachTrace calls do with the events that are listed under a contact.
func (f finder) eachTrace(ctx context.Context, key string, do func(*store.Trace) error) error {
	return store.EachPage(func(cursor string) (string, error) {
		traces, next, err := f.Traces(ctx, f.book.Connector.ID, key, cursor, pageSize)
		return next, errors.Join(err, fanout.Each(traces, do))
	})
}

// eachMention calls do with the events that hold an address.
func (f finder) eachMention(ctx context.Context, t tenure, do func(*store.Mention) error) error {
	return store.EachPage(func(cursor string) (string, error) {
		mentions, next, err := f.Mentions(ctx, f.book.Connector.ID, t.email, cursor, pageSize)
		mentions = slicex.Filter(mentions, func(m *store.Mention) bool { return t.includes(m.AcceptedAt) })
		return next, errors.Join(err, fanout.Each(mentions, do))
	})
}

// eachEventOfAddress calls do with the events that have a row whose external id is an address.
func (f finder) eachEventOfAddress(ctx context.Context, t tenure, do func(eventRef) error) error {
	return fanout.Each(subscription.Spellings(t.email), func(spelling string) error {
		return f.eachEventWithRow(ctx, spelling, func(ref eventRef) error {
			if !t.includes(ref.acceptedAt) {
				return nil
			}
			return do(ref)
		})
	})
}

// eachNotification calls do with HubSpot's notifications about a person's record, if they have one.
func (f finder) eachNotification(ctx context.Context, record string, do func(eventRef) error) error {
	if record == "" {
		return nil
	}
	return f.eachEventWithRow(ctx, record, func(ref eventRef) error {
		e, err := f.eventWithPayload(ctx, ref.id)
		if err != nil {
			return store.IgnoreNotFound(err)
		}
		// Company 700 and order 700 have the same external id.
		envelope, _ := e.Envelope()
		if n, _ := webhook.Read(envelope.Data); envelope.Source != event.SourceHubSpot || n.ObjectType() != hubspot.Contacts {
			return nil
		}
		return do(ref)
	})
}

func (f finder) eachEventWithRow(ctx context.Context, externalID string, do func(eventRef) error) error {
	return store.EachPage(func(cursor string) (string, error) {
		rows, next, err := f.ListRows(ctx, f.book.Connector.ID, store.RowFilter{ExternalID: externalID}, cursor, pageSize)
		rows = slicex.Filter(rows, func(row *event.Row) bool { return !row.Erased })
		return next, errors.Join(err, fanout.Each(rows, func(row *event.Row) error { return do(eventRef{row.EventID(), row.AcceptedAt}) }))
	})
}

func (f finder) eventWithPayload(ctx context.Context, id string) (*event.Event, error) {
	e, err := f.Event(ctx, id)
	if err != nil {
		return nil, err
	}
	return e, f.LoadPayloads(ctx, e)
}

// jobsWith lists the replay jobs whose filters hold an address. A connector has few, since they are kept for 30 days.
func (f finder) jobsWith(ctx context.Context, t tenure) (found []*store.ReplayJob, _ error) {
	err := store.EachPage(func(cursor string) (string, error) {
		jobs, next, err := f.ReplayJobs(ctx, f.book.Connector.ID, cursor, 0)
		found = append(found, slicex.Filter(jobs, func(job *store.ReplayJob) bool {
			return t.includes(job.CreatedAt) && slices.ContainsFunc(typedParts(job), func(part *string) bool { return t.isIn(*part) })
		})...)
		return next, err
	})
	return found, err
}

// typedParts are the parts of a job's filter that take any text.
func typedParts(job *store.ReplayJob) []*string {
	return []*string{&job.Filter.ExternalID, &job.Filter.Flow, &job.Filter.ErrorCode}
}
