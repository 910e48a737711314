package subscription

import (
	"cmp"
	"slices"
	"strings"

	"spokesync/internal/consent"
)

// PlanFields returns the fields that the submissions set, on a record that has the values in held.
// A site's server overwrites, unless it has sent a newer value since. All others fill what is
// empty, and what a visitor has ticked in a multi-select is added to what that holds.
func (c *Contact) PlanFields(submissions []*Submission, held map[string]string, isMultiSelect func(name string) bool) map[string]string {
	values := map[string]string{}
	for _, s := range slices.SortedFunc(slices.Values(submissions), func(a, b *Submission) int { return cmp.Compare(a.Version, b.Version) }) {
		for name, value := range s.Properties {
			overwritten := c.Overwritten[name]
			mayFill := s.Source != consent.Server && value != "" && s.Version > overwritten
			switch {
			case s.Version == overwritten:
				values[name] = value
			case mayFill && s.IsTypedByVisitor() && isMultiSelect(name):
				addOptions(values, name, held[name], value)
			case mayFill && held[name] == "" && values[name] == "":
				values[name] = value
			}
		}
	}
	return values
}

// IsTypedByVisitor reports whether the submission is a visitor's, or the person's confirmation of one.
func (s *Submission) IsTypedByVisitor() bool {
	return s.Source == consent.Visitor || s.Source == consent.Person
}

// Options splits the value of a multi-select.
func Options(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ';' })
}

// addOptions plans to add to a multi-select those of the ticked options that it would lack.
func addOptions(values map[string]string, name, held, ticked string) {
	for _, option := range Options(ticked) {
		// A value that begins with a semicolon is added to what HubSpot holds, so that an option which
		// someone has set since our read stays. Only a server's value, planned before, replaces that.
		planned, isPlanned := values[name]
		keepsHeld := !isPlanned || strings.HasPrefix(planned, ";")
		switch {
		case slices.Contains(Options(planned), option), keepsHeld && slices.Contains(Options(held), option):
			continue
		case isPlanned && planned == "":
			values[name] = option
		default:
			values[name] = planned + ";" + option
		}
	}
}
