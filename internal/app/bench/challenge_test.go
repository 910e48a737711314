//go:build bench

package bench

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app"
	"spokesync/internal/app/ingest"
	"spokesync/internal/connector"
	"spokesync/internal/contact"
	"spokesync/internal/intake"
	"spokesync/internal/platform/ids"
	"spokesync/internal/platform/platformtest/browser"
	"spokesync/internal/store"
)

// TestChallenge times form.js from being handed the hardest challenge that there is to sending its proof.
func TestChallenge(t *testing.T) {
	book := contact.New(intake.Intake{Store: store.New(nil, ids.Hasher("key")), Connector: new(connector.Connector)})
	hardest, err := book.Challenge("brand")
	require.NoError(t, err)
	hardest.Challenge = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, hardest.Salt, hardest.MaxNumber)))

	handedOut, solved := make(chan time.Time, 1), make(chan string, 1)
	mux := http.NewServeMux()
	mux.Handle("/form.js", ingest.New(app.Env{Log: slog.Default()}))
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><form action="/forms/subscribe" data-spokesync="send"></form><script src="/form.js"></script>`)
	})
	mux.HandleFunc("/forms/settings", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"challenge": true}`) })
	mux.HandleFunc("/forms/challenge", func(w http.ResponseWriter, _ *http.Request) {
		handedOut <- time.Now()
		_ = json.NewEncoder(w).Encode(hardest)
	})
	mux.HandleFunc("/forms/subscribe", func(w http.ResponseWriter, r *http.Request) {
		solved <- r.PostFormValue("altcha")
		fmt.Fprint(w, `{"code": "measured"}`)
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	tab := browser.Open(t)
	var took []time.Duration
	for range 20 {
		require.NoError(t, chromedp.Do(tab, chromedp.Navigate(server.URL)))
		require.NotEmpty(t, <-solved)
		took = append(took, time.Since(<-handedOut))
	}
	median, slowest := percentile(took, 50).Seconds(), percentile(took, 100).Seconds()
	reportTimed(t, "Solving the hardest challenge in Chromium", "About a second at most", slowest, "%.2f s; slowest of 20 %.2f s", median, slowest)
}
