package admin

import (
	"context"
	"net/http"

	"spokesync/internal/auth"
	"spokesync/internal/connector"
	"spokesync/internal/contact/importer"
)

// Imports is the routes that move subscribers in, a page at a time.
func Imports(service *importer.Service) Group { return imports{service} }

type imports struct{ service *importer.Service }

func (g imports) Register(a *API) {
	handlePage(a, "import-rows", "Import a page of a file", "/imports/rows", auth.ByBrand, g.service.Import)
	// These two go through every brand's people, and say how many there were.
	handlePage(a, "import-from-hubspot", "Adopt a page of HubSpot's contacts", "/imports/hubspot", auth.Whole, g.service.Adopt)
	handlePage(a, "backfill", "Apply the active config to a page of contacts", "/backfill", auth.Whole, g.service.Backfill)
}

func handlePage[B any](a *API, id, summary, path string, reach auth.Reach, run func(context.Context, *connector.Connector, string, B) (importer.PageResult, error)) {
	route := Route{ID: id, Summary: summary, Method: http.MethodPost, Scope: InConnector, Path: path, Role: auth.Operator, Reach: reach}
	Handle(a, route, func(ctx context.Context, by Caller, in *struct{ Body B }) (importer.PageResult, error) {
		return run(ctx, by.Connector, by.Actor, in.Body)
	})
}
