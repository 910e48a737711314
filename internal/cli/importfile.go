package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact/importer"
	"spokesync/internal/contact/importer/sheet"
	"spokesync/internal/platform/slicex"
)

// importPageBytes keeps a page under a request's 1 MB, however its text is escaped.
const importPageBytes = 100 << 10

// fileImport is one run of spokesync import FILE.
type fileImport struct {
	in *invocation
	// page holds the flags. They stand in for what a row does not say, and --brand also picks among rows that name theirs.
	page    importer.FilePage
	options sheet.Options
	zone    string

	brands []string
	// waiting holds, by brand, the rows that have yet to fill a page.
	waiting  map[string]*rowBatch
	refusals sheet.Refusals
	total    importResult
}

type rowBatch struct {
	rows  []sheet.Row
	bytes int
}

func (f *fileImport) run(ctx context.Context, path string) error {
	brands, err := f.in.brands(ctx, f.page.Brand)
	if err != nil {
		return err
	}
	if f.options.Zone, err = time.LoadLocation(f.zone); err != nil {
		return fmt.Errorf("--timezone: %w", err)
	}
	f.brands, f.waiting, f.total.DryRun = slicex.Map(brands, brandID), map[string]*rowBatch{}, f.page.DryRun
	f.options.Fields, f.options.OwnProducts = fieldsOf(brands), f.page.Product == ""
	f.refusals.Path = cmp.Or(f.refusals.Path, strings.TrimSuffix(path, filepath.Ext(path))+".refused.csv")
	if sameFile(path, f.refusals.Path) {
		return errors.New("--refused must not be the file that is being imported")
	}
	// A first reading finds what is wrong with the file before any of it is imported.
	count := 0
	if err := f.eachRow(path, func(sheet.Row) error { count++; return ctx.Err() }); err != nil {
		return err
	}
	if len(f.total.Unread) > 0 && !f.in.json {
		f.in.remark("These columns are not read: %s.", strings.Join(f.total.Unread, ", "))
	}
	bar := f.in.peopleProgressBar(max(count, 1))
	// Opt-outs go first, so that nobody who has left is subscribed even for a moment.
	if err = f.importRows(ctx, path, bar, true); err == nil {
		err = f.importRows(ctx, path, bar, false)
	}
	_ = bar.Clear()
	if f.total.Refused > 0 {
		f.total.RefusedFile = f.refusals.Path
	}
	return f.in.showImportResult(ctx, f.total, errors.Join(err, f.refusals.Close()))
}

// importRows imports either the file's opt-outs or all its other rows.
func (f *fileImport) importRows(ctx context.Context, path string, bar *progressbar.ProgressBar, optOuts bool) error {
	err := f.eachRow(path, func(row sheet.Row) error {
		if optOuts != (row.Status == subscription.Unsubscribed) {
			return nil
		}
		defer func() { _ = bar.Set(f.total.People()) }() // only its drawing can fail
		return f.take(ctx, row)
	})
	for _, brand := range slices.Sorted(maps.Keys(f.waiting)) {
		if err == nil {
			err = f.send(ctx, brand)
		}
	}
	return err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// eachRow reads the file from its start.
func (f *fileImport) eachRow(path string, do func(sheet.Row) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := sheet.Open(file, f.options)
	if err != nil {
		return err
	}
	if err := f.checkFlags(reader); err != nil {
		return err
	}
	f.refusals.Header, f.total.Unread = reader.Header, reader.Unread()
	for {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := do(row); err != nil {
			return err
		}
	}
}

// checkFlags asks for what the file does not say.
func (f *fileImport) checkFlags(reader *sheet.Reader) error {
	switch own := reader.OwnColumns(); {
	case !own.Brand && f.page.Brand == "":
		return errors.New("a file needs --brand, unless it is an export")
	case !own.Product && f.page.Product == "", !own.Evidence && strings.TrimSpace(f.page.Evidence) == "":
		return errors.New("a file needs --product and --evidence, unless it has the columns product and consent_text as an export does")
	}
	return nil
}

// take adds a row to its brand's page, and sends that once it is full.
func (f *fileImport) take(ctx context.Context, row sheet.Row) error {
	brand := cmp.Or(row.Brand, f.page.Brand)
	i := slices.Index(f.brands, brand)
	if i < 0 {
		i = slices.IndexFunc(f.brands, func(id string) bool { return strings.EqualFold(id, brand) })
	}
	switch {
	case i < 0 && f.page.Brand != "":
		f.total.Foreign++
		return nil
	case i < 0:
		row.Refusal = cmp.Or(row.Refusal, fmt.Sprintf("brand: the connector has no brand %.64q", brand))
		f.total.Refused++
		return f.refusals.Keep([]sheet.Row{row})
	}
	brand = f.brands[i]
	batch := cmp.Or(f.waiting[brand], new(rowBatch))
	batch.rows, batch.bytes = append(batch.rows, row), batch.bytes+len(strings.Join(row.Cells, ""))
	if f.waiting[brand] = batch; len(batch.rows) < importer.PageSize && batch.bytes <= importPageBytes {
		return nil
	}
	return f.send(ctx, brand)
}

// send imports those of a brand's waiting rows that could be read. Those that could not, and those
// that the deployment refuses, go to the file of refused rows.
func (f *fileImport) send(ctx context.Context, brand string) error {
	rows := f.waiting[brand].rows
	delete(f.waiting, brand)
	page, sent := f.page, []*sheet.Row{}
	page.Brand, page.Entries = brand, []sheet.Subscriber{}
	for i, row := range rows {
		if row.Refusal == "" {
			page.Entries = append(page.Entries, row.Subscriber)
			sent = append(sent, &rows[i])
		}
	}
	result, err := f.in.sendPage(ctx, send(http.MethodPost, f.in.connectorPath("imports", "rows"), page))
	if err != nil {
		return err
	}
	for i, row := range sent {
		row.Refusal = result.Reasons[i]
	}
	result.Refused += len(rows) - len(sent)
	f.total.Add(result.Headcount)
	return f.refusals.Keep(rows)
}
