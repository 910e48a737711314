package connector

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"spokesync/internal/platform"
	"spokesync/internal/store"
)

// Control is how a form asks for a field.
type Control string

// The controls. Those that are an input's type in HTML have its name.
const (
	ControlText       Control = "text"
	ControlPhone      Control = "tel"
	ControlNumber     Control = "number"
	ControlDate       Control = "date"
	ControlTextArea   Control = "textarea"
	ControlYesNo      Control = "yesno"
	ControlSelect     Control = "select"
	ControlRadio      Control = "radio"
	ControlCheckboxes Control = "checkbox"
)

// Field is what the hosted form knows of a contact property. Ingest does not call HubSpot, so
// these are stored: at each publish, and again each hour.
type Field struct {
	Label   string        `json:"label,omitempty"`
	Control Control       `json:"control"`
	Options []FieldOption `json:"options,omitempty"`
}

// FieldOption is one of the values that a field offers.
type FieldOption struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

type storedFields struct {
	Connector string           `json:"connector"`
	Fields    map[string]Field `json:"fields"`
}

func fieldsKey(connector string) platform.Key {
	return platform.Key{Partition: store.JoinKey("fields", connector), Sort: "fields"}
}

var fields = store.Codec[storedFields]{
	Place:    func(f *storedFields) platform.Item { return platform.Item{Key: fieldsKey(f.Connector)} },
	Compress: true,
}

// GetFields reads the fields of a connector's brands, by name. There are none until they are first saved.
func GetFields(ctx context.Context, s *store.Store, connector string) (map[string]Field, error) {
	stored, err := fields.Get(ctx, s, fieldsKey(connector))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the form fields of connector %s: %w", connector, err)
	}
	return stored.Fields, nil
}

// SaveFields stores the fields of a connector's brands, if they have changed.
func SaveFields(ctx context.Context, s *store.Store, connector string, byName map[string]Field) error {
	stored, err := GetFields(ctx, s, connector)
	if err != nil || reflect.DeepEqual(stored, byName) {
		return err
	}
	if err := s.Commit(ctx, fields.Put(&storedFields{Connector: connector, Fields: byName})); err != nil {
		return fmt.Errorf("save the form fields of connector %s: %w", connector, err)
	}
	return nil
}
