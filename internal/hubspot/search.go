package hubspot

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"spokesync/internal/hubspot/budget"
	"spokesync/internal/platform/slicex"
)

const (
	// MostAlternatives is how many filters a Search may have in AnyOf.
	MostAlternatives = 5
	// MostValues is how many values OneOf takes.
	MostValues = 100

	searchPageSize   = 200
	recordIDProperty = "hs_object_id"
)

// Filter is one condition of a search.
type Filter struct {
	Property string   `json:"propertyName"`
	Operator string   `json:"operator"`
	Value    string   `json:"value,omitempty"`
	Values   []string `json:"values,omitempty"`
}

// Equal picks the records on which a property has a value.
func Equal(property, value string) Filter {
	return Filter{Property: property, Operator: "EQ", Value: value}
}

// OneOf picks the records on which a property has one of up to MostValues values. HubSpot finds
// text only if it is given in lower case.
func OneOf(property string, values []string) Filter {
	return Filter{Property: property, Operator: "IN", Values: values}
}

// Lacking picks the records on which a property is not set.
func Lacking(property string) Filter { return Filter{Property: property, Operator: "NOT_HAS_PROPERTY"} }

// ModifiedSince picks the contacts that have changed at or after a time.
func ModifiedSince(at time.Time) Filter {
	return Filter{Property: "lastmodifieddate", Operator: "GTE", Value: itoa(at.UnixMilli())}
}

// Having picks the records on which a property is set.
func Having(property string) Filter { return Filter{Property: property, Operator: "HAS_PROPERTY"} }

// Ticked picks the records on which a property is true.
func Ticked(property string) Filter { return Equal(property, "true") }

// Search asks for the records that pass all of Always and, if it has any, at least one of AnyOf.
type Search struct {
	// Always has five filters at most, and fewer beside AnyOf: HubSpot takes six in a group and 18 in
	// all, and paging adds one to each group.
	Always []Filter
	AnyOf  []Filter
	// Properties must be few: HubSpot refuses a search of over 3,000 characters.
	Properties []string
	// After is the Next of the page before, or empty.
	After string
}

// SearchPage is up to 200 records, in the order of their ids.
type SearchPage struct {
	Records []Object
	// Total counts the matches of this page and all later ones.
	Total int
	// Next is empty at the end.
	Next string
}

// Search reads one page of a search. What it returns may lag behind writes.
// It pages by record id, since HubSpot's own paging ends at 10,000 results.
func (c *Client) Search(ctx context.Context, objectType string, search Search) (SearchPage, error) {
	type group struct {
		Filters []Filter `json:"filters"`
	}
	type order struct {
		Property  string `json:"propertyName"`
		Direction string `json:"direction"`
	}
	type body struct {
		Groups     []group  `json:"filterGroups"`
		Sorts      []order  `json:"sorts"`
		Properties []string `json:"properties"`
		Limit      int      `json:"limit"`
		After      string   `json:"after"`
	}
	type results struct {
		page[wireObject]
		Total int `json:"total"`
	}
	shared := append(slices.Clone(search.Always), Filter{Property: recordIDProperty, Operator: "GT", Value: cmp.Or(search.After, "0")})
	groups := []group{{shared}}
	if len(search.AnyOf) > 0 {
		groups = slicex.Map(search.AnyOf, func(f Filter) group { return group{append(slices.Clone(shared), f)} })
	}
	found, _, refused := ask[results](ctx, c, request{
		operation: objectType + ".search", method: http.MethodPost, path: c.path(objectRoutes, objectType, "search"),
		body: body{Groups: groups, Sorts: []order{{recordIDProperty, "ASCENDING"}}, Properties: search.Properties, Limit: searchPageSize, After: "0"},
		kind: budget.Search, scopes: objectScope(objectType, "read"),
	})
	result := SearchPage{Records: slicex.Map(found.Results, wireObject.object), Total: found.Total}
	if n := len(result.Records); n > 0 && found.Paging.Next.After != "" {
		result.Next = result.Records[n-1].ID
	}
	return result, refused.err()
}
