package wording

import (
	"slices"
	"strings"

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

// ParseLanguage reads a language tag as sites and browsers write it: de, DE, de-AT or de_AT.
// It returns the zero Language for a tag such as pl, which the catalogue lacks, and an error for
// text that is no tag.
func ParseLanguage(text string) (Language, error) {
	tag, err := language.Parse(strings.TrimSpace(text))
	if err != nil {
		return "", err
	}
	return languageOf(tag), nil
}

// LanguageOf is ParseLanguage for callers that pass over what they cannot use.
func LanguageOf(text string) Language {
	l, _ := ParseLanguage(text)
	return l
}

// Preferred returns the first language of an Accept-Language header that the catalogue has, if any.
func Preferred(acceptLanguage string) Language {
	tags, _, _ := language.ParseAcceptLanguage(acceptLanguage) // an unreadable header prefers nothing
	for _, tag := range tags {
		if l := languageOf(tag); l != "" {
			return l
		}
	}
	return ""
}

func languageOf(tag language.Tag) Language {
	// Any confidence below Exact is a guess, such as English for "und".
	if base, confidence := tag.Base(); confidence == language.Exact && slices.Contains(Languages, Language(base.String())) {
		return Language(base.String())
	}
	return ""
}
