package flow

import (
	"encoding/json"
	"maps"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/retry"
)

// maxProgressBytes leaves room for the rest of the event in one table item of 400 KB. A
// written record takes about 70 bytes, so this holds about 5,000.
const maxProgressBytes = 350 << 10

// progress is what an event's steps have done so far. It is stored with the event, so that a
// retry or a replay repeats nothing that has succeeded. Its JSON names are stored data.
type progress struct {
	// Reopened is the number of the event's last row when a replay last reopened the progress.
	// It tells a new replay from a retry of the same one.
	Reopened int                      `json:"reopened,omitempty"`
	Flows    map[string]*flowProgress `json:"flows,omitempty"`
}

type flowProgress struct {
	// Steps holds the state of each target, by its step's id and then by its key.
	Steps     map[string]map[string]targetState `json:"steps,omitempty"`
	Succeeded bool                              `json:"ok,omitempty"`
	// Erased is set once items have been removed because their people were erased. It names
	// those items' entity.
	Erased string `json:"erased,omitempty"`
	// Closed is set on a flow that had succeeded before a replay. The replay does not run it.
	Closed bool `json:"closed,omitempty"`
	// Quarantines has the quarantineName of each quarantined target, and Reviewed has those
	// from before the latest replay.
	Quarantines []string `json:"quarantines,omitempty"`
	Reviewed    []string `json:"reviewed,omitempty"`
}

// targetState is the stored part of a target: how it ended, and what it wrote.
type targetState struct {
	// Status is empty until the target has ended.
	Status event.Status `json:"s,omitempty"`
	Class  retry.Class  `json:"class,omitempty"`
	Code   string       `json:"code,omitempty"`
	Detail string       `json:"detail,omitempty"`
	// EndsFlow is set if the flow stops after this step, though nothing has failed.
	EndsFlow bool `json:"last,omitempty"`

	// Record is HubSpot's id of the record.
	Record  string `json:"id,omitempty"`
	Created bool   `json:"new,omitempty"`
	Wrote   bool   `json:"w,omitempty"`
	// Uncertain is set if HubSpot may have applied a write whose answer never came.
	Uncertain bool `json:"doubt,omitempty"`
	// Result is what find or an endpoint gave.
	Result json.RawMessage `json:"result,omitempty"`
}

// writesOnly forgets how the target ended, and keeps whether it wrote or may have.
func (s targetState) writesOnly() targetState {
	return targetState{Wrote: s.Wrote, Uncertain: s.Uncertain}
}

// isEmpty reports whether there is nothing to store.
func (s targetState) isEmpty() bool { return s.Status == "" && !s.Wrote && !s.Uncertain }

// of returns the progress of one flow, which it adds if there is none.
func (p *progress) of(flow string) *flowProgress {
	if p.Flows == nil {
		p.Flows = map[string]*flowProgress{}
	}
	if p.Flows[flow] == nil {
		p.Flows[flow] = new(flowProgress)
	}
	return p.Flows[flow]
}

func (f *flowProgress) set(step, key string, state targetState) {
	if f.Steps == nil {
		f.Steps = map[string]map[string]targetState{}
	}
	if f.Steps[step] == nil {
		f.Steps[step] = map[string]targetState{}
	}
	f.Steps[step][key] = state
}

// reopen prepares a flow for a replay. A flow that succeeded is closed. In any other,
// the targets that succeeded stay done, and the rest will run again.
func (f *flowProgress) reopen(flow *config.Flow) {
	f.Closed = f.Succeeded
	f.Erased = ""
	f.Reviewed, f.Quarantines = f.Quarantines, nil
	if f.Closed {
		return
	}
	for _, states := range f.Steps {
		for key, state := range states {
			if state.Status != event.Success {
				states[key] = state.writesOnly()
			}
		}
		maps.DeleteFunc(states, func(_ string, state targetState) bool { return state.isEmpty() })
	}
	// A find runs again, unless a later step has already acted on what it found.
	for _, step := range slices.Backward(flow.Steps) {
		if step.Action == config.Find {
			delete(f.Steps, step.ID)
		} else if len(f.Steps[step.ID]) > 0 {
			return
		}
	}
}
