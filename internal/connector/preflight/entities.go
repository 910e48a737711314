package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
	"spokesync/internal/retry"
)

// entities checks the entities and properties that enabled flows use. It ignores disabled
// flows, so that a config which switches a broken flow off can always be published.
func (c *check) entities(ctx context.Context) {
	schemas := map[string]hubspot.Schema{}
	checked := map[string]bool{}
	for path, step := range c.cfg.EnabledSteps() {
		for _, name := range append([]string{step.Entity, step.To}, step.Links...) {
			e, known := c.cfg.Entity(name)
			if !known || e.Type() == "" {
				continue
			}
			schema, asked := schemas[e.Type()]
			if !asked {
				schema = c.objectType(ctx, e)
				schemas[e.Type()] = schema
			}
			if schema == nil {
				continue
			}
			if !checked[name] {
				checked[name] = true
				c.entity(schema, e)
			}
			if name == step.Entity {
				c.properties(schema, path, step.Fields, "properties", step.Properties)
			}
		}
		c.label(ctx, path, step)
	}
}

// label checks that the account has a step's association label.
func (c *check) label(ctx context.Context, path string, step *config.Step) {
	from, hasFrom := c.cfg.Entity(step.Entity)
	to, hasTo := c.cfg.Entity(step.To)
	if step.Label == "" || !hasFrom || !hasTo || c.stopped {
		return
	}
	labels, err := c.client.Labels(ctx, from.Type(), to.Type())
	if _, fault := labels.Named(step.Label); c.checkCall(err) && fault != nil {
		c.faults.Add(path+".label", fault.Detail+". Labels are made in HubSpot's settings, and need Professional or Enterprise")
	}
}

// objectType returns the schema of an entity's records, and makes sure that they can be read.
func (c *check) objectType(ctx context.Context, e *config.Entity) hubspot.Schema {
	if c.stopped {
		return nil
	}
	schema, err := c.client.FreshSchema(ctx, e.Type(), 0)
	if fault := retry.FaultOf(err); fault != nil && fault.Code == hubspot.CodeRouteNotFound {
		c.faults.Add(c.cfg.EntityPath(e.Name)+".object_type", fmt.Sprintf("HubSpot has no object type %s", e.ObjectType))
	} else if c.checkCall(err) {
		c.probe(ctx, e.Type(), "", "1")
	}
	return schema
}

func (c *check) entity(schema hubspot.Schema, e *config.Entity) {
	path, name := c.cfg.EntityPath(e.Name), e.Identity.Property
	// HubSpot finds records by these two, whatever the schema says of them.
	builtIn := name == config.RecordIDProperty || name == config.EmailProperty && e.Type() == config.Contacts
	switch property, exists := schema[name]; {
	case !builtIn && !exists:
		c.faults.Add(path+".identity.property", fmt.Sprintf("HubSpot has no property %s on %s: create it as single-line text that requires unique values", name, e.Type()))
	case !builtIn && !property.Unique:
		c.faults.Add(path+".identity.property", fmt.Sprintf("the property %s does not require unique values, and HubSpot cannot change that: create one that does", name))
	}
	c.properties(schema, path, e.Fields, "identity_guard", e.IdentityGuard)
	for i, name := range e.Match {
		if p := schema[name]; p.Type == "date" || p.Type == "datetime" || p.IsMultiSelect() {
			c.faults.Add(fmt.Sprintf("%s.match[%d]", path, i), "records cannot be matched by a date or a multi-select: name a property of text, a number or one option")
		}
	}
}

// properties checks those that are written, and a list of others that are only read.
func (c *check) properties(schema hubspot.Schema, path string, written map[string]config.Expression, list string, read []string) {
	for name := range written {
		c.checkWritable(schema, path+".fields."+name, name, "")
	}
	for i, name := range read {
		if _, exists := schema[name]; !exists {
			nearest := config.Nearest(name, slices.Collect(maps.Keys(schema)))
			c.faults.Add(fmt.Sprintf("%s.%s[%d]", path, list, i), fmt.Sprintf("HubSpot has no property %s; the nearest is %s", name, nearest))
		}
	}
}
