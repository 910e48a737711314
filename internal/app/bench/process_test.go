//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev"
	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/config"
	"spokesync/internal/hubspot/sandbox"
)

func build(t *testing.T, pkg string) string {
	binary := filepath.Join(t.TempDir(), "bootstrap")
	command := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-tags", "lambda.norpc", "-ldflags", "-s -w", "-o", binary, pkg)
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := command.CombinedOutput()
	require.NoError(t, err, string(out))
	return binary
}

// laptop is spokesync dev as a process of its own, on disk and in real time.
type laptop struct {
	*testing.T
	account *sandbox.Sandbox
	command []string
	process *exec.Cmd
	url     string
	client  http.Client
	people  atomic.Int64
}

func onLaptop(t *testing.T, binary string, options sandbox.Options, budget int) *laptop {
	l := &laptop{T: t, account: sandbox.New(options), client: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}}
	hubSpot := httptest.NewServer(l.account)
	t.Cleanup(hubSpot.Close)
	yaml := devtest.Brands(1) + fmt.Sprintf("settings: {limits: {per_ip_per_minute: 100000000}, budget: {calls: %d}}", budget)
	cfg, err := config.Parse([]byte(yaml))
	require.NoError(t, err)
	require.NoError(t, dev.Seed(l.account, cfg))
	file := filepath.Join(t.TempDir(), "connector.yaml")
	require.NoError(t, os.WriteFile(file, []byte(yaml), 0o600))
	l.command = []string{binary, "dev", "--addr", "127.0.0.1:0", "--data", t.TempDir(), "--config", file, "--hubspot-url", hubSpot.URL}
	l.start()
	return l
}

func (l *laptop) start() {
	l.process = exec.CommandContext(l.Context(), l.command[0], l.command[1:]...)
	l.process.Env = []string{"HUBSPOT_TOKEN=token", "SPOKESYNC_TOKEN=" + devtest.AdminToken}
	out, err := l.process.StdoutPipe()
	require.NoError(l, err)
	require.NoError(l, l.process.Start())
	banner, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(l, err)
	l.url = strings.TrimSpace(banner[strings.Index(banner, "http"):])
}

func (l *laptop) stop() {
	require.NoError(l, l.process.Process.Signal(os.Interrupt))
	require.NoError(l, l.process.Wait())
}

func (l *laptop) do(method, path, body string, header http.Header) int {
	request, err := http.NewRequestWithContext(l.Context(), method, l.url+path, strings.NewReader(body))
	require.NoError(l, err)
	request.Header = header
	response, err := l.client.Do(request)
	require.NoError(l, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	require.NoError(l, err)
	return response.StatusCode
}

var operator = http.Header{"Authorization": {"Bearer " + devtest.AdminToken}}

func (l *laptop) setStatus(status string) {
	require.Equal(l, 200, l.do("PATCH", "/api/connectors/default", `{"status":"`+status+`"}`, operator))
}

// accept has the clients sign n new visitors up as fast as they can.
func (l *laptop) accept(n int) (perSecond float64, latencies []time.Duration) {
	return byAllClients(n, func() {
		person := int(l.people.Add(1))
		header := http.Header{"Origin": {"https://brand00.example.com"}, "Idempotency-Key": {strconv.Itoa(person)}}
		assert.Equal(l, 202, l.do("POST", "/api/subscriptions", devtest.Choice(devtest.Email(person), "news", "subscribed"), header))
	})
}

// cpuTime is what the process used from its start until it was stopped.
func (l *laptop) cpuTime() time.Duration {
	return l.process.ProcessState.UserTime() + l.process.ProcessState.SystemTime()
}

var anonymousMemory = regexp.MustCompile(`RssAnon:\s+(\d+) kB`)

// megabytesOf is a process's memory apart from mapped files, such as the table's. It is 0 once the process has ended.
func megabytesOf(process *os.Process) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	var kilobytes int
	if found := anonymousMemory.FindSubmatch(status); found != nil {
		kilobytes, _ = strconv.Atoi(string(found[1]))
	}
	return kilobytes >> 10
}

// drain piles up n sign-ups, and has a fresh process sync them. It returns that
// process's CPU time for each, and its peak memory.
func (l *laptop) drain(n int) (each time.Duration, megabytes int) {
	l.setStatus("paused")
	l.accept(n)
	l.stop()
	l.start()
	l.setStatus("active")
	for len(l.account.Members(1016)) < int(l.people.Load()) {
		megabytes = max(megabytes, megabytesOf(l.process.Process))
		time.Sleep(50 * time.Millisecond)
	}
	require.NotZero(l, megabytes, "memory is read from Linux's /proc")
	time.Sleep(2 * time.Second) // for the last pass to settle
	l.stop()
	each = l.cpuTime() / time.Duration(n)
	l.start()
	return each, megabytes
}

// The budget is lifted here, or waiting for it would hide any slowing down.
func TestTenTimes(t *testing.T) {
	binary, unlimited := build(t, "spokesync/cmd/spokesync"), sandbox.Options{BurstLimit: 10_000}
	small := onLaptop(t, binary, unlimited, 10_000)
	base, _ := small.drain(5000)
	afterSome, _ := small.drain(5000)
	small.stop()
	large := onLaptop(t, binary, unlimited, 10_000)
	tenfold, megabytes := large.drain(50_000)
	afterMuch, _ := large.drain(5000)
	large.stop()

	backlog, history := float64(tenfold)/float64(base), float64(afterMuch)/float64(afterSome)
	reportTimed(t, "Ten times the backlog (50,000 against 5,000), or the history", "Time for each within 1.3 times; a worker under 128 MB",
		max(backlog/1.3, history/1.3, float64(megabytes)/128),
		"%.2f times (%d µs of CPU against %d); history %.2f times; %d MB for all workers together", backlog, tenfold.Microseconds(), base.Microseconds(), history, megabytes)
}
