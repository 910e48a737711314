package dev

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
	"spokesync/internal/problem"
	"spokesync/internal/web/api"
	"spokesync/internal/web/public"
)

// sandboxSecrets stands in for HubSpot's secrets where none is set, since the
// sandbox takes any.
type sandboxSecrets struct {
	platform.Secrets
}

func (s sandboxSecrets) Secret(ctx context.Context, name platform.SecretName, maxAge time.Duration) (string, error) {
	value, err := s.Secrets.Secret(ctx, name, maxAge)
	if errors.Is(err, platform.ErrNotFound) && strings.Contains(name.Name, "HUBSPOT") {
		return "sandbox", nil
	}
	return value, err
}

// RoundTrip answers a request to any host, without a socket.
func (s *System) RoundTrip(r *http.Request) (*http.Response, error) {
	served := httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.String(), r.Body)
	served.Header, served.ContentLength = r.Header.Clone(), r.ContentLength
	served.URL.Scheme, served.URL.Host, served.RequestURI = "", "", r.URL.RequestURI()
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, served)
	response := answer.Result()
	response.Request = r
	return response, nil
}

// isUsefulWebhook reports whether the sandbox should send a change's webhook. It should if a flow
// takes it, or if someone other than an API client changed who a contact is. With every webhook,
// each sign-up's row would be buried under half a dozen skipped ones.
func isUsefulWebhook(cfg *config.Config, change sandbox.WebhookTopic) bool {
	_, what, _ := strings.Cut(change.Type, ".")
	if len(cfg.Matching(event.SourceHubSpot, change.Type, "object."+what)) > 0 {
		return true
	}
	aboutContact := strings.HasPrefix(change.Type, "contact.") && change.Type != "contact.creation" && change.Type != "contact.associationChange"
	aboutIdentity := change.Property == "" || change.Property == "email"
	return aboutContact && aboutIdentity && !change.ByAPI
}

// DeliverWebhooks has a sandbox notify the default connector of the changes that
// watched picks, or of all if it is nil, until ctx ends.
func (s *System) DeliverWebhooks(ctx context.Context, account *sandbox.Sandbox, watched func(*config.Config, sandbox.WebhookTopic) bool) {
	directory := connector.NewDirectory(s.Env.Store)
	subscribed := false
	every(ctx, time.Second, true, func() {
		// Unless watched needs the latest config, a round with nothing to send has nothing to
		// read. Tests let days pass, and nearly all of their rounds are like that.
		if watched == nil && subscribed && account.PendingWebhooks() == 0 {
			return
		}
		_, cfg, err := directory.Active(ctx, connector.Default)
		if err != nil {
			return
		}
		name := platform.SecretName{Connector: connector.Default, Name: cfg.HubSpot.ClientSecretName()}
		if secret, err := s.Env.Secrets.Secret(ctx, name, platform.SecretMaxAge); err == nil {
			if cfg.TakesGenericTypes() {
				account.SendGenericWebhooks()
			}
			account.Watch(func(change sandbox.WebhookTopic) bool { return watched == nil || watched(cfg, change) })
			account.SetWebhook(s.Env.PublicURL+"/api/v1/hubspot/"+connector.Default+"/webhook", secret, s)
			subscribed = true
			_ = account.DeliverWebhooks(ctx) // what is refused is kept for the next round
		}
	})
}

// loopbackOnly guards the sandbox's console, which asks for no token.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !public.ClientIP(r).IsLoopback() {
			api.JSON(w, http.StatusForbidden, problem.New(problem.Forbidden, "forbidden", "The sandbox answers on loopback only."))
			return
		}
		next.ServeHTTP(w, r)
	})
}
