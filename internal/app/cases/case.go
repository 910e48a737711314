// Package cases is the command spokesync config test. It runs a user's test cases through the real
// handlers, each on a fresh table and sandbox, without a socket or a real secret.
//
// Start at [Case], which is the format, and [Runner.Run]. load.go and check.go read and check the
// files. world.go runs the system, account.go fills its HubSpot account, endpoints.go stands in for
// the user's endpoints, and send.go plays the events. expect.go and compare.go find the differences.
package cases

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"spokesync/internal/event"
)

// Case is one test of a config.
type Case struct {
	Name    string   `json:"name"`
	HubSpot Account  `json:"hubspot"`
	Events  []Event  `json:"events"`
	Answers []Answer `json:"answers"`
	Expect  Expected `json:"expect"`

	// File is where the case was read from.
	File string `json:"-"`
}

// Account is what HubSpot holds before the first event, beside all that the config refers to.
type Account struct {
	Properties []Property `json:"properties"`
	Records    []Record   `json:"records"`
	Links      []Link     `json:"links"`
}

// Property adds a property to the account, or gives one a type other than text.
type Property struct {
	Entity  string   `json:"entity"`
	Name    string   `json:"name"`
	Type    string   `json:"type"`
	Options []string `json:"options"`
	// Multiple lets it hold several of its options.
	Multiple bool `json:"multiple"`
}

// RecordName is an entity and the value of its identity: order/1001. Where a record has no such
// value, or is known by HubSpot's id, the second part is a name that only the case uses.
type RecordName string

func (n RecordName) split() (entity, identity string) {
	entity, identity, _ = strings.Cut(string(n), "/")
	return entity, identity
}

// Record is a record that a person made.
type Record struct {
	Record RecordName `json:"record"`
	// WithoutIdentity leaves the identity property empty, as on a record that no flow has met.
	WithoutIdentity bool              `json:"without_identity"`
	Properties      map[string]string `json:"properties"`
	// ChangedAt says when a person last changed a property. The others are older than any event.
	ChangedAt map[string]Time `json:"changed_at"`
}

// Link is a link that a person made.
type Link struct {
	From  RecordName `json:"from"`
	To    RecordName `json:"to"`
	Label string     `json:"label"`
}

// Event is one thing that happens. It has one of Source, Edit and Subscription.
type Event struct {
	Source     string `json:"source"`
	EventType  string `json:"event_type"`
	ExternalID string `json:"external_id"`
	OccurredAt Time   `json:"occurred_at"`
	// DeliveryID is a webhook's id, or the Event API's idempotency key.
	DeliveryID string `json:"delivery_id"`
	// Data is a webhook's whole body. Load fills it from File, if that is given.
	Data json.RawMessage `json:"data"`
	File string          `json:"file"`
	// Record is what a notification from HubSpot is about.
	Record RecordName `json:"record"`

	// Edit is a record whose Properties a person changes in HubSpot, which then notifies us.
	Edit       RecordName        `json:"edit"`
	Properties map[string]string `json:"properties"`

	// Subscription is the body that a site's server sends.
	Subscription json.RawMessage `json:"subscription"`
}

// Answer is what an endpoint says to the calls whose URL starts with URL.
type Answer struct {
	URL    string          `json:"url"`
	Method string          `json:"method"`
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body"`
	// Times is how many calls it answers. Zero is all.
	Times int `json:"times"`
}

// Expected is what must be so once every event has ended.
type Expected struct {
	Records []ExpectedRecord `json:"records"`
	// Counts is how many records each entity's object type has.
	Counts map[string]int  `json:"counts"`
	Links  []ExpectedLinks `json:"links"`
	// Calls is nil if they are not checked. Otherwise it lists them all.
	Calls *[]Call `json:"calls"`
	Rows  []Row   `json:"rows"`
}

// ExpectedRecord is a record with at least these properties. An empty value expects none.
type ExpectedRecord struct {
	Record     RecordName        `json:"record"`
	Absent     bool              `json:"absent"`
	Properties map[string]string `json:"properties"`
}

// ExpectedLinks lists all the records of the entity To that a record is linked to, or all that are
// linked with Label.
type ExpectedLinks struct {
	From  RecordName `json:"from"`
	To    string     `json:"to"`
	Label string     `json:"label"`
	IDs   *[]string  `json:"ids"`
}

// Call is a request to an endpoint. In one that is expected, what is left out may be anything.
type Call struct {
	Method string `json:"method"`
	// URL has no query.
	URL     string            `json:"url"`
	Query   map[string]string `json:"query"`
	Headers map[string]string `json:"headers"`
	Body    json.RawMessage   `json:"body"`
}

// Row is an expected sync event. What is left out may be anything.
type Row struct {
	Status     event.Status `json:"status"`
	Code       string       `json:"code"`
	Flow       string       `json:"flow"`
	Entity     string       `json:"entity"`
	ExternalID string       `json:"external_id"`
}

// Time is a moment as a case writes it.
type Time struct{ time.Time }

// UnmarshalJSON takes a time with its zone, or a day in UTC.
func (t *Time) UnmarshalJSON(data []byte) (err error) {
	text := strings.ToUpper(strings.Replace(strings.Trim(string(data), `" `), " ", "T", 1))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04Z07:00", time.DateOnly} {
		if t.Time, err = time.Parse(layout, text); err == nil {
			return nil
		}
	}
	return errors.New("must be a time with its zone, such as 2026-03-31T09:30:00Z, or a day such as 2026-03-31")
}
