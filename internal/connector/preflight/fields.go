package preflight

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// mostOptions is the longest list that a form offers. A property with more gets a text box.
const mostOptions = 1000

// Fields keeps what the hosted forms know of the account's properties up to date.
type Fields struct {
	Store    *store.Store
	Accounts *hubspot.Accounts
}

// Refresh stores the type, label and options of each field of the connector's brands. It takes
// one call at most. While HubSpot refuses that, forms stay as they are.
func (f Fields) Refresh(ctx context.Context, conn *connector.Connector) error {
	cfg, err := connector.GetConfig(ctx, f.Store, conn.ID, conn.Version)
	if err != nil || !slices.ContainsFunc(cfg.Brands, func(b config.Brand) bool { return len(b.Fields) > 0 }) {
		return err
	}
	schema, err := f.Accounts.Client(conn, cfg).Schema(ctx, hubspot.Contacts)
	if _, refused := errors.AsType[*retry.Fault](err); refused {
		return nil // sign-ups meet the same trouble, and their rows report it
	} else if err != nil {
		return err
	}
	fields := map[string]connector.Field{}
	for _, brand := range cfg.Brands {
		for _, name := range brand.Fields {
			fields[name] = fieldOf(schema[name])
		}
	}
	return connector.SaveFields(ctx, f.Store, conn.ID, fields)
}

// RefreshUnlessPaused is Refresh as the reconciler's duty. A paused connector makes no call unasked.
func (f Fields) RefreshUnlessPaused(ctx context.Context, conn *connector.Connector) error {
	if conn.Status == connector.Paused {
		return nil
	}
	return f.Refresh(ctx, conn)
}

func fieldOf(p hubspot.Property) connector.Field {
	field := connector.Field{Label: p.Label, Control: connector.ControlText}
	switch {
	case p.IsYesNo():
		field.Control = connector.ControlYesNo
	case p.Type == "enumeration":
		field.Options = optionsOf(p)
		field.Control = choiceControl(p, len(field.Options))
	case p.Type == "number":
		field.Control = connector.ControlNumber
	case p.Type == "date", p.Type == "datetime":
		field.Control = connector.ControlDate
	case p.Type == "phone_number", p.FieldType == "phonenumber":
		field.Control = connector.ControlPhone
	case p.FieldType == "textarea":
		field.Control = connector.ControlTextArea
	}
	return field
}

func choiceControl(p hubspot.Property, options int) connector.Control {
	switch {
	case options == 0:
		return connector.ControlText
	case p.IsMultiSelect():
		return connector.ControlCheckboxes
	case p.FieldType == "radio":
		return connector.ControlRadio
	default:
		return connector.ControlSelect
	}
}

// optionsOf lists the options that HubSpot shows, in its order, in which -1 comes last.
func optionsOf(p hubspot.Property) (options []connector.FieldOption) {
	shown := slicex.Filter(p.Options, func(o hubspot.Option) bool { return !o.Hidden })
	if len(shown) > mostOptions {
		return nil
	}
	slices.SortStableFunc(shown, func(a, b hubspot.Option) int { return cmp.Compare(uint(a.DisplayOrder), uint(b.DisplayOrder)) })
	for _, o := range shown {
		options = append(options, connector.FieldOption{Value: o.Value, Label: cmp.Or(o.Label, o.Value)})
	}
	return options
}
