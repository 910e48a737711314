package subscription

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"spokesync/internal/platform/slicex"
)

var (
	// escapes are those of a URL, and of JSON that is kept within a text.
	escapes = regexp.MustCompile(`%[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\[nrt]`)
	// linkStart begins a URL that lacks its scheme, all of which could pass for an address.
	linkStart = regexp.MustCompile(`^(/|\?|www\.[^@]*/)`)
	// inBrackets finds an address behind a name.
	inBrackets = regexp.MustCompile(`<[^<>\s]+@[^<>\s]+>`)
	// withAmpersand finds an address such as r&d@example.com. It must begin a word, since in a URL an & ends one.
	withAmpersand = regexp.MustCompile(`(?:^|[\s()<>\[\],;:"])([\pL\d._+'-]+&[\pL\d._+'&-]+@[\pL\pM\d.-]+)`)
	// latinAddress finds an address where no space sets it apart, as in Japanese or before an 's.
	latinAddress = regexp.MustCompile(`[\p{Latin}\pM\d._+'-]+@[\p{Latin}\pM\d.-]+\.((?i:xn--[a-z\d-]+)|[\p{Latin}\pM]+)`)
)

func unescape(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(escape string) string {
		fromURL, _ := url.PathUnescape(escape)
		fromJSON, _ := strconv.Unquote(`"` + fromURL + `"`)
		return cmp.Or(fromJSON, fromURL)
	})
}

// AddressesIn returns the canonical form of each address that a text holds, as a whole or among other words.
// It does not guess where one ends within a word: sam@example.com.au is not sam@example.com.
func AddressesIn(text string) []string {
	plain := unescape(unescape(text)) // a URL within a URL is escaped twice
	if !strings.Contains(plain, "@") {
		return nil
	}
	// An address may have characters that end a word, such as & or =. So the whole text is tried too, unless it is a URL.
	var candidates []string
	if !linkStart.MatchString(text) {
		candidates = []string{text}
	}
	for _, match := range withAmpersand.FindAllStringSubmatch(text, -1) {
		candidates = append(candidates, strings.Trim(match[1], "'._-"))
	}
	for _, word := range slices.Concat(inBrackets.FindAllString(plain, -1), wordsWithAt(plain), latinAddress.FindAllString(plain, -1)) {
		candidates = append(candidates, word, strings.Trim(word, "<>'._-"))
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
