// Package archive is record mode: it keeps the raw payload of events in a blob store, where a
// range replay finds them by time. Start reading at Archive.Keep; list.go has the layout of
// the keys.
package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/store"
)

const format = 1

// Archive keeps one object for each event.
type Archive struct {
	Blobs platform.Blobs
	Store *store.Store
}

// Record is what an object holds.
type Record struct {
	Format     int             `json:"format"`
	EventID    string          `json:"event_id"`
	Connector  string          `json:"connector"`
	Direction  event.Direction `json:"direction"`
	Kind       event.Kind      `json:"kind"`
	AcceptedAt time.Time       `json:"accepted_at"`
	Payload    json.RawMessage `json:"payload"`
	// Submission is the request behind a subscription, whose payload only points to it.
	Submission *subscription.Submission `json:"submission,omitempty"`
}

// ErrUnreadable means that an object is not a record that this release can read.
var ErrUnreadable = errors.New("the archived object is unreadable")

// Keep archives an event under its org's retention class, unless its person has
// been erased. Keeping one twice is harmless.
func (a Archive) Keep(ctx context.Context, e *event.Event) error {
	if err := a.keep(ctx, e.ID); err != nil {
		return fmt.Errorf("archive event %s: %w", e.ID, err)
	}
	return nil
}

func (a Archive) keep(ctx context.Context, eventID string) error {
	record, err := a.recordOf(ctx, eventID)
	if record == nil {
		return err
	}
	conn, err := connector.Get(ctx, a.Store, record.Connector)
	if err != nil {
		return err
	}
	org, err := connector.GetOrg(ctx, a.Store, conn.Org)
	if err != nil {
		return err
	}
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	key := folder(org.RecordRetentionDays, conn.ID) + nameOf(record.AcceptedAt, eventID, record.Direction)
	if err := a.Blobs.Put(ctx, key, data); err != nil {
		return err
	}
	// An erasure between our read and our write found no object to delete. So read again,
	// and delete the object ourselves if the payload has gone, or has lost a person.
	if still, err := a.recordOf(ctx, eventID); err != nil || still != nil && bytes.Equal(still.Payload, record.Payload) {
		return err
	}
	return a.Blobs.Delete(ctx, key)
}

// recordOf reads an event afresh, since a caller's copy may be older than an
// erasure. It returns nil if the payload has gone.
func (a Archive) recordOf(ctx context.Context, eventID string) (*Record, error) {
	e, err := a.Store.Event(ctx, eventID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := a.Store.LoadPayloads(ctx, e); err != nil || len(e.Payload) == 0 || isScrubbed(e) {
		return nil, err
	}
	record := &Record{
		Format: format, EventID: e.ID, Connector: e.Connector, Direction: e.Direction,
		Kind: e.Lane.Kind, AcceptedAt: e.AcceptedAt, Payload: e.Payload,
	}
	if e.Lane.Kind != event.KindSubscription {
		return record, nil
	}
	snapshot, err := subscription.SnapshotOf(e)
	if err != nil {
		return nil, err
	}
	record.Submission, err = contact.Submission(ctx, a.Store, e.Connector, snapshot.Subscriber)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return record, nil
}

// isScrubbed reports whether e is a flow event that erasure has left without its data.
func isScrubbed(e *event.Event) bool {
	envelope, err := e.Envelope()
	return e.Lane.Kind == event.KindFlow && err == nil && envelope.IsScrubbed()
}

// Forget deletes an event's object, whichever retention class it was kept
// under. A submission's acceptedAt is its ReceivedAt.
func (a Archive) Forget(ctx context.Context, connectorID, eventID string, acceptedAt time.Time) error {
	return fanout.Each(possibleKeys(connectorID, eventID, acceptedAt), func(key string) error { return a.Blobs.Delete(ctx, key) })
}

// FlowPayload reads the payload of a flow event from its object. It is nil if there is none.
func (a Archive) FlowPayload(ctx context.Context, connectorID, eventID string, acceptedAt time.Time) (json.RawMessage, error) {
	for _, key := range possibleKeys(connectorID, eventID, acceptedAt) {
		record, err := a.Read(ctx, Entry{key: key})
		if err == nil && record.Kind == event.KindFlow {
			return record.Payload, nil
		} else if err != nil && !errors.Is(err, platform.ErrNotFound) && !errors.Is(err, ErrUnreadable) {
			return nil, err
		}
	}
	return nil, nil
}

// possibleKeys lists where an event's object would be, under each retention class and direction.
func possibleKeys(connectorID, eventID string, acceptedAt time.Time) []string {
	var keys []string
	for _, days := range connector.RetentionDays {
		for _, direction := range event.Directions {
			keys = append(keys, folder(days, connectorID)+nameOf(acceptedAt, eventID, direction))
		}
	}
	return keys
}

// Read returns an entry's record, or platform.ErrNotFound if it has gone since it was listed.
func (a Archive) Read(ctx context.Context, entry Entry) (*Record, error) {
	data, err := a.Blobs.Get(ctx, entry.key)
	if err != nil {
		return nil, err
	}
	record := new(Record)
	if json.Unmarshal(data, record) != nil || record.Format != format {
		return nil, fmt.Errorf("%s: %w", entry.key, ErrUnreadable)
	}
	return record, nil
}
