package admin

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"spokesync/internal/auth"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/hubspot"
	"spokesync/internal/problem"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// propertiesMaxAge lets a property that was just added show soon, at two calls a minute at most.
const propertiesMaxAge = 30 * time.Second

// AccountProperty is the definition of a property in the HubSpot account.
type AccountProperty struct {
	hubspot.Property
	IsReadOnly bool `json:"readOnly"`
}

// AccountProperties are those of one object type, by name.
type AccountProperties struct {
	Items []AccountProperty `json:"items"`
}

// Schema returns the properties in the form that checks and encodes values.
func (all AccountProperties) Schema() hubspot.Schema {
	schema := hubspot.Schema{}
	for _, p := range all.Items {
		p.ReadOnly = p.IsReadOnly
		schema[p.Name] = p.Property
	}
	return schema
}

// Properties is the route from which spokesync preview learns the account's properties.
func Properties(s *store.Store, accounts *hubspot.Accounts) Group { return propertyRoutes{s, accounts} }

type propertyRoutes struct {
	store    *store.Store
	accounts *hubspot.Accounts
}

type objectTypeInput struct {
	ObjectType string `path:"object_type" pattern:"^[A-Za-z0-9][\\w-]{0,99}$" doc:"Such as deals or 2-123456"`
}

func (g propertyRoutes) Register(a *API) {
	Handle(a, Route{
		ID: "list-properties", Summary: "List the properties of an object type in the HubSpot account",
		Method: http.MethodGet, Scope: InConnector, Path: "/properties/{object_type}", Role: auth.Viewer,
	}, g.list)
}

func (g propertyRoutes) list(ctx context.Context, by Caller, in *objectTypeInput) (all AccountProperties, _ error) {
	cfg, err := connector.GetConfig(ctx, g.store, by.Connector.ID, by.Connector.Version)
	if err != nil {
		return all, err
	}
	schema, err := g.accounts.Client(by.Connector, cfg).FreshSchema(ctx, config.NormalType(in.ObjectType), propertiesMaxAge)
	if fault := retry.FaultOf(err); fault != nil {
		kind := problem.Unprocessable
		if fault.IsTemporary() {
			kind = problem.Unavailable
		}
		return all, problem.New(kind, fault.Code, "HubSpot did not list the properties: "+fault.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(schema)) {
		all.Items = append(all.Items, AccountProperty{Property: schema[name], IsReadOnly: schema[name].ReadOnly})
	}
	return all, nil
}
