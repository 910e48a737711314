package admin

import (
	"context"
	"net/http"

	"spokesync/internal/auth"
	"spokesync/internal/report/overview"
)

// Overview is the group of the route that says how a connector is doing.
func Overview(service *overview.Service) Group { return overviews{service} }

type overviews struct{ service *overview.Service }

func (g overviews) Register(a *API) {
	Handle(a, Route{
		ID: "get-overview", Summary: "Say what flows, what waits and what has failed",
		Method: http.MethodGet, Scope: InConnector, Path: "/overview", Role: auth.Viewer, Reach: auth.ByBrand,
	}, g.read)
}

type overviewInput struct {
	Range string `query:"range" enum:"15m,1h,24h,7d" doc:"The default is 24h, or less for a connector that is under an hour old"`
}

func (g overviews) read(ctx context.Context, by Caller, in *overviewInput) (*overview.Overview, error) {
	return g.service.Read(ctx, by.Connector, overview.RangeFor(in.Range, by.Connector))
}
