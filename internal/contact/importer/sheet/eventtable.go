package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// eventTable reads a CSV file whose rows are events.
type eventTable struct {
	options EventOptions
	header  []string
	rows    records
	// own has the column of each of the event's own fields, and data that of each name in its data.
	own, data map[string]int
}

func openEventTable(text *bufio.Reader, head []byte, options EventOptions) (*eventTable, error) {
	id := cmp.Or(options.ID, idField)
	t := &eventTable{options: options, own: map[string]int{}, data: map[string]int{}}
	offset, above := 0, 0
	for line := range bytes.Lines(head) {
		offset, above = offset+len(line), above+1
		if header, comma := splitLine(line, func(cells []string) bool { return indexOf(cells, fold(id)) >= 0 }); header != nil {
			_, _ = text.Discard(offset) // it has been peeked
			t.header, t.rows, t.own[idField] = header, csvRecords(text, comma, above), indexOf(header, fold(id))
			return t, t.nameColumns()
		}
	}
	return nil, fmt.Errorf("the file is not JSON Lines, and no header row has the column %s: name the column of ids with --id", id)
}

// nameColumns gives each column its place in the event, and asks for what no column says.
func (t *eventTable) nameColumns() error {
	own := []string{sourceField, typeField, idField, timeField, keyField}
	if t.options.ID != "" {
		own = []string{timeField}
	}
	for i, heading := range t.header {
		if !utf8.ValidString(heading) {
			return errEncoding
		}
		name, columns := dataName(heading), t.data
		if j := slices.IndexFunc(own, func(field string) bool { return fold(field) == fold(heading) }); j >= 0 {
			name, columns = own[j], t.own
		}
		if first, taken := columns[name]; taken && first != i {
			return fmt.Errorf("the columns %q and %q are both %s: rename one", t.header[first], heading, name)
		} else if name != "" {
			columns[name] = i
		}
	}
	if i, ok := t.data[dataField]; ok && len(t.data) == 1 && t.options.ID == "" {
		t.own[dataField] = i // a table of whole events, as a database dumps it
		clear(t.data)
	}
	if _, ok := t.own[sourceField]; !ok && t.options.Source == "" {
		return errors.New("the file does not say its events' source: give --source")
	}
	if _, ok := t.own[typeField]; !ok && t.options.Type == "" {
		return errors.New("the file does not say its events' type: give --type")
	}
	return nil
}

var (
	identifier = regexp.MustCompile(`^\p{Ll}[\pL\d_]*$`)
	// rounded is a long number that a spreadsheet has saved as it shows it, such as 8.20983E+17.
	rounded = regexp.MustCompile(`^\d([.,]\d+)?[Ee]\+\d+$`)
)

// dataName is the name that a column has in data. A heading such as total or firstName is that name
// already, and "data." spells one exactly. Any other is put in lower case with underscores, so that
// "First Name" and FIRST_NAME reach the same flow.
func dataName(heading string) string {
	heading = strings.TrimSpace(heading)
	if exact, ok := strings.CutPrefix(heading, dataField+"."); ok {
		return exact
	}
	if identifier.MatchString(heading) {
		return heading
	}
	isMark := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(heading), isMark), "_")
}

func (t *eventTable) dataFields() []string { return slices.Sorted(maps.Keys(t.data)) }

func (t *eventTable) next() (rawEvent, error) {
	for {
		cells, line, err := t.rows.nextFilled()
		if err != nil {
			return rawEvent{}, err
		}
		// Files that were joined repeat their header.
		if !slices.EqualFunc(cells, t.header, func(cell, heading string) bool { return fold(cell) == fold(heading) }) {
			fields, refusal := t.event(cells)
			return rawEvent{line: line, fields: fields, refusal: refusal}, nil
		}
	}
}

// event leaves empty cells out, so that they leave their properties alone. All others are text: a
// guess at their type would turn the postcode 01234 into a number.
func (t *eventTable) event(row record) (map[string]json.RawMessage, error) {
	if err := t.checkRow(row); err != nil {
		return nil, err
	}
	data := map[string]string{}
	for name, i := range t.data {
		if cell := row.at(i); cell != "" {
			data[name] = cell
		}
	}
	fields := map[string]json.RawMessage{dataField: encode(data)}
	for name, i := range t.own {
		if cell := row.at(i); cell != "" {
			var err error
			if fields[name], err = t.ownValue(name, cell); err != nil {
				return nil, err
			}
		}
	}
	return fields, nil
}

func (t *eventTable) checkRow(row record) error {
	for i := range row {
		if row.at(i) != "" && dataName(record(t.header).at(i)) == "" {
			return fmt.Errorf("cell %d has no heading: name its column, or quote the cells that hold a separator", i+1)
		}
	}
	if id := row.at(t.own[idField]); rounded.MatchString(id) {
		return fmt.Errorf("a spreadsheet has rounded the id %s: format its column as text, and export it again", id)
	}
	return nil
}

func (t *eventTable) ownValue(name, cell string) (json.RawMessage, error) {
	switch name {
	case timeField:
		at, err := parseDate(timeField, cell, t.options.DateOrder, t.options.Zone)
		return encode(at.Format(time.RFC3339Nano)), err
	case dataField:
		if !json.Valid([]byte(cell)) {
			return nil, errors.New("data: must be a JSON object; for a field that is named data, head the column data.data")
		}
		return json.RawMessage(cell), nil
	}
	return encode(cell), nil
}
