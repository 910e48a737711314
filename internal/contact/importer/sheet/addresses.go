package sheet

import (
	"bufio"
	"bytes"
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
	if err := checkAboveHeader(head); err != nil {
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

// checkAboveHeader refuses addresses above a header. They may be a title's, or people who would be passed over.
func checkAboveHeader(head []byte) error {
	number, withAddress := 0, 0
	for line := range bytes.Lines(head) {
		number++
		switch header, _ := splitHeader(line); {
		case header != nil && withAddress > 0:
			return fmt.Errorf("line %d has an address above the header in line %d: remove one of the two lines, or move the header to the top", withAddress, number)
		case header != nil:
			return nil
		case bytes.Contains(line, []byte("@")):
			withAddress = cmp.Or(withAddress, number)
		}
	}
	return nil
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
		cells := strings.FieldsFunc(read, func(r rune) bool { return strings.ContainsRune(separators, r) })
		cells = slicex.Map(cells, func(cell string) string { return strings.Trim(cell, "\" \r\n") })
		return slicex.Filter(cells, func(cell string) bool { return cell != "" }), line, nil
	}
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
