package contact

import (
	"context"
	"errors"
	"slices"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform/ids"
	"spokesync/internal/platform/timex"
	"spokesync/internal/store"
)

// KeyPrefix begins every contact key.
const KeyPrefix = "usr_"

// EditAddress begins a transaction on the person whom an address leads to, also a
// former one, or on a new contact that has consented to nothing.
func (b Book) EditAddress(ctx context.Context, email string) (edit *Edit, wasErased bool, err error) {
	owners, err := b.ownersOf(ctx, email)
	if err != nil {
		return nil, false, err
	}
	if owners.last != nil {
		return b.Edit(owners.last), false, nil
	}
	wasErased = owners.erased()
	edit, err = b.editNew(ctx, owners, email)
	return edit, wasErased, err
}

// Record names one of HubSpot's contacts. Key is the one that it carries, if any.
type Record struct{ ID, Email, Key string }

// EditRecord begins a transaction on the person whom one of HubSpot's records belongs to.
// If its primary address is one that somebody has moved away from, the record is theirs only if
// they had it or left it behind. Any other record belongs to the address's next owner (law 6).
func (b Book) EditRecord(ctx context.Context, record Record) (edit *Edit, wasErased bool, err error) {
	owners, err := b.ownersOf(ctx, record.Email)
	if err != nil {
		return nil, false, err
	}
	if owner := owners.present(); owner != nil {
		return b.Edit(owner), false, nil
	}
	wasErased = owners.erased()
	if !wasErased {
		for _, mover := range slices.Backward(owners.movers()) {
			k, err := b.KnownOne(ctx, mover.Key)
			if errors.Is(err, store.ErrNotFound) {
				return nil, false, store.ErrConflict // erased since the address was read
			} else if err != nil {
				return nil, false, err
			}
			if k.hasHad(record) {
				return b.Edit(k.Profile), false, nil
			}
		}
	}
	edit, err = b.editNew(ctx, owners, record.Email)
	return edit, wasErased, err
}

// hasHad reports whether a record under a mover's former address is theirs, or one that they have left behind.
func (k *Known) hasHad(record Record) bool {
	m := k.Mirror
	// Someone who moved before they were ever synced has no record yet. Their first pass will take the one under their old address.
	awaitsRecord := m.Record == "" && k.IsMoving(m)
	return awaitsRecord || record.Key == k.Key || record.ID == m.Record || slices.Contains(m.Abandoned, record.ID)
}

// editNew begins a transaction on a new contact, which claims the address under one of its spellings.
func (b Book) editNew(ctx context.Context, owners *addressOwners, spelling string) (*Edit, error) {
	edit, err := b.editBlank(ctx, ids.Random(KeyPrefix), spelling)
	if err != nil {
		return nil, err
	}
	return edit, edit.claim(ctx, owners)
}

func (b Book) editBlank(ctx context.Context, key, email string) (*Edit, error) {
	products, err := b.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return b.Edit(subscription.NewProfile(&subscription.Contact{Connector: b.Connector.ID, Key: key, Email: email}, products, nil)), nil
}

// claim makes an address lead to the contact. HubSpot keeps statuses by address, so the contact
// would inherit the opt-ins that earlier owners left there. To prevent that (law 6), it notes
// since when the address is its own, and queues an event for each brand, which takes those opt-ins back.
func (e *Edit) claim(ctx context.Context, owners *addressOwners) error {
	past := subscription.AddressPast{ErasedAt: owners.address.ErasedAt, ErasedOwnerWriteAt: owners.address.ErasedOwnerWriteAt, Vacated: owners.address.Vacated}
	if !past.ErasedAt.IsZero() {
		past.Since = now()
	}
	for _, earlier := range owners.all {
		if earlier.Key == e.Key {
			continue
		}
		past.Predecessors = append(past.Predecessors, earlier.Key)
		if slices.Contains(e.Peers, earlier.Key) {
			continue // the same person
		}
		// One who still has the address is being displaced by a move in HubSpot.
		left := now()
		if !subscription.SameAddress(earlier.Email, owners.email) {
			var err error
			if left, err = e.book.leftAt(ctx, earlier, owners.email); err != nil {
				return err
			}
		}
		past.Since, past.Vacated = timex.Later(past.Since, left), true
		for _, brand := range earlier.BrandsDecidedOn() {
			e.Converge(brand, subscription.CauseAddress, false)
		}
	}
	if past.Vacated {
		// Any brand may have an opt-in there: one made in HubSpot before the mover came to us, or before an erasure.
		for _, brand := range e.book.Config.BrandIDs() {
			e.Converge(brand, subscription.CauseAddress, false)
		}
	}
	e.SetPast(past)
	e.Add(owners.address.OptOuts...)
	owners.address.Vacated = false
	e.Also(owners.address.leadTo(e.Key))
	return nil
}

// KeyOf returns the key of the contact that an address leads to. If there is none it makes one, which
// has consented to nothing, and which a later subscription will find.
func (b Book) KeyOf(ctx context.Context, email string) (key string, err error) {
	err = store.Retry(ctx, func() error {
		edit, _, err := b.EditAddress(ctx, email)
		if err != nil {
			return err
		}
		if key = edit.Key; !edit.IsNew() {
			return nil
		}
		return edit.Commit(ctx)
	})
	return key, err
}
