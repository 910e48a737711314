package replay

import (
	"context"
	"slices"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/store"
)

// rowSource replays the open rows of a filter. It goes oldest first, so that the
// events of one record join their line in the order that they failed.
type rowSource struct {
	*Service
	conn *connector.Connector
	job  *store.ReplayJob
}

// excludes reports whether the job leaves a row out: a quarantined one needs force.
func (r *rowSource) excludes(row *event.Row) bool {
	return row.Status == event.Quarantined && !r.job.Force
}

func (r *rowSource) count(ctx context.Context) error {
	rows, next, err := r.Store.OldestRows(ctx, r.conn.ID, r.job.Filter, r.job.CountCursor, 1000)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if r.excludes(row) {
			r.job.Quarantined++
		} else {
			r.job.Total++
		}
	}
	r.job.CountCursor, r.job.Counted = next, next == ""
	return nil
}

func (r *rowSource) next(ctx context.Context, limit int) ([]batch, string, error) {
	rows, next, err := r.Store.OldestRows(ctx, r.conn.ID, r.job.Filter, r.job.Cursor, max(limit, 100))
	rows = slices.DeleteFunc(rows, r.excludes)
	// An event's rows lie side by side, and are replayed together.
	rows = slices.CompactFunc(rows, func(a, b *event.Row) bool { return a.EventID() == b.EventID() })
	batches := make([]batch, len(rows))
	for i, row := range rows {
		batches[i] = alone(store.RowPosition(row), func(ctx context.Context) (string, int, error) { return r.replay(ctx, row) })
	}
	return batches, next, err
}

// replay revives a row's event, and returns its id and how many of the job's rows that covers.
func (r *rowSource) replay(ctx context.Context, row *event.Row) (string, int, error) {
	revival := event.Revival{By: r.job.CreatedBy, TraceID: traceID(row.ID), Force: r.job.Force}
	_, failed, err := r.revive(ctx, r.conn, row.EventID(), revival, event.Bulk, store.Change{})
	counted := slices.DeleteFunc(failed, func(row *event.Row) bool { return r.excludes(row) || !r.job.Filter.Matches(row) })
	return row.EventID(), len(counted), err
}
