package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"spokesync/internal/wording"
)

// Look is how a brand's pages and mail look.
type Look struct {
	Color      Color  `json:"color,omitempty" doc:"The brand's colour, such as \"#0a7d55\", in quotes"`
	LogoURL    string `json:"logo_url,omitempty" doc:"An image that reads well on white. Mail programs need PNG or JPEG"`
	PrivacyURL string `json:"privacy_url,omitempty" doc:"The site's privacy notice"`
	ImprintURL string `json:"imprint_url,omitempty" doc:"The site's legal notice"`
}

// Color is three or six hexadecimal digits, with or without # before them.
type Color string

var colorPattern = regexp.MustCompile(`^#([0-9a-f]{3}){1,2}$`)

// Hex spells the colour in lower case, with its #.
func (c Color) Hex() string {
	return "#" + strings.ToLower(strings.TrimPrefix(strings.TrimSpace(string(c)), "#"))
}

// OwnLanguage is the language of the brand's pages and mail, unless a request names another.
func (b *Brand) OwnLanguage() wording.Language {
	return cmp.Or(wording.LanguageOf(b.Language), wording.English)
}

// Words returns the brand's texts in a language, or in its own if that is zero. A key of its
// wording that names no language is in the brand's own.
func (b *Brand) Words(language wording.Language) wording.Words {
	ownLanguage := b.OwnLanguage()
	words := wording.Words{Language: cmp.Or(language, ownLanguage), Brand: cmp.Or(b.Name, b.ID), Own: map[string]string{}}
	for prefixed, text := range b.Wording {
		named, key := wording.SplitKey(prefixed)
		_, outranked := b.Wording[string(words.Language)+"."+prefixed]
		if cmp.Or(named, ownLanguage) == words.Language && !outranked {
			words.Own[key] = text
		}
	}
	return words
}

const (
	maxTextLength = 2000
	maxURLLength  = 2000
	colorFault    = `must be a colour such as "#0a7d55", in quotes: YAML takes a bare # for the start of a comment`
)

func (k *checker) look(path string, b *Brand) {
	if b.Language != "" && wording.LanguageOf(b.Language) == "" {
		k.note(child(path, "language"), "must be one of "+wording.LanguageList())
	}
	at := child(path, "look")
	if b.Look.Color != "" && !colorPattern.MatchString(b.Look.Color.Hex()) {
		k.note(child(at, "color"), colorFault)
	}
	for name, url := range map[string]string{"logo_url": b.Look.LogoURL, "privacy_url": b.Look.PrivacyURL, "imprint_url": b.Look.ImprintURL} {
		if url != "" && (!isWebURL(url) || len(url) > maxURLLength) {
			k.note(child(at, name), fmt.Sprintf("must be a whole URL such as https://www.example.com/page, of up to %d characters", maxURLLength))
		}
	}
	for prefixed, text := range b.Wording {
		_, key := wording.SplitKey(prefixed)
		k.note(child(child(path, "wording"), prefixed), cmp.Or(b.keyFault(key), wordingFault(key, text)))
	}
}

// keyFault says why a key of the brand's wording would never be used, or nothing.
func (b *Brand) keyFault(key string) string {
	known := wording.Keys()
	for _, field := range b.Fields {
		// Only HubSpot knows a field's options.
		if strings.HasPrefix(key, wording.OptionKey(field, "")) {
			return ""
		}
		known = append(known, wording.FieldKey(field))
	}
	for product := range b.Products {
		known = append(known, wording.TitleKey(product), wording.DescriptionKey(product))
	}
	if slices.Contains(known, key) {
		return ""
	}
	return fmt.Sprintf("no text has this key; the nearest is %q, and spokesync config wording lists them all", Nearest(key, known))
}

func wordingFault(key, text string) string {
	if strings.TrimSpace(text) == "" {
		return "is empty: write the text, or remove the key"
	}
	allowed := wording.AllowedPlaceholders(key)
	for _, used := range wording.Placeholders(text) {
		if !slices.Contains(allowed, used) {
			return fmt.Sprintf("has %s, which would be shown as it stands: this text may have %s", used, strings.Join(allowed, ", "))
		}
	}
	return lengthFault(text)
}

func lengthFault(text string) string {
	if utf8.RuneCountInString(text) > maxTextLength {
		return fmt.Sprintf("is longer than %d characters", maxTextLength)
	}
	return ""
}
