package hubspot

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"spokesync/internal/hubspot/budget"
	"spokesync/internal/platform/slicex"
)

const (
	// BrowsePageSize is the most records that Browse reads in one call.
	BrowsePageSize = 100
	// mostBrowsedBytes bounds the properties' names in a URL. HubSpot is reported to answer 414
	// from about 8,000 characters.
	mostBrowsedBytes = 7000
)

// CanBrowse reports whether the names of so many properties fit into one call of Browse.
func CanBrowse(properties []string) bool {
	return len(url.QueryEscape(strings.Join(properties, ","))) <= mostBrowsedBytes
}

// Browse reads one page of all the records of a type. It also returns the cursor after them, which
// is empty at the end. Unlike a search it does not lag behind writes, so it misses no record.
func (c *Client) Browse(ctx context.Context, objectType string, properties []string, cursor string, limit int) ([]Object, string, error) {
	query := url.Values{"properties": {strings.Join(properties, ",")}, "limit": {strconv.Itoa(min(limit, BrowsePageSize))}}
	if cursor != "" {
		query.Set("after", cursor)
	}
	found, _, refused := ask[page[wireObject]](ctx, c, request{
		operation: objectType + ".browse", method: http.MethodGet, path: c.path(objectRoutes, objectType),
		query: query, scopes: objectScope(objectType, "read"),
	})
	return slicex.Map(found.Results, wireObject.object), string(found.Paging.Next.After), refused.err()
}

// Count asks how many records of a type there are. The answer may lag behind writes.
func (c *Client) Count(ctx context.Context, objectType string) (int, error) {
	type body struct {
		Groups     emptyList `json:"filterGroups"`
		Sorts      emptyList `json:"sorts"`
		Properties []string  `json:"properties"`
		Limit      int       `json:"limit"`
		After      string    `json:"after"`
	}
	type results struct {
		Total int `json:"total"`
	}
	found, _, refused := ask[results](ctx, c, request{
		operation: objectType + ".count", method: http.MethodPost, path: c.path(objectRoutes, objectType, "search"),
		body: body{Properties: []string{recordIDProperty}, Limit: 1, After: "0"},
		kind: budget.Search, scopes: objectScope(objectType, "read"),
	})
	return found.Total, refused.err()
}
