package poll

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

const (
	// flagSearchesPerRun keeps the search by flag to 2,880 calls a day, while nothing shows that it is needed.
	flagSearchesPerRun = 2
	// Once it is, it goes through all groups in runsPerRound runs, for neededFor, with mostFlagSearches in one run at most.
	runsPerRound, mostFlagSearches = 4, 10
	neededFor                      = 30 * 24 * time.Hour
	// filterRefusalPause is how long filters that HubSpot has refused are left out.
	filterRefusalPause = 6 * time.Hour
	// mostPageFailures is how often a later page of a group is tried again, before the group has to start over.
	mostPageFailures = 3
)

// searchByFlag looks through the next few pages of the records that show any opt-out, old or new. It takes
// the flags in groups.
func (r *reading) searchByFlag(ctx context.Context, flags []string) error {
	schema, err := r.client.Schema(ctx, hubspot.Contacts)
	if err != nil {
		return err
	}
	place, now := &r.poll.ByOptOut, event.Stamp(time.Now())
	maps.DeleteFunc(place.Refused, func(_ string, until time.Time) bool { return now.After(until) })
	groups := groupsOf(slicex.Filter(flags, func(name string) bool {
		_, exists := schema[name]
		return exists
	}))
	groups = slicex.Filter(groups, func(group []string) bool { return place.Refused[group[0]].IsZero() })
	searches := flagSearchesPerRun
	if now.Before(place.NeededUntil) {
		searches = min(max(searches, (len(groups)+runsPerRound-1)/runsPerRound), mostFlagSearches)
	}
	var failure error
	for range min(searches, len(groups)) {
		group := groups[place.Group%len(groups)]
		page, err := r.client.Search(ctx, hubspot.Contacts, hubspot.Search{
			Always: []hubspot.Filter{hubspot.Having(config.EmailProperty)}, AnyOf: slicex.Map(group, hubspot.Ticked),
			Properties: append([]string{r.keyProperty(), config.EmailProperty}, group...), After: place.After,
		})
		switch fault := retry.FaultOf(err); {
		case fault == nil:
			place.Failures = 0
		case fault.Class == retry.Permanent || fault.Code == hubspot.CodePropertyNotFound:
			r.leaveOut(group)
			continue
		case fault.Class != retry.Transient:
			return fault // the cause is not this group
		case place.After != "" && place.Failures < mostPageFailures:
			place.Failures++
			return fault // the pages read so far are worth another try
		case fault.Status == 0:
			r.passOver(group)
			return fault // waiting in vain for an answer has used up the run's time
		default:
			r.passOver(group)
			failure = fault
			continue
		}
		if err := r.takeInFlagged(ctx, group, page); err != nil {
			return fmt.Errorf("take in a page of the search by flag: %w", err)
		}
		if place.After == "" {
			place.Group = (place.Group + 1) % len(groups)
		}
	}
	return failure
}

// passOver leaves a group whose search has failed until its next turn, so that it holds up no other.
func (r *reading) passOver(group []string) {
	place := &r.poll.ByOptOut
	place.After, place.Failures, place.Group = "", 0, place.Group+1
	delete(place.Seen, group[0])
}

// leaveOut is for a group that HubSpot refuses to filter on, which is not tried again for some hours.
func (r *reading) leaveOut(group []string) {
	r.passOver(group)
	place := &r.poll.ByOptOut
	if place.Refused == nil {
		place.Refused = map[string]time.Time{}
	}
	place.Refused[group[0]] = event.Stamp(time.Now()).Add(filterRefusalPause)
}

// takeInFlagged takes in one page of a group, and notes where to go on. While nothing shows that this search
// is needed, it saves reads of the table by passing a group over if its count and its first page are as they were
// earlier in the same hour.
func (r *reading) takeInFlagged(ctx context.Context, group []string, page hubspot.SearchPage) error {
	place := &r.poll.ByOptOut
	shown := slicex.Map(page.Records, func(record hubspot.Object) string {
		return fmt.Sprint(record.ID, slicex.Filter(group, record.IsTrue))
	})
	hash, isFirst := r.book.Store.Hash("flagged", fmt.Sprint(time.Now().Truncate(time.Hour).Unix(), page.Total, shown))[:12], place.After == ""
	if isFirst && place.Seen[group[0]] == hash && time.Now().After(place.NeededUntil) {
		return nil
	}
	var missed atomic.Bool
	err := r.forEachOnRecords(ctx, page.Records, func(ctx context.Context, k *contact.Known, record hubspot.Object) error {
		// These records have only the group's flags, which can show an opt-out, but not that one was lifted.
		queued, err := r.queuePasses(ctx, k, record, false)
		if queued && time.Since(record.UpdatedAt) > overlap {
			missed.Store(true)
		}
		return err
	})
	if err != nil {
		return err
	}
	if missed.Load() {
		place.NeededUntil = event.Stamp(time.Now()).Add(neededFor)
	}
	if isFirst {
		if place.Seen == nil {
			place.Seen = map[string]string{}
		}
		place.Seen[group[0]] = hash
	}
	place.After = page.Next
	return nil
}

// groupsOf splits flags into as many as one search takes. The account's, the brands' and the types' are kept apart,
// since only the first is known to be searchable, and HubSpot may refuse either other kind.
func groupsOf(flags []string) (groups [][]string) {
	account, others := slicex.Partition(flags, func(name string) bool { return name == hubspot.AccountOptOutProperty })
	brands, types := slicex.Partition(others, func(name string) bool { return strings.HasPrefix(name, hubspot.BrandOptOutPrefix) })
	for _, kind := range [][]string{account, brands, types} {
		groups = slices.AppendSeq(groups, slices.Chunk(kind, hubspot.MostAlternatives))
	}
	return groups
}
