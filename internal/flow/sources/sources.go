// Package sources holds the rules of other systems' webhooks: how each sender signs a delivery, and
// where it puts the event's type, time and ids. It does no I/O, and links neither CEL nor the HubSpot
// client, since the ingest function uses it.
//
// A route calls [Verify] and then [Read]. [Sign] plays the sender, for tests and examples. The table
// in senders.go has one entry for each kind of source, and signatures.go has the ways of signing.
package sources

import (
	"cmp"
	"net/http"
	"regexp"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
)

// Delivery is one webhook as its sender sees it.
type Delivery struct {
	// ID is the same on each retry. Stripe has it in the body instead.
	ID string
	// Type is the event's, such as orders/create or issues.opened. Stripe and Standard Webhooks have
	// it in the body instead, and so has GitHub the action after the dot.
	Type string
	// At is when it is sent.
	At   time.Time
	Body []byte
}

// Sign returns the headers with which a sender of this kind posts a delivery.
func Sign(kind config.SourceKind, secret string, d Delivery) (http.Header, error) {
	s, err := senderOf(kind)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	s.describe(header, d)
	return header, s.scheme.sign(secret, header, d)
}

// Verify checks a request's signature against its raw body. The error's text is for the sender's
// owner, and reveals nothing of the secret.
func Verify(kind config.SourceKind, secret string, header http.Header, body []byte, now time.Time) error {
	s, err := senderOf(kind)
	if err != nil {
		return err
	}
	return s.scheme.verify(secret, header, body, now)
}

var wooCommercePing = regexp.MustCompile(`^webhook_id=\d{1,20}$`)

// IsUnsignedPing reports whether a body is the one with which WooCommerce tries a new webhook's address.
func IsUnsignedPing(kind config.SourceKind, body []byte) bool {
	return kind == config.WooCommerce && wooCommercePing.Match(body)
}

// Webhook is what a verified request says.
type Webhook struct {
	// Ping is set if the sender only tries the address.
	Ping bool
	// Envelope has no ExternalID if the body holds none. A made-up one could become a record's identity.
	Envelope event.Envelope
	// Identity is the same for each repeat of a delivery, and differs between deliveries. It can hold
	// the body, so it must be hashed before it is stored.
	Identity []string
}

// UnknownType is the type of an event whose sender names none.
const UnknownType = "unknown"

// Read turns a verified request into an event of its source. No body is refused, because senders
// turn off a webhook that keeps failing. One that is no JSON object gives an unusable envelope.
func Read(source *config.Source, header http.Header, body []byte) (Webhook, error) {
	s, err := senderOf(source.Kind)
	if err != nil {
		return Webhook{}, err
	}
	doc, isObject := parseDocument(body)
	said := s.read(header, doc)
	if source.ExternalID != "" {
		said.idPaths = []string{source.ExternalID}
	}
	if said.eventType == "" || config.LabelFault(said.eventType) != "" {
		said.eventType = UnknownType
	}
	w := Webhook{
		Ping: said.ping,
		Envelope: event.Envelope{
			Source: source.Name, EventType: said.eventType, ExternalID: doc.firstID(said.idPaths), OccurredAt: said.occurredAt, Data: doc.raw,
		},
		Identity: []string{said.eventType, cmp.Or(said.deliveryID, string(body))},
	}
	if s.sharesDeliveryIDs {
		w.Identity = append(w.Identity, string(body))
	}
	if !isObject {
		w.Envelope = w.Envelope.Unusable(event.CodeBodyInvalid, "The webhook's body is not a JSON object in UTF-8. Have the sender use JSON.")
	}
	return w, nil
}
