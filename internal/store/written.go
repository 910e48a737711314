package store

import (
	"context"
	"time"

	"spokesync/internal/platform"
)

// Written is what flows have lately set out to write to one record under newest_wins, so that it is
// not taken for someone's edit. It is kept for good, as Applied is.
type Written struct {
	Revision int64 `json:"-"`
	// Record is a keyed hash of what names the record.
	Record string `json:"record"`
	// Values has the latest last.
	Values []WrittenValue `json:"writes"`
}

// WrittenValue is a keyed hash of a property and a value, and when that was last written.
type WrittenValue struct {
	Change string    `json:"change"`
	At     time.Time `json:"at"`
}

func writtenKey(record string) platform.Key {
	return platform.Key{Partition: JoinKey("applied", record), Sort: "written"}
}

var writtens = Codec[Written]{
	Place:    func(w *Written) platform.Item { return platform.Item{Key: writtenKey(w.Record)} },
	Revision: func(w *Written) *int64 { return &w.Revision },
}

// PutWritten saves what was written to a record.
func PutWritten(w *Written) Change { return writtens.Put(w) }

// Written reads what was written to a record. If nothing, it is returned empty, ready to be saved.
func (s *Store) Written(ctx context.Context, record string) (*Written, error) {
	return writtens.getOr(ctx, s, writtenKey(record), &Written{Record: record})
}
