package sheet

import (
	"encoding/csv"
	"os"

	"spokesync/internal/platform/spreadsheet"
)

// reasonHeading is that of the first column in a file of refused rows.
const reasonHeading = "reason"

// Refusals is the file of refused rows, which can be mended and imported. It is
// made when the first row is refused.
type Refusals struct {
	Path   string
	Header []string
	file   *os.File
}

// Keep writes those of the rows that were refused. The reason comes first, so
// that it has one column however long the row is.
func (r *Refusals) Keep(rows []Row) (err error) {
	var records [][]string
	for _, row := range rows {
		if row.Refusal != "" {
			records = append(records, guarded(row.Refusal, row.Cells))
		}
	}
	if len(records) == 0 {
		return nil
	}
	if r.file == nil {
		if r.file, err = os.OpenFile(r.Path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return err
		}
		// The byte-order mark tells a spreadsheet that this is UTF-8.
		header := guarded(reasonHeading, r.Header)
		header[0] = "\uFEFF" + header[0]
		records = append([][]string{header}, records...)
	}
	return csv.NewWriter(r.file).WriteAll(records)
}

// Close closes the file, if one was made.
func (r *Refusals) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// guarded keeps a row's cells text in a spreadsheet. Some may have been guarded in the file that they came from.
func guarded(reason string, row record) []string {
	cells := []string{spreadsheet.Guard(reason)}
	for i := range row {
		cells = append(cells, spreadsheet.Guard(row.at(i)))
	}
	return cells
}
