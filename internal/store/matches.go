package store

import (
	"context"
	"time"

	"spokesync/internal/platform"
)

// matchRetention is far longer than HubSpot's search takes to show a write.
const matchRetention = 24 * time.Hour

// Match is what is known of the records that have one set of values for an entity's match, ahead of
// HubSpot's search.
type Match struct {
	Revision int64 `json:"-"`
	// Values is a keyed hash of the object type, the properties and their values.
	Values string `json:"values"`
	// Holder is a keyed hash of the one event and identity that may adopt or create such a record until Until.
	Holder string    `json:"holder,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Records are HubSpot's ids of some that were last seen to have the values, or were given them.
	Records []string `json:"records,omitempty"`
}

func matchKey(values string) platform.Key {
	return platform.Key{Partition: JoinKey("match", values), Sort: "match"}
}

var matches = Codec[Match]{
	Place: func(m *Match) platform.Item {
		return platform.Item{Key: matchKey(m.Values), Expires: time.Now().Add(matchRetention)}
	},
	Revision: func(m *Match) *int64 { return &m.Revision },
}

// PutMatch saves a match.
func PutMatch(m *Match) Change { return matches.Put(m) }

// Match reads a match by the hash of its values. One that is not stored is returned empty, ready to be saved.
func (s *Store) Match(ctx context.Context, values string) (*Match, error) {
	return matches.getOr(ctx, s, matchKey(values), &Match{Values: values})
}
