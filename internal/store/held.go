package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/platform"
)

func heldPartition(connector string) string { return JoinKey("held", connector) }

// HeldIndexEntry is where a held sign-up stands in the list index: by brand, and then by time.
func HeldIndexEntry(connector, brand string, at time.Time, eventID string) map[platform.Index]platform.Key {
	return map[platform.Index]platform.Key{platform.IndexList: {Partition: heldPartition(connector), Sort: JoinKey(brand, sortableTime(at), eventID)}}
}

// HeldSince returns, for each brand that has held sign-ups, when the oldest came. It reads one
// index entry for each, however large the surge.
func (s *Store) HeldSince(ctx context.Context, connector string) (map[string]time.Time, error) {
	since := map[string]time.Time{}
	for span := (platform.Span{Partition: heldPartition(connector), Limit: 1}); ; {
		page, err := s.table.QueryIndex(ctx, platform.IndexList, span)
		if err != nil || len(page.Entries) == 0 {
			return since, err
		}
		brand, rest, _ := strings.Cut(page.Entries[0].Sort, "#")
		at, _, _ := strings.Cut(rest, "#")
		millis, err := strconv.ParseInt(at, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("index entry %q of a held sign-up: %w", page.Entries[0].Sort, err)
		}
		since[brand], span.From = time.UnixMilli(millis).UTC(), JoinKey(brand, platform.Last)
	}
}
