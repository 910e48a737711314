package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"spokesync/internal/platform/slicex"
	"spokesync/internal/report/audience"
	"spokesync/internal/report/overview"
	"spokesync/internal/web/admin"
)

func (in *invocation) audienceCommand() *cobra.Command {
	var brand, product, since, until, by string
	var recount bool
	cmd := &cobra.Command{
		Use:     "audience",
		Short:   "Count the subscribers, and those who joined and left",
		Example: examples("audience", "audience --by brand --since 2026-01-01", "audience --brand garden --by form", "audience --recount"),
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if recount {
				return run(cmd.Context(), in, post(in.connectorPath("audience", "recount")), func(admin.RecountReceipt) {
					in.say("A recount begins within a minute, and takes a minute for each 5,000 contacts. Until it ends, the present counts go on.")
				})
			}
			by = strings.ToLower(by)
			r := get(in.connectorPath("audience")).with("brand", brand).with("product", product).with("since", since).with("until", until).with("by", by)
			return run(cmd.Context(), in, r, func(a audience.Audience) { in.printAudience(a, audience.Dimension(by)) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&brand, "brand", "", "only this brand")
	flags.StringVar(&product, "product", "", "only the products of this name")
	flags.StringVar(&since, "since", "", "the first day, in UTC (default: 30 days in all)")
	flags.StringVar(&until, "until", "", "the day after the last (default: up to now)")
	flags.StringVar(&by, "by", string(audience.ByDay), "day, brand, product, source, form or campaign")
	flags.BoolVar(&recount, "recount", false, "count anew from the contacts, in the background")
	return cmd
}

func (in *invocation) printAudience(a audience.Audience, by audience.Dimension) {
	number := overview.Number[int64]
	in.say("%s subscribed, %s unconfirmed, %s unsubscribed.", number(a.Subscribed), number(a.Unconfirmed), number(a.Unsubscribed))
	if a.Counting {
		in.say("Counting is still under way, so some people are missing.")
	} else if a.Recounting {
		in.say("A recount is under way.")
	}
	in.say("")
	header := []string{strings.ToUpper(string(by)), "JOINED", "IMPORTED", "LEFT"}
	if by == audience.ByBrand || by == audience.ByProduct {
		header = append(header, "SUBSCRIBED")
	}
	table[audience.AudienceItem]{
		header: header,
		row: func(item audience.AudienceItem) []string {
			cells := []string{item.Key, number(item.Organic()), number(item.Imported), number(item.Left)}
			if item.Now != nil {
				cells = append(cells, number(item.Now.Subscribed))
			}
			return cells
		},
		empty: "Nobody joined or left in these days.",
	}.print(in, slicex.Filter(a.Items, func(item audience.AudienceItem) bool { return item.Now != nil || item.Joined+item.Left > 0 }))
}

// brands fetches the connector's brands, or only the one that is named.
func (in *invocation) brands(ctx context.Context, only string) ([]admin.Brand, error) {
	all, err := callPatiently[admin.List[admin.Brand]](ctx, in, get(in.connectorPath("brands")))
	named := slicex.Filter(all.Items, func(b admin.Brand) bool { return only == "" || b.ID == only })
	switch {
	case err != nil:
		return nil, err
	case len(all.Items) == 0:
		return nil, errors.New("the connector has no brands: publish a config first")
	case len(named) == 0:
		return nil, fmt.Errorf("the active config has no brand %s: it has %s", only, strings.Join(slicex.Map(all.Items, brandID), ", "))
	}
	return named, nil
}

func brandID(b admin.Brand) string { return b.ID }

// fieldsOf lists the fields that any of some brands has, in the order of the config.
func fieldsOf(brands []admin.Brand) (fields []string) {
	for _, brand := range brands {
		fields = append(fields, slicex.Filter(brand.Fields, func(name string) bool { return !slices.Contains(fields, name) })...)
	}
	return fields
}
