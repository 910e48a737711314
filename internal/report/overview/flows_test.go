package overview

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/report/tally"
	"spokesync/internal/store"
)

func TestQuietTellsABrokenFormFromASmallSite(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		weekBefore int64
		silence    time.Duration
		quiet      bool
	}{
		"a busy site at night":          {7000, 10 * time.Hour, false},
		"a busy site after a day":       {7000, 25 * time.Hour, true},
		"a small site after three days": {5, 72 * time.Hour, false},
		"a small site after six days":   {3, 144 * time.Hour, true},
		"any site after a month":        {0, 720 * time.Hour, true},
	} {
		flow := tally.Flow{LastEventAt: now.Add(-test.silence), WeekBefore: store.StatusCounts{event.Success: test.weekBefore}}
		assert.Equal(t, test.quiet, isQuiet(flow, now), name)
	}
}

func TestManyStoppedFlowsAreOneConcern(t *testing.T) {
	o := &Overview{Version: 1, Status: connector.Errored}
	for _, title := range []string{"A", "B", "C", "D", "E"} {
		o.Flows = append(o.Flows, FlowHealth{Title: title, State: StateStopped, ErrorCode: "token_refused"})
	}
	o.setHealth("", nil)
	assert.Equal(t, Stopped, o.Health)
	assert.Equal(t, []Concern{{Kind: "breaker", Text: "A, B, C and 2 more have stopped. HubSpot refuses the access token."}}, o.Concerns)
}
