// Package link holds the rules of the links that are mailed to people. token.go signs and verifies
// their tokens, and url.go says which host they are on and where they may lead. It does no I/O.
package link

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Purpose is the one thing that a token is good for.
type Purpose string

// The purposes.
const (
	Attribution Purpose = "attribution"
	Preferences Purpose = "preferences"
	Confirm     Purpose = "confirm"
)

const day = 24 * time.Hour

// Lifetime is how long a token has its full effect: 30 days for preferences, and 7 for the others.
// An expired link still unsubscribes and still redirects.
func (p Purpose) Lifetime() time.Duration {
	if p == Preferences {
		return 30 * day
	}
	return 7 * day
}

// Path is where the purpose is served.
func (p Purpose) Path() string {
	if p == Attribution {
		return "/r/email"
	}
	return "/r/" + string(p)
}

// Token is what a link says. Anyone who has the link can read it, so nothing in it is personal.
type Token struct {
	// Purpose and Host are signed but not sent: whoever checks a token knows both.
	Purpose Purpose
	Host    string

	Connector, ContactKey, Brand string
	IssuedAt                     time.Time
	// Submission is the state version of the sign-up that a confirmation link confirms.
	Submission int64
	Campaign   string
}

// ExpiresAt is the end of the token's lifetime.
func (t Token) ExpiresAt() time.Time { return t.IssuedAt.Add(t.Purpose.Lifetime()) }

// Expired reports whether the token is past its time.
func (t Token) Expired(now time.Time) bool { return !now.Before(t.ExpiresAt()) }

// ErrInvalid means that a token was altered, is for another host or purpose, or
// was signed with a key that has been withdrawn.
var ErrInvalid = errors.New("the link is not valid")

// Keys are the signing keys. The first signs, and all verify.
type Keys []string

// ParseKeys reads a comma-separated list.
func ParseKeys(list string) (Keys, error) {
	keys := strings.Split(list, ",")
	for i := range keys {
		keys[i] = strings.TrimSpace(keys[i])
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" })
	if len(keys) == 0 {
		return nil, errors.New("the list of signing keys is empty")
	}
	return keys, nil
}

const (
	signatureBytes = 16
	maxTokenBytes  = 2000
	// A token's body is 6 fields with a separator between them. The campaign is the last, and so
	// the only one that may itself hold the separator.
	fields    = 6
	separator = "|"
)

var encoding = base64.RawURLEncoding.Strict()

// Sign returns the text of a token: 16 bytes of signature and then the body, in base64url.
func (k Keys) Sign(t Token) string {
	body := strings.Join([]string{
		t.Connector, t.ContactKey, t.Brand, strconv.FormatInt(t.IssuedAt.UnixMilli(), 36), strconv.FormatInt(t.Submission, 36), t.Campaign,
	}, separator)
	return encoding.EncodeToString(append(signature(k[0], t.Purpose, t.Host, body), body...))
}

// Verify reads a token that was signed for this purpose and host. It may have expired.
func (k Keys) Verify(text string, purpose Purpose, host string) (Token, error) {
	raw, err := encoding.DecodeString(text[:min(len(text), maxTokenBytes)])
	if err != nil || len(raw) < signatureBytes {
		return Token{}, ErrInvalid
	}
	body := string(raw[signatureBytes:])
	parts := strings.SplitN(body, separator, fields)
	signed := func(key string) bool { return hmac.Equal(raw[:signatureBytes], signature(key, purpose, host, body)) }
	if len(parts) != fields || !slices.ContainsFunc(k, signed) {
		return Token{}, ErrInvalid
	}
	// The signature holds, so Sign wrote these numbers and they parse.
	issued, _ := strconv.ParseInt(parts[3], 36, 64)
	submission, _ := strconv.ParseInt(parts[4], 36, 64)
	return Token{
		Purpose: purpose, Host: host, Connector: parts[0], ContactKey: parts[1], Brand: parts[2],
		IssuedAt: time.UnixMilli(issued).UTC(), Submission: submission, Campaign: parts[5],
	}, nil
}

// Claimed returns the connector and brand that a token names, without verifying it. They are good
// for choosing the look of the page which says that a link is broken, and for nothing else.
func Claimed(text string) (connector, brand string) {
	// A link that was cut short still decodes up to the cut.
	raw, _ := base64.RawURLEncoding.DecodeString(text[:min(len(text), maxTokenBytes)])
	if parts := strings.Split(string(raw[min(len(raw), signatureBytes):]), separator); len(parts) > 3 {
		return parts[0], parts[2]
	}
	return "", ""
}

func signature(key string, purpose Purpose, host, body string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	// The text begins with its kind and format, so that nothing else that these keys might sign can
	// pass for a link.
	fmt.Fprintf(mac, "link 1 %q %q %s", purpose, host, body)
	return mac.Sum(nil)[:signatureBytes]
}
