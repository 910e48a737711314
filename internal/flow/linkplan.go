package flow

import (
	"maps"
	"slices"

	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// maxOwnLinks is how many of a record's links are remembered as ours, which bounds its item. Older
// ones then count as a person's, and stay.
const maxOwnLinks = 2 * maxItems

// heldLinks is one record's links to one object type: the labels of each, by the other record's id.
type heldLinks map[string][]hubspot.Label

func (h heldLinks) has(id string) bool {
	_, linked := h[id]
	return linked
}

func (h heldLinks) hasLabel(id string, label hubspot.Label) bool {
	return slices.ContainsFunc(h[id], func(l hubspot.Label) bool { return l.Key() == label.Key() })
}

// linkWish is what one step wants of a record's links.
type linkWish struct {
	// kind tells these links from those of steps with another label or identity property.
	kind string
	// label is nil for plain links.
	label *hubspot.Label
	// ids are HubSpot's, of the records to link to.
	ids     []string
	replace bool
}

// linkPlan works out what one record's links are to be, without I/O. It takes wishes one after another.
type linkPlan struct {
	before, after heldLinks
	// owned says which of the links in after are ours.
	owned store.Links
}

func newLinkPlan(held heldLinks, owned *store.Links) *linkPlan {
	p := &linkPlan{before: held, after: heldLinks{}, owned: *owned}
	maps.Copy(p.after, held)
	p.owned.Kinds = map[string]store.LinkKind{}
	maps.Copy(p.owned.Kinds, owned.Kinds)
	return p
}

// grant applies a wish, and returns the ids whose link or label it takes away.
func (p *linkPlan) grant(w linkWish) (dropped []string) {
	kind := p.owned.Kinds[w.kind]
	for _, id := range w.ids {
		if labelled := p.add(id, w.label); labelled || slices.Contains(p.owned.Made, id) {
			kind.Named = withID(kind.Named, id)
		}
	}
	if w.replace {
		kind.Named, dropped = slicex.Partition(kind.Named, func(id string) bool { return slices.Contains(w.ids, id) })
	}
	p.owned.Kinds[w.kind] = kind
	return slicex.Filter(dropped, func(id string) bool { return p.drop(id, w.label) })
}

// add makes a link if it is missing, and reports whether it had to add the label.
func (p *linkPlan) add(id string, label *hubspot.Label) (labelled bool) {
	if !p.after.has(id) {
		p.after[id], p.owned.Made = nil, withID(p.owned.Made, id)
	}
	if label == nil || p.after.hasLabel(id, *label) {
		return false
	}
	p.after[id] = append(slices.Clone(p.after[id]), *label)
	return true
}

// drop takes our label off a link, and removes the link if it is ours and serves nobody else. It
// reports whether it changed anything.
func (p *linkPlan) drop(id string, label *hubspot.Label) (changed bool) {
	if label != nil && p.after.hasLabel(id, *label) {
		p.after[id], changed = slicex.Filter(p.after[id], func(l hubspot.Label) bool { return l.Key() != label.Key() }), true
	}
	if !slices.Contains(p.owned.Made, id) || p.isNamed(id) {
		return changed
	}
	p.owned.Made = slicex.Filter(p.owned.Made, func(other string) bool { return other != id })
	// Someone who has labelled our link wants it. HubSpot sets Primary unasked, so that does not count.
	if !p.after.has(id) || slices.ContainsFunc(p.after[id], func(l hubspot.Label) bool { return !l.IsPrimary() }) {
		return changed
	}
	delete(p.after, id)
	return true
}

func (p *linkPlan) isNamed(id string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.owned.Kinds)), func(k store.LinkKind) bool { return slices.Contains(k.Named, id) })
}

// changesAny reports whether the plan needs a call.
func (p *linkPlan) changesAny() bool { return !maps.EqualFunc(p.before, p.after, slices.Equal) }

// ids lists the records that are linked before or after.
func (p *linkPlan) ids() []string {
	return slicex.Union(slices.Collect(maps.Keys(p.before)), slices.Collect(maps.Keys(p.after)))
}

// pending is what must be stored while the plan is being carried out: all that was ours before and all
// that will be. Whichever calls land before a crash, the retry then knows every link that is ours.
func (p *linkPlan) pending(before *store.Links) *store.Links {
	both := p.owned
	both.Made, both.Kinds = withID(before.Made, p.owned.Made...), map[string]store.LinkKind{}
	for name, kind := range p.owned.Kinds {
		kind.Named = withID(before.Kinds[name].Named, kind.Named...)
		both.Kinds[name] = kind
	}
	return &both
}

// disown returns a copy of owned that lacks these ids.
func disown(owned *store.Links, ids []string) *store.Links {
	stays := func(id string) bool { return !slices.Contains(ids, id) }
	rest := *owned
	rest.Made, rest.Kinds = slicex.Filter(owned.Made, stays), map[string]store.LinkKind{}
	for name, kind := range owned.Kinds {
		kind.Named = slicex.Filter(kind.Named, stays)
		rest.Kinds[name] = kind
	}
	return &rest
}

// withID returns a list with those ids at its end that it lacks, and at most maxOwnLinks in all.
func withID(list []string, ids ...string) []string {
	list = append(slices.Clip(list), slicex.Filter(ids, func(id string) bool { return !slices.Contains(list, id) })...)
	return list[max(len(list)-maxOwnLinks, 0):]
}

// linkChanges are the calls that take HubSpot from before to after, for any number of records.
type linkChanges struct {
	unlink, link         []hubspot.Pair
	removeLabel, relabel []hubspot.LabelledPair
}

func (c *linkChanges) add(from string, p *linkPlan) {
	for _, id := range p.ids() {
		pair := hubspot.Pair{From: from, To: id}
		if !p.after.has(id) {
			c.unlink = append(c.unlink, pair)
			continue
		}
		if lost := slicex.Filter(p.before[id], func(l hubspot.Label) bool { return !p.after.hasLabel(id, l) }); len(lost) > 0 {
			c.removeLabel = append(c.removeLabel, hubspot.LabelledPair{Pair: pair, Labels: lost})
		}
		if slices.ContainsFunc(p.after[id], func(l hubspot.Label) bool { return !p.before.hasLabel(id, l) }) {
			// HubSpot replaces a link's labels, so those that it has are sent again.
			c.relabel = append(c.relabel, hubspot.LabelledPair{Pair: pair, Labels: p.after[id]})
		} else if !p.before.has(id) {
			c.link = append(c.link, pair)
		}
	}
}
