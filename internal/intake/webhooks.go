package intake

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"spokesync/internal/event"
	"spokesync/internal/store"
)

// maxWebhookBytes limits the body of a source's webhook. It is above MaxEventBytes because the sender
// cannot be asked for less: a shop's order of a few hundred lines is past that.
const maxWebhookBytes = 1 << 20

// AcceptWebhook stores the event that a source's webhook became, unless a delivery of the same
// identity was stored before. Their bodies are not compared, since a retry may differ from the first try.
//
// An event past a limit is stored as unusable, where the Event API would refuse it. The sender could
// not mend it, and turns off a webhook that keeps failing.
func (in Intake) AcceptWebhook(ctx context.Context, envelope event.Envelope, identity []string) (Receipt, error) {
	id := in.EventID(append([]string{"webhook", envelope.Source}, identity...)...)
	return in.accept(ctx, id, Incoming{Envelope: withinLimits(envelope), Direction: event.Inbound}, repeatCheck{wanted: true})
}

func withinLimits(envelope event.Envelope) event.Envelope {
	if len(envelope.ExternalID) > MaxExternalIDBytes {
		envelope.ExternalID = ""
	}
	if tooDeep(envelope.Data) {
		return envelope.Unusable(event.CodeBodyTooDeep, fmt.Sprintf("The webhook's body is nested more than %d deep, and was not kept.", maxDepth))
	}
	// Spacing is not stored, so it does not count. Stripe indents its bodies.
	var stored bytes.Buffer
	if json.Compact(&stored, envelope.Data) == nil && (stored.Len() > maxWebhookBytes || !store.PayloadFits(stored.Bytes())) {
		return envelope.Unusable(event.CodeBodyTooLarge, fmt.Sprintf(
			"The webhook's body has %d KB, and was not kept. The limit is %d KB, and less for a body that compresses badly. Send the fields that the flow needs to the Event API.",
			(stored.Len()+1023)>>10, maxWebhookBytes>>10))
	}
	return envelope
}
