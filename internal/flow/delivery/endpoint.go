package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/platform"
	"spokesync/internal/retry"
)

// CodeSecretMissing is the fault of an endpoint whose secret is not set.
const CodeSecretMissing = "secret_missing"

// Endpoint is where a step or an alert posts to, as a connector's config names it.
type Endpoint struct {
	Connector string
	// URLSecret names a secret that holds the URL, and Secret the one that signs.
	URL, URLSecret, Secret string
	// Auth is nil if the endpoint asks for no credentials.
	Auth *config.Auth
}

// Message begins a message to the endpoint, with its URL and its signing secret.
func (e Endpoint) Message(ctx context.Context, secrets platform.Secrets) (Message, error) {
	url, urlErr := e.secret(ctx, secrets, e.URLSecret, platform.SecretMaxAge)
	secret, secretErr := e.secret(ctx, secrets, e.Secret, platform.SecretMaxAge)
	return Message{URL: cmp.Or(e.URL, url), Secret: secret, endpoint: e, secrets: secrets}, cmp.Or(urlErr, secretErr)
}

// secret reads one of the connector's secrets, or nothing for an empty name. A secret that is
// missing or blank is a fatal fault, since every call would meet it.
func (e Endpoint) secret(ctx context.Context, secrets platform.Secrets, name string, maxAge time.Duration) (string, error) {
	if name == "" {
		return "", nil
	}
	value, err := secrets.Secret(ctx, platform.SecretName{Connector: e.Connector, Name: name}, maxAge)
	value = strings.TrimSpace(value)
	if errors.Is(err, platform.ErrNotFound) || err == nil && value == "" {
		return "", &retry.Fault{Class: retry.Fatal, Code: CodeSecretMissing, Detail: "the secret " + name + " is not set"}
	}
	return value, err
}

// Warnings says what would keep the endpoint at a path of the config from being called. what is the
// caller's name for it, such as "the step".
func (e Endpoint) Warnings(ctx context.Context, secrets platform.Secrets, allowPrivate bool, path, what string) (warnings []string) {
	if err := CheckURL(e.URL, allowPrivate); e.URL != "" && err != nil {
		warnings = append(warnings, fmt.Sprintf("%s.url: will not be called: %v", path, err))
	}
	if url := tokenURL(e.Auth); url != "" {
		if err := CheckURL(url, allowPrivate); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s.auth.oauth2.token_url: will not be called: %v", path, err))
		}
	}
	for _, name := range append([]string{e.URLSecret, e.Secret}, e.Auth.SecretNames()...) {
		if name == "" {
			continue
		}
		if _, err := secrets.Secret(ctx, platform.SecretName{Connector: e.Connector, Name: name}, 0); errors.Is(err, platform.ErrNotFound) {
			warnings = append(warnings, fmt.Sprintf("%s: the secret %s is not set, and %s will fail until it is", path, name, what))
		}
	}
	return warnings
}
