package pages

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/link"
	"spokesync/internal/store"
)

const (
	cookieName = "spokesync_visit"
	cookieLife = 30 * time.Minute
)

// redirect sends the reader on to the path in ?to=, on the brand's site. A path that is not local,
// or that would carry the token to the site, is replaced with "/".
func (s server) redirect(v *visit) error {
	query := v.r.URL.Query()
	location, ok := link.LocalPath(query.Get("to"))
	if !ok || strings.Contains(location, query.Get("t")) {
		location = "/"
	}
	location = link.WithQuery(location, appended(query))
	site := v.brand().Site(v.Host)
	if site != v.Host {
		location = "https://" + site + location
	}
	// A HEAD request is a scanner's, and no click.
	if !v.Expired(time.Now()) && v.r.Method == http.MethodGet {
		s.recordClick(v, site, query.Get("t"))
	}
	// Not http.Redirect, which would rewrite the path after it has been checked.
	v.w.Header().Set("Location", location)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// appended returns what a mail tool has added to a link, such as utm_source and _hsenc, which are
// meant for the site. It leaves out anything that would carry the token there.
func appended(query url.Values) url.Values {
	more, token := maps.Clone(query), query.Get("t")
	maps.DeleteFunc(more, func(name string, values []string) bool {
		return name == "to" || strings.Contains(name+strings.Join(values, ""), token)
	})
	return more
}

// recordClick stores the click and sets the visit's cookie. A failure is only logged, so that the
// reader still reaches the site.
func (s server) recordClick(v *visit, site, token string) {
	touch := subscription.Touch{"site": site}
	if v.Campaign != "" {
		touch["campaign"] = v.Campaign
	}
	if err := v.Click(v.r.Context(), v.ContactKey, v.Brand, touch); err != nil && !errors.Is(err, store.ErrNotFound) {
		s.Log.WarnContext(v.r.Context(), "could not record a click", "contact_key", v.ContactKey, "error", err)
	}
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: s.Store.Hash("visit", token), Path: "/", Domain: link.CookieDomain(v.Host, site),
		MaxAge: int(cookieLife.Seconds()), Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}
