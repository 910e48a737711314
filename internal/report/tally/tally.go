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

// roughly returns when an event was accepted, as exactly as the chart that reaches so far back shows
// it. That keeps a live tally small after a long pause. It reports false beyond the longest chart.
// The exact time is counted when the minute of the event's row closes.
func roughly(accepted, now time.Time) (time.Time, bool) {
	switch age := now.Sub(accepted); {
	case age <= time.Hour:
		return accepted.Truncate(time.Minute), true
	case age <= day:
		return accepted.Truncate(time.Hour), true
	default:
		return accepted.Truncate(day), age <= 7*day
	}
}

// Observe adds a pass to the live tally.
func (c Counter) Observe(ctx context.Context, report worker.Report) error {
	return c.addLive(ctx, report.Connector.ID, report.Rows, report.Calls)
}

// Ended adds rows of one connector that were written outside a pass.
func (c Counter) Ended(ctx context.Context, rows []*event.Row) error {
	if len(rows) == 0 {
		return nil
	}
	return c.addLive(ctx, rows[0].Connector, rows, 0)
}

func (c Counter) addLive(ctx context.Context, connectorID string, rows []*event.Row, calls int) error {
	if len(rows) == 0 && calls == 0 {
		return nil
	}
	at := time.Now()
	if len(rows) > 0 {
		at = rows[0].CreatedAt
	}
	live := &store.LiveTally{Minute: at.Truncate(time.Minute), Tally: store.Tally{Calls: int64(calls)}, AcceptedAgo: map[int]int64{}}
	for _, row := range rows {
		add(&live.Tally, ofRow(row, 1))
		if accepted, charted := roughly(row.AcceptedAt, at); charted && countsAsAccepted(row) {
			live.AcceptedAgo[int(live.Minute.Sub(accepted).Minutes())]++
		}
	}
	return c.Store.AddLive(ctx, connectorID, live)
}

func isFirstRow(row *event.Row) bool { return row.ID == event.RowID(row.EventID(), 1) }

// countsAsAccepted holds for one row of each event, however many records and replays it has: its first,
// unless the row that this replaced has been counted for it.
func countsAsAccepted(row *event.Row) bool { return isFirstRow(row) && row.Replaced == nil }

// ofRow is the tally of one row, which belongs to the time at which it was written. n is 1, or -1 to subtract it.
func ofRow(row *event.Row, n int64) store.Tally {
	t := store.Tally{Rows: store.StatusCounts{row.Status: n}, Flows: map[string]store.StatusCounts{}}
	for _, flow := range row.Flows {
		if config.IsBrandFlow(flow) && row.IsMailOf(flow) && !row.Status.IsFailure() {
			t.Mails = map[string]store.StatusCounts{flow: t.Rows}
			continue
		}
		t.Flows[flow] = t.Rows
		if !isFirstRow(row) && config.IsBrandFlow(flow) {
			t.Repeats = map[string]int64{flow: n}
		}
	}
	if row.Status == event.Success && row.Direction == event.Inbound && slices.ContainsFunc(row.Flows, config.IsBrandFlow) {
		t.Synced = n
	}
	return t
}

func add(to *store.Tally, t store.Tally) {
	to.Accepted += t.Accepted
	to.Calls += t.Calls
	to.Synced += t.Synced
	to.Rows = sum(to.Rows, t.Rows)
	to.Flows, to.Mails = sumByFlow(to.Flows, t.Flows), sumByFlow(to.Mails, t.Mails)
	for flow, n := range t.Repeats {
		if to.Repeats == nil {
			to.Repeats = map[string]int64{}
		}
		to.Repeats[flow] += n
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

// sumByFlow is sum for each flow.
func sumByFlow(to, byFlow map[string]store.StatusCounts) map[string]store.StatusCounts {
	for flow, counts := range byFlow {
		if to == nil {
			to = map[string]store.StatusCounts{}
		}
		to[flow] = sum(to[flow], counts)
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
