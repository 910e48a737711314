package subscription

import (
	"strings"
	"unicode"

	"spokesync/internal/platform/slicex"
)

// urlEscapes are those that an address has in a URL's query.
var urlEscapes = strings.NewReplacer("%40", "@", "%2B", "+", "%2b", "+", "%20", " ")

// AddressesIn returns the canonical form of each address that a text holds, as a whole or among other words.
func AddressesIn(text string) []string {
	if !strings.Contains(text, "@") && !strings.Contains(text, "%40") {
		return nil
	}
	// The whole text goes first, since an address may have characters that end a word, such as & or =.
	candidates := []string{text}
	for _, word := range wordsWithAt(urlEscapes.Replace(text)) {
		candidates = append(candidates, word, strings.Trim(word, "'._-"))
	}
	var found []string
	for _, candidate := range slicex.Union(candidates) {
		if email, err := ParseAddress(candidate); err == nil {
			found = append(found, Canonical(email))
		}
	}
	return slicex.Union(found)
}

// HideAddresses returns a text without whatever in it looks like an address.
func HideAddresses(text string) string {
	for _, word := range wordsWithAt(text) {
		text = strings.Replace(text, word, "(an address)", 1)
	}
	return text
}

func wordsWithAt(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune("@._+-'", r)
	})
	return slicex.Filter(words, func(word string) bool { return strings.Contains(strings.Trim(word, "@"), "@") })
}
