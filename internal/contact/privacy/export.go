package privacy

import (
	"context"
	"encoding/json"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/contact"
	"spokesync/internal/contact/lookup"
	"spokesync/internal/event"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
)

// maxExportBytes keeps an export within the 6 MB that a Lambda function may
// answer: the body travels as a JSON string, in which each quote takes two bytes.
const maxExportBytes = 3 << 20

// Export is a person with their whole history, and all else that their erasure would remove.
type Export struct {
	lookup.Person
	Events     []ExportedEvent `json:"events" doc:"The flow events that are about this person or hold one of their addresses, and are still kept"`
	Jobs       []ExportedJob   `json:"replay_jobs" doc:"Those whose filters hold one of their addresses"`
	Left       []Remainder     `json:"left" doc:"What else holds one of their addresses, and is not in this export"`
	ExportedAt time.Time       `json:"exported_at"`
}

// ExportedEvent is a flow event as it was accepted, less other people's items in its lists.
type ExportedEvent struct {
	ID          string          `json:"id"`
	AcceptedAt  time.Time       `json:"accepted_at"`
	Payload     json.RawMessage `json:"payload,omitempty" doc:"Left out once the export would pass 3 MB. The event's sync event still shows it"`
	NamesOthers bool            `json:"names_others,omitempty" doc:"The payload holds somebody else's address, and may be about them. Read it before you hand it over"`
}

// ExportedJob is a replay job that was started for the person.
type ExportedJob struct {
	ID         string    `json:"id"`
	CreatedAt  time.Time `json:"created_at"`
	ExternalID string    `json:"external_id"`
}

// Export gathers everything that is kept about one person. Under a limit that is their brands' part,
// and so no flow event or job.
func (s *Service) Export(ctx context.Context, actor string, conn *connector.Connector, who Who) (*Export, error) {
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return nil, err
	}
	export := &Export{Events: []ExportedEvent{}, Jobs: []ExportedJob{}, Left: []Remainder{}, ExportedAt: event.Stamp(time.Now())}
	if conn.Limit.IsSet() {
		err = s.exportBrandsPart(ctx, book, who, export)
	} else {
		err = s.exportAll(ctx, book, who, export)
	}
	if err != nil {
		return nil, contact.UnknownIfErased(err)
	}
	if err := export.fit(); err != nil {
		return nil, err
	}
	return export, s.Store.Commit(ctx, conn.Audit(actor, "contact.export", export.Key, ""))
}

func (s *Service) exportBrandsPart(ctx context.Context, book contact.Book, who Who, export *Export) error {
	if who.Key == "" {
		found, err := s.Lookup.Lookup(ctx, book.Connector, who.Email)
		if err != nil {
			return err
		}
		who.Key = found.Key
	}
	person, err := s.Lookup.Whole(ctx, book, who.Key)
	if err == nil {
		export.Person = *person
	}
	return err
}

func (s *Service) exportAll(ctx context.Context, book contact.Book, who Who, export *Export) error {
	h, err := s.survey(ctx, book, who, false)
	if err != nil {
		return err
	}
	if h.isEmpty() {
		return s.nothingHeld(ctx, book, h)
	}
	person := lookup.Stranger(h.addresses[0].email)
	if len(h.contacts) > 0 {
		if person, err = s.Lookup.Whole(ctx, book, h.contacts[0].Key); err != nil {
			return err
		}
	}
	export.Person, export.Events = *person, append(export.Events, slicex.Map(h.events, func(e heldEvent) ExportedEvent { return e.ExportedEvent })...)
	export.Held = slicex.Map(h.held, lookup.HeldEntry)
	for _, job := range h.jobs {
		export.Jobs = append(export.Jobs, ExportedJob{ID: job.ID, CreatedAt: job.CreatedAt, ExternalID: job.Filter.ExternalID})
	}
	left, err := s.remainders(ctx, book, h)
	export.Left = append(export.Left, left...)
	return err
}

// fit leaves out the payloads for which an answer has no room.
func (export *Export) fit() error {
	encoded, err := json.Marshal(export)
	if err != nil {
		return err
	}
	over := len(encoded) - maxExportBytes
	for i := len(export.Events) - 1; i >= 0 && over > 0; i-- {
		if export.Events[i].Payload == nil {
			continue
		}
		// A payload may take more room than it does in the table, since markup is escaped here.
		escaped, err := json.Marshal(export.Events[i].Payload)
		if err != nil {
			return err
		}
		over -= len(escaped)
		export.Events[i].Payload = nil
	}
	if over > 0 {
		return problem.New(problem.TooLarge, "too_large", "This person's history is over 3 MB. The look-up has its newest part.")
	}
	return nil
}
