package flow

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/hubspot/webhook"
	"spokesync/internal/store"
)

// An echo is HubSpot's webhook notification of a change that we made ourselves. Running
// flows for it could start a loop between two systems. So each write first leaves a note
// of the changes to expect, and a notification that matches a note is skipped.

const (
	// echoWindow is how far the time of a change may lie from that of our note. A write first
	// waits for the budget, and HubSpot may apply one that timed out 100 s later.
	echoWindow = 150 * time.Second
	// maxEchoes bounds the notes of a record that is written all the time. The oldest are
	// dropped.
	maxEchoes = 200
)

// HubSpot's names for what happened to a record.
const (
	creation          = "creation"
	deletion          = "deletion"
	propertyChange    = "propertyChange"
	associationChange = "associationChange"
)

// removed stands for the value of an associationChange that took a link away.
const removed = "removed"

// checkNotification skips a job whose HubSpot notification is an echo, or is older than one
// that has already been handled for the same property. HubSpot sends notifications in any
// order.
func (p *pass) checkNotification(ctx context.Context, j *job) error {
	n, err := webhook.Read(j.envelope.Data)
	if err != nil {
		return nil // an unreadable notification cannot be recognised, so it runs
	}
	expected, crossed, err := p.matchEcho(ctx, j, &n)
	if err != nil {
		return err
	}
	if isEcho := expected || byOurApp(&n, j.config.HubSpot.AppID); isEcho && !crossed {
		j.skip(CodeEcho)
	}
	if n.Change() != propertyChange {
		return nil
	}
	key := p.Store.Hash("property", j.event.Connector, n.Type, n.ObjectType(), n.Record(), n.PropertyName)
	last, err := p.Store.LastApplied(ctx, key)
	if err != nil {
		return err
	}
	if j.isRunning() && j.isStale(last[key]) {
		j.skip(CodeStale)
	}
	if err := p.markApplied(ctx, key, j, last[key]); err != nil {
		return err
	}
	return p.noteSent(ctx, j, &n)
}

// isAPI is false for the source of a change that a person, form, import or workflow made.
func isAPI(source string) bool { return source == "" || source == "INTEGRATION" || source == "API" }

// byOurApp reports whether a notification names our HubSpot app as the source of the change.
// That recognises the writes of subscriptions, which leave no notes. Without a configured app
// id, ours is the app that the notification is addressed to.
func byOurApp(n *webhook.Notification, configured config.ID) bool {
	ours := string(n.AppID)
	if configured != 0 {
		ours = strconv.FormatInt(int64(configured), 10)
	}
	return isAPI(n.ChangeSource) && ours != "" && string(n.SourceID) == ours
}

// matchEcho reports whether a notification matches a note of our own write, and marks that
// note as used by this event. Each note matches one event only, so that someone else's later
// change to the same value still runs its flows.
func (p *pass) matchEcho(ctx context.Context, j *job, n *webhook.Notification) (matched, crossed bool, err error) {
	if !isAPI(n.ChangeSource) {
		return false, false, nil
	}
	change := p.fingerprint(n.Change(), n.PropertyName+string(n.ToObjectID), string(n.PropertyValue))
	if n.AssociationRemoved {
		change = p.fingerprint(associationChange, string(n.ToObjectID), removed)
	}
	err = p.changeEchoes(ctx, n.ObjectType(), n.Record(), func(echoes *store.Echoes) bool {
		// An earlier attempt at this event may have used a note.
		i := slices.IndexFunc(echoes.Expected, func(e store.Echo) bool { return e.HeardAs == j.event.ID })
		if i < 0 {
			i = slices.IndexFunc(echoes.Expected, func(e store.Echo) bool {
				return e.Change == change && e.HeardAs == "" && timeOf(j.version()).Sub(e.At).Abs() <= echoWindow
			})
		}
		matched = i >= 0
		crossed = matched && hasCrossed(echoes, i)
		if !matched || echoes.Expected[i].HeardAs != "" {
			return false
		}
		echoes.Expected[i].HeardAs = j.event.ID
		return true
	})
	return matched, crossed, err
}

// changeEchoes reads a record's notes, and saves them if change reports that it changed them.
func (p *pass) changeEchoes(ctx context.Context, objectType, recordID string, change func(*store.Echoes) bool) error {
	return store.Retry(ctx, func() error {
		echoes, err := p.Store.Echoes(ctx, p.book.Connector.ID, objectType, recordID)
		if err != nil || !change(echoes) {
			return err
		}
		return p.Store.Commit(ctx, store.PutEchoes(echoes))
	})
}

// fingerprint is a short hash of one change, so that a note holds no property's value. It is
// equal for HubSpot's different spellings of one value.
func (p *pass) fingerprint(change, subject, value string) string {
	return p.Store.Hash("change", change, subject, hubspot.Canonical(strings.ToLower(value)))[:12]
}

func (p *pass) valueFingerprint(property, value string) string {
	return p.fingerprint(propertyChange, property, value)
}

// expectEcho notes the changes that a write makes. It does nothing for a record that has no id
// yet.
func (w *writeGroup) expectEcho(ctx context.Context, c change) error {
	var echoes []store.Echo
	for name, value := range c.properties {
		echo := store.Echo{Change: w.valueFingerprint(name, value)}
		if c.yieldsToNewer() {
			echo.Property, echo.EditedAt = name, c.job.editedAt()
		}
		echoes = append(echoes, echo)
	}
	if c.Created {
		echoes = append(echoes, store.Echo{Change: w.fingerprint(creation, "", "")})
	} else if w.verb == config.Delete {
		echoes = append(echoes, store.Echo{Change: w.fingerprint(deletion, "", "")})
	}
	return w.expect(ctx, w.entity.Type(), c.found.id, echoes...)
}

// expectLinkEchoes notes the links that a plan makes or removes. It does so at both ends, since
// HubSpot notifies of both.
func (p *pass) expectLinkEchoes(ctx context.Context, fromType, fromID, toType string, plan *linkPlan) error {
	var echoes []store.Echo
	for _, id := range plan.ids() {
		if plan.before.has(id) == plan.after.has(id) {
			continue
		}
		value := ""
		if plan.before.has(id) {
			value = removed
		}
		echoes = append(echoes, store.Echo{Change: p.fingerprint(associationChange, id, value)})
		if err := p.expect(ctx, toType, id, store.Echo{Change: p.fingerprint(associationChange, fromID, value)}); err != nil {
			return err
		}
	}
	return p.expect(ctx, fromType, fromID, echoes...)
}

// expect stores notes of changes to one record. It saves the write if no flow listens to that
// object type.
func (p *pass) expect(ctx context.Context, objectType, recordID string, expected ...store.Echo) error {
	if recordID == "" || len(expected) == 0 || !listensTo(p.book.Config, objectType) {
		return nil
	}
	return p.changeEchoes(ctx, objectType, recordID, func(echoes *store.Echoes) bool {
		now := event.Stamp(time.Now())
		notes := slices.DeleteFunc(echoes.Expected, func(e store.Echo) bool { return now.Sub(e.At) > store.EchoRetention })
		for _, echo := range expected {
			echo.At = now
			notes = append(notes, echo)
		}
		echoes.Expected = notes[max(len(notes)-maxEchoes, 0):]
		return true
	})
}

func listensTo(cfg *config.Config, objectType string) bool {
	return slices.ContainsFunc(cfg.Flows, func(f config.Flow) bool { return f.Hears(objectType) })
}
