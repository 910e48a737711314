package flow

import (
	"cmp"
	"context"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// callsAtOnce is how many of a group's HubSpot calls are in flight.
const callsAtOnce = 4

// change is a write that is to be sent: a record, and the properties that differ.
type change struct {
	*lookup
	properties map[string]string
}

// writeGroup is the state of one group of upserts, creates, updates or deletes.
type writeGroup struct {
	*pass
	verb   config.Action
	entity *config.Entity
	schema hubspot.Schema
	// last holds the newest event that had been applied to each record when the turn began,
	// by appliedKey.
	last map[string]store.Applied
}

// write performs upsert, create, update and delete steps, oldest event first. It reads the
// records before it writes them. That is how it recognises a write that would change nothing,
// a change to a guarded property, and a create that an earlier attempt made.
func (p *pass) write(ctx context.Context, targets []*target) {
	w := &writeGroup{pass: p, verb: targets[0].step.Action.Verb(), entity: targets[0].entity}
	if w.verb != config.Delete {
		w.schema = p.encode(ctx, targets)
	}
	sortByTime(targets)
	// A target that gave way to another's match goes again now. It cannot wait for a retry, since that
	// also repeats an item that failed, which would be first again.
	for len(targets) > 0 {
		w.takeTurn(ctx, targets)
		waiting := slicex.Filter(targets, func(t *target) bool { return t.fault != nil && t.fault.Code == CodeMatchPending })
		if len(waiting) == len(targets) {
			return
		}
		for _, t := range waiting {
			t.fault = nil
		}
		targets = waiting
	}
}

// takeTurn writes the targets that are not stale, and notes them as applied.
func (w *writeGroup) takeTurn(ctx context.Context, targets []*target) {
	var err error
	w.last, err = w.Store.LastApplied(ctx, slicex.Map(targets, w.appliedKey)...)
	failAllOn(targets, err)

	w.readAndWrite(ctx, openTargets(targets))
	// Someone else created, merged or deleted these records between our read and our
	// write. They are read and written once more.
	raced := slicex.Filter(targets, func(t *target) bool {
		return t.fault != nil && t.fault.Operation != "" && (t.fault.Code == hubspot.CodeExists || t.fault.Code == hubspot.CodeNotFound)
	})
	for _, t := range raced {
		t.fault = nil
	}
	w.readAndWrite(ctx, raced)
	w.markAllApplied(context.WithoutCancel(ctx), targets)
}

func (p *pass) appliedKey(t *target) string {
	return p.Store.Hash("record", p.book.Connector.ID, t.entity.Type(), t.entity.Identity.Property, t.identity)
}

// readAndWrite reads the targets' records and writes the differences, in waves that hold each
// record at most once. If a thousand orders give one product the same values, the first wave
// writes it and the second finds nothing to change.
func (w *writeGroup) readAndWrite(ctx context.Context, targets []*target) {
	pending := ownLookups(targets)
	w.locate(ctx, w.entity, pending, propertiesOf(targets))
	claims := w.match(ctx, pending)
	defer w.release(context.WithoutCancel(ctx), claims)
	w.tracePeople(ctx, pending)
	w.forgetOwnChanges(ctx, pending)
	w.ignoreReturned(ctx, pending)
	for len(pending) > 0 {
		var wave []change
		wave, pending = w.nextWave(pending)
		var chunks [][]change
		for _, sameRoute := range slicex.Group(wave, w.routeOf) {
			chunks = slices.AppendSeq(chunks, slices.Chunk(sameRoute, hubspot.BatchSize))
		}
		fanout.Run(callsAtOnce, chunks, func(chunk []change) { w.send(ctx, chunk) })
	}
	w.mirrorPeople(context.WithoutCancel(ctx), targets)
}

// nextWave decides on each pending lookup. It returns the changes to send now, and the
// lookups that must wait because this wave already writes their record. The rest have ended.
func (w *writeGroup) nextWave(pending []*lookup) (wave []change, waiting []*lookup) {
	inWave := map[*record]bool{}
	for _, lo := range pending {
		if !lo.isOpen() {
			continue
		}
		if inWave[lo.found] {
			waiting = append(waiting, lo)
			continue
		}
		if last := w.last[w.appliedKey(lo.target)]; lo.job.isStale(last) {
			lo.skip(CodeStale)
			lo.Record = lo.found.id
			// A newer event of the same line replaces this whole event. One of another line
			// only touched this record too, so this event's other steps still run.
			lo.EndsFlow = last.Line == lo.job.event.Line
			continue
		}
		lo.keepNewer(w.schema)
		properties := lo.decide(w.schema, lo.found)
		if lo.isOpen() {
			wave = append(wave, change{lo, properties})
			inWave[lo.found] = true
		}
	}
	return wave, waiting
}

// routeOf says which of HubSpot's four batch routes takes a change. On the upsert route, new and
// existing records share a call. It finds a record by its identity, so it is not for one that is
// being adopted, nor for contacts, which may have been found by their address.
func (w *writeGroup) routeOf(c change) config.Action {
	switch {
	case w.verb == config.Delete:
		return config.Delete
	case w.verb == config.Upsert && w.entity.Type() != config.Contacts && !c.isAdopting(c.found):
		return config.Upsert
	case c.found.id == "":
		return config.Create
	}
	return config.Update
}

// send writes up to 100 changes in one call, and ends their targets. It updates each *record
// to match, for the next wave to compare with.
func (w *writeGroup) send(ctx context.Context, chunk []change) {
	// The write is noted first, since its echo may arrive before HubSpot's answer, or without one.
	fanout.Run(readsAtOnce, chunk, func(c change) { c.failOn(cmp.Or(w.expectEcho(ctx, c), w.noteWritten(ctx, c))) })
	chunk = slicex.Filter(chunk, change.isOpen)
	if len(chunk) == 0 {
		return
	}
	var created []change
	for i, r := range w.call(ctx, chunk) {
		c := chunk[i]
		c.noteWrite(r.Call, r.Fault)
		if r.Fault != nil {
			continue
		}
		c.succeedWrite()
		if w.verb == config.Delete {
			*c.found = record{held: map[string]string{}}
			continue
		}
		c.Created = c.found.id == ""
		if c.Created {
			created = append(created, c)
		}
		c.Record, c.found.id = r.Value.ID, r.Value.ID
		c.found.wrote(w.schema, c.properties)
	}
	// A new record has an id only now. If its note is lost, the write has still succeeded,
	// and byOurApp recognises the echo.
	fanout.Run(readsAtOnce, created, func(c change) {
		_ = w.expectEcho(context.WithoutCancel(ctx), c)
	})
}

func (w *writeGroup) call(ctx context.Context, chunk []change) []hubspot.Result[hubspot.Object] {
	objectType, by, route := w.entity.Type(), w.entity.Identity.Property, w.routeOf(chunk[0])
	rows := slicex.Map(chunk, func(c change) hubspot.Input {
		if route == config.Upsert {
			return hubspot.Input{ID: c.identity, Properties: c.properties}
		}
		return hubspot.Input{ID: c.found.id, Properties: c.properties}
	})
	switch route {
	case config.Delete:
		deleted := w.client.Archive(ctx, objectType, slicex.Map(rows, func(row hubspot.Input) string { return row.ID }))
		return slicex.Map(deleted, func(r hubspot.Result[struct{}]) hubspot.Result[hubspot.Object] {
			return hubspot.Result[hubspot.Object]{Fault: r.Fault, Call: r.Call}
		})
	case config.Upsert:
		return w.client.Upsert(ctx, objectType, by, rows)
	case config.Create:
		return w.client.Create(ctx, objectType, by, rows)
	default:
		return w.client.Update(ctx, objectType, "", rows)
	}
}

// markAllApplied stores the newest event of each record, so that an older one is later skipped
// as stale. An event that changed nothing counts too, since it confirmed the record's state at
// its time.
func (w *writeGroup) markAllApplied(ctx context.Context, targets []*target) {
	applied := slicex.Filter(targets, func(t *target) bool { return !t.failed() && (t.Wrote || t.Code == CodeNoChange || t.Code == CodeKept) })
	fanout.Run(readsAtOnce, slicex.Group(applied, w.appliedKey), func(same []*target) {
		newest := same[len(same)-1]
		key := w.appliedKey(newest)
		newest.failOn(w.markApplied(ctx, key, newest.job, w.last[key]))
	})
}

// encode puts the targets' values in HubSpot's form, and returns the schema.
func (p *pass) encode(ctx context.Context, targets []*target) hubspot.Schema {
	objectType := targets[0].entity.Type()
	// Fetch the schema first, so that an outage costs one failed call and not one for each target.
	if _, err := p.client.Schema(ctx, objectType); err != nil {
		failAllOn(targets, err)
		return nil
	}
	// A deleted property fails every target. They share one fault, so that the breaker counts it once.
	broken := map[string]*retry.Fault{}
	for _, t := range targets {
		values, fault := p.client.Encode(ctx, objectType, t.values)
		if fault != nil && fault.Class == retry.Fatal {
			if broken[fault.Detail] == nil {
				broken[fault.Detail] = fault
			}
			fault = broken[fault.Detail]
		}
		t.noteCall(retry.Call{}, fault)
		if fault == nil {
			t.values = values
		}
	}
	schema, err := p.client.Schema(ctx, objectType) // encoding may have fetched a newer one
	failAllOn(targets, err)
	return schema
}
