package store

import (
	"context"
	"time"

	"spokesync/internal/platform"
)

// PauseMark notes that a connector was paused, or resumed.
type PauseMark struct {
	Connector string    `json:"connector"`
	At        time.Time `json:"at"`
	Paused    bool      `json:"paused,omitempty"`
}

var pauseMarks = Codec[PauseMark]{
	Place: func(m *PauseMark) platform.Item {
		return platform.Item{Key: platform.Key{Partition: JoinKey("pauses", m.Connector), Sort: sortableTime(m.At)}}
	},
}

// PutPauseMark saves a mark. Commit it with the connector's new status.
func PutPauseMark(m *PauseMark) Change { return pauseMarks.Put(m) }

// PauseMarks reads a connector's newest marks, newest first.
func (s *Store) PauseMarks(ctx context.Context, connector string, limit int) ([]*PauseMark, error) {
	marks, _, err := pauseMarks.Page(ctx, s, platform.Span{Partition: JoinKey("pauses", connector), Descending: true, Limit: limit})
	return marks, err
}
