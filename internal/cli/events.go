package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

func (in *invocation) sendEventsCommand() *cobra.Command {
	s, zone := &eventSender{in: in}, ""
	cmd := &cobra.Command{
		Use:   "send FILE",
		Short: "Send a file of JSON Lines or CSV, in the bulk lane",
		Long: "Send a file of JSON Lines or CSV, in the bulk lane.\n\n" +
			"A line that was sent in the last 30 days is not stored again, so the command is safe to\n" +
			"repeat after an interruption, or after you have mended the lines that it refused.",
		Example: examples("events send orders.jsonl", `events send companies.csv --source erp --type company.saved --id "Customer No"`,
			"events send stock.csv --source erp --type stock.counted --run 2026-03-31"),
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if !slices.Contains([]string{"", "dmy", "mdy"}, s.options.DateOrder) {
				return usageError(cmd, errors.New("--date-order must be dmy or mdy"))
			}
			if s.options.Zone, err = time.LoadLocation(zone); err != nil {
				return fmt.Errorf("--timezone: %w", err)
			}
			return s.run(cmd.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.options.Source, "source", "", "the source of the lines that name none")
	flags.StringVar(&s.options.Type, "type", "", "the event type of the lines that name none")
	flags.StringVar(&s.options.ID, "id", "", "for a plain export: the column or field that holds each record's id")
	flags.StringVar(&s.keys.run, "run", "", "a name for this sending; under a new name, lines that were sent before are new events")
	flags.StringVar(&s.options.Encoding, "encoding", "", "the file's encoding if it is not UTF-8, such as windows-1252")
	flags.StringVar(&s.options.DateOrder, "date-order", "", "dmy or mdy, for an occurred_at such as 01/02/2026 in CSV")
	flags.StringVar(&zone, "timezone", "UTC", "the zone of an occurred_at in CSV that names none, such as Europe/Berlin")
	return cmd
}
