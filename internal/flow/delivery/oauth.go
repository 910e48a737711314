package delivery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"spokesync/internal/config"
	"spokesync/internal/retry"
)

const (
	tokenServer    = "the token server"
	tokenOperation = "oauth2_token"
)

// client is an OAuth client of one connector, with the value of its secret.
type client struct {
	*config.OAuth2
	connector, secret string
}

// cacheKey differs for clients that must not share a token.
func (c client) cacheKey() string { return fmt.Sprintf("%q %q %q", c.connector, c.secret, *c.OAuth2) }

// token returns the client's token, from the cache if it can.
func (s *Sender) token(ctx context.Context, m Message, c client) *token {
	t, arrived := s.tokens.get(ctx, c.cacheKey(), func() (*oauth2.Token, *retry.Fault) { return s.fetchToken(ctx, c, m.Timeout) })
	if !arrived {
		return &token{fault: unanswered(ctx, tokenServer, ctx.Err(), retry.Call{Operation: tokenOperation}, m.Timeout)}
	}
	return t
}

// fetchToken asks the token server, under the same rules as any other call.
func (s *Sender) fetchToken(ctx context.Context, c client, timeout time.Duration) (*oauth2.Token, *retry.Fault) {
	if err := CheckURL(c.TokenURL, s.allowPrivate); err != nil {
		return nil, notAllowed(tokenServer, err)
	}
	grant := clientcredentials.Config{
		TokenURL: c.TokenURL, ClientID: c.ClientID, ClientSecret: c.secret, Scopes: c.Scopes, EndpointParams: url.Values{},
		// Left to itself the library tries both styles, and reports an outage as the second one's refusal.
		AuthStyle: oauth2.AuthStyleInHeader,
	}
	if c.CredentialsInBody() {
		grant.AuthStyle = oauth2.AuthStyleInParams
	}
	for name, value := range c.Params {
		grant.EndpointParams.Set(name, value)
	}
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	issued, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: s.transport, CheckRedirect: noRedirects}))
	if err == nil && !strings.ContainsFunc(issued.AccessToken, unicode.IsControl) {
		return issued, nil
	}

	// The library's errors quote the answer, so their text is never used.
	call := retry.Call{Operation: tokenOperation}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, c.refused(refusal)
	}
	if _, noAnswer := errors.AsType[*url.Error](err); noAnswer || ctx.Err() != nil {
		return nil, unanswered(ctx, tokenServer, err, call, timeout)
	}
	return nil, &retry.Fault{Class: retry.Transient, Code: CodeUnavailable, Call: call, Detail: "the token server's answer is not JSON with an access_token: check token_url"}
}

// refused classes a token server's refusal. One that will not pass is fatal whatever its status,
// since no event has a part in the request.
func (c client) refused(refusal *oauth2.RetrieveError) *retry.Fault {
	// Only the standard's own fields are quoted: the rest could hold a token that we cannot recognise.
	said := []byte(refusal.ErrorCode + " " + refusal.ErrorDescription)
	secrets := []string{c.secret, basicKey(url.QueryEscape(c.ClientID), url.QueryEscape(c.secret))}
	reply := Reply{Call: retry.Call{Operation: tokenOperation, Status: refusal.Response.StatusCode}, Body: redact(said, secrets)}
	fault := refused(tokenServer, reply, refusal.Response.Header)
	if fault.Code == CodeRefused {
		fault.Class, fault.Code = retry.Fatal, CodeTokenRefused
		if !c.CredentialsInBody() && (refusal.ErrorCode == "invalid_client" || refusal.ErrorCode == "invalid_request") {
			fault.Detail += "; if the client's id and secret are right, try credentials_in: body"
		}
	}
	return fault
}
