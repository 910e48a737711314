// Package wording holds every text that a subscriber reads, in each language, and lets a brand
// replace any of them. It does no I/O.
//
// Start at [Words]. The texts are in the folder catalogue, one file for each language. To add one,
// give it a key in all of the files: a test fails until each has it.
package wording

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/nicksnyder/go-i18n/v2/i18n/template"
)

// Words are one brand's texts in one language. What they return is plain text, to be escaped by
// whoever shows it.
type Words struct {
	Language Language
	// Brand is the brand's name, which stands for {brand} in any text.
	Brand string
	// Own holds the brand's own texts in this language, by key.
	Own map[string]string
}

// Text returns a text with its placeholders filled. They come in pairs: "address", "sam@example.com".
// It panics on a key that the catalogue lacks.
func (w Words) Text(key string, placeholders ...string) string {
	text, own := w.Own[key]
	if !own {
		text = w.localize(&i18n.LocalizeConfig{MessageID: key})
	}
	return w.fill(text, placeholders)
}

// Count returns the form of a text that goes with a number, with the number in place of {count}.
func (w Words) Count(key string, n int) string {
	// The brand may have replaced either form. The library takes a default message only if its
	// catalogue lacks the id, so this one has none of the catalogue's.
	builtIn := catalogues[w.Language]().texts
	forms := &i18n.Message{
		ID: "forms", One: cmp.Or(w.Own[key+singular], builtIn[key+singular]), Other: cmp.Or(w.Own[key+plural], builtIn[key+plural]),
	}
	return w.fill(w.localize(&i18n.LocalizeConfig{DefaultMessage: forms, PluralCount: n}), []string{"count", strconv.Itoa(n)})
}

// Name returns what something of the brand's is called, such as a field, or else fallback.
// Unlike Text, it takes keys that the catalogue lacks.
func (w Words) Name(key, fallback string) string {
	return w.fill(cmp.Or(w.Own[key], catalogues[w.Language]().texts[key], fallback), nil)
}

// All returns every text by its key, with the placeholders unfilled.
func (w Words) All() map[string]string {
	all := maps.Clone(catalogues[w.Language]().texts)
	maps.Copy(all, w.Own)
	return all
}

// localize never runs a text as a Go template, which the library would do by default: a brand's
// wording must stay text.
func (w Words) localize(message *i18n.LocalizeConfig) string {
	message.TemplateParser = template.IdentityParser{}
	return catalogues[w.Language]().localizer.MustLocalize(message)
}

// fill replaces all placeholders in one pass, so that a value which looks like one stays as it is.
func (w Words) fill(text string, placeholders []string) string {
	// A name such as "Rose & Co." brings the full stop of its sentence along.
	replacements := []string{"{brand}.", strings.TrimSuffix(w.Brand, ".") + ".", "{brand}", w.Brand}
	for i := 0; i+1 < len(placeholders); i += 2 {
		replacements = append(replacements, "{"+placeholders[i]+"}", placeholders[i+1])
	}
	return strings.NewReplacer(replacements...).Replace(text)
}
