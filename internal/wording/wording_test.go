package wording_test

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/wording"
)

func TestEveryLanguageHasEveryText(t *testing.T) {
	english := wording.Words{Language: wording.English}.All()
	for _, language := range wording.Languages[1:] {
		texts := wording.Words{Language: language}.All()
		require.Equal(t, wording.Keys(), slices.Sorted(maps.Keys(texts)), language)
		for key, text := range texts {
			assert.NotEmpty(t, strings.TrimSpace(text), "%s %s", language, key)
			assert.NotEqual(t, english[key], text, "%s %s is not translated", language, key)
			assert.Equal(t, wording.Placeholders(english[key]), wording.Placeholders(text), "%s %s", language, key)
		}
	}
}

func TestTheSourceAndTheCatalogueHaveTheSameKeys(t *testing.T) {
	var groups, inCatalogue, inSource []string
	for _, key := range wording.Keys() {
		// A field's label is found by the field's name.
		if group, _, _ := strings.Cut(key, "."); group != "field" {
			groups = append(groups, group)
			inCatalogue = append(inCatalogue, strings.TrimSuffix(strings.TrimSuffix(key, ".one"), ".other"))
		}
	}
	quotedKey := regexp.MustCompile(`"((?:` + strings.Join(slices.Compact(groups), "|") + `)\.[a-z_]+)"`)
	source := os.DirFS("..")
	for _, pattern := range []string{"web/view/*", "web/forms/*.go", "web/pages/*", "web/demo/*", "contact/mail/confirmation.*"} {
		names, err := fs.Glob(source, pattern)
		require.NoError(t, err)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			text, err := fs.ReadFile(source, name)
			require.NoError(t, err)
			for _, match := range quotedKey.FindAllSubmatch(text, -1) {
				inSource = append(inSource, string(match[1]))
			}
		}
	}
	slices.Sort(inSource)
	assert.Equal(t, slices.Compact(inCatalogue), slices.Compact(inSource))
}

func TestANumberPicksItsForm(t *testing.T) {
	german := wording.Words{Language: "de", Own: map[string]string{"error.wait_hours.other": "Noch {count} Std."}}
	assert.Contains(t, german.Count("error.wait_minutes", 1), "in einer Minute erneut")
	assert.Contains(t, german.Count("error.wait_minutes", 12), "in 12 Minuten erneut")
	assert.Contains(t, german.Count("error.wait_hours", 1), "in einer Stunde erneut")
	assert.Equal(t, "Noch 2 Std.", german.Count("error.wait_hours", 2))
}

func TestWhatFillsAPlaceholderIsNeverFilledItself(t *testing.T) {
	w := wording.Words{Language: wording.English, Brand: "{address}", Own: map[string]string{"confirm.text": "{{.X}} {brand} to {address}"}}
	assert.Equal(t, "{{.X}} {address} to {brand}", w.Text("confirm.text", "address", "{brand}"))
}

func TestANamesFullStopIsNotDoubled(t *testing.T) {
	assert.Contains(t, wording.Words{Language: wording.English, Brand: "Rose & Co."}.Text("form.consent"), "from Rose & Co. I can")
}

func TestALanguageAsSitesWriteIt(t *testing.T) {
	for text, want := range map[string]wording.Language{"de": "de", " DE ": "de", "de-AT": "de", "pt_BR": "pt", "de_DE_formal": "de", "nl,en;q=0.9": "nl", "dell": "", "pl": "", "und": "", "": "", "German!": ""} {
		assert.Equal(t, want, wording.LanguageOf(text), text)
	}
	assert.EqualValues(t, "fr", wording.Preferred("pl, de;q=0.5, fr-CH;q=0.8"))
}
