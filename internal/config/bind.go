package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"spokesync/internal/problem"
)

// field is a struct's field as a config spells it.
type field struct {
	reflect.StructField
	name     string
	optional bool
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.IsExported() && name != "" && name != "-" {
			fields = append(fields, field{StructField: f, name: name, optional: strings.Contains(options, "omit")})
		}
	}
	return fields
}

// isFreeForm reports whether a type takes any JSON, or reads its own.
func isFreeForm(t reflect.Type) bool {
	return t.Kind() == reflect.Interface || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// binder fills values from nodes as their types and json tags direct, so that
// a new part of the config needs no new code here. It carries on past a fault.
type binder struct {
	faults problem.Fields
	// ids has the ids of the names that have been resolved, and references gets the other names. Both go by path.
	ids        map[string]ID
	references map[string]Reference
	// named is the kind of thing that the field being bound may give by name, if any.
	named Kind
}

func newBinder(ids map[string]ID) binder {
	return binder{faults: problem.Fields{}, ids: ids, references: map[string]Reference{}}
}

func (b binder) bind(path string, n *node, to reflect.Value) {
	if n.kind == nullNode && to.Type() == reflect.TypeFor[Color]() {
		b.faults.Add(path, colorFault)
	}
	if n.kind == nullNode {
		return // a field without a value counts as left out
	}
	switch kind := to.Kind(); {
	case isFreeForm(to.Type()):
		if err := json.Unmarshal(b.freeForm(path, n), to.Addr().Interface()); err != nil {
			b.faults.Add(path, err.Error())
		}
	case to.Type() == reflect.TypeFor[Expression]():
		to.SetString(b.expression(path, n))
	case to.Type() == reflect.TypeFor[ID]() && b.named != "" && isHubSpotName(n):
		b.bindName(path, n, to)
	case kind == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		b.bind(path, n, to.Elem())
	case kind == reflect.Struct:
		b.bindStruct(path, n, to)
	case kind == reflect.Map:
		b.bindMap(path, n, to)
	case kind == reflect.Slice:
		b.bindList(path, n, to)
	default:
		if want := bindScalar(n, to); want != "" {
			b.mistyped(path, n, want)
		}
	}
}

// isHubSpotName reports whether a value is text that is not all digits.
func isHubSpotName(n *node) bool {
	return n.kind == textNode && strings.Trim(strings.TrimSpace(n.text), "0123456789") != ""
}

func (b binder) bindName(path string, n *node, to reflect.Value) {
	id, resolved := b.ids[path]
	to.SetInt(int64(id))
	if !resolved {
		b.references[path] = Reference{Path: path, Kind: b.named, Name: strings.TrimSpace(n.text)}
	}
}

// mistyped notes that a value is of the wrong type. It never quotes the value, which may be a
// secret in the wrong place.
func (b binder) mistyped(path string, n *node, want string) {
	switch n.kind {
	case listNode:
		want += ", not a list"
	case blockNode:
		want += ", not a block"
	default:
	}
	b.faults.Add(cmp.Or(path, "config"), "must be "+want)
}

// entries returns a block's fields. It notes a fault if n is no block, or has a name twice.
func (b binder) entries(path string, n *node) map[string]*node {
	if n.kind != blockNode {
		b.mistyped(path, n, "a block of name: value pairs")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(n.repeated))) {
		b.faults.Add(child(path, name), "is written twice: keep one")
	}
	return n.fields
}

func (b binder) bindStruct(path string, n *node, to reflect.Value) {
	fields := fieldsOf(to.Type())
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	var unknown []string
	for name, value := range b.entries(path, n) {
		if i := slices.Index(names, name); i >= 0 {
			b.named = Kind(fields[i].Tag.Get("named"))
			b.bind(child(path, name), value, to.FieldByIndex(fields[i].Index))
		} else {
			unknown = append(unknown, name)
		}
	}
	if path == "" {
		names = slices.Concat(names, []string{brandDefaultsKey, productDefaultsKey})
	}
	var choice string
	if step, ok := reflect.TypeAssert[*Step](to.Addr()); ok && step.Action.fields() != nil {
		names = step.Action.fields()
		choice = fmt.Sprintf(", and %s takes %s", step.Action, strings.Join(names, ", "))
	}
	for _, name := range unknown {
		b.faults.Add(child(path, name), fmt.Sprintf("unknown field; the nearest is %q%s", Nearest(name, names), choice))
	}
}

// expression reads a list or block of expressions as CEL's own list or map of them.
func (b binder) expression(path string, n *node) string {
	var parts []string
	switch n.kind {
	case listNode:
		for i, item := range n.items {
			parts = append(parts, b.expression(element(path, i), item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case blockNode:
		for _, name := range slices.Sorted(maps.Keys(b.entries(path, n))) {
			parts = append(parts, strconv.Quote(name)+": "+b.expression(child(path, name), n.fields[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return n.text
	}
}

func (b binder) bindMap(path string, n *node, to reflect.Value) {
	t := to.Type()
	for name, value := range b.entries(path, n) {
		entry := reflect.New(t.Elem()).Elem()
		if value.kind == nullNode && entry.Type() == reflect.TypeFor[Expression]() {
			entry.SetString(value.text) // null is an expression too
		}
		b.bind(child(path, name), value, entry)
		if to.IsNil() {
			to.Set(reflect.MakeMap(t))
		}
		to.SetMapIndex(reflect.ValueOf(name).Convert(t.Key()), entry)
	}
}

func (b binder) bindList(path string, n *node, to reflect.Value) {
	if n.kind != listNode {
		b.mistyped(path, n, "a list such as [a, b]")
	}
	for i, item := range n.items {
		if item.kind == nullNode {
			b.faults.Add(element(path, i), "is empty: fill it in or remove it")
		}
		to.Set(reflect.Append(to, reflect.Zero(to.Type().Elem())))
		b.bind(element(path, i), item, to.Index(i))
	}
}

var flags = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// bindScalar sets to from n. If n does not fit, it returns what was expected, such as "a number".
func bindScalar(n *node, to reflect.Value) (want string) {
	text := strings.TrimSpace(n.text)
	switch {
	case to.Kind() == reflect.String:
		if !n.isScalar() {
			return "text (in quotes if it starts with a bracket)"
		}
		to.SetString(n.text)
	case to.Kind() == reflect.Bool:
		flag, ok := flags[strings.ToLower(text)]
		if !ok {
			return "true or false"
		}
		to.SetBool(flag)
	case to.CanInt():
		number, err := strconv.ParseInt(text, 10, to.Type().Bits())
		if err != nil {
			return "a whole number, in digits only"
		}
		to.SetInt(number)
	case to.CanFloat():
		if !isJSONNumber(text) {
			return "a number"
		}
		number, _ := strconv.ParseFloat(text, 64)
		to.SetFloat(number)
	default:
		panic("config: cannot bind a field of type " + to.Type().String())
	}
	return ""
}

func isJSONNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && json.Valid([]byte(text))
}

// freeForm writes n as JSON with sorted keys, so that equal values are equal bytes.
func (b binder) freeForm(path string, n *node) json.RawMessage {
	switch {
	case n.kind == nullNode:
		return json.RawMessage("null")
	case n.kind == boolNode, n.kind == numberNode && isJSONNumber(n.text):
		return json.RawMessage(strings.ToLower(n.text))
	case n.kind == listNode:
		items := make([]json.RawMessage, len(n.items))
		for i, item := range n.items {
			items[i] = b.freeForm(element(path, i), item)
		}
		return compact(items)
	case n.kind == blockNode:
		fields := map[string]json.RawMessage{}
		for name, value := range b.entries(path, n) {
			fields[name] = b.freeForm(child(path, name), value)
		}
		return compact(fields)
	default:
		return compact(n.text)
	}
}

// compact returns v as JSON without spaces. It is for values that were read from text, which can
// always be encoded, and panics on any other.
func compact[T any](v T) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // as the store writes it, and as people read it
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(data.Bytes())
}
