package delivery

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretIsFoundHoweverItIsEscaped(t *testing.T) {
	const secret = `k3y/with+odd &"<é>???~~~end`
	inJSON, err := json.Marshal(secret)
	require.NoError(t, err)
	inJSON = inJSON[1 : len(inJSON)-1]
	for _, echo := range []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), strings.ToLower(url.QueryEscape(secret)), url.QueryEscape(url.QueryEscape(secret)),
		html.EscapeString(secret), string(inJSON), strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(string(inJSON)),
	} {
		assert.Equal(t, "got [redacted].", string(redact([]byte("got "+echo+"."), []string{secret})), echo)
	}
	for _, before := range []string{"", "a", "ab"} {
		whole := []byte(before + secret + "!")
		standard := base64.StdEncoding.EncodeToString(whole)
		for _, echo := range []string{standard, url.QueryEscape(standard), base64.RawURLEncoding.EncodeToString(whole)} {
			assert.Regexp(t, `^.{0,3}\[redacted\].{0,9}$`, string(redact([]byte(echo), []string{secret})), echo)
		}
	}
}

func TestOrdinaryWordsSurviveRedaction(t *testing.T) {
	secrets := append(secretsOfURL("https://chat.example.com/orders/0123456789abcdefgh?key=short"), "X", "")
	assert.Equal(t, "Cannot POST /orders/[redacted]?[redacted]: size X is short",
		string(redact([]byte("Cannot POST /orders/0123456789abcdefgh?key=short: size X is short"), secrets)))
}
