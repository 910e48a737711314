// Package slicex has the functions on slices that the standard package slices
// lacks. Each leaves its input unchanged.
package slicex

import (
	"cmp"
	"slices"
)

// Filter returns the values for which keep is true.
func Filter[T any](values []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(values), func(v T) bool { return !keep(v) })
}

// Map returns what convert gives for each value. The result is never nil, so
// an empty one encodes as [] in JSON.
func Map[A, B any](values []A, convert func(A) B) []B {
	converted := make([]B, len(values))
	for i, v := range values {
		converted[i] = convert(v)
	}
	return converted
}

// Partition splits values into those for which test is true and the others.
func Partition[T any](values []T, test func(T) bool) (matching, others []T) {
	for _, v := range values {
		if test(v) {
			matching = append(matching, v)
		} else {
			others = append(others, v)
		}
	}
	return matching, others
}

// Union returns the values of all the lists, sorted and without repeats.
func Union[T cmp.Ordered](lists ...[]T) []T {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Clip(slices.Compact(all))
}

// Group puts values with the same key together. Both the groups and their members keep their order.
func Group[T any, K comparable](values []T, key func(T) K) (groups [][]T) {
	indexOf := map[K]int{}
	for _, v := range values {
		k := key(v)
		if _, seen := indexOf[k]; !seen {
			indexOf[k], groups = len(groups), append(groups, nil)
		}
		groups[indexOf[k]] = append(groups[indexOf[k]], v)
	}
	return groups
}
