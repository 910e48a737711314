package privacy

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/store"
)

// erasedText stands in a job's filter for an address. An empty filter would match every row.
const erasedText = "(erased)"

// address removes an address from the events and jobs that hold it.
func (w purger) address(ctx context.Context, email string, until time.Time) error {
	t, err := w.tenure(ctx, w.ContactKey, email, until)
	if err != nil {
		return err
	}
	return errors.Join(
		w.eachEventOfAddress(ctx, t, func(ref eventRef) error { return w.trace(ctx, ref) }),
		w.eachMention(ctx, t, func(m *store.Mention) error { return w.mention(ctx, t, m) }),
		store.Retry(ctx, func() error { return w.jobs(ctx, t) }),
	)
}

// mention takes the person out of an event that lists several, so that the others' part still
// runs. Any other event that holds the address is traced, and so emptied whole. So is one that a flow
// has traced already, since its progress and its rows may say more about them than the address.
func (w purger) mention(ctx context.Context, t tenure, m *store.Mention) error {
	var redacted bool
	err := store.Retry(ctx, func() (err error) {
		redacted, err = w.redact(ctx, t, m.EventID)
		return store.IgnoreNotFound(err)
	})
	switch {
	case err != nil:
		return err
	case redacted:
		err = w.archive.Forget(ctx, w.Connector, m.EventID, m.AcceptedAt)
	default:
		err = w.trace(ctx, eventRef{m.EventID, m.AcceptedAt})
	}
	if err != nil {
		return err
	}
	return w.Commit(ctx, store.RemoveMention(m))
}

// redact removes the items that hold an address from the lists in an event's data. It does nothing,
// and reports false, if the event or its rows would hold the address all the same.
func (w purger) redact(ctx context.Context, t tenure, eventID string) (bool, error) {
	e, err := w.eventWithPayload(ctx, eventID)
	if err != nil {
		return false, err
	}
	rows, err := w.RowsOfEvent(ctx, eventID)
	if err != nil {
		return false, err
	}
	own := addresses{t.email}
	payload, err := own.redacted(e)
	inRow := func(row *event.Row) bool { return t.isIn(row.ExternalID) || t.isIn(row.ErrorDetail) }
	if err != nil || own.areIn(payload) || own.areIn(e.Progress) || slices.ContainsFunc(rows, inRow) {
		return false, nil // a payload that cannot be read is emptied whole
	}
	if !own.areIn(e.Payload) {
		return true, nil // an earlier purge has been here
	}
	return true, w.Commit(ctx, replacePayload(e, payload))
}

func (own addresses) redacted(e *event.Event) (json.RawMessage, error) {
	envelope, err := e.Envelope()
	if err != nil {
		return nil, err
	}
	envelope.Redacted = true
	envelope.Data, err = own.withoutOwnItems(envelope.Data)
	return encode(envelope, err)
}

// jobs takes an address out of replay jobs' filters, and cancels those that still run.
func (w purger) jobs(ctx context.Context, t tenure) error {
	jobs, err := w.jobsWith(ctx, t)
	return errors.Join(err, fanout.Each(jobs, func(job *store.ReplayJob) error {
		for _, part := range typedParts(job) {
			if t.isIn(*part) {
				*part = erasedText
			}
		}
		job.Filter.OtherIDs = nil
		if job.Status == store.ReplayRunning {
			job.Status, job.EndedAt, job.Waiting = store.ReplayCancelled, event.Stamp(time.Now()), ""
		}
		return w.Commit(ctx, store.PutReplayJob(job))
	}))
}
