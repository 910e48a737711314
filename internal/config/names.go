package config

import (
	"regexp"
	"strings"
	"sync"
)

var (
	isName       = pattern(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	isProperty   = pattern(`^[a-z0-9_]{1,100}$`)
	isSecretName = pattern(`^[A-Z][A-Z0-9_]{0,63}$`)
	isAPIVersion = pattern(`^(20\d\d-(0[1-9]|1[0-2])(-beta)?|v\d)$`)
)

// pattern returns a matcher that compiles its expression at first use. Compiling all of them at
// start-up would add a millisecond to a cold start.
func pattern(expr string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	return func(text string) bool { return compiled().MatchString(text) }
}

// NameFault says what is wrong with an id or name, or nothing. Names go into table keys and URLs,
// so they may not hold a separator such as # or /.
func NameFault(name string) string {
	switch {
	case name == "":
		return "is required"
	case !isName(name):
		return "must be at most 64 letters, digits, _, - or ., starting with a letter or digit"
	}
	return ""
}

func propertyFault(name string) string {
	if !isProperty(name) {
		return "must be a property's internal name: lower-case letters, digits and _"
	}
	return ""
}

func secretFault(name string) string {
	switch {
	case !isSecretName(name):
		return "must be the name of a secret, in capitals such as HUBSPOT_TOKEN, and never its value; if this is the value, replace that secret"
	case strings.HasPrefix(name, "SPOKESYNC_"), strings.HasPrefix(name, "AWS_"):
		// Locally a name is an environment variable, and these are the deployment's own.
		return "may not start with SPOKESYNC_ or AWS_"
	}
	return ""
}

// clientSecretPrefix begins the name of every secret that webhooks are signed with. Of a
// connector's secrets, the ingest function, which faces the internet, may read only these.
const clientSecretPrefix = "HUBSPOT_CLIENT_SECRET"

func clientSecretFault(name string) string {
	if fault := secretFault(name); fault != "" || strings.HasPrefix(name, clientSecretPrefix) {
		return fault
	}
	return "must start with " + clientSecretPrefix + ": the function that takes webhooks can read no other secret"
}

// privateSecretFault checks the name of a secret that ingest must not be able to read.
func privateSecretFault(name string) string {
	if strings.HasPrefix(name, clientSecretPrefix) {
		return "may not start with " + clientSecretPrefix + ", which is kept for the secret that webhooks are signed with"
	}
	return secretFault(name)
}
