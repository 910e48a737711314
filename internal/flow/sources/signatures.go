package sources

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// replayWindow is how far a signed timestamp may be from our clock. The senders that sign one sign
// each retry afresh.
const replayWindow = 5 * time.Minute

// errMismatch says that a request is signed, but with another secret or over another body.
var errMismatch = errors.New("the signature does not match: check that the source's secret is the sender's, and that nothing changes the body on its way")

// scheme is a way of signing. All use HMAC-SHA256.
type scheme interface {
	sign(secret string, header http.Header, d Delivery) error
	verify(secret string, header http.Header, body []byte, now time.Time) error
}

// bodyScheme signs the body alone, so it has no replay window.
type bodyScheme struct {
	header string
	encode func(sum []byte) string
	// key, if set, derives the key from the secret.
	key func(secret string) string
}

func (s bodyScheme) signature(secret string, body []byte) string {
	if s.key != nil {
		secret = s.key(secret)
	}
	return s.encode(mac(secret, "", body))
}

func (s bodyScheme) sign(secret string, header http.Header, d Delivery) error {
	header.Set(s.header, s.signature(secret, d.Body))
	return nil
}

func (s bodyScheme) verify(secret string, header http.Header, body []byte, _ time.Time) error {
	given := header.Get(s.header)
	if given == "" {
		return missing(s.header)
	}
	return matchAny(s.signature(secret, body), given)
}

// stripeScheme has one header, "t=<seconds>,v1=<hex>", with a v1 for each secret during a rotation.
type stripeScheme struct{}

const stripeHeader = "Stripe-Signature"

func (stripeScheme) signature(secret, seconds string, body []byte) string {
	return hex.EncodeToString(mac(secret, seconds+".", body))
}

func (s stripeScheme) sign(secret string, header http.Header, d Delivery) error {
	seconds := strconv.FormatInt(d.At.Unix(), 10)
	header.Set(stripeHeader, "t="+seconds+",v1="+s.signature(secret, seconds, d.Body))
	return nil
}

func (s stripeScheme) verify(secret string, header http.Header, body []byte, now time.Time) error {
	if header.Get(stripeHeader) == "" {
		return missing(stripeHeader)
	}
	var seconds string
	var given []string
	for part := range strings.SplitSeq(header.Get(stripeHeader), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(part), "="); name {
		case "t":
			seconds = value
		case "v1":
			given = append(given, value)
		}
	}
	if err := checkWindow(seconds, now); err != nil {
		return err
	}
	return matchAny(s.signature(secret, seconds, body), given...)
}

// standardScheme is that of Standard Webhooks.
type standardScheme struct{}

// StandardSigner reads a Standard Webhooks secret: whsec_ and base64, or any other text as it is.
func StandardSigner(secret string) (*standardwebhooks.Webhook, error) {
	signer, err := standardwebhooks.NewWebhookRaw([]byte(secret))
	if strings.HasPrefix(secret, "whsec_") {
		signer, err = standardwebhooks.NewWebhook(secret)
	}
	if err != nil {
		return nil, errors.New("the source's secret must be whsec_ and base64, or other text")
	}
	return signer, nil
}

func (standardScheme) sign(secret string, header http.Header, d Delivery) error {
	signer, err := StandardSigner(secret)
	if err != nil {
		return err
	}
	signature, err := signer.Sign(d.ID, d.At, d.Body)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(d.At.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

func (standardScheme) verify(secret string, header http.Header, body []byte, now time.Time) error {
	for _, name := range []string{standardwebhooks.HeaderWebhookSignature, standardwebhooks.HeaderWebhookID, standardwebhooks.HeaderWebhookTimestamp} {
		if header.Get(name) == "" {
			return missing(name)
		}
	}
	if err := checkWindow(header.Get(standardwebhooks.HeaderWebhookTimestamp), now); err != nil {
		return err
	}
	signer, err := StandardSigner(secret)
	if err != nil {
		return err
	}
	if signer.VerifyIgnoringTimestamp(body, header) != nil {
		return errMismatch
	}
	return nil
}

func mac(key, prefix string, body []byte) []byte {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(prefix))
	h.Write(body)
	return h.Sum(nil)
}

func matchAny(expected string, given ...string) error {
	if !slices.ContainsFunc(given, func(signature string) bool { return hmac.Equal([]byte(signature), []byte(expected)) }) {
		return errMismatch
	}
	return nil
}

func checkWindow(seconds string, now time.Time) error {
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil || unix < now.Add(-replayWindow).Unix() || unix > now.Add(replayWindow).Unix() {
		return errors.New("the signature's timestamp must be Unix seconds, within five minutes of now")
	}
	return nil
}

func missing(header string) error {
	return fmt.Errorf("the header %s is missing: check the source's kind, and that the sender has a secret", header)
}
