package flow

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// Under newest_wins, a property that someone changed in HubSpot after an event occurred keeps their
// value. HubSpot's history of the property says when it was last changed, and by whom. A change that a
// flow made does not count: it bears the time of the write, and not that of its event.
//
// crossing.go has what else it takes for two systems to come to rest.

// maxWritten is how many of a record's written values are remembered.
const maxWritten = 300

// yieldsToNewer reports whether the target writes an entity that has newest_wins.
func (t *target) yieldsToNewer() bool {
	return t.step.Action.Writes() && t.entity.Conflicts == config.NewestWins
}

// editedAt is when the event's values were given. A mistyped year must not let them beat every edit.
func (j *job) editedAt() time.Time {
	if isFutureDated(j.version()) {
		return j.event.AcceptedAt
	}
	return timeOf(j.version())
}

// keepNewer takes out of a target's values those that would overwrite a newer edit in HubSpot.
func (lo *lookup) keepNewer(schema hubspot.Schema) {
	if !lo.yieldsToNewer() {
		return
	}
	for name := range lo.changes(schema, lo.found) {
		if name != lo.entity.Identity.Property && lo.found.changes[name].At.After(lo.job.editedAt()) {
			lo.keep(name)
		}
	}
}

func (t *target) keep(name string) {
	delete(t.values, name)
	t.kept = append(t.kept, name)
}

func keptDetail(names []string) string {
	return "Kept HubSpot's newer " + strings.Join(slices.Sorted(slices.Values(names)), ", ") + "."
}

// noteWritten stores the values that a write is about to give its record.
func (w *writeGroup) noteWritten(ctx context.Context, c change) error {
	if !c.yieldsToNewer() {
		return nil
	}
	values := slicex.Map(slices.Sorted(maps.Keys(c.properties)), func(name string) string {
		return w.valueFingerprint(name, w.schema.After(name, c.found.held[name], c.properties[name]))
	})
	return store.Retry(ctx, func() error {
		written, err := w.Store.Written(ctx, w.appliedKey(c.target))
		if err != nil {
			return err
		}
		all := slices.DeleteFunc(written.Values, func(v store.WrittenValue) bool { return slices.Contains(values, v.Change) })
		for _, value := range values {
			all = append(all, store.WrittenValue{Change: value, At: event.Stamp(time.Now())})
		}
		written.Values = all[max(len(all)-maxWritten, 0):]
		return w.Store.Commit(ctx, store.PutWritten(written))
	})
}

// forgetOwnChanges takes our own writes out of the records' histories. A change is ours if it came through
// the API, and either names our app or set a value that a flow wrote at about that time. So the app's id need
// not be configured.
func (p *pass) forgetOwnChanges(ctx context.Context, lookups []*lookup) {
	lookups = slicex.Filter(lookups, func(lo *lookup) bool { return lo.isOpen() && lo.yieldsToNewer() && len(lo.found.changes) > 0 })
	app := strconv.FormatInt(int64(p.book.Config.HubSpot.AppID), 10)
	fanout.Run(readsAtOnce, slicex.Group(lookups, func(lo *lookup) *record { return lo.found }), func(same []*lookup) {
		for _, lo := range same {
			written, err := p.Store.Written(ctx, p.appliedKey(lo.target))
			if err != nil {
				lo.failOn(err)
				continue
			}
			maps.DeleteFunc(lo.found.changes, func(name string, change hubspot.Change) bool {
				held := p.valueFingerprint(name, lo.found.held[name])
				madeIt := func(v store.WrittenValue) bool { return v.Change == held && change.At.Sub(v.At).Abs() <= echoWindow }
				return isAPI(change.Source) && (change.SourceID == app || slices.ContainsFunc(written.Values, madeIt))
			})
		}
	})
}
