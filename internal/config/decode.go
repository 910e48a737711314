package config

import (
	"reflect"
)

// Decode reads another file of the user's, such as test cases, by the rules of a config: JSON or
// YAML within the same limits, with every unknown or mistyped field refused by its path.
func Decode[T any](data []byte) (T, error) {
	var value T
	root, err := readDocument(data)
	if err != nil {
		return value, err
	}
	b := newBinder(nil)
	b.bind("", root, reflect.ValueOf(&value).Elem())
	return value, Refusal(b.faults)
}
