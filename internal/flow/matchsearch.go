package flow

import (
	"context"
	"slices"

	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

const (
	// searchValueBytes leaves room for the rest of a search in HubSpot's 3,000 characters.
	searchValueBytes = 1800
	// mostCandidates is how many records of each sort are kept for a claim. Two show that a match is
	// ambiguous, and the others allow for what search has not yet seen change.
	mostCandidates = 5
)

// searchCandidates asks HubSpot's search about claims that match by the same properties, many in one call.
func (w *writeGroup) searchCandidates(ctx context.Context, claims []*claim) {
	for len(claims) > 0 {
		n, size := 1, claims[0].valueBytes()
		for n < min(len(claims), hubspot.MostValues) && size+claims[n].valueBytes() <= searchValueBytes {
			n, size = n+1, size+claims[n].valueBytes()
		}
		w.searchPages(ctx, claims[:n])
		claims = claims[n:]
	}
}

func (c *claim) valueBytes() int {
	return len(encodeJSON(slicex.Map(c.first().entity.Match, func(name string) string { return c.first().values[name] })))
}

// searchPages stops asking about a claim once it has enough candidates, so that a value which
// thousands of records have does not cost a call for each page of them.
func (w *writeGroup) searchPages(ctx context.Context, claims []*claim) {
	by, match := w.entity.Identity.Property, claims[0].first().entity.Match
	for after := ""; len(claims) > 0; {
		search := hubspot.Search{Properties: append(slices.Clone(match), by), After: after}
		for _, name := range match {
			search.Always = append(search.Always, hubspot.OneOf(name, slicex.Map(claims, func(c *claim) string { return searchValue(w.schema[name], c.first().values[name]) })))
		}
		page, err := w.client.Search(ctx, w.entity.Type(), search)
		fault := retry.FaultOf(err)
		for _, c := range claims {
			c.noteCall(retry.Call{}, fault)
			c.addCandidates(w.schema, page.Records)
		}
		if page.Next == "" || err != nil {
			return
		}
		after, claims = page.Next, slicex.Filter(claims, func(c *claim) bool { return len(c.free) < mostCandidates })
	}
}

// searchValue spells a value as search wants it: text in lower case, and an option exactly.
func searchValue(p hubspot.Property, value string) string {
	if p.Type == "enumeration" {
		return value
	}
	return plainText(value)
}

func (c *claim) addCandidates(schema hubspot.Schema, found []hubspot.Object) {
	for _, o := range slicex.Filter(found, func(o hubspot.Object) bool { return c.first().matches(schema, o.Properties) }) {
		list := &c.free
		if o.Properties[c.first().entity.Identity.Property] != "" {
			list = &c.taken
		}
		if len(*list) < mostCandidates {
			*list = append(*list, o.ID)
		}
	}
}
