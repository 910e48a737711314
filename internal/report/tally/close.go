package tally

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/platform/timex"
	"spokesync/internal/store"
)

const (
	// closeAfter is how long a minute stays open. By then its rows have reached the index, and most
	// rows of a pass that died have been replaced by its retry's. --speed does not shorten it,
	// since it speeds up neither.
	closeAfter = 5 * time.Minute
	// closeEvery is how many minutes are closed together, to share the cost of a transaction.
	closeEvery = 5 * time.Minute
	rowsAtOnce = 1000
	// maxBuckets is where a step stops taking rows, so that its transaction stays within the
	// table's limit. It leaves room for the mark (1 write), one more row (6: three widths, for when
	// it was written, and for when it was accepted or the row it replaced was written) and an hour's
	// calls (62: 60 minutes, the hour and the day).
	maxBuckets = platform.MaxTransactionWrites - 1 - 6 - 62
	// stepTime is the least time before the deadline in which a step is begun.
	stepTime = 10 * time.Second
)

// Close counts the rows of closed minutes into buckets, at most an hour in each step, until it has
// caught up or is out of time. The reconciler calls it each minute.
func (c Counter) Close(ctx context.Context, conn *connector.Connector) error {
	mark, err := c.Store.TallyMark(ctx, conn.ID)
	if err != nil {
		return err
	}
	if mark.Closed.IsZero() {
		mark.Closed = conn.CreatedAt.Truncate(closeEvery)
	}
	horizon := time.Now().UTC().Add(-closeAfter).Truncate(closeEvery)
	for mark.Closed.Before(horizon) && timex.HasLeft(ctx, stepTime) {
		endOfHour := mark.Closed.Truncate(time.Hour).Add(time.Hour)
		err := c.step(ctx, mark, timex.Earlier(horizon, endOfHour))
		if errors.Is(err, store.ErrConflict) {
			return nil // another reconciler has moved the mark, and is counting
		}
		if err != nil {
			return fmt.Errorf("count the rows before %s: %w", endOfHour.Format(time.RFC3339), err)
		}
	}
	return nil
}

// step counts one page of the rows before until, and moves the mark in the same
// transaction, so that no row is counted twice.
func (c Counter) step(ctx context.Context, mark *store.TallyMark, until time.Time) error {
	from := mark.Closed
	rows, next, err := c.Store.OldestRows(ctx, mark.Connector, store.RowFilter{Since: from, Until: until}, mark.Cursor, rowsAtOnce)
	if err != nil {
		return err
	}
	additions := bucketSet{connector: mark.Connector, buckets: map[bucketKey]*store.Bucket{}}
	for i, row := range rows {
		if len(additions.buckets) > maxBuckets {
			next = store.RowPosition(rows[i-1])
			break
		}
		additions.addRow(row)
		advanceMark(mark, row)
	}
	mark.Cursor = next
	if next == "" {
		mark.Closed = until
	}

	// Rows do not record calls to HubSpot, so those are taken from the live tallies.
	live, err := c.Store.Live(ctx, mark.Connector, from, mark.Closed)
	if err != nil {
		return err
	}
	for _, t := range live {
		additions.add(t.Minute, store.Tally{Calls: t.Calls})
	}
	touched := slices.Collect(maps.Values(additions.buckets))
	stored, err := c.Store.StoredBuckets(ctx, touched)
	if err != nil {
		return err
	}
	for _, b := range stored {
		add(&additions.bucket(b.Width, b.Start).Tally, b.Tally)
	}
	changes := []store.Change{store.PutTallyMark(mark)}
	for _, b := range touched {
		changes = append(changes, store.PutBucket(b))
	}
	return c.Store.Commit(ctx, changes...)
}

// advanceMark moves the mark to a row's minute, and notes the row as its flows' latest.
func advanceMark(mark *store.TallyMark, row *event.Row) {
	mark.Closed = row.CreatedAt.Truncate(time.Minute)
	if mark.LastRow == nil {
		mark.LastRow = map[string]time.Time{}
	}
	for flow := range ofRow(row, 1).Flows {
		mark.LastRow[flow] = row.CreatedAt
	}
}

// bucketSet collects in memory what one step adds to each bucket.
type bucketSet struct {
	connector string
	buckets   map[bucketKey]*store.Bucket
}

type bucketKey struct {
	width time.Duration
	start int64
}

func (s bucketSet) bucket(width time.Duration, at time.Time) *store.Bucket {
	start := at.UTC().Truncate(width)
	key := bucketKey{width, start.Unix()}
	if s.buckets[key] == nil {
		s.buckets[key] = &store.Bucket{Connector: s.connector, Width: width, Start: start}
	}
	return s.buckets[key]
}

func (s bucketSet) addRow(row *event.Row) {
	s.add(row.CreatedAt, ofRow(row, 1))
	if countsAsAccepted(row) {
		s.add(row.AcceptedAt, store.Tally{Accepted: 1})
	}
	if old := row.Replaced; old != nil {
		replaced := &event.Row{ID: row.ID, Direction: row.Direction, Status: old.Status, Entity: old.Entity, Flows: old.Flows}
		s.add(old.CreatedAt, ofRow(replaced, -1))
	}
}

func (s bucketSet) add(at time.Time, t store.Tally) {
	for _, width := range widths {
		if width == time.Minute {
			t.Flows, t.Mails, t.Repeats = nil, nil, nil // nothing asks about flows by the minute
		}
		add(&s.bucket(width, at).Tally, t)
	}
}
