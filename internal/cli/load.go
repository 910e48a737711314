package cli

import "github.com/spf13/cobra"

func (in *invocation) loadCommand() *cobra.Command {
	return group("load", "Read existing records out of HubSpot")
}
