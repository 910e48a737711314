package flow

import (
	"encoding/json"

	"spokesync/internal/event"
)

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
