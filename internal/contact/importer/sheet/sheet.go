// Package sheet reads subscribers from CSV, as people and mailing tools save it. It also writes an
// export, so that what is written and what is read back are in one place. [OpenEvents] reads
// a file of events for the flows, by the same rules of encodings, separators and dates.
package sheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// maxRowBytes keeps a full page under the limit of a request. It is that of a sign-up.
const maxRowBytes = 64 << 10

// Options settle what a file does not say.
type Options struct {
	// Fields are the brands'. Status stands for rows that have none.
	Fields                      []string
	Status, Encoding, DateOrder string
	// OwnProducts has each row name its product and evidence. An export's rows do in any case. In
	// another tool's file, a column named product or source is likely to mean something else.
	OwnProducts bool
	// Zone is that of times that name none. It is required.
	Zone *time.Location
}

// Row is a line of the file, with either its entry or the reason that it has none.
type Row struct {
	Subscriber
	// Brand is empty unless the row names its own.
	Brand   string
	Cells   []string
	Refusal string
}

// Reader reads rows one at a time.
type Reader struct {
	Header  []string
	options Options
	columns columns
	rows    records
}

// Open finds the header, and with it the separator.
func Open(file io.Reader, options Options) (*Reader, error) {
	text, head, err := openText(file, options.Encoding)
	if err != nil {
		return nil, err
	}
	if err := checkAboveHeader(head, func(line string) bool { return slices.ContainsFunc(looseCells(line), isAddress) }); err != nil {
		return nil, err
	}
	header, rows := findHeader(text, head)
	if header == nil {
		return nil, errors.New("no header row has an email column: name the column of addresses email")
	}
	r := &Reader{Header: header, options: options, rows: rows, columns: columnsOf(header, options.Fields, options.OwnProducts)}
	if !isExport(header) && header[0] != reasonHeading {
		r.rows = rows.fromElsewhere()
	}
	return r, r.checkStatus()
}

func (r *Reader) checkStatus() error {
	if _, ok := statuses[fold(r.options.Status)]; r.options.Status != "" && !ok {
		return errors.New("--status must be subscribed or unsubscribed")
	}
	if r.columns.status < 0 && r.options.Status == "" {
		return errors.New("the file has no status column: add one, or give --status subscribed or --status unsubscribed")
	}
	return nil
}

// Unread lists the headings of the columns that have no bearing on the import.
func (r *Reader) Unread() []string { return r.columns.unread }

// OwnColumns says what the rows name for themselves.
type OwnColumns struct{ Brand, Product, Evidence bool }

// OwnColumns reports which of them the file has.
func (r *Reader) OwnColumns() OwnColumns {
	return OwnColumns{Brand: r.columns.brand >= 0, Product: r.columns.product >= 0, Evidence: r.columns.text >= 0}
}

// Next returns io.EOF after the last row. Any other error is the whole file's.
func (r *Reader) Next() (Row, error) {
	cells, line, err := r.rows.nextFilled()
	switch {
	case err != nil:
		return Row{}, err
	case len(strings.Join(cells, " ")) > maxRowBytes:
		return Row{Cells: cells, Refusal: "the row is over 64 KB"}, nil
	case len(cells) > len(r.Header) && strings.TrimSpace(strings.Join(cells[len(r.Header):], "")) != "":
		return Row{Cells: cells, Refusal: "the row has more cells than the header: quote those that hold a separator"}, nil
	}
	row := Row{Brand: cells.at(r.columns.brand), Cells: cells}
	entry, err := r.subscriber(cells)
	switch {
	case errors.Is(err, errAmbiguous):
		return Row{}, fmt.Errorf("line %d: %w", line, err)
	case err != nil:
		row.Refusal = err.Error()
	default:
		row.Subscriber = entry
	}
	return row, nil
}
