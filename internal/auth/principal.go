package auth

import (
	"fmt"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/problem"
)

// Role is how much a principal may do. Each role includes the ones before it.
type Role string

const (
	// Viewer reads within one org.
	Viewer Role = "viewer"
	// Operator also changes things within that org.
	Operator Role = "operator"
	// PlatformAdmin does everything, in every org.
	PlatformAdmin Role = "platform_admin"
)

// Roles lists the roles from least to most.
var Roles = []Role{Viewer, Operator, PlatformAdmin}

// Includes reports whether r may do all that other may. An unknown role
// includes nothing, and nothing includes it.
func (r Role) Includes(other Role) bool {
	needed := slices.Index(Roles, other)
	return needed >= 0 && slices.Index(Roles, r) >= needed
}

// Principal is who is calling an operator's route.
type Principal struct {
	// Actor is the caller's name in the audit log.
	Actor string `json:"actor"`
	Role  Role   `json:"role" enum:"viewer,operator,platform_admin"`
	Org   string `json:"org_id,omitempty" doc:"Left out for a platform administrator"`
	// Connector and Brands are set together, or not at all.
	Connector string            `json:"connector_id,omitempty" doc:"The only connector that the caller sees"`
	Brands    config.BrandLimit `json:"brands,omitempty" doc:"The only brands of it that the caller sees"`
}

// Sees reports whether p may know of an org and what it owns.
func (p Principal) Sees(org string) bool {
	return p.Role == PlatformAdmin || org != "" && p.Org == org
}

// SeesConnector reports whether p may know of a connector.
func (p Principal) SeesConnector(c *connector.Connector) bool {
	return p.Sees(c.Org) && (p.Connector == "" || p.Connector == c.ID)
}

// May reports whether p can act in a role within an org.
func (p Principal) May(role Role, org string) bool { return p.Sees(org) && p.Role.Includes(role) }

// Require returns a problem unless p has at least this role.
func (p Principal) Require(role Role) error {
	if p.Role.Includes(role) {
		return nil
	}
	return problem.New(problem.Forbidden, "forbidden", fmt.Sprintf("This needs the role %s, and yours is %s.", role, p.Role))
}

// Reach says whether a route can be kept within some brands.
type Reach int

const (
	// Whole routes show or change what brands share. It is the zero Reach, so that a new route is
	// closed to a limited caller until someone has made it safe.
	Whole Reach = iota
	// ByBrand routes keep to the limit of the connector that they are handed.
	ByBrand
)

// Admit decides whether p may use a route, of the API or of the dashboard.
func (p Principal) Admit(role Role, reach Reach) error {
	if err := p.Require(role); err != nil || reach == ByBrand || !p.Brands.IsSet() {
		return err
	}
	return problem.New(problem.Forbidden, "forbidden", "This concerns every brand, and your access is limited to "+strings.Join(p.Brands, ", ")+".")
}
