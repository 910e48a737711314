package signin

import (
	"context"
	"net/url"
)

// SignOutURL is where a browser ends the provider's own session, which would otherwise sign it
// back in unasked. The provider then sends it to returnTo. It is empty if the provider has no such page.
//
// It carries no ID token as a hint, since that holds the person's address.
func (p *Provider) SignOutURL(ctx context.Context, returnTo string) (string, error) {
	provider, err := p.discover(p.withClient(ctx))
	if err != nil {
		return "", err
	}
	var endpoints struct {
		EndSession string `json:"end_session_endpoint"`
	}
	_ = provider.Claims(&endpoints) // one that cannot be read is none
	target, err := url.Parse(endpoints.EndSession)
	if err != nil || target.Host == "" {
		return "", nil
	}
	query := target.Query()
	query.Set("client_id", p.ClientID)
	query.Set("post_logout_redirect_uri", returnTo)
	query.Set("logout_uri", returnTo) // Cognito's name for it
	target.RawQuery = query.Encode()
	return target.String(), nil
}
