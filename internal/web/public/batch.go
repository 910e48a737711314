package public

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"spokesync/internal/intake"
	"spokesync/internal/problem"
	"spokesync/internal/web/api"
)

const (
	// batchStarts is how long a batch begins events, and batchEnds how long it waits for those it
	// has begun. The ingest function has 15 seconds, and must answer even if the table is slow.
	batchStarts = 8 * time.Second
	batchEnds   = 12 * time.Second
)

// BatchReceipt is the answer to a batch of events.
type BatchReceipt struct {
	Accepted int           `json:"accepted"`
	Refused  int           `json:"refused"`
	Retry    int           `json:"retry" doc:"How many events must be sent again"`
	Results  []BatchResult `json:"results" doc:"One for each event, in the batch's order"`
}

// BatchResult is the answer to one event of a batch.
type BatchResult struct {
	Status   BatchStatus      `json:"status" enum:"accepted,refused,retry"`
	EventID  string           `json:"event_id,omitempty"`
	Replayed bool             `json:"replayed,omitempty" doc:"True if this event had been accepted before"`
	Error    *problem.Problem `json:"error,omitempty" doc:"Why it was not accepted"`
}

// BatchStatus says what the sender should do about an event.
type BatchStatus string

// An event is stored, or must be mended, or must be sent again as it is.
const (
	BatchAccepted BatchStatus = "accepted"
	BatchRefused  BatchStatus = "refused"
	BatchRetry    BatchStatus = "retry"
)

func (a *API) acceptBatch(w http.ResponseWriter, r *http.Request) error {
	in, err := a.eventIntake(r)
	if err != nil {
		return err
	}
	receipt, err := AcceptBatch(w, r, in, a.Log)
	if err != nil {
		return err
	}
	api.JSON(w, http.StatusOK, receipt)
	return nil
}

// AcceptBatch reads the batch in a request, and stores its events. An error is the whole batch's.
func AcceptBatch(w http.ResponseWriter, r *http.Request, in intake.Intake, log *slog.Logger) (BatchReceipt, error) {
	deadline := time.Now().Add(batchStarts)
	ctx, cancel := context.WithTimeout(r.Context(), batchEnds)
	defer cancel()
	body, err := ReadBody(w, r, intake.MaxBatchBytes)
	if err != nil {
		return BatchReceipt{}, err
	}
	batch, err := intake.ParseBatch(body)
	if err != nil {
		return BatchReceipt{}, err
	}
	receipt := BatchReceipt{Results: []BatchResult{}}
	var failure error
	for _, result := range in.AcceptBatch(ctx, batch, deadline) {
		receipt.add(result)
		if _, refused := errors.AsType[*problem.Problem](result.Err); result.Err != nil && !refused && !errors.Is(result.Err, intake.ErrNotTried) {
			failure = result.Err
		}
	}
	if failure != nil {
		log.ErrorContext(ctx, "part of a batch was not stored", "events", receipt.Retry, "error", api.InRoute(r, failure))
	}
	return receipt, nil
}

func (b *BatchReceipt) add(result intake.BatchResult) {
	var answer BatchResult
	switch refusal, refused := errors.AsType[*problem.Problem](result.Err); {
	case result.Err == nil:
		b.Accepted++
		answer = BatchResult{Status: BatchAccepted, EventID: result.EventID, Replayed: result.Replayed}
	case refused:
		b.Refused++
		answer = BatchResult{Status: BatchRefused, Error: refusal}
	default:
		b.Retry++
		answer = BatchResult{Status: BatchRetry, Error: problem.New(problem.Unavailable, "unavailable",
			"Spokesync could not finish this event. Send it again, before any later event of its record.")}
	}
	b.Results = append(b.Results, answer)
}
