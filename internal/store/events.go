package store

import (
	"context"
	"encoding/json"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/platform/slicex"
)

const (
	// EventRetention is how long a synced event is kept. The event is also its
	// request's idempotency marker, which must hold for 30 days, and the
	// snapshot of its rows. A dead event stays.
	EventRetention = 35 * 24 * time.Hour
	// A payload over this size is stored apart, so that it is not paid for again
	// at each change of state.
	inlinePayloadBytes = 2 << 10
	// A payload over this size is compressed, and must then be within it. That leaves its
	// item room for an erasure's rewrite, which may compress less well.
	storedPayloadBytes = 300 << 10
)

func eventKey(id string) platform.Key {
	return platform.Key{Partition: JoinKey("event", id), Sort: "event"}
}

func payloadKey(id string) platform.Key {
	return platform.Key{Partition: JoinKey("event", id), Sort: "payload"}
}

// EventID returns the id in an event's key. It reports false for the key of anything else.
func EventID(key platform.Key) (string, bool) {
	id := lastPart(key.Partition)
	return id, key == eventKey(id)
}

type detachedPayload struct {
	EventID string          `json:"event"`
	Payload json.RawMessage `json:"payload"`
	expires time.Time
}

var (
	events = Codec[event.Event]{
		Place:    placeEvent,
		Revision: func(e *event.Event) *int64 { return &e.Revision },
	}
	payloads = Codec[detachedPayload]{
		Place: func(p *detachedPayload) platform.Item {
			return platform.Item{Key: payloadKey(p.EventID), Expires: p.expires}
		},
	}
)

// putPayload compresses only a payload that needs it, since format 1 cannot read the result.
func putPayload(e *event.Event, payload []byte) Change {
	codec := payloads
	codec.Compress = len(payload) > storedPayloadBytes
	return codec.Put(&detachedPayload{EventID: e.ID, Payload: payload, expires: eventExpiry(e)})
}

// PayloadFits reports whether an event can be stored with this JSON in its payload.
func PayloadFits(data json.RawMessage) bool {
	stored, err := encode(&data, len(data) > storedPayloadBytes)
	return err == nil && len(stored) <= storedPayloadBytes
}

func placeEvent(e *event.Event) platform.Item {
	item := platform.Item{Key: eventKey(e.ID), Announce: e.Wake, Expires: eventExpiry(e), Indexed: map[platform.Index]platform.Key{}}
	if e.Lane.Kind == event.KindPerson {
		item.Format = 2 // format 1 knows fewer tasks, and would skip the others
	}
	switch {
	case !e.Ended():
		item.Indexed[platform.IndexDue] = dueKey(e)
	case e.State == event.Dead && !e.Ending.RepairAt.IsZero():
		item.Indexed[platform.IndexDue] = repairKey(e)
	}
	if e.State == event.Dead && e.Ending.Broken {
		item.Indexed[platform.IndexList] = brokenKey(e)
	}
	return item
}

func eventExpiry(e *event.Event) time.Time {
	if e.State != event.Synced {
		return time.Time{}
	}
	return e.Ending.At.Add(EventRetention)
}

// PutEvent saves an event. A new or revived one that has a line must be saved
// through Enqueue, and a settled one through Settle or End.
func PutEvent(e *event.Event) Change {
	isNew := e.Revision == 0
	if isNew {
		e.Detached = len(e.Payload) > inlinePayloadBytes
	}
	if !e.Detached {
		return events.Put(e)
	}
	bare := *e
	bare.Payload = nil
	change := events.Put(&bare)
	change.onCommit = append(change.onCommit, func() { e.Revision = bare.Revision })
	// The payload is written at the start, and again at the end so that it expires with its event.
	if len(e.Payload) > 0 && (isNew || e.Ended()) {
		change = Join(change, putPayload(e, e.Payload))
	}
	return change
}

// ReplacePayload saves an event with a smaller payload in place of the one that it had.
func ReplacePayload(e *event.Event, payload []byte) Change {
	if e.Detached && len(payload) > inlinePayloadBytes {
		e.Payload = nil // so that PutEvent leaves the payload's item to us
		return Join(PutEvent(e), putPayload(e, payload))
	}
	var removal Change
	if e.Detached {
		removal = payloads.Remove(&detachedPayload{EventID: e.ID})
	}
	e.Payload, e.Detached = payload, false
	return Join(PutEvent(e), removal)
}

// Event reads one event, without a detached payload.
func (s *Store) Event(ctx context.Context, id string) (*event.Event, error) {
	return events.Get(ctx, s, eventKey(id))
}

// Events reads those of the events that exist, without detached payloads.
func (s *Store) Events(ctx context.Context, ids []string) ([]*event.Event, error) {
	return events.GetMany(ctx, s, slicex.Map(ids, eventKey))
}

// LoadPayloads fills in the payloads that are stored apart.
func (s *Store) LoadPayloads(ctx context.Context, all ...*event.Event) error {
	var keys []platform.Key
	byID := map[string]*event.Event{}
	for _, e := range all {
		if e.Detached && len(e.Payload) == 0 {
			keys = append(keys, payloadKey(e.ID))
			byID[e.ID] = e
		}
	}
	found, err := payloads.GetMany(ctx, s, keys)
	for _, p := range found {
		byID[p.EventID].Payload = p.Payload
	}
	return err
}
