package intake

import (
	"context"

	"spokesync/internal/event"
	"spokesync/internal/store"
)

// Again says how a job accepts work that exists already: an event from the archive, in a replay, or
// a record from HubSpot, in a load.
type Again struct {
	// Key makes it idempotent.
	Key string
	// SameConnector is set if the replay goes into the connector that first accepted the
	// work. That one has it in its archive already, and does not archive it again.
	SameConnector bool
	// Deliver lets it send mail and call the user's endpoints.
	Deliver bool
}

// AgainID is the id of the event that the work becomes.
func (in Intake) AgainID(again Again) string { return in.EventID("again", again.Key) }

// Once calls commit to save an event of the id that AgainID gives. It does nothing if the event
// exists, so a replay job may repeat a step.
func (in Intake) Once(ctx context.Context, again Again, commit func(eventID string) error) error {
	eventID := in.AgainID(again)
	return store.Retry(ctx, func() error {
		if done, err := in.Repeated(ctx, eventID, ""); done || err != nil {
			return err
		}
		return commit(eventID)
	})
}

// AcceptAgain commits a job's flow event, in the bulk lane.
func (in Intake) AcceptAgain(ctx context.Context, envelope event.Envelope, direction event.Direction, again Again) error {
	// An event that was muted in its own connector stays muted there, whatever the replay asks.
	staysMuted := envelope.Muted && again.SameConnector
	envelope.Muted = staysMuted || !again.Deliver
	return in.Once(ctx, again, func(eventID string) error {
		e, err := in.FlowEvent(eventID, Incoming{Envelope: envelope, Direction: direction, Bulk: true})
		if err != nil {
			return err
		}
		e.Unarchived = e.Unarchived && !again.SameConnector
		return in.enqueue(ctx, e)
	})
}
