package flow

import (
	"context"

	"spokesync/internal/event"
	"spokesync/internal/platform/slicex"
)

// maxResultBytes limits what one find keeps for later steps.
const maxResultBytes = 64 << 10

// findResult is what later steps read of a find.
type findResult struct {
	Found      bool              `json:"found"`
	ID         string            `json:"id"`
	Properties map[string]string `json:"properties"`
	// Links has the identities of the linked records, by the name of their entity.
	Links map[string][]string `json:"links,omitempty"`
}

// find performs find steps: it reads records for later steps to use. Finding none is a
// success.
func (p *pass) find(ctx context.Context, targets []*target) {
	lookups := ownLookups(targets)
	p.locate(ctx, targets[0].entity, lookups, propertiesOf(targets))
	p.tracePeople(ctx, lookups)
	p.findLinked(ctx, slicex.Filter(lookups, func(lo *lookup) bool { return lo.isOpen() && lo.found.id != "" }))
	for _, lo := range lookups {
		if lo.isOpen() {
			lo.setFindResult(lo.found)
		}
	}
}

// setFindResult ends a find with a record as its result. The record has no id if none was
// found.
func (t *target) setFindResult(r *record) {
	properties := map[string]string{}
	for _, name := range append(propertiesOf([]*target{t}), t.entity.Identity.Property) {
		if value := r.held[name]; value != "" {
			properties[name] = value
		}
	}
	links := map[string][]string{}
	for _, name := range t.step.Links {
		links[name] = append([]string{}, t.linked[name]...)
	}
	result := encodeJSON(findResult{Found: r.id != "", ID: r.id, Properties: properties, Links: links})
	if len(result) > maxResultBytes {
		t.fault = permanent(CodeResultTooLarge, "step %s found more than %d KB: read fewer properties or links", t.step.ID, maxResultBytes>>10)
		return
	}
	t.Status, t.Record, t.Result = event.Success, r.id, result
}
