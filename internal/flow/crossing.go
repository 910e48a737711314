package flow

import (
	"context"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/hubspot/webhook"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// Two edits cross when each system sends its own before it hears of the other's. HubSpot then keeps the
// newer value, but the other system may be handed the older one last. Two rules bring both to rest under
// newest_wins, and both need a note of each change that flows were told of:
//
//   - The echo of our write is delivered after all, if the other system may have been sent something
//     since it made that edit.
//   - A value that the other system only reports back is not a new edit. Otherwise two values could
//     chase each other for ever.

const (
	// sendWindow is how long after a pass begins its call may arrive, with room for the clocks to differ.
	sendWindow = time.Minute
	// clockSlack is how far the other system's clock may be behind, or its times rounded down.
	clockSlack = 2 * time.Second
)

func hasNewestWins(cfg *config.Config, objectType string) bool {
	return slices.ContainsFunc(cfg.Entities, func(e config.Entity) bool { return e.Type() == objectType && e.Conflicts == config.NewestWins })
}

// noteSent stores that flows are about to be told of a changed property.
func (p *pass) noteSent(ctx context.Context, j *job, n *webhook.Notification) error {
	if !j.isRunning() || !hasNewestWins(p.book.Config, n.ObjectType()) {
		return nil
	}
	return p.changeEchoes(ctx, n.ObjectType(), n.Record(), func(echoes *store.Echoes) bool {
		now := event.Stamp(time.Now())
		sent := slices.DeleteFunc(echoes.Sent, func(s store.SentChange) bool { return now.Sub(s.At) > store.EchoRetention })
		sent = append(sent, store.SentChange{Property: n.PropertyName, Change: p.valueFingerprint(n.PropertyName, string(n.PropertyValue)), At: now, ChangedAt: n.Time()})
		echoes.Sent = sent[max(len(sent)-maxEchoes, 0):]
		return true
	})
}

// hasCrossed reports whether the other system may have been sent a change after it made the edit that
// the ith echo is of. An edit that a later one has overwritten is not worth sending back.
func hasCrossed(echoes *store.Echoes, i int) bool {
	echo := echoes.Expected[i]
	if echo.EditedAt.IsZero() {
		return false
	}
	overwrites := func(later store.Echo) bool { return later.Property == echo.Property && later.Change != echo.Change }
	arrivedAfter := func(s store.SentChange) bool { return s.At.Add(sendWindow).After(echo.EditedAt) }
	return !slices.ContainsFunc(echoes.Expected[i+1:], overwrites) && slices.ContainsFunc(echoes.Sent, arrivedAfter)
}

// ignoreReturned takes out of each write the values that the other system only reports back, and that
// HubSpot has since moved on from. The lookups are oldest first.
func (w *writeGroup) ignoreReturned(ctx context.Context, lookups []*lookup) {
	if !listensTo(w.book.Config, w.entity.Type()) {
		return
	}
	lookups = slicex.Filter(lookups, func(lo *lookup) bool { return lo.isOpen() && lo.yieldsToNewer() && lo.found.id != "" })
	fanout.Run(readsAtOnce, slicex.Group(lookups, func(lo *lookup) string { return lo.found.id }), func(same []*lookup) {
		err := w.changeEchoes(ctx, w.entity.Type(), same[0].found.id, func(echoes *store.Echoes) (changed bool) {
			for _, lo := range same {
				changed = w.dropReturned(lo, echoes.Sent) || changed
			}
			return changed
		})
		failAllOn(slicex.Map(same, func(lo *lookup) *target { return lo.target }), err)
	})
}

// dropReturned does that for one write, and reports whether it changed a note. Once the other system
// has told of a different, later value, it is past reporting the sent one back: if that comes again,
// someone has typed it.
func (w *writeGroup) dropReturned(lo *lookup, sent []store.SentChange) (changed bool) {
	at := lo.job.editedAt()
	for name, value := range lo.values {
		given := w.valueFingerprint(name, value)
		if slices.ContainsFunc(sent, func(s store.SentChange) bool { return s.Change == given && mayReturnAt(s, at) }) {
			// If HubSpot still has the sent value, another spelling of it is a correction.
			if held := lo.found.held[name]; !w.schema.Holds(name, held, value) && w.valueFingerprint(name, held) != given {
				lo.keep(name)
			}
			continue
		}
		for i, s := range sent {
			if s.Property == name && s.Change != "" && at.After(s.At) {
				sent[i].Change, changed = "", true
			}
		}
	}
	return changed
}

// mayReturnAt reports whether an event of that time can be the other system's report of a sent change.
// It may give the change the time of its arrival, or pass HubSpot's on.
func mayReturnAt(s store.SentChange, at time.Time) bool {
	return at.After(s.At.Add(-clockSlack)) && at.Before(s.At.Add(sendWindow)) || at.Sub(s.ChangedAt).Abs() < time.Second
}
