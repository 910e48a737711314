package auth_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/auth"
	"spokesync/internal/auth/authtest"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

func TestALastUseIsNotedWithoutAWriteOnEachRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, ctx := authtest.New(t), t.Context()
		c := d.Publish(t, connector.Default, string(config.Example))
		_, keySecret, err := d.Auth.CreateKey(ctx, "test", c, "", "")
		require.NoError(t, err)
		_, tokenSecret, err := d.Auth.CreateToken(ctx, root, auth.Grant{Role: auth.Viewer, Brands: []string{"garden"}})
		require.NoError(t, err)

		began := time.Now().UTC()
		var key *store.APIKey
		for range 25 {
			key, err = d.Auth.Key(ctx, keySecret)
			require.NoError(t, err)
			_, err = d.Auth.Operator(ctx, tokenSecret)
			require.NoError(t, err)
			time.Sleep(time.Minute)
		}
		keys, err := d.Auth.Keys(ctx, c)
		require.NoError(t, err)
		tokens, err := d.Auth.Tokens(ctx, root)
		require.NoError(t, err)
		assert.Equal(t, []time.Time{began.Add(20 * time.Minute), began.Add(20 * time.Minute)}, []time.Time{keys[0].LastUsedAt, tokens[0].LastUsedAt})
		assert.EqualValues(t, 1+3, key.Revision, "it was made, and then written three times")

		// A request that read the key just before it was revoked must not store it again.
		require.NoError(t, d.Auth.RevokeKey(ctx, "test", c, key.ID))
		require.ErrorIs(t, d.Store.Commit(ctx, store.NoteAPIKeyUse(key)), store.ErrConflict)
	})
}

func TestALimitThatIsMistypedGivesNoToken(t *testing.T) {
	d := authtest.New(t)
	d.Publish(t, connector.Default, string(config.Example))
	for _, grant := range []auth.Grant{
		{Role: auth.Viewer, Org: "default", Brands: []string{}},
		{Role: auth.Viewer, Org: "default", Connector: "default"},
		{Role: auth.Viewer, Brands: []string{""}},
		{Role: auth.Viewer, Brands: []string{"gardn"}},
		{Role: auth.Viewer, Org: "other", Brands: []string{"garden"}},
		{Role: auth.PlatformAdmin, Brands: []string{"garden"}},
	} {
		_, _, err := d.Auth.CreateToken(t.Context(), root, grant)
		requireKind(t, problem.Invalid, err)
	}
}
