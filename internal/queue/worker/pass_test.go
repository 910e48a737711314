package worker_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/retry"
)

func TestABacklogOfLargeEventsIsCutIntoPassesThatFollowAtOnce(t *testing.T) {
	onBench(t, func(b *bench) {
		payload := []byte(`"` + strings.Repeat("x", 1_000_000) + `"`)
		ids := strings.Split("abcdefghij", "")
		for _, id := range ids {
			e := &event.Event{ID: id, Connector: connector.Default, Direction: event.Inbound, Line: id, Lane: event.Lane{Rank: event.Live, Kind: event.KindFlow}, Payload: payload}
			e.Accept(time.Now())
			change, err := b.store.Enqueue(b.Context(), e)
			require.NoError(b, err)
			require.NoError(b, b.store.Commit(b.Context(), change))
		}
		passes := map[string]int{}
		b.script = func(id string, _ int) *retry.Fault {
			passes[b.event(id).Lease.Pass]++
			return nil
		}
		b.stream()
		began := time.Now()
		assert.Empty(b, b.invoke(time.Second))

		assert.Equal(b, []int{2, 8}, slices.Sorted(maps.Values(passes)), "a pass holds 8 MB")
		assert.ElementsMatch(b, ids, b.ran)
		assert.Less(b, time.Since(began), 3*time.Second, "each pass takes a second")
	})
}
