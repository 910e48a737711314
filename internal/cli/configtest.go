package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"spokesync/internal/app/cases"
	"spokesync/internal/config"
)

// testReport is how the cases of config test ended.
type testReport struct {
	Passed   int            `json:"passed"`
	Failed   int            `json:"failed"`
	Cases    []cases.Result `json:"cases"`
	Warnings []string       `json:"warnings"`
}

func (in *invocation) testCommand() *cobra.Command {
	var runner cases.Runner
	cmd := &cobra.Command{
		Use:     "test CONFIG CASES",
		Short:   "Run a file or folder of test cases against a config, offline",
		Example: examples("config test connector.yaml cases.yaml", "config test connector.yaml cases/ --json"),
		Args:    takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if runner.Config, err = in.readConfig(args[0]); err != nil {
				return err
			}
			if err := config.Refusal(offlineFaults(runner.Config)); err != nil {
				return err
			}
			all, err := cases.Load(args[1], runner.Config)
			if err != nil {
				return err
			}
			report := testReport{Warnings: append([]string{}, runner.Config.Warnings()...)}
			for i := range all {
				result := runner.Run(cmd.Context(), &all[i])
				if err := cmd.Context().Err(); err != nil {
					return err
				}
				report.add(result)
				if !in.json {
					in.printResult(result)
				}
			}
			if err := show(in, report, in.printTotals); err != nil || report.Failed == 0 {
				return err
			}
			return fmt.Errorf("%d of %d cases failed", report.Failed, len(all))
		},
	}
	cmd.Flags().BoolVar(&runner.AllowPrivateTargets, "allow-private-targets", false, "accept URLs with plain HTTP or a private address, as spokesync dev can; none is called")
	return cmd
}

func (r *testReport) add(result cases.Result) {
	r.Cases = append(r.Cases, result)
	if result.Passed {
		r.Passed++
	} else {
		r.Failed++
	}
}

func (in *invocation) printResult(r cases.Result) {
	if r.Passed {
		in.say("ok    %s", r.Case)
		return
	}
	in.say("FAIL  %s (%s)", r.Case, r.File)
	if r.Error != "" {
		in.say("      %s", r.Error)
	}
	for _, d := range r.Differences {
		in.say("      %s", d.Path)
		in.say("        expected: %s", d.Expected)
		in.say("        got:      %s", d.Got)
	}
}

func (in *invocation) printTotals(r testReport) {
	in.warn(r.Warnings)
	in.say("%d passed, %d failed.", r.Passed, r.Failed)
}
