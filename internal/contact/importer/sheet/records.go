package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/platform/spreadsheet"
)

// headBytes is how far down the header may be.
const headBytes = 64 << 10

// separators are those that a CSV file may have.
const separators = ",;\t|"

// records gives a file's rows, each with its line, and io.EOF after the last.
type records func() (cells []string, line int, err error)

// openText decodes a file, and returns it with its beginning.
func openText(file io.Reader, encoding string) (text *bufio.Reader, head []byte, _ error) {
	decoded, err := decode(file, encoding)
	if err != nil {
		return nil, nil, err
	}
	text = bufio.NewReaderSize(decoded, headBytes)
	head, err = text.Peek(headBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, nil, err
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, nil, errors.New("the file is a workbook or a zip archive: unpack it, or save it as CSV UTF-8")
	case bytes.IndexByte(head, 0) >= 0:
		return nil, nil, errEncoding
	}
	return text, head, nil
}

// findHeader returns the first row that has a column of addresses, and the rows below it. If there is
// none it returns nil, and has read nothing.
func findHeader(text *bufio.Reader, head []byte) (header []string, below records) {
	offset, above := 0, 0
	for line := range bytes.Lines(head) {
		var object map[string]json.RawMessage
		if json.Unmarshal(line, &object) == nil && object["email"] != nil {
			_, _ = text.Discard(offset) // it has been peeked
			header = slices.Sorted(maps.Keys(object))
			return header, jsonRecords(text, header, above)
		}
		offset, above = offset+len(line), above+1
		if header, comma := splitHeader(line); header != nil {
			_, _ = text.Discard(offset)
			return header, csvRecords(text, comma, above)
		}
	}
	return nil, nil
}

// splitHeader splits a line that has a column of addresses. A line that has an address itself is no header.
func splitHeader(line []byte) (header []string, comma rune) {
	return splitLine(line, func(cells []string) bool { return emailColumn(cells) >= 0 && !slices.ContainsFunc(cells, isAddress) })
}

// splitLine splits a line by the separator that gives the most cells and makes it a header, if any does.
func splitLine(line []byte, isHeader func(cells []string) bool) (header []string, comma rune) {
	for _, candidate := range separators {
		cells, err := newCSV(bytes.NewReader(line), candidate).Read()
		if err == nil && len(cells) > len(header) && isHeader(cells) {
			header, comma = cells, candidate
		}
	}
	return header, comma
}

func isAddress(cell string) bool {
	_, err := subscription.ParseAddress(cell)
	return err == nil
}

// checkAboveHeader refuses a file that may have a person above its header, who would be passed over as a title.
func checkAboveHeader(head []byte, mayBePerson func(line string) bool) error {
	number, person := 0, 0
	for line := range bytes.Lines(head) {
		number++
		switch header, _ := splitHeader(line); {
		case header != nil && person > 0:
			return fmt.Errorf("line %d has an address above the header in line %d: remove one of the two lines, or move the header to the top", person, number)
		case header != nil:
			return nil
		case mayBePerson(string(line)):
			person = cmp.Or(person, number)
		}
	}
	return nil
}

func newCSV(text io.Reader, comma rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = comma, -1, comma != '\t'
	return reader
}

func csvRecords(text io.Reader, comma rune, above int) records {
	reader := newCSV(text, comma)
	return func() ([]string, int, error) {
		cells, err := reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, 0, fmt.Errorf(`line %d: %w: put the cell in quotes, and write a quote within it as ""`, above+syntax.StartLine, syntax.Err)
		} else if err != nil {
			return nil, 0, err
		}
		line, _ := reader.FieldPos(0)
		return cells, above + line, nil
	}
}

// jsonRecords reads an export in JSON Lines. Its texts are guarded, so that from here on they are like a CSV file's cells.
func jsonRecords(text io.Reader, header []string, line int) records {
	decoder := json.NewDecoder(text)
	return func() ([]string, int, error) {
		line++
		var object map[string]string
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil, 0, err
		} else if err != nil {
			return nil, 0, fmt.Errorf("line %d is not a JSON object of texts: %w", line, err)
		}
		for name := range object {
			if !slices.Contains(header, name) {
				return nil, 0, fmt.Errorf("line %d has %q, which the first line lacks: give every line the same names", line, name)
			}
		}
		return slicex.Map(header, func(name string) string { return spreadsheet.Guard(object[name]) }), line, nil
	}
}

// fromElsewhere guards the cells of a file that we did not write, so that an apostrophe stays unless it is before a formula.
// Format 1 read them so, and a row that read otherwise now would not be known when it is imported again.
func (next records) fromElsewhere() records {
	return func() ([]string, int, error) {
		cells, line, err := next()
		return slicex.Map(cells, func(cell string) string {
			cell = strings.TrimSpace(cell)
			if rest, guarded := strings.CutPrefix(cell, "'"); guarded && strings.IndexAny(rest, "=+-@\t\r") == 0 {
				cell = rest
			}
			return spreadsheet.Guard(cell)
		}), line, err
	}
}

// nextFilled passes over empty rows.
func (next records) nextFilled() (cells record, line int, err error) {
	for {
		if cells, line, err = next(); err != nil {
			return nil, 0, err
		}
		whole := strings.Join(cells, " ")
		if !utf8.ValidString(whole) {
			return nil, 0, fmt.Errorf("line %d: %w", line, errEncoding)
		}
		if strings.TrimSpace(whole) != "" {
			return cells, line, nil
		}
	}
}

// record is a row's cells.
type record []string

// at is empty for a column that the file or the row lacks.
func (r record) at(i int) string {
	if i < 0 || i >= len(r) {
		return ""
	}
	return spreadsheet.Unguard(strings.TrimSpace(r[i]))
}
