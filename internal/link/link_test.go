package link_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
	"spokesync/internal/link"
)

var token = link.Token{
	Purpose: link.Attribution, Host: "garden.example.com", Connector: "default", ContactKey: "usr_aaaaaaaaaaaaaaaaaaaaaaaaaa",
	Brand: "garden", IssuedAt: time.UnixMilli(1_800_000_000_000).UTC(), Submission: 40, Campaign: "a|ü",
}

func TestTheFirstKeySignsAndAllVerify(t *testing.T) {
	text := link.Keys{"old"}.Sign(token)
	assert.Less(t, len(text), 120)
	rotated, err := link.ParseKeys(" new, old ,")
	require.NoError(t, err)
	got, err := rotated.Verify(text, token.Purpose, token.Host)
	require.NoError(t, err)
	assert.Equal(t, token, got)
	assert.Equal(t, link.Keys{"new"}.Sign(token), rotated.Sign(token))

	_, err = link.Keys{"new"}.Verify(text, token.Purpose, token.Host)
	require.ErrorIs(t, err, link.ErrInvalid)
	_, err = link.ParseKeys(" , ")
	require.Error(t, err)
}

func TestNoAlteredTokenVerifies(t *testing.T) {
	keys := link.Keys{"key"}
	text := keys.Sign(token)
	for i := range len(text) {
		for _, altered := range []string{text[:i], text[:i] + string(text[i]^1) + text[i+1:]} {
			_, err := keys.Verify(altered, token.Purpose, token.Host)
			require.ErrorIs(t, err, link.ErrInvalid, altered)
		}
	}
}

func TestLocalPath(t *testing.T) {
	for _, to := range []string{
		"", "roses", "https://example.net", "//example.net", "///example.net", `/\example.net`, "/%2Fexample.net", "/%5cexample.net", "/%252fexample.net",
		"/\t/example.net", "/%09/example.net", "/a\r\nSet-Cookie: x", "/.//example.net", "/a/%2e%2e//example.net", "@example.net", "javascript:1", " //example.net",
	} {
		_, ok := link.LocalPath(to)
		assert.False(t, ok, to)
	}
	for to, want := range map[string]string{
		"/": "/", "/a/b?x=1&y=%2F#top": "/a/b?x=1&y=%2F#top", "/grün tea?q=é x": "/gr%C3%BCn%20tea?q=%C3%A9%20x", "/50%25-off": "/50%25-off",
	} {
		got, _ := link.LocalPath(to)
		assert.Equal(t, want, got)
	}
}

func TestALinksHostReachesUs(t *testing.T) {
	cloud, laptop := url.URL{Scheme: "https", Host: "sync.example.com"}, url.URL{Scheme: "http", Host: "127.0.0.1:8080"}
	plain, linked := new(config.Brand), &config.Brand{LinkHost: "go.garden.example.com"}
	for want, got := range map[string]url.URL{
		"https://sync.example.com":      link.Base(plain, "", cloud),
		"https://go.garden.example.com": link.Base(linked, "", cloud),
		"https://garden.example.com":    link.Base(linked, "garden.example.com", laptop),
		"http://127.0.0.1:8080":         link.Base(linked, "", laptop),
		"http://localhost:8080":         link.Base(plain, "localhost", laptop),
	} {
		assert.Equal(t, want, got.String())
	}
	assert.Equal(t, "garden.example.com", link.CookieDomain("go.garden.example.com", "www.garden.example.com"))
	assert.Empty(t, link.CookieDomain("go.example.com", "example.net"))
}

func TestEachPurposeHasItsPathAndLifetime(t *testing.T) {
	const day = 24 * time.Hour
	keys, base := link.Keys{"key"}, url.URL{Scheme: "http", Host: "Garden.localhost:8080"}
	for _, test := range []struct {
		purpose  link.Purpose
		path, to string
		lifetime time.Duration
	}{
		{link.Attribution, "/r/email", "/roses", 7 * day},
		{link.Confirm, "/r/confirm", "", 7 * day},
		{link.Preferences, "/r/preferences", "", 30 * day},
	} {
		issued := token
		issued.Purpose = test.purpose
		u, err := url.Parse(keys.URL(base, issued, "/roses"))
		require.NoError(t, err)
		assert.Equal(t, test.path, u.Path)
		assert.Equal(t, test.to, u.Query().Get("to"))

		got, err := keys.Verify(u.Query().Get("t"), test.purpose, "garden.localhost")
		require.NoError(t, err, "it is signed for the link's host, without its port")
		end := issued.IssuedAt.Add(test.lifetime)
		assert.False(t, got.Expired(end.Add(-time.Millisecond)), test.purpose)
		assert.True(t, got.Expired(end), test.purpose)
	}
}

func TestALinkLeadsToTheBrandsSite(t *testing.T) {
	brand := &config.Brand{Hosts: []string{"garden.example.com", "roses.example.com"}}
	assert.Equal(t, "roses.example.com", brand.Site("roses.example.com"))
	assert.Equal(t, "garden.example.com", brand.Site("sync.example.com"))
	assert.Equal(t, "sync.example.com", new(config.Brand).Site("sync.example.com"))
}

func TestNoCookieIsSharedAcrossAPublicSuffix(t *testing.T) {
	assert.Empty(t, link.CookieDomain("links.example.co.uk", "www.other.co.uk"))
	assert.Empty(t, link.CookieDomain("garden.example.com", "garden.example.com"), "one host needs no domain")
}
