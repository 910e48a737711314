package simulation

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/store"
)

func (w *world) publish(t *tenant) bool {
	for t.publishing && w.ctx.Err() == nil {
		w.turn("wait to publish", span{0, time.Second})
	}
	t.publishing = true
	defer func() { t.publishing = false }()
	path := "/publish"
	if slices.ContainsFunc(t.stages, func(s *stage) bool { return s.dropped }) {
		path += "?force=true"
	}
	return w.operate(t, http.MethodPut, "/draft", w.settings.config(t), nil) && w.operate(t, http.MethodPost, path, "", nil)
}

func (w *world) setStatus(t *tenant, status string) {
	w.operate(t, http.MethodPatch, "", `{"status": "`+status+`"}`, nil)
}

// meddle plans what the operator does during the storm. Any of it may fail halfway.
func (w *world) meddle() {
	maybe := func(odds float64, what string, do func()) {
		if w.chance(odds) {
			w.act(what, span{0, stormTime}, do)
		}
	}
	maybe(0.3, "publish", func() {
		w.later = true
		w.publish(w.tenant)
	})
	maybe(0.3, "load", w.load)
	maybe(0.5, "replay rows", func() { w.replayFailures(w.tenant) })
	maybe(0.2, "replay by filter", func() {
		w.replayingAll()
		w.operate(w.tenant, http.MethodPost, "/sync-events/replay", `{"pace_events_per_minute": 600}`, nil)
	})
	if w.settings.recordMode {
		maybe(0.5, "replay a range", func() {
			w.replayingAll()
			w.operate(w.tenant, http.MethodPost, "/replay-range", fmt.Sprintf(`{"since": %s, "until": %s, "pace_events_per_minute": 600}`,
				jsonOf(w.began), jsonOf(time.Now())), nil)
		})
	}
	if !w.fair() {
		maybe(0.25, "pause", func() {
			w.setStatus(w.tenant, "paused")
			w.turn("resume", span{0, min(time.Minute, max(time.Until(w.until), 0))})
			w.setStatus(w.tenant, "active")
		})
		maybe(0.25, "pause a flow", func() {
			flow := "/flows/" + pick(w.scheduler, "orders", "tell-erp", config.BrandFlow(catalogue[pick(w.scheduler, w.sites...)][0].brand()))
			w.operate(w.tenant, http.MethodPost, flow+"/pause", "", nil)
			w.turn("resume the flow", span{0, min(time.Minute, max(time.Until(w.until), 0))})
			w.operate(w.tenant, http.MethodPost, flow+"/resume", "", nil)
		})
	}
	if w.guarded {
		maybe(0.7, "deal with the bots", w.dealWithBots)
	}
}

// tidyUp is what the product asks of an operator once the faults have stopped,
// and no more: a needless reset would wake workers in the sweep's stead.
func (w *world) tidyUp(t *tenant) {
	conn, err := connector.Get(w.ctx, w.store, t.id)
	if w.must(err); err != nil {
		return
	}
	stopped := conn.Status != connector.Active
	for _, breaker := range conn.Breakers {
		stopped = stopped || breaker.Open()
	}
	if stopped {
		w.setStatus(t, "active")
	}
	for _, flow := range slices.Sorted(maps.Keys(conn.PausedFlows)) {
		w.operate(t, http.MethodPost, "/flows/"+flow+"/resume", "", nil)
	}
	w.replayFailures(t)
}

// replayFailures leaves parked subscriptions to the reconciler, and in the end gives up on bad values.
func (w *world) replayFailures(t *tenant) {
	for _, row := range slices.Backward(w.rows(t, store.RowFilter{Open: true})) {
		if row.Entity == subscription.Entity && row.Status == event.Parked || w.hopeless[row.EventID()] && !w.stormy() {
			continue
		}
		for _, r := range w.records {
			id, _ := r.inHubSpot()
			r.replayed = r.replayed || row.ExternalID == r.id || row.ExternalID == id
		}
		w.operate(t, http.MethodPost, "/sync-events/"+row.ID+"/replay", "", nil)
	}
}

// replayingAll notes that any record's events may now come out of turn.
func (w *world) replayingAll() {
	for _, r := range w.records {
		r.replayed = true
	}
}
