package dashboard

import (
	"net/http"
	"strings"

	"spokesync/internal/auth"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/report/overview"
	"spokesync/internal/web/signin"
)

// visit is one request. guard fills in all but w and r. Templates can use its exported fields and
// methods.
type visit struct {
	w        http.ResponseWriter
	r        *http.Request
	identity signin.Identity
	// Principal is the visitor as the route's role has them. Connector and Config are within their brands.
	auth.Principal
	Connector *connector.Connector
	Config    *config.Config
	// Connectors are all that the visitor may switch to.
	Connectors []*connector.Connector
}

func connectorPath(id string) string { return root + "/c/" + id }

// Base is the path of the connector's overview, and the start of its other pages'.
func (v *visit) Base() string { return connectorPath(v.Connector.ID) }

// operator is the visitor as an action would have them, which may be over fewer brands than a page.
func (v *visit) operator() auth.Principal { return v.identity.For(v.Connector, auth.Operator) }

// CanOperate reports whether the visitor may change things, for at least some brand.
func (v *visit) CanOperate() bool { return v.operator().Admit(auth.Operator, auth.ByBrand) == nil }

// CanOperateAll reports whether they may also change what concerns every brand.
func (v *visit) CanOperateAll() bool { return v.operator().Admit(auth.Operator, auth.Whole) == nil }

// CanOperateBrand reports whether they may change things for one brand.
func (v *visit) CanOperateBrand(brand string) bool {
	return v.CanOperate() && v.operator().Brands.Allows(brand)
}

// CanOperateBrands reports whether they may change things for all that a limit allows.
func (v *visit) CanOperateBrands(limit config.BrandLimit) bool {
	return v.CanOperate() && v.operator().Brands.Covers(limit)
}

// CanOperateFlow reports whether they may change things for one flow.
func (v *visit) CanOperateFlow(flow string) bool { return v.CanOperateFlows([]string{flow}) }

// CanOperateFlows reports whether they may change something that has these flows, such as a sync event.
func (v *visit) CanOperateFlows(flows []string) bool {
	return v.CanOperate() && v.operator().Brands.AllowsAnyFlow(flows)
}

func (v *visit) redirect(path string) { http.Redirect(v.w, v.r, path, http.StatusSeeOther) }

// done ends an action. It returns the action's error if there is one. Otherwise it redirects to
// path, under the connector, where the page shows the notice.
func (v *visit) done(err error, path string, what notice) error {
	if err != nil {
		return err
	}
	v.redirect(v.Base() + path + "?done=" + string(what))
	return nil
}

// FlowTitle is what people call a flow.
func (v *visit) FlowTitle(flow string) string { return overview.Title(v.Config, flow) }

// FlowTitles names the flows of a sync event.
func (v *visit) FlowTitles(flows []string) string {
	if len(flows) == 0 {
		return "No flow"
	}
	titles := make([]string, len(flows))
	for i, flow := range flows {
		titles[i] = v.FlowTitle(flow)
	}
	return strings.Join(titles, ", ")
}
