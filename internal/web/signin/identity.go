// Package signin lets operators into the dashboard, by token or through an OpenID Connect provider,
// and keeps their sessions. Start at [Sessions]; [Provider] adds the way in through OpenID Connect.
package signin

import (
	"slices"
	"strings"

	"spokesync/internal/auth"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/platform/slicex"
)

// Identity is who is signed in, with each role that they hold. A token has one;
// a person may have several, in different orgs or over different brands.
type Identity []auth.Principal

// For returns the principal to act as in a connector, for something that needs a role: all the brands
// over which the person has that role, and the highest role that they have over all of those.
// If they have it over none, the principal has a lower role, or is the zero one that sees nothing.
func (id Identity) For(conn *connector.Connector, role auth.Role) auth.Principal {
	seeing := slicex.Filter(id, func(p auth.Principal) bool { return p.SeesConnector(conn) })
	able := slicex.Filter(seeing, func(p auth.Principal) bool { return p.Role.Includes(role) })
	if len(able) == 0 {
		able = seeing
	}
	if len(able) == 0 {
		return auth.Principal{}
	}
	byRole := func(a, b auth.Principal) int {
		return slices.Index(auth.Roles, a.Role) - slices.Index(auth.Roles, b.Role)
	}
	limited, unlimited := slicex.Partition(able, func(p auth.Principal) bool { return p.Brands.IsSet() })
	if len(unlimited) > 0 {
		return slices.MaxFunc(unlimited, byRole)
	}
	joined := slices.MinFunc(limited, byRole)
	for _, p := range limited {
		joined.Brands = slicex.Union(joined.Brands, p.Brands)
	}
	return joined
}

// fromGroups turns a provider's groups into roles, and also returns the groups that it used.
func fromGroups(actor string, groups []string) (id Identity, used []string) {
	for _, group := range groups {
		if p, ok := fromGroup(group); ok {
			p.Actor = actor
			id, used = append(id, p), append(used, group)
		}
	}
	return id, used
}

// fromGroup reads platform_admin, <org>:<role> and <org>:<role>:<connector>:<brand>,<brand>. Any
// other group gives nothing, so a limit that is mistyped never gives the whole org.
func fromGroup(group string) (p auth.Principal, ok bool) {
	if group == string(auth.PlatformAdmin) {
		return auth.Principal{Role: auth.PlatformAdmin}, true
	}
	parts := strings.Split(group, ":")
	if len(parts) != 2 && len(parts) != 4 {
		return p, false
	}
	p.Org, p.Role = parts[0], auth.Role(parts[1])
	names := []string{p.Org}
	if len(parts) == 4 {
		p.Connector, p.Brands = parts[2], strings.Split(parts[3], ",")
		names = append(append(names, p.Connector), p.Brands...)
	}
	badName := slices.ContainsFunc(names, func(name string) bool { return config.NameFault(name) != "" })
	return p, !badName && (p.Role == auth.Operator || p.Role == auth.Viewer)
}
