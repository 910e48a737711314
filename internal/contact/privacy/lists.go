package privacy

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"spokesync/internal/intake"
	"spokesync/internal/platform/slicex"
)

// This file tells one person's part of an event's data from other people's, by addresses alone.

// addresses are one person's, in canonical form.
type addresses []string

// areIn reports whether the names and texts of some JSON hold any of them.
func (own addresses) areIn(data json.RawMessage) bool {
	return slices.ContainsFunc(intake.AddressesIn(data), own.has)
}

// othersAreIn reports whether some JSON holds any other address.
func (own addresses) othersAreIn(data json.RawMessage) bool {
	return slices.ContainsFunc(intake.AddressesIn(data), func(email string) bool { return !own.has(email) })
}

func (own addresses) has(email string) bool { return slices.Contains(own, email) }

func (own addresses) isOthersItem(item json.RawMessage) bool {
	return own.othersAreIn(item) && !own.areIn(item)
}

// withoutOwnItems takes the person out of each list of people, which is one that also has an item of
// somebody else's. Any other list is part of what the event says about them.
func (own addresses) withoutOwnItems(data json.RawMessage) (json.RawMessage, error) {
	return editLists(data, func(items []json.RawMessage) []json.RawMessage {
		if !slices.ContainsFunc(items, own.isOthersItem) {
			return items
		}
		return slices.DeleteFunc(items, own.areIn)
	})
}

// withoutOthersItems leaves only the person's own items in each list of people that they are in.
func (own addresses) withoutOthersItems(data json.RawMessage) (json.RawMessage, error) {
	return editLists(data, func(items []json.RawMessage) []json.RawMessage {
		if !slices.ContainsFunc(items, own.areIn) || !slices.ContainsFunc(items, own.isOthersItem) {
			return items
		}
		return slicex.Filter(items, own.areIn)
	})
}

// restOf is what is left of some JSON without the person's items, or nil if it would hold them all the same.
func (own addresses) restOf(data json.RawMessage) json.RawMessage {
	if rest, err := own.withoutOwnItems(data); err == nil && own.areIn(data) && !own.areIn(rest) {
		return rest
	}
	return nil
}

// othersAreLost reports whether some JSON holds anybody else's address that its rest lacks.
func (own addresses) othersAreLost(data, rest json.RawMessage) bool {
	kept := intake.AddressesIn(rest)
	return slices.ContainsFunc(intake.AddressesIn(data), func(email string) bool { return !own.has(email) && !slices.Contains(kept, email) })
}

// editLists returns JSON in which each list has been edited, the innermost first.
func editLists(data json.RawMessage, edit func(items []json.RawMessage) []json.RawMessage) (json.RawMessage, error) {
	switch {
	case bytes.HasPrefix(data, []byte("[")):
		var items []json.RawMessage
		err := json.Unmarshal(data, &items)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = editLists(items[i], edit)
		}
		return encode(edit(items), err)
	case bytes.HasPrefix(data, []byte("{")) && bytes.Contains(data, []byte("[")):
		var fields map[string]json.RawMessage
		err := json.Unmarshal(data, &fields)
		for name := range fields {
			if err == nil {
				fields[name], err = editLists(fields[name], edit)
			}
		}
		return encode(fields, err)
	default:
		return data, nil
	}
}

// encode is json.Marshal without the escapes for HTML, which could swell a payload past an item's size. It passes an earlier error on.
func encode[T any](value T, earlier error) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := errors.Join(earlier, encoder.Encode(value))
	return bytes.TrimSpace(text.Bytes()), err
}
