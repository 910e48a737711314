package setup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/hubspot"
	"spokesync/internal/problem"
	"spokesync/internal/retry"
)

// propertiesMaxAge lets a property that was just added show soon, and spares HubSpot a call for each preview.
const propertiesMaxAge = 30 * time.Second

// AccountProperty is the definition of a property in the HubSpot account.
type AccountProperty struct {
	hubspot.Property
	IsReadOnly bool `json:"readOnly"`
}

// AccountProperties are those of one object type, by name.
type AccountProperties struct {
	Items []AccountProperty `json:"items"`
}

// Schema returns the properties in the form that checks and encodes values.
func (all AccountProperties) Schema() hubspot.Schema {
	schema := hubspot.Schema{}
	for _, p := range all.Items {
		p.ReadOnly = p.IsReadOnly
		schema[p.Name] = p.Property
	}
	return schema
}

// Properties lists an object type's properties in the account of the active config.
func (s *Service) Properties(ctx context.Context, conn *connector.Connector, objectType string) (all AccountProperties, _ error) {
	cfg, err := connector.GetConfig(ctx, s.Accounts.Store, conn.ID, conn.Version)
	if err != nil {
		return all, fmt.Errorf("read the active config: %w", err)
	}
	schema, err := s.Accounts.Client(conn, cfg).FreshSchema(ctx, config.NormalType(objectType), propertiesMaxAge)
	if fault := retry.FaultOf(err); fault != nil {
		kind := problem.Unprocessable
		if fault.IsTemporary() {
			kind = problem.Unavailable
		}
		return all, problem.New(kind, "properties_unread", fmt.Sprintf("HubSpot did not list the properties of %s (%s).", objectType, fault.Code))
	}
	for _, name := range slices.Sorted(maps.Keys(schema)) {
		all.Items = append(all.Items, AccountProperty{Property: schema[name], IsReadOnly: schema[name].ReadOnly})
	}
	return all, nil
}
