package cli

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"spokesync/internal/auth"
	"spokesync/internal/web/admin"
)

func (in *invocation) keysCommand() *cobra.Command {
	var wanted admin.KeyRequest
	create := &cobra.Command{
		Use:     "create",
		Short:   "Create a key and print it, once",
		Example: examples("keys create --brand garden", `keys create --name "Shop backend" --json`),
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd.Context(), in, send(http.MethodPost, in.connectorPath("keys"), wanted),
				func(k admin.Key) { in.printSecret(k.ID, k.Key) })
		},
	}
	create.Flags().StringVar(&wanted.BrandID, "brand", "", "the only brand that the key may speak for")
	create.Flags().StringVar(&wanted.Name, "name", "", "what the key is for")
	path := func() string { return in.connectorPath("keys") }
	return group("keys", "Manage the Event API keys that sites' servers send", create,
		listCommand(in, "keys", path, table[admin.Key]{
			header: []string{"ID", "NAME", "BRAND", "CREATED", "BY", "LAST USED"},
			row: func(k admin.Key) []string {
				return []string{k.ID, k.Name, k.BrandID, formatTime(k.CreatedAt), k.CreatedBy, formatTime(k.LastUsedAt)}
			},
		}),
		in.revokeCommand("keys", "key_01kdb3v8x0m4q7r2t5w9y6z1ac", path))
}

func (in *invocation) tokensCommand() *cobra.Command {
	var wanted admin.TokenRequest
	create := &cobra.Command{
		Use:   "create",
		Short: "Create a token and print it, once",
		Example: examples("tokens create --name ci --role operator --org default", "tokens create --name on-call --role platform_admin",
			`tokens create --name "Garden's editor" --brands garden`),
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("brands") {
				wanted.Connector = in.connector
			}
			return run(cmd.Context(), in, send(http.MethodPost, apiPath("tokens"), wanted),
				func(t admin.Token) { in.printSecret(t.ID, t.Token) })
		},
	}
	create.Flags().StringVar(&wanted.Name, "name", "", "whose it is, for the audit log")
	create.Flags().StringVar((*string)(&wanted.Role), "role", string(auth.Viewer), "viewer, operator or platform_admin")
	create.Flags().StringVar(&wanted.Org, "org", "", "the org of a viewer or operator (default your own)")
	create.Flags().StringSliceVar((*[]string)(&wanted.Brands), "brands", nil, "the only brands of --connector that it sees and changes, with commas")
	path := func() string { return apiPath("tokens") }
	return group("tokens", "Manage operators' tokens", create,
		listCommand(in, "tokens", path, table[admin.Token]{
			header: []string{"ID", "NAME", "ROLE", "ORG", "CREATED", "BY", "LAST USED", "BRANDS"},
			row: func(t admin.Token) []string {
				brands := "all"
				if t.Brands.IsSet() {
					brands = t.Connector + ": " + strings.Join(t.Brands, ", ")
				}
				return []string{t.ID, t.Name, string(t.Role), t.Org, formatTime(t.CreatedAt), t.CreatedBy, formatTime(t.LastUsedAt), brands}
			},
		}),
		in.revokeCommand("tokens", "tok_01kdb3v8x0m4q7r2t5w9y6z1ac", path))
}

// printSecret prints only the secret to standard output, so that $(...) captures just that.
func (in *invocation) printSecret(id, secret string) {
	in.remark("Created %s. Keep this now, since it cannot be shown again:", id)
	in.say("%s", secret)
}

func (in *invocation) revokeCommand(plural, exampleID string, path func() string) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID",
		Short:   "Stop one from working, at once",
		Example: examples(plural + " revoke " + exampleID),
		Args:    takes(1, 1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return in.completeID(cmd.Context(), path())
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := call[admin.Nothing](cmd.Context(), in, request{method: http.MethodDelete, path: path() + "/" + url.PathEscape(args[0])}); err != nil {
				return err
			}
			return show(in, withID{args[0]}, func(revoked withID) { in.say("Revoked %s.", revoked.ID) })
		},
	}
}
