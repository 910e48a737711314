package delivery

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatCanBeAPartOfAPath(t *testing.T) {
	for _, part := range []string{"", " ", ".", "..", ". .", "..;x", "%2e%2E", ".%252e", ";x", "..?x", "/", "/a", "a/..", "a/../b", `a\..\b`, "a%2F.%2Fb", "a%25255c..;", "a\nb", "a\x00", "a\u2028", strings.Repeat("x", MaxValueBytes+1)} {
		assert.Error(t, CheckPathPart(part), "%.20q", part)
	}
	for _, part := range []string{"#1001", "50%", "a..b", ".well-known", "ada+x@example.com", "Müller & Söhne", "orders('7')", "INV/2026/1", "gid://shopify/Order/1", `CORP\ada`} {
		assert.NoError(t, CheckPathPart(part), part)
	}
}

func FuzzAnEventsTextStaysInItsPlace(f *testing.F) {
	for _, text := range []string{"7", "@other.example.com", "?tenant=2", "&tenant=2", "#", "50%", ";tenant=2", "a b+c", "\xff", "..", "a/b", "a//b/", "a/../.."} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if CheckPathPart(text) != nil {
			return
		}
		u, err := url.Parse("https://erp.example.com/a%2Fb/?tenant=1&sig=%7e")
		require.NoError(t, err)
		require.Nil(t, Request{Path: []string{text}, Query: url.Values{"q": {text}}}.extend(u))
		assert.True(t, strings.HasPrefix(u.String(), "https://erp.example.com/a%2Fb/"), u)
		assert.Contains(t, u.String(), "?tenant=1&sig=%7e&q=")

		read, err := url.Parse(u.String())
		require.NoError(t, err)
		assert.Equal(t, "/a/b/"+text, read.Path)
		assert.Equal(t, 2, strings.Count(read.EscapedPath(), "/"), "the text is one segment")
		assert.True(t, strings.HasPrefix(path.Clean(read.Path), "/a/b/"), "decoded, it does not climb")
		assert.Equal(t, url.Values{"tenant": {"1"}, "sig": {"~"}, "q": {text}}, read.Query())
	})
}

func TestAQueryCannotReplaceAParameterOfASecretURL(t *testing.T) {
	m := Message{URL: "https://erp.example.com/?key=hidden", Request: Request{Query: url.Values{"KEY": {"x"}}}}
	_, fault := m.prepare(t.Context(), credential{})
	require.NotNil(t, fault)
	assert.Equal(t, "the endpoint was not called: query.KEY is in its URL already", fault.Detail)
}
