package webhook

import "encoding/json"

// Loaded is the data of an event that a load has made of a record. It is written so that Read takes
// it for a notification about that record. The event then waits in the record's line, and is traced
// and erased with its contact. It names no change and no app, so it is never taken for an echo.
type Loaded struct {
	// Type is <entity>.loaded.
	Type       string      `json:"subscriptionType"`
	ObjectType string      `json:"objectType"`
	ObjectID   json.Number `json:"objectId"`
	// Properties has nil for one that is not set.
	Properties map[string]*string `json:"properties"`
}
