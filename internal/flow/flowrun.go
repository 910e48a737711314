package flow

import (
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/flow/expr"
	"spokesync/internal/retry"
)

// flowRun takes one event through one flow, a step at a time. It does no I/O.
type flowRun struct {
	job      *job
	flow     *config.Flow
	progress *flowProgress
	// breakerOpen is set if the flow's breaker is open, and paused if an operator has paused it.
	breakerOpen, paused bool

	// next is the index of the next step, and current is the task that is under way.
	next    int
	current *task
	// ended is set once a step has failed, or has ended the flow early as skip does.
	ended bool
	// results holds each finished step's result, by the step's id.
	results map[string]any

	// own is the outcome for the event's own record, if a step has given one, and
	// items are the outcomes for the records under an each.
	own   *event.Outcome
	items []event.Outcome
	// kept is the outcome of a step that left properties alone for their newer values, if one did.
	kept *event.Outcome
	// wrote is set once any write has succeeded, and askedPlugin once a plugin has answered.
	wrote, askedPlugin bool
	// call is the latest call of any step.
	call retry.Call
}

func newFlowRun(j *job, f *config.Flow) *flowRun {
	return &flowRun{job: j, flow: f, progress: j.progress.of(f.Name), results: map[string]any{}}
}

// isParked reports whether the flow must wait for its breaker to be reset. One
// that succeeded in an earlier attempt has nothing left to wait for.
func (run *flowRun) isParked() bool { return run.breakerOpen && !run.progress.Succeeded }

// isHeld reports whether the flow must wait until it is resumed.
func (run *flowRun) isHeld() bool { return run.paused && !run.progress.Succeeded }

// advance returns the next task that needs I/O, or nil at the end of the flow.
// The caller must end that task's targets before it calls advance again.
func (run *flowRun) advance() *task {
	if run.progress.Closed || run.isParked() || run.isHeld() {
		return nil
	}
	for t := run.nextTask(); t != nil; t = run.nextTask() {
		if len(openTargets(t.targets)) > 0 {
			return t
		}
	}
	run.progress.Succeeded = run.succeeded()
	return nil
}

// nextTask finishes the task that it last returned, and plans the next step whose
// condition holds. It returns nil at the end of the flow.
func (run *flowRun) nextTask() *task {
	if run.current != nil {
		run.finish(run.current)
		run.current = nil
	}
	for run.current == nil && !run.ended && run.next < len(run.flow.Steps) {
		run.current = run.plan(&run.flow.Steps[run.next])
		run.next++
	}
	return run.current
}

// finish records how a task's targets ended. The flow stops if any of them failed.
func (run *flowRun) finish(t *task) {
	t.targets = run.forgetErased(t.targets)
	for _, target := range t.targets {
		run.saveState(target)
		run.addOutcome(target)
		if target.failed() || target.EndsFlow && !target.isItem {
			run.ended = true
		}
		if target.Code == CodeErased {
			run.job.erase()
		}
	}
	if !run.ended {
		run.results[t.step.ID] = t.result()
	}
}

// saveState puts a target's state in the progress, so that a retry does not repeat it.
//
// Two kinds of failure are left out, so that a retry tries them again: one that is
// temporary, and that of an item. A thousand items' reasons would not fit in the event, and
// sending a refused record again does no harm.
func (run *flowRun) saveState(t *target) {
	if t.Status == event.Quarantined {
		if name := t.quarantineName(t.Code); !slices.Contains(run.progress.Quarantines, name) {
			run.progress.Quarantines = append(run.progress.Quarantines, name)
		}
	}
	state := t.targetState
	temporary := t.fault != nil && t.fault.IsTemporary()
	switch {
	case t.failed() && (t.isItem || temporary):
		state = state.writesOnly()
	case t.fault != nil:
		state.Status, state.Class, state.Code, state.Detail = event.Failed, t.fault.Class, t.fault.Code, t.fault.Detail
	case t.action.perform == nil:
		return // a step without I/O is simply evaluated again
	}
	if !state.isEmpty() {
		run.progress.set(t.step.ID, t.key, state)
	}
	if t.entity != nil && t.step.Action != config.SubmitForm && !t.restored && !t.failed() {
		run.job.records[nameOf(t.entity, t.identity)] = t
	}
}

// addOutcome reports how a target ended. Each item gets an outcome of its own. The
// flow's other steps share one: that of a failure or a skip step, or else of the last
// success, or else of the first step that was skipped.
func (run *flowRun) addOutcome(t *target) {
	run.wrote = run.wrote || t.Wrote
	if t.call.Operation != "" {
		run.call = t.call
		run.job.askedHubSpot = run.job.askedHubSpot || !t.step.Action.Calls()
	}
	o := run.outcome(t.Status, t.Code)
	o.Detail, o.Fault, o.Earlier = t.Detail, t.fault, t.restored
	if t.failed() {
		o.Step = t.step.ID
	} else if t.Code == CodeKept && !t.isItem {
		run.kept = &o
	}
	switch {
	case t.isItem:
		o.Entity, o.ExternalID, o.Wrote = t.entity.Name, t.identity, t.Wrote
		run.items = append(run.items, o)
	case t.failed(), t.Code == CodeSkipped:
		run.own = &o
	case t.action.onlyFeedsSteps && !t.EndsFlow:
		run.askedPlugin = run.askedPlugin || t.step.Action == config.Plugin
	case run.own == nil, t.Status == event.Success:
		run.own = &o
	}
}

func (run *flowRun) outcome(status event.Status, code string) event.Outcome {
	o := run.job.event.Success()
	o.Flow, o.Status, o.Code, o.Wrote, o.Call = run.flow.Name, status, code, run.wrote, run.call
	return o
}

// outcomes returns the flow's outcomes, of which there is at least one.
func (run *flowRun) outcomes() []event.Outcome {
	if run.progress.Closed {
		o := run.outcome(event.Success, "")
		o.Earlier = true
		return []event.Outcome{o}
	}
	if run.isHeld() {
		o := run.outcome("", "")
		o.Fault = event.ErrFlowPaused
		return []event.Outcome{o}
	}
	if run.isParked() {
		return append(run.erasedItems(), run.outcome(event.Parked, CodeBreakerOpen))
	}
	var outcomes []event.Outcome
	if run.own != nil {
		outcomes = append(outcomes, run.ownOutcome())
	}
	outcomes = slices.Concat(outcomes, run.items, run.erasedItems())
	switch {
	case len(outcomes) == 0 && run.askedPlugin:
		return []event.Outcome{run.outcome(event.Success, "")}
	case len(outcomes) == 0:
		return []event.Outcome{run.outcome(event.Skipped, CodeNothingToDo)}
	}

	hasFatal := slices.ContainsFunc(outcomes, func(o event.Outcome) bool { return o.Is(retry.Fatal) })
	written := map[recordName]bool{}
	for i := range outcomes {
		o := &outcomes[i]
		// A record that one step wrote counts as written in the outcomes of later steps.
		name := recordName{objectType: o.Entity, identity: o.ExternalID}
		written[name] = written[name] || o.Wrote
		o.Wrote = written[name]
		// A success resets the breaker's count, unless it is marked Earlier. Without the
		// mark, the steps before a fatal one would keep the breaker from ever opening.
		if hasFatal && o.Fault == nil {
			o.Earlier = true
		}
	}
	return outcomes
}

// ownOutcome is own. It tells of properties that were left alone, unless it has more to say itself.
func (run *flowRun) ownOutcome() event.Outcome {
	own := *run.own
	if run.kept != nil && own.Fault == nil && own.Detail == "" {
		own.Code, own.Detail = run.kept.Code, run.kept.Detail
	}
	return own
}

// succeeded reports whether the flow has at least one success and no failure.
func (run *flowRun) succeeded() bool {
	outcomes := run.outcomes()
	isFailure := func(o event.Outcome) bool { return o.Fault != nil || o.Status.IsFailure() }
	isSuccess := func(o event.Outcome) bool { return o.Status == event.Success }
	return !slices.ContainsFunc(outcomes, isFailure) && slices.ContainsFunc(outcomes, isSuccess)
}

// scope is what the next step's expressions can read.
func (run *flowRun) scope() expr.Scope {
	scope := run.job.scope
	scope.Steps = expr.Of(run.results)
	return scope
}
