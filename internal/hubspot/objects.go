package hubspot

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

const (
	// Contacts is the object type of contacts.
	Contacts = "contacts"
	// BrandsProperty holds the ids of a contact's brands.
	BrandsProperty = "hs_all_assigned_business_unit_ids"

	emailProperty           = "email"
	secondaryEmailsProperty = "hs_additional_emails"
	mergedIDsProperty       = "hs_merged_object_ids"
)

// Object is a CRM record. A property that is unset reads as empty, and one that the account lacks is absent.
type Object struct {
	ID         string
	Properties map[string]string
	UpdatedAt  time.Time
	// Changes is filled only by ReadWithHistory. A property that never had a value has no entry.
	Changes map[string]Change
	// New is set if the call created the record.
	New bool
}

type wireObject struct {
	ID         wireID                        `json:"id"`
	Properties map[string]string             `json:"properties"`
	History    map[string][]wireHistoryEntry `json:"propertiesWithHistory"`
	UpdatedAt  wireTime                      `json:"updatedAt"`
	New        bool                          `json:"new"`
	TraceID    string                        `json:"objectWriteTraceId"`
}

func (w wireObject) object() Object {
	return Object{ID: string(w.ID), Properties: w.Properties, UpdatedAt: w.UpdatedAt.Time, Changes: latestChanges(w.History), New: w.New}
}

// identity is the property that records are named by. The empty one is the record id.
type identity string

// key is equal for values that name one record.
func (by identity) key(value string) string {
	if by == emailProperty {
		return strings.ToLower(strings.TrimSpace(value))
	}
	return value
}

// properties are those that a record's names are read from.
func (by identity) properties() []string {
	switch by {
	case "":
		return []string{mergedIDsProperty}
	case emailProperty:
		return []string{emailProperty, secondaryEmailsProperty}
	default:
		return []string{string(by)}
	}
}

// index returns a function that finds a record's index by the value that was sent for it. It
// also knows a contact's secondary addresses and the ids of records that were merged into it.
// If nothing matches exactly, it ignores letter case.
func (by identity) index(records []wireObject) func(value string) (int, bool) {
	exact, folded := map[string]int{}, map[string]int{}
	for i, record := range records {
		names := []string{record.Properties[string(by)]}
		switch by {
		case "":
			names = append(strings.Split(record.Properties[mergedIDsProperty], ";"), string(record.ID))
		case emailProperty:
			names = append(names, strings.Split(record.Properties[secondaryEmailsProperty], ";")...)
		}
		for _, name := range names {
			exact[by.key(name)], folded[strings.ToLower(name)] = i, i
		}
	}
	return func(value string) (int, bool) {
		i, ok := exact[by.key(value)]
		if !ok {
			i, ok = folded[strings.ToLower(value)]
		}
		return i, ok && value != ""
	}
}

func (c *Client) objectRequest(objectType, action, access string, body any) request {
	return request{
		operation: objectType + "." + action, method: http.MethodPost, path: c.path(objectRoutes, objectType, "batch", action),
		body: body, scopes: objectScope(objectType, access),
	}
}

func objectScope(objectType, access string) string { return "crm.objects." + objectType + "." + access }

// Read finds records by a unique property, or by record id if idProperty is
// empty. One that does not exist has an empty ID and no fault.
func (c *Client) Read(ctx context.Context, objectType, idProperty string, ids, properties []string) []Result[Object] {
	return c.reads(objectType, idProperty, properties, nil).run(ctx, ids)
}

func (c *Client) reads(objectType, idProperty string, properties, withHistory []string) batch[string, Object] {
	type body struct {
		inputs[reference]
		IDProperty  string   `json:"idProperty,omitempty"`
		Properties  []string `json:"properties"`
		WithHistory []string `json:"propertiesWithHistory"`
	}
	by := identity(idProperty)
	properties = slices.Compact(slices.Sorted(slices.Values(append(by.properties(), properties...))))
	return batch[string, Object]{
		size: BatchSize,
		key:  by.key,
		send: func(ctx context.Context, ids []string) answers[Object] {
			ids = slicex.Map(ids, by.key)
			found, call, refused := ask[page[wireObject]](ctx, c, c.objectRequest(objectType, "read", "read", body{inputs: inputs[reference]{references(ids)}, IDProperty: idProperty, Properties: properties, WithHistory: append([]string{}, withHistory...)}))
			a, find := newAnswers[Object](call, refused), by.index(found.Results)
			matched := map[int]bool{}
			for i, id := range ids {
				if j, ok := find(id); ok {
					a.values[i], matched[j] = found.Results[j].object(), true
				}
			}
			a.refuse(len(ids), found.Errors, func(r *refusal, i int) bool {
				return r.names(ids[i]) || r.is(CodeNotFound) && len(r.subjects) == 0 && len(matched) == len(found.Results)
			})
			pairUnmatched(&a, len(ids), found.Results, matched)
			return a
		},
		blames: (*refusal).names,
		adjust: ignoreNotFound[string, Object],
	}
}

// pairUnmatched deals with records that came back under no name that was sent, as happens
// after a merge. If there is one such record and one row without an answer, they belong
// together. Otherwise the open rows get a refusal that has them sent again in smaller
// calls. That is harmless for any call but a create, which does not use this function.
func pairUnmatched(a *answers[Object], n int, records []wireObject, matched map[int]bool) {
	open := a.open(n)
	for j, record := range records {
		if matched[j] {
			continue
		}
		if len(open) == 1 && len(records)-len(matched) == 1 {
			a.values[open[0]] = record.object()
		} else {
			a.rest = &refusal{fault: unansweredRow(a.call), blame: onValues}
		}
	}
}

// Archive deletes records, restorably. One that does not exist is no fault.
func (c *Client) Archive(ctx context.Context, objectType string, ids []string) []Result[struct{}] {
	return batch[string, struct{}]{
		size: BatchSize,
		key:  itself,
		send: func(ctx context.Context, ids []string) answers[struct{}] {
			partial, call, refused := ask[page[ignored]](ctx, c, c.objectRequest(objectType, "archive", "write", inputs[reference]{references(ids)}))
			return answerRemovals(len(ids), partial.Errors, call, refused, func(r *refusal, i int) bool { return r.names(ids[i]) })
		},
		blames: (*refusal).names,
		adjust: ignoreNotFound[string, struct{}],
	}.run(ctx, ids)
}

// answerRemovals reads the answer to a call that removes things, which lists no results. A row has
// succeeded if the answer is empty, or if it has errors and all of them are about other rows.
func answerRemovals(n int, errs []apiError, call retry.Call, refused *refusal, names func(r *refusal, row int) bool) answers[struct{}] {
	a := newAnswers[struct{}](call, refused)
	a.refuse(n, errs, names)
	for _, i := range a.open(n) {
		if a.rest == nil && (call.Status == http.StatusNoContent || len(errs) > 0) {
			a.values[i] = struct{}{}
		}
	}
	return a
}

// Erase deletes a contact for good, and HubSpot then refuses its address. One
// that does not exist is no error.
func (c *Client) Erase(ctx context.Context, idOrEmail string) error {
	body := map[string]string{"objectId": idOrEmail}
	if strings.Contains(idOrEmail, "@") {
		body["idProperty"] = emailProperty
	}
	_, _, refused := ask[ignored](ctx, c, request{
		operation: "contacts.erase", method: http.MethodPost, path: c.path(objectRoutes, Contacts, "gdpr-delete"),
		body: body, scopes: objectScope(Contacts, "write"), missing: errNoRecord,
	})
	if refused.is(CodeNotFound) {
		return nil
	}
	return refused.err()
}

// ListObjects reads one page of a type's records. It returns the cursor to pass as after for
// the next page, which is empty at the end.
func (c *Client) ListObjects(ctx context.Context, objectType, after string, properties []string) (objects []Object, next string, err error) {
	query := url.Values{"limit": {itoa(BatchSize)}, "properties": {cmp.Or(strings.Join(properties, ","), "hs_object_id")}}
	if after != "" {
		query.Set("after", after)
	}
	found, _, refused := ask[page[wireObject]](ctx, c, request{
		operation: objectType + ".list", method: http.MethodGet, path: c.path(objectRoutes, objectType),
		query: query, scopes: objectScope(objectType, "read"),
	})
	return slicex.Map(found.Results, wireObject.object), string(found.Paging.Next.After), refused.err()
}
