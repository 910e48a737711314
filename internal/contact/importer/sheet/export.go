package sheet

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"spokesync/internal/platform/spreadsheet"
)

// ExportColumns are an export's, before those of the brands' fields. An import reads them back.
var ExportColumns = []string{
	"email", "contact_key", "brand", "product", "status", "consented_at", "source",
	"consent_text", "consent_version", "page_url", "confirmed_at", "ip", "undeliverable",
}

// ownColumns are those of them that hold times and IP addresses which we wrote ourselves. They need no guard.
var ownColumns = []string{"consented_at", "confirmed_at", "ip"}

// fieldPrefix stands before a field whose name would be taken for another column's, as source would.
const fieldPrefix = "fields."

// Format is how an export is written.
type Format string

// The formats. Excel is CSV with a byte-order mark, without which Excel takes UTF-8 for a legacy encoding.
const (
	CSV   Format = "csv"
	Excel Format = "excel"
	JSONL Format = "jsonl"
)

// Writer writes an export, a row at a time.
type Writer struct {
	format Format
	header []string
	out    *bufio.Writer
	csv    *csv.Writer
}

// NewWriter begins an export with a column for each of some fields.
func NewWriter(to io.Writer, format Format, fields []string) *Writer {
	w := &Writer{format: format, header: slices.Clone(ExportColumns), out: bufio.NewWriter(to)}
	for _, name := range fields {
		if isReserved(name) {
			name = fieldPrefix + name
		}
		w.header = append(w.header, name)
	}
	// A bufio.Writer keeps its first error, and Flush returns it.
	if format == Excel {
		_, _ = w.out.WriteString("\uFEFF")
	}
	if w.csv = csv.NewWriter(w.out); format != JSONL {
		_ = w.csv.Write(w.header)
	}
	return w
}

// unreadable replaces what reading a CSV file would change or refuse.
var unreadable = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")

// Write takes a cell for each of ExportColumns, and then for each field. It may change them.
func (w *Writer) Write(cells []string) error {
	if w.format == JSONL {
		return w.writeObject(cells)
	}
	for i, cell := range cells {
		if cell != "" && !slices.Contains(ownColumns, w.header[i]) {
			cells[i] = spreadsheet.Guard(unreadable.Replace(cell))
		}
	}
	return w.csv.Write(cells)
}

func (w *Writer) writeObject(cells []string) error {
	object := make(map[string]string, len(cells))
	for i, cell := range cells {
		object[w.header[i]] = cell
	}
	encoder := json.NewEncoder(w.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return cmp.Or(w.csv.Error(), w.out.Flush())
}
