package cli

import (
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"spokesync/internal/replay"
	"spokesync/internal/web/admin"
)

func (in *invocation) loadCommand() *cobra.Command {
	var body admin.Load
	var detach bool
	cmd := &cobra.Command{
		Use:     "load ENTITY",
		Short:   "Read existing records out of HubSpot, each as an event ENTITY.loaded",
		Example: examples("load company --dry-run", "load company", "load company --properties city,phone --pace 600 --no-wait"),
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			body.Entity = args[0]
			return in.runReplayJob(cmd.Context(), send(http.MethodPost, in.connectorPath("loads"), body), detach)
		},
	}
	cmd.Flags().StringSliceVar(&body.Properties, "properties", nil, "properties to read beside the entity's identity and fields, with commas")
	cmd.Flags().BoolVar(&body.DryRun, "dry-run", false, "only count the records")
	cmd.Flags().IntVar(&body.Pace, "pace", replay.DefaultLoadPace, "records a minute, at most "+strconv.Itoa(replay.MaxLoadPace))
	cmd.Flags().BoolVar(&detach, "no-wait", false, "start the job and do not wait for its end")
	return cmd
}
