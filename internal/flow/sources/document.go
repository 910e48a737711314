package sources

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"spokesync/internal/event"
)

// document is a webhook's JSON object. It is decoded only along the paths that are asked for, and
// numbers stay digits, so an id above 2^53 is exact.
type document struct {
	raw    json.RawMessage
	fields map[string]json.RawMessage
}

// parseDocument reads a body, and reports whether it is a JSON object. The object may also be the
// form field "payload", which is how GitHub sends it unless told otherwise.
func parseDocument(body []byte) (document, bool) {
	if bytes.HasPrefix(body, []byte("payload=")) {
		form, _ := url.ParseQuery(string(body)) // a broken field is left out, and so is no object
		body = []byte(form.Get("payload"))
	}
	doc := document{raw: bytes.TrimPrefix(body, []byte("\ufeff"))}
	if !utf8.Valid(doc.raw) || json.Unmarshal(doc.raw, &doc.fields) != nil || doc.fields == nil {
		return document{}, false
	}
	return doc, true
}

// text returns the string or the number at a dotted path, or nothing if there is neither.
func (d document) text(path string) string {
	names := strings.Split(path, ".")
	value := d.fields[names[0]]
	for _, name := range names[1:] {
		value = member(value, name)
	}
	var text string
	if json.Unmarshal(value, &text) == nil {
		return strings.TrimSpace(text)
	}
	var digits json.Number
	if json.Unmarshal(value, &digits) == nil {
		return digits.String()
	}
	return ""
}

// member returns an object's field or a list's item, or nil.
func member(value json.RawMessage, name string) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) == nil {
		return fields[name]
	}
	var items []json.RawMessage
	if i, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &items) == nil && i >= 0 && i < len(items) {
		return items[i]
	}
	return nil
}

// firstID returns the text at the first of the paths that has any.
func (d document) firstID(paths []string) string {
	for _, path := range paths {
		if id := d.text(path); id != "" {
			return id
		}
	}
	return ""
}

// parseTime reads RFC 3339 or Unix seconds. Anything else gives the zero time, and the event then
// counts from its arrival.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil && seconds > 0 {
		t = time.Unix(seconds, 0)
	}
	if !event.IsStorable(t) {
		return time.Time{}
	}
	return t.UTC()
}
