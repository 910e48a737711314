package delivery

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"spokesync/internal/retry"
)

const (
	// renewalMargin is how long before its expiry a token is renewed, so that it outlasts the
	// longest call. A short-lived token is renewed halfway through its life.
	renewalMargin = time.Minute
	// assumedLifetime is for a token that comes without an expiry.
	assumedLifetime = time.Hour
	// tokenPause is how long the token server is left alone when asking it did not help. Without
	// it, each event of a backlog would ask again, which gets a client locked out.
	tokenPause = 2 * time.Second
)

// token is the outcome of one request to a token server: a value or a fault.
type token struct {
	// fetched is closed once the outcome and its times are set.
	fetched   chan struct{}
	value     string
	fault     *retry.Fault
	at, until time.Time

	// replacement is set if the endpoint had refused the token before this one.
	replacement       bool
	accepted, refused atomic.Bool
}

// note records what an endpoint made of the token.
func (t *token) note(status int) {
	if status == http.StatusUnauthorized {
		t.refused.Store(true)
	} else {
		t.accepted.Store(true)
	}
}

// isSpent reports whether it is time to ask the token server again.
func (t *token) isSpent(now time.Time) bool {
	select {
	case <-t.fetched:
	default:
		return false
	}
	replacingDidNotHelp := t.replacement && !t.accepted.Load() && now.Sub(t.at) < tokenPause
	return !now.Before(t.until) || t.refused.Load() && !replacingDidNotHelp
}

func (t *token) fill(fetch func() (*oauth2.Token, *retry.Fault)) {
	defer close(t.fetched)
	issued, fault := fetch()
	// Without its monotonic reading, the time also counts while Lambda has the process frozen.
	t.at = time.Now().Round(0)
	if fault != nil {
		t.fault, t.until = fault, t.at.Add(tokenPause)
		return
	}
	lifetime := assumedLifetime
	if !issued.Expiry.IsZero() {
		lifetime = issued.Expiry.Sub(t.at)
	}
	t.value, t.until = issued.AccessToken, t.at.Add(lifetime-min(renewalMargin, lifetime/2))
}

// tokenCache holds a process's tokens, in memory only. The zero cache is ready.
type tokenCache struct {
	mu    sync.Mutex
	byKey map[string]*token
}

// get returns the token under a key. Of the callers that find none, one fetches it and the
// others wait. It reports false if ctx ended the wait.
func (c *tokenCache) get(ctx context.Context, key string, fetch func() (*oauth2.Token, *retry.Fault)) (*token, bool) {
	t, isNew := c.entry(key)
	if isNew {
		t.fill(fetch)
		return t, true
	}
	select {
	case <-t.fetched:
		return t, true
	case <-ctx.Done():
		return nil, false
	}
}

// entry returns the token under a key, or a new one that the caller must fill.
func (c *tokenCache) entry(key string) (t *token, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, old := time.Now(), c.byKey[key]
	if old != nil && !old.isSpent(now) {
		return old, false
	}
	if c.byKey == nil {
		c.byKey = map[string]*token{}
	}
	// Nothing else would remove the tokens of rotated secrets and of earlier configs.
	maps.DeleteFunc(c.byKey, func(_ string, t *token) bool { return t.isSpent(now) })
	t = &token{fetched: make(chan struct{}), replacement: old != nil && old.refused.Load()}
	c.byKey[key] = t
	return t, true
}
