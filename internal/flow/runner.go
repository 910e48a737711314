// Package flow is the runner for the events that flows handle, in both directions. A flow is a
// list of steps in the config, such as "upsert this deal, then post to that URL". Start
// reading at Runner.Run.
//
// # From a pass to a call
//
//   - A pass (pass.go) is one batch of up to 1,000 events, and does all the I/O.
//   - A job (job.go) is one attempt at one of those events.
//   - A flowRun (flowrun.go) takes a job through one of the flows that match it.
//   - A task (task.go) is one step of that flow, with its expressions evaluated.
//   - A target (target.go) is one record or endpoint that the task acts on.
//
// A pass advances in rounds. In each round every job gives its next task, the targets that
// need the same kind of call are batched, and the results are saved with the event before the
// next round. A thousand orders with a link each thus take about thirty calls.
//
// Every attempt evaluates its flows from the first step, which costs no I/O, and skips the
// targets that the event's progress (progress.go) shows to be done.
//
// # Adding a kind of step
//
// The table in actions.go has one entry for each step action, such as upsert or post. The
// runner, Preview and Verify all take an action's behaviour from it. Add an entry there; the
// table's comment lists the other places to change.
package flow

import (
	"context"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/flow/delivery"
	"spokesync/internal/flow/expr"
	"spokesync/internal/hubspot"
	"spokesync/internal/hubspot/budget"
	"spokesync/internal/platform"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/queue/worker"
	"spokesync/internal/store"
)

// Runner runs flows. Make one for the process.
type Runner struct {
	Store    *store.Store
	Accounts *hubspot.Accounts
	Secrets  platform.Secrets
	Sender   *delivery.Sender

	programs expr.Cache
}

const (
	// maxEvents is the size of the largest pass.
	maxEvents = 1000
	// maxDeliveries is the size of the largest pass that calls an endpoint. If the endpoint
	// hangs, its 50 calls take two timeouts, at 25 a time.
	maxDeliveries = 2 * deliveriesAtOnce
	// usualItems is the assumed length of the list under a step's each. If that is too low and
	// a pass runs out of time, the worker halves the next one.
	usualItems = 5
)

// Size tells the worker how many events the next pass of a lane may hold. It estimates the
// HubSpot calls that the lane's flows make for each event, and fits them into the calls that
// the budget has room for.
func (r *Runner) Size(ctx context.Context, scope worker.Scope) (worker.Size, error) {
	most, perHundred := maxEvents, 0
	for _, f := range scope.Flows() {
		for i := range f.Steps {
			step := &f.Steps[i]
			perHundred += callsPerHundred(step)
			if step.Action.Calls() {
				most = maxDeliveries
			}
		}
	}
	if perHundred == 0 {
		return worker.Size{Most: most, Light: most}, nil
	}
	room, err := r.Accounts.Client(scope.Connector, scope.Config).Budget().Room(ctx, budget.Normal)
	if err != nil || room.HeldFor > 0 {
		return worker.Size{HeldFor: room.HeldFor}, err
	}
	eventsFor := func(calls int) int {
		n := max(calls*100/perHundred, 1)
		if n > hubspot.BatchSize {
			n -= n % hubspot.BatchSize // a partly filled batch costs as many calls as a full one
		}
		return min(n, most)
	}
	return worker.Size{Most: eventsFor(room.Calls), Light: eventsFor(budget.LightPass), BatchWait: room.BatchWait}, nil
}

// callsPerHundred estimates the HubSpot calls that a step makes for a hundred events.
func callsPerHundred(s *config.Step) int {
	calls := actionOf(s).callsPerHundred
	if s.Each != "" {
		return calls * usualItems
	}
	return calls
}

// Run takes each of the pass's events through its flows. It returns the outcomes of each
// event, in the order of claimed.Events.
func (r *Runner) Run(ctx context.Context, claimed *worker.Pass) [][]event.Outcome {
	p := r.newPass(claimed.Connector, claimed.Config)
	defer func() { claimed.Calls += p.client.Calls() }()
	if claimed.Heavy {
		ctx = budget.WithPriority(ctx, budget.Heavy)
	}
	jobs := p.load(ctx, claimed.Events)
	fanout.Run(readsAtOnce, jobs, func(j *job) { p.checkBeforeRun(ctx, j) })
	round := affordableRound(jobs)
	for len(round) > 0 {
		fanout.Run(len(round), round, func(group []*target) { p.perform(ctx, group) })
		round = affordableRound(jobs)
		if len(round) == 0 {
			break // the worker saves the last round's progress, together with the outcomes
		}
		fanout.Run(readsAtOnce, jobs, func(j *job) { p.saveProgress(context.WithoutCancel(ctx), j) })
		round = dropStopped(round)
	}
	outcomes := make([][]event.Outcome, len(jobs))
	for i, j := range jobs {
		j.recordProgress()
		outcomes[i] = j.outcomes()
		j.awaitResume(outcomes[i])
	}
	return outcomes
}
