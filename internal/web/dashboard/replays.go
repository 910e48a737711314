package dashboard

import (
	"net/url"
	"slices"

	"spokesync/internal/platform/slicex"
	"spokesync/internal/replay"
	"spokesync/internal/report/overview"
	"spokesync/internal/store"
)

func (d *Dashboard) replayRow(v *visit) error {
	row := v.r.PathValue("row")
	receipt, err := d.Replays.Replay(v.r.Context(), v.Actor, v.Connector, row, v.r.PostFormValue("force") != "")
	if receipt.AlreadyQueued {
		return v.done(err, "/events/"+url.PathEscape(row), underWayAlready)
	}
	return v.done(err, "/events/"+url.PathEscape(row), replayed)
}

func (d *Dashboard) replayCause(v *visit) error {
	filter, err := causeOf(v)
	if err != nil {
		return err
	}
	if replaying, err := d.causesBeingReplayed(v); err != nil || replaying[filter.ErrorCode] {
		return v.done(err, "/replays", jobRunsAlready)
	}
	_, err = d.Replays.ReplayFilter(v.r.Context(), v.Actor, v.Connector, replay.FilterRequest{Filter: filter})
	return v.done(err, "/replays", jobStarted)
}

// causesBeingReplayed finds the error codes that a running job replays whole, for the visitor's brands.
func (d *Dashboard) causesBeingReplayed(v *visit) (map[string]bool, error) {
	jobs, _, err := d.Store.RunningReplayJobs(v.r.Context(), v.Connector.ID, "", pageSize)
	codes := map[string]bool{}
	for _, job := range jobs {
		f := job.Filter
		narrowed := len(f.Statuses) > 0 || f.Direction != "" || f.Flow != "" || f.ExternalID != "" || !f.Since.IsZero()
		if job.Status == store.ReplayRunning && job.ReplaysFailures() && !job.DryRun && !narrowed && slices.Equal(f.Brands, v.Brands) {
			codes[f.ErrorCode] = true
		}
	}
	return codes, err
}

// jobRow is a job as the page shows it.
type jobRow struct{ *store.ReplayJob }

// State is the job's status, except that a completed one is green only once its replays have all ended well.
func (j jobRow) State() string {
	switch completed := j.Status == store.ReplayCompleted; {
	case j.DryRun && completed:
		return "counted"
	case completed && j.Endings.Failed > 0:
		return "failed"
	case completed && len(j.UnderWay) > 0:
		return string(store.ReplayRunning)
	case completed && (j.Quarantined > 0 || len(j.Skipped) > 0 || j.Endings.Discarded > 0):
		return "incomplete"
	default:
		return string(j.Status)
	}
}

// Outcome words how its replays have ended so far.
func (j jobRow) Outcome() []string {
	e := j.Endings
	return overview.Endings{Succeeded: e.Succeeded, Skipped: e.Skipped, Failed: e.Failed, Discarded: e.Discarded, UnderWay: len(j.UnderWay)}.Words(j.ReplaysFailures())
}

func (d *Dashboard) replaysPage(v *visit) error {
	jobs, next, err := d.Replays.Jobs(v.r.Context(), v.Connector, v.r.FormValue("cursor"), pageSize)
	if err != nil {
		return err
	}
	rows := slicex.Map(jobs, func(job *store.ReplayJob) jobRow { return jobRow{job} })
	return render(v, view{Template: "replays", Section: "Replays", Title: "Replays", Live: true}, listing[jobRow]{rows, next})
}

func (d *Dashboard) cancelJob(v *visit) error {
	job, err := d.Replays.Cancel(v.r.Context(), v.Actor, v.Connector, v.r.PathValue("job"))
	if err == nil && job.Status != store.ReplayCancelled {
		return v.done(nil, "/replays", jobEndedAlready)
	}
	return v.done(err, "/replays", jobCancelled)
}
