package wording

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// FieldKey is the key of a field's label. The catalogue has those of HubSpot's usual properties.
func FieldKey(field string) string { return "field." + field }

// OptionKey is the key of the label of one of a field's options.
func OptionKey(field, value string) string { return "option." + field + "." + value }

// TitleKey is the key of a product's title.
func TitleKey(product string) string { return "title." + product }

// DescriptionKey is the key of a product's description.
func DescriptionKey(product string) string { return "description." + product }

// Keys lists the catalogue's keys, sorted.
func Keys() []string { return slices.Sorted(maps.Keys(catalogues[English]().texts)) }

// SplitKey takes the language off a key such as fr.form.button. It is zero if the key has none.
func SplitKey(prefixed string) (l Language, key string) {
	if prefix, key, ok := strings.Cut(prefixed, "."); ok && slices.Contains(Languages, Language(prefix)) {
		return Language(prefix), key
	}
	return "", prefixed
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// Placeholders lists those in a text, such as {brand}, sorted and each once.
func Placeholders(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(placeholder.FindAllString(text, -1))))
}

// AllowedPlaceholders lists those that the text of a key may have.
func AllowedPlaceholders(key string) []string {
	if stem, ok := strings.CutSuffix(key, singular); ok {
		key = stem + plural
	}
	return Placeholders("{brand}" + catalogues[English]().texts[key])
}
