package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"spokesync/internal/event"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
)

// RowsPerTransaction leaves room for four more writes. A row takes up to four: itself, its
// cause's count, its entry under its record, and the note to archive its event.
const RowsPerTransaction = 24

// RowEdit is a row to be written. Every row is written through one, which is what keeps the counts
// of open failures exact.
type RowEdit struct {
	id string
	// stored is the row as it was last read, and nil if there was none.
	stored *event.Row
	// result returns what to write in place of the stored row, or nil to leave that alone.
	result func(stored *event.Row) *event.Row
}

// NewRow writes a row, over any of its id that an attempt left before it crashed.
func NewRow(row *event.Row) RowEdit {
	return RowEdit{id: row.ID, result: func(*event.Row) *event.Row { return row }}
}

// EditRow changes a row that has been read. change is given a copy, and reports whether it changed
// that. It may be called several times, and with a newer copy after a conflict.
func EditRow(row *event.Row, change func(*event.Row) bool) RowEdit {
	return RowEdit{id: row.ID, stored: row, result: func(stored *event.Row) *event.Row {
		if stored == nil {
			return nil
		}
		if changed := *stored; change(&changed) {
			return &changed
		}
		return nil
	}}
}

// affectsCounts reports whether the edit opens or closes a failure.
func (edit RowEdit) affectsCounts() bool {
	result := edit.result(edit.stored)
	return result != nil && (result.Open() || edit.stored != nil && edit.stored.Counted)
}

// ChangeRows prepares up to RowsPerTransaction edits of one connector's rows, with what they do to
// its counts. It also returns how many of the edits change anything.
func (s *Store) ChangeRows(ctx context.Context, edits ...RowEdit) (all Change, changed int, _ error) {
	var closed, opened []*event.Row
	for _, edit := range edits {
		row := edit.result(edit.stored)
		if row == nil {
			continue
		}
		changed++
		row.Revision, row.Counted = 0, row.Open()
		if edit.stored != nil {
			row.Revision = edit.stored.Revision
			if edit.stored.Counted {
				closed = append(closed, edit.stored)
			}
			if err := s.noteReplaced(ctx, row, edit.stored); err != nil {
				return Change{}, 0, err
			}
		}
		if row.Counted {
			opened = append(opened, row)
		}
		all = Join(all, s.rows().Put(row))
		if row.Unarchived {
			all = Join(all, unarchivedEvents.Put(&UnarchivedEvent{Connector: row.Connector, EventID: row.EventID()}))
		}
	}
	counts, err := s.countFailures(ctx, closed, opened)
	return Join(all, counts, s.listUnderRecords(closed, opened)), changed, err
}

// SaveRows makes any number of edits of one connector's rows, and returns how many changed anything.
func (s *Store) SaveRows(ctx context.Context, edits ...RowEdit) (changed int, _ error) {
	var errs []error
	for _, batch := range s.saveRows(ctx, edits) {
		changed, errs = changed+batch.changed, append(errs, batch.err)
	}
	return changed, errors.Join(errs...)
}

// rowBatch is the edits of one write to the table, and what became of them.
type rowBatch struct {
	edits   []RowEdit
	changed int
	err     error
}

// saveRows writes most rows singly and side by side. Those that open or close a failure share their
// counts, and would conflict with each other, so they go in transactions, one after another.
func (s *Store) saveRows(ctx context.Context, edits []RowEdit) []*rowBatch {
	counted, plain := slicex.Partition(edits, RowEdit.affectsCounts)
	batches := slicex.Map(plain, func(edit RowEdit) *rowBatch { return &rowBatch{edits: []RowEdit{edit}} })
	fanout.Run(fanout.TableCalls, batches, func(batch *rowBatch) { s.commitRows(ctx, batch) })
	for chunk := range slices.Chunk(counted, RowsPerTransaction) {
		batch := &rowBatch{edits: chunk}
		s.commitRows(ctx, batch)
		batches = append(batches, batch)
	}
	return batches
}

func (s *Store) commitRows(ctx context.Context, batch *rowBatch) {
	batch.err = Retry(ctx, func() error {
		change, changed, err := s.ChangeRows(ctx, batch.edits...)
		if err == nil {
			err = s.Commit(ctx, change)
		}
		if err == nil {
			batch.changed = changed
		} else if errors.Is(err, ErrConflict) {
			return cmp.Or(s.reread(ctx, batch.edits), err)
		}
		return err
	})
}

// reread brings the edits' stored rows up to date.
func (s *Store) reread(ctx context.Context, edits []RowEdit) error {
	rows, err := s.Rows(ctx, slicex.Map(edits, func(edit RowEdit) string { return edit.id }))
	for i := range edits {
		edits[i].stored = nil
		if at := slices.IndexFunc(rows, func(row *event.Row) bool { return row.ID == edits[i].id }); at >= 0 {
			edits[i].stored = rows[at]
		}
	}
	return err
}
