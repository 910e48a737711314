// Package admin serves the operators' JSON routes, and describes them in OpenAPI.
//
// Start at [Handle] in route.go, which checks the caller of every route. Each subject has a file
// with its [Group] of routes; keys.go is a short example. A new Group is listed in package
// app/admin.
//
// The types that routes take and answer with are the API's own. A function named view... copies a
// stored type into one of them, so that the table's format and the API can change apart. A type's
// Go name is its schema's name in OpenAPI, so renaming one changes the API.
package admin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"spokesync/internal/auth"
	"spokesync/internal/config"
	"spokesync/internal/problem"
	"spokesync/internal/store"
	"spokesync/internal/web/api"
)

// Group is a set of routes, with whatever they need to run.
type Group interface {
	Register(*API)
}

// API is the handler of every admin route.
type API struct {
	log    *slog.Logger
	auth   *auth.Service
	mux    *http.ServeMux
	huma   huma.API
	routes []Route
}

// New serves the groups' routes, and those of keys, tokens, the audit log, batches of
// events and the API's own description.
func New(log *slog.Logger, authService *auth.Service, s *store.Store, groups ...Group) *API {
	a := &API{log: log, auth: authService, mux: http.NewServeMux()}
	a.huma = humago.New(a.mux, humaConfig())
	for _, group := range append([]Group{keys{authService}, tokens{authService}, auditLog{s}, eventBatches{s}}, groups...) {
		group.Register(a)
	}
	a.document("/openapi.json", func() ([]byte, error) { return json.Marshal(a.huma.OpenAPI()) })
	a.document("/config.schema.json", func() ([]byte, error) { return config.Schema(), nil })
	return a
}

const operatorScheme = "operator_token"

// humaConfig does not start from huma's default, which adds $schema to every body and serves a page
// that loads scripts from another site. Bodies may begin with a byte order mark.
func humaConfig() huma.Config {
	format := huma.Format{
		Marshal: huma.DefaultJSONFormat.Marshal,
		Unmarshal: func(data []byte, v any) error {
			return json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), v)
		},
	}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "Spokesync", Version: "1"},
			Components: &huma.Components{
				SecuritySchemes: map[string]*huma.SecurityScheme{operatorScheme: {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats: map[string]huma.Format{"application/json": format},
	}
}

// Huma gives access to the OpenAPI document, to describe routes that are served
// elsewhere. Do so before the first request.
func (a *API) Huma() huma.API { return a.huma }

// document serves JSON that anyone may read. It is made on first use, to keep
// it out of a cold start.
func (a *API) document(path string, render func() ([]byte, error)) {
	render = sync.OnceValues(render)
	a.MountOpen(http.MethodGet, path, api.Serve(a.log, func(w http.ResponseWriter, _ *http.Request) error {
		body, err := render()
		if err != nil {
			return err
		}
		api.JSON(w, http.StatusOK, json.RawMessage(body))
		return nil
	}))
}

// ServeHTTP serves a route. Without one it answers 404 or 405 as JSON, where the mux would answer
// in plain text.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a.serves(r, r.Method) {
		a.mux.ServeHTTP(w, r)
		return
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if a.serves(r, method) {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		api.JSON(w, http.StatusNotFound, problem.New(problem.NotFound, "route_not_found", "There is no such route. /openapi.json lists them all."))
		return
	}
	allow := strings.Join(allowed, ", ")
	w.Header().Set("Allow", allow)
	api.JSON(w, http.StatusMethodNotAllowed, problem.New(problem.Invalid, "method_not_allowed", fmt.Sprintf("This route takes %s only.", allow)))
}

func (a *API) serves(r *http.Request, method string) bool {
	_, pattern := a.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL})
	return pattern != ""
}
