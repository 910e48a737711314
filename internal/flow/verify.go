package flow

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
	"spokesync/internal/retry"
)

// Difference is one way in which HubSpot is not as an event would have it.
type Difference struct {
	Kind       string `json:"kind" enum:"property,record_missing,record_present,link_missing,link_leftover,invalid"`
	Entity     string `json:"entity_name"`
	ExternalID string `json:"external_id"`
	Property   string `json:"property,omitempty"`
	Expected   string `json:"expected"`
	Actual     string `json:"actual"`
}

// Verify compares what an event's flows write with what HubSpot holds now. It
// changes nothing there.
func (r *Runner) Verify(ctx context.Context, e *event.Event) ([]Difference, error) {
	conn, err := connector.Get(ctx, r.Store, e.Connector)
	if err != nil {
		return nil, err
	}
	active, err := connector.GetConfig(ctx, r.Store, conn.ID, conn.Version)
	if err := cmp.Or(err, r.Store.LoadPayloads(ctx, e)); err != nil {
		return nil, err
	}
	p := r.newPass(conn, active)
	j := p.load(ctx, []*event.Event{e})[0]
	if !j.isRunning() && j.earlyOutcome.Fault != nil {
		return nil, j.earlyOutcome.Fault
	}
	v := &verification{pass: p, differences: []Difference{}}
	for _, group := range v.expectations(j) {
		group[0].action.verify(v, ctx, group)
		for _, t := range group {
			if t.fault == nil {
				continue
			}
			if t.fault.Class != retry.Permanent {
				return nil, unverifiable(t.fault)
			}
			v.add(t, "invalid", "", t.fault.Detail, "")
		}
	}
	return v.differences, nil
}

func unverifiable(fault *retry.Fault) error {
	p := problem.New(problem.Unavailable, fault.Code, "HubSpot could not be read: "+cmp.Or(fault.Detail, "the budget has no room just now. Try again."))
	p.RetryAfter = fault.After
	return p
}

// verification is one call to Verify, with the differences that it has found so far.
type verification struct {
	*pass
	differences []Difference
}

func (v *verification) add(t *target, kind, property, expected, actual string) {
	d := Difference{Kind: kind, Entity: t.job.event.Entity, ExternalID: t.job.event.ExternalID, Property: property, Expected: expected, Actual: actual}
	if t.entity != nil {
		d.Entity, d.ExternalID = t.entity.Name, t.identity
	}
	v.differences = append(v.differences, d)
}

// expectations simulates the job, and returns the targets that change HubSpot, open again and
// grouped by batchKey. Where two steps write the same property of a record, only the later
// value is expected. A step that fails without a call is a difference at once.
func (v *verification) expectations(j *job) [][]*target {
	var writes []*target
	latest := map[recordName][]*target{}
	for _, t := range j.simulate() {
		if t.fault != nil && t.fault.Operation == "" {
			v.add(t, "invalid", "", t.fault.Detail, "")
			continue
		}
		if t.action.verify == nil {
			continue
		}
		name := nameOf(t.entity, t.identity)
		for _, earlier := range latest[name] {
			maps.DeleteFunc(earlier.values, func(property, _ string) bool { _, again := t.values[property]; return again })
		}
		t.targetState, t.fault = targetState{}, nil
		latest[name] = append(latest[name], t)
		writes = append(writes, t)
	}
	clear(j.records) // the simulation's record ids are placeholders
	return groupByBatchKey(writes)
}

// records adds a difference for each property that differs, each written record that is
// missing and each deleted record that is present.
func (v *verification) records(ctx context.Context, targets []*target) {
	var schema hubspot.Schema
	writes := targets[0].step.Action.Writes()
	if writes {
		schema = v.encode(ctx, targets)
	}
	lookups := ownLookups(openTargets(targets))
	v.locate(ctx, targets[0].entity, lookups, propertiesOf(targets))
	v.forgetOwnChanges(ctx, lookups)
	for _, lo := range slicex.Filter(lookups, (*lookup).isOpen) {
		switch exists := lo.found.id != ""; {
		case writes && exists:
			lo.keepNewer(schema)
			changes := lo.changes(schema, lo.found)
			for _, name := range slices.Sorted(maps.Keys(changes)) {
				v.add(lo.target, "property", name, changes[name], lo.found.held[name])
			}
		case writes:
			v.add(lo.target, "record_missing", "", "a record", "")
		case exists:
			v.add(lo.target, "record_present", "", "", lo.found.id)
		}
	}
}

// links adds a difference for each link or label that HubSpot lacks, and for each that replace would remove.
func (v *verification) links(ctx context.Context, targets []*target) {
	sets := v.findEnds(ctx, targets)
	v.readHeld(ctx, sets)
	for _, l := range slicex.Filter(sets, (*linkSet).isOpen) {
		as := ""
		if l.label != nil {
			as = " as " + l.label.Name
		}
		for _, end := range l.ends {
			if !l.held.has(end.found.id) || l.label != nil && !l.held.hasLabel(end.found.id, *l.label) {
				v.add(l.target, "link_missing", "", l.to.Name+" "+end.identity+as, "")
			}
		}
		if !l.step.Replace || !l.canAct() {
			continue
		}
		owned, err := v.Store.Links(ctx, v.book.Connector.ID, l.entity.Type(), l.found.id, l.to.Type())
		if err != nil {
			l.failOn(err)
			continue
		}
		for _, id := range newLinkPlan(l.held, owned).grant(l.wish()) {
			v.add(l.target, "link_leftover", "", "", l.to.Name+" with record id "+id+as)
		}
	}
}
