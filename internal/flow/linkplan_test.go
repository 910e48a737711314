package flow

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/hubspot"
	"spokesync/internal/store"
)

func TestOnlyPrimaryIsALabelThatNobodyChose(t *testing.T) {
	primary := hubspot.Label{Category: "HUBSPOT_DEFINED", TypeID: 1, Name: "Primary"}
	child := hubspot.Label{Category: "HUBSPOT_DEFINED", TypeID: 13, Name: "Child Company"}
	ours := &store.Links{Made: []string{"1", "2"}, Kinds: map[string]store.LinkKind{"no": {Named: []string{"1", "2"}}}}
	plan := newLinkPlan(heldLinks{"1": {child}, "2": {primary}}, ours)
	assert.Equal(t, []string{"2"}, plan.grant(linkWish{kind: "no", replace: true}))

	links := primaryFirst([]hubspot.Link{{To: "1", Labels: []hubspot.Label{child}}, {To: "2", Labels: []hubspot.Label{primary}}})
	assert.Equal(t, "2", links[0].To)
}
