package cases

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"spokesync/internal/flow/expr"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
)

// nothing is how a difference shows a value that is empty or absent.
const nothing = "nothing"

func differ(path, expected, got string) []Difference {
	if expected == got {
		return nil
	}
	return []Difference{{path, expected, got}}
}

func quoted(value string) string {
	if value == "" {
		return nothing
	}
	return strconv.Quote(value)
}

func listed(values []string) string {
	return "[" + strings.Join(slicex.Map(slices.Sorted(slices.Values(values)), strconv.Quote), ", ") + "]"
}

// pair gives as many expected things as it can an actual one of their own, and returns the indexes
// of those left over on each side. An expectation gives way if another needs its partner, so that
// their order does not matter.
func pair(expected, actual int, fits func(i, j int) bool) (missing, spare []int) {
	partner := map[int]int{}
	var place func(i int, tried map[int]bool) bool
	place = func(i int, tried map[int]bool) bool {
		for j := range actual {
			if tried[j] || !fits(i, j) {
				continue
			}
			tried[j] = true
			if other, taken := partner[j]; !taken || place(other, tried) {
				partner[j] = i
				return true
			}
		}
		return false
	}
	for i := range expected {
		if !place(i, map[int]bool{}) {
			missing = append(missing, i)
		}
	}
	for j := range actual {
		if _, taken := partner[j]; !taken {
			spare = append(spare, j)
		}
	}
	return missing, spare
}

// compareCalls takes the calls in any order, since flows run side by side. An expected call that
// none fits is shown against the nearest of those left.
func compareCalls(want, got []Call) (all []Difference) {
	missing, spare := pair(len(want), len(got), func(i, j int) bool { return len(compareCall("", want[i], got[j])) == 0 })
	for _, i := range missing {
		path := item("calls", i)
		if len(spare) == 0 {
			all = append(all, Difference{path, cmp.Or(words(want[i].Method, want[i].URL), "a call"), "no such call"})
			continue
		}
		nearest := slices.MinFunc(spare, func(a, b int) int {
			return len(compareCall("", want[i], got[a])) - len(compareCall("", want[i], got[b]))
		})
		spare = slices.DeleteFunc(spare, func(j int) bool { return j == nearest })
		all = append(all, compareCall(path, want[i], got[nearest])...)
	}
	for _, j := range spare {
		all = append(all, Difference{"calls", "no other call", fmt.Sprintf("%s %s %.300s", got[j].Method, got[j].URL, got[j].Body)})
	}
	return all
}

func compareCall(path string, want, got Call) []Difference {
	all := slices.Concat(
		differ(path+".method", cmp.Or(strings.ToUpper(want.Method), got.Method), got.Method),
		differ(path+".url", cmp.Or(want.URL, got.URL), got.URL),
	)
	for _, name := range slices.Sorted(maps.Keys(want.Query)) {
		all = append(all, differ(path+".query."+name, quoted(want.Query[name]), quoted(got.Query[name]))...)
	}
	for _, name := range slices.Sorted(maps.Keys(want.Headers)) {
		all = append(all, differ(path+".headers."+name, quoted(want.Headers[name]), quoted(got.Headers[http.CanonicalHeaderKey(name)]))...)
	}
	if len(want.Body) > 0 {
		expected, _ := expr.Decode(want.Body) // it was checked as it was read
		sent, _ := expr.Decode(got.Body)      // none is null
		all = append(all, compareJSON(path+".body", expected, sent)...)
	}
	return all
}

// compareJSON ignores the fields of an object that are not expected. Null expects null or no field.
func compareJSON(path string, want, got any) (all []Difference) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, name := range slices.Sorted(maps.Keys(want)) {
				all = append(all, compareJSON(path+"."+name, want[name], got[name])...)
			}
			return all
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				all = append(all, compareJSON(item(path, i), want[i], got[i])...)
			}
			return all
		}
	case json.Number:
		if got, ok := got.(json.Number); ok && hubspot.Canonical(want.String()) == hubspot.Canonical(got.String()) {
			return nil
		}
	}
	return differ(path, shown(want), shown(got))
}

func shown(value any) string {
	if value == nil {
		return nothing
	}
	return string(encode(value))
}
