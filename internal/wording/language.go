package wording

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"
)

// Language is one that the catalogue has, by its two-letter code. The zero Language is none.
type Language string

// English is the language of a brand that names none.
const English Language = "en"

// Languages lists them all. Each has a file in the folder catalogue.
var Languages = []Language{English, "de", "fr", "es", "it", "nl", "pt"}

// LanguageList is Languages for a message: "en, de, fr, ...".
func LanguageList() string {
	codes := make([]string, len(Languages))
	for i, l := range Languages {
		codes[i] = string(l)
	}
	return strings.Join(codes, ", ")
}

// LanguageOf reads a language as sites write it: de, DE, de-AT, de_DE_formal or de_DE.UTF-8. It
// returns the zero Language for any that the catalogue lacks.
func LanguageOf(text string) Language {
	code := strings.ToLower(strings.TrimSpace(text))
	if end := strings.IndexFunc(code, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		code = code[:end]
	}
	if !slices.Contains(Languages, Language(code)) {
		return ""
	}
	return Language(code)
}

// Preferred returns the first language of an Accept-Language header that the catalogue has, if any.
func Preferred(acceptLanguage string) Language {
	tags, _, _ := language.ParseAcceptLanguage(acceptLanguage) // an unreadable header prefers nothing
	for _, tag := range tags {
		if l := LanguageOf(tag.String()); l != "" {
			return l
		}
	}
	return ""
}
