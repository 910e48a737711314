package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact/importer/sheet"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/report/audience"
	"spokesync/internal/report/overview"
	"spokesync/internal/web/admin"
)

// export is one run of spokesync export.
type export struct {
	in                     *invocation
	brand, product, status string
	format                 sheet.Format
	emails                 addressFile

	fields  []string
	out     *sheet.Writer
	written int
}

func (in *invocation) exportCommand() *cobra.Command {
	e := &export{in: in}
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print each person's status with each product, and the proof of it",
		Example: examples("export > everyone.csv", "export --brand garden --status subscribed --format excel > garden.csv",
			"export --emails addresses.txt --format jsonl"),
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if e.format = sheet.Format(strings.ToLower(string(e.format))); in.json && !cmd.Flags().Changed("format") {
				e.format = sheet.JSONL
			}
			if !slices.Contains([]sheet.Format{sheet.CSV, sheet.Excel, sheet.JSONL}, e.format) {
				return usageError(cmd, errors.New("--format must be csv, excel or jsonl"))
			}
			return e.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&e.brand, "brand", "", "only this brand")
	flags.StringVar(&e.product, "product", "", "only the products of this name")
	flags.StringVar(&e.status, "status", "", "only subscribed, unconfirmed or unsubscribed")
	flags.StringVar((*string)(&e.format), "format", string(sheet.CSV), "csv, jsonl, or excel for CSV that Excel knows to be UTF-8")
	e.emails.addFlags(cmd, "only the people in this file of addresses")
	return cmd
}

func (e *export) run(ctx context.Context) error {
	brands, err := e.in.brands(ctx, e.brand)
	if err != nil {
		return err
	}
	e.fields = fieldsOf(brands)
	e.out = sheet.NewWriter(e.in.Stdout, e.format, e.fields)
	write := e.everyone
	if e.emails.path != "" {
		write = e.listed
	}
	if err = write(ctx); err != nil && e.written == 0 {
		return err // without even a header, which would look like an empty audience
	}
	if err := cmp.Or(e.out.Flush(), err); err != nil {
		return fmt.Errorf("the export is incomplete, after %s: %w", overview.Count{N: e.written}.Of("row"), err)
	}
	if !e.in.json {
		e.in.remark("Exported %s.", overview.Count{N: e.written}.Of("row"))
	}
	return nil
}

func (e *export) filtered(r request) request {
	return r.with("brand", e.brand).with("product", e.product).with("status", strings.ToLower(e.status))
}

// everyone holds one page at a time.
func (e *export) everyone(ctx context.Context) error {
	bar := e.in.peopleProgressBar(e.expectedRows(ctx))
	defer bar.Clear() //nolint:errcheck // only a display
	var unreadable []string
	r := e.filtered(get(e.in.connectorPath("contacts"))).with("limit", strconv.Itoa(pageSize))
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := callPatiently[admin.ContactList](ctx, e.in, r.with("cursor", cursor))
		if err = cmp.Or(err, e.write(page.Items)); err != nil {
			return err
		}
		_ = bar.Add(len(page.Items)) // it fails past its total, which was only an estimate
		cursor, unreadable = page.NextCursor, append(unreadable, page.Unreadable...)
	}
	if len(unreadable) > 0 {
		return fmt.Errorf("these contacts cannot be read, and are left out: %s", strings.Join(unreadable, ", "))
	}
	return nil
}

// expectedRows takes the total for the progress from the counts. It is -1 if they cannot say.
func (e *export) expectedRows(ctx context.Context) int {
	r := get(e.in.connectorPath("audience")).with("brand", e.brand).with("product", e.product).with("by", string(audience.ByProduct))
	a, err := call[audience.Audience](ctx, e.in, r)
	var rows int64
	for _, product := range a.Items {
		rows += product.Now.With(subscription.Status(strings.ToLower(e.status)))
	}
	if err != nil || a.Counting || rows <= 0 {
		return -1
	}
	return int(rows)
}

// listed exports the people of a file, and reports the addresses that have no row or have changed.
func (e *export) listed(ctx context.Context) error {
	addresses, err := e.in.readAddresses(e.emails)
	if err != nil {
		return err
	}
	bar := e.in.peopleProgressBar(len(addresses))
	defer bar.Clear() //nolint:errcheck // only a display
	// A person may be in the file under a former address as well.
	exported := map[string]bool{}
	for len(addresses) > 0 {
		body := admin.FindRequest{Emails: addresses[:min(len(addresses), pageSize)]}
		found, err := callPatiently[audience.Found](ctx, e.in, e.filtered(send(http.MethodPost, e.in.connectorPath("contacts", "find"), body)))
		if err = cmp.Or(err, e.write(slicex.Filter(found.Items, func(row audience.Subscription) bool { return !exported[row.ContactKey] }))); err != nil {
			return err
		}
		for _, row := range found.Items {
			exported[row.ContactKey] = true
		}
		_ = bar.Clear() // only its drawing can fail
		for _, address := range addresses[:found.Done] {
			if why, unknown := found.Unknown[address]; unknown {
				e.in.remark("Not exported: %s %s.", address, why)
			} else if present, moved := found.Moved[address]; moved {
				e.in.remark("Exported as %s: %s is their former address.", present, address)
			}
		}
		_ = bar.Add(found.Done)
		addresses = addresses[found.Done:]
	}
	return nil
}

func (e *export) write(rows []audience.Subscription) error {
	for _, row := range rows {
		cells := []string{
			row.Email, row.ContactKey, row.Brand, row.Product, string(row.Status), exactTime(row.ConsentedAt), row.Source,
			row.ConsentText, row.ConsentVersion, row.PageURL, exactTime(row.ConfirmedAt), row.IP, row.Undeliverable,
		}
		for _, name := range e.fields {
			cells = append(cells, row.Fields[name])
		}
		if err := e.out.Write(cells); err != nil {
			return err
		}
		e.written++
	}
	return nil
}

// exactTime keeps the fraction of a second, which may decide between a sign-up and an opt-out.
func exactTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}
