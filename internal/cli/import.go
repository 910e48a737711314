package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
)

func (in *invocation) importCommand() *cobra.Command {
	f, fromHubSpot := &fileImport{in: in}, false
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Move subscribers in, from a CSV file, an export or HubSpot",
		Example: examples(`import people.csv --brand garden --product newsletter --evidence "Footer form, 2019 to 2026"`,
			`import left.csv --brand garden --product newsletter --evidence "Mailchimp, 2026" --status unsubscribed`,
			"import export.csv", "import --from-hubspot --brand garden --dry-run"),
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case fromHubSpot == (len(args) == 1):
				return usageError(cmd, errors.New("give either a file or --from-hubspot"))
			case fromHubSpot && f.page.Brand == "":
				return usageError(cmd, errors.New("--from-hubspot needs --brand"))
			case fromHubSpot:
				return in.walkContacts(cmd.Context(), in.connectorPath("imports", "hubspot"), f.page.BrandRun)
			case !slices.Contains([]string{"", "dmy", "mdy"}, f.options.DateOrder):
				return usageError(cmd, errors.New("--date-order must be dmy or mdy"))
			}
			return f.run(cmd.Context(), args[0])
		},
	}
	brandRunFlags(cmd, &f.page.BrandRun)
	flags := cmd.Flags()
	flags.BoolVar(&fromHubSpot, "from-hubspot", false, "adopt the brand's contacts in HubSpot, with their statuses")
	flags.StringVar(&f.page.Product, "product", "", "the product of the rows that name none")
	flags.StringVar(&f.page.Evidence, "evidence", "", "how these people gave their consent, for rows that do not say")
	flags.StringVar(&f.options.Status, "status", "", "subscribed or unsubscribed, for rows that have no status")
	flags.StringVar(&f.options.Encoding, "encoding", "", "the file's encoding if it is not UTF-8, such as windows-1252")
	flags.StringVar(&f.options.DateOrder, "date-order", "", "dmy or mdy, for dates such as 01/02/2026")
	flags.StringVar(&f.zone, "timezone", "UTC", "the zone of times that name none, such as Europe/Berlin")
	flags.StringVar(&f.refusals.Path, "refused", "", "where refused rows go; the default is beside FILE, ending in .refused.csv")
	return cmd
}
