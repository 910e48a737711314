package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/store"
)

// rotation visits each lane of one rank in the due index once, in round-robin order.
// With lanes a, b, c and d, of which b had the last turn, the order is c, d, a, b.
//
// It reads one lane at a time. Usually the first lane gives a pass, and a connector
// with 500 brands should not pay for listing the others.
type rotation struct {
	backlog store.Backlog
	rank    event.Rank
	// only, if set, confines the rotation to the lanes of one kind that name a flow.
	only event.Kind
	// lastServed is the zero Lane if no lane of the rank has had a turn yet.
	lastServed event.Lane

	// current is the lane that was last visited, and zero before the first.
	current event.Lane
	// wrapped is set once the rotation has gone from the end of the rank back to its start.
	wrapped bool
}

// nextDue returns the next lane that has an event due, if there is one left.
func (r *rotation) nextDue(ctx context.Context, now time.Time) (lane event.Lane, found bool, err error) {
	for {
		earliest, err := r.next(ctx)
		if err != nil {
			return event.Lane{}, false, fmt.Errorf("find the next lane of rank %c: %w", r.rank, err)
		}
		if earliest == nil {
			return event.Lane{}, false, nil
		}
		r.current = earliest.Lane
		if !earliest.DueAt.After(now) {
			return earliest.Lane, true, nil
		}
	}
}

// next returns the earliest event of the lane after current, or nil at the rotation's end.
func (r *rotation) next(ctx context.Context) (*store.DueEntry, error) {
	if !r.wrapped {
		// The first leg goes from after lastServed to the end of the rank.
		earliest, err := r.after(ctx, cmp.Or(r.current, r.lastServed))
		beganAtStart := r.lastServed == event.Lane{}
		if earliest != nil || err != nil || beganAtStart {
			return earliest, err
		}
		r.current, r.wrapped = event.Lane{}, true
	}
	// The second leg goes from the start of the rank up to and including lastServed.
	earliest, err := r.after(ctx, r.current)
	if earliest == nil || earliest.Lane.String() > r.lastServed.String() {
		return nil, err
	}
	return earliest, nil
}

// after returns the earliest event of the lane that follows lane, or of the first if lane is zero.
func (r *rotation) after(ctx context.Context, lane event.Lane) (*store.DueEntry, error) {
	if r.only == "" {
		return r.backlog.NextLane(ctx, r.rank, lane)
	}
	earliest, err := r.backlog.NextLane(ctx, r.rank, cmp.Or(lane, event.Lane{Rank: r.rank, Kind: r.only}))
	if earliest == nil || earliest.Lane.Kind != r.only {
		return nil, err
	}
	return earliest, nil
}
