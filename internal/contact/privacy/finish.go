package privacy

import (
	"context"
	"encoding/json"
	"slices"

	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/queue/worker"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

func progressOf(e *event.Event) (progress contact.FarewellProgress, err error) {
	if len(e.Progress) > 0 {
		if err := json.Unmarshal(e.Progress, &progress); err != nil {
			return progress, event.WorkerFault(err.Error())
		}
	}
	return progress, nil
}

// FinishErasure purges again once no pass can write about the person any more,
// and then deletes them in HubSpot if that was asked for, or else writes their last opt-outs.
func (s *Service) FinishErasure(ctx context.Context, book contact.Book, client *hubspot.Client, e *event.Event, n contact.Notice) (worker.Skip, error) {
	progress, err := progressOf(e)
	if err != nil {
		return worker.Skip{}, err
	}
	erasure, err := s.purgeForGood(ctx, book, e, progress, n.ContactKey)
	if err != nil {
		return worker.Skip{}, err
	}
	if !n.InHubSpot {
		return worker.Skip{}, sayFarewell(ctx, book, client, e, progress, erasure.Record)
	}
	spared, err := deletion{book: book, client: client, erasure: erasure, repeated: e.AcceptedAt.After(erasure.At)}.run(ctx, progress.Email)
	if err != nil {
		return worker.Skip{}, reworded(err, "has not deleted them")
	}
	if spared {
		return skipRecordKept, sayFarewell(ctx, book, client, e, progress, erasure.Record)
	}
	// A record that they had left behind is still there if it has been given another address.
	progress.Email = ""
	return worker.Skip{}, sayFarewell(ctx, book, client, e, progress, "")
}

var skipRecordKept = worker.Skip{
	Code: "record_kept", Detail: "The person is erased here. A record of theirs in HubSpot is someone else's now, so it was kept, and may still hold their address.",
}

// purgeForGood returns contact.ErrBusy until the passes have ended that were running when the event first ran.
func (s *Service) purgeForGood(ctx context.Context, book contact.Book, e *event.Event, progress contact.FarewellProgress, key string) (*store.Erasure, error) {
	running, err := s.runningPasses(ctx, e.Connector)
	if err != nil {
		return nil, err
	}
	if !progress.Looked {
		progress.Looked, progress.Passes = true, running
		progress.Save(e)
		return nil, contact.ErrBusy // also if there are none, for the indexes to catch up
	}
	if slices.ContainsFunc(running, func(pass string) bool { return slices.Contains(progress.Passes, pass) }) {
		return nil, contact.ErrBusy
	}
	erasure, err := s.Store.Erasure(ctx, e.Connector, key)
	if err != nil {
		return nil, err
	}
	return erasure, s.purge(ctx, book, erasure, true)
}

// reworded replaces HubSpot's own words, which may quote the address.
func reworded(err error, undone string) error {
	fault := *retry.FaultOf(err)
	fault.Detail = "The person is erased here, but HubSpot " + undone + ". Mend the cause, then replay this."
	return &fault
}

func (s *Service) runningPasses(ctx context.Context, connector string) ([]string, error) {
	var passes []string
	for _, direction := range event.Directions {
		turns, err := s.Store.Turns(ctx, connector, direction)
		if err != nil {
			return nil, err
		}
		for _, pass := range turns.Running {
			passes = append(passes, pass.ID)
		}
	}
	return passes, nil
}
