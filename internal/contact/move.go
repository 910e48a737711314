package contact

import (
	"context"
	"slices"
	"time"

	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/intake"
	"spokesync/internal/platform/ids"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

var (
	// ErrAddressTaken refuses to give one person another's address.
	ErrAddressTaken = problem.New(problem.Conflict, "address_taken",
		"newEmail is the address of another contact. If they are one person, merge the two in HubSpot, or erase one of them first.")

	errUnknownAddress = problem.New(problem.NotFound, "contact_not_found", "No subscriber has the address in email.")
	errOtherBrands    = problem.New(problem.Forbidden, "wrong_brand",
		"This key is for one brand, and the change would redirect other brands' mail too. Use a key for the whole connector.")
)

// Move gives the contact an address that is not another's present one, and has all
// of its brands follow. The old address still leads to it, until somebody signs up with that.
func (e *Edit) Move(ctx context.Context, email string, by consent.Authority) error {
	return e.move(ctx, email, "", by)
}

// MoveOver is Move to an address that we still have as another contact's, though HubSpot has given it
// to this contact's record. Either the two are peers, or the other's record has changed its address too.
func (e *Edit) MoveOver(ctx context.Context, other *subscription.Profile, email string) error {
	if slices.Contains(e.Peers, other.Key) {
		e.Add(other.Facts...) // they were decided under the address that is now this contact's own
	}
	return e.move(ctx, email, other.Key, consent.HubSpot)
}

func (e *Edit) move(ctx context.Context, email, displaced string, by consent.Authority) error {
	e.ConvergeAll(subscription.CauseAddress)
	if subscription.SameAddress(email, e.Email) {
		return nil
	}
	owners, err := e.book.ownersOf(ctx, email)
	if err != nil {
		return err
	}
	if owner := owners.present(); owner != nil && owner.Key != displaced {
		return ErrAddressTaken
	}
	// Companions move along: one that stayed would go on writing its opt-ins to the old address, for its next owner (law 6).
	companions, err := e.book.Companions(ctx, e.Contact)
	if err != nil {
		return err
	}
	for _, peer := range companions {
		e.AddPeerFacts(peer.Contact)
		if !slices.Contains(owners.address.Keys(), peer.Key) {
			owners.address.Earlier = append(owners.address.Earlier, peer.Key)
		}
	}
	for _, mover := range append(companions, e.Profile) {
		e.Also(e.book.listAsFormer(mover.Contact, now(), email, by))
		mover.MoveTo(email, now())
	}
	if err := e.claim(ctx, owners); err != nil {
		return err
	}
	for _, peer := range companions {
		peer.SetPast(e.Past())
		e.Also(contacts.Put(&storedContact{Contact: peer.Contact}))
		// One pass is enough for its mirror to learn that the move is done. This contact has its facts, and writes the rest.
		if brands := peer.BrandIDs(); len(brands) > 0 {
			payload := subscription.Payload{Cause: subscription.CauseAddress}
			e.events = append(e.events, subscription.NewEvent(ids.Random("evt_"), peer, brands[0], event.Live, payload, time.Now()))
		}
	}
	return nil
}

// ChangeAddress commits a change that a site's server asks for. Its key may be for onlyBrand.
func (b Book) ChangeAddress(ctx context.Context, change subscription.AddressChange, onlyBrand, idempotencyKey string) (intake.Receipt, error) {
	receipt := intake.Receipt{EventID: b.EventID("address change", onlyBrand, "", idempotencyKey)}
	fingerprint := b.Fingerprint(change.Email, change.NewEmail)
	err := store.Retry(ctx, func() (err error) {
		receipt.Replayed, err = b.Repeated(ctx, receipt.EventID, fingerprint)
		if receipt.Replayed || err != nil {
			return err
		}
		owners, err := b.ownersOf(ctx, change.Email)
		if err != nil {
			return err
		}
		if err := mayMove(owners, change, onlyBrand); err != nil {
			return err
		}
		edit := b.Edit(owners.last)
		if err := edit.Move(ctx, subscription.Canonical(change.NewEmail), consent.Server); err != nil {
			return err
		}
		brand, rank := edit.BrandIDs()[0], event.Live
		if edit.HasLeft(brand) {
			rank = event.OptOuts
		}
		first := edit.ConvergeNow(brand, rank, subscription.CauseAddress)
		first.ID, first.Fingerprint = receipt.EventID, fingerprint
		return edit.Commit(ctx)
	})
	return receipt, err
}

func mayMove(owners *addressOwners, change subscription.AddressChange, onlyBrand string) error {
	person := owners.last
	if person == nil || len(person.Brands) == 0 || onlyBrand != "" && person.Brands[onlyBrand] == nil {
		return errUnknownAddress
	}
	if owners.present() == nil && !subscription.SameAddress(person.Email, change.NewEmail) {
		return errUnknownAddress // whoever has a former address now has no say in where its old owner's mail goes
	}
	for brand := range person.Brands {
		if onlyBrand != "" && brand != onlyBrand && person.IsMember(brand) {
			return errOtherBrands
		}
	}
	return nil
}
