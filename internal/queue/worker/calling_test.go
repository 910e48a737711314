package worker

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/event"
	"spokesync/internal/store"
)

func TestCallingPassesLeaveRoomForOtherLanes(t *testing.T) {
	type admitted struct {
		first, second bool
		most          int
	}
	for others, want := range map[int]admitted{0: {true, true, 50}, 7: {true, false, 50}, 15: {true, false, 10}, 39: {false, false, 10}} {
		running := append(slices.Repeat([]store.RunningPass{{Lane: liveLane("other")}}, others), store.RunningPass{Lane: liveLane("busy")})
		c := callers{limits: seatLimitsOf[event.Inbound], running: running}
		assert.Equal(t, want, admitted{c.admitsLane(liveLane("quiet")), c.admitsLane(liveLane("busy")), c.most(50, 20)}, others)
	}
	heavy := callers{limits: seatLimitsOf[event.Inbound], running: []store.RunningPass{{Heavy: true}, {Heavy: true}}}
	assert.Equal(t, 20, heavy.most(50, 20))
}

func TestHostsBeginTwelveSecondsApart(t *testing.T) {
	now := time.Now()
	c := callers{limits: seatLimitsOf[event.Inbound], running: []store.RunningPass{{ID: "p", Until: now}}}
	for later, want := range map[int]bool{-12: true, -11: false, 0: false, 11: false, 12: true} {
		assert.Equal(t, want, c.admitsHost(now.Add(time.Duration(later)*time.Second), func(string) bool { return false }), later)
	}
	assert.True(t, c.admitsHost(now, func(id string) bool { return id == "p" }))
}

func TestAHostTakesFewerLargeEventsAsItFills(t *testing.T) {
	inv := &invocation{Worker: &Worker{Store: emptyStore()}, background: newBackground()}
	large := &event.Event{Payload: []byte(strings.Repeat("x", 256<<10))}
	var sizes []int
	for _, id := range "abcdefg" {
		pass := &Pass{ID: string(id), Events: slices.Repeat([]*event.Event{large}, 50)}
		inv.fitInMemory(t.Context(), pass)
		inv.background.start(pass, func() error { return nil })
		sizes = append(sizes, len(pass.Events))
	}
	for inv.background.isBusy() {
		inv.background.await(nil)
	}
	assert.Equal(t, []int{16, 8, 4, 2, 1, 1, 1}, sizes)
}
