package event

import (
	"encoding/json"
	"fmt"
	"time"
)

// The sources that Spokesync itself gives to events.
const (
	SourceHubSpot   = "hubspot"
	SourceSpokesync = "spokesync"
)

// SubscriptionChanged is the one type of event that has the source spokesync. Flows get one for each change of consent.
const SubscriptionChanged = "subscription.changed"

// Envelope is the payload of a flow event.
type Envelope struct {
	Source     string    `json:"source"`
	EventType  string    `json:"event_type"`
	ExternalID string    `json:"external_id"`
	OccurredAt time.Time `json:"occurred_at,omitzero"`
	// Data is the user's own JSON, byte for byte.
	Data json.RawMessage `json:"data"`
	// Muted is set on a replay into another connector, which calls no endpoint of the user's.
	Muted bool `json:"muted,omitempty"`
	// OnlyFlow is set on a replay that is limited to one flow, and names that.
	OnlyFlow string `json:"only_flow,omitempty"`
	// Redacted is set once an erasure has taken a person out of the lists in Data.
	Redacted bool `json:"redacted,omitempty"`
	// Defect is set if Data stands in for a webhook's body that could not be kept. No flow then runs,
	// and the event ends as a failed row.
	Defect *Defect `json:"defect,omitempty"`
}

// Defect is why a webhook's body could not be kept, as its row will say.
type Defect struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// The codes of defects.
const (
	CodeBodyInvalid  = "body_invalid"
	CodeBodyTooLarge = "body_too_large"
	CodeBodyTooDeep  = "body_too_deep"
)

// Unusable returns the envelope with a defect in place of its data.
func (e Envelope) Unusable(code, detail string) Envelope {
	e.Data, e.Defect = json.RawMessage("{}"), &Defect{Code: code, Detail: detail}
	return e
}

// Envelope reads the payload of a flow event.
func (e *Event) Envelope() (Envelope, error) {
	var envelope Envelope
	if err := json.Unmarshal(e.Payload, &envelope); err != nil {
		return envelope, fmt.Errorf("payload of event %s: %w", e.ID, err)
	}
	return envelope, nil
}

// typeErased is the type of an event whose data has gone with the person it was about.
const typeErased = "erased"

// Scrubbed is what is left of the envelope after an erasure.
func (e Envelope) Scrubbed() Envelope {
	return Envelope{Source: e.Source, EventType: typeErased, Data: json.RawMessage("null")}
}

// IsScrubbed reports whether Scrubbed made the envelope. A user's own event may have the
// type "erased" too, but its data is always an object.
func (e Envelope) IsScrubbed() bool { return e.EventType == typeErased && string(e.Data) == "null" }
