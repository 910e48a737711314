// Package privacy answers a person's requests to see all that is kept about them, to be unsubscribed, and to be erased.
//
// holdings.go and events.go gather what is a person's, by the ways of find.go, and remainders.go what else may
// hold their address. export.go shows that, and erase.go has purge.go remove it.
package privacy

import (
	"context"
	"encoding/json"
	"time"

	"spokesync/internal/contact/lookup"
	"spokesync/internal/store"
)

// Service exports and erases people.
type Service struct {
	Store   *store.Store
	Lookup  *lookup.Service
	Archive Archive
}

// Archive is record mode's copy of events.
type Archive interface {
	Forget(ctx context.Context, connectorID, eventID string, acceptedAt time.Time) error
	FlowPayload(ctx context.Context, connectorID, eventID string, acceptedAt time.Time) (json.RawMessage, error)
}

// pageSize is how many traces, submissions or rows are read at a time.
const pageSize = 100
