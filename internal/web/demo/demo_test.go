package demo_test

import (
	"encoding/json"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/wording"
)

var frame = regexp.MustCompile(`<iframe src="([^"]+)"`)

// samples fetches all that the proofreading page shows, by path.
func samples(w *devtest.World, query string) map[string]string {
	all := map[string]string{}
	for _, match := range frame.FindAllStringSubmatch(w.Do(http.MethodGet, "/demo/proofread?"+query, "").Expect(http.StatusOK).Body, -1) {
		url := html.UnescapeString(match[1])
		path, _, _ := strings.Cut(url, "?")
		all[path] = w.Do(http.MethodGet, url, "").Expect(http.StatusOK).Body
	}
	require.Greater(w.T, len(all), 20)
	return all
}

func TestEveryPageCanBeReadInEveryLanguage(t *testing.T) {
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		assert.Regexp(t, `(?s)Kitchen Notes.*Gärtnerpost.*E-Mail-Adresse`, w.Do(http.MethodGet, "/demo", "").Expect(http.StatusOK).Body)
		assert.Contains(t, samples(w, "brand=garten")["/demo/proofread/mail"], "Weiter zur Bestätigung")
		for _, language := range wording.Languages {
			for path, page := range samples(w, "brand=garten&language="+string(language)) {
				assert.Contains(t, page, "Gärtnerpost", path)
				assert.Contains(t, page, "https://garten.example.com/impressum", path)
				assert.NotRegexp(t, `\{[a-z]+\}|ZgotmplZ`, page, path)
				if !strings.HasSuffix(path, "-text") {
					assert.Contains(t, page, `<html lang="`+string(language)+`"`, path)
					assert.Contains(t, page, "#0a7d55", path)
				}
			}
		}
		assert.Contains(t, w.Do(http.MethodGet, "/demo/proofread?brand=garten", "").Body, "title.wochenpost")
		w.Do(http.MethodGet, "/demo/proofread?language=pl", "").Expect(http.StatusNotFound)
		w.Do(http.MethodGet, "/demo/proofread?brand=none", "").Expect(http.StatusNotFound)
	})
}

func TestAConfigsTextStaysTextOnEveryPage(t *testing.T) {
	const markup, url = `"'></title></style><x-injected>{{.Brand}}`, `https://example.com/"><x-injected>`
	texts := map[string]string{}
	for _, key := range wording.Keys() {
		texts[key] = markup
	}
	product := map[string]any{"title": markup, "description": markup, "subscription_types": []int{1}}
	cfg, err := json.Marshal(map[string]any{"brands": []map[string]any{{
		"id": "a", "name": markup, "hosts": []string{"a.example.com"}, "fields": []string{"firstname"}, "wording": texts,
		"look": map[string]string{"logo_url": url, "privacy_url": url, "imprint_url": url}, "products": map[string]any{"x": product, "y": product},
	}}})
	require.NoError(t, err)
	devtest.Run(t, devtest.Options{Config: string(cfg)}, func(t *testing.T, w *devtest.World) {
		pages := samples(w, "")
		delete(pages, "/demo/proofread/mail-text")
		for _, path := range []string{"/demo", "/demo/proofread", "/forms/subscribe?site=a.example.com"} {
			pages[path] = w.Do(http.MethodGet, path, "").Expect(http.StatusOK).Body
		}
		for path, page := range pages {
			assert.NotContains(t, page, "<x-injected", path)
			assert.Contains(t, page, "&lt;x-injected&gt;{{.Brand}}", path)
		}
	})
}
