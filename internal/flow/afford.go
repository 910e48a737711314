package flow

import (
	"slices"

	"spokesync/internal/retry"
)

// budgetsInPass is how many events' full expression budgets one pass may spend. A thousand events,
// each just within its own, would otherwise take minutes and gigabytes.
const budgetsInPass = 2

// affordableRound is nextRound for as many of the first jobs as the pass can afford. The others
// go back to their lane, and use up no attempt.
func affordableRound(jobs []*job) [][]*target {
	var targets []*target
	var spent float64
	for i, j := range jobs {
		if spent > budgetsInPass && j.isRunning() {
			j.putOff()
		}
		targets = append(targets, slices.Concat(nextRound(jobs[i:i+1])...)...)
		spent += j.budget.Used()
	}
	return groupByBatchKey(targets)
}

// putOff ends the attempt before the job's next step, if it has one. What it has done is kept.
func (j *job) putOff() {
	for _, run := range j.runs {
		if run.current != nil {
			run.finish(run.current)
			run.current = nil
		}
	}
	hasStepsLeft := func(run *flowRun) bool { return !run.ended && run.next < len(run.flow.Steps) }
	if j.isRunning() && slices.ContainsFunc(j.runs, hasStepsLeft) {
		j.failOn(retry.Wait(retry.CodeOutOfTime, 0))
	}
}
