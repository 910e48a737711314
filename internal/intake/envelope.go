package intake

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/problem"
)

const (
	// MaxEventBytes limits the body of an event.
	MaxEventBytes = 256 << 10
	// MaxExternalIDBytes leaves room for any address.
	MaxExternalIDBytes = 255
	maxDepth           = 64
	// maxUnknownFields is how many unknown fields one answer names.
	maxUnknownFields = 10
)

var envelopeFields = []string{"source", "event_type", "external_id", "occurred_at", "data"}

// An event of a batch has no header, so its key is a field.
const idempotencyKeyField = "idempotency_key"

var batchEventFields = append(slices.Clone(envelopeFields), idempotencyKeyField)

// ParseEvent reads the body that a user sends to the Event API. It refuses the sources
// "hubspot" and "spokesync", whose events would run the outbound flows.
func ParseEvent(body []byte) (event.Envelope, error) {
	envelope, err := ParseEnvelope(body)
	if err == nil {
		err = refuseReserved(envelope.Source)
	}
	return envelope, err
}

func refuseReserved(source string) error {
	if directionOf(strings.ToLower(source)) == event.Inbound {
		return nil
	}
	return problem.Fields{"source": source + " is kept for events that Spokesync makes: name your own system"}.Err(problem.Invalid, "reserved_source")
}

// ParseEnvelope reads an event of any source.
func ParseEnvelope(body []byte) (event.Envelope, error) {
	p, err := newEnvelopeParser(body, envelopeFields)
	if err != nil {
		return event.Envelope{}, err
	}
	return p.envelope()
}

// newEnvelopeParser splits a body into its fields, and notes a fault for those that are not known.
func newEnvelopeParser(body []byte, known []string) (envelopeParser, error) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	var fields map[string]json.RawMessage
	switch {
	case tooDeep(body):
		return envelopeParser{}, problem.New(problem.Invalid, "too_deep", fmt.Sprintf("The body is nested more than %d deep. Flatten it.", maxDepth))
	case !utf8.Valid(body):
		return envelopeParser{}, problem.New(problem.Invalid, "invalid_json", "The body is not UTF-8 text. Send it as UTF-8.")
	case json.Unmarshal(body, &fields) != nil || fields == nil:
		return envelopeParser{}, problem.New(problem.Invalid, "invalid_json", "The body must be one JSON object with source, event_type, external_id and data.")
	}
	p := envelopeParser{fields, problem.Fields{}}
	for name := range fields {
		if !slices.Contains(known, name) && len(p.faults) < maxUnknownFields {
			p.faults.Add(fmt.Sprintf("%.100s", name), fmt.Sprintf("unknown field; the nearest is %q, and your own fields go in data", config.Nearest(name, known)))
		}
	}
	return p, nil
}

func (p envelopeParser) envelope() (event.Envelope, error) {
	envelope := event.Envelope{
		Source: p.name("source", config.MaxLabelBytes), EventType: p.name("event_type", config.MaxLabelBytes),
		ExternalID: p.name("external_id", MaxExternalIDBytes), OccurredAt: p.time("occurred_at"), Data: p.data(),
	}
	return envelope, p.faults.Err(problem.Invalid, "invalid_request")
}

// tooDeep reports whether the body nests more than maxDepth levels. It is false for
// invalid JSON, which ParseEnvelope refuses with a message of its own.
func tooDeep(body []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	for depth := 0; depth <= maxDepth; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return false
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
	return true
}

type envelopeParser struct {
	fields map[string]json.RawMessage
	faults problem.Fields
}

// text reads a string, or a number's digits.
func (p envelopeParser) text(field string) (text string, ok bool) {
	raw := p.fields[field]
	if raw == nil || json.Unmarshal(raw, &text) == nil {
		return strings.TrimSpace(text), true
	}
	var digits json.Number
	if json.Unmarshal(raw, &digits) != nil {
		p.faults.Add(field, "must be text")
		return "", false
	}
	return digits.String(), true
}

// name reads a required text of up to most bytes.
func (p envelopeParser) name(field string, most int) string {
	text, ok := p.text(field)
	if ok && text == "" {
		p.faults.Add(field, "is required")
	} else if len(text) > most {
		p.faults.Add(field, fmt.Sprintf("is longer than %d bytes", most))
	}
	return text
}

// time reads an optional time. It must have a zone: a guess could put a record's events in the wrong order.
func (p envelopeParser) time(field string) time.Time {
	text, _ := p.text(field)
	normalised := strings.ToUpper(dateThenSpace.ReplaceAllString(text, "${1}T"))
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, normalised); err == nil && event.IsStorable(t) {
			return t.UTC()
		}
	}
	if text != "" {
		p.faults.Add(field, "must be a time with its zone, such as 2026-03-31T09:30:00Z")
	}
	return time.Time{}
}

// timeLayouts are RFC 3339 and the other ways in which databases and languages write a zone.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05 Z0700"}

// dateThenSpace finds a space where RFC 3339 has its T.
var dateThenSpace = regexp.MustCompile(`^([\d-]{10}) `)

func (p envelopeParser) data() json.RawMessage {
	data := cmp.Or(string(p.fields["data"]), "null")
	if data == "null" {
		return json.RawMessage("{}")
	}
	if data[0] != '{' {
		p.faults.Add("data", "must be a JSON object, not a list or JSON inside a string")
	}
	return p.fields["data"]
}
