package config

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Auth is how a call proves who makes it. It has one kind of credentials. It names secrets and
// never holds them.
type Auth struct {
	Bearer string      `json:"bearer,omitempty" doc:"Names the secret that holds a bearer token"`
	Basic  *BasicAuth  `json:"basic,omitempty" doc:"A username and a password"`
	Header *HeaderAuth `json:"header,omitempty" doc:"A key in a header of the endpoint's choice"`
	OAuth2 *OAuth2     `json:"oauth2,omitempty" doc:"OAuth 2.0 client credentials, which are exchanged for a token"`
}

// BasicAuth is HTTP Basic authentication.
type BasicAuth struct {
	Username       string `json:"username,omitempty" doc:"The username, as plain text"`
	UsernameSecret string `json:"username_secret,omitempty" doc:"Names a secret that holds the username, where that is an API key"`
	PasswordSecret string `json:"password_secret,omitempty" doc:"Names the secret that holds the password"`
}

// HeaderAuth is a secret that is sent in a header.
type HeaderAuth struct {
	Name   string `json:"name" doc:"The header, such as X-API-Key"`
	Secret string `json:"secret" doc:"Names the secret that holds the key"`
	Prefix string `json:"prefix,omitempty" doc:"A word to put before the key, such as Token"`
}

// OAuth2 is the client credentials grant of OAuth 2.0.
type OAuth2 struct {
	TokenURL      string            `json:"token_url" doc:"Where tokens are issued"`
	ClientID      string            `json:"client_id" doc:"The client's id, as plain text"`
	ClientSecret  string            `json:"client_secret" doc:"Names the secret that holds the client's secret"`
	Scopes        []string          `json:"scopes,omitempty" doc:"The scopes to ask for"`
	Params        map[string]string `json:"params,omitempty" doc:"Further parameters of the token request, such as audience or resource, as plain text"`
	CredentialsIn string            `json:"credentials_in,omitempty" doc:"Where the token server wants the client's id and secret: header, which is the default, or body"`
}

// CredentialsInBody reports whether the client's id and secret are sent as form fields.
func (o *OAuth2) CredentialsInBody() bool { return strings.EqualFold(o.CredentialsIn, "body") }

// Kind names the kind of credentials as the config does. It is empty for a nil Auth.
func (a *Auth) Kind() string { return strings.Join(a.kinds(), " and ") }

func (a *Auth) kinds() []string {
	if a == nil {
		return nil
	}
	given := map[string]bool{"bearer": a.Bearer != "", "basic": a.Basic != nil, "header": a.Header != nil, "oauth2": a.OAuth2 != nil}
	maps.DeleteFunc(given, func(_ string, is bool) bool { return !is })
	return slices.Sorted(maps.Keys(given))
}

// HeaderName is the header that carries the credentials.
func (a *Auth) HeaderName() string {
	if a.Header != nil {
		return http.CanonicalHeaderKey(a.Header.Name)
	}
	return "Authorization"
}

// SecretNames lists the secrets that the credentials are made of. It is empty for a nil Auth.
func (a *Auth) SecretNames() []string { return slices.Sorted(maps.Values(a.secretsByField())) }

func (a *Auth) secretsByField() map[string]string {
	if a == nil {
		return nil
	}
	names := map[string]string{"bearer": a.Bearer}
	if a.Basic != nil {
		names["basic.username_secret"], names["basic.password_secret"] = a.Basic.UsernameSecret, a.Basic.PasswordSecret
	}
	if a.Header != nil {
		names["header.secret"] = a.Header.Secret
	}
	if a.OAuth2 != nil {
		names["oauth2.client_secret"] = a.OAuth2.ClientSecret
	}
	maps.DeleteFunc(names, func(_, name string) bool { return name == "" })
	return names
}

// HTTPMethod is the method of the step's call, in capitals.
func (s *Step) HTTPMethod() string { return cmp.Or(strings.ToUpper(s.Method), http.MethodPost) }
