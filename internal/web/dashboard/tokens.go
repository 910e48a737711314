package dashboard

import (
	"slices"
	"strings"
	"unicode/utf8"

	"spokesync/internal/auth"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

type tokensData struct {
	Tokens []*store.Token
	// Roles are those that the visitor may grant.
	Roles []auth.Role
	// Secret is that of the token which was just made.
	Secret string
}

func (d *Dashboard) tokensPage(v *visit) error { return d.showTokens(v, "") }

func (d *Dashboard) showTokens(v *visit, secret string) error {
	tokens, err := d.Auth.Tokens(v.r.Context(), v.Principal)
	if err != nil {
		return err
	}
	slices.Reverse(tokens)
	return render(v, view{Template: "tokens", Section: "Tokens", Title: "Tokens"}, tokensData{
		Tokens: tokens, Roles: auth.Roles[:slices.Index(auth.Roles, v.Role)+1], Secret: secret,
	})
}

// createToken shows the new secret in its own answer. The usual redirect would have to put the
// secret in a URL.
func (d *Dashboard) createToken(v *visit) error {
	grant := auth.Grant{Name: strings.TrimSpace(v.r.PostFormValue("name")), Role: auth.Role(v.r.PostFormValue("role"))}
	if utf8.RuneCountInString(grant.Name) > 100 {
		return problem.Fields{"name": "is longer than 100 characters"}.Err(problem.Invalid, "invalid_request")
	}
	// "All brands" has the empty value. Beside others it is ignored, which errs on the side of less.
	if brands := slicex.Filter(v.r.PostForm["brands"], func(brand string) bool { return brand != "" }); len(brands) > 0 {
		grant.Connector, grant.Brands = v.Connector.ID, brands
	}
	if grant.Role != auth.PlatformAdmin {
		grant.Org = v.Connector.Org
	}
	_, secret, err := d.Auth.CreateToken(v.r.Context(), v.Principal, grant)
	if err != nil {
		return err
	}
	return d.showTokens(v, secret)
}

func (d *Dashboard) revokeToken(v *visit) error {
	return v.done(d.Auth.RevokeToken(v.r.Context(), v.Principal, v.r.PathValue("token")), "/tokens", revoked)
}
