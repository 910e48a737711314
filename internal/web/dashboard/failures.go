package dashboard

import (
	"slices"

	"spokesync/internal/event"
	"spokesync/internal/report/overview"
)

// examplesShown is how many of a cause's failures its card lists.
const examplesShown = 5

type failuresData struct {
	Total  overview.Count
	Causes []causeCard
}

type causeCard struct {
	overview.Cause
	Examples []*event.Row
	// Stopped are the cause's flows whose breakers are open, since a replay would only wait behind them.
	Stopped []string
}

func (d *Dashboard) failuresPage(v *visit) error {
	failures, err := d.Overviews.Failures(v.r.Context(), v.Connector)
	if err != nil {
		return err
	}
	data := failuresData{Total: failures.Count}
	for _, cause := range failures.Causes {
		data.Causes = append(data.Causes, causeCard{
			Cause: cause, Examples: cause.Rows[:min(len(cause.Rows), examplesShown)],
			Stopped: slices.DeleteFunc(slices.Clone(cause.Flows), func(flow string) bool { return !v.Connector.Breakers[flow].Open() }),
		})
	}
	return render(v, view{Template: "failures", Section: "Failures", Title: "Failures", Live: true}, data)
}
