//go:build bench

package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev"
	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/config"
	"spokesync/internal/hubspot/sandbox"
)

var loadedRecords = flag.Int("records", 100_000, "how many records TestLoading reads out of HubSpot")

// receiver is an endpoint that notes the webhook-id under which each record comes.
type receiver struct {
	mu                sync.Mutex
	ids               map[int64]string
	repeats, otherIDs int
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var record struct {
		ID int64 `json:"objectId"`
	}
	if json.NewDecoder(request.Body).Decode(&record) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	id := request.Header.Get("webhook-id")
	if first, seen := r.ids[record.ID]; first == id {
		r.repeats++
	} else if seen {
		r.otherIDs++
	}
	r.ids[record.ID] = id
}

func (r *receiver) records() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.ids)
}

// loadingLaptop has so many companies in its account, and a flow that posts each loaded one to url.
func loadingLaptop(t *testing.T, companies int, url string) *laptop {
	l := &laptop{T: t, account: sandbox.New(sandbox.Options{Latency: hubSpotLatency})}
	hubSpot := httptest.NewServer(l.account)
	t.Cleanup(hubSpot.Close)
	yaml := devtest.Brands(1) + fmt.Sprintf(`
entities:
  - {name: company, object_type: companies, identity: {property: erp_id, value: event.external_id}, fields: {name: data.name}}
flows:
  - {name: fill-erp, source: hubspot, event_type: company.loaded, steps: [{id: send, action: post, url: %q, body: data}]}
`, url)
	cfg, err := config.Parse([]byte(yaml))
	require.NoError(t, err)
	require.NoError(t, dev.Seed(l.account, cfg))
	for i := range companies {
		_, err := l.account.AddObject("companies", map[string]string{"name": "Company " + strconv.Itoa(i), "erp_id": strconv.Itoa(i)})
		require.NoError(t, err)
	}
	file := filepath.Join(t.TempDir(), "connector.yaml")
	require.NoError(t, os.WriteFile(file, []byte(yaml), 0o600))
	l.command = []string{
		build(t, "spokesync/cmd/spokesync"), "dev", "--addr", "127.0.0.1:0", "--data", t.TempDir(), "--config", file,
		"--hubspot-url", hubSpot.URL, "--allow-private-targets",
	}
	l.start()
	return l
}

// spokesync runs a command against the laptop, and returns what it printed.
func (l *laptop) spokesync(args ...string) []byte {
	command := exec.CommandContext(l.Context(), l.command[0], args...)
	command.Env = []string{"SPOKESYNC_URL=" + l.url, "SPOKESYNC_TOKEN=" + devtest.AdminToken}
	out, err := command.Output()
	require.NoError(l, err)
	return out
}

// timeSignUp returns how long a new visitor takes to reach their segment in HubSpot.
func (l *laptop) timeSignUp() time.Duration {
	began := time.Now()
	l.accept(1)
	require.Eventually(l, func() bool { return len(l.account.Members(1016)) == int(l.people.Load()) }, 5*time.Minute, 20*time.Millisecond)
	return time.Since(began)
}

func TestLoading(t *testing.T) {
	n, erp := *loadedRecords, &receiver{ids: map[int64]string{}}
	endpoint := httptest.NewServer(erp)
	defer endpoint.Close()
	l := loadingLaptop(t, n, endpoint.URL)
	reach := func(share float64) {
		require.Eventually(t, func() bool { return erp.records() >= int(share*float64(n)) }, 30*time.Minute, 20*time.Millisecond)
		t.Logf("%s: %d delivered", time.Now().Format(time.TimeOnly), erp.records())
	}

	l.account.ResetCalls()
	began := time.Now()
	var job struct {
		ID      string `json:"job_id"`
		Endings struct{ Succeeded int }
	}
	require.NoError(t, json.Unmarshal(l.spokesync("load", "company", "--pace", "20000", "--no-wait", "--json"), &job))
	var slowest time.Duration
	for _, share := range []float64{0.01, 0.25, 0.45, 0.75, 0.9} {
		reach(share)
		if share != 0.45 {
			slowest = max(slowest, l.timeSignUp())
			continue
		}
		require.NoError(t, l.process.Process.Kill())
		require.Error(t, l.process.Wait())
		l.start()
	}
	reach(1)
	took := time.Since(began)
	// Posts that were made before the kill, and not yet settled, are repeated once their leases have run out.
	require.Eventually(t, func() bool {
		return json.Unmarshal(l.spokesync("replay", "jobs", job.ID, "--json"), &job) == nil && job.Endings.Succeeded == n
	}, 5*time.Minute, time.Second)
	l.stop()

	assert.Zero(t, erp.otherIDs, "records that came under a second webhook-id")
	calls := l.account.Calls()
	own := calls.ByOperation["objects.list"] + 1 // the pages, and the count
	each := float64(own) / float64(n)
	report(t, fmt.Sprintf("Loading %d records, with a kill -9", n), "Each under one id, at 0.011 calls; a sign-up within 15 s",
		erp.otherIDs == 0 && each <= 0.011 && slowest <= 15*time.Second,
		"%.4f calls each, or %.4f with the sign-ups' and the reconciler's; %d repeats; slowest of 4 sign-ups %.1f s; %s in all",
		each, float64(calls.Total)/float64(n), erp.repeats, slowest.Seconds(), took.Round(time.Second))
}
