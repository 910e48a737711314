package admin

import (
	"context"
	"net/http"
	"time"

	"spokesync/internal/auth"
	"spokesync/internal/config"
	"spokesync/internal/store"
)

// TokenRequest asks for an operator's token.
type TokenRequest struct {
	Name      string            `json:"name,omitempty" maxLength:"100" doc:"Whose it is, for the audit log"`
	Role      auth.Role         `json:"role" enum:"viewer,operator,platform_admin" doc:"No more than the caller's own"`
	Org       string            `json:"org_id,omitempty" doc:"The default is the caller's own. A platform administrator has none"`
	Connector string            `json:"connector_id,omitempty" doc:"That of the brands. The default is the caller's own, or default"`
	Brands    config.BrandLimit `json:"brands,omitempty" maxItems:"500" doc:"The only brands that the token sees and changes"`
}

// Token is an operator's token.
type Token struct {
	ID    string `json:"id"`
	Token string `json:"token,omitempty" doc:"Shown once, on creation"`
	TokenRequest
	CreatedAt  time.Time `json:"created_at"`
	CreatedBy  string    `json:"created_by"`
	LastUsedAt time.Time `json:"last_used_at,omitzero" doc:"Up to ten minutes behind"`
}

func viewToken(t *store.Token) Token {
	request := TokenRequest{Name: t.Name, Role: auth.Role(t.Role), Org: t.Org, Connector: t.Connector, Brands: t.Brands}
	return Token{ID: t.ID, TokenRequest: request, CreatedAt: t.CreatedAt, CreatedBy: t.CreatedBy, LastUsedAt: t.LastUsedAt}
}

type tokens struct{ auth *auth.Service }

func (g tokens) Register(a *API) {
	Handle(a, Route{
		ID: "get-me", Summary: "Say whose token this is",
		Method: http.MethodGet, Path: "/api/me", Role: auth.Viewer, Reach: auth.ByBrand,
	}, func(_ context.Context, by Caller, _ *Nothing) (auth.Principal, error) { return by.Principal, nil })
	Handle(a, Route{
		ID: "create-token", Summary: "Create an operator's token",
		Method: http.MethodPost, Path: "/api/tokens", Role: auth.Operator, Reach: auth.ByBrand, Status: http.StatusCreated,
	}, g.create)
	Handle(a, Route{
		ID: "list-tokens", Summary: "List operators' tokens",
		Method: http.MethodGet, Path: "/api/tokens", Role: auth.Operator, Reach: auth.ByBrand,
	}, g.list)
	Handle(a, Route{
		ID: "revoke-token", Summary: "Revoke an operator's token",
		Method: http.MethodDelete, Path: "/api/tokens/{token_id}", Role: auth.Operator, Reach: auth.ByBrand,
	}, g.revoke)
}

func (g tokens) create(ctx context.Context, by Caller, in *struct{ Body TokenRequest }) (Token, error) {
	token, secret, err := g.auth.CreateToken(ctx, by.Principal, auth.Grant(in.Body))
	if err != nil {
		return Token{}, err
	}
	view := viewToken(token)
	view.Token = secret
	return view, nil
}

func (g tokens) list(ctx context.Context, by Caller, in *Paging) (List[Token], error) {
	all, err := g.auth.Tokens(ctx, by.Principal)
	if err != nil {
		return List[Token]{}, err
	}
	return PageOf(*in, all, func(t *store.Token) (time.Time, string) { return t.CreatedAt, t.ID }, viewToken)
}

type tokenPath struct {
	ID string `path:"token_id" maxLength:"100"`
}

func (g tokens) revoke(ctx context.Context, by Caller, in *tokenPath) (Nothing, error) {
	return Nothing{}, g.auth.RevokeToken(ctx, by.Principal, in.ID)
}
