package intake

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/hubspot/webhook"
	"spokesync/internal/platform/ids"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// Incoming is an event for the connector's flows.
type Incoming struct {
	Envelope event.Envelope
	// Direction, if left empty, follows from the source.
	Direction event.Direction
	// IdempotencyKey may be empty, and every request is then a new event.
	IdempotencyKey string
	// Bulk is for replays and loads of many, which give way to live events.
	Bulk bool
}

// Accept stores an event, to run after the earlier events of its record. A repeat under the
// same idempotency key stores nothing, and gets the first event's id.
func (in Intake) Accept(ctx context.Context, incoming Incoming) (Receipt, error) {
	if incoming.IdempotencyKey == "" {
		return in.accept(ctx, ids.Random("evt_"), incoming, repeatCheck{})
	}
	content, err := Canonical(incoming.Envelope)
	if err != nil {
		return Receipt{}, fmt.Errorf("fingerprint an event: %w", err)
	}
	return in.accept(ctx, in.EventID("flow", incoming.IdempotencyKey), incoming, repeatCheck{wanted: true, fingerprint: in.Fingerprint(content)})
}

// repeatCheck says whether an event's id may have been accepted before, and with what content.
type repeatCheck struct {
	wanted      bool
	fingerprint string
}

func (in Intake) accept(ctx context.Context, id string, incoming Incoming, check repeatCheck) (Receipt, error) {
	receipt := Receipt{EventID: id}
	// Of two requests with one id, the slower one's commit conflicts, and its next try finds the event.
	err := store.Retry(ctx, func() (err error) {
		if check.wanted {
			receipt.Replayed, err = in.Repeated(ctx, id, check.fingerprint)
			if receipt.Replayed || err != nil {
				return err
			}
		}
		e, err := in.FlowEvent(id, incoming)
		if err != nil {
			return err
		}
		e.Fingerprint = check.fingerprint
		return in.enqueue(ctx, e)
	})
	if err != nil {
		return receipt, fmt.Errorf("accept event %s: %w", id, err)
	}
	return receipt, nil
}

// enqueue commits a new event, and any other changes with it.
func (in Intake) enqueue(ctx context.Context, e *event.Event, also ...store.Change) error {
	mentions, err := in.mention(ctx, e)
	if err != nil {
		return fmt.Errorf("list the event under its addresses: %w", err)
	}
	enqueued, err := in.Store.Enqueue(ctx, e)
	if err != nil {
		return err
	}
	return in.Store.Commit(ctx, store.Join(also...), mentions, enqueued)
}

// FlowEvent builds an accepted event, for the caller to save through Store.Enqueue.
func (in Intake) FlowEvent(id string, incoming Incoming) (*event.Event, error) {
	envelope := incoming.Envelope
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false) // escaping could swell the largest body past an item's size
	if err := encoder.Encode(envelope); err != nil {
		return nil, err
	}
	// The line is the record's, and so follows from all of its flows even if only one is to run.
	entity, flows := config.FirstEntity(matching(in.Config, envelope)...), FlowsFor(in.Config, envelope)
	e := &event.Event{
		ID: id, Connector: in.Connector.ID, Direction: cmp.Or(incoming.Direction, directionOf(envelope.Source)),
		Lane:   event.Lane{Rank: event.Live, Kind: event.KindFlow},
		Entity: entity, ExternalID: envelope.ExternalID,
		ConfigVersion: in.Connector.Version, Payload: bytes.TrimSpace(payload.Bytes()),
		Unarchived: in.Config.Settings.Tuning().RecordMode,
	}
	// A webhook without an id is a record of its own, so that it neither waits for another nor closes its failure.
	e.ExternalID = cmp.Or(e.ExternalID, id)
	if incoming.Bulk {
		e.Lane.Rank = event.Bulk
	}
	// An event that matches no flow writes nothing, so it need not wait in its record's line.
	if len(flows) > 0 {
		// It starts in the lane of a flow that is not paused, if it has one, so that a pause holds only its own flow.
		running := slices.IndexFunc(flows, func(f *config.Flow) bool { return !in.Connector.IsFlowPaused(f.Name) })
		e.Lane.Flow = flows[max(running, 0)].Name
		e.Line = in.Store.Hash("line", e.Connector, string(e.Direction), envelope.Source, recordKind(envelope, e.Entity), e.ExternalID)
	}
	e.Accept(time.Now())
	return e, nil
}

// FlowsFor lists the flows that run for an event.
func FlowsFor(cfg *config.Config, envelope event.Envelope) []*config.Flow {
	return slicex.Filter(matching(cfg, envelope), func(f *config.Flow) bool { return envelope.OnlyFlow == "" || envelope.OnlyFlow == f.Name })
}

// matching lists the flows of an event's source and type. A generic notification from HubSpot, such as
// object.creation, also has those that are written for its kind of record.
func matching(cfg *config.Config, envelope event.Envelope) []*config.Flow {
	types := []string{envelope.EventType}
	if envelope.Source == event.SourceHubSpot && strings.HasPrefix(envelope.EventType, "object.") {
		if n, err := webhook.Read(envelope.Data); err == nil {
			types = append(types, n.SpecificType())
		}
	}
	return cfg.Matching(envelope.Source, types...)
}

func directionOf(source string) event.Direction {
	if source == event.SourceHubSpot || source == event.SourceSpokesync {
		return event.Outbound
	}
	return event.Inbound
}

// recordKind keeps company 7 and order 7 in separate lines. It is the flow's entity, except
// for a notification from HubSpot: that names its own object type, and its flows seldom name an entity.
func recordKind(envelope event.Envelope, entity string) string {
	if envelope.Source == event.SourceHubSpot {
		if n, err := webhook.Read(envelope.Data); err == nil {
			return n.ObjectType()
		}
	}
	return entity
}

// Canonical returns the envelope as JSON with sorted keys, no spacing and its time in UTC, so
// that a repeat which was only serialised differently has the same fingerprint.
func Canonical(envelope event.Envelope) (string, error) {
	envelope.OccurredAt = envelope.OccurredAt.UTC()
	written, err := json.Marshal(envelope)
	if err != nil {
		return "", err
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(written))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return "", err
	}
	written, err = json.Marshal(value)
	return string(written), err
}
