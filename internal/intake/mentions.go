package intake

import (
	"bytes"
	"context"
	"encoding/json"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// mentionsInTransaction is how many mentions are committed with their event.
const mentionsInTransaction = 10

// mention lists a new event under each address that it holds, so that an erasure finds it even if no
// flow ever takes it. It returns the change to commit with the event. If that would be too large, it
// writes the mentions at once: one whose event is then never stored does no harm.
func (in Intake) mention(ctx context.Context, e *event.Event) (store.Change, error) {
	changes := slicex.Map(AddressesIn(e.Payload), func(email string) store.Change { return in.Store.PutMention(e, email) })
	if len(changes) <= mentionsInTransaction {
		return store.Join(changes...), nil
	}
	return store.Change{}, fanout.Each(changes, func(change store.Change) error { return in.Store.Commit(ctx, change) })
}

// AddressesIn returns, sorted and in canonical form, the addresses in the names and texts of some JSON.
func AddressesIn(data json.RawMessage) []string {
	var found []string
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return slicex.Union(found)
		}
		if text, isText := token.(string); isText {
			found = append(found, subscription.AddressesIn(text)...)
		}
	}
}
