package dashboard

import (
	"cmp"
	"slices"
	"time"

	"spokesync/internal/platform/slicex"
	"spokesync/internal/report/audience"
	"spokesync/internal/report/overview"
	"spokesync/internal/web/dashboard/chart"
)

// growthBar is the growth of one or more days.
type growthBar struct {
	start time.Time
	days  int
	audience.Growth
}

// barsOf adds days up into the bars of a range, oldest first. Days from before the connector existed are empty.
func barsOf(days []audience.AudienceItem, over audienceRange) []growthBar {
	byKey := map[string]audience.Growth{}
	for _, day := range days {
		byKey[day.Key] = day.Growth
	}
	first := time.Now().UTC().AddDate(0, 0, 1-over.days)
	bars := make([]growthBar, over.days/over.daysPerBar)
	for n := range over.days {
		bar, day := &bars[n/over.daysPerBar], first.AddDate(0, 0, n)
		bar.start, bar.days = cmp.Or(bar.start, day), over.daysPerBar
		bar.Growth = bar.Plus(byKey[day.Format(time.DateOnly)])
	}
	return bars
}

// growthColumns labels four of the bars or so, which is what fits a phone.
func growthColumns(bars []growthBar, tip func(i int) string) []chart.Column {
	columns, every := make([]chart.Column, len(bars)), (len(bars)+3)/4
	for i, bar := range bars {
		columns[i].Tip = bar.start.Format("2 Jan 2006\n") + tip(i)
		if bar.days > 1 {
			columns[i].Tip = "The week from " + columns[i].Tip
		}
		if i%every == every/2 {
			columns[i].Label = bar.start.Format("2 Jan")
		}
	}
	return columns
}

func growthSeries(class string, bars []growthBar, value func(growthBar) int64) []chart.Series {
	return []chart.Series{{Class: class, Values: slicex.Map(bars, func(bar growthBar) float64 { return float64(value(bar)) })}}
}

// changesChart leaves imports out. One would dwarf a year of sign-ups.
func changesChart(bars []growthBar) chart.Chart {
	columns := growthColumns(bars, func(i int) string {
		return overview.Number(bars[i].Organic()) + " joined, " + overview.Number(bars[i].Left) + " left"
	})
	return chart.Bars(columns, growthSeries("joined", bars, growthBar.Organic), growthSeries("left", bars, func(bar growthBar) int64 { return bar.Left }))
}

func importsChart(bars []growthBar) chart.Chart {
	columns := growthColumns(bars, func(i int) string { return overview.Number(bars[i].Imported) + " imported" })
	return chart.Bars(columns, growthSeries("imported", bars, func(bar growthBar) int64 { return bar.Imported }))
}

// subscribersChart reckons back from today's count, by those who joined and left since.
func subscribersChart(bars []growthBar, now int64) chart.Chart {
	counts := chart.Series{Class: "joined", Values: make([]float64, len(bars))}
	for i, bar := range slices.Backward(bars) {
		counts.Values[i] = float64(max(now, 0))
		now -= bar.Net()
	}
	return chart.Curve(growthColumns(bars, func(i int) string { return overview.Count{N: int(counts.Values[i])}.Of("subscriber") }), counts)
}
