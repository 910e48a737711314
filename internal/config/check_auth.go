package config

import (
	"slices"
	"strings"
)

// isAuthPrefix takes printable ASCII, which cannot end a header.
var isAuthPrefix = pattern(`^[ -~]{0,64}$`)

// auth checks a call's credentials.
func (k *checker) auth(h HubSpot, path string, a *Auth) {
	if kinds := a.kinds(); len(kinds) == 0 {
		k.note(path, "give one of bearer, basic, header or oauth2, such as {bearer: ERP_TOKEN}")
	} else if len(kinds) > 1 {
		k.note(path, "has "+a.Kind()+": keep one")
	}
	for field, name := range a.secretsByField() {
		// A secret's value is sent to the endpoint, so the default name is refused too: it may
		// still hold a token, or locally be that of another connector.
		if name == h.TokenName() || name == (HubSpot{}).TokenName() {
			k.note(child(path, field), hubSpotTokenFault)
		} else {
			k.note(child(path, field), credentialFault(name))
		}
	}
	if a.Basic != nil {
		k.basicAuth(child(path, "basic"), a.Basic)
	}
	if a.Header != nil {
		k.headerAuth(child(path, "header"), a.Header)
	}
	if a.OAuth2 != nil {
		k.oauth2(child(path, "oauth2"), a.OAuth2)
	}
}

func (k *checker) basicAuth(path string, b *BasicAuth) {
	switch {
	case b.Username != "" && b.UsernameSecret != "":
		k.note(child(path, "username"), "give either username, or username_secret to name a secret that holds it")
	case strings.Contains(b.Username, ":"):
		k.note(child(path, "username"), "may not have a colon: name the password's secret in password_secret")
	case b.UsernameSecret == "" && b.PasswordSecret == "":
		k.note(child(path, "password_secret"), "is required, unless username_secret names an API key that needs no password")
	}
}

func (k *checker) headerAuth(path string, h *HeaderAuth) {
	k.note(child(path, "name"), headerNameFault(h.Name))
	if h.Secret == "" {
		k.note(child(path, "secret"), "is required: name the secret that holds the key")
	}
	if !isAuthPrefix(h.Prefix) {
		k.note(child(path, "prefix"), "must be a word such as Token")
	}
}

// ownTokenParams are the parameters of a token request that have a field of their own.
var ownTokenParams = map[string]string{"client_id": "client_id", "client_secret": "client_secret", "scope": "scopes"}

func (k *checker) oauth2(path string, o *OAuth2) {
	if !isWebURL(o.TokenURL) {
		k.note(child(path, "token_url"), "must be a whole URL such as https://login.example.com/oauth/token, with no password in it")
	}
	if o.ClientID == "" {
		k.note(child(path, "client_id"), "is required")
	}
	if o.ClientSecret == "" {
		k.note(child(path, "client_secret"), "is required: name the secret that holds the client's secret")
	}
	if !slices.Contains([]string{"", "header", "body"}, strings.ToLower(o.CredentialsIn)) {
		k.note(child(path, "credentials_in"), "must be header or body")
	}
	for name := range o.Params {
		if field, own := ownTokenParams[strings.ToLower(name)]; own {
			k.note(child(child(path, "params"), name), "has a field of its own: write "+field+" beside token_url")
		} else if suggestsCredential(name) {
			k.note(child(child(path, "params"), name), "would put a credential in the config: params are plain text, and only client credentials are supported")
		}
	}
}
