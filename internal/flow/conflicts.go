package flow

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/hubspot"
	"spokesync/internal/store"
)

// Under newest_wins, a property that someone changed in HubSpot after an event occurred keeps their
// value. HubSpot's history of the property says when it was last changed, and by whom. A change that a
// flow made does not count: it bears the time of the write, and not that of its event.
//
// crossing.go has what else it takes for two systems to come to rest.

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
func (p *pass) keepNewer(lo *lookup, schema hubspot.Schema, last store.Applied) {
	if !lo.yieldsToNewer() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(lo.changes(schema, lo.found))) {
		change := lo.found.changes[name]
		givenByEvent := last.Values[name] == p.valueFingerprint(name, lo.found.held[name])
		if name != lo.entity.Identity.Property && change.At.After(lo.job.editedAt()) && !isOurs(change, lo.job.config.HubSpot.AppID, givenByEvent) {
			lo.keep(name)
		}
	}
}

// isOurs reports whether Spokesync made a change: through the API, and either under our app's id or to
// the value that an event last gave the property. The app's id need not be configured.
func isOurs(change hubspot.Change, app config.ID, givenByEvent bool) bool {
	return isAPI(change.Source) && (givenByEvent || app != 0 && change.SourceID == strconv.FormatInt(int64(app), 10))
}

func (t *target) keep(name string) {
	delete(t.values, name)
	t.kept = append(t.kept, name)
}

func keptDetail(names []string) string {
	return "Kept HubSpot's newer " + strings.Join(slices.Sorted(slices.Values(names)), ", ") + "."
}

// valuesGiven is what to add to a record's Applied.Values for these targets, which are oldest first.
func (p *pass) valuesGiven(targets []*target) map[string]string {
	given := map[string]string{}
	for _, t := range targets {
		for name, value := range t.values {
			if t.yieldsToNewer() {
				given[name] = p.valueFingerprint(name, value)
			}
		}
	}
	return given
}
