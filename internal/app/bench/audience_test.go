//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/dashboardtest"
	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact/importer"
	"spokesync/internal/contact/importer/sheet"
	"spokesync/internal/hubspot/sandbox"
)

const largeAudience = 300_000

// subscribers is a file of the people from one number up to another, with all the evidence that a sign-up has.
func subscribers(from, to int) (rows []sheet.Subscriber) {
	for n := from; n < to; n++ {
		rows = append(rows, sheet.Subscriber{
			Email: devtest.Email(n), Status: subscription.Subscribed, Fields: map[string]string{"firstname": "Reader"},
			ConsentText: "Yes, send me the weekly letter", ConsentVersion: "2026-01", PageURL: "https://www.example.com/articles/autumn",
		})
	}
	return rows
}

// importPeople has post send the pages of an import of so many people.
func importPeople(t *testing.T, people int, post func(body string)) {
	for from := 0; from < people; from += importer.PageSize {
		page := importer.FilePage{Product: "news", Entries: subscribers(from, min(from+importer.PageSize, people))}
		page.Brand = devtest.Brand(0)
		body, err := json.Marshal(page)
		require.NoError(t, err)
		post(string(body))
	}
}

// lineCounter counts the lines that are written to it.
type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func TestExport(t *testing.T) {
	binary := build(t, "spokesync/cmd/spokesync")
	l := onLaptop(t, binary, sandbox.Options{}, 150)
	l.setStatus("paused")
	importPeople(t, largeAudience, func(body string) {
		require.Equal(t, 200, l.do("POST", "/api/connectors/default/imports/rows", body, operator))
	})
	l.stop()
	l.start()
	l.account.ResetCalls()

	var lines lineCounter
	export := exec.CommandContext(t.Context(), binary, "export")
	export.Env, export.Stdout = []string{"SPOKESYNC_URL=" + l.url, "SPOKESYNC_TOKEN=" + devtest.AdminToken}, &lines
	began := time.Now()
	require.NoError(t, export.Start())
	ended := make(chan error, 1)
	go func() { ended <- export.Wait() }()
	var command, server int
	for len(ended) == 0 {
		command, server = max(command, megabytesOf(export.Process)), max(server, megabytesOf(l.process.Process))
		time.Sleep(50 * time.Millisecond)
	}
	rate, calls := largeAudience/time.Since(began).Seconds(), l.account.Calls().Total
	require.NoError(t, <-ended)
	l.stop()

	require.EqualValues(t, largeAudience+1, lines)
	require.Zero(t, calls)
	require.NotZero(t, command, "memory is read from Linux's /proc")
	reportTimed(t, "Export of 300,000 contacts", "5,000 rows a second; under 64 MB; no call to HubSpot", max(5000/rate, float64(command)/64),
		"%.0f rows a second; %d MB, and %d MB in the server; %d calls", rate, command, server, calls)
}

func TestAudiencePage(t *testing.T) {
	itemsAt := func(people int) (items int) {
		inWorld(t, 1, sandbox.Options{}, func(w *world) {
			w.Pause()
			importPeople(t, people, func(body string) { w.Admin("POST", "/imports/rows", body).Expect(200) })
			w.Wait(10 * time.Minute) // for the reconciler to add the changes up
			require.EqualValues(t, people, w.Audience("").Subscribed)
			w.Stop()
			visitor := dashboardtest.SignIn(w.World, devtest.AdminToken)
			w.meter.take()
			visitor.Get("/audience")
			items = w.meter.take().itemsRead
		})
		return items
	}
	few, many := itemsAt(3000), itemsAt(largeAudience)
	report(t, "The Audience page, at 3,000 and at 300,000 contacts", "The same number of items read", few == many, "%d and %d items", few, many)
}
