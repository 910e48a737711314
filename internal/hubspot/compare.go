package hubspot

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Holds reports whether writing an encoded value would leave a property as it is.
// HubSpot gives values back in spellings of its own: 19.9 for 19.90.
func (s Schema) Holds(name, held, value string) bool {
	switch p := s[name]; {
	case held == value:
		return true
	case p.appends(value):
		return Canonical(held+value) == Canonical(held)
	case name == emailProperty:
		return strings.EqualFold(held, value)
	case p.Type == "number", p.Type == "date", p.Type == "datetime", p.FieldType == "checkbox":
		return Canonical(held) == Canonical(value)
	default:
		return false
	}
}

// After returns what a property holds once value has been written over held.
func (s Schema) After(name, held, value string) string {
	if s[name].appends(value) {
		return Canonical(held + value)
	}
	return value
}

// appends reports whether a value adds its options to those that a multi-select has.
func (p Property) appends(value string) bool {
	return p.FieldType == "checkbox" && strings.HasPrefix(value, ";")
}

// Canonical returns one spelling for all of HubSpot's spellings of a number, a time or a set
// of options. It is for comparing values, and not for sending them.
func Canonical(value string) string {
	if digits, err := encodeNumber(value); err == nil {
		exact, _ := new(big.Rat).SetString(digits)
		return exact.RatString()
	}
	if isoDate.MatchString(value) {
		if t, err := parseTime(value); err == nil {
			return strconv.FormatInt(t.UnixMilli(), 10)
		}
	}
	options := strings.FieldsFunc(value, func(r rune) bool { return r == ';' })
	slices.Sort(options)
	return strings.Join(slices.Compact(options), ";")
}

var isoDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
