package config

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// maxTimeoutSeconds lets a call end within its worker's minute.
const maxTimeoutSeconds = 30

const hubSpotTokenFault = "is the HubSpot token, which is for HubSpot alone: name a secret of the endpoint's own"

var (
	methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

	isHeaderName = pattern(`^[A-Za-z0-9][\w.-]{0,127}$`)
	// isOwnHeader matches the headers that route, frame, encode or sign a call.
	isOwnHeader = pattern(`(?i)^(host|connection|keep-alive|upgrade|expect|te|trailer|content-length|(content|transfer|accept)-encoding|(proxy|webhook)-.*)$`)
	// suggestsCredential matches the name of a header or parameter that usually carries one.
	suggestsCredential = pattern(`(?i)(api[-_]?key|(access|auth|api|private|refresh)[-_]?token|secret|password|assertion|^cookie)$`)
)

// endpoint checks the fields that say where a call to a user's endpoint goes, and how it is signed.
func (k *checker) endpoint(h HubSpot, path, url, urlSecret, secret string) {
	switch {
	case (url == "") == (urlSecret == ""):
		k.note(child(path, "url"), "give either url, or url_secret to name a secret that holds it")
	case url != "" && !isWebURL(url):
		k.note(child(path, "url"), "must be a whole URL such as https://erp.example.com/hooks/crm, with no password in it")
	}
	for field, name := range map[string]string{"secret": secret, "url_secret": urlSecret} {
		if name == h.TokenName() {
			k.note(child(path, field), hubSpotTokenFault)
		} else if name != "" {
			k.note(child(path, field), privateSecretFault(name))
		}
	}
}

// call checks a step that calls a user's endpoint.
func (k *checker) call(h HubSpot, path string, s *Step) {
	k.endpoint(h, path, s.URL, s.URLSecret, s.Secret)
	if s.Text != "" && s.Body != "" {
		k.note(child(path, "body"), "give either text or body")
	}
	if s.TimeoutSeconds < 0 || s.TimeoutSeconds > maxTimeoutSeconds {
		k.note(child(path, "timeout_seconds"), fmt.Sprintf("must be from 1 to %d", maxTimeoutSeconds))
	}
	if !slices.Contains(methods, s.HTTPMethod()) {
		k.note(child(path, "method"), "must be one of "+strings.Join(methods, ", "))
	}
	k.query(child(path, "query"), s)
	k.headers(child(path, "headers"), s)
	if s.Auth != nil {
		k.auth(h, child(path, "auth"), s.Auth)
	}
}

func (k *checker) query(path string, s *Step) {
	for name := range s.Query {
		if name == "" {
			k.note(path, "has a parameter without a name")
		} else if u, err := url.Parse(s.URL); err == nil && HasParameter(u, name) {
			k.note(child(path, name), "is in the url already: keep one")
		}
	}
}

// HasParameter reports whether a URL's query has a parameter, in any letter case, since some
// servers ignore case.
func HasParameter(u *url.URL, name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(u.Query())), func(has string) bool { return strings.EqualFold(has, name) })
}

func (k *checker) headers(path string, s *Step) {
	seen := firstPaths[string]{}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		at := child(path, name)
		switch header := http.CanonicalHeaderKey(name); {
		case header == "Authorization":
			k.note(at, "would put a credential in the config: name its secret under auth, as in auth: {bearer: ERP_TOKEN}")
		case s.Auth != nil && header == s.Auth.HeaderName():
			k.note(at, "is set by auth: leave it out")
		default:
			k.note(at, headerNameFault(name))
			k.note(at, seen.repeat(header, at))
		}
	}
}

func headerNameFault(name string) string {
	switch {
	case !isHeaderName(name):
		return "must be a header's name, such as X-Tenant: letters, digits, -, _ or ."
	case isOwnHeader(name):
		return "is a header that Spokesync sets itself, from the url, body and secret: leave it out"
	}
	return ""
}

func (s *Step) callWarnings(path string) (warnings []string) {
	if (s.Action == Post || s.Action == Plugin) && s.Secret == "" && s.Auth == nil {
		warnings = append(warnings, child(path, "secret")+": is not set, so the call is not signed")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if suggestsCredential(name) {
			warnings = append(warnings, fmt.Sprintf("%s: looks like a credential, which configs and previews would show; write auth: {header: {name: %s, secret: ERP_KEY}}", child(child(path, "headers"), name), name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Query)) {
		if suggestsCredential(name) {
			warnings = append(warnings, child(child(path, "query"), name)+": looks like a credential, which configs and previews would show; put it in the URL, and name that with url_secret")
		}
	}
	return warnings
}
