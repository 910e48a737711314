package cli

import (
	"github.com/spf13/cobra"
)

// commands lists the top-level commands. The help shows them in alphabetical order.
func commands(in *invocation) []*cobra.Command {
	return append(in.flowCommands(),
		// Setting up.
		in.devCommand(),
		in.initCommand(),
		in.doctorCommand(),
		in.configCommand(),
		in.versionCommand(),

		// Running a connector.
		in.statusCommand(),
		in.pauseCommand(),
		in.resumeCommand(),
		in.waitingCommand(),
		in.alertsCommand(),
		in.breakerCommand(),
		in.syncEventsCommand(),
		in.replayCommand(),
		in.dismissCommand(),
		in.deadLettersCommand(),
		in.loadCommand(),

		// People.
		in.audienceCommand(),
		in.exportCommand(),
		in.contactsCommand(),
		in.linksCommand(),
		in.importCommand(),
		in.backfillCommand(),

		// Access.
		in.keysCommand(),
		in.tokensCommand(),
		in.orgsCommand(),
		in.connectorsCommand(),
		in.auditCommand(),
	)
}
