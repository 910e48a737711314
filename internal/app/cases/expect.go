package cases

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"spokesync/internal/event"
	"spokesync/internal/flow"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
)

// differences compares how things have ended with what a case expects.
func (w *world) differences(ctx context.Context, x Expected) ([]Difference, error) {
	rows, err := w.rows(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the rows: %w", err)
	}
	// A row that failed is the likely cause of all other differences, so it comes first.
	all := compareRows(slicex.Map(x.Rows, w.account.rowWithIDs), rows)
	for i, r := range x.Records {
		if err := w.account.checkProperties(w.account.entityOf(r.Record).Type(), r.Properties); err != nil {
			return nil, fmt.Errorf("%s: %w", item("expect.records", i), err)
		}
		all = append(all, w.account.compareRecord(r)...)
	}
	for _, entity := range slices.Sorted(maps.Keys(x.Counts)) {
		got := w.account.Count(w.account.entityOf(RecordName(entity)).Type())
		all = append(all, differ("counts."+entity, strconv.Itoa(x.Counts[entity]), strconv.Itoa(got))...)
	}
	for _, l := range x.Links {
		all = append(all, w.account.compareLinks(l)...)
	}
	calls, given := w.endpoints.history()
	if x.Calls != nil {
		all = append(all, compareCalls(slicex.Map(*x.Calls, w.account.callWithIDs), calls)...)
	}
	for i, times := range given {
		if times == 0 {
			all = append(all, Difference{item("answers", i), "a call to answer", "none"})
		}
	}
	return all, nil
}

func (a *account) compareRecord(want ExpectedRecord) (all []Difference) {
	path := fmt.Sprintf("records[%s]", want.Record)
	record, exists := a.find(want.Record)
	switch {
	case exists && want.Absent:
		return []Difference{{path, "no record", "a record"}}
	case !exists && !want.Absent:
		return []Difference{{path, "a record", "none"}}
	}
	for _, name := range slices.Sorted(maps.Keys(want.Properties)) {
		expected, got := a.withIDs(want.Properties[name]), record.Properties[name]
		// HubSpot spells numbers, times and sets its own way. Text must be the same to the letter.
		if expected != got && (a.IsText(a.entityOf(want.Record).Type(), name) || hubspot.Canonical(expected) != hubspot.Canonical(got)) {
			all = append(all, Difference{path + "." + name, quoted(expected), quoted(got)})
		}
	}
	return all
}

func (a *account) compareLinks(want ExpectedLinks) []Difference {
	path := fmt.Sprintf("links[%s to %s]", want.From, words(want.To, after("as", want.Label)))
	record, exists := a.find(want.From)
	if !exists {
		return []Difference{{path, listed(*want.IDs), "no record " + string(want.From)}}
	}
	to := a.entityOf(RecordName(want.To))
	expected := slicex.Map(*want.IDs, func(identity string) string { return a.spelledAsHeld(to, identity) })
	return differ(path, listed(expected), listed(a.linked(record.ID, to, want.Label)))
}

func (a *account) rowWithIDs(r Row) Row {
	r.ExternalID = a.withIDs(r.ExternalID)
	return r
}

func (a *account) callWithIDs(c Call) Call {
	c.URL, c.Body = a.withIDs(c.URL), []byte(a.withIDs(string(c.Body)))
	c.Query, c.Headers = maps.Clone(c.Query), maps.Clone(c.Headers)
	for _, values := range []map[string]string{c.Query, c.Headers} {
		for name, value := range values {
			values[name] = a.withIDs(value)
		}
	}
	return c
}

// compareRows wants a row of its own for each expected one, and no failure beside those. Nor may an
// event go to no flow unless that is expected: a mistyped one would pass for one that rightly does nothing.
func compareRows(want []Row, got []*event.Row) (all []Difference) {
	missing, spare := pair(len(want), len(got), func(i, j int) bool { return want[i].fits(got[j]) })
	others := []string{}
	for _, j := range spare {
		if got[j].Status.IsFailure() {
			all = append(all, Difference{"rows", "no other failure", describeRow(got[j])})
		} else if got[j].ErrorCode == flow.CodeNoFlow {
			all = append(all, Difference{"rows", "a flow for each event", describeRow(got[j])})
		} else if len(others) < mostListed {
			others = append(others, describeRow(got[j]))
		}
	}
	for _, i := range missing {
		r := want[i]
		expected := words(string(r.Status), r.Code, after("for", words(r.Entity, r.ExternalID)), after("in flow", r.Flow))
		all = append(all, Difference{item("rows", i), expected, cmp.Or(strings.Join(others, "; "), "no such row")})
	}
	return all
}

// mostListed is how many other rows a difference shows.
const mostListed = 10

func (r Row) fits(got *event.Row) bool {
	return r.Status == got.Status && (r.Flow == "" || slices.Contains(got.Flows, r.Flow)) && cmp.Or(r.Code, got.ErrorCode) == got.ErrorCode &&
		cmp.Or(r.Entity, got.Entity) == got.Entity && cmp.Or(r.ExternalID, got.ExternalID) == got.ExternalID
}

func describeRow(r *event.Row) string {
	described := words(string(r.Status), r.ErrorCode, after("for", words(r.Entity, r.ExternalID)), after("in flow", strings.Join(r.Flows, ", ")))
	if r.ErrorDetail != "" {
		described += " (" + r.ErrorDetail + ")"
	}
	return described
}

func words(all ...string) string { return strings.Join(strings.Fields(strings.Join(all, " ")), " ") }

// after puts a word before a text, unless that is empty.
func after(word, text string) string {
	if text == "" {
		return ""
	}
	return word + " " + text
}
