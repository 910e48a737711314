package admin_test

import (
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/auth"
	"spokesync/internal/problem"
	"spokesync/internal/web/admin"
)

// mounts is a group as a later feature would write one.
type mounts struct{}

func (mounts) Register(a *admin.API) {
	a.MountOpen("", "/pages/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }))
	a.Mount(admin.Route{ID: "export", Method: http.MethodGet, Scope: admin.InConnector, Path: "/export", Role: auth.Operator},
		func(w http.ResponseWriter, _ *http.Request, by admin.Caller) error {
			_, err := io.WriteString(w, by.Actor+","+by.Connector.ID)
			return err
		})
}

func TestMountedHandlers(t *testing.T) {
	d := deploy(t, mounts{})
	assert.Equal(t, "/pages/a/b", d.call("", "POST /pages/a/b", "").Body.String())
	assert.Equal(t, "admin,default", d.call(root, "GET /api/connectors/default/export", "").Body.String())
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	// Written out, so that a route's role cannot change unnoticed.
	least := map[string]auth.Role{}
	for role, routes := range map[auth.Role][]string{
		auth.Viewer: {"get-me", "list-orgs", "get-org", "list-connectors", "get-connector", "get-draft", "list-versions", "get-version", "list-keys"},
		auth.Operator: {
			"update-org", "create-connector", "update-connector", "reset-breaker", "save-draft", "resolve-config", "publish", "restore-version",
			"create-key", "revoke-key", "create-token", "list-tokens", "revoke-token", "export", "send-events-as-operator",
		},
		auth.PlatformAdmin: {"create-org", "list-audit"},
	} {
		for _, id := range routes {
			least[id] = role
		}
	}
	d := deploy(t, mounts{})
	answer[admin.Org](t, 201, d.call(root, "POST /api/orgs", `{"id": "other"}`))
	key := answer[admin.Key](t, 201, d.call(root, "POST /api/connectors/default/keys", "")).Key
	outsider := d.token(auth.Operator, "other")
	insiders := map[auth.Role]string{
		auth.Viewer: d.token(auth.Viewer, "default"), auth.Operator: d.token(auth.Operator, "default"), auth.PlatformAdmin: d.token(auth.PlatformAdmin, ""),
	}
	var open []string
	for _, route := range d.api.Routes() {
		if route.Role == "" {
			open = append(open, route.Path)
			continue
		}
		t.Run(route.ID, func(t *testing.T) {
			require.Contains(t, least, route.ID)
			request := route.Method + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route.FullPath(), "default")
			// The body is broken, to show that the caller is checked first.
			const body = "{"
			for _, badToken := range []string{"", "sst_unknown", key} {
				assert.Equal(t, "invalid_token", answer[problem.Problem](t, 401, d.call(badToken, request, body)).Code)
			}
			if route.Scope != admin.Global {
				assert.Regexp(t, "^(org|connector)_not_found$", answer[problem.Problem](t, 404, d.call(outsider, request, body)).Code)
			}
			for role, token := range insiders {
				w := d.call(token, request, body)
				if !role.Includes(least[route.ID]) {
					answer[problem.Problem](t, 403, w)
					continue
				}
				assert.NotContains(t, []int{401, 403, 503}, w.Code, role)
				assert.NotRegexp(t, "(org|connector|route)_not_found", w.Body.String(), role)
			}
		})
	}
	assert.ElementsMatch(t, []string{"/pages/", "/openapi.json", "/config.schema.json"}, open)
}

func TestARouteCannotBeLeftUnguarded(t *testing.T) {
	d := deploy(t)
	for _, route := range []admin.Route{
		{Method: http.MethodGet, Path: "/api/no-role"},
		{Method: http.MethodGet, Path: "/api/connectors/{id}/no-scope", Role: auth.Viewer},
	} {
		assert.Panics(t, func() { d.api.Mount(route, nil) }, route.Path)
	}
}
