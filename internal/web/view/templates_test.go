package view_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// quoted finds an action that prints a string of its own.
	quoted = regexp.MustCompile(`\{\{-?\s*(?:or [^}]*|printf? )?"([^"]*)"`)
	// attribute finds those that a template adds to a tag which another has opened.
	attribute = regexp.MustCompile(`[\w-]+="[^"]*"|\bautofocus\b`)
	tag       = regexp.MustCompile(`(?s)<.*?>`)
	// spoken finds the attributes that a reader sees or hears.
	spoken = regexp.MustCompile(`\s(?:alt|title|placeholder|label|aria-label|aria-description)="([^"]*)"`)
	word   = regexp.MustCompile(`\pL+`)
)

// ownWords lists the words that a template would show whatever the language.
func ownWords(source string) []string {
	bare := action.ReplaceAllString(source, "")
	shown := []string{attribute.ReplaceAllString(tag.ReplaceAllString(bare, " "), "")}
	for _, match := range append(spoken.FindAllStringSubmatch(bare, -1), quoted.FindAllStringSubmatch(source, -1)...) {
		shown = append(shown, match[1])
	}
	return word.FindAllString(strings.Join(shown, " "), -1)
}

func TestNoTemplateHasWordsOfItsOwn(t *testing.T) {
	require.Equal(t, []string{"Hello", "Logo", "Bye"}, ownWords(`<p class="a">Hello {{.Text "b.c"}}<img alt="Logo">{{"Bye"}}</p>`))

	pages, err := filepath.Glob("*.html")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, name := range append(pages, "../../contact/mail/confirmation.html", "../../contact/mail/confirmation.txt") {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Empty(t, ownWords(string(source)), name)
	}
}
