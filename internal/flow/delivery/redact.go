package delivery

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	redacted = "[redacted]"
	// minSecretBytes leaves out stand-ins such as the password X, which some APIs ask for beside
	// a key. Hiding those would garble every answer.
	minSecretBytes = 4
	// minURLKeyBytes tells the key in a secret URL from an ordinary word such as orders.
	minURLKeyBytes = 16
)

// redact removes secrets from what the other side answered, since servers often quote the
// request that they refuse. It finds them as they are and in base64, and either of those
// escaped for a URL, JSON or HTML.
func redact(answer []byte, secrets []string) []byte {
	var forms []string
	for _, secret := range secrets {
		if len(secret) >= minSecretBytes && len(answer) > 0 {
			forms = append(append(forms, secret), base64Forms(secret)...)
		}
	}
	// The longest goes first, so that a secret inside another does not leave the rest of it behind.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	for _, form := range forms {
		// Few answers hold a secret, and this spares the others a regular expression.
		if hasWordsOf(answer, form) {
			answer = anyEscaping(form).ReplaceAllLiteral(answer, []byte(redacted))
		}
	}
	return answer
}

// base64Forms returns what a secret looks like inside a longer text in base64. That depends on
// its offset in a group of three bytes. The characters at either end that also depend on its
// neighbours are left out.
func base64Forms(secret string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			text := encoding.EncodeToString(append(make([]byte, offset), secret...))
			from, to := (offset*8+5)/6, (offset+len(secret))*8/6
			forms = append(forms, text[from:to])
		}
	}
	return forms
}

// mayBeEscaped is false for the characters that no escaping changes.
func mayBeEscaped(r rune) bool {
	return (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}

func hasWordsOf(answer []byte, form string) bool {
	for word := range strings.FieldsFuncSeq(form, mayBeEscaped) {
		if !bytes.Contains(answer, []byte(word)) {
			return false
		}
	}
	return true
}

// anyEscaping matches a text, whichever of its characters are escaped: encoders differ on that.
func anyEscaping(text string) *regexp.Regexp {
	var pattern strings.Builder
	for _, r := range text {
		if !mayBeEscaped(r) {
			pattern.WriteRune(r)
			continue
		}
		var inURL strings.Builder
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&inURL, "%%(?:25)*%02x", b)
		}
		const inJSON, inHTML, spaceInForm = `(?:\\+u[0-9a-f]{4}){1,2}`, `&#?\w+;`, `\+|%2b`
		fmt.Fprintf(&pattern, `(?i:%s|%s|%s|%s|\\*%s)`, &inURL, inJSON, inHTML, spaceInForm, regexp.QuoteMeta(string(r)))
	}
	return regexp.MustCompile(pattern.String())
}

// secretsOfURL lists what to hide of a URL that is a credential: all of it, its query, and any
// part that is long enough to be its key.
func secretsOfURL(text string) []string {
	u, err := url.Parse(text)
	if err != nil || text == "" {
		return nil
	}
	parts := strings.Split(u.Path, "/")
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	return append(slices.DeleteFunc(parts, func(part string) bool { return len(part) < minURLKeyBytes }), text, u.RawQuery)
}
