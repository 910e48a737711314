package contact

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
)

// Task is what a person event asks for.
type Task string

// The tasks.
const (
	TaskFollow        Task = "follow"         // a record's address changed, or it was merged, deleted or restored
	TaskShare         Task = "share"          // one of several contacts on a record opted out; only format 1 queued these
	TaskPrivacyDelete Task = "privacy_delete" // HubSpot has erased a record
	TaskErase         Task = "erase"          // finish an erasure
	TaskFarewell      Task = "farewell"       // someone who has been erased opted out
	TaskContinue      Task = "continue"       // a change of a contact had more consequences than fit in its transaction
	TaskReview        Task = "review"         // the poll or the comparison could not process a contact
)

// IsAboutRecord reports whether the task is about whoever has a record in HubSpot, and not about one contact.
func (t Task) IsAboutRecord() bool {
	return t == TaskFollow || t == TaskShare || t == TaskPrivacyDelete
}

// Notice is the payload of a person event. It holds no address.
type Notice struct {
	Task Task `json:"task"`
	// Record is HubSpot's id for the contact, and Merged the ids that it had before.
	Record string   `json:"record,omitempty"`
	Merged []string `json:"merged,omitempty"`
	// Address is the AddressHash of the record's new address, or of the one that Reported is about.
	Address string `json:"address,omitempty"`
	// ContactKey says who it is about, if Record does not, and InHubSpot whether to erase them there too.
	ContactKey string `json:"contact_key,omitempty"`
	InHubSpot  bool   `json:"in_hubspot,omitempty"`
	// Reported is what HubSpot's timeline had for a contact that is to be reviewed.
	Reported []subscription.Reported `json:"reported,omitempty"`
	// Consequences are those that are to be continued.
	Consequences subscription.Consequences `json:"consequences,omitzero"`
}

// AddressHash stands for an address in a notice.
func (b Book) AddressHash(email string) string {
	return b.Store.Hash("notice", b.Connector.ID, strings.ToLower(email))
}

// PersonEntity is what the rows of a person event call their record.
const PersonEntity = "person"

// PersonEvent makes the event that carries a notice.
func (b Book) PersonEvent(id string, n Notice, rank event.Rank) *event.Event {
	e := &event.Event{
		ID: id, Connector: b.Connector.ID, Direction: event.Inbound, Lane: event.Lane{Rank: rank, Kind: event.KindPerson},
		Entity: PersonEntity, ExternalID: cmp.Or(n.ContactKey, n.Record), ConfigVersion: b.Connector.Version,
	}
	e.Payload, _ = json.Marshal(n) // it always encodes
	e.Accept(time.Now())
	return e
}
