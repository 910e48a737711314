package link

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"

	"spokesync/internal/config"
)

// Hostname is a Host header as a token is signed for it: without its port.
func Hostname(hostport string) string {
	host, _ := config.NormalHost((&url.URL{Host: strings.TrimSpace(hostport)}).Hostname())
	return host
}

func onThisMachine(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && ip.IsLoopback()
}

// Base returns the scheme and host of a brand's links. If host is empty it picks one that is known
// to reach us: the brand's link host, or else the deployment's own. A deployment on localhost
// ignores the link host, which does not lead to it.
func Base(brand *config.Brand, host string, deployment url.URL) url.URL {
	own := Hostname(deployment.Host)
	if host == "" && !onThisMachine(own) {
		host = brand.LinkHost
	}
	switch {
	case host == "" || host == own:
		return url.URL{Scheme: deployment.Scheme, Host: deployment.Host}
	case onThisMachine(host) && onThisMachine(own):
		// A host such as garden.localhost needs the deployment's scheme and port.
		return url.URL{Scheme: deployment.Scheme, Host: strings.Replace(deployment.Host, deployment.Hostname(), host, 1)}
	default:
		return url.URL{Scheme: "https", Host: host}
	}
}

// URL signs t for base's host and returns the whole link. to is the path that an attribution link
// leads on to; other links ignore it.
func (k Keys) URL(base url.URL, t Token, to string) string {
	t.Host = Hostname(base.Host)
	query := url.Values{"t": {k.Sign(t)}}
	if t.Purpose == Attribution {
		query.Set("to", cmp.Or(to, "/"))
	}
	base.Path, base.RawQuery = t.Purpose.Path(), query.Encode()
	return base.String()
}

// MaxPathBytes is the longest path, with its query, that a link may lead to.
const MaxPathBytes = 2000

// LocalPath checks that to is a path on the same site, and returns it ready for a Location header.
// This keeps /r/email from being an open redirect. It refuses whatever a browser could take for
// another site, even after a proxy has decoded the path once more.
func LocalPath(to string) (string, bool) {
	u, err := url.Parse(to)
	if err != nil || len(to) > MaxPathBytes || !strings.HasPrefix(to, "/") || strings.HasPrefix(to, "//") {
		return "", false
	}
	again, _ := url.PathUnescape(u.Path) // a path with a bare % decodes no further
	if mayLeaveSite(u.Path) || mayLeaveSite(again) {
		return "", false
	}
	u.RawQuery = escapeForHeader(u.RawQuery)
	return u.String(), true
}

// mayLeaveSite reports whether a browser could read a path as "//host". Browsers take a backslash
// for a slash, drop tabs and line breaks, and shorten "/.//host" to "//host".
func mayLeaveSite(path string) bool {
	hasDotSegment := slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return part == "." || part == ".." })
	return hasDotSegment || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl)
}

// escapeForHeader escapes what a header may not carry, and leaves the rest of a query as it is.
func escapeForHeader(query string) string {
	var escaped strings.Builder
	for _, r := range query {
		if r <= ' ' || r > '~' {
			escaped.WriteString(url.PathEscape(string(r)))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// WithQuery adds parameters to a path that LocalPath has returned. Any that the path has already
// keep its value.
func WithQuery(path string, more url.Values) string {
	u, err := url.Parse(path)
	if err != nil {
		return path
	}
	more = maps.Clone(more)
	maps.DeleteFunc(more, func(name string, _ []string) bool { return u.Query().Has(name) })
	if len(more) > 0 && u.RawQuery != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += more.Encode()
	return u.String()
}

// CookieDomain returns the narrowest domain that a link's host shares with its site, such as
// example.com for links.example.com and www.example.com. It is empty if the two are one host, or
// share only a public suffix such as co.uk.
func CookieDomain(host, site string) string {
	owned, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil || host == site {
		return ""
	}
	for domain := host; len(domain) >= len(owned); _, domain, _ = strings.Cut(domain, ".") {
		if site == domain || strings.HasSuffix(site, "."+domain) {
			return domain
		}
	}
	return ""
}
