package store

import (
	"context"
	"time"

	"spokesync/internal/consent/census"
	"spokesync/internal/platform"
)

// AudienceMark holds a connector's counts, and says how far its changes have been added into them.
type AudienceMark struct {
	Revision  int64         `json:"-"`
	Connector string        `json:"connector"`
	Counts    census.Counts `json:"counts"`
	// Cursor is the position of the last change that Counts holds.
	Cursor string `json:"cursor,omitempty"`

	// Recount is set while one is under way.
	Recount *Recount `json:"recount,omitempty"`
	// RecountVersion is the config version under which the last recount began, and RecountDue when the next is to begin.
	RecountVersion int       `json:"recount_version,omitempty"`
	RecountDue     time.Time `json:"recount_due,omitzero"`
	// RecountedAt is when the last one ended. Until the first has, Counts lacks the contacts of earlier releases.
	RecountedAt time.Time `json:"recounted_at,omitzero"`
	// Drifts is how many recounts have found the counts to be wrong.
	Drifts int `json:"drifts,omitempty"`
}

// Recount is how far a count from the contacts themselves has come.
type Recount struct {
	// Counts are those of the contacts whose keys are up to Cursor, as of the mark's own cursor.
	Cursor string        `json:"cursor,omitempty"`
	Counts census.Counts `json:"counts"`
	// FoundStale is set once it has found a contact that had not been counted as it stands.
	FoundStale bool `json:"found_stale,omitempty"`
}

// AudienceDay is the growth of one day in UTC. Commit it with the mark, which stands in for a revision of its own.
type AudienceDay struct {
	Connector string        `json:"connector"`
	Start     time.Time     `json:"start"`
	Growth    census.Growth `json:"growth"`
	// Cursor is the position of the last change that it holds. A reader cannot read it and the mark in one instant.
	Cursor string `json:"cursor,omitempty"`
}

func audienceMarkKey(connector string) platform.Key {
	return platform.Key{Partition: JoinKey("audience", connector), Sort: "mark"}
}

func audienceDayKey(connector string, start time.Time) platform.Key {
	return platform.Key{Partition: JoinKey("audience", connector, "days"), Sort: sortableTime(start)}
}

var (
	audienceMarks = Codec[AudienceMark]{
		Place:    func(m *AudienceMark) platform.Item { return platform.Item{Key: audienceMarkKey(m.Connector)} },
		Revision: func(m *AudienceMark) *int64 { return &m.Revision },
		Compress: true,
	}
	audienceDays = Codec[AudienceDay]{
		Place:    func(d *AudienceDay) platform.Item { return platform.Item{Key: audienceDayKey(d.Connector, d.Start)} },
		Compress: true,
	}
)

// PutAudienceMark saves a mark.
func PutAudienceMark(m *AudienceMark) Change { return audienceMarks.Put(m) }

// AudienceMark reads a connector's mark. One that has none gets an empty mark, ready to be saved.
func (s *Store) AudienceMark(ctx context.Context, connector string) (*AudienceMark, error) {
	return audienceMarks.getOr(ctx, s, audienceMarkKey(connector), &AudienceMark{Connector: connector, Counts: census.Counts{}})
}

// PutAudienceDay saves a day.
func PutAudienceDay(d *AudienceDay) Change { return audienceDays.Put(d) }

// AudienceDays reads the days that start from since and before until, and that had any growth.
func (s *Store) AudienceDays(ctx context.Context, connector string, since, until time.Time) ([]*AudienceDay, error) {
	if !until.After(since) {
		return nil, nil
	}
	first := audienceDayKey(connector, since)
	return audienceDays.All(ctx, s, platform.Span{Partition: first.Partition, From: first.Sort, To: sortableTime(until.Add(-1))})
}
