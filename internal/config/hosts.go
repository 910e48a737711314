package config

import (
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

var hostProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))

// NormalHost spells a hostname as browsers send it: in lower case and punycode,
// with no trailing dot. What is no hostname comes back unchanged, with false.
func NormalHost(host string) (string, bool) {
	bare := strings.TrimSuffix(strings.TrimSpace(host), ".")
	if ip, err := netip.ParseAddr(strings.Trim(bare, "[]")); err == nil && ip.Zone() == "" {
		return ip.String(), true
	}
	if ascii, err := hostProfile.ToASCII(bare); err == nil && !strings.HasSuffix(ascii, ".") {
		return ascii, true
	}
	return host, false
}

// HostFault says what is wrong with a hostname, or nothing.
func HostFault(host string) string {
	switch _, ok := NormalHost(host); {
	case ok:
		return ""
	case strings.ContainsAny(host, ":/"):
		return "must be a hostname such as www.example.com, not a URL: leave out the scheme, port and path"
	case strings.Contains(host, "*"):
		return "may not hold a wildcard: list each hostname"
	default:
		return "must be a hostname such as www.example.com"
	}
}

func (c *Config) normalizeHosts() {
	for i := range c.Brands {
		brand := &c.Brands[i]
		for j, host := range brand.Hosts {
			brand.Hosts[j], _ = NormalHost(host)
		}
		brand.LinkHost, _ = NormalHost(brand.LinkHost)
		for j, domain := range brand.Protection.BlockedDomains {
			brand.Protection.BlockedDomains[j] = normalBlockedDomain(domain)
		}
	}
}

// Claim is a hostname that a config takes for one of its brands.
type Claim struct {
	Host, Path string
}

// Claims lists every host and link host, of disabled brands too.
func (c *Config) Claims() []Claim {
	var claims []Claim
	for i, brand := range c.Brands {
		path := element("brands", i)
		for j, host := range brand.Hosts {
			claims = append(claims, Claim{host, element(child(path, "hosts"), j)})
		}
		if brand.LinkHost != "" && !slices.Contains(brand.Hosts, brand.LinkHost) {
			claims = append(claims, Claim{brand.LinkHost, child(path, "link_host")})
		}
	}
	return claims
}
