package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"spokesync/internal/config"
	"spokesync/internal/flow"
	"spokesync/internal/problem"
	"spokesync/internal/web/admin"
)

func (in *invocation) configCommand() *cobra.Command {
	return group("config", "Check, test, compare, publish and fetch a connector's config",
		in.validateCommand(), in.testCommand(), in.diffCommand(), in.pushCommand(), in.publishCommand(),
		in.pullCommand(), in.rollbackCommand(), in.versionsCommand(), in.schemaCommand(), in.wordingCommand())
}

// offlineFaults is every check of a publish that needs no deployment.
func offlineFaults(cfg *config.Config) problem.Fields {
	faults := cfg.Check()
	for path, fault := range flow.Faults(cfg) {
		faults.Add(path, fault)
	}
	return faults
}

// openInput opens a file, or standard input for "-".
func (in *invocation) openInput(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(in.Stdin), nil
	}
	return os.Open(path)
}

func (in *invocation) readConfig(path string) (*config.Config, error) {
	source, err := in.openInput(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, config.MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return config.Parse(data)
}

func (in *invocation) validateCommand() *cobra.Command {
	type result struct {
		Valid    bool     `json:"valid"`
		Warnings []string `json:"warnings"`
	}
	return &cobra.Command{
		Use:     "validate FILE",
		Short:   "Check a config offline; publishing also checks it against HubSpot",
		Example: examples("config validate connector.yaml", "config validate - < connector.json"),
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := in.readConfig(args[0])
			if err != nil {
				return err
			}
			if err := config.Refusal(offlineFaults(cfg)); err != nil {
				return err
			}
			return show(in, result{true, append([]string{}, cfg.Warnings()...)}, func(r result) {
				in.warn(r.Warnings)
				in.say("The config is valid.")
			})
		},
	}
}

func (in *invocation) diffCommand() *cobra.Command {
	var version int
	cmd := &cobra.Command{
		Use:     "diff FILE",
		Short:   "Show what publishing a file would change",
		Example: examples("config diff connector.yaml", "config diff connector.yaml --version 12"),
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			after, err := in.readConfig(args[0])
			if err != nil {
				return err
			}
			if after, err = in.resolved(cmd.Context(), after); err != nil {
				return err
			}
			before, err := in.published(cmd.Context(), version)
			if err != nil && !errors.Is(err, errUnpublished) {
				return err
			}
			differences := append([]config.Difference{}, config.Diff(cmp.Or(before, new(config.Config)), after)...)
			return show(in, admin.List[config.Difference]{Items: differences}, in.printDifferences)
		},
	}
	cmd.Flags().IntVar(&version, "version", 0, "compare with this version instead of the active one")
	return cmd
}

// resolved has the deployment put ids in place of a config's names, if it has any.
func (in *invocation) resolved(ctx context.Context, cfg *config.Config) (*config.Config, error) {
	if len(cfg.References()) == 0 {
		return cfg, nil
	}
	answer, err := call[json.RawMessage](ctx, in, send(http.MethodPost, in.connectorPath("resolve"), cfg.JSON()))
	if err != nil {
		return nil, err
	}
	return config.Parse(answer)
}

func (in *invocation) printDifferences(differences admin.List[config.Difference]) {
	if len(differences.Items) == 0 {
		in.say("No differences.")
	}
	for _, d := range differences.Items {
		if d.Before != nil {
			in.say("- %s: %s", d.Path, d.Before)
		}
		if d.After != nil {
			in.say("+ %s: %s", d.Path, d.After)
		}
	}
}

func (in *invocation) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the config's JSON Schema, for editors",
		Example: examples("config schema > config.schema.json"),
		Args:    takes(0, 0),
		RunE:    func(*cobra.Command, []string) error { return printJSON(in.Stdout, config.Schema()) },
	}
}
