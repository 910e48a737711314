package hubspot

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"spokesync/internal/retry"
)

const (
	schemaMaxAge = 10 * time.Minute
	// schemaRecheck is how old a schema may be and still be trusted to refuse a value.
	schemaRecheck = 30 * time.Second
)

// Schema is an object type's properties by name. It is shared: do not change it.
type Schema map[string]Property

// Property is the definition of one property.
type Property struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	Group string `json:"groupName"`
	// Type is string, number, bool, date, datetime or enumeration, among others.
	Type string `json:"type"`
	// FieldType is how HubSpot shows it. An enumeration's checkbox is a multi-select.
	FieldType string   `json:"fieldType"`
	Options   []Option `json:"options,omitempty"`
	// ExternalOptions means that Options is not the whole list, as for owners.
	ExternalOptions bool `json:"externalOptions,omitempty"`
	Unique          bool `json:"hasUniqueValue"`
	ReadOnly        bool `json:"-"`
}

// Option is one value of an enumeration.
type Option struct {
	Value        string `json:"value"`
	Label        string `json:"label"`
	DisplayOrder int    `json:"displayOrder"`
	// Hidden is set on an option that HubSpot still takes, but no longer offers.
	Hidden bool `json:"hidden,omitempty"`
}

// IsYesNo reports whether the property is a single checkbox.
func (p Property) IsYesNo() bool { return p.Type == "bool" || p.FieldType == "booleancheckbox" }

// IsMultiSelect reports whether the property holds a set of its options.
func (p Property) IsMultiSelect() bool { return p.Type == "enumeration" && p.FieldType == "checkbox" }

type schemaKey struct {
	connector, objectType string
	portalID              int64
}

type cachedSchema struct {
	// lock is held through a fetch, so that concurrent callers share it.
	lock      chan struct{}
	schema    Schema
	fetchedAt time.Time
}

// lockSchema returns an object type's cache entry, locked. The caller must unlock it.
func (c *Client) lockSchema(ctx context.Context, objectType string) (*cachedSchema, error) {
	entry, _ := c.accounts.schemas.LoadOrStore(schemaKey{c.connector, objectType, c.portalID}, &cachedSchema{lock: make(chan struct{}, 1)})
	cached := entry.(*cachedSchema)
	select {
	case cached.lock <- struct{}{}:
		return cached, nil
	case <-ctx.Done():
		return nil, retry.Wait(retry.CodeOutOfTime, 0)
	}
}

func (cached *cachedSchema) unlock() { <-cached.lock }

// Schema returns an object type's properties, as of at most ten minutes ago.
func (c *Client) Schema(ctx context.Context, objectType string) (Schema, error) {
	return c.FreshSchema(ctx, objectType, schemaMaxAge)
}

// FreshSchema returns an object type's properties, as of less than maxAge ago.
func (c *Client) FreshSchema(ctx context.Context, objectType string, maxAge time.Duration) (Schema, error) {
	type wireProperty struct {
		Property
		Calculated bool `json:"calculated"`
		Metadata   struct {
			ReadOnly bool `json:"readOnlyValue"`
		} `json:"modificationMetadata"`
	}
	cached, err := c.lockSchema(ctx, objectType)
	if err != nil {
		return nil, err
	}
	defer cached.unlock()
	if time.Since(cached.fetchedAt) < maxAge {
		return cached.schema, nil
	}
	found, call, refused := ask[page[wireProperty]](ctx, c, request{
		operation: "properties.read", method: http.MethodGet, path: c.path(propertyRoutes, objectType), scopes: "crm.schemas." + objectType + ".read",
	})
	if refused != nil {
		return nil, refused.fault
	}
	if len(found.Results) == 0 {
		// Every type has properties, so this answer is wrong. Trusting it would fail every
		// write with "no such property", which is fatal and opens breakers.
		return nil, unansweredRow(call)
	}
	schema := make(Schema, len(found.Results))
	for _, w := range found.Results {
		w.ReadOnly = w.Metadata.ReadOnly || w.Calculated
		schema[w.Name] = w.Property
	}
	cached.schema, cached.fetchedAt = schema, time.Now()
	return schema, nil
}

// Encode puts a record's values in HubSpot's form. Before it refuses one, it
// makes sure that the property or option was not added a moment ago.
func (c *Client) Encode(ctx context.Context, objectType string, values map[string]string) (encoded map[string]string, fault *retry.Fault) {
	if len(values) == 0 {
		return map[string]string{}, nil
	}
	for _, maxAge := range []time.Duration{schemaMaxAge, schemaRecheck} {
		schema, err := c.FreshSchema(ctx, objectType, maxAge)
		if err != nil {
			return nil, retry.FaultOf(err)
		}
		encoded, fault = schema.encodeAll(values)
		if fault == nil {
			break
		}
	}
	return encoded, fault
}

func (s Schema) encodeAll(values map[string]string) (map[string]string, *retry.Fault) {
	encoded := make(map[string]string, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		var fault *retry.Fault
		if encoded[name], fault = s.Encode(name, values[name]); fault != nil {
			return nil, fault
		}
	}
	return encoded, nil
}

// CreateProperty defines a property. It needs Name, Label, Group, Type and FieldType.
func (c *Client) CreateProperty(ctx context.Context, objectType string, property Property) error {
	cached, err := c.lockSchema(ctx, objectType)
	if err != nil {
		return err
	}
	defer cached.unlock()
	cached.fetchedAt = time.Time{}
	_, _, refused := ask[ignored](ctx, c, request{
		operation: "properties.create", method: http.MethodPost, path: c.path(propertyRoutes, objectType),
		body: property, scopes: "crm.schemas." + objectType + ".write",
	})
	return refused.err()
}
