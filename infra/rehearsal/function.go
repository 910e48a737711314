package rehearsal

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// function is one instance of a Lambda function, and the runtime API that it polls.
type function struct {
	name    string
	role    Role
	timeout time.Duration
	// used holds each permission that it has been allowed.
	used sync.Map

	invocations chan []byte
	results     chan result
	exited      chan struct{}
	output      output
}

type result struct {
	body   []byte
	failed bool
}

func (s *Stack) newFunction(name string) *function {
	return &function{
		name: name, role: s.Role(s.t, name), timeout: time.Duration(s.function(s.t, name).Timeout) * time.Second,
		invocations: make(chan []byte), results: make(chan result, 1),
	}
}

// start is a cold start.
func (s *Stack) start(f *function) {
	runtime := httptest.NewServer(f.runtimeAPI())
	s.owner.Cleanup(runtime.Close)
	cmd := s.Command(f.name, filepath.Join(s.built, f.name, "bootstrap"))
	cmd.Env = append(cmd.Env, "AWS_LAMBDA_RUNTIME_API="+runtime.Listener.Addr().String())
	cmd.Stdout, cmd.Stderr = &f.output, &f.output
	require.NoError(s.t, cmd.Start())
	f.exited = make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is killed when the test ends
		close(f.exited)
	}()
	s.owner.Cleanup(func() {
		<-f.exited
		if s.owner.Failed() {
			s.owner.Logf("%s wrote:\n%s", f.name, &f.output)
		}
	})
}

// Command prepares a program with a function's environment and role, and nothing of the test's own.
func (s *Stack) Command(function, program string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.owner.Context(), program, arguments...)
	cmd.Env = append(s.moto.Env(), "AWS_ENDPOINT_URL="+s.guarded, "AWS_ACCESS_KEY_ID="+function)
	for name, value := range s.Environment(s.t, function) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, s.extra...)
	return cmd
}

func (f *function) runtimeAPI() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", func(w http.ResponseWriter, r *http.Request) {
		select {
		case payload := <-f.invocations:
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", rand.Text())
			w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(f.timeout).UnixMilli(), 10))
			_, _ = w.Write(payload)
		case <-r.Context().Done():
		}
	})
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{outcome}", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		f.results <- result{body: body, failed: err != nil || r.PathValue("outcome") != "response"}
		w.WriteHeader(http.StatusAccepted)
	})
	return mux
}

// Invoke runs a function on an event and returns its answer. An error, a crash
// or the template's timeout fails the test.
func (s *Stack) Invoke(name string, payload []byte) []byte {
	s.t.Helper()
	f := s.functions[name]
	require.NotNil(s.t, f, "the template has no function %s", name)
	if f.exited == nil {
		s.start(f)
	}
	invocations := f.invocations
	for timeout := time.After(f.timeout); ; {
		select {
		case invocations <- payload:
			// A quick function may ask for more before its result is taken, and must not get this again.
			invocations = nil
		case r := <-f.results:
			require.False(s.t, r.failed, "%s failed: %s", name, r.body)
			return r.body
		case <-f.exited:
			require.FailNow(s.t, name+" exited")
		case <-timeout:
			require.FailNow(s.t, name+" timed out")
		}
	}
}

// Output is what a function has written so far: its log and its metrics.
func (s *Stack) Output(function string) string { return s.functions[function].output.String() }

// Unused lists what a function's role allows and it has not needed so far, as "action on resource".
func (s *Stack) Unused(function string) (unused []string) {
	f := s.functions[function]
	for _, statement := range f.role {
		for _, action := range statement.Action {
			for _, resource := range statement.Resource {
				if !f.hasUsed(action, resource) {
					unused = append(unused, action+" on "+resource)
				}
			}
		}
	}
	return unused
}

func (f *function) hasUsed(action, resourcePattern string) bool {
	for key := range f.used.Range {
		if p := key.(permission); p.action == action && (patterns{resourcePattern}).match(p.resource) {
			return true
		}
	}
	return false
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
