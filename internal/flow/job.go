package flow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/flow/expr"
	"spokesync/internal/intake"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

// job is one attempt at one event, through every flow that matches it. It does no I/O.
type job struct {
	event    *event.Event
	config   *config.Config
	programs *expr.Cache

	envelope event.Envelope
	scope    expr.Scope
	budget   expr.Budget
	progress progress
	runs     []*flowRun
	// records holds the targets whose HubSpot ids this attempt has learned, so that a link
	// step need not look them up again.
	records      map[recordName]*target
	askedHubSpot bool
	// earlyOutcome, once set, ends the attempt and is the outcome of all of the event's flows.
	earlyOutcome *event.Outcome
}

// eventFields are what expressions can read of event.
var eventFields = []string{"id", "source", "event_type", "external_id", "occurred_at", "accepted_at"}

// begin decodes the event and its stored progress, and starts a flowRun for each flow that
// matches. It skips an event that has been erased or that no flow matches.
func (j *job) begin() (err error) {
	e := j.event
	if j.envelope, err = e.Envelope(); err != nil {
		return event.WorkerFault("The event's payload cannot be read.")
	}
	flows := intake.FlowsFor(j.config, j.envelope)
	switch {
	case j.envelope.IsScrubbed():
		j.skip(CodeErased)
		return nil
	case j.envelope.Defect != nil:
		for _, f := range flows {
			j.runs = append(j.runs, newFlowRun(j, f)) // so that the row names its flows
		}
		return permanent(j.envelope.Defect.Code, "%s", j.envelope.Defect.Detail)
	case len(flows) == 0:
		j.skip(CodeNoFlow)
		return nil
	}
	if j.scope.Data, err = expr.Parse(j.envelope.Data); err != nil {
		return err
	}
	j.scope.Event, j.scope.Budget = expr.Of(j.header()), &j.budget
	j.records = map[recordName]*target{}
	if len(e.Progress) > 0 {
		if err := json.Unmarshal(e.Progress, &j.progress); err != nil {
			return err
		}
	}
	// A replay reopens the progress once, in its first attempt, and not again in its retries.
	startsReplay := e.Revival != nil && j.progress.Reopened != e.Ending.LastRow
	for _, f := range flows {
		run := newFlowRun(j, f)
		if startsReplay {
			j.progress.Reopened = e.Ending.LastRow
			run.progress.reopen(f)
		}
		j.runs = append(j.runs, run)
	}
	e.Entity = cmp.Or(j.ownEntity(), e.Entity)
	return nil
}

// ownEntity names the kind of record that the event's external id stands for, which need not be the
// first step's: an order's flow may write its company first. It is the first whose identity is that
// id, or else the one that begins the event's type, as in order.saved, or else the first whose identity
// cannot be told yet. It is empty if there is no choice to make.
func (j *job) ownEntity() string {
	var planners []*planner
	for _, run := range j.runs {
		for i := range run.flow.Steps {
			if p := run.planner(&run.flow.Steps[i]); p.entity != nil && p.step.Each == "" {
				planners = append(planners, p)
			}
		}
	}
	if !slices.ContainsFunc(planners, func(p *planner) bool { return p.entity.Name != j.event.Entity }) {
		return ""
	}
	var named, unknown string
	for _, p := range planners {
		if strings.HasPrefix(j.envelope.EventType, p.entity.Name+".") {
			named = p.entity.Name
		}
		identity := evaluateRequired(p, "identity", p.entity.IdentityFor(p.step), expr.Value.Scalar)
		if p.fault != nil {
			unknown = cmp.Or(unknown, p.entity.Name)
		} else if identity == j.envelope.ExternalID {
			return p.entity.Name
		}
	}
	return cmp.Or(named, unknown)
}

// header is what expressions read as event. Its keys are eventFields.
func (j *job) header() map[string]any {
	return map[string]any{
		"id": j.event.ID, "source": j.envelope.Source, "event_type": j.envelope.EventType, "external_id": j.envelope.ExternalID,
		"occurred_at": timeOf(j.version()).UTC().Format(time.RFC3339Nano), "accepted_at": j.event.AcceptedAt.Format(time.RFC3339Nano),
	}
}

func (j *job) isRunning() bool { return j.earlyOutcome == nil }

func (j *job) skip(code string) { j.earlyOutcome = new(j.event.Skip(code, explanations[code])) }

// failOn ends the attempt if err is not nil. The text of err is shown in the event's row.
func (j *job) failOn(err error) {
	if err != nil {
		j.earlyOutcome = new(j.event.Fail(retry.FaultOf(err)))
	}
}

// advance returns the job's tasks for the next round, at most one for each flow.
//
// Flows that work on HubSpot records run one after another, since one may build on the records
// of another. The other flows run alongside them, so that no endpoint waits for another.
func (j *job) advance() (tasks []*task) {
	recordsBusy := false
	for _, run := range j.runs {
		if !j.isRunning() {
			return nil
		}
		onRecords := config.FirstEntity(run.flow) != ""
		if onRecords && recordsBusy {
			continue
		}
		if t := run.advance(); t != nil {
			tasks = append(tasks, t)
			recordsBusy = recordsBusy || onRecords
		}
	}
	return tasks
}

// recordProgress encodes the progress into the event, and reports whether that changed the
// event. An erased event gets none, since a step's result may hold personal data.
func (j *job) recordProgress() bool {
	erased := j.earlyOutcome != nil && j.earlyOutcome.Code == CodeErased
	if len(j.runs) == 0 || erased {
		return false
	}
	encoded := encodeJSON(j.progress)
	if len(encoded) > maxProgressBytes {
		j.failOn(permanent(CodeResultTooLarge, "the results of the event's steps take more than %d KB: send fewer items in one event", maxProgressBytes>>10))
		return false
	}
	changed := !bytes.Equal(encoded, j.event.Progress)
	j.event.Progress = encoded
	return changed
}

func (j *job) outcomes() []event.Outcome {
	var outcomes []event.Outcome
	for _, run := range j.runs {
		if j.isRunning() {
			outcomes = append(outcomes, run.outcomes()...)
		} else {
			o := *j.earlyOutcome
			o.Flow, o.Wrote = run.flow.Name, run.wrote
			outcomes = append(outcomes, o)
		}
	}
	if len(outcomes) == 0 {
		return []event.Outcome{*j.earlyOutcome}
	}
	for i, o := range outcomes {
		outcomes[i].Detail = cmp.Or(o.Detail, explanations[o.Code])
		outcomes[i].AskedHubSpot, outcomes[i].OccurredAt = j.askedHubSpot, j.envelope.OccurredAt
		outcomes[i].PutsRight = o.Fault == nil && (o.Status == event.Success || o.Code == CodeNoChange)
		outcomes[i].Topic = j.topic()
	}
	return outcomes
}

// topic is the product of a change of consent. All of a person's changes share an external id, and one about
// another product does not make up for an opt-out that an endpoint has missed.
func (j *job) topic() string {
	var changed struct{ Brand, Product string }
	if j.envelope.Source != event.SourceSpokesync || json.Unmarshal(j.envelope.Data, &changed) != nil {
		return ""
	}
	return changed.Brand + "/" + changed.Product
}

// awaitResume moves the event to the lane of a paused flow, once its other flows have nothing left to try. If one
// of those has failed, the paused flows are parked instead, so that the failure shows now and no discard can hide it.
func (j *job) awaitResume(outcomes []event.Outcome) {
	isHeld := func(o event.Outcome) bool { return o.Fault == event.ErrFlowPaused }
	held, others := slicex.Partition(outcomes, isHeld)
	switch {
	case len(held) == 0, slices.ContainsFunc(others, func(o event.Outcome) bool { return o.Fault != nil && o.Fault.IsTemporary() }):
	case slices.ContainsFunc(others, func(o event.Outcome) bool { return o.Fault != nil || o.Status.IsFailure() }):
		for i, o := range outcomes {
			if isHeld(o) {
				outcomes[i].Fault, outcomes[i].Status, outcomes[i].Code = nil, event.Parked, o.Fault.Code
			}
		}
	default:
		j.event.AwaitResume(held[0].Flow)
	}
}

// encodeJSON is for values that cannot fail to encode. Unlike json.Marshal it does not escape
// <, > and &, each of which would take six bytes.
func encodeJSON[T any](value T) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(data.Bytes())
}
