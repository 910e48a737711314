package sheet

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"spokesync/internal/platform/slicex"
	"spokesync/internal/platform/spreadsheet"
)

// EachAddress calls do with each address of a file, as it was typed. The file has a column of
// addresses under a header, or is a plain list. A row without an address is passed on whole, so that
// the caller can report it.
func EachAddress(file io.Reader, encoding string, do func(typed string) error) error {
	text, head, err := openText(file, encoding)
	if err != nil {
		return err
	}
	// A list may have an address with a name around it, so any line with an @ may be somebody.
	if err := checkAboveHeader(head, func(line string) bool { return strings.Contains(line, "@") }); err != nil {
		return err
	}
	header, rows := findHeader(text, head)
	addressesOf := func(cells record) ([]string, error) { return []string{bare(cells.at(emailColumn(header)))}, nil }
	if header == nil {
		rows, addressesOf = lineRecords(text), listedAddresses
	}
	for {
		cells, line, err := rows.nextFilled()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		addresses, err := addressesOf(cells)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		for _, address := range addresses {
			if err := do(cmp.Or(address, strings.Join(cells, " "))); err != nil {
				return err
			}
		}
	}
}

// lineRecords splits each line at any separator, since a plain list has no header to tell which it uses.
func lineRecords(text *bufio.Reader) records {
	line := 0
	return func() ([]string, int, error) {
		read, err := text.ReadString('\n')
		if read == "" {
			return nil, 0, err
		}
		line++
		return looseCells(read), line, nil
	}
}

// looseCells splits a line at any separator, and leaves out empty cells.
func looseCells(line string) []string {
	cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators, r) })
	cells = slicex.Map(cells, func(cell string) string { return strings.Trim(cell, "\" \r\n") })
	return slicex.Filter(cells, func(cell string) bool { return cell != "" })
}

// listedAddresses takes a line of addresses, or the one address among other cells. It does not guess
// between several, since these people may be erased.
func listedAddresses(cells record) ([]string, error) {
	addresses := slicex.Filter(cells, func(cell string) bool { return strings.Contains(cell, "@") })
	switch {
	case len(addresses) == 0:
		return []string{""}, nil
	case len(addresses) > 1 && len(addresses) < len(cells):
		return nil, errors.New("it has several addresses among other cells: add a header row that names the right column email")
	}
	return slicex.Map(addresses, func(cell string) string { return bare(spreadsheet.Unguard(cell)) }), nil
}

// bare takes an address out of what a mail program copies, as in Sam Reed <sam@example.com>.
func bare(cell string) string {
	if _, rest, named := strings.Cut(cell, "<"); named && strings.HasSuffix(rest, ">") {
		cell = strings.TrimSuffix(rest, ">")
	}
	return strings.TrimPrefix(cell, "mailto:")
}
