package hubspot

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"spokesync/internal/platform/slicex"
)

// maxDetail is the most characters of an error's text that are stored.
const maxDetail = 500

// apiError is the body of an error answer, or one error of a 207. Every field is optional.
type apiError struct {
	Message       string              `json:"message"`
	Category      string              `json:"category"`
	Code          string              `json:"code"`
	CorrelationID string              `json:"correlationId"`
	PolicyName    string              `json:"policyName"`
	Context       map[string][]string `json:"context"`
	Errors        []apiError          `json:"errors"`
}

// text is all that the error says, with the quoting of embedded JSON undone.
func (e apiError) text() string {
	own := e.Category + " " + e.Code + " " + strings.ReplaceAll(e.Message, `\"`, `"`)
	return strings.Join(append([]string{own}, slicex.Map(e.Errors, apiError.text)...), "\n")
}

// context gathers the values under these keys, of inner errors too.
func (e apiError) context(keys ...string) []string {
	var values []string
	for _, key := range keys {
		values = append(values, e.Context[key]...)
	}
	for _, inner := range e.Errors {
		values = append(values, inner.context(keys...)...)
	}
	return values
}

// detail returns the error's messages in a form that may be stored: without email addresses,
// and cut to 500 characters.
func (e apiError) detail() string {
	detail := e.Message
	for _, inner := range e.Errors {
		if !strings.Contains(strings.ReplaceAll(detail, `\"`, `"`), inner.Message) && len(detail) < maxDetail {
			detail += " " + inner.Message
		}
	}
	return scrub(cmp.Or(strings.TrimSpace(detail), e.Category))
}

var (
	address      = regexp.MustCompile(`[^\s"\\<>()\[\],;:]+(?:@|%40)[^\s"\\<>()\[\],;:/?]*`)
	propertyName = regexp.MustCompile(`(?:"name":\s*"|[Pp]roperty ")(\w+)"`)
	clashing     = regexp.MustCompile(`propertyName=(\w+)`)
	unwritable   = regexp.MustCompile(`"(\w+)" (?:does not exist|is a read.only)`)
)

// subjects are the ids, addresses and trace ids that the error is about, in lower case.
func (e apiError) subjects() []string {
	subjects := e.context("objectWriteTraceId", "ids", "id", "subscriberIdString", "subscriberIdStrings", "email")
	for _, found := range address.FindAllString(e.text(), -1) {
		subjects = append(subjects, strings.Trim(found, ".'"))
	}
	for i, subject := range subjects {
		subjects[i] = strings.ToLower(subject)
	}
	return subjects
}

// properties are the names of the properties that the error is about, sorted.
func (e apiError) properties() []string {
	names, pattern := e.context("propertyName", "properties"), propertyName
	if unwritable.MatchString(e.text()) {
		// The error names a property that cannot be written at all. It may also name another
		// in which one row has a bad value, and that must not fail every row that has it.
		names, pattern = nil, unwritable
	}
	for _, match := range pattern.FindAllStringSubmatch(e.text(), -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// clashes are the names of the unique properties whose values another record has already.
func (e apiError) clashes() (names []string) {
	for _, match := range clashing.FindAllStringSubmatch(e.text(), -1) {
		names = append(names, match[1])
	}
	return names
}

func withoutAddresses(text string) string { return address.ReplaceAllString(text, "[address]") }

// scrub takes the addresses out of a message, and cuts it short.
func scrub(message string) string {
	message = withoutAddresses(message)
	if runes := []rune(message); len(runes) > maxDetail {
		return string(runes[:maxDetail-1]) + "…"
	}
	return message
}
