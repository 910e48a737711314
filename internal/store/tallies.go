package store

import (
	"context"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/platform/slicex"
)

// StatusCounts counts rows by status.
type StatusCounts map[event.Status]int64

// Tally is what happened within some span of time.
type Tally struct {
	// Accepted counts events by when they were accepted, once they have ended.
	Accepted int64        `json:"accepted,omitempty"`
	Rows     StatusCounts `json:"rows,omitempty"`
	// Calls are those made to HubSpot, and Synced the subscriptions that landed there.
	Calls  int64                   `json:"calls,omitempty"`
	Synced int64                   `json:"synced,omitempty"`
	Flows  map[string]StatusCounts `json:"flows,omitempty"`
	// Mails counts, by a brand's flow, the confirmation mails that did not fail. They are not in
	// Flows, where each would read as a second sign-up.
	Mails map[string]StatusCounts `json:"mails,omitempty"`
	// Repeats counts, by a brand's flow, the rows that are not their event's first.
	Repeats map[string]int64 `json:"repeats,omitempty"`
}

// Bucket is the tally of one minute, hour or day. Commit it with the TallyMark
// that was read before it, which stands in for a revision of its own.
type Bucket struct {
	Connector string        `json:"connector"`
	Width     time.Duration `json:"width"`
	Start     time.Time     `json:"start"`
	Tally
}

// TallyMark says how far a connector's rows have been counted into buckets.
type TallyMark struct {
	Revision  int64  `json:"-"`
	Connector string `json:"connector"`
	// Closed is the minute before which every row has been counted. Cursor, if
	// set, is the last of the later rows that has.
	Closed time.Time `json:"closed"`
	Cursor string    `json:"cursor,omitempty"`
	// LastRow is when each flow last had a row.
	LastRow map[string]time.Time `json:"last_row,omitempty"`
}

func bucketKey(b *Bucket) platform.Key {
	return platform.Key{Partition: JoinKey("tally", b.Connector, b.Width.String()), Sort: sortableTime(b.Start)}
}

func tallyMarkKey(connector string) platform.Key {
	return platform.Key{Partition: JoinKey("tally", connector), Sort: "mark"}
}

var (
	buckets    = Codec[Bucket]{Place: func(b *Bucket) platform.Item { return platform.Item{Key: bucketKey(b)} }}
	tallyMarks = Codec[TallyMark]{
		Place:    func(m *TallyMark) platform.Item { return platform.Item{Key: tallyMarkKey(m.Connector)} },
		Revision: func(m *TallyMark) *int64 { return &m.Revision },
	}
)

// PutBucket saves a bucket.
func PutBucket(b *Bucket) Change { return buckets.Put(b) }

// StoredBuckets reads those of the buckets that exist.
func (s *Store) StoredBuckets(ctx context.Context, like []*Bucket) ([]*Bucket, error) {
	return buckets.GetMany(ctx, s, slicex.Map(like, bucketKey))
}

// Buckets reads the buckets of one width that start from since and before until.
func (s *Store) Buckets(ctx context.Context, connector string, width time.Duration, since, until time.Time) ([]*Bucket, error) {
	if !until.After(since) {
		return nil, nil
	}
	first := bucketKey(&Bucket{Connector: connector, Width: width, Start: since})
	return buckets.All(ctx, s, platform.Span{Partition: first.Partition, From: first.Sort, To: sortableTime(until.Add(-1))})
}

// PutTallyMark saves a mark.
func PutTallyMark(m *TallyMark) Change { return tallyMarks.Put(m) }

// TallyMark reads a connector's mark. One that has none gets a zero mark, ready to be saved.
func (s *Store) TallyMark(ctx context.Context, connector string) (*TallyMark, error) {
	return tallyMarks.getOr(ctx, s, tallyMarkKey(connector), &TallyMark{Connector: connector})
}

// isPast reports whether the counting has come past a row.
func (m *TallyMark) isPast(row *event.Row) bool {
	return row.CreatedAt.Before(m.Closed) || RowPosition(row) <= m.Cursor
}

// noteReplaced prepares a row that is to be written over the stored one. At a later time it will be
// counted afresh, so it must say what the buckets already hold under its id.
func (s *Store) noteReplaced(ctx context.Context, row, stored *event.Row) error {
	if row.CreatedAt.Equal(stored.CreatedAt) {
		return nil
	}
	mark, err := s.TallyMark(ctx, row.Connector)
	if err != nil {
		return err
	}
	row.Replaced = stored.Replaced
	if mark.isPast(stored) {
		row.Replaced = &event.ReplacedRow{CreatedAt: stored.CreatedAt, Status: stored.Status, Entity: stored.Entity, Flows: stored.Flows}
	}
	return nil
}
