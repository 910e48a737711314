package projection

import (
	"context"
	"errors"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/retry"
	"spokesync/internal/store"
)

// errAddressChanged makes a person's events wait briefly and start over, without using up an attempt.
var errAddressChanged = retry.Wait("address_changed", busyWait)

// edit calls change on a person's contact, and commits the result if change returns true. After a
// conflict it reads the contact again and calls change again. A contact that has gone marks the person
// as erased, and is no error.
func (p *projection) edit(ctx context.Context, someone *person, change func(*contact.Edit) (bool, error)) error {
	profile := someone.Profile
	err := store.Retry(ctx, func() (err error) {
		if profile == nil {
			if profile, err = p.book.Profile(ctx, someone.key); err != nil {
				return err
			}
		}
		if profile.Email != someone.Email {
			return errAddressChanged
		}
		edit := p.book.Edit(profile)
		edit.Cause = subscription.CauseHubSpot
		if someone.onlyNeedsKey() {
			edit.Adopts()
		}
		profile = nil // another try has to read the contact again
		changed, err := change(edit)
		if err == nil && changed {
			err = edit.Commit(ctx)
		}
		if err == nil {
			someone.Profile = edit.Profile
		}
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		someone.erased = true
		return nil
	}
	return err
}
