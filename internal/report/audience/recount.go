package audience

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/consent/census"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform"
	"spokesync/internal/platform/timex"
	"spokesync/internal/store"
)

const (
	// contactsPerRun paces a recount: 300,000 contacts take an hour.
	contactsPerRun  = 5000
	contactsPerPage = 500
	// longestLog is the most unadded changes beside which a recount goes on. During a larger burst it waits.
	longestLog = 40_000

	recountEvery = 7 * day
	// recountAgain follows a recount that found stale contacts. While an upgrade rolls out, the
	// last release's instances go on writing contacts that are not counted, also behind the recount.
	recountAgain = time.Hour
)

// Recount asks for a recount, which the reconciler begins within a minute, or after the one that is under way.
func (s *Service) Recount(ctx context.Context, actor string, conn *connector.Connector) error {
	return store.Retry(ctx, func() error {
		mark, err := s.Store.AudienceMark(ctx, conn.ID)
		if err != nil {
			return err
		}
		mark.RecountDue = time.Time{}
		return s.Store.Commit(ctx, store.PutAudienceMark(mark), conn.Audit(actor, "audience.recount", "", ""))
	})
}

// isRecountDue is also true after a publish, since a config that merges products changes people's standing without a write.
func isRecountDue(mark *store.AudienceMark, conn *connector.Connector) bool {
	return mark.RecountVersion < conn.Version || !time.Now().Before(mark.RecountDue)
}

// recount counts the next contacts, in the order of their keys. Once it has seen them all, its counts replace the mark's.
//
// People go on deciding meanwhile. So it counts each as of the mark's cursor, by undoing their changes
// that have yet to be added. From then on, add applies their changes to both sets of counts.
func (c counter) recount(ctx context.Context) error {
	mark := c.mark
	if mark.Recount == nil {
		if !isRecountDue(mark, c.book.Connector) {
			return nil
		}
		mark.Recount = &store.Recount{Counts: census.Counts{}}
		mark.RecountVersion, mark.RecountDue = c.book.Connector.Version, time.Now().UTC().Add(recountEvery)
	}
	from := mark.Recount.Cursor
	counted, to, err := c.readNext(ctx, from)
	if err != nil {
		return fmt.Errorf("recount the contacts: %w", err)
	}
	// The log is read after the contacts, so that it has every change that they show.
	unadded, cutShort, err := c.Store.AudienceChanges(ctx, mark.Connector, mark.Cursor, longestLog)
	if err != nil || cutShort {
		return err
	}
	changesOf := map[string][]*census.Change{}
	for _, change := range unadded {
		if key := change.ContactKey; key > from && key <= to {
			changesOf[key] = append(changesOf[key], &change.Change)
		}
	}
	// Someone who has just been erased is only in the log.
	for key, changes := range changesOf {
		counted[key] = census.Undo(counted[key], changes)
	}
	for _, standing := range counted {
		mark.Recount.Counts.Add(standing)
	}
	if mark.Recount.Cursor = to; to == platform.Last {
		c.finishRecount(ctx)
	}
	return c.Store.Commit(ctx, store.PutAudienceMark(mark))
}

// readNext returns how the contacts behind a key have been counted, and has the stale ones counted
// anew. It also returns the key up to which it came, which is platform.Last at the end.
func (c counter) readNext(ctx context.Context, cursor string) (counted map[string]subscription.Standing, to string, _ error) {
	counted = map[string]subscription.Standing{}
	for page := 0; page < contactsPerRun/contactsPerPage && cursor != platform.Last && hasTime(ctx); page++ {
		keys, next, err := c.Store.ContactKeys(ctx, c.mark.Connector, cursor, contactsPerPage)
		if err != nil {
			return nil, "", err
		}
		people, anyStale, err := c.countAnew(ctx, keys)
		if err != nil {
			return nil, "", err
		}
		for _, p := range people {
			counted[p.Key] = p.Counted
		}
		c.mark.Recount.FoundStale = c.mark.Recount.FoundStale || anyStale
		cursor = cmp.Or(next, platform.Last)
	}
	return counted, cursor, nil
}

func (c counter) finishRecount(ctx context.Context) {
	mark, now := c.mark, time.Now().UTC()
	drifted := !maps.Equal(mark.Counts, mark.Recount.Counts)
	if drifted {
		mark.Drifts++
		c.Log.WarnContext(ctx, "the audience's counts had drifted, and a recount has mended them", "connector", mark.Connector)
	}
	if drifted || mark.Recount.FoundStale {
		mark.RecountDue = timex.Earlier(mark.RecountDue, now.Add(recountAgain))
	}
	mark.Counts, mark.Recount, mark.RecountedAt = mark.Recount.Counts, nil, now
}
