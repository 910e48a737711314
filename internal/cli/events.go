package cli

import "github.com/spf13/cobra"

func (in *invocation) eventsCommand() *cobra.Command {
	return group("events", "Send events to the connector's flows")
}
