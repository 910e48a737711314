package sheet

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"
	"unicode/utf8"

	"spokesync/internal/intake"
)

// The fields of an event that a file can give, beside its data.
const (
	sourceField, typeField, idField = "source", "event_type", "external_id"
	timeField, keyField, dataField  = "occurred_at", "idempotency_key", "data"
)

// EventOptions settle what a file of events does not say.
type EventOptions struct {
	// Source and Type stand for lines that have none.
	Source, Type string
	// ID names the column or field that holds the external id. With it, the file is another system's
	// export: a field such as source is then data, and only occurred_at keeps its meaning.
	ID                  string
	Encoding, DateOrder string
	// Zone is that of times in a CSV file that name none. It is required.
	Zone *time.Location
}

// EventLine is a line of the file, with either its event or the reason that it has none.
type EventLine struct {
	Number int
	intake.Incoming
	Refusal string
}

// EventReader reads a file of events for the flows, a line at a time.
type EventReader struct {
	// DataFields are the names that a CSV file's columns have in data.
	DataFields []string
	options    EventOptions
	next       func() (rawEvent, error)
}

// rawEvent is a line as the fields of an event, which have yet to be checked.
type rawEvent struct {
	line    int
	fields  map[string]json.RawMessage
	refusal error
}

// OpenEvents reads JSON Lines, or else CSV, by how the file begins.
func OpenEvents(file io.Reader, options EventOptions) (*EventReader, error) {
	text, head, err := openText(file, options.Encoding)
	if err != nil {
		return nil, err
	}
	start := bytes.Join(bytes.Fields(head), nil)
	switch {
	case len(start) == 0:
		return nil, errors.New("the file is empty")
	case bytes.HasPrefix(start, []byte("[{")):
		return nil, errors.New("the file is one JSON list: put each event on a line of its own, as jq -c '.[]' does")
	case isJSONLines(head):
		return &EventReader{options: options, next: jsonEvents(text, options.ID)}, nil
	}
	table, err := openEventTable(text, head, options)
	if err != nil {
		return nil, err
	}
	return &EventReader{options: options, next: table.next, DataFields: table.dataFields()}, nil
}

// isJSONLines looks past a first line that is something else, such as a comment, which is then refused
// by its number. No line of CSV begins with {", since a cell's quotes are doubled.
func isJSONLines(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) || objectLine.Match(head)
}

var objectLine = regexp.MustCompile(`(?m)^\{ ?"[^"]`)

// Next returns io.EOF after the last line. Any other error is the whole file's.
func (r *EventReader) Next() (EventLine, error) {
	raw, err := r.next()
	if err != nil {
		return EventLine{}, err
	}
	line := EventLine{Number: raw.line}
	if raw.refusal == nil {
		line.Incoming, raw.refusal = r.parse(raw.fields)
	}
	if raw.refusal != nil {
		line.Refusal = raw.refusal.Error()
	}
	return line, nil
}

// parse checks an event by the Event API's own rules.
func (r *EventReader) parse(fields map[string]json.RawMessage) (intake.Incoming, error) {
	for name, fallback := range map[string]string{sourceField: r.options.Source, typeField: r.options.Type} {
		if fields[name] == nil {
			fields[name] = encode(fallback)
		}
	}
	return intake.ParseBatchEvent(encode(fields))
}

// encode is for texts and valid JSON, which cannot fail. It leaves <, > and & as they are, since
// escaping them could swell an event past its limit.
func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}

// jsonEvents reads JSON Lines. A line is an event or, if id names one of its fields, an event's data.
func jsonEvents(text io.Reader, id string) func() (rawEvent, error) {
	// The buffer is the longest line that is read. It leaves room for spacing, which does not count.
	lines, number := bufio.NewReaderSize(text, 2*intake.MaxEventBytes), 0
	return func() (rawEvent, error) {
		for {
			line, err := lines.ReadSlice('\n')
			number++
			tooLong := errors.Is(err, bufio.ErrBufferFull)
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = lines.ReadSlice('\n')
			}
			switch {
			case err != nil && !errors.Is(err, io.EOF):
				return rawEvent{}, err
			case tooLong:
				return rawEvent{line: number, refusal: fmt.Errorf("the line is over the limit of %d KB", intake.MaxEventBytes>>10)}, nil
			case len(bytes.TrimSpace(line)) > 0:
				fields, refusal := jsonEvent(line, id)
				return rawEvent{line: number, fields: fields, refusal: refusal}, nil
			case err != nil:
				return rawEvent{}, io.EOF
			}
		}
	}
}

func jsonEvent(line []byte, id string) (fields map[string]json.RawMessage, _ error) {
	line = bytes.TrimPrefix(line, []byte("\ufeff")) // files that were joined have one in the middle
	if !utf8.Valid(line) {
		return nil, errEncoding
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(line, &fields)); ok {
		return nil, fmt.Errorf("the line is not one whole JSON object: at byte %d: %w", syntax.Offset, syntax)
	}
	switch {
	case fields == nil:
		return nil, errors.New("the line is not a JSON object")
	case id == "" && fields[idField] == nil:
		return nil, errors.New("the line has no external_id: add one or, if the line is the record itself, name its id's field with --id")
	case id == "":
		return fields, nil
	case fields[id] == nil:
		return nil, fmt.Errorf("the line has no field %s", id)
	}
	return map[string]json.RawMessage{idField: fields[id], timeField: fields[timeField], dataField: line}, nil
}
