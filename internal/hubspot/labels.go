package hubspot

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"spokesync/internal/hubspot/budget"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

// CodeLabelNotFound is the fault of an association label that the account does not have.
const CodeLabelNotFound = "label_not_found"

// Label is an association label, in one direction between two object types.
type Label struct {
	Category string `json:"category"`
	TypeID   int    `json:"typeId"`
	Name     string `json:"label"`
}

// Key identifies a label even after it is renamed. Type ids repeat across categories.
func (l Label) Key() string { return l.Category + "/" + strconv.Itoa(l.TypeID) }

// primaryTypes mark the primary company of a contact, a deal and a ticket, in both directions.
var primaryTypes = []int{1, 2, 5, 6, 25, 26}

// IsPrimary reports whether the label marks a primary company, which HubSpot does unasked. Its other
// built-in labels, such as Parent Company, are someone's choice.
func (l Label) IsPrimary() bool {
	return l.Category == "HUBSPOT_DEFINED" && slices.Contains(primaryTypes, l.TypeID)
}

// labelsAmong leaves out the unlabelled type, which has no name.
func labelsAmong(types []Label) []Label {
	return slicex.Filter(types, func(l Label) bool { return l.Name != "" })
}

// Labels lists the labels that a link from one object type to another can have.
func (c *Client) Labels(ctx context.Context, fromType, toType string) (Labels, error) {
	found, call, refused := ask[page[Label]](ctx, c, request{
		operation: "labels.read", method: http.MethodGet, path: c.path(associationRoutes, fromType, toType, "labels"),
		kind: budget.Association, scopes: objectScope(fromType, "read") + " and " + objectScope(toType, "read"),
	})
	if refused == nil && len(found.Results) == 0 {
		return nil, unansweredRow(call) // even two types without labels have the unlabelled one
	}
	return labelsAmong(found.Results), refused.err()
}

// Labels are those of one pair of object types.
type Labels []Label

// Named finds a label by its name, in any letter case. The fault is fatal, since every event would meet it.
func (labels Labels) Named(name string) (Label, *retry.Fault) {
	if i := slices.IndexFunc(labels, func(l Label) bool { return strings.EqualFold(l.Name, strings.TrimSpace(name)) }); i >= 0 {
		return labels[i], nil
	}
	has := "none"
	if len(labels) > 0 {
		has = strings.Join(slicex.Map(labels, func(l Label) string { return strconv.Quote(l.Name) }), ", ")
	}
	return Label{}, &retry.Fault{Class: retry.Fatal, Code: CodeLabelNotFound, Detail: fmt.Sprintf("HubSpot has no label %q for these links; it has %.300s", name, has)}
}

// LabelledPair is two records, and labels of their link.
type LabelledPair struct {
	Pair
	Labels []Label
}

type wireType struct {
	Category string `json:"associationCategory"`
	TypeID   int    `json:"associationTypeId"`
}

func (p LabelledPair) wire() wirePair {
	row := p.Pair.wire()
	row.Types = slicex.Map(p.Labels, func(l Label) wireType { return wireType{l.Category, l.TypeID} })
	return row
}

// SetLabels links records if they are not linked, and gives each link these labels in place of those it had.
func (c *Client) SetLabels(ctx context.Context, fromType, toType string, pairs []LabelledPair) []Result[struct{}] {
	type labelled struct {
		From wireID `json:"fromObjectId"`
		To   wireID `json:"toObjectId"`
	}
	return pairBatch(associateSize, func(ctx context.Context, rows []wirePair) answers[struct{}] {
		answer, call, refused := ask[page[labelled]](ctx, c, c.associationRequest("associations.label", "write", fromType, toType, inputs[wirePair]{rows}, "create"))
		made := slicex.Map(answer.Results, func(l labelled) Pair { return Pair{string(l.From), string(l.To)} })
		return answerPairs(rows, made, answer.Errors, call, refused)
	}).run(ctx, slicex.Map(pairs, LabelledPair.wire))
}

// RemoveLabels takes labels off links, which stay.
func (c *Client) RemoveLabels(ctx context.Context, fromType, toType string, pairs []LabelledPair) []Result[struct{}] {
	return removalBatch(func(ctx context.Context, rows []wirePair) (page[ignored], retry.Call, *refusal) {
		return ask[page[ignored]](ctx, c, c.associationRequest("associations.unlabel", "write", fromType, toType, inputs[wirePair]{rows}, "labels", "archive"))
	}).run(ctx, slicex.Map(pairs, LabelledPair.wire))
}
