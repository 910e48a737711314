package overview

import (
	"context"
	"slices"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/platform/timex"
	"spokesync/internal/store"
)

const (
	// MaxWaiting is where counting the backlog stops.
	MaxWaiting = 10_000
	// leastOfLane is how many of each lane's events are read even then, so that no lane's trouble is overlooked.
	leastOfLane = 20
	// lateAfter is the wait after which an event is late. Alerts are sent each minute, so one comes within two.
	lateAfter = 50 * time.Second
	// slowWorkLateAfter is for work on a person, such as an erasure, which puts itself off for minutes by design.
	slowWorkLateAfter = 10 * time.Minute
)

// Backlog is the events that have been accepted and have not ended.
type Backlog struct {
	Count
	Oldest time.Time  `json:"oldest_at,omitzero"`
	Ages   []AgeGroup `json:"ages"`
	// OldestRunning and OldestBulk leave out what waits for an operator, or in a line.
	OldestRunning time.Time `json:"-"`
	OldestBulk    time.Time `json:"-"`
}

// AtLeast turns a figure that includes waiting events into a Count, which prints with a "+" if the
// backlog was too long to count to its end.
func (b Backlog) AtLeast(n int) Count { return Count{N: n, More: b.More && n > 0} }

// AgeGroup counts the part of the backlog that is of one age.
type AgeGroup struct {
	Label string `json:"label"`
	N     int    `json:"count"`
}

var ageLimits = []time.Duration{10 * time.Second, time.Minute, 10 * time.Minute, time.Hour}

// waiting lists the backlog from the due index, and reads no event. Past most entries it reads only the head of each lane.
func (s *Service) waiting(ctx context.Context, conn *connector.Connector, most int) ([]store.DueEntry, error) {
	const pageSize = 2000
	var all []store.DueEntry
	for _, backlog := range s.Store.Backlogs(conn.ID) {
		heads, err := backlog.Lanes(ctx)
		if err != nil {
			return nil, err
		}
		for _, head := range heads {
			if !conn.Limit.AllowsFlow(head.Lane.Flow) {
				continue
			}
			err := store.EachPage(func(cursor string) (string, error) {
				page, next, err := backlog.Page(ctx, head.Lane, cursor, min(max(most+1-len(all), leastOfLane), pageSize))
				if all = append(all, page...); len(all) > most {
					next = ""
				}
				return next, err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	// An event that moved while the index was being read may have been seen twice.
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(e store.DueEntry) bool {
		again := seen[e.EventID] && len(all) <= MaxWaiting
		seen[e.EventID] = true
		return again
	}), nil
}

func flowOf(e store.DueEntry) string { return e.Lane.Flow }

// isHeld reports whether an entry is a held sign-up's. No other subscription is ever without a due time.
func isHeld(e store.DueEntry) bool { return e.Undue && e.Lane.Kind == event.KindSubscription }

// isRunnable reports whether an event waits for a worker, and not for an operator or in a line.
func (f *Facts) isRunnable(e store.DueEntry) bool {
	return !e.Undue && !connector.Stops(f.Connector, e.Lane)
}

// isLate reports whether an event has waited too long with no failure to account for it. What waits in a
// line behind it is not late as well. Bulk work may take its time, and is late only while nothing at all ends.
func (f *Facts) isLate(e store.DueEntry) bool {
	waitedSince := func(t time.Time) time.Duration { return f.Now.Sub(timex.Later(t, f.Connector.RunsSince(e.Lane.Flow))) }
	switch {
	case !f.isRunnable(e), f.failureExplainsWait(e), waitedSince(e.StartedAt) <= lateAfter:
		return false
	case e.Lane.Rank == event.Bulk:
		// Under a limit the other brands' endings are not known.
		return !f.Connector.Limit.IsSet() && waitedSince(f.LastEventAt.Add(time.Minute)) > lateAfter
	case e.Lane.Kind == event.KindPerson:
		return waitedSince(e.DueAt) > lateAfter || waitedSince(e.StartedAt) > slowWorkLateAfter
	default:
		return true
	}
}

// failureExplainsWait reports whether an event has failed, and so is not late. One that was late before it failed stays late until
// the failure is worth an alert, or is among the open ones. Otherwise a line of events that each fail briefly could hold up
// a record for any time unnoticed.
func (f *Facts) failureExplainsWait(e store.DueEntry) bool {
	if e.ErrorCode == "" {
		return false
	}
	waitedBefore := e.FailingSince.Sub(timex.Later(e.StartedAt, f.Connector.RunsSince(e.Lane.Flow)))
	isKnown := slices.ContainsFunc(f.Failures, func(c store.FailureCount) bool { return c.ErrorCode == e.ErrorCode })
	return waitedBefore <= lateAfter || isKnown || !f.Now.Before(f.alertFrom(e.FailingSince))
}

// count counts some of the waiting events.
func (f *Facts) count(some []store.DueEntry) Count {
	return Count{N: min(len(some), MaxWaiting), More: len(f.Waiting) > MaxWaiting}
}

func backlogOf(f *Facts) Backlog {
	b := Backlog{Count: f.count(f.Waiting)}
	for _, label := range []string{"<10s", "<1m", "<10m", "<1h", "older"} {
		b.Ages = append(b.Ages, AgeGroup{Label: label})
	}
	for i, e := range f.Waiting {
		if group, _ := slices.BinarySearch(ageLimits, f.Now.Sub(e.StartedAt)+1); i < b.N {
			b.Ages[group].N++
		}
		b.Oldest = earliest(b.Oldest, e.StartedAt)
		if f.isRunnable(e) && e.Lane.Rank == event.Bulk {
			b.OldestBulk = earliest(b.OldestBulk, e.StartedAt)
		} else if f.isRunnable(e) {
			b.OldestRunning = earliest(b.OldestRunning, e.StartedAt)
		}
	}
	return b
}

func earliest(soFar, t time.Time) time.Time {
	if soFar.IsZero() || t.Before(soFar) {
		return t
	}
	return soFar
}
