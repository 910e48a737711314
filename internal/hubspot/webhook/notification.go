// Package webhook verifies and reads the notifications that HubSpot sends us: see Verify and
// Parse. It is separate from the client, so that the ingest function need not link the client
// and starts faster.
package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/config"
)

// Notification is one change in HubSpot.
type Notification struct {
	// EventID is not unique: see Identity.
	EventID  ID `json:"eventId"`
	PortalID ID `json:"portalId"`
	// AppID is the app that is being told, not the one that made the change.
	AppID ID `json:"appId"`
	// Type is such as contact.propertyChange or object.creation.
	Type         string `json:"subscriptionType"`
	ObjectTypeID string `json:"objectTypeId"`
	ObjectID     ID     `json:"objectId"`
	// LoadedFrom is set, in place of ObjectTypeID, on a record that a load has read: see Loaded.
	LoadedFrom string `json:"objectType"`
	// OccurredAt is in Unix milliseconds.
	OccurredAt int64 `json:"occurredAt"`

	PropertyName  string `json:"propertyName"`
	PropertyValue Text   `json:"propertyValue"`
	// ChangeSource is such as CRM_UI or INTEGRATION, whose SourceID is an app's id.
	ChangeSource string `json:"changeSource"`
	SourceID     Text   `json:"sourceId"`

	PrimaryObjectID ID   `json:"primaryObjectId"`
	MergedObjectIDs []ID `json:"mergedObjectIds"`
	NewObjectID     ID   `json:"newObjectId"`

	FromObjectTypeID   string `json:"fromObjectTypeId"`
	AssociationType    string `json:"associationType"`
	FromObjectID       ID     `json:"fromObjectId"`
	ToObjectID         ID     `json:"toObjectId"`
	AssociationRemoved bool   `json:"associationRemoved"`

	// Raw is the notification as HubSpot wrote it.
	Raw json.RawMessage `json:"-"`
}

// Text is a value that HubSpot sometimes writes as a string and sometimes as a number.
type Text string

// UnmarshalJSON takes any scalar.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = Text(data)
	return nil
}

// ID is one of HubSpot's numbers, in digits.
type ID = Text

// Parse reads the body of a request: a list of notifications.
func Parse(body []byte) ([]Notification, error) {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) != nil {
		return nil, errors.New("the body is not a JSON list of notifications")
	}
	notifications := make([]Notification, len(list))
	for i, raw := range list {
		var err error
		if notifications[i], err = Read(raw); err != nil {
			return nil, fmt.Errorf("notification %d: %w", i+1, err)
		}
	}
	return notifications, nil
}

// Read reads one notification. A field of an unexpected type is left empty, since refusing the
// request would also lose the other notifications in it.
func Read(raw json.RawMessage) (Notification, error) {
	var n struct {
		Notification
		// EventType is what some of HubSpot's documents call subscriptionType.
		EventType string `json:"eventType"`
	}
	_ = json.Unmarshal(raw, &n) // it fills in all that fits
	n.Type, n.Raw = cmp.Or(n.Type, n.EventType), raw
	if n.Type == "" {
		return Notification{}, errors.New("it has no subscriptionType")
	}
	return n.Notification, nil
}

// ObjectType is the kind of record that changed, such as contacts.
func (n *Notification) ObjectType() string {
	kind, _, _ := strings.Cut(n.Type, ".")
	return config.NormalType(cmp.Or(n.ObjectTypeID, n.FromObjectTypeID, n.LoadedFrom, kind))
}

// Change is what happened to it, such as propertyChange or merge.
func (n *Notification) Change() string {
	_, change, _ := strings.Cut(n.Type, ".")
	return change
}

// SpecificType is the notification's type with its kind of record, such as company.creation
// for an object.creation about a company. For a custom object, or a load, it stays as it is.
func (n *Notification) SpecificType() string {
	if kind := config.SingularType(n.ObjectType()); kind != "" && n.LoadedFrom == "" {
		return kind + "." + n.Change()
	}
	return n.Type
}

// IsPersonal reports whether the notification must be removed when its contact is erased. That
// of a deletion is kept: it holds only an id, and is how other systems learn of the erasure.
func (n *Notification) IsPersonal() bool {
	return n.ObjectType() == config.Contacts && n.Change() != "deletion" && n.Change() != "privacyDeletion"
}

// Record is the id of the record that changed.
func (n *Notification) Record() string {
	return string(cmp.Or(n.ObjectID, n.FromObjectID, n.PrimaryObjectID))
}

// Time is when it changed, or zero if HubSpot gave no time that can be stored.
func (n *Notification) Time() time.Time {
	at := time.UnixMilli(n.OccurredAt).UTC()
	if n.OccurredAt <= 0 || at.Year() > 9999 {
		return time.Time{}
	}
	return at
}

// Identity is equal for two deliveries of one notification, and for no others.
func (n *Notification) Identity() []string {
	return []string{
		string(n.PortalID), n.Type, n.ObjectTypeID, n.Record(), n.PropertyName, string(n.PropertyValue),
		n.AssociationType, string(n.ToObjectID), string(n.EventID), strconv.FormatInt(n.OccurredAt, 10),
	}
}
