package hubspot

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"spokesync/internal/config"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

const (
	maxValueLength  = 65_536
	maxNumberLength = 400
)

// Encode checks a value and puts it in HubSpot's form. An empty one clears the
// property. A bad value is a permanent fault, and a property that cannot be
// written at all a fatal one.
func (s Schema) Encode(name, text string) (string, *retry.Fault) {
	property, known := s[name]
	switch {
	case !known:
		return "", &retry.Fault{Class: retry.Fatal, Code: CodePropertyNotFound, Detail: fmt.Sprintf(
			"HubSpot has no property %s; the nearest is %s", name, config.Nearest(name, slices.Collect(maps.Keys(s))))}
	case property.ReadOnly:
		return "", &retry.Fault{Class: retry.Fatal, Code: CodePropertyReadOnly, Detail: fmt.Sprintf("the property %s is read-only in HubSpot", name)}
	}
	value, err := property.encode(text)
	if err != nil {
		return "", &retry.Fault{Class: retry.Permanent, Code: CodeInvalidValue, Detail: scrub(fmt.Sprintf("the property %s %v, and got %.80q", name, err, text))}
	}
	return value, nil
}

func (p Property) encode(text string) (string, error) {
	if utf8.RuneCountInString(text) > maxValueLength {
		return "", fmt.Errorf("takes at most %d characters", maxValueLength)
	}
	var encode func(string) (string, error)
	switch {
	case p.IsYesNo():
		encode = encodeBool
	case p.Type == "number":
		encode = encodeNumber
	case p.Type == "date":
		encode = encodeDate
	case p.Type == "datetime":
		encode = encodeDateTime
	case p.IsMultiSelect():
		encode = p.encodeOptions
	case p.Type == "enumeration":
		encode = p.encodeOption
	default:
		return text, nil
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return "", nil
	}
	return encode(text)
}

func encodeBool(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return "true", nil
	case "false", "no", "n", "off", "0":
		return "false", nil
	}
	return "", errors.New("takes true or false")
}

var (
	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	number      = regexp.MustCompile(`^[+-]?(\d+(\.\d+)?|\.\d+)([eE][+-]?\d{1,3})?$`)
)

// encodeNumber uses no float, so that a long id or an amount keeps its digits.
func encodeNumber(text string) (string, error) {
	var exact *big.Rat
	if len(text) <= maxNumberLength && number.MatchString(text) {
		exact, _ = new(big.Rat).SetString(text)
	}
	if exact == nil {
		return "", errors.New("takes a number such as 1234.5, with a decimal point and no grouping or unit")
	}
	if plainNumber.MatchString(text) {
		return text, nil
	}
	decimals, _ := exact.FloatPrec()
	return exact.FloatString(decimals), nil
}

// encodeDate keeps the day as it was written, whatever time and zone follow it.
func encodeDate(text string) (string, error) {
	t, err := parseTime(text)
	return t.Format(time.DateOnly), err
}

func encodeDateTime(text string) (string, error) {
	t, err := parseTime(text)
	return t.UTC().Format("2006-01-02T15:04:05.999Z"), err
}

var (
	// Fewer digits could be seconds, or a date without separators.
	epochMillis  = regexp.MustCompile(`^-?\d{11,13}$`)
	yearLast     = regexp.MustCompile(`^(\d{1,2})[./-](\d{1,2})[./-](\d{4})\b`)
	dateLayouts  = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "Mon, 2 Jan 2006"}
	clockLayouts = []string{"", "T15:04:05Z07:00", "T15:04:05Z0700", "T15:04Z07:00", "T15:04:05", "T15:04", " 15:04:05Z07:00", " 15:04:05Z07", " 15:04:05 Z07:00", " 15:04:05 Z0700", " 15:04:05 UTC", " 15:04:05 GMT", " 15:04:05", " 15:04", " 3:04 PM", " 3:04:05 PM"}
)

// parseTime reads a date or a time in any spelling that is unambiguous: 31/03/2026 is accepted
// and 03/04/2026 is not. One without a zone is in UTC.
func parseTime(text string) (time.Time, error) {
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil && epochMillis.MatchString(text) {
		return time.UnixMilli(ms).UTC(), nil
	}
	if match := yearLast.FindStringSubmatch(text); match != nil {
		day, _ := strconv.Atoi(match[1])
		month, _ := strconv.Atoi(match[2])
		if day <= 12 && month <= 12 && day != month {
			return time.Time{}, errors.New("takes a date such as 2026-03-31, since day and month could be either way round here")
		}
		text = fmt.Sprintf("%s-%d-%d%s", match[3], min(day, month), max(day, month), text[len(match[0]):])
	}
	text = strings.ToUpper(text)
	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			if t, err := time.Parse(date+clock, text); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, errors.New("takes a date such as 2026-03-31 or 2026-03-31T09:30:00Z, or Unix milliseconds")
}

func (p Property) encodeOption(text string) (string, error) {
	for _, matches := range []func(Option) bool{
		func(o Option) bool { return o.Value == text },
		func(o Option) bool { return strings.EqualFold(o.Value, text) },
		func(o Option) bool { return strings.EqualFold(o.Label, text) },
	} {
		if i := slices.IndexFunc(p.Options, matches); i >= 0 {
			return p.Options[i].Value, nil
		}
	}
	if p.ExternalOptions || len(p.Options) == 0 {
		return text, nil // only HubSpot can tell
	}
	values := slicex.Map(p.Options, func(o Option) string { return o.Value })
	if len(values) > 10 {
		return "", fmt.Errorf("takes one of %d options, of which the nearest is %s", len(values), config.Nearest(text, values))
	}
	return "", fmt.Errorf("takes one of %s", strings.Join(values, ", "))
}

// encodeOptions keeps a leading semicolon, which makes HubSpot add to the set instead of replacing it.
func (p Property) encodeOptions(text string) (string, error) {
	var values []string
	for part := range strings.SplitSeq(text, ";") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		value, err := p.encodeOption(part)
		if err != nil {
			return "", fmt.Errorf("%w, or several with ; between them", err)
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if strings.HasPrefix(text, ";") && len(values) > 0 {
		values[0] = ";" + values[0]
	}
	return strings.Join(values, ";"), nil
}
