package flow

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/flow/expr"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
)

// Call is what one step would do for one record or endpoint.
type Call struct {
	Flow   string        `json:"flow"`
	Step   string        `json:"step"`
	Action config.Action `json:"action"`
	// Target is an object type, a form or an endpoint.
	Target string `json:"target,omitempty"`
	// Identity is the record's, as property=value.
	Identity   string            `json:"identity,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	// Absent names the fields that read a key which the data lacks, and so are left alone.
	Absent []string `json:"absent,omitempty"`
	// Links, Label and Replace are those of associate_many.
	Links   []string `json:"links,omitempty"`
	Label   string   `json:"label,omitempty"`
	Replace bool     `json:"replace,omitempty"`
	// Method, Path, Query, Headers and Body are those of a call to an endpoint. Auth names its kind of credentials.
	Method  string            `json:"method,omitempty"`
	Path    string            `json:"path,omitempty"`
	Query   map[string]string `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Auth    string            `json:"auth,omitempty"`
	Body    json.RawMessage   `json:"body,omitempty"`
	// Unknown names the parts of the step, such as when or fields.amount, that depend on what a find or
	// an endpoint would give.
	Unknown []string `json:"unknown,omitempty"`
	// Note says why the flow ends here, and Error what would fail.
	Note  string `json:"note,omitempty"`
	Error string `json:"error,omitempty"`
}

// Preview is PreviewAgainst for an account whose properties are not known.
func Preview(cfg *config.Config, envelope event.Envelope) ([]Call, error) {
	return PreviewAgainst(nil, cfg, envelope)
}

// PreviewAgainst lists what an event would do, and does none of it. It evaluates the flows with
// the same code as Runner.Run, and replaces only the I/O, with each action's simulate. So every
// record is taken to be new, and what a find or an endpoint would give is not known. Values are
// encoded as a write encodes them, for each object type that schemas has.
func PreviewAgainst(schemas map[string]hubspot.Schema, cfg *config.Config, envelope event.Envelope) ([]Call, error) {
	e := &event.Event{ID: "evt_preview", Payload: encodeJSON(envelope), AcceptedAt: event.Stamp(time.Now())}
	j := &job{event: e, config: cfg, programs: new(expr.Cache)}
	if err := j.begin(); err != nil {
		return nil, err
	}
	calls := []Call{}
	for _, run := range j.runs {
		p := previewer{flowRun: run, schemas: schemas, unknown: unknowns{}}
		for i := 0; i < len(run.flow.Steps) && !run.ended; i++ {
			calls = append(calls, p.step(&run.flow.Steps[i])...)
		}
	}
	return calls, nil
}

// previewer takes one flow through its steps.
type previewer struct {
	*flowRun
	schemas map[string]hubspot.Schema
	unknown unknowns
}

// step describes as much of a step as is known.
func (p previewer) step(step *config.Step) []Call {
	entity, _ := p.job.config.Entity(step.Entity)
	known, left := p.unknown.leaveOut(step, entity)
	mayNotRun := slices.Contains(left, "when")
	if !mayNotRun && !p.mayHold(step) {
		return nil
	}
	p.unknown.noteResultOf(step, left)
	if slices.Contains(left, "each") || slices.Contains(left, "identity") {
		c := Call{Flow: p.flow.Name, Step: step.ID, Action: step.Action, Label: step.Label, Replace: step.Replace, Unknown: left}
		if entity != nil {
			c.Target = entity.Type()
		}
		return []Call{c}
	}

	t := p.plan(known)
	for _, target := range openTargets(t.targets) {
		if p.encode(target); target.isOpen() {
			t.action.simulate(target)
		}
	}
	var calls []Call
	for _, target := range t.targets {
		c := target.describe(left)
		if mayNotRun && c.Error != "" {
			c.Note, c.Error = "If it runs, it fails: "+c.Error, ""
		}
		// A transform makes no call, so it is shown only if there is something to say of it.
		if step.Action != config.Transform || target.fault != nil || len(c.Absent)+len(c.Unknown) > 0 {
			calls = append(calls, c)
		}
	}
	if !mayNotRun {
		p.finish(t)
	}
	return calls
}

// mayHold is false if a step's condition is false. One that fails is left for plan to report.
func (p previewer) mayHold(step *config.Step) bool {
	if step.When == "" {
		return true
	}
	planner := p.planner(step)
	return evaluateRequired(planner, "when", step.When, expr.Value.Bool) || planner.fault != nil
}

// encode puts a record's values in HubSpot's form, or fails the target.
func (p previewer) encode(t *target) {
	if !t.step.Action.Writes() || p.schemas[t.entity.Type()] == nil {
		return
	}
	encoded := map[string]string{}
	var refusals []string
	for _, name := range slices.Sorted(maps.Keys(t.values)) {
		if value, fault := p.schemas[t.entity.Type()].Encode(name, t.values[name]); fault != nil {
			refusals = append(refusals, fault.Detail)
		} else {
			encoded[name] = value
		}
	}
	t.values = encoded
	if len(refusals) > 0 {
		t.fault = permanent(hubspot.CodeInvalidValue, "%s", strings.Join(refusals, "; "))
	}
}

// describe gives the account of a target, of whose step the fields in unknown were left out.
func (t *target) describe(unknown []string) Call {
	c := Call{
		Flow: t.flow.Name, Step: t.step.ID, Action: t.step.Action, Target: cmp.Or(t.step.URL, t.step.URLSecret, t.step.FormGUID),
		Properties: t.values, Label: t.step.Label, Replace: t.step.Replace, Unknown: unknown,
	}
	t.request.describe(&c)
	if slices.Contains(unknown, "body") || slices.Contains(unknown, "text") {
		c.Body = nil
	}
	if t.entity != nil && t.step.Action != config.SubmitForm {
		c.Target, c.Identity = t.entity.Type(), t.entity.Identity.Property+"="+t.identity
	}
	if t.to != nil {
		c.Links = slicex.Map(t.links, func(id string) string { return t.to.Type() + " " + t.to.Identity.Property + "=" + id })
	}
	if t.EndsFlow {
		c.Note = cmp.Or(t.Detail, "The flow ends here.")
	}
	if t.fault != nil {
		c.Error = t.fault.Detail
	} else {
		c.Absent = slicex.Filter(t.absentFields(), func(name string) bool { return !slices.Contains(unknown, "fields."+name) })
	}
	return c
}

// absentFields names the step's fields that got no value, since they read a key which the data lacks.
func (t *target) absentFields() []string {
	return slicex.Filter(slices.Sorted(maps.Keys(fieldsOf(t.step, t.entity))), func(name string) bool {
		_, written := t.values[name]
		_, transformed := t.transformed[name]
		return !written && !transformed
	})
}

// fieldsOf returns the fields that a step evaluates. Its entity may be nil.
func fieldsOf(step *config.Step, entity *config.Entity) map[string]config.Expression {
	if entity != nil && step.Action.Fills() {
		return entity.FieldsFor(step)
	}
	return maps.Clone(step.Fields)
}
