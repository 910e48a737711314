package intake

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
)

const (
	// MaxBatchEvents is how many events one batch may hold.
	MaxBatchEvents = 500
	// MaxBatchBytes limits a batch's body. A Lambda function can be given 6 MB, and the gateway's
	// encoding adds up to a third.
	MaxBatchBytes = 4 << 20
)

// Batch is many events in one request. Each is read by itself, so that a bad one refuses no other.
type Batch struct {
	Events []json.RawMessage `json:"events"`
	// Bulk makes the events give way to live ones.
	Bulk bool `json:"bulk,omitempty"`
}

// ParseBatch reads a batch, but not yet its events.
func ParseBatch(body []byte) (Batch, error) {
	var batch Batch
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	switch {
	case !json.Valid(body), decoder.Decode(&batch) != nil, batch.Events == nil:
		return Batch{}, problem.New(problem.Invalid, "invalid_json", `The body must be one JSON object with a list "events" and, if you like, "bulk": true. It takes no other field.`)
	case len(batch.Events) > MaxBatchEvents:
		return Batch{}, problem.New(problem.TooLarge, "too_many_events", fmt.Sprintf("The batch has %d events. Send at most %d at a time.", len(batch.Events), MaxBatchEvents))
	}
	return batch, nil
}

// BatchResult is what became of one event of a batch. A *problem.Problem in Err refuses the event for
// good. After any other error it should be sent again.
type BatchResult struct {
	Receipt
	Err error
}

// ErrNotTried is the result of an event that the batch had no time for, or that must wait for an
// earlier one of its record.
var ErrNotTried = errors.New("the event was not tried")

// AcceptBatch stores a batch's events, and returns a result for each, in order. Records are stored side
// by side, and each one's events in the batch's order. It begins no event after the deadline.
func (in Intake) AcceptBatch(ctx context.Context, batch Batch, deadline time.Time) []BatchResult {
	results, incoming := make([]BatchResult, len(batch.Events)), make([]Incoming, len(batch.Events))
	for i, raw := range batch.Events {
		incoming[i], results[i].Err = ParseBatchEvent(raw)
		incoming[i].Bulk = batch.Bulk
	}
	fanout.Run(fanout.TableCalls, byRecord(incoming, results), func(positions []int) {
		// Once an event has to be sent again, storing a later one would put the two out of order.
		blocked := false
		for _, i := range positions {
			if blocked || time.Now().After(deadline) {
				results[i].Err = ErrNotTried
				continue
			}
			receipt, err := in.Accept(ctx, incoming[i])
			results[i] = BatchResult{Receipt: receipt, Err: err}
			_, refused := errors.AsType[*problem.Problem](err)
			blocked = err != nil && !refused
		}
	})
	return results
}

// byRecord groups the positions of the events that could be read by their source and external id.
func byRecord(incoming []Incoming, results []BatchResult) [][]int {
	var read []int
	for i := range incoming {
		if results[i].Err == nil {
			read = append(read, i)
		}
	}
	return slicex.Group(read, func(i int) [2]string { return [2]string{incoming[i].Envelope.Source, incoming[i].Envelope.ExternalID} })
}

// ParseBatchEvent reads one event of a batch. It is as [ParseEvent] takes it, with an optional idempotency_key.
func ParseBatchEvent(raw []byte) (Incoming, error) {
	if len(raw) > MaxEventBytes {
		return Incoming{}, problem.New(problem.TooLarge, "too_large", fmt.Sprintf("The event is over the limit of %d KB.", MaxEventBytes>>10))
	}
	p, err := newEnvelopeParser(raw, batchEventFields)
	if err != nil {
		return Incoming{}, err
	}
	key, _ := p.text(idempotencyKeyField)
	if len(key) > MaxIdempotencyKeyBytes {
		p.faults.Add(idempotencyKeyField, fmt.Sprintf("is longer than %d bytes", MaxIdempotencyKeyBytes))
	}
	envelope, err := p.envelope()
	if err == nil {
		err = refuseReserved(envelope.Source)
	}
	return Incoming{Envelope: envelope, Direction: event.Inbound, IdempotencyKey: key}, err
}
