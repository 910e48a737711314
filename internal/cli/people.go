package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"spokesync/internal/contact/lookup"
	"spokesync/internal/contact/privacy"
	"spokesync/internal/web/admin"
)

func (in *invocation) contactsCommand() *cobra.Command {
	return group("contacts", "Look up, export, unsubscribe and erase a person",
		in.lookupCommand(), in.exportContactCommand(), in.unsubscribeCommand(), in.eraseCommand())
}

func (in *invocation) lookupCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "lookup EMAIL",
		Short:   "Show what a person has chosen, and why they would not get mail",
		Example: examples("contacts lookup sam@example.com"),
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd.Context(), in, send(http.MethodPost, in.connectorPath("contacts", "lookup"), admin.LookupRequest{Email: args[0]}), in.printPerson)
		},
	}
}

func (in *invocation) printPerson(p lookup.Person) {
	in.say("%s has the key %s.", p.Email, p.Key)
	if p.Synced.RecordID != "" {
		in.say("HubSpot contact %s, last synced %s.", p.Synced.RecordID, formatTime(p.Synced.SyncedAt))
	}
	var rows [][]string
	for _, brand := range p.Desired.Brands {
		for _, product := range brand.Products {
			rows = append(rows, []string{brand.Brand, product.Product, string(product.Status), formatTime(product.DecidedAt), product.Source})
		}
	}
	in.say("")
	table[[]string]{header: []string{"BRAND", "PRODUCT", "STATUS", "SINCE", "SOURCE"}, row: func(r []string) []string { return r }}.print(in, rows)
	in.say("")
	table[lookup.Reason]{
		header: []string{"BRAND", "PRODUCT", "WHY NO MAIL WOULD COME"},
		row:    func(r lookup.Reason) []string { return []string{r.Brand, r.Product, r.Message} },
		empty:  "Nothing keeps mail from this person.",
	}.print(in, p.Reasons)
	in.say("")
	requests := map[string]lookup.HistoryEntry{}
	for _, entry := range p.History {
		requests[entry.EventID] = entry
	}
	table[lookup.Moment]{
		header: []string{"WHEN", "BRAND", "WHAT HAPPENED", "EVENT", "STATE", "AGREED TO"},
		row: func(m lookup.Moment) []string {
			request := requests[m.EventID]
			return []string{formatTime(m.At), m.Brand, m.Text, cmp.Or(m.EventID, m.Row), string(request.State), request.Evidence.Text}
		},
		empty: "No request has been made for this person.",
	}.print(in, p.Timeline)
}

func (in *invocation) exportContactCommand() *cobra.Command {
	var email string
	cmd := &cobra.Command{
		Use:     "export [KEY]",
		Short:   "Print all that is kept about a person, as JSON",
		Example: examples("contacts export usr_abc123 > person.json", "contacts export --email sam@example.com"),
		Args:    cobra.MatchAll(takes(0, 1), keyNotAddress),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (email == "") == (len(args) == 0) {
				return usageError(cmd, errors.New("give either a contact's key or --email"))
			}
			r := send(http.MethodPost, in.connectorPath("contacts", "export"), admin.LookupRequest{Email: email})
			if len(args) > 0 {
				r = get(in.connectorPath("contacts", args[0], "export"))
			}
			export, err := call[json.RawMessage](cmd.Context(), in, r)
			if err != nil {
				return err
			}
			return printJSON(in.Stdout, export)
		},
	}
	cmd.Flags().StringVar(&email, "email", "", "an address in place of the key. It may be one that only events hold")
	return cmd
}

func (in *invocation) unsubscribeCommand() *cobra.Command {
	var wanted privacy.UnsubscribeRequest
	cmd := &cobra.Command{
		Use:     "unsubscribe KEY",
		Short:   "Unsubscribe a person who has asked for that",
		Example: examples("contacts unsubscribe usr_abc123", "contacts unsubscribe usr_abc123 --brand garden --product newsletter"),
		Args:    cobra.MatchAll(takes(1, 1), keyNotAddress),
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd.Context(), in, send(http.MethodPost, in.connectorPath("contacts", args[0], "unsubscribe"), wanted), func(u privacy.Unsubscribed) {
				if len(u.Brands) == 0 {
					in.say("They had nothing to leave, so nothing has changed.")
				} else {
					in.say("Stored their opt-out for %s. HubSpot gets it next.", strings.Join(u.Brands, ", "))
				}
			})
		},
	}
	cmd.Flags().StringVar(&wanted.Brand, "brand", "", "only this brand (default: all of theirs)")
	cmd.Flags().StringVar(&wanted.Product, "product", "", "only this product")
	return cmd
}

// keyNotAddress refuses an address in place of a contact's key. The argument goes into a URL, and
// URLs get logged.
func keyNotAddress(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && strings.Contains(args[0], "@") {
		return usageError(cmd, errors.New("this takes a contact's key, which spokesync contacts lookup shows"))
	}
	return nil
}
