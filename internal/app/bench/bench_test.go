//go:build bench

// Package bench measures Spokesync against its targets. The measurements are
// tests only because fake time needs a *testing.T; scripts/bench runs them.
package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

var wholeDay = flag.Bool("day", false, "play the day of ten sign-ups a second and a round of the comparison, which need 17 GB and over an hour")

type result struct {
	work, target, measured, holds string
}

// noise is how far a measurement in real time moves from run to run. Those under fake time hardly move.
const noise = 0.2

var results []result

// report adds a line to the table. A target that is missed is a finding, not a failure.
func report(t *testing.T, work, target string, holds bool, format string, figures ...any) {
	verdict := "**no**"
	if holds {
		verdict = "yes"
	}
	add(t, result{work: work, target: target, holds: verdict, measured: fmt.Sprintf(format, figures...)})
}

// reportTimed is report for a measurement in real time. worst is the figure that does worst
// against its limit, as a multiple of that limit. Within the noise of 1, nothing is decided.
func reportTimed(t *testing.T, work, target string, worst float64, format string, figures ...any) {
	verdict := "undecided"
	if worst < 1-noise {
		verdict = "yes"
	} else if worst > 1+noise {
		verdict = "**no**"
	}
	add(t, result{work: work, target: target, holds: verdict, measured: fmt.Sprintf(format, figures...)})
}

func add(t *testing.T, r result) {
	if r.target == "" {
		r.holds = ""
	}
	results = append(results, r)
	t.Log(r.work + ": " + r.measured)
}

func TestMain(m *testing.M) {
	code := m.Run()
	var table strings.Builder
	table.WriteString("\n| Work | Target | Measured | Holds |\n|---|---|---|---|\n")
	for _, r := range results {
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", r.work, r.target, r.measured, r.holds)
	}
	fmt.Println(table.String())
	os.Exit(code)
}

func percentile(durations []time.Duration, p float64) time.Duration {
	sorted := slices.Sorted(slices.Values(durations))
	return sorted[min(int(float64(len(sorted))*p/100), len(sorted)-1)]
}
