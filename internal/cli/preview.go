package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spokesync/internal/config"
	"spokesync/internal/connector/setup"
	"spokesync/internal/flow"
	"spokesync/internal/hubspot"
	"spokesync/internal/intake"
)

// preview is what a request would lead to.
type preview struct {
	Calls []flow.Call `json:"calls"`
	// ValuesChecked is set if an event's values were held against the account's properties.
	ValuesChecked bool   `json:"values_checked,omitempty"`
	Note          string `json:"note,omitempty"`
	// unchecked is why the account's properties could not be read.
	unchecked error
}

func (in *invocation) flowCommands() []*cobra.Command {
	var configPath, brand string
	var checkValues bool
	cmd := &cobra.Command{
		Use:     "preview FILE",
		Short:   "Show the calls that an event or a subscription would make, and make none",
		Example: examples("preview order.json", "preview - --config connector.yaml < signup.json"),
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			body, err := in.readRequest(args[0])
			if err != nil {
				return err
			}
			cfg, err := in.previewConfig(cmd.Context(), configPath)
			if err != nil {
				return err
			}
			result, err := in.previewRequest(cmd.Context(), cfg, body, brand, configPath == "" || checkValues)
			if err != nil {
				return err
			}
			if checkValues && result.unchecked != nil {
				return fmt.Errorf("read the account's properties, for --check-values: %w", result.unchecked)
			}
			if err := show(in, result, in.printPreview); err != nil {
				return err
			}
			return result.failure()
		},
	}
	cmd.Flags().StringVar(&configPath, "config", "", "use this file, offline, instead of the active config")
	cmd.Flags().BoolVar(&checkValues, "check-values", false, "ask the deployment for the account's properties even with --config, and fail if they cannot be read")
	cmd.Flags().StringVar(&brand, "brand", "", "the brand of a subscription that has no brandId")
	return []*cobra.Command{cmd}
}

func (in *invocation) readRequest(path string) ([]byte, error) {
	source, err := in.openInput(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	// Windows' shells save UTF-16, or UTF-8 with a byte order mark.
	body, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), intake.MaxEventBytes+1))
	if len(body) > intake.MaxEventBytes {
		return nil, fmt.Errorf("the body is over the limit of %d KB", intake.MaxEventBytes>>10)
	}
	return body, err
}

func (in *invocation) previewConfig(ctx context.Context, path string) (*config.Config, error) {
	if path == "" {
		return in.published(ctx, 0)
	}
	cfg, err := in.readConfig(path)
	if err != nil {
		return nil, err
	}
	return cfg, config.Refusal(offlineFaults(cfg))
}

var errNoRequest = errors.New(`the file is neither an event, which has "source", nor a subscription, which has "choices". ` +
	`Give a webhook's body as {"source": "shop", "event_type": "orders/create", "external_id": "1001", "data": BODY}`)

// isSubscription tells the two kinds of request apart. An email does not, since many a webhook's body has one.
func isSubscription(body []byte) (bool, error) {
	var fields struct{ Choices, Source json.RawMessage }
	isObject := json.Unmarshal(body, &fields) == nil
	if isObject && fields.Source == nil && fields.Choices == nil {
		return false, errNoRequest
	}
	return isObject && fields.Source == nil, nil
}

func (in *invocation) previewRequest(ctx context.Context, cfg *config.Config, body []byte, brand string, askAccount bool) (preview, error) {
	if subscribes, err := isSubscription(body); err != nil {
		return preview{}, err
	} else if subscribes {
		return previewSubscription(ctx, cfg, body, brand)
	}
	envelope, err := intake.ParseEnvelope(body)
	if err != nil {
		return preview{}, err
	}
	flows := intake.FlowsFor(cfg, envelope)
	result := preview{Note: "This takes every record to be new. What HubSpot already holds is not written again."}
	var schemas map[string]hubspot.Schema
	switch types := writtenTypes(cfg, flows); {
	case len(flows) == 0:
		result.Note = "No enabled flow has this source and event type, so the event would be skipped."
	case len(types) == 0:
	case !askAccount:
		result.Note += " Values were not checked against the account's properties: add --check-values."
	default:
		if schemas, err = in.schemas(ctx, types); err != nil {
			result.Note += fmt.Sprintf(" Values were not checked, since the account's properties could not be read: %v", err)
		}
		result.ValuesChecked, result.unchecked = err == nil, err
	}
	result.Calls, err = flow.PreviewAgainst(schemas, cfg, envelope)
	return result, err
}

// writtenTypes lists the object types whose properties the flows set.
func writtenTypes(cfg *config.Config, flows []*config.Flow) (types []string) {
	for _, f := range flows {
		for i := range f.Steps {
			if e, ok := cfg.Entity(f.Steps[i].Entity); ok && f.Steps[i].Action.Writes() && !slices.Contains(types, e.Type()) {
				types = append(types, e.Type())
			}
		}
	}
	return types
}

// schemas asks the deployment for the properties of its HubSpot account.
func (in *invocation) schemas(ctx context.Context, objectTypes []string) (map[string]hubspot.Schema, error) {
	schemas := map[string]hubspot.Schema{}
	for _, objectType := range objectTypes {
		properties, err := call[setup.AccountProperties](ctx, in, get(in.connectorPath("properties", objectType)))
		if err != nil {
			return nil, err
		}
		schemas[objectType] = properties.Schema()
	}
	return schemas, nil
}

// failure returns an error if any step would fail, so that the command exits non-zero.
func (p preview) failure() error {
	for _, c := range p.Calls {
		if c.Error != "" {
			return fmt.Errorf("flow %s would fail at step %s", c.Flow, c.Step)
		}
	}
	return nil
}

func (in *invocation) printPreview(p preview) {
	for i := range p.Calls {
		in.printCall(&p.Calls[i])
	}
	in.remark("%s", p.Note)
}

func (in *invocation) printCall(c *flow.Call) {
	in.say("%s", strings.TrimSpace(fmt.Sprintf("%s/%s: %s %s %s", c.Flow, c.Step, c.Action, c.Target, c.Identity)))
	detail := func(title, text string) {
		if text != "" {
			in.say("  %s%s", title, text)
		}
	}
	pairs := func(title string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			in.say("  %s%s = %q", title, name, values[name])
		}
	}
	pairs("", c.Properties)
	for _, link := range c.Links {
		detail("to ", link)
	}
	detail("label: ", c.Label)
	if c.Replace {
		detail("replace: ", "the other links of this kind that Spokesync made are removed")
	}
	detail("method: ", c.Method)
	detail("path: ", c.Path)
	pairs("query ", c.Query)
	pairs("header ", c.Headers)
	detail("auth: ", c.Auth)
	detail("", string(c.Body))
	detail("absent: ", strings.Join(c.Absent, ", "))
	detail("not known yet: ", strings.Join(c.Unknown, ", "))
	detail("", c.Note)
	detail("", c.Error)
}
