// Package ingest wires the function that answers sites, their visitors and
// the webhooks of HubSpot and of sources.
package ingest

import (
	"net/http"

	"spokesync/internal/app"
	"spokesync/internal/auth"
	"spokesync/internal/connector"
	"spokesync/internal/web/forms"
	"spokesync/internal/web/pages"
	"spokesync/internal/web/public"
)

// Routes are the ones that the gateway sends to ingest, in the gateway's syntax. All others go to
// admin. Each takes ANY method, since the gateway's GET would leave out the HEAD requests that
// uptime monitors send.
var Routes = []string{
	"ANY /healthz",
	"ANY /api/subscriptions",
	"ANY /api/subscriptions/{proxy+}",
	"ANY /api/v1/events",
	"ANY /api/v1/events/batch",
	"ANY /api/v1/events/{id}/status",
	"ANY /api/v1/hubspot/{proxy+}",
	"ANY /api/v1/sources/{proxy+}",
	"ANY /forms/{proxy+}",
	"ANY /form.js",
	"ANY /r/{proxy+}",
}

// New returns the handler of Routes.
func New(env app.Env) http.Handler {
	api := &public.API{
		Store:     env.Store,
		Directory: connector.NewDirectory(env.Store),
		Auth:      &auth.Service{Store: env.Store, Secrets: env.Secrets},
		Log:       env.Log,
	}
	return api.Serve(
		public.Health{},
		public.Subscriptions{},
		public.Addresses{},
		forms.Forms{},
		public.Events{},
		public.Webhooks{Secrets: env.Secrets, PublicURL: env.PublicURL},
		public.Sources{Secrets: env.Secrets},
		pages.Pages{Secrets: env.Secrets},
	)
}
