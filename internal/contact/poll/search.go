package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/contact/projection"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/platform/timex"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// search looks for opt-outs in the records' flags. HubSpot promises neither that an opt-out moves a
// record's date of last change, nor that a search can filter on a flag, so both are tried. What both miss
// is left to the comparison, which does not use search.
func (r *reading) search(ctx context.Context) error {
	products, err := r.book.Catalog(ctx)
	if err != nil {
		return err
	}
	flags := projection.OptOutProperties(products)
	err = r.searchByDate(ctx, flags)
	if errors.Is(err, store.ErrConflict) {
		return err // another run has taken over
	}
	flagErr := r.searchByFlag(ctx, flags)
	return cmp.Or(err, flagErr)
}

func (r *reading) keyProperty() string { return r.book.Config.HubSpot.KeyProperty() }

// searchByDate looks through the records that have changed since the last run, and saves its place between pages.
func (r *reading) searchByDate(ctx context.Context, flags []string) error {
	place := &r.poll.ByDate
	began, since := cmp.Or(place.Began, event.Stamp(time.Now())), timex.Later(place.Through, r.poll.Through).Add(-overlap)
	r.forgetBefore(since)
	for {
		page, err := r.client.Search(ctx, hubspot.Contacts, hubspot.Search{
			Always: []hubspot.Filter{hubspot.Having(config.EmailProperty)}, AnyOf: []hubspot.Filter{hubspot.ModifiedSince(since)},
			Properties: []string{config.RecordIDProperty}, After: place.After,
		})
		if err != nil {
			return err
		}
		if err := r.readChanged(ctx, page.Records, flags); err != nil {
			return fmt.Errorf("take in a page of the search by date: %w", err)
		}
		if page.Next == "" {
			*place = store.DateSearch{Through: began}
			return nil
		}
		place.Began, place.After = began, page.Next
		if err := savePlace(ctx, r.book.Store, r.poll); err != nil {
			return err
		}
	}
}

// readChanged reads the flags of the records whose change has not been looked into yet. A search
// cannot bring them, since the names of forty brands' flags are longer than it may be.
func (r *reading) readChanged(ctx context.Context, changed []hubspot.Object, flags []string) error {
	name := func(record hubspot.Object) string {
		return r.book.Store.Hash("record", record.ID, fmt.Sprint(record.UpdatedAt.UnixMilli()))[:12]
	}
	changed = slicex.Filter(changed, func(record hubspot.Object) bool { return r.poll.Handled[name(record)] == 0 })
	properties := slices.Concat([]string{r.keyProperty(), config.EmailProperty}, flags, projection.ObstacleProperties)
	var answered, records []hubspot.Object
	for i, read := range r.client.ReadPastBroken(ctx, slicex.Map(changed, func(record hubspot.Object) string { return record.ID }), properties) {
		if read.Fault != nil && read.Fault.Class != retry.Permanent {
			return read.Fault
		}
		// One that cannot be read is tried again while searches overlap it, and is then left to the comparison.
		if read.Fault == nil {
			answered = append(answered, changed[i])
		}
		if read.Value.ID != "" {
			records = append(records, read.Value)
		}
	}
	if err := r.forEachOnRecords(ctx, records, r.followRecord); err != nil {
		return err
	}
	for _, record := range answered {
		r.markHandled(name(record), record.UpdatedAt)
	}
	return nil
}
