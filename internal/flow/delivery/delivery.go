// Package delivery calls users' endpoints: with their credentials, signed by the Standard Webhooks
// scheme, within a time limit, and never on a private address. Start at Sender.Send. guard.go has
// the rules for addresses, request.go those for an event's text, and auth.go the credentials.
package delivery

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"spokesync/internal/flow/sources"
	"spokesync/internal/platform"
	"spokesync/internal/retry"
)

const (
	// DefaultTimeout covers a whole call, from connecting to the end of the reply, with any token
	// that it has to fetch.
	DefaultTimeout = 10 * time.Second
	// MaxReplyBytes is as much of a reply as is read.
	MaxReplyBytes = 64 << 10
)

// The codes of this package's faults.
const (
	CodeNotAllowed   = "target_not_allowed"
	CodeBadSecret    = "secret_invalid"
	CodeTimeout      = "target_timeout"
	CodeUnreachable  = "target_unreachable"
	CodeUnavailable  = "target_unavailable"
	CodeRedirected   = "target_redirected"
	CodeRefused      = "target_refused"
	CodeNotFound     = "target_record_not_found"
	CodeTokenRefused = "target_token_refused"
)

// theEndpoint names the other side of a call in a fault's detail, as tokenServer does.
const theEndpoint = "the endpoint"

// Sender makes the calls, and keeps their OAuth tokens. It is safe for concurrent use.
type Sender struct {
	transport    http.RoundTripper
	allowPrivate bool
	tokens       tokenCache
}

// NewSender returns a sender on the network or, if it is given one, on another transport.
func NewSender(transport http.RoundTripper, allowPrivate bool) *Sender {
	if transport == nil {
		transport = network(allowPrivate)
	}
	return &Sender{transport: transport, allowPrivate: allowPrivate}
}

// Message is one call. Endpoint.Message begins it.
type Message struct {
	Request
	// Operation names the call in logs.
	Operation string
	// ID is the same on every retry, for the receiver to drop repeats by.
	ID, URL string
	// Secret is whsec_ and base64, or any other text. Without one nothing is signed.
	Secret  string
	Timeout time.Duration

	// The endpoint's credentials are read from secrets as the call is made, and again if they are refused.
	endpoint Endpoint
	secrets  platform.Secrets
}

// Reply is an endpoint's answer.
type Reply struct {
	retry.Call
	// Body has been cleared of the call's secrets. It is empty if it broke off.
	Body []byte
	// TooLong is set if the body has more than MaxReplyBytes, and BrokeOff if its end never came.
	TooLong, BrokeOff bool
}

// Send makes one attempt.
func (s *Sender) Send(ctx context.Context, m Message) (Reply, *retry.Fault) {
	m.Timeout = cmp.Or(m.Timeout, DefaultTimeout)
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= m.Timeout {
		return Reply{}, retry.Wait(retry.CodeOutOfTime, 0)
	}
	if err := CheckURL(m.URL, s.allowPrivate); err != nil {
		return Reply{}, notAllowed(theEndpoint, err)
	}
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	if m.endpoint.Auth != nil {
		return s.exchangeWithAuth(ctx, m)
	}
	return s.exchange(ctx, m, credential{})
}

// exchange sends one request and reads its answer. It goes straight to the transport, so it
// follows no redirect and none of its errors quotes the URL.
func (s *Sender) exchange(ctx context.Context, m Message, c credential) (Reply, *retry.Fault) {
	request, fault := m.prepare(ctx, c)
	if fault != nil {
		return Reply{}, fault
	}
	reply := Reply{Call: retry.Call{Operation: m.Operation}}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return reply, unanswered(ctx, theEndpoint, err, reply.Call, m.Timeout)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxReplyBytes+1))
	reply.Status, reply.TooLong, reply.BrokeOff = response.StatusCode, len(body) > MaxReplyBytes, err != nil
	if !reply.BrokeOff { // half a secret could not be recognised
		reply.Body = redact(body, slices.Concat(c.secrets, m.ownSecrets()))
	}
	if c.token != nil {
		c.token.note(reply.Status)
	}
	if reply.Status/100 == 2 {
		return reply, nil
	}
	fault = refused(theEndpoint, reply, response.Header)
	if m.NamesRecord && (reply.Status == http.StatusNotFound || reply.Status == http.StatusGone) {
		fault.Class, fault.Code = retry.Permanent, CodeNotFound
	}
	return reply, fault
}

// ownSecrets lists the message's secrets, other than its credential's.
func (m Message) ownSecrets() []string {
	secrets := []string{strings.TrimPrefix(m.Secret, "whsec_")}
	if m.endpoint.URLSecret != "" {
		secrets = append(secrets, secretsOfURL(m.URL)...)
	}
	return secrets
}

func (m Message) prepare(ctx context.Context, c credential) (*http.Request, *retry.Fault) {
	request, err := http.NewRequestWithContext(ctx, cmp.Or(m.Method, http.MethodPost), m.URL, bytes.NewReader(m.Body))
	if err != nil {
		return nil, notAllowed(theEndpoint, errNoURL)
	}
	if fault := m.extend(request.URL); fault != nil {
		return nil, fault
	}
	if len(m.Body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	}
	request.Header.Set("User-Agent", "Spokesync")
	maps.Copy(request.Header, m.Header)
	if c.header != "" {
		request.Header.Set(c.header, c.value)
	}
	now := time.Now()
	request.Header.Set(standardwebhooks.HeaderWebhookID, m.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if m.Secret != "" {
		signature, err := sign(m, now)
		if err != nil {
			return nil, &retry.Fault{Class: retry.Fatal, Code: CodeBadSecret, Detail: "the secret starts with whsec_, and what follows is not base64"}
		}
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	return request, nil
}

func sign(m Message, now time.Time) (string, error) {
	signer, err := sources.StandardSigner(m.Secret)
	if err != nil {
		return "", err
	}
	return signer.Sign(m.ID, now, m.Body)
}

func notAllowed(who string, why error) *retry.Fault {
	return &retry.Fault{Class: retry.Fatal, Code: CodeNotAllowed, Detail: fmt.Sprintf("%s was not called: %v; spokesync dev allows that with --allow-private-targets", who, why)}
}

func unanswered(ctx context.Context, who string, err error, call retry.Call, timeout time.Duration) *retry.Fault {
	fault := &retry.Fault{Class: retry.Transient, Code: CodeUnreachable, Detail: who + " could not be reached, or dropped the connection", Call: call}
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, errPrivate):
		return notAllowed(who, errPrivate)
	case ctx.Err() != nil:
		fault.Code, fault.Detail = CodeTimeout, fmt.Sprintf("%s did not answer within %v", who, timeout)
	case untrusted:
		fault.Detail = who + "'s certificate is not trusted: " + certificate.Err.Error()
	}
	return fault
}

func refused(who string, reply Reply, header http.Header) *retry.Fault {
	said := strings.Join(strings.Fields(strings.ToValidUTF8(string(reply.Body), "")), " ")
	fault := &retry.Fault{
		Class: retry.Classify(retry.Target, reply.Status), Code: CodeRefused, Call: reply.Call,
		Detail: strings.TrimSpace(fmt.Sprintf("%s answered %d %.200s", who, reply.Status, said)),
	}
	switch {
	case fault.Class == retry.Transient:
		fault.Code, fault.After = CodeUnavailable, retry.ParseAfter(header.Get("Retry-After"), time.Now())
	case reply.Status/100 == 3:
		fault.Code, fault.Detail = CodeRedirected, fmt.Sprintf("%s answered %d, and redirects are not followed: give the final URL", who, reply.Status)
	}
	return fault
}
