// Package replay runs work again. There are four ways:
//
//   - one failed row's event, at once: Service.Replay, in this file;
//   - the failed rows that match a filter, as a job: rowsource.go;
//   - a time range of the archive, as a job: archivesource.go;
//   - the event of a dead letter: deadletters.go.
//
// A load (load.go) is a job too, whose source is HubSpot's records. The package also lists rows
// (rows.go) and dismisses failures (dismiss.go). Package waiting, below it, is about the events
// that have no row yet.
//
// Start reading at Service.Replay. A job is created in jobs.go, and the reconciler takes it a
// step further each minute, in step.go. The admin API and the dashboard share Service, which
// audits every change and leaves checking roles to them.
package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/consent"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform"
	"spokesync/internal/platform/ids"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
	"spokesync/internal/queue/outbox"
	"spokesync/internal/replay/archive"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// Service replays.
type Service struct {
	Store    *store.Store
	Accounts *hubspot.Accounts
	Outbox   *outbox.Outbox
	Archive  archive.Archive
	// DeadLetterQueues are needed only by the methods about dead letters.
	DeadLetterQueues map[event.Direction]platform.Queue
	Speed            retry.Speed
}

// Receipt says that an event is on its way again.
type Receipt struct {
	Status    string `json:"status" enum:"queued"`
	MessageID string `json:"message_id" doc:"Empty if the event was already on its way"`
	TraceID   string `json:"trace_id"`
	EventID   string `json:"event_id"`
	// AlreadyQueued is set if this call changed nothing.
	AlreadyQueued bool `json:"already_queued" doc:"The event was already on its way, and this call changed nothing"`
}

var (
	errUnderWay  = problem.New(problem.Conflict, "under_way", "The event is already on its way.")
	errOvertaken = problem.New(problem.Conflict, "not_replayable", "This subscription has changed since, and a replay would tell the flow otherwise.")
	errGone      = problem.New(problem.Conflict, "not_replayable", "This row's snapshot has been erased or has expired, so there is nothing to replay.")
)

// Replay runs a row's event again under the active config, and with it all of
// the event's failed rows. Force lets it past an identity guard, this once.
func (s *Service) Replay(ctx context.Context, actor string, conn *connector.Connector, rowID string, force bool) (Receipt, error) {
	row, err := s.findRow(ctx, conn, rowID)
	if err != nil {
		return Receipt{}, err
	}
	if err := checkReplayable(row, force); err != nil {
		return Receipt{}, err
	}
	if err := requireRunning(conn); err != nil {
		return Receipt{}, err
	}
	if err := s.CheckStillTrue(ctx, conn, row); err != nil {
		return Receipt{}, err
	}
	var detail string
	if force {
		detail = "forced"
	}
	revival := event.Revival{By: actor, TraceID: traceID(row.ID), Force: force}
	return s.requeue(ctx, conn, row.EventID(), revival, conn.Audit(actor, "sync_event.replay", row.ID, detail))
}

// CheckStillTrue refuses the replay of a closed change of consent that no longer stands. A dismissed one is held
// against the person's consent, since no newer event closes it.
func (s *Service) CheckStillTrue(ctx context.Context, conn *connector.Connector, row *event.Row) error {
	if row.IsOvertaken() {
		return errOvertaken
	}
	if row.Topic == "" || row.Closure == nil {
		return nil
	}
	e, err := s.Store.Event(ctx, row.EventID())
	if err != nil {
		return store.IgnoreNotFound(err) // requeue words that
	}
	envelope, _ := e.Envelope() // one that cannot be read is no change of consent
	changed, ok := contact.ChangeIn(envelope)
	if !ok {
		return nil
	}
	profile, err := s.profile(ctx, conn.ID, changed.ContactKey)
	if err == nil && (profile.Named(changed.Brand, changed.Product).Choice == consent.Subscribed) != (changed.Status == consent.Subscribed) {
		return errOvertaken
	}
	return err
}

func traceID(rowID string) string { return fmt.Sprintf("replay-%s-%.10s", rowID, ids.Random("")) }

func checkReplayable(row *event.Row, force bool) error {
	switch {
	case !row.Status.IsFailure():
		return problem.New(problem.Conflict, "not_replayable", fmt.Sprintf("This row's status is %s, and only a failure can be replayed.", row.Status))
	case !row.Replayable():
		return errGone
	case row.Status == event.Quarantined && !force:
		return problem.New(problem.Conflict, "quarantined",
			fmt.Sprintf("This row is quarantined with %s. Check its reason, then replay it with force=true (--force).", row.ErrorCode))
	}
	return nil
}

// requireRunning refuses work for a connector that would not run it.
func requireRunning(conn *connector.Connector) error {
	switch conn.Status {
	case connector.Paused:
		return problem.New(problem.Locked, "connector_paused", fmt.Sprintf("Connector %s is paused. Resume it first.", conn.ID))
	case connector.Errored:
		return problem.New(problem.Locked, "connector_error",
			fmt.Sprintf("Connector %s is in error: every breaker is open. Mend the cause, then reset a breaker or resume it.", conn.ID))
	}
	return nil
}

// requeue revives an event and sends its message at once.
func (s *Service) requeue(ctx context.Context, conn *connector.Connector, eventID string, revival event.Revival, audit store.Change) (Receipt, error) {
	receipt := Receipt{Status: "queued", TraceID: revival.TraceID, EventID: eventID}
	e, _, err := s.revive(ctx, conn, eventID, revival, event.Live, audit)
	if errors.Is(err, errUnderWay) {
		receipt.AlreadyQueued = true
		if e.Revival != nil && e.Revival.TraceID != "" {
			receipt.TraceID = e.Revival.TraceID
		}
		return receipt, nil
	} else if err != nil {
		return Receipt{}, err
	}
	sent, err := s.Outbox.Publish(ctx, e)
	if err != nil {
		return Receipt{}, fmt.Errorf("queue event %s: %w", eventID, err)
	}
	receipt.MessageID = sent[0]
	return receipt, nil
}

// revive makes an ended event due again, under the active config, and commits also with it. It
// returns the event's failed rows, as they were, which it has marked as being replayed.
func (s *Service) revive(ctx context.Context, conn *connector.Connector, eventID string, revival event.Revival, rank event.Rank, also store.Change) (e *event.Event, failed []*event.Row, err error) {
	err = store.Retry(ctx, func() error {
		e, err = s.Store.Event(ctx, eventID)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return errGone
		case err != nil:
			return err
		case !e.Ended():
			return errUnderWay
		}
		rows, err := s.Store.Rows(ctx, e.RowIDs())
		if err != nil {
			return fmt.Errorf("read the rows of event %s: %w", eventID, err)
		}
		failed = slicex.Filter(rows, (*event.Row).AwaitsReplay)
		revival.At = time.Now()
		e.Revive(revival, conn.Version, rank)
		enqueue, err := s.Store.Enqueue(ctx, e)
		if err != nil {
			return err
		}
		marks, _, err := s.Store.ChangeRows(ctx, markReplayed(e, failed[:min(len(failed), store.RowsPerTransaction)])...)
		if err != nil {
			return err
		}
		return s.Store.Commit(ctx, enqueue, also, marks)
	})
	if err != nil {
		return e, nil, err
	}
	// The event is on its way whatever becomes of this. The worker marks every row when the replay ends.
	if _, err := s.Store.SaveRows(ctx, markReplayed(e, failed[min(len(failed), store.RowsPerTransaction):])...); err != nil {
		s.Outbox.Log.WarnContext(ctx, "some rows stay open until their replay ends", "event_id", e.ID, "error", err)
	}
	return e, failed, nil
}

// markReplayed notes e's replay on each of the rows, unless a worker has noted how it ended already.
func markReplayed(e *event.Event, rows []*event.Row) []store.RowEdit {
	replay := &event.Replay{At: e.Revival.At, By: e.Revival.By, TraceID: e.Revival.TraceID}
	return slicex.Map(rows, func(row *event.Row) store.RowEdit {
		return store.EditRow(row, func(row *event.Row) bool {
			unmarked := row.Replay == nil
			row.Replay = replay
			return unmarked
		})
	})
}
