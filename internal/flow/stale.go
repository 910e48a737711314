package flow

import (
	"context"
	"errors"
	"slices"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/store"
)

// version returns what orders this event among the other events of a record.
func (j *job) version() store.Applied {
	return store.Applied{EventID: j.event.ID, Line: j.event.Line, OccurredAt: j.envelope.OccurredAt, AcceptedAt: j.event.AcceptedAt}
}

// timeOf is when an event occurred or, if its sender did not say, when it was accepted.
func timeOf(v store.Applied) time.Time {
	if v.OccurredAt.IsZero() {
		return v.AcceptedAt
	}
	return v.OccurredAt
}

// sortByTime puts the targets of older events first.
func sortByTime(targets []*target) {
	slices.SortStableFunc(targets, func(a, b *target) int { return timeOf(a.job.version()).Compare(timeOf(b.job.version())) })
}

// isFutureDated reports whether an event claims to have occurred over five minutes after we
// accepted it.
func isFutureDated(v store.Applied) bool {
	return v.OccurredAt.After(v.AcceptedAt.Add(event.ClockTolerance))
}

// isStale reports whether event v is older than the last one that was applied to a record, so
// that writing it would undo newer data. If either has an occurred_at, the times decide.
// Otherwise, or on a tie, the order of arrival does.
func isStale(v, last store.Applied, replayed bool) bool {
	if last.EventID == "" || last.EventID == v.EventID {
		return false
	}
	if isFutureDated(last) && !isFutureDated(v) {
		// One event with a mistyped year must not make every later one stale.
		last.OccurredAt = time.Time{}
	}
	dated := !v.OccurredAt.IsZero() || !last.OccurredAt.IsZero()
	if order := timeOf(v).Compare(timeOf(last)); dated && order != 0 {
		return order < 0
	}
	// Events of one line run in their order of arrival, which is more exact than the clocks
	// of two instances. A replay joins its line at the back, so only its time can tell.
	if replayed {
		return !v.AcceptedAt.After(last.AcceptedAt)
	}
	return v.Line != last.Line && v.AcceptedAt.Before(last.AcceptedAt)
}

func (j *job) isStale(last store.Applied) bool {
	return isStale(j.version(), last, j.event.Revival != nil)
}

// markApplied stores j as the newest event that was applied to a record, unless a newer one is
// stored already. last is the stored value as the caller read it, and is read again after a
// conflict.
func (p *pass) markApplied(ctx context.Context, record string, j *job, last store.Applied) error {
	return store.Retry(ctx, func() error {
		if last.EventID == j.event.ID || j.isStale(last) {
			return nil
		}
		next := j.version()
		next.Record, next.Revision = record, last.Revision
		err := p.Store.Commit(ctx, store.PutApplied(&next))
		if errors.Is(err, store.ErrConflict) {
			found, readErr := p.Store.LastApplied(ctx, record)
			if readErr != nil {
				return readErr
			}
			last = found[record]
		}
		return err
	})
}
