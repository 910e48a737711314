package admin

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"spokesync/internal/auth"
	"spokesync/internal/store"
)

// KeyRequest asks for an Event API key.
type KeyRequest struct {
	Name    string `json:"name,omitempty" maxLength:"100" doc:"What the key is for"`
	BrandID string `json:"brand_id,omitempty" doc:"The only brand that the key may speak for"`
}

// Key is an Event API key.
type Key struct {
	ID  string `json:"id"`
	Key string `json:"key,omitempty" doc:"Shown once, on creation"`
	KeyRequest
	CreatedAt  time.Time `json:"created_at"`
	CreatedBy  string    `json:"created_by"`
	LastUsedAt time.Time `json:"last_used_at,omitzero" doc:"Up to ten minutes behind"`
}

func viewKey(k *store.APIKey) Key {
	return Key{ID: k.ID, KeyRequest: KeyRequest{Name: k.Name, BrandID: k.BrandID}, CreatedAt: k.CreatedAt, CreatedBy: k.CreatedBy, LastUsedAt: k.LastUsedAt}
}

type keys struct{ auth *auth.Service }

func (g keys) Register(a *API) {
	Handle(a, Route{
		ID: "create-key", Summary: "Create an Event API key",
		Method: http.MethodPost, Scope: InConnector, Path: "/keys", Role: auth.Operator, Reach: auth.ByBrand, Status: http.StatusCreated,
	}, g.create)
	Handle(a, Route{
		ID: "list-keys", Summary: "List Event API keys",
		Method: http.MethodGet, Scope: InConnector, Path: "/keys", Role: auth.Viewer, Reach: auth.ByBrand,
	}, g.list)
	Handle(a, Route{
		ID: "revoke-key", Summary: "Revoke an Event API key",
		Method: http.MethodDelete, Scope: InConnector, Path: "/keys/{key_id}", Role: auth.Operator, Reach: auth.ByBrand,
	}, g.revoke)
}

func (g keys) create(ctx context.Context, by Caller, in *struct{ Body *KeyRequest }) (Key, error) {
	request := cmp.Or(in.Body, new(KeyRequest))
	key, secret, err := g.auth.CreateKey(ctx, by.Actor, by.Connector, request.Name, request.BrandID)
	if err != nil {
		return Key{}, err
	}
	view := viewKey(key)
	view.Key = secret
	return view, nil
}

func (g keys) list(ctx context.Context, by Caller, in *Paging) (List[Key], error) {
	all, err := g.auth.Keys(ctx, by.Connector)
	if err != nil {
		return List[Key]{}, err
	}
	return PageOf(*in, all, func(k *store.APIKey) (time.Time, string) { return k.CreatedAt, k.ID }, viewKey)
}

type keyPath struct {
	ID string `path:"key_id" maxLength:"100"`
}

func (g keys) revoke(ctx context.Context, by Caller, in *keyPath) (Nothing, error) {
	return Nothing{}, g.auth.RevokeKey(ctx, by.Actor, by.Connector, in.ID)
}
