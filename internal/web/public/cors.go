package public

import (
	"net/http"
)

// AllowOrigin lets the page that made the request read the answer. Call it once
// the request's hostname has led to a brand.
func AllowOrigin(w http.ResponseWriter, r *http.Request) {
	if OriginHost(r) != "" {
		w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
	}
}

// Preflight answers a browser's CORS preflight, for the hosts of enabled brands only. It does not
// allow the Authorization header, since a key must never be used in a browser.
func (a *API) Preflight(w http.ResponseWriter, r *http.Request, host string) error {
	w.Header().Set("Vary", "Origin")
	if _, err := a.SiteAt(r.Context(), host); err != nil {
		return err
	}
	AllowOrigin(w, r)
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST")
	w.Header().Set("Access-Control-Allow-Headers", "Content-Type, "+idempotencyHeader)
	w.Header().Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return nil
}
