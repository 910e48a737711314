package cases

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"spokesync/internal/config"
	"spokesync/internal/platform/ids"
)

// endpoints stands in for every endpoint that a flow calls. It keeps the calls, and gives a case's answers.
type endpoints struct {
	answers []Answer
	// tokenURLs are those of OAuth's servers, whose calls are not the flows' own.
	tokenURLs []string

	mu    sync.Mutex
	calls []Call
	// given counts the uses of each answer.
	given []int
}

func newEndpoints(cfg *config.Config, answers []Answer) *endpoints {
	e := &endpoints{answers: answers, given: make([]int, len(answers))}
	for _, step := range cfg.EnabledSteps() {
		if step.Auth != nil && step.Auth.OAuth2 != nil {
			e.tokenURLs = append(e.tokenURLs, step.Auth.OAuth2.TokenURL)
		}
	}
	return e
}

// RoundTrip answers without a socket.
func (e *endpoints) RoundTrip(r *http.Request) (*http.Response, error) {
	call := Call{Method: r.Method, URL: withoutQuery(*r.URL), Query: joined(r.URL.Query()), Headers: joined(r.Header)}
	if r.Body != nil {
		defer r.Body.Close()
		var err error
		if call.Body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	answer := e.answer(call, slices.Contains(e.tokenURLs, r.URL.String()))
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	recorder.WriteHeader(cmp.Or(answer.Status, http.StatusOK))
	recorder.Body.Write(answer.Body)
	return recorder.Result(), nil
}

// answer picks the first answer that fits and is not used up. A token server takes only one that names it.
func (e *endpoints) answer(call Call, wantsToken bool) Answer {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !wantsToken {
		e.calls = append(e.calls, call)
	}
	for i, a := range e.answers {
		fits := strings.HasPrefix(call.URL, a.URL) && (!wantsToken || a.URL == call.URL) && (a.Method == "" || strings.EqualFold(a.Method, call.Method))
		if fits && (a.Times == 0 || e.given[i] < a.Times) {
			e.given[i]++
			return a
		}
	}
	if wantsToken {
		return Answer{Body: json.RawMessage(`{"access_token":"` + ids.Random("token_") + `"}`)}
	}
	return Answer{}
}

// history returns the calls so far, and how often each answer was given.
func (e *endpoints) history() (calls []Call, given []int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.calls), slices.Clone(e.given)
}

func withoutQuery(u url.URL) string {
	u.RawQuery = ""
	return u.String()
}

func joined(lists map[string][]string) map[string]string {
	texts := map[string]string{}
	for name, values := range lists {
		texts[name] = strings.Join(values, ", ")
	}
	return texts
}
