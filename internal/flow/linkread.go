package flow

import (
	"context"
	"fmt"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

// linkSet is the links that one target needs: from its own record to each of ends.
type linkSet struct {
	*lookup
	ends []*lookup
	// label is nil if the step has none.
	label *hubspot.Label
	// isNew is set if this attempt created the record, so that its links need not be read.
	isNew bool
	// held is the links that HubSpot has.
	held heldLinks
	// dropped holds the ids of the records whose link or label the target takes away.
	dropped []string
}

// findEnds looks up the records at both ends of each link. It skips a target that has nothing to link
// to or to replace, and returns those that are still open.
func (p *pass) findEnds(ctx context.Context, targets []*target) []*linkSet {
	from, to := targets[0].entity, targets[0].to
	var all []*linkSet
	var starts, ends []*lookup
	for _, lo := range ownLookups(targets) {
		if len(lo.links) == 0 && !lo.step.Replace {
			lo.skip(CodeNothingToDo)
			continue
		}
		l := &linkSet{lookup: lo, held: heldLinks{}}
		// An earlier step of this attempt may have learned the record's id already.
		if saved := lo.job.records[nameOf(from, lo.identity)]; saved != nil && saved.Record != "" && saved.step.Action.Verb() != config.Delete {
			l.found, l.isNew = &record{id: saved.Record}, saved.Created && !lo.step.Replace && lo.step.Label == ""
		} else {
			starts = append(starts, lo)
		}
		l.ends = slicex.Map(lo.links, func(id string) *lookup { return &lookup{target: lo.target, identity: id} })
		all, ends = append(all, l), append(ends, l.ends...)
	}
	p.findLabels(ctx, slicex.Filter(all, func(l *linkSet) bool { return l.step.Label != "" }))
	p.locate(ctx, from, starts, nil)
	p.locate(ctx, to, ends, nil)
	p.traceContacts(ctx, from, starts)
	p.traceContacts(ctx, to, ends)
	return slicex.Filter(all, (*linkSet).isOpen)
}

// readHeld reads the links that HubSpot has, for sets that are between the same two object types.
func (p *pass) readHeld(ctx context.Context, sets []*linkSet) {
	unread := slicex.Filter(sets, func(l *linkSet) bool { return l.isOpen() && l.canAct() && !l.isNew })
	if len(unread) == 0 {
		return
	}
	ids := slicex.Map(unread, func(l *linkSet) string { return l.found.id })
	for i, r := range p.client.Associations(ctx, unread[0].entity.Type(), unread[0].to.Type(), ids) {
		unread[i].noteCall(r.Call, r.Fault)
		for _, link := range r.Value {
			unread[i].held[link.To] = link.Labels
		}
	}
}

// findLabels gives each set the label that its step names. Those that name a missing one share a
// fault, so that a breaker counts it once.
func (p *pass) findLabels(ctx context.Context, sets []*linkSet) {
	if len(sets) == 0 {
		return
	}
	labels, err := p.client.Labels(ctx, sets[0].entity.Type(), sets[0].to.Type())
	failAllOn(slicex.Map(sets, func(l *linkSet) *target { return l.target }), err)
	for _, same := range slicex.Group(sets, func(l *linkSet) string { return l.step.Label }) {
		label, fault := labels.Named(same[0].step.Label)
		for _, l := range same {
			l.label = &label
			l.noteCall(retry.Call{}, fault)
		}
	}
}

// canAct reports whether the record exists, and there is something to link it to or to replace.
func (l *linkSet) canAct() bool { return l.found.id != "" && (l.step.Replace || len(l.wish().ids) > 0) }

// wish leaves out the records that HubSpot does not have yet.
func (l *linkSet) wish() linkWish {
	w := linkWish{kind: l.to.Identity.Property, label: l.label, replace: l.step.Replace}
	if l.label != nil {
		w.kind += " " + l.label.Key()
	}
	for _, end := range l.ends {
		if end.found.id != "" {
			w.ids = append(w.ids, end.found.id)
		}
	}
	return w
}

// unresolved returns a fault if HubSpot lacks the record at either end of a link, and
// otherwise nil. The fault's text never holds an email address.
func (l *linkSet) unresolved() *retry.Fault {
	if len(l.ends) == 0 {
		return nil // a record that does not exist has no links to remove
	}
	entity, absent := l.entity, l.lookup
	if l.found.id != "" {
		i := slices.IndexFunc(l.ends, func(end *lookup) bool { return end.found.id == "" })
		if i < 0 {
			return nil
		}
		entity, absent = l.to, l.ends[i]
	}
	name := absent.identity
	if byAddress(entity) {
		name = "with this address"
	}
	return &retry.Fault{
		Class: retry.Transient, Code: CodeUnresolved, Call: l.call, Schedule: retry.AssociationSchedule,
		Detail: fmt.Sprintf("step %s: HubSpot has no %s %s to link", l.step.ID, entity.Name, name),
	}
}
