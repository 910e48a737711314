package delivery

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"time"
	"unicode"

	"spokesync/internal/config"
	"spokesync/internal/platform"
	"spokesync/internal/retry"
)

// refusedSecretMaxAge is how old a cached secret may be once the other side has refused it. It
// lets a rotation take effect at once, and keeps a wrong secret from being read for every call.
const refusedSecretMaxAge = 5 * time.Second

// credential is the header that proves who makes a call. The zero credential adds no header.
type credential struct {
	header, value string
	// secrets are the texts that the answer must be cleared of.
	secrets []string
	// token is set if the value comes from a token server.
	token *token
}

// exchangeWithAuth makes a call with the endpoint's credentials. If they are refused, and newer
// ones can be had, it makes the call once more.
func (s *Sender) exchangeWithAuth(ctx context.Context, m Message) (Reply, *retry.Fault) {
	first, fault := s.credential(ctx, m, platform.SecretMaxAge)
	if fault != nil && fault.Code == CodeTokenRefused {
		first, fault = s.credential(ctx, m, refusedSecretMaxAge)
	}
	if fault != nil {
		return Reply{}, fault
	}
	reply, refusal := s.exchange(ctx, m, first)
	if reply.Status != http.StatusUnauthorized && reply.Status != http.StatusForbidden {
		return reply, refusal
	}
	second, fault := s.credential(ctx, m, refusedSecretMaxAge)
	if fault != nil {
		return Reply{}, fault
	}
	if second.value == first.value && second.token == first.token {
		return reply, refusal
	}
	second.secrets = append(second.secrets, first.secrets...)
	return s.exchange(ctx, m, second)
}

// credential makes the header from secrets that are no older than maxAge.
func (s *Sender) credential(ctx context.Context, m Message, maxAge time.Duration) (credential, *retry.Fault) {
	auth, values := m.endpoint.Auth, map[string]string{}
	c := credential{header: auth.HeaderName()}
	for _, name := range auth.SecretNames() {
		value, err := m.endpoint.secret(ctx, m.secrets, name, maxAge)
		if err != nil {
			return credential{}, retry.FaultOf(err)
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return credential{}, &retry.Fault{Class: retry.Fatal, Code: CodeBadSecret, Detail: "the secret " + name + " has a line break or another control character in it"}
		}
		values[name], c.secrets = value, append(c.secrets, value)
	}

	var prefix, key string
	switch {
	case auth.Basic != nil:
		prefix, key = "Basic", basicKey(cmp.Or(auth.Basic.Username, values[auth.Basic.UsernameSecret]), values[auth.Basic.PasswordSecret])
	case auth.Header != nil:
		prefix, key = auth.Header.Prefix, values[auth.Header.Secret]
	case auth.OAuth2 != nil:
		c.token = s.token(ctx, m, client{OAuth2: auth.OAuth2, connector: m.endpoint.Connector, secret: values[auth.OAuth2.ClientSecret]})
		if c.token.fault != nil {
			return credential{}, c.token.fault
		}
		prefix, key = "Bearer", c.token.value
	default:
		prefix, key = "Bearer", values[auth.Bearer]
	}
	prefix = withSeparator(prefix)
	key = strings.TrimPrefix(key, prefix) // a secret is often pasted with its prefix
	c.value, c.secrets = prefix+key, append(c.secrets, key)
	return c, nil
}

func basicKey(username, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
}

// withSeparator puts a space after a prefix such as Token, and leaves one such as "Token token=" alone.
func withSeparator(prefix string) string {
	if prefix == "" || strings.HasSuffix(prefix, " ") || strings.HasSuffix(prefix, "=") {
		return prefix
	}
	return prefix + " "
}

// tokenURL is where an endpoint's tokens come from, or nothing if it takes none.
func tokenURL(auth *config.Auth) string {
	if auth == nil || auth.OAuth2 == nil {
		return ""
	}
	return auth.OAuth2.TokenURL
}
