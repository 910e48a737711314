package flow

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// An entity's match lets a write adopt a record that has no identity yet. Only HubSpot's search can
// find one, and it lags behind writes. So search only gives candidates, which are then read by id, and
// the table makes up for the lag: one identity at a time holds a claim on a set of values, and leaves
// there the ids of the records that it saw or created. A read by id also follows a merge, which search
// may not show yet when an operator replays an ambiguous match.

const (
	// claimLease outlasts a pass, a write that HubSpot applies late, and the time until search shows it.
	claimLease = 5 * time.Minute
	// claimRecheck is how long an event waits for another's claim before it looks again.
	claimRecheck = 10 * time.Second
)

// claim is the lookups that share the values of their match, with what is known of those values.
type claim struct {
	lookups []*lookup
	// holder is the one identity among them that may adopt a record, or create the first.
	holder string
	// stored is nil until the claim is held.
	stored *store.Match
	// free and taken are ids that search gave, of records without an identity and with one.
	free, taken []string
}

func (c *claim) first() *lookup { return c.lookups[0] }

func (c *claim) noteCall(call retry.Call, fault *retry.Fault) {
	for _, lo := range c.lookups {
		lo.noteCall(call, fault)
	}
}

// mayAdopt reports whether a write found no record by its identity, and has all the values to look for one.
func (w *writeGroup) mayAdopt(lo *lookup) bool {
	lacksValue := slices.ContainsFunc(lo.entity.Match, func(name string) bool { return strings.TrimSpace(lo.values[name]) == "" })
	return lo.isOpen() && lo.found.id == "" && len(lo.entity.Match) > 0 && !lacksValue && !lo.job.isStale(w.last[w.appliedKey(lo.target)])
}

// matchValues is a keyed hash of what a lookup matches by.
func (w *writeGroup) matchValues(lo *lookup) string {
	parts := []string{"match", w.book.Connector.ID, w.entity.Type(), w.entity.Identity.Property}
	for _, name := range slices.Sorted(slices.Values(lo.entity.Match)) {
		parts = append(parts, name, w.valueFingerprint(name, strings.TrimSpace(lo.values[name])))
	}
	return w.Store.Hash(parts...)
}

// matchText tells apart the values that share a hash, such as 7 and 007.
func (t *target) matchText() string {
	return string(encodeJSON(slicex.Map(t.entity.Match, func(name string) string { return name + "=" + plainText(t.values[name]) })))
}

func plainText(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

// match gives each lookup that may adopt a record that record, or leaves it to create one, or ends its
// target. The caller must release the claims once it has written.
func (w *writeGroup) match(ctx context.Context, lookups []*lookup) []*claim {
	var claims []*claim
	for _, same := range slicex.Group(slicex.Filter(lookups, w.mayAdopt), func(lo *lookup) string { return w.matchValues(lo) + lo.matchText() }) {
		claims = append(claims, &claim{lookups: same})
	}
	// Of several claims on the same values the oldest event's is taken, and the others wait.
	fanout.Run(readsAtOnce, slicex.Group(claims, func(c *claim) string { return w.matchValues(c.first()) }), func(rivals []*claim) {
		for _, c := range rivals {
			c.noteCall(retry.Call{}, retry.FaultOf(w.take(ctx, c)))
		}
	})
	claims = slicex.Filter(claims, func(c *claim) bool { return c.stored != nil })
	for _, same := range slicex.Group(claims, func(c *claim) string { return strings.Join(c.first().entity.Match, " ") }) {
		w.searchCandidates(ctx, same)
	}
	w.chooseRecords(ctx, lookups, slicex.Filter(claims, func(c *claim) bool { return c.first().isOpen() }))
	shareAdopted(lookups)
	return claims
}

// shareAdopted gives an adopted record to the other lookups of its identity, which would otherwise create
// a second one for want of the values to match by.
func shareAdopted(lookups []*lookup) {
	for _, same := range slicex.Group(slicex.Filter(lookups, (*lookup).isOpen), func(lo *lookup) string { return lo.identity }) {
		with, without := slicex.Partition(same, func(lo *lookup) bool { return lo.found.id != "" })
		if len(with) == 0 {
			continue
		}
		for _, lo := range without {
			lo.found = with[0].found
		}
	}
}

// take stores a claim for the identity that holds it already, or else for the oldest event's. It returns
// a fault that makes the events wait if the holder is not among them.
func (w *writeGroup) take(ctx context.Context, c *claim) error {
	return store.Retry(ctx, func() error {
		stored, err := w.Store.Match(ctx, w.matchValues(c.first()))
		if err != nil {
			return err
		}
		i := slices.IndexFunc(c.lookups, func(lo *lookup) bool { return w.holderName(lo) == stored.Holder })
		if i < 0 && time.Now().Before(stored.Until) {
			return retry.Wait(CodeMatchPending, claimRecheck)
		}
		holder := c.lookups[max(i, 0)]
		stored.Holder, stored.Until = w.holderName(holder), time.Now().Add(claimLease)
		if err := w.Store.Commit(ctx, store.PutMatch(stored)); err != nil {
			return err
		}
		c.stored, c.holder = stored, holder.identity
		return nil
	})
}

// holderName includes the event, so that two workers with events of one identity never share a claim.
func (w *writeGroup) holderName(lo *lookup) string {
	return w.Store.Hash("holder", lo.job.event.ID, w.appliedKey(lo.target))
}

// release ends the claims, and notes the record that each led to. One whose write may still land is left
// to run out, as is one that cannot be saved.
func (w *writeGroup) release(ctx context.Context, claims []*claim) {
	fanout.Run(readsAtOnce, claims, func(c *claim) {
		for _, lo := range c.lookups {
			if lo.Uncertain && lo.fault != nil && lo.fault.IsTemporary() {
				return
			}
			if lo.Wrote {
				c.stored.Records = slicex.Union(c.stored.Records, []string{lo.Record})
			}
		}
		c.stored.Holder, c.stored.Until = "", time.Time{}
		_ = w.Store.Commit(ctx, store.PutMatch(c.stored))
	})
}

// chooseRecords reads each claim's candidates as they are now, and decides among them.
func (w *writeGroup) chooseRecords(ctx context.Context, lookups []*lookup, claims []*claim) {
	var ids []string
	var owners []*claim
	for _, c := range claims {
		for _, id := range slicex.Union(c.free, c.taken, c.stored.Records) {
			ids, owners = append(ids, id), append(owners, c)
		}
	}
	properties := propertiesOf(slicex.Map(lookups, func(lo *lookup) *target { return lo.target }))
	candidates := map[*claim]map[*record]bool{}
	for i, r := range w.newLocator(w.entity, lookups, properties).fetch(ctx, config.RecordIDProperty, ids) {
		c := owners[i]
		c.noteCall(r.Call, r.Fault)
		if candidates[c] == nil {
			candidates[c] = map[*record]bool{}
		}
		if r.Value != nil && c.first().matches(w.schema, r.Value.held) {
			candidates[c][r.Value] = true
		}
	}
	// Entities that match by different properties can arrive at one record, which only one identity may adopt.
	// A contact goes first to the lookup that found it by its address.
	adopter := map[string]string{}
	for _, lo := range slicex.Filter(lookups, func(lo *lookup) bool { return lo.isOpen() && lo.isAdopting(lo.found) }) {
		adopter[lo.found.id] = lo.identity
	}
	for _, c := range claims {
		matching := slices.SortedFunc(maps.Keys(candidates[c]), func(a, b *record) int { return strings.Compare(b.id, a.id) })
		for _, lo := range slicex.Filter(c.lookups, (*lookup).isOpen) {
			c.stored.Records = slicex.Map(matching[:min(len(matching), 2*mostCandidates)], func(r *record) string { return r.id })
			lo.choose(matching)
			first, adopted := adopter[lo.found.id]
			needsClaim := lo.isOpen() && (len(matching) == 0 && lo.step.Action.Creates() || lo.isAdopting(lo.found))
			if adopted && first != lo.identity || needsClaim && lo.identity != c.holder {
				lo.fault = retry.Wait(CodeMatchPending, claimRecheck)
			} else if lo.isOpen() && lo.found.id != "" {
				adopter[lo.found.id] = lo.identity
			}
		}
	}
}

// matches reports whether a record's properties equal the target's values, in any letter case.
func (t *target) matches(schema hubspot.Schema, held map[string]string) bool {
	return !slices.ContainsFunc(t.entity.Match, func(name string) bool { return !schema.Holds(name, plainText(held[name]), plainText(t.values[name])) })
}

// choose picks the record to adopt among those that match. With none, the lookup stays as it is.
func (lo *lookup) choose(matching []*record) {
	by, properties := lo.entity.Identity.Property, strings.Join(lo.entity.Match, " and ")
	free, taken := slicex.Partition(matching, func(r *record) bool { return r.held[by] == "" })
	own := slices.IndexFunc(taken, func(r *record) bool { return strings.EqualFold(r.held[by], lo.identity) })
	switch {
	case own >= 0:
		lo.found = taken[own] // another worker adopted it for this identity a moment ago
	case len(free) == 1:
		lo.found = free[0]
	case len(free) > 1:
		lo.quarantine(CodeAmbiguous, "Several records have this %s, among them %s and %s, so nothing was written. Merge them in HubSpot, or give the right one its %s, and replay with force.",
			properties, free[0].id, free[1].id, by)
	case len(taken) > 0 && lo.step.Action.Creates() && !lo.isForcedPast(CodeMatchTaken):
		lo.quarantine(CodeMatchTaken, "Record %s has this %s and another %s, so nothing was written. If this %s is a different one, replay with force to create it.",
			taken[0].id, properties, by, lo.entity.Name)
	}
}
