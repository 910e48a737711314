package store

import (
	"context"
	"time"

	"spokesync/internal/platform"
)

// Links is what flows have made of one record's links to one object type. HubSpot does not say who
// made a link, so this is how replace tells them from people's. It holds HubSpot's ids, oldest first.
type Links struct {
	Revision int64  `json:"-"`
	Record   string `json:"record"`
	// Made lists the records that were not linked until a flow linked them.
	Made  []string            `json:"made,omitempty"`
	Kinds map[string]LinkKind `json:"kinds,omitempty"`
	// Changing names an event whose calls may be changing the links, until Until at the latest.
	Changing string    `json:"changing,omitempty"`
	Until    time.Time `json:"until,omitzero"`
}

// LinkKind is the links that have one label, or none, to the records of one identity property.
type LinkKind struct {
	// Named lists the records that steps have named, and whose link or label a flow made.
	Named []string `json:"named,omitempty"`
	// Replaced is the newest event that has replaced them.
	Replaced Applied `json:"replaced,omitzero"`
}

func linksKey(record string) platform.Key {
	return platform.Key{Partition: JoinKey("links", record), Sort: "links"}
}

var links = Codec[Links]{
	Place:    func(l *Links) platform.Item { return platform.Item{Key: linksKey(l.Record)} },
	Revision: func(l *Links) *int64 { return &l.Revision },
}

// PutLinks saves a record's links.
func PutLinks(l *Links) Change { return links.Put(l) }

// Links reads what flows have linked a record to. If nothing, it is returned empty, ready to be saved.
func (s *Store) Links(ctx context.Context, connector, fromType, recordID, toType string) (*Links, error) {
	record := s.Hash("links", connector, fromType, recordID, toType)
	return links.getOr(ctx, s, linksKey(record), &Links{Record: record})
}
