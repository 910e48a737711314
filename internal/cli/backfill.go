package cli

import (
	"github.com/spf13/cobra"

	"spokesync/internal/contact/importer"
)

func (in *invocation) backfillCommand() *cobra.Command {
	var target importer.BrandRun
	cmd := &cobra.Command{
		Use:     "backfill",
		Short:   "Apply the active config to a brand's existing subscribers",
		Example: examples("backfill --brand garden --dry-run", "backfill --brand garden"),
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return in.walkContacts(cmd.Context(), in.connectorPath("backfill"), target)
		},
	}
	brandRunFlags(cmd, &target)
	_ = cmd.MarkFlagRequired("brand") // fails only for an unknown flag
	return cmd
}
