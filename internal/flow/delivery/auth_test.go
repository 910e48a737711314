package delivery

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
	"spokesync/internal/platform"
	"spokesync/internal/platform/local"
	"spokesync/internal/retry"
)

// provider is an endpoint and its token server, on fake time. It numbers its tokens.
type provider struct {
	t       *testing.T
	sender  *Sender
	secrets platform.Secrets
	auth    *config.Auth
	// login and api replace the handlers of the token server and the endpoint.
	login, api http.HandlerFunc

	logins, calls atomic.Int64
	// revoked is the number of the last token that is refused.
	revoked atomic.Int64
}

func withProvider(t *testing.T, test func(t *testing.T, p *provider)) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{t: t, secrets: keyOf("first-key"), auth: &config.Auth{OAuth2: &config.OAuth2{TokenURL: "https://login.example.com/token", ClientID: "me", ClientSecret: "KEY"}}}
		p.sender = NewSender(p, false)
		test(t, p)
	})
}

func keyOf(value string) local.Secrets {
	return local.Secrets{{Connector: "a", Name: "KEY"}: value, {Connector: "b", Name: "KEY"}: value}
}

func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/token" {
		p.serveToken(w, r)
	} else {
		p.serveAPI(w, r)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (p *provider) serveToken(w http.ResponseWriter, r *http.Request) {
	n := p.logins.Add(1)
	if p.login != nil {
		p.login(w, r)
		return
	}
	time.Sleep(100 * time.Millisecond)
	fmt.Fprintf(w, `{"access_token":"token%d","expires_in":600}`, n)
}

func (p *provider) serveAPI(w http.ResponseWriter, r *http.Request) {
	p.calls.Add(1)
	var n int64
	if p.api != nil {
		p.api(w, r)
	} else if _, err := fmt.Sscanf(r.Header.Get("Authorization"), "Bearer token%d", &n); err != nil || n <= p.revoked.Load() {
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (p *provider) send(connector string) *retry.Fault {
	m, err := Endpoint{Connector: connector, URL: "https://erp.example.com/api", Auth: p.auth}.Message(p.t.Context(), p.secrets)
	assert.NoError(p.t, err)
	_, fault := p.sender.Send(p.t.Context(), m)
	return fault
}

// sendMany makes 100 calls, 25 at a time, and counts those that fail.
func (p *provider) sendMany() int {
	var failed atomic.Int64
	var group sync.WaitGroup
	for range 25 {
		group.Go(func() {
			for range 4 {
				if p.send("a") != nil {
					failed.Add(1)
				}
			}
		})
	}
	group.Wait()
	return int(failed.Load())
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "https://login.example.com/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestEachKindOfAuthMakesItsHeader(t *testing.T) {
	for _, c := range []struct {
		auth              config.Auth
		key, header, want string
	}{
		{config.Auth{Bearer: "KEY"}, "abc\n", "Authorization", "Bearer abc"},
		{config.Auth{Bearer: "KEY"}, "Bearer abc", "Authorization", "Bearer abc"},
		{config.Auth{Basic: &config.BasicAuth{Username: "me", PasswordSecret: "KEY"}}, "abc", "Authorization", "Basic bWU6YWJj"},
		{config.Auth{Basic: &config.BasicAuth{UsernameSecret: "KEY"}}, "abc", "Authorization", "Basic YWJjOg=="},
		{config.Auth{Header: &config.HeaderAuth{Name: "x-api-key", Secret: "KEY"}}, "abc", "X-Api-Key", "abc"},
		{config.Auth{Header: &config.HeaderAuth{Name: "Authorization", Secret: "KEY", Prefix: "Token"}}, "abc", "Authorization", "Token abc"},
		{config.Auth{Header: &config.HeaderAuth{Name: "Authorization", Secret: "KEY", Prefix: "Token token="}}, "abc", "Authorization", "Token token=abc"},
	} {
		withProvider(t, func(t *testing.T, p *provider) {
			p.auth, p.secrets = &c.auth, keyOf(c.key)
			p.api = func(_ http.ResponseWriter, r *http.Request) { assert.Equal(t, c.want, r.Header.Get(c.header)) }
			assert.Nil(t, p.send("a"))

			assert.EqualError(t, p.send("without secrets"), "fatal: secret_missing")
			p.secrets = keyOf("a\r\nb")
			assert.EqualError(t, p.send("a"), "fatal: secret_invalid")
			assert.EqualValues(t, 1, p.calls.Load())
		})
	}
}

func TestATokenIsSharedUntilItExpiresOrIsRefused(t *testing.T) {
	withProvider(t, func(t *testing.T, p *provider) {
		expect := func(logins int, why string) {
			assert.Zero(t, p.sendMany(), why)
			assert.EqualValues(t, logins, p.logins.Load(), why)
		}
		expect(1, "at first")
		time.Sleep(8 * time.Minute)
		expect(1, "well before its expiry")
		time.Sleep(61 * time.Second)
		expect(2, "in its last minute")
		p.revoked.Store(2)
		expect(3, "revoked")
		p.revoked.Store(3)
		expect(4, "revoked again at once")
		p.secrets = keyOf("second-key")
		expect(5, "with another secret")
		p.auth.OAuth2.Scopes = []string{"write"}
		expect(6, "with other scopes")
		assert.Nil(t, p.send("b"))
		expect(7, "beside another connector")
	})
}

func TestABacklogDoesNotFloodTheTokenServer(t *testing.T) {
	withProvider(t, func(t *testing.T, p *provider) {
		p.revoked.Store(1000)
		assert.Equal(t, 100, p.sendMany())
		assert.EqualError(t, p.send("a"), "fatal: target_refused")
		assert.EqualValues(t, 2, p.logins.Load())

		time.Sleep(tokenPause)
		p.login = answering(http.StatusUnauthorized, "")
		assert.Equal(t, 100, p.sendMany())
		assert.EqualValues(t, 3, p.logins.Load())

		time.Sleep(tokenPause)
		p.login = nil
		p.revoked.Store(0)
		assert.Zero(t, p.sendMany())
	})
}

func TestWhatATokenServerIsAsked(t *testing.T) {
	for in, credentials := range map[string]url.Values{"": {}, "body": {"client_id": {"me"}, "client_secret": {"first-key"}}} {
		withProvider(t, func(t *testing.T, p *provider) {
			o := p.auth.OAuth2
			o.Scopes, o.Params, o.CredentialsIn = []string{"read", "write"}, map[string]string{"audience": "erp"}, in
			p.login = func(w http.ResponseWriter, r *http.Request) {
				_, password, _ := r.BasicAuth()
				assert.Equal(t, in == "", password == "first-key")
				credentials["grant_type"], credentials["scope"], credentials["audience"] = []string{"client_credentials"}, []string{"read write"}, []string{"erp"}
				assert.NoError(t, r.ParseForm())
				assert.Equal(t, credentials, r.PostForm)
				answering(http.StatusOK, `{"access_token":"token1"}`)(w, r)
			}
			assert.Nil(t, p.send("a"))
		})
	}
}

func TestATokenServersFaultsAreClassed(t *testing.T) {
	for _, c := range []struct {
		login        http.HandlerFunc
		want, detail string
	}{
		{answering(400, `{"error":"invalid_client","error_description":"not first-key"}`), "fatal: target_token_refused", "400 invalid_client not [redacted]; if"},
		{answering(200, `{"error":"invalid_scope","access_token":"first-key"}`), "fatal: target_token_refused", "invalid_scope"},
		{answering(307, ""), "fatal: target_redirected", "the token server answered 307"},
		{answering(503, "first-key"), "transient: target_unavailable", "the token server answered 503"},
		{answering(200, "<html>first-key"), "transient: target_unavailable", "check token_url"},
		{answering(200, `{"access_token":"a\r\nb"}`), "transient: target_unavailable", "check token_url"},
		{func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "transient: target_timeout", "the token server did not answer within 10s"},
	} {
		withProvider(t, func(t *testing.T, p *provider) {
			p.login = c.login
			fault := p.send("a")
			require.EqualError(t, fault, "oauth2_token: "+c.want)
			assert.Contains(t, fault.Detail, c.detail)
			assert.NotContains(t, fault.Detail, "first-key")
			assert.Zero(t, p.calls.Load())
		})
	}
}

// justRotated is a cache of secrets that still holds the old value.
type justRotated struct{}

func (justRotated) Secret(_ context.Context, _ platform.SecretName, maxAge time.Duration) (string, error) {
	if maxAge == platform.SecretMaxAge {
		return "token1", nil
	}
	return "token2", nil
}

func TestARefusedSecretIsReadAgain(t *testing.T) {
	withProvider(t, func(t *testing.T, p *provider) {
		p.secrets = justRotated{}
		p.login = func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "token2" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = io.WriteString(w, `{"access_token":"token9"}`)
		}
		assert.Nil(t, p.send("a"))

		p.auth = &config.Auth{Bearer: "KEY"}
		p.revoked.Store(1)
		assert.Nil(t, p.send("a"))

		p.secrets = keyOf("token1")
		p.calls.Store(0)
		assert.EqualError(t, p.send("a"), "fatal: target_refused")
		assert.EqualValues(t, 1, p.calls.Load(), "the same secret is not tried twice")
	})
}

func TestATokenServerIsGuardedAsAnEndpointIs(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	for _, sender := range []*Sender{NewSender(nil, false), {transport: network(false), allowPrivate: true}} {
		_, fault := sender.fetchToken(t.Context(), client{OAuth2: &config.OAuth2{TokenURL: server.URL}}, DefaultTimeout)
		assert.EqualError(t, fault, "fatal: "+CodeNotAllowed)
	}
	assert.Zero(t, calls.Load())
}
