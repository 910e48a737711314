package flow

import (
	"cmp"
	"encoding/json"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/flow/expr"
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
	Links      []string          `json:"links,omitempty"`
	// Method, Path, Query, Headers and Body are those of a call to an endpoint. Auth names its kind of credentials.
	Method  string            `json:"method,omitempty"`
	Path    string            `json:"path,omitempty"`
	Query   map[string]string `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Auth    string            `json:"auth,omitempty"`
	Body    json.RawMessage   `json:"body,omitempty"`
	// Note says why the flow ends here, and Error what would fail.
	Note  string `json:"note,omitempty"`
	Error string `json:"error,omitempty"`
}

// Preview lists what an event would do, and does none of it. It evaluates the flows with the
// same code as Runner.Run, and replaces only the I/O, with each action's simulate. So every
// record is taken to be new, every find to find nothing and every plugin to give no data.
func Preview(cfg *config.Config, envelope event.Envelope) ([]Call, error) {
	e := &event.Event{ID: "evt_preview", Payload: encodeJSON(envelope), AcceptedAt: event.Stamp(time.Now())}
	j := &job{event: e, config: cfg, programs: new(expr.Cache)}
	if err := j.begin(); err != nil {
		return nil, err
	}
	// A transform makes no call, so it is shown only if it fails.
	shown := slicex.Filter(j.simulate(), func(t *target) bool { return t.step.Action != config.Transform || t.fault != nil })
	return slicex.Map(shown, (*target).describe), nil
}

// simulate runs the job's flows to their end without I/O, and returns the targets
// of every step. Targets that no earlier attempt has ended are taken to succeed.
func (j *job) simulate() (targets []*target) {
	var tasks []*task
	for _, run := range j.runs {
		for t := run.nextTask(); t != nil; t = run.nextTask() {
			for _, target := range openTargets(t.targets) {
				t.action.simulate(target)
			}
			tasks = append(tasks, t)
		}
	}
	for _, t := range tasks {
		targets = append(targets, t.targets...)
	}
	return targets
}

func (t *target) simulateWrite() {
	t.Record, t.Created = "(its id)", t.step.Action.Creates()
	t.succeedWrite()
}

func (t *target) simulateFind() { t.setFindResult(new(record)) }

func (t *target) simulateSend() {
	t.Status, t.Result = event.Success, json.RawMessage(`{"status":200}`)
}

func (t *target) simulatePlugin() { t.Status, t.Result = event.Success, json.RawMessage(`{}`) }

func (t *target) describe() Call {
	c := Call{
		Flow: t.flow.Name, Step: t.step.ID, Action: t.step.Action, Target: cmp.Or(t.step.URL, t.step.URLSecret, t.step.FormGUID),
		Properties: t.values,
	}
	t.request.describe(&c)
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
	}
	return c
}
