// Package tally counts sync events, so that summaries and charts cost the same
// however many there are.
//
// Each pass adds once to its minute's live tally, which is quick and which a
// crash can leave wrong. Once a minute has closed, the reconciler counts its
// rows, exactly once, into buckets of a minute, an hour and a day. A connector's
// mark says how far that counting has come.
//
// Start at [Counter.Observe] and [Counter.Close], which write, and then [Reader].
package tally

import (
	"context"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/queue/worker"
	"spokesync/internal/store"
)

const day = 24 * time.Hour

// widths are the spans of time that a bucket can cover, widest first.
var widths = []time.Duration{day, time.Hour, time.Minute}

// Counter keeps the tallies.
type Counter struct {
	Store *store.Store
}

// maxMinutesAgo is how far back a live tally records when its events were accepted, which keeps it
// small. An event that waited longer is counted as accepted only when the minute of its row closes.
const maxMinutesAgo = 30

// Observe adds a pass to the live tally.
func (c Counter) Observe(ctx context.Context, report worker.Report) error {
	if len(report.Rows) == 0 && report.Calls == 0 {
		return nil
	}
	at := time.Now()
	if len(report.Rows) > 0 {
		at = report.Rows[0].CreatedAt
	}
	live := &store.LiveTally{Minute: at.Truncate(time.Minute), Tally: store.Tally{Calls: int64(report.Calls)}, AcceptedAgo: map[int]int64{}}
	for _, row := range report.Rows {
		add(&live.Tally, ofRow(row))
		ago := int(live.Minute.Sub(row.AcceptedAt.Truncate(time.Minute)).Minutes())
		if isFirstRow(row) && ago <= maxMinutesAgo {
			live.AcceptedAgo[ago]++
		}
	}
	return c.Store.AddLive(ctx, report.Connector.ID, live)
}

// isFirstRow reports whether a row is its event's first. Counting only those counts each event
// once, however many records and replays it has.
func isFirstRow(row *event.Row) bool { return row.ID == event.RowID(row.EventID(), 1) }

// ofRow is the tally of one row, which belongs to the time at which it was written.
func ofRow(row *event.Row) store.Tally {
	t := store.Tally{Rows: store.StatusCounts{row.Status: 1}, Flows: map[string]store.StatusCounts{}}
	for _, flow := range row.Flows {
		t.Flows[flow] = t.Rows
	}
	if row.Status == event.Success && row.Direction == event.Inbound && slices.ContainsFunc(row.Flows, config.IsBrandFlow) {
		t.Synced = 1
	}
	return t
}

func add(to *store.Tally, t store.Tally) {
	to.Accepted += t.Accepted
	to.Calls += t.Calls
	to.Synced += t.Synced
	to.Rows = sum(to.Rows, t.Rows)
	for flow, counts := range t.Flows {
		if to.Flows == nil {
			to.Flows = map[string]store.StatusCounts{}
		}
		to.Flows[flow] = sum(to.Flows[flow], counts)
	}
}

// sum adds counts to a map that may be nil, and returns it as append would.
func sum(to, counts store.StatusCounts) store.StatusCounts {
	if to == nil {
		to = store.StatusCounts{}
	}
	for status, n := range counts {
		to[status] += n
	}
	return to
}

// zeros returns a count of zero for every status, so that an answer leaves none out.
func zeros() store.StatusCounts {
	counts := store.StatusCounts{}
	for _, status := range event.Statuses {
		counts[status] = 0
	}
	return counts
}

func roundUp(t time.Time, width time.Duration) time.Time { return t.Add(width - 1).Truncate(width) }
