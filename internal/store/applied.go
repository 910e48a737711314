package store

import (
	"context"
	"time"

	"spokesync/internal/platform"
	"spokesync/internal/platform/slicex"
)

// Applied is the newest event that a flow has applied to a record. It is kept for
// good, as a dead event is, whose replay must not undo a newer state.
type Applied struct {
	Revision int64 `json:"-"`
	// Record is a keyed hash of what names the record.
	Record  string `json:"record"`
	EventID string `json:"event"`
	Line    string `json:"line,omitempty"`
	// OccurredAt is zero if the event's sender did not say.
	OccurredAt time.Time `json:"occurred_at,omitzero"`
	AcceptedAt time.Time `json:"accepted_at"`
}

func appliedKey(record string) platform.Key {
	return platform.Key{Partition: JoinKey("applied", record), Sort: "applied"}
}

var applieds = Codec[Applied]{
	Place:    func(a *Applied) platform.Item { return platform.Item{Key: appliedKey(a.Record)} },
	Revision: func(a *Applied) *int64 { return &a.Revision },
}

// PutApplied saves the newest event of a record.
func PutApplied(a *Applied) Change { return applieds.Put(a) }

// LastApplied reads the newest event of each of the records that has had one.
func (s *Store) LastApplied(ctx context.Context, records ...string) (map[string]Applied, error) {
	found, err := applieds.GetMany(ctx, s, slicex.Map(records, appliedKey))
	byRecord := make(map[string]Applied, len(found))
	for _, a := range found {
		byRecord[a.Record] = *a
	}
	return byRecord, err
}
