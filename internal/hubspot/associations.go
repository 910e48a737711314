package hubspot

import (
	"context"
	"net/http"
	"slices"

	"spokesync/internal/hubspot/budget"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

// The most rows in one call.
const (
	associateSize    = 2000
	associationsSize = 1000
	unlinkSize       = 100
)

// Pair is two record ids.
type Pair struct {
	From, To string
}

func (c *Client) associationRequest(operation, access, fromType, toType string, body any, action ...string) request {
	return request{
		operation: operation, method: http.MethodPost, path: c.path(associationRoutes, append([]string{fromType, toType, "batch"}, action...)...),
		body: body, kind: budget.Association, scopes: objectScope(fromType, access) + " and " + objectScope(toType, access),
	}
}

// Link is a record's link to the record To.
type Link struct {
	To string
	// Labels leaves out the unlabelled type, which every link has.
	Labels []Label
}

// wirePair is a row of the calls that change links.
type wirePair struct {
	From  reference  `json:"from"`
	To    reference  `json:"to"`
	Types []wireType `json:"types,omitempty"`
}

func (p Pair) wire() wirePair {
	return wirePair{From: reference{wireID(p.From)}, To: reference{wireID(p.To)}}
}

func (p wirePair) pair() Pair { return Pair{string(p.From.ID), string(p.To.ID)} }

func blamesPair(r *refusal, p wirePair) bool {
	mentioned := digits.FindAllString(r.text, -1)
	return slices.ContainsFunc([]string{string(p.From.ID), string(p.To.ID)}, func(id string) bool { return r.names(id) || slices.Contains(mentioned, id) })
}

// pairBatch describes a call that changes links.
func pairBatch(size int, send func(context.Context, []wirePair) answers[struct{}]) batch[wirePair, struct{}] {
	return batch[wirePair, struct{}]{size: size, send: send, blames: blamesPair, key: func(p wirePair) string { return string(p.From.ID + " " + p.To.ID) }}
}

// answerPairs gives success to the rows that an answer lists as made, and its errors to those that they name.
func answerPairs(rows []wirePair, made []Pair, errs []apiError, call retry.Call, refused *refusal) answers[struct{}] {
	a := newAnswers[struct{}](call, refused)
	for i, row := range rows {
		if slices.Contains(made, row.pair()) {
			a.values[i] = struct{}{}
		}
	}
	a.refuse(len(rows), errs, func(r *refusal, i int) bool { return blamesPair(r, rows[i]) })
	return a
}

// Associate links records by their default association. Linking twice is harmless.
func (c *Client) Associate(ctx context.Context, fromType, toType string, pairs []Pair) []Result[struct{}] {
	return pairBatch(associateSize, func(ctx context.Context, rows []wirePair) answers[struct{}] {
		made, call, refused := ask[page[wirePair]](ctx, c, c.associationRequest("associations.create", "write", fromType, toType, inputs[wirePair]{rows}, "associate", "default"))
		return answerPairs(rows, slicex.Map(made.Results, wirePair.pair), made.Errors, call, refused)
	}).run(ctx, slicex.Map(pairs, Pair.wire))
}

// Unlink removes links, with all their labels. One that does not exist is no fault.
func (c *Client) Unlink(ctx context.Context, fromType, toType string, pairs []Pair) []Result[struct{}] {
	type row struct {
		From reference   `json:"from"`
		To   []reference `json:"to"`
	}
	return removalBatch(func(ctx context.Context, rows []wirePair) (page[ignored], retry.Call, *refusal) {
		var merged []row
		for _, p := range rows {
			i := slices.IndexFunc(merged, func(r row) bool { return r.From == p.From })
			if i < 0 {
				i, merged = len(merged), append(merged, row{From: p.From})
			}
			merged[i].To = append(merged[i].To, p.To)
		}
		return ask[page[ignored]](ctx, c, c.associationRequest("associations.archive", "write", fromType, toType, inputs[row]{merged}, "archive"))
	}).run(ctx, slicex.Map(pairs, Pair.wire))
}

// removalBatch describes a call that removes links or labels, whose answer lists only its failures.
func removalBatch(remove func(context.Context, []wirePair) (page[ignored], retry.Call, *refusal)) batch[wirePair, struct{}] {
	b := pairBatch(unlinkSize, func(ctx context.Context, rows []wirePair) answers[struct{}] {
		partial, call, refused := remove(ctx, rows)
		return answerRemovals(len(rows), partial.Errors, call, refused, func(r *refusal, i int) bool { return blamesPair(r, rows[i]) })
	})
	b.adjust = ignoreNotFound[wirePair, struct{}]
	return b
}

// Associations reads each record's links.
func (c *Client) Associations(ctx context.Context, fromType, toType string, ids []string) []Result[[]Link] {
	type cursor struct {
		ID    wireID `json:"id"`
		After wireID `json:"after,omitempty"`
	}
	type linked struct {
		From reference `json:"from"`
		To   []struct {
			ID    wireID  `json:"toObjectId"`
			Types []Label `json:"associationTypes"`
		} `json:"to"`
		Paging paging `json:"paging"`
	}
	send := func(ctx context.Context, ids []string) answers[[]Link] {
		values := map[int][]Link{}
		for cursors := slicex.Map(ids, func(id string) cursor { return cursor{ID: wireID(id)} }); ; {
			found, call, refused := ask[page[linked]](ctx, c, c.associationRequest("associations.read", "read", fromType, toType, inputs[cursor]{cursors}, "read"))
			a := newAnswers[[]Link](call, refused)
			if refused != nil {
				return a
			}
			cursors = nil
			for _, l := range found.Results {
				i := slices.Index(ids, string(l.From.ID))
				values[i] = slices.Grow(values[i], len(l.To))
				for _, to := range l.To {
					values[i] = append(values[i], Link{string(to.ID), labelsAmong(to.Types)})
				}
				if after := l.Paging.Next.After; after != "" {
					cursors = append(cursors, cursor{l.From.ID, after})
				}
			}
			// HubSpot reports a record without links as an error.
			for _, e := range found.Errors {
				for _, id := range e.context("fromObjectId", "ids") {
					if i := slices.Index(ids, id); e.Category == "OBJECT_NOT_FOUND" && values[i] == nil {
						values[i] = nil // adds the key, so that the row counts as answered
					}
				}
			}
			if len(cursors) == 0 {
				a.values = values
				return a
			}
		}
	}
	return batch[string, []Link]{size: associationsSize, key: itself, send: send, blames: (*refusal).names}.run(ctx, ids)
}
