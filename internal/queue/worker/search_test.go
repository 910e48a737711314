package worker

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/event"
	"spokesync/internal/platform/local"
	"spokesync/internal/store"
)

func emptyStore() *store.Store { return store.New(local.InMemory().Table(local.TableOptions{}), nil) }

func liveLane(flow string) event.Lane {
	return event.Lane{Rank: event.Live, Kind: event.KindFlow, Flow: flow}
}

func TestARotationVisitsEachDueLaneOnceStartingBehindTheLastServed(t *testing.T) {
	s, now := emptyStore(), time.Now()
	for lane, dueAt := range map[event.Lane]time.Time{
		liveLane("a"): now, liveLane("b"): now, liveLane("c"): now.Add(time.Hour), liveLane("d"): now,
		{Rank: event.OptOuts, Flow: "x"}: now, {Rank: event.Bulk, Flow: "y"}: now,
	} {
		e := &event.Event{ID: lane.Flow, Connector: "default", Direction: event.Inbound, Lane: lane}
		e.Accept(dueAt)
		require.NoError(t, s.Commit(t.Context(), store.PutEvent(e)))
	}
	for last, want := range map[event.Lane]string{
		{}: "a b d", liveLane("a"): "b d a", liveLane("b"): "d a b", liveLane("d"): "a b d", liveLane("a-emptied"): "b d a",
	} {
		r := rotation{backlog: s.Backlog("default", event.Inbound), rank: event.Live, lastServed: last}
		var visited []string
		for range 10 {
			lane, found, err := r.nextDue(t.Context(), now)
			require.NoError(t, err)
			if !found {
				break
			}
			visited = append(visited, lane.Flow)
		}
		assert.Equal(t, want, strings.Join(visited, " "), "after %q", last.Flow)
	}
}

func TestAPassIsNoLargerThanAnyOfItsEventsAllows(t *testing.T) {
	for name, test := range map[string]struct {
		limits     []int // of each event, and zero for none
		most, want int
	}{
		"no limits":                      {[]int{0, 0, 0}, 10, 3},
		"the runner's limit":             {[]int{0, 0, 0}, 2, 2},
		"the first event must run alone": {[]int{1, 0, 0}, 10, 1},
		"the third event must run alone": {[]int{0, 0, 1, 0}, 10, 2},
		"the second event allows three":  {[]int{0, 3, 0, 0}, 10, 3},
	} {
		var events []*event.Event
		for _, limit := range test.limits {
			events = append(events, &event.Event{Delivery: event.Delivery{PassSizeLimit: limit}})
		}
		assert.Len(t, limitPassSize(events, test.most), test.want, name)
	}
}
