package worker

import (
	"context"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/store"
)

// A calling pass is one whose flows call a user's endpoint. Any endpoint may hang, and nobody knows
// beforehand which. Waiting on a socket is cheap, but a seat and an invocation are scarce. So a
// calling pass takes no seat, and runs in the background of an invocation, its host, which goes on
// starting other passes.
const (
	// maxCallingPasses limits a connector's calling passes in one direction.
	maxCallingPasses = 40
	// From this many on, a lane gets no second pass, which leaves room for other lanes' first.
	secondPassesBelow = 8
	// From this many on, a pass holds smallPass events at most. Lambda allows 1,024 open sockets.
	fullPassesBelow, smallPass = 16, 10
	// hostedBytes is about how much payload a host's calling passes hold together. Parsed, it is many
	// times that. Each pass may hold leastPassBytes even so, and always its first event.
	hostedBytes, leastPassBytes = 8 << 20, 256 << 10
)

// Flows returns the flows that the lane's events run under the active config. The lane is named
// after one flow, but every flow with the same source and event type runs too.
func (s Scope) Flows() []*config.Flow {
	i := slices.IndexFunc(s.Config.Flows, func(f config.Flow) bool { return f.Name == s.Lane.Flow })
	if i < 0 {
		return nil
	}
	return s.Config.Matching(s.Config.Flows[i].Source, s.Config.Flows[i].EventType)
}

// Calls reports whether the lane's passes are calling passes.
func (s Scope) Calls() bool {
	if s.Lane.Kind != event.KindFlow || s.Lane.Rank == event.OptOuts || s.Lane.Flow == "" {
		return false
	}
	flows := s.Flows()
	if len(flows) == 0 {
		// The flow has been removed or disabled, maybe because it hangs. Its backlog still runs as it was.
		return anyFlowCalls(s.Config)
	}
	return slices.ContainsFunc(flows, flowCalls)
}

func anyFlowCalls(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Flows, func(f config.Flow) bool { return flowCalls(&f) })
}

func flowCalls(f *config.Flow) bool {
	return slices.ContainsFunc(f.Steps, func(s config.Step) bool { return s.Action.Calls() })
}

// callers says which further calling passes may start, given those that are running.
type callers struct {
	limits  seatLimits
	running []store.RunningPass
}

// admitsLane reports whether a lane may start a calling pass.
func (c callers) admitsLane(lane event.Lane) bool {
	own := count(c.running, func(p store.RunningPass) bool { return p.Lane == lane })
	if own > 0 {
		return own < c.limits.perLane && len(c.running) < secondPassesBelow
	}
	return len(c.running) < maxCallingPasses
}

// most cuts the size of a full pass to what there is room for. While the heavy passes are at their
// limit, a lane takes a light one: to wait for them could be to wait for an endpoint that hangs.
func (c callers) most(full, light int) int {
	if count(c.running, func(p store.RunningPass) bool { return p.Heavy }) >= c.limits.heavy {
		full = min(full, light)
	}
	if len(c.running) >= fullPassesBelow {
		full = min(full, smallPass)
	}
	return full
}

// admitsHost reports whether an invocation that ends at deadline may host calling passes. own tells
// the passes that it hosts already.
//
// A host may stay for all of Timeout, but starts passes only during startWindow. If every instance
// became one at the same moment, none would start anything for 45 s. So hosts must have begun some
// time apart: then there are never too few instances for a new invocation to follow the youngest.
func (c callers) admitsHost(deadline time.Time, own func(passID string) bool) bool {
	apart := Timeout / time.Duration(c.limits.instances())
	return !slices.ContainsFunc(c.running, func(p store.RunningPass) bool {
		return !own(p.ID) && p.Until.Sub(deadline).Abs() < apart
	})
}

// hasOpenHost reports whether any host is still within its startWindow.
func (c callers) hasOpenHost(now time.Time) bool {
	return slices.ContainsFunc(c.running, func(p store.RunningPass) bool { return p.Until.Sub(now) > Timeout-startWindow })
}

// fitInMemory cuts a calling pass short where its payloads exceed half of the host's room. The other
// half is for the passes that follow.
func (inv *invocation) fitInMemory(ctx context.Context, pass *Pass) {
	inv.loadPayloads(ctx, pass, max((hostedBytes-inv.background.payloadBytes())/2, leastPassBytes))
}
