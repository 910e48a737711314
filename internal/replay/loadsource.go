package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/hubspot/budget"
	"spokesync/internal/hubspot/webhook"
	"spokesync/internal/intake"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// loadSource makes an event of each record that HubSpot holds of one object type.
type loadSource struct {
	job       *store.ReplayJob
	book      contact.Book
	client    *hubspot.Client
	eventType string
}

// openLoad returns a load's source, under the active config. If that has no flow for the records
// any more, the job waits, since they would be read for nothing.
func (s *Service) openLoad(ctx context.Context, conn *connector.Connector, job *store.ReplayJob) (source, error) {
	conn, err := connector.Get(ctx, s.Store, conn.ID)
	if err != nil {
		return nil, err
	}
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return nil, err
	}
	entity, err := loadable(book.Config, job.Load.Entity)
	if err != nil {
		return nil, err
	}
	if entity.Type() != job.Load.ObjectType {
		return nil, problem.New(problem.Conflict, "entity_changed",
			fmt.Sprintf("The job reads %s, but entity %s is now of type %s. Cancel it, and load again.", job.Load.ObjectType, entity.Name, entity.Type()))
	}
	return &loadSource{job: job, book: book, client: s.Accounts.Client(conn, book.Config), eventType: entity.LoadedType()}, nil
}

func (l *loadSource) count(ctx context.Context) error {
	total, err := l.client.Count(budget.WithPriority(ctx, budget.Heavy), l.job.Load.ObjectType)
	// The total only shows progress, so a type that cannot be searched is loaded without one.
	if err != nil && (l.job.DryRun || retry.FaultOf(err).IsTemporary()) {
		return unreadable(err)
	}
	l.job.Total, l.job.Counted = total, true
	return nil
}

// next reads one page, as one batch: HubSpot's cursor cannot point into a page. It reads a whole one
// even if the pace has less left, since a short page costs as much.
func (l *loadSource) next(ctx context.Context, _ int) ([]batch, string, error) {
	load := l.job.Load
	records, next, err := l.client.Browse(budget.WithPriority(ctx, budget.Heavy), load.ObjectType, load.Properties, l.job.Cursor, l.job.Pace)
	if err != nil {
		return nil, "", unreadable(err)
	}
	items := slicex.Map(records, func(record hubspot.Object) item {
		return func(ctx context.Context) (string, int, error) {
			eventID, err := l.accept(ctx, record)
			return eventID, 1, err
		}
	})
	return []batch{{position: next, items: items}}, next, nil
}

// unreadable words a call to HubSpot that failed.
func unreadable(err error) error {
	fault := retry.FaultOf(err)
	if fault.Code == retry.CodeOutOfTime {
		return errOutOfTime
	}
	cause := cmp.Or(fault.Detail, strings.ReplaceAll(fault.Code, "_", " "))
	message := "HubSpot could not be read"
	if fault.Status != 0 {
		message += fmt.Sprintf(" (HTTP %d)", fault.Status)
	}
	return problem.New(problem.Unavailable, fault.Code, message+": "+cause)
}

// accept stores a record's event, and returns its id. That follows from the job and the record, so
// a page that is read again after a crash makes no second event.
func (l *loadSource) accept(ctx context.Context, record hubspot.Object) (string, error) {
	if err := l.checkNotErased(ctx, record); err != nil {
		return "", err
	}
	envelope, err := l.envelopeOf(record)
	if err != nil {
		return "", fmt.Errorf("encode a record of %s: %w", l.job.Load.ObjectType, err)
	}
	once := intake.Again{Key: l.job.ID + "/" + record.ID, Deliver: true}
	return l.book.AgainID(once), l.book.AcceptAgain(ctx, envelope, event.Outbound, once)
}

// checkNotErased skips the contact of someone who was erased here and has not signed up since.
// HubSpot may have kept their record.
func (l *loadSource) checkNotErased(ctx context.Context, record hubspot.Object) error {
	if l.job.Load.ObjectType != config.Contacts {
		return nil
	}
	emails := record.Properties[config.EmailProperty] + " " + strings.ReplaceAll(record.Properties[config.SecondaryEmailsProperty], ";", " ")
	for _, email := range subscription.AddressesIn(emails) {
		address, err := l.book.Address(ctx, email)
		if err != nil {
			return err
		}
		if !address.ErasedAt.IsZero() && address.ContactKey == "" {
			return skip("erased")
		}
	}
	return nil
}

func (l *loadSource) envelopeOf(record hubspot.Object) (event.Envelope, error) {
	loaded := webhook.Loaded{Type: l.eventType, ObjectType: l.job.Load.ObjectType, ObjectID: json.Number(record.ID), Properties: map[string]*string{}}
	for _, name := range l.job.Load.Properties {
		if value, exists := record.Properties[name]; value != "" {
			loaded.Properties[name] = &value
		} else if exists {
			loaded.Properties[name] = nil
		}
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // escaping would swell rich text
	if err := encoder.Encode(loaded); err != nil {
		return event.Envelope{}, err
	}
	envelope := event.Envelope{Source: event.SourceHubSpot, EventType: l.eventType, ExternalID: record.ID, OccurredAt: record.UpdatedAt, Data: data.Bytes()}
	if data.Len() > intake.MaxEventBytes {
		return envelope.Unusable(event.CodeBodyTooLarge,
			fmt.Sprintf("The record's properties are over %d KB together, and were not kept. Load it with fewer.", intake.MaxEventBytes>>10)), nil
	}
	return envelope, nil
}
