package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"spokesync/internal/auth"
	"spokesync/internal/connector"
	"spokesync/internal/web/api"
)

// Scope is what a route acts on. It is also the start of the route's path, so
// that no route about a connector or an org can miss the check of whose it is.
type Scope string

const (
	// Global routes show or change only what their handler allows the caller.
	Global Scope = ""
	// InOrg routes are given the org that {id} names.
	InOrg Scope = "/api/orgs/{id}"
	// InConnector routes are given the connector that {id} names.
	InConnector Scope = "/api/connectors/{id}"
)

// Route says where a handler is served and who may call it.
type Route struct {
	// ID is the operation's id in OpenAPI, such as list-keys.
	ID, Summary string
	Method      string
	Scope       Scope
	// Path is what follows the scope.
	Path string
	// Role is the least that the caller must have. It is empty only on an open mount.
	Role auth.Role
	// Reach says whether a caller who is limited to some brands may use it.
	Reach auth.Reach
	// Status is that of a success. The default is 200, or 204 for Nothing.
	Status int
	// Types are the Go types of the input and of the answer. Handle sets them, so that a test can
	// check that neither holds a stored type.
	Types []reflect.Type
}

// FullPath is the route's path from the root.
func (r Route) FullPath() string { return string(r.Scope) + r.Path }

// Caller is who called, and what the route's scope resolved to.
type Caller struct {
	auth.Principal
	// Connector is set on InConnector routes, within the caller's brands, and ScopeOrg on InOrg routes.
	Connector *connector.Connector
	ScopeOrg  *connector.Org
}

// Nothing is the input of a route that takes none, or the answer of one that has no body.
type Nothing = struct{}

// Routes lists every route, for tests that try each against each role.
func (a *API) Routes() []Route { return slices.Clone(a.routes) }

// Handle serves a JSON route and describes it in OpenAPI. I is a struct of parameters and a Body,
// tagged for huma; it leaves out the scope's {id}, which Caller provides. O is the body of the
// answer.
//
// The caller is checked before the input is read, so that validation errors tell an unauthorized
// caller nothing.
func Handle[I, O any](a *API, route Route, handle func(context.Context, Caller, *I) (O, error)) {
	route.Types = []reflect.Type{reflect.TypeFor[I](), reflect.TypeFor[O]()}
	op := a.operation(route)
	run := func(ctx context.Context, input *I) (O, error) {
		body, err := handle(ctx, ctx.Value(callerKey{}).(Caller), input)
		if err != nil {
			return body, asHumaError(api.Explain(ctx, a.log, fmt.Errorf("serve %s: %w", route.ID, err)))
		}
		return body, nil
	}
	if reflect.TypeFor[O]() == reflect.TypeFor[Nothing]() {
		huma.Register(a.huma, op, func(ctx context.Context, input *I) (*Nothing, error) {
			_, err := run(ctx, input)
			return nil, err
		})
		return
	}
	huma.Register(a.huma, op, func(ctx context.Context, input *I) (*struct{ Body O }, error) {
		body, err := run(ctx, input)
		return &struct{ Body O }{body}, err
	})
}

// Mount serves a guarded route that writes its own answer, such as a download.
func (a *API) Mount(route Route, handle func(http.ResponseWriter, *http.Request, Caller) error) {
	op := a.operation(route)
	op.Responses = map[string]*huma.Response{"default": {Description: route.Summary}}
	a.huma.OpenAPI().AddOperation(&op)
	a.mux.Handle(op.Method+" "+op.Path, a.guard(route, handle))
}

// MountOpen serves a handler to anyone: it checks its callers itself, if it must.
// An empty method is every method, and a path that ends in a slash is a subtree.
func (a *API) MountOpen(method, path string, handler http.Handler) {
	a.routes = append(a.routes, Route{Method: method, Path: path})
	a.mux.Handle(strings.TrimSpace(method+" "+path), handler)
}

type callerKey struct{}

// operation adds a guarded route to Routes and describes it for huma. It panics at start-up if the
// route has no role, or names a connector or an org without a Scope, since nothing would then check
// who may call it.
func (a *API) operation(route Route) huma.Operation {
	unscoped := strings.HasPrefix(route.Path, "/api/connectors/{") || strings.HasPrefix(route.Path, "/api/orgs/{")
	if unscoped || !slices.Contains(auth.Roles, route.Role) {
		panic("admin: route " + route.ID + " needs a role, and a scope if it is about a connector or an org")
	}
	a.routes = append(a.routes, route)
	op := huma.Operation{
		OperationID: route.ID, Summary: route.Summary, Description: "Needs the role `" + string(route.Role) + "`.",
		Method: route.Method, Path: route.FullPath(), DefaultStatus: route.Status,
		Security:    []map[string][]string{{operatorScheme: {}}},
		Middlewares: huma.Middlewares{a.middleware(route)},
	}
	if route.Reach == auth.ByBrand {
		op.Description += " A token that is limited to some brands may use it, within those."
	}
	if route.Scope != Global {
		op.Parameters = []*huma.Param{{Name: "id", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}}
	}
	return op
}

// middleware runs guard before huma reads the input, and passes the Caller on in the context.
func (a *API) middleware(route Route) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		a.guard(route, func(_ http.ResponseWriter, r *http.Request, caller Caller) error {
			// curl -d labels every body as a form. All bodies here are JSON or a config, so the
			// label is replaced.
			r.Header.Set("Content-Type", "application/json")
			next(huma.WithValue(ctx, callerKey{}, caller))
			return nil
		}).ServeHTTP(w, r)
	}
}

// guard calls next only for a caller who may use the route. It answers 401 without a valid token,
// then 404 for a connector or org that is not the caller's, then 403 for too low a role or too few brands.
// That order keeps a 403 from showing that another org's connector exists.
func (a *API) guard(route Route, next func(http.ResponseWriter, *http.Request, Caller) error) http.Handler {
	return api.Serve(a.log, func(w http.ResponseWriter, r *http.Request) error {
		ctx := r.Context()
		principal, err := a.auth.Operator(ctx, api.BearerOf(r))
		if err != nil {
			return err
		}
		caller := Caller{Principal: principal}
		switch route.Scope {
		case InConnector:
			caller.Connector, err = a.auth.Connector(ctx, principal, r.PathValue("id"))
		case InOrg:
			caller.ScopeOrg, err = a.auth.Org(ctx, principal, r.PathValue("id"))
		}
		if err := cmp.Or(err, principal.Admit(route.Role, route.Reach)); err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		return next(w, r, caller)
	})
}
