package flow

import (
	"context"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/intake"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// readsAtOnce is how many calls to the table a pass makes at a time.
const readsAtOnce = 32

// pass is one batch of a connector's events. Its methods do all the I/O of their flows.
type pass struct {
	*Runner
	// book has the connector and its active config.
	book   contact.Book
	client *hubspot.Client
}

func (r *Runner) newPass(conn *connector.Connector, active *config.Config) *pass {
	return &pass{Runner: r, book: contact.New(intake.Intake{Store: r.Store, Connector: conn, Config: active}), client: r.Accounts.Client(conn, active)}
}

// load makes a job of each event, under the config version that the event names.
func (p *pass) load(ctx context.Context, events []*event.Event) []*job {
	jobs, spent := make([]*job, len(events)), 0.0
	for i, e := range events {
		cfg, err := connector.GetConfig(ctx, p.Store, e.Connector, e.ConfigVersion)
		if spent > budgetsInPass {
			err = retry.Wait(retry.CodeOutOfTime, 0)
		}
		jobs[i] = &job{event: e, config: cfg, programs: &p.programs}
		if err == nil {
			err = jobs[i].begin()
		}
		jobs[i].failOn(err)
		spent += jobs[i].budget.Used()
	}
	return jobs
}

// checkBeforeRun ends a job that must not run: one about an erased person, or a HubSpot
// notification that is stale or an echo of our own write. It also notes which of the job's
// flows are paused or have an open breaker.
func (p *pass) checkBeforeRun(ctx context.Context, j *job) {
	if j.isRunning() {
		j.failOn(p.checkPeople(ctx, j))
	}
	if j.isRunning() && j.envelope.Source == event.SourceHubSpot {
		j.failOn(p.checkNotification(ctx, j))
	}
	for _, run := range j.runs {
		run.breakerOpen = p.book.Connector.Breakers[run.flow.Name].Open()
		run.paused = p.book.Connector.IsFlowPaused(run.flow.Name)
	}
}

// batchKey is equal for targets that can be performed together, such as all upserts of deals
// by order number.
type batchKey struct {
	verb                     config.Action
	objectType, by           string
	toType, toBy             string
	url, urlSecret, formGUID string
}

func (t *task) batchKey() batchKey {
	key := batchKey{verb: t.step.Action.Verb(), url: t.step.URL, urlSecret: t.step.URLSecret, formGUID: t.step.FormGUID}
	if t.entity != nil {
		key.objectType, key.by = t.entity.Type(), t.entity.Identity.Property
	}
	if t.to != nil {
		key.toType, key.toBy = t.to.Type(), t.to.Identity.Property
	}
	return key
}

// nextRound advances every job, and returns the open targets of their next tasks in groups
// that can be performed together.
func nextRound(jobs []*job) [][]*target {
	var targets []*target
	for _, j := range jobs {
		for _, t := range j.advance() {
			targets = append(targets, openTargets(t.targets)...)
		}
	}
	return groupByBatchKey(targets)
}

// groupByBatchKey groups the targets that can be performed together, and keeps their order.
func groupByBatchKey(targets []*target) [][]*target { return slicex.Group(targets, (*target).batchKey) }

// dropStopped takes out of a round the targets of jobs that have ended since it was made, as a
// job does whose progress could not be saved.
func dropStopped(round [][]*target) [][]*target {
	for i := range round {
		round[i] = slices.DeleteFunc(round[i], func(t *target) bool { return !t.job.isRunning() })
	}
	return slices.DeleteFunc(round, func(group []*target) bool { return len(group) == 0 })
}

// perform does the I/O of one group, and leaves each target with a status or a fault.
func (p *pass) perform(ctx context.Context, group []*target) {
	group[0].action.perform(p, ctx, group)
}

// saveProgress stores an event's progress, so that a crash in a later round does not
// repeat this one. A conflict means that another worker now has the event, or that it
// has been erased. Like any other error, that ends the job.
func (p *pass) saveProgress(ctx context.Context, j *job) {
	changed := j.recordProgress()
	if changed {
		j.failOn(p.Store.Commit(ctx, store.PutEvent(j.event)))
	}
}
