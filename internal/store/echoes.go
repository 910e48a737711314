package store

import (
	"context"
	"time"

	"spokesync/internal/platform"
)

// EchoRetention outlasts the day for which HubSpot retries a notification.
const EchoRetention = 25 * time.Hour

// Echoes lists what flows have lately written to one HubSpot record, and so which
// notifications to expect back. It holds keyed hashes and no values.
type Echoes struct {
	Revision int64  `json:"-"`
	Record   string `json:"record"`
	Expected []Echo `json:"expected"`
	// Sent lists the changes that flows have lately been told of, for records under newest_wins.
	Sent []SentChange `json:"sent,omitempty"`
}

// SentChange is a change in HubSpot that flows may have sent to another system.
type SentChange struct {
	Property string `json:"property"`
	// Change is emptied once the other system can no longer report it back.
	Change string `json:"change,omitempty"`
	// At is when the flows began, and ChangedAt is when HubSpot changed.
	At        time.Time `json:"at"`
	ChangedAt time.Time `json:"changed_at"`
}

// Echo is one change of ours.
type Echo struct {
	Change string    `json:"change"`
	At     time.Time `json:"at"`
	// Under newest_wins, Property names what changed, and EditedAt is when the other system changed it.
	Property string    `json:"property,omitempty"`
	EditedAt time.Time `json:"edited_at,omitzero"`
	// HeardAs is the event that it came back as.
	HeardAs string `json:"heard_as,omitempty"`
}

func echoesKey(record string) platform.Key {
	return platform.Key{Partition: JoinKey("echoes", record), Sort: "echoes"}
}

var echoes = Codec[Echoes]{
	Place: func(e *Echoes) platform.Item {
		return platform.Item{Key: echoesKey(e.Record), Expires: time.Now().Add(EchoRetention)}
	},
	Revision: func(e *Echoes) *int64 { return &e.Revision },
}

// PutEchoes saves a record's echoes.
func PutEchoes(e *Echoes) Change { return echoes.Put(e) }

// Echoes reads a record's echoes. If it has none they are returned empty, ready to be saved.
func (s *Store) Echoes(ctx context.Context, connector, objectType, recordID string) (*Echoes, error) {
	record := s.Hash("echoes", connector, objectType, recordID)
	return echoes.getOr(ctx, s, echoesKey(record), &Echoes{Record: record})
}
