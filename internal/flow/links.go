package flow

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"spokesync/internal/hubspot"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

const (
	// linksLease outlasts a pass, and a call that HubSpot applies late.
	linksLease = time.Minute + hubspot.LateWrite
	// linksRecheck and maxLinksRecheck bound one wait for another event's change of the same record's links.
	linksRecheck    = 2 * time.Second
	maxLinksRecheck = 30 * time.Second
)

// linkedRecord is one record whose links a group changes, with the targets that name it, oldest event first.
type linkedRecord struct {
	id   string
	sets []*linkSet
	plan *linkPlan
	// stored is what the table says is ours.
	stored *store.Links
	// unlinked holds the ids that the calls have surely left without a link: removed, or refused.
	unlinked []string
}

// link performs associate_many steps. It makes every link whose two records exist, and under replace
// removes those of ours that are no longer named. If a record is missing, the target gets a transient
// fault and is retried, since the event that creates that record may be just behind this one.
//
// linkread.go reads what HubSpot has, and linkplan.go decides what it is to have.
func (p *pass) link(ctx context.Context, targets []*target) {
	sortByTime(targets)
	all := p.findEnds(ctx, targets)
	var records []*linkedRecord
	for _, sets := range slicex.Group(slicex.Filter(all, (*linkSet).canAct), func(l *linkSet) string { return l.found.id }) {
		records = append(records, &linkedRecord{id: sets[0].found.id, sets: sets})
	}
	// The table is read before HubSpot, so that saving it later shows whether another worker came between.
	fanout.Run(readsAtOnce, records, func(r *linkedRecord) { r.failOn(p.readOwned(ctx, r)) })
	p.readHeld(ctx, all)
	records = stillOpen(records)
	fanout.Run(readsAtOnce, records, func(r *linkedRecord) { r.failOn(p.prepareLinks(ctx, r)) })
	records = stillOpen(records)
	p.changeLinks(ctx, targets[0].entity.Type(), targets[0].to.Type(), records)
	fanout.Run(readsAtOnce, records, func(r *linkedRecord) {
		owned := &r.plan.owned
		if !r.hasNoFault() {
			// Someone may now make a refused link by hand, and it is then theirs.
			owned = disown(r.stored, r.unlinked)
		}
		if !slices.ContainsFunc(r.sets, func(l *linkSet) bool { return hubspot.TimedOut(l.fault) }) {
			owned.Changing, owned.Until = "", time.Time{}
		}
		// If this is lost, the removed links stay listed as ours until the next replace, which finds them gone.
		_ = p.saveLinks(context.WithoutCancel(ctx), r, owned)
	})
	for _, l := range slicex.Filter(all, (*linkSet).isOpen) {
		l.Record = l.found.id
		l.fault = l.unresolved()
		if l.fault == nil {
			l.endUnchanged(CodeNoChange)
		}
	}
}

// stillOpen takes the targets that have ended out of the records, and leaves out the records that then have none.
func stillOpen(records []*linkedRecord) []*linkedRecord {
	for _, r := range records {
		r.sets = slicex.Filter(r.sets, (*linkSet).isOpen)
	}
	return slicex.Filter(records, func(r *linkedRecord) bool { return len(r.sets) > 0 })
}

func (r *linkedRecord) hasNoFault() bool {
	return !slices.ContainsFunc(r.sets, func(l *linkSet) bool { return l.fault != nil })
}

func (r *linkedRecord) failOn(err error) {
	failAllOn(slicex.Map(r.sets, func(l *linkSet) *target { return l.target }), err)
}

// readOwned reads which of a record's links are ours. It makes the events wait while another's calls may
// be changing them, since a link that has yet to land cannot be seen, and so would not be replaced.
func (p *pass) readOwned(ctx context.Context, r *linkedRecord) (err error) {
	if r.stored, err = p.Store.Links(ctx, p.book.Connector.ID, r.sets[0].entity.Type(), r.id, r.sets[0].to.Type()); err != nil {
		return err
	}
	isOwn := slices.ContainsFunc(r.sets, func(l *linkSet) bool { return l.job.event.ID == r.stored.Changing })
	if !isOwn && time.Now().Before(r.stored.Until) {
		// Each look costs calls to HubSpot, and a turn that timed out lasts minutes, so the waits grow with its age.
		left := time.Until(r.stored.Until)
		return retry.Wait(CodeLinksPending, max(min(linksLease-left, left, maxLinksRecheck), linksRecheck))
	}
	return nil
}

// noteResult takes the answer to a call about the link to id.
func (r *linkedRecord) noteResult(id string, fault *retry.Fault) {
	removed := fault == nil && !r.plan.after.has(id)
	refused := fault != nil && !fault.IsTemporary() && !r.plan.before.has(id)
	if removed || refused {
		r.unlinked = append(r.unlinked, id)
	}
}

// prepareLinks plans a record's links, and stores what must be known before HubSpot is called: which
// links are ours, and which notifications to expect.
func (p *pass) prepareLinks(ctx context.Context, r *linkedRecord) error {
	r.makePlan()
	if err := p.expectLinkEchoes(ctx, r.sets[0].entity.Type(), r.id, r.sets[0].to.Type(), r.plan); err != nil {
		return err
	}
	pending := r.plan.pending(r.stored)
	if r.plan.changesAny() {
		pending.Changing, pending.Until = r.sets[0].job.event.ID, time.Now().Add(linksLease)
	}
	err := p.saveLinks(ctx, r, pending)
	if errors.Is(err, store.ErrConflict) {
		return retry.Wait(CodeLinksPending, linksRecheck)
	}
	return err
}

// makePlan grants the targets' wishes in turn. It skips one that is older than the last replace of its kind.
func (r *linkedRecord) makePlan() {
	read := max(slices.IndexFunc(r.sets, func(l *linkSet) bool { return !l.isNew }), 0)
	r.plan = newLinkPlan(r.sets[read].held, r.stored)
	for _, l := range r.sets {
		w := l.wish()
		if l.job.isStale(r.plan.owned.Kinds[w.kind].Replaced) {
			l.skip(CodeStale)
			continue
		}
		l.dropped = r.plan.grant(w)
		if kind := r.plan.owned.Kinds[w.kind]; w.replace {
			kind.Replaced = l.job.version()
			r.plan.owned.Kinds[w.kind] = kind
		}
	}
}

// saveLinks stores which of a record's links are ours, if that has changed.
func (p *pass) saveLinks(ctx context.Context, r *linkedRecord, owned *store.Links) error {
	if bytes.Equal(encodeJSON(owned), encodeJSON(r.stored)) {
		return nil
	}
	owned.Revision, r.stored = r.stored.Revision, owned
	return p.Store.Commit(ctx, store.PutLinks(owned))
}

// changeLinks makes the calls, and gives each result to the targets that name or drop its link. Removals go
// first: a label may be limited to one link, and HubSpot makes a record's only company its primary one.
func (p *pass) changeLinks(ctx context.Context, from, to string, records []*linkedRecord) {
	var changes linkChanges
	owners, byID := map[hubspot.Pair][]*linkSet{}, map[string]*linkedRecord{}
	for _, r := range records {
		byID[r.id] = r
		changes.add(r.id, r.plan)
		for _, l := range r.sets {
			for _, id := range slices.Concat(l.wish().ids, l.dropped) {
				pair := hubspot.Pair{From: r.id, To: id}
				owners[pair] = append(owners[pair], l)
			}
		}
	}
	note := func(pairs []hubspot.Pair, results []hubspot.Result[struct{}]) {
		for i, r := range results {
			byID[pairs[i].From].noteResult(pairs[i].To, r.Fault)
			for _, l := range owners[pairs[i]] {
				l.noteWrite(r.Call, r.Fault)
			}
		}
	}
	pairOf := func(l hubspot.LabelledPair) hubspot.Pair { return l.Pair }
	note(changes.unlink, p.client.Unlink(ctx, from, to, changes.unlink))
	note(slicex.Map(changes.removeLabel, pairOf), p.client.RemoveLabels(ctx, from, to, changes.removeLabel))
	note(slicex.Map(changes.relabel, pairOf), p.client.SetLabels(ctx, from, to, changes.relabel))
	note(changes.link, p.client.Associate(ctx, from, to, changes.link))
}
