package contact

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
)

// Import begins the edit that a checked row of an operator's file makes, and returns
// it with the row's event. It returns neither if the same row has been imported before,
// however long ago: an undated opt-out would otherwise win again, over what the person has decided since.
func (b Book) Import(ctx context.Context, brand *catalog.Brand, row subscription.Request) (*Edit, *event.Event, error) {
	owners, err := b.ownersOf(ctx, row.Email)
	if err != nil {
		return nil, nil, err
	}
	for _, earlier := range owners.all {
		if seen, err := b.imported(ctx, earlier.Contact, brand, row); seen || err != nil {
			return nil, nil, err
		}
	}
	signup := Signup{Request: row, Brand: brand, Source: consent.Import, IP: row.Evidence.IP}
	s := signup.submission("", now())
	s.Undated = row.Evidence.At.IsZero()
	// The event's id is made from the contact's key, which editFor has yet to choose. Until then it has
	// one made from the address, and opt-outs that editFor passes to earlier owners get their ids from that.
	s.EventID = b.importID(brand, owners.address.Hash, row)
	edit, err := b.editFor(ctx, owners, s, true)
	if err != nil {
		return nil, nil, err
	}
	if edit.erasure == nil {
		s.EventID = b.importID(brand, edit.Key, row)
	} else if seen, err := b.Repeated(ctx, s.EventID, ""); seen || err != nil {
		return nil, nil, err
	}
	added, err := edit.submit(ctx, s, "")
	return edit, added, err
}

func (b Book) importID(brand *catalog.Brand, person string, row subscription.Request) string {
	// A row is the same whether or not these were read, as format 1 did not.
	row.Evidence.IP, row.Evidence.ConfirmIP, row.Evidence.ConfirmedAt = netip.Addr{}, netip.Addr{}, time.Time{}
	content, _ := json.Marshal(row) // a row that has passed its check encodes
	return b.EventID("import", brand.ID, person, string(content))
}

// imported looks for a row in the contact's history, which outlasts its events. The row may have
// come under another spelling of its address, or a former name of its product.
func (b Book) imported(ctx context.Context, c *subscription.Contact, brand *catalog.Brand, row subscription.Request) (seen bool, err error) {
	var eventIDs []string
	for name, choice := range row.Choices {
		for _, anyName := range append([]string{name}, brand.Product(name).FormerNames...) {
			for _, spelling := range subscription.Spellings(row.Email) {
				same := row
				same.Email, same.Choices = spelling, map[string]consent.Choice{anyName: choice}
				eventIDs = append(eventIDs, b.importID(brand, c.Key, same))
			}
		}
	}
	err = b.EachSubmission(ctx, c, func(s *subscription.Submission) { seen = seen || slices.Contains(eventIDs, s.EventID) })
	return seen, err
}
