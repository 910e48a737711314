package config

import "fmt"

// maxTimeoutSeconds lets a call end within its worker's minute.
const maxTimeoutSeconds = 30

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
			k.note(child(path, field), "is the HubSpot token, which is for HubSpot alone: name a secret of the endpoint's own")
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
}

func (s *Step) callWarnings(path string) []string {
	if (s.Action == Post || s.Action == Plugin) && s.Secret == "" {
		return []string{child(path, "secret") + ": is not set, so the call is not signed"}
	}
	return nil
}
