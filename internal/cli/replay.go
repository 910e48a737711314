package cli

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"spokesync/internal/replay"
	"spokesync/internal/web/admin"
)

// replayOptions is the flags that both kinds of job take.
type replayOptions struct {
	admin.JobOptions
	detach bool
}

func (o *replayOptions) flags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "only count what would be replayed")
	cmd.Flags().IntVar(&o.Pace, "pace", replay.DefaultPace, "events a minute, at most "+strconv.Itoa(replay.MaxPace))
	cmd.Flags().BoolVar(&o.detach, "no-wait", false, "start the job and do not wait for its end")
}

func (in *invocation) replayCommand() *cobra.Command {
	var filter rowFilter
	var options replayOptions
	var force, all bool
	cmd := &cobra.Command{
		Use:   "replay [ROW]",
		Short: "Run one failure again, or all that match, under the active config",
		Example: examples("replay evt_abc.1", "replay evt_abc.1 --force", "replay --status parked --flow orders --dry-run",
			"replay range --since 2026-01-30 --until 2026-01-31"),
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			job := filter.on(send(http.MethodPost, in.connectorPath("sync-events", "replay"), admin.FilterReplay{JobOptions: options.JobOptions, Force: force}))
			switch many := all || len(job.query) > 0; {
			case len(args) == 0 && many:
				return in.runReplayJob(cmd.Context(), job, options.detach)
			case len(args) == 0:
				return usageError(cmd, errors.New("name a row, give a filter such as --status, or ask for --all"))
			case many || options.DryRun:
				return usageError(cmd, errors.New("a filter, --all and --dry-run do not go with a row"))
			}
			one := post(in.connectorPath("sync-events", args[0], "replay")).with("force", strconv.FormatBool(force))
			return run(cmd.Context(), in, one, func(r replay.Receipt) {
				if r.AlreadyQueued {
					in.say("Event %s is already on its way, so nothing was changed.", r.EventID)
				} else {
					in.say("Queued as %s. See how it ends with: spokesync events show %s", r.TraceID, args[0])
				}
			})
		},
	}
	filter.flags(cmd)
	options.flags(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "let quarantined events past what held them, this once")
	cmd.Flags().BoolVar(&all, "all", false, "every open failure")
	cmd.AddCommand(in.replayRangeCommand(), in.replayJobsCommand(), in.replayCancelCommand())
	return cmd
}

func (in *invocation) replayRangeCommand() *cobra.Command {
	var filter rowFilter
	var options replayOptions
	var body admin.RangeReplay
	cmd := &cobra.Command{
		Use:     "range --since TIME",
		Short:   "Accept again what record mode archived, until now or --until",
		Example: examples("replay range --since 2026-01-30 --until 2026-01-31 --dry-run", "replay range --since 2h --flow orders", "replay range --since 7d --target mirror --pace 600"),
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			body.JobOptions, body.Direction, body.Flow = options.JobOptions, filter.direction, filter.flow
			body.Since, body.Until = absoluteTime(filter.since), cmp.Or(absoluteTime(filter.until), time.Now().UTC().Format(time.RFC3339Nano))
			return in.runReplayJob(cmd.Context(), send(http.MethodPost, in.connectorPath("replay-range"), body), options.detach)
		},
	}
	filter.periodFlags(cmd)
	filter.directionFlag(cmd)
	filter.flowFlag(cmd)
	options.flags(cmd)
	cmd.Flags().StringVar(&body.Target, "target", "", "replay into this connector, which must have a HubSpot account of its own")
	cmd.Flags().BoolVar(&body.Deliver, "deliver", false, "let the target send posts and mail")
	_ = cmd.RegisterFlagCompletionFunc("target", in.completeConnector) // fails only for an unknown flag
	return cmd
}
