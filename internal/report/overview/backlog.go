package overview

import (
	"context"
	"slices"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/event"
)

const (
	// MaxWaiting is where counting the backlog stops.
	MaxWaiting = 10_000
	// maxEventsRead is how many waiting events are read from the table to learn their age. For the
	// others the index's due time is used, which is exact until an event's first attempt.
	maxEventsRead = 500
	// farAhead is beyond any retry's wait.
	farAhead = 365 * 24 * time.Hour
)

// Backlog is the events that have been accepted and have not ended. It leaves out those that wait
// in a line behind an earlier event of the same record, since they are not yet due.
type Backlog struct {
	Count
	Oldest time.Time `json:"oldest_at,omitzero"`
	// OldestRunning leaves out what a pause or a breaker holds, and bulk work, which may take its time.
	OldestRunning time.Time  `json:"-"`
	Ages          []AgeGroup `json:"ages"`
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

// waitingEvent is one event of the backlog.
type waitingEvent struct {
	id    string
	lane  event.Lane
	since time.Time
	// stopped is set if a pause or a breaker holds its lane, and revived if it is being run again.
	stopped, revived bool
	// place is the event's position within its lane, from 0.
	place int
}

// waiting lists the backlog from the due index. It stops at one event more than MaxWaiting, which
// shows that there are more. Even then it takes the first event of each remaining lane, so that no
// lane's age is overlooked.
func (s *Service) waiting(ctx context.Context, conn *connector.Connector, now time.Time) ([]waitingEvent, error) {
	const pageSize = 2000
	var all []waitingEvent
	for _, direction := range event.Directions {
		backlog := s.Store.Backlog(conn.ID, direction)
		heads, err := backlog.Lanes(ctx)
		if err != nil {
			return nil, err
		}
		for _, head := range heads {
			if !conn.Limit.AllowsFlow(head.Lane.Flow) {
				continue
			}
			cursor, place := "", 0
			for {
				wanted := max(MaxWaiting+1-len(all), 1)
				page, next, err := backlog.Due(ctx, head.Lane, time.Time{}, now.Add(farAhead), cursor, min(wanted, pageSize))
				if err != nil {
					return nil, err
				}
				for _, n := range page {
					all = append(all, waitingEvent{id: n.EventID, lane: n.Lane, since: n.DueAt, stopped: connector.Stops(conn, n.Lane), place: place})
					place++
				}
				if next == "" || len(all) > MaxWaiting {
					break
				}
				cursor = next
			}
		}
	}
	return s.withTrueAges(ctx, all)
}

// withTrueAges reads up to 500 of the events, those at the front of each lane first, and sets when
// each began to wait. It drops those that have ended since the index listed them.
func (s *Service) withTrueAges(ctx context.Context, all []waitingEvent) ([]waitingEvent, error) {
	slices.SortStableFunc(all, func(a, b waitingEvent) int { return a.place - b.place })
	ids, byID := []string{}, map[string]*waitingEvent{}
	for i := range min(len(all), maxEventsRead) {
		ids = append(ids, all[i].id)
		byID[all[i].id] = &all[i]
	}
	events, err := s.Store.Events(ctx, ids)
	for _, e := range events {
		w := byID[e.ID]
		w.since, w.revived = e.AcceptedAt, e.Revival != nil
		if w.revived {
			w.since = e.Revival.At
		}
		// A list that was cut short keeps its length, which is what shows that there are more.
		if e.Ended() && len(all) <= MaxWaiting {
			w.id = ""
		}
	}
	return slices.DeleteFunc(all, func(w waitingEvent) bool { return w.id == "" }), err
}

func backlogOf(waiting []waitingEvent, now time.Time) Backlog {
	b := Backlog{Count: Count{N: min(len(waiting), MaxWaiting), More: len(waiting) > MaxWaiting}}
	for _, label := range []string{"<10s", "<1m", "<10m", "<1h", "older"} {
		b.Ages = append(b.Ages, AgeGroup{Label: label})
	}
	for _, w := range waiting[:b.N] {
		group, _ := slices.BinarySearch(ageLimits, now.Sub(w.since)+1)
		b.Ages[group].N++
		b.Oldest = earliest(b.Oldest, w.since)
		if !w.stopped && w.lane.Rank != event.Bulk {
			b.OldestRunning = earliest(b.OldestRunning, w.since)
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
