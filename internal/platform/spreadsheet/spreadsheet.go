// Package spreadsheet keeps users' text from being run or rewritten when a CSV file is opened.
package spreadsheet

import (
	"regexp"
	"strings"
)

var (
	// interpreted is what a spreadsheet would take for a formula, a number, a date or a truth value.
	interpreted = regexp.MustCompile(`(?i)^(\PL|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?[-/., ]*\d)`)
	// address is none of those, even if it begins like one. Other mailing tools must be able to read it as it is.
	address = regexp.MustCompile(`^\w\S*@`)
	// innerFormula would begin a cell where a spreadsheet splits on semicolons or tabs.
	innerFormula = regexp.MustCompile(`([;\t\r\n][\s"]*)('*[=+@-])`)
	innerGuard   = regexp.MustCompile(`([;\t\r\n][\s"]*)'('*[=+@-])`)
)

func needsGuard(cell string) bool { return interpreted.MatchString(cell) && !address.MatchString(cell) }

// Guard keeps a spreadsheet from running a text as a formula, or from rewriting it as a number or a
// date, by putting an apostrophe before it. A text that begins with one gets another, so that Unguard is exact.
func Guard(text string) string {
	if needsGuard(text) {
		text = "'" + text
	}
	if !strings.ContainsAny(text, ";\t\r\n") {
		return text // most cells are, and an export has millions
	}
	return innerFormula.ReplaceAllString(text, "$1'$2")
}

// Unguard undoes Guard.
func Unguard(cell string) string {
	if !strings.Contains(cell, "'") {
		return cell
	}
	cell = innerGuard.ReplaceAllString(cell, "$1$2")
	if rest, guarded := strings.CutPrefix(cell, "'"); guarded && needsGuard(rest) {
		return rest
	}
	return cell
}
