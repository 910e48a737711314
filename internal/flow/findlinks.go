package flow

import (
	"context"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
)

// linkQuery asks for the records of one entity that a found record is linked to.
type linkQuery struct {
	*lookup
	entity *config.Entity
}

// findLinked reads the links that find steps ask for.
func (p *pass) findLinked(ctx context.Context, lookups []*lookup) {
	var queries []linkQuery
	for _, lo := range lookups {
		lo.linked = map[string][]string{}
		for _, name := range slicex.Union(lo.step.Links) {
			e, _ := lo.job.config.Entity(name)
			queries = append(queries, linkQuery{lo, e})
		}
	}
	for _, same := range slicex.Group(queries, func(q linkQuery) recordName { return nameOf(q.entity, "") }) {
		p.answerLinkQueries(ctx, same)
	}
}

// answerLinkQueries reads links to one kind of record, and then those records' identities. A record that has
// no identity is left out, since no step could name it.
func (p *pass) answerLinkQueries(ctx context.Context, queries []linkQuery) {
	from, to := queries[0].lookup.entity, queries[0].entity
	var ends []*lookup
	var owners []linkQuery
	for i, r := range p.client.Associations(ctx, from.Type(), to.Type(), slicex.Map(queries, func(q linkQuery) string { return q.found.id })) {
		q := queries[i]
		q.noteCall(r.Call, r.Fault)
		if len(r.Value) > maxItems {
			q.noteCall(r.Call, permanent(CodeTooManyItems, "step %s: the record has more than %d links to %s", q.step.ID, maxItems, q.entity.Name))
			continue
		}
		for _, link := range primaryFirst(r.Value) {
			ends, owners = append(ends, &lookup{target: q.target, identity: link.To}), append(owners, q)
		}
	}
	p.newLocator(to, nil, nil).read(ctx, ends, config.RecordIDProperty, func(end *lookup) string { return end.identity })
	p.traceContacts(ctx, to, ends)
	for i, end := range ends {
		if name := owners[i].entity.Name; end.found != nil && end.found.held[to.Identity.Property] != "" {
			end.linked[name] = append(end.linked[name], end.found.held[to.Identity.Property])
		}
	}
}

// primaryFirst puts a primary company before the others, so that a flow can take the first.
func primaryFirst(links []hubspot.Link) []hubspot.Link {
	primary, others := slicex.Partition(links, func(l hubspot.Link) bool { return slices.ContainsFunc(l.Labels, hubspot.Label.IsPrimary) })
	return append(primary, others...)
}
