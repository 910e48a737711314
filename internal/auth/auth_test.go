package auth_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/auth"
	"spokesync/internal/auth/authtest"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/platform"
	"spokesync/internal/platform/local"
	"spokesync/internal/problem"
)

var root = auth.Principal{Actor: auth.AdminActor, Role: auth.PlatformAdmin}

func requireKind(t *testing.T, want problem.Kind, err error) {
	t.Helper()
	p, ok := errors.AsType[*problem.Problem](err)
	require.True(t, ok, "got %v", err)
	require.Equal(t, want, p.Kind, p.Message)
}

func TestAKeyWorksUntilItIsRevoked(t *testing.T) {
	d, ctx := authtest.New(t), t.Context()
	c := d.Publish(t, connector.Default, string(config.Example))
	made, secret, err := d.Auth.CreateKey(ctx, "test", c, "", "garden")
	require.NoError(t, err)
	key, err := d.Auth.Key(ctx, secret)
	require.NoError(t, err)
	assert.Equal(t, []string{made.ID, "default", "garden"}, []string{key.ID, key.Connector, key.BrandID})

	for _, partition := range []string{"keys#default", "audit"} {
		page, err := d.Table.Query(ctx, platform.Span{Partition: partition})
		require.NoError(t, err)
		require.NotEmpty(t, page.Items)
		for _, item := range page.Items {
			assert.NotContains(t, string(item.Data), secret)
		}
	}

	other := *c
	other.ID = "other"
	requireKind(t, problem.NotFound, d.Auth.RevokeKey(ctx, "test", &other, key.ID))
	require.NoError(t, d.Auth.RevokeKey(ctx, "test", c, key.ID))
	for _, bearer := range []string{secret, "", authtest.AdminToken} {
		_, err = d.Auth.Key(ctx, bearer)
		requireKind(t, problem.Unauthorized, err)
	}
}

func TestWithoutTheSecretNobodyIsTheAdministrator(t *testing.T) {
	d := authtest.New(t)
	p, err := d.Auth.Operator(t.Context(), authtest.AdminToken)
	require.NoError(t, err)
	assert.Equal(t, root, p)
	d.Auth.Secrets = local.Secrets{}
	for _, bearer := range []string{"", authtest.AdminToken} {
		_, err := d.Auth.Operator(t.Context(), bearer)
		requireKind(t, problem.Unauthorized, err)
	}
}

func TestAnOperatorStaysWithinRoleAndOrg(t *testing.T) {
	d, ctx := authtest.New(t), t.Context()
	_, err := d.Connectors.CreateOrg(ctx, "test", "retail", connector.OrgChange{})
	require.NoError(t, err)
	operator := auth.Principal{Actor: "test", Role: auth.Operator, Org: "retail"}

	_, _, err = d.Auth.CreateToken(ctx, operator, auth.Grant{Role: auth.PlatformAdmin})
	requireKind(t, problem.Forbidden, err)
	_, _, err = d.Auth.CreateToken(ctx, operator, auth.Grant{Role: auth.Viewer, Org: connector.Default})
	requireKind(t, problem.NotFound, err)
	_, _, err = d.Auth.CreateToken(ctx, root, auth.Grant{Role: auth.Viewer})
	requireKind(t, problem.Invalid, err)
	for _, grant := range []auth.Grant{{Role: auth.PlatformAdmin}, {Role: auth.Viewer, Org: connector.Default}} {
		foreign, _, err := d.Auth.CreateToken(ctx, root, grant)
		require.NoError(t, err)
		requireKind(t, problem.NotFound, d.Auth.RevokeToken(ctx, operator, foreign.ID))
	}

	token, secret, err := d.Auth.CreateToken(ctx, operator, auth.Grant{Name: "admin", Role: auth.Viewer})
	require.NoError(t, err)
	p, err := d.Auth.Operator(ctx, secret)
	require.NoError(t, err)
	assert.Equal(t, auth.Principal{Actor: "admin (" + token.ID + ")", Role: auth.Viewer, Org: "retail"}, p)
	listed, err := d.Auth.Tokens(ctx, operator)
	require.NoError(t, err)
	assert.Len(t, listed, 1)
}

func TestAnUnknownRoleOrNoOrgMayDoNothing(t *testing.T) {
	assert.False(t, auth.Principal{Role: "owner", Org: "a"}.May(auth.Viewer, "a"))
	assert.False(t, auth.Principal{Role: auth.Operator}.May(auth.Viewer, ""))
	assert.False(t, root.May("", "a"))
}
