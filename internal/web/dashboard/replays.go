package dashboard

import (
	"net/url"

	"spokesync/internal/problem"
	"spokesync/internal/replay"
	"spokesync/internal/store"
)

func (d *Dashboard) replayRow(v *visit) error {
	row := v.r.PathValue("row")
	_, err := d.Replays.Replay(v.r.Context(), v.Actor, v.Connector, row, v.r.PostFormValue("force") != "")
	return v.done(err, "/events/"+url.PathEscape(row), replayed)
}

func (d *Dashboard) replayCause(v *visit) error {
	filter := store.RowFilter{ErrorCode: v.r.PostFormValue("error_code")}
	if filter.ErrorCode == "" {
		// An empty filter would replay the failures of every cause.
		return problem.Fields{"error_code": "is required"}.Err(problem.Invalid, "invalid_request")
	}
	_, err := d.Replays.ReplayFilter(v.r.Context(), v.Actor, v.Connector, replay.FilterRequest{Filter: filter})
	return v.done(err, "/replays", jobStarted)
}

func (d *Dashboard) replaysPage(v *visit) error {
	jobs, next, err := d.Replays.Jobs(v.r.Context(), v.Connector, v.r.FormValue("cursor"), pageSize)
	if err != nil {
		return err
	}
	return render(v, view{Template: "replays", Section: "Replays", Title: "Replays", Live: true}, listing[*store.ReplayJob]{jobs, next})
}

func (d *Dashboard) cancelJob(v *visit) error {
	_, err := d.Replays.Cancel(v.r.Context(), v.Actor, v.Connector, v.r.PathValue("job"))
	return v.done(err, "/replays", jobCancelled)
}
