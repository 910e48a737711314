package store

import (
	"context"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/platform"
)

// Mention lists, under an address's hash, a flow event whose payload holds that address. A trace
// needs a contact and a flow that finds it. A mention is how export and erasure find any other event.
type Mention struct {
	Address string `json:"address"`
	EventID string `json:"event"`
	// AcceptedAt finds the event's archive object after the event has expired.
	AcceptedAt time.Time `json:"accepted_at"`
}

func mentionPartition(address string) string { return JoinKey("mentions", address) }

var mentions = Codec[Mention]{
	Place: func(m *Mention) platform.Item {
		return platform.Item{Key: platform.Key{Partition: mentionPartition(m.Address), Sort: JoinKey(sortableTime(m.AcceptedAt), m.EventID)}}
	},
}

// PutMention lists an event under a canonical address.
func (s *Store) PutMention(e *event.Event, email string) Change {
	return mentions.Put(&Mention{Address: s.Hash("mention", e.Connector, email), EventID: e.ID, AcceptedAt: e.AcceptedAt})
}

// RemoveMention deletes a mention.
func RemoveMention(m *Mention) Change { return mentions.Remove(m) }

// Mentions reads a page of the mentions of a canonical address, oldest first.
func (s *Store) Mentions(ctx context.Context, connector, email, cursor string, limit int) ([]*Mention, string, error) {
	return mentions.Page(ctx, s, platform.Span{Partition: mentionPartition(s.Hash("mention", connector, email)), After: cursor, Limit: limit})
}
