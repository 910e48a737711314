package hubspot

import (
	"context"
	"slices"
	"time"
)

// historySize is the most records in a read that asks for history.
const historySize = 50

// Change is the latest change of one property.
type Change struct {
	At time.Time
	// Source is the kind of actor, such as CRM_UI or INTEGRATION, and SourceID says which one.
	Source, SourceID string
}

type wireHistoryEntry struct {
	At       wireTime `json:"timestamp"`
	Source   string   `json:"sourceType"`
	SourceID wireID   `json:"sourceId"`
}

// latestChanges goes by the times, since the order of a history is not documented.
func latestChanges(histories map[string][]wireHistoryEntry) map[string]Change {
	if len(histories) == 0 {
		return nil
	}
	latest := map[string]Change{}
	for name, history := range histories {
		if len(history) > 0 {
			last := slices.MaxFunc(history, func(a, b wireHistoryEntry) int { return a.At.Compare(b.At.Time) })
			latest[name] = Change{At: last.At.Time, Source: last.Source, SourceID: string(last.SourceID)}
		}
	}
	return latest
}

// ReadWithHistory is Read, and also gives the latest change of each property in withHistory. If there
// are any, it takes twice as many calls.
func (c *Client) ReadWithHistory(ctx context.Context, objectType, idProperty string, ids, properties, withHistory []string) []Result[Object] {
	reads := c.reads(objectType, idProperty, properties, withHistory)
	if len(withHistory) > 0 {
		reads.size = historySize
	}
	return reads.run(ctx, ids)
}
