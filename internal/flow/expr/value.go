package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// maxJSONBytes is four times the largest event.
const maxJSONBytes = 1 << 20

// Value is what expressions read and give. The zero Value is null.
type Value struct {
	val ref.Val
}

func (v Value) cel() ref.Val {
	if v.val == nil {
		return types.NullValue
	}
	return v.val
}

// Parse reads JSON. None at all is null.
func Parse(data json.RawMessage) (Value, error) {
	if len(data) == 0 {
		return Value{}, nil
	}
	tree, err := Decode(data)
	return Of(tree), err
}

// Decode reads JSON as Of takes it, with its numbers' digits.
func Decode(data json.RawMessage) (tree any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}

// Of makes a value of decoded JSON, any part of which may be a Value already.
func Of(tree any) Value {
	switch tree := tree.(type) {
	case Value:
		return tree
	case json.Number:
		return Value{number(string(tree))}
	case []any:
		items := make([]ref.Val, len(tree))
		for i, item := range tree {
			items[i] = Of(item).cel()
		}
		return Value{types.NewRefValList(types.DefaultTypeAdapter, items)}
	case map[string]any:
		fields := make(map[ref.Val]ref.Val, len(tree))
		for name, field := range tree {
			fields[types.String(name)] = Of(field).cel()
		}
		return Value{types.NewRefValMap(types.DefaultTypeAdapter, fields)}
	default:
		return Value{types.DefaultTypeAdapter.NativeToValue(tree)}
	}
}

func (v Value) isNot(wanted string) error {
	return fmt.Errorf("gives a value of type %s, and must give %s", v.cel().Type().TypeName(), wanted)
}

// Bool reads true or false.
func (v Value) Bool() (bool, error) {
	if flag, ok := v.val.(types.Bool); ok {
		return bool(flag), nil
	}
	return false, v.isNot("true or false")
}

// TooManyError refuses a list for its length.
type TooManyError struct {
	Items, Most int
}

func (e *TooManyError) Error() string {
	return fmt.Sprintf("gives %d items, and the limit is %d: send them in several events", e.Items, e.Most)
}

// List reads a list of at most so many items. Null is an empty one.
func (v Value) List(most int) ([]Value, error) {
	if v.cel() == types.NullValue {
		return nil, nil
	}
	list, ok := v.val.(traits.Lister)
	if !ok {
		return nil, v.isNot("a list")
	}
	size := int(list.Size().(types.Int))
	if size > most {
		return nil, &TooManyError{size, most}
	}
	items := make([]Value, size)
	for i := range items {
		items[i] = Value{list.Get(types.Int(i))}
	}
	return items, nil
}

// Scalar returns a string, number, bool, time or duration as text. Null is the empty string.
func (v Value) Scalar() (string, error) {
	if digits, ok := digitsOf(v.cel()); ok {
		return digits, nil
	}
	switch val := v.cel().(type) {
	case types.Null:
		return "", nil
	case types.Timestamp:
		return val.Format(time.RFC3339Nano), nil
	case types.String, types.Bool, types.Duration:
		return string(val.ConvertToType(types.StringType).(types.String)), nil
	}
	return "", v.isNot("text, a number, true, false or a time")
}

// Text is Scalar, and joins a list with semicolons as a multi-select has them.
func (v Value) Text() (string, error) {
	if _, isList := v.val.(traits.Lister); !isList {
		return v.Scalar()
	}
	items, err := v.List(maxJoined)
	if err != nil {
		return "", err
	}
	var parts []string
	room := maxJSONBytes
	for _, item := range items {
		part, err := item.Scalar()
		room -= len(part)
		if err != nil || room < 0 {
			return "", v.isNot("a short list of plain values")
		}
		// An empty first part would ask HubSpot to append.
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ";"), nil
}

// JSON writes the value with its keys in order, so that a retry sends the same bytes.
func (v Value) JSON() (json.RawMessage, error) {
	room := maxJSONBytes
	tree, err := v.tree(&room)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(tree)
	return bytes.TrimSpace(data.Bytes()), err
}

// tree converts the value for encoding/json. It subtracts the size from room as it goes and
// fails below zero, since a short expression can repeat a long value many times.
func (v Value) tree(room *int) (any, error) {
	*room--
	if *room < 0 {
		return nil, fmt.Errorf("gives more than %d KB of JSON", maxJSONBytes>>10)
	}
	switch val := v.cel().(type) {
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(val), nil
	case *types.Optional:
		if !val.HasValue() {
			return nil, nil
		}
		return Value{val.GetValue()}.tree(room)
	case traits.Lister:
		items := []any{}
		for it := val.Iterator(); it.HasNext() == types.True; {
			item, err := Value{it.Next()}.tree(room)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	case traits.Mapper:
		return fieldsOf(val, room)
	}
	text, err := v.Scalar()
	*room -= len(text)
	if _, isNumber := digitsOf(v.val); isNumber {
		return json.Number(text), nil
	}
	return text, err
}

func fieldsOf(object traits.Mapper, room *int) (map[string]any, error) {
	fields := map[string]any{}
	for it := object.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		if optional, ok := object.Get(key).(*types.Optional); ok && !optional.HasValue() {
			continue // as an absent value among a step's fields is left out
		}
		name, err := Value{key}.Scalar()
		*room -= len(name)
		if err == nil {
			fields[name], err = Value{object.Get(key)}.tree(room)
		}
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}
