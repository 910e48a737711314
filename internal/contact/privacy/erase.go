package privacy

import (
	"context"
	"errors"
	"slices"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/contact"
	"spokesync/internal/platform/ids"
	"spokesync/internal/store"
)

// EraseOptions say how far an erasure goes.
type EraseOptions struct {
	// InHubSpot also deletes the person there.
	InHubSpot bool
	// Merged also erases the contacts that HubSpot has merged with theirs.
	Merged bool
	DryRun bool
}

// Erased is the answer to an erasure.
type Erased struct {
	Key      string      `json:"key"`
	ErasedAt time.Time   `json:"erased_at,omitzero" doc:"Left out in a dry run"`
	HubSpot  bool        `json:"hubspot" doc:"Whether the contact is also being deleted in HubSpot"`
	EventID  string      `json:"event_id,omitempty" doc:"The event that finishes the erasure. Its sync event says how that ended"`
	Removed  Inventory   `json:"removed" doc:"What went, or in a dry run would. If the person had been erased before, only what has come since"`
	Left     []Remainder `json:"left" doc:"What may still hold their address, and until when"`
}

// Erase removes all that is a person's, and says what is left.
func (s *Service) Erase(ctx context.Context, actor string, conn *connector.Connector, who Who, options EraseOptions) (Erased, error) {
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return Erased{}, err
	}
	h, err := s.surveyForErasure(ctx, book, who, options.Merged)
	if err != nil {
		return Erased{}, contact.UnknownIfErased(err)
	}
	return s.erase(ctx, actor, book, h, options)
}

func (s *Service) erase(ctx context.Context, actor string, book contact.Book, h *holdings, options EraseOptions) (Erased, error) {
	left, err := s.remainders(ctx, book, h)
	if err != nil {
		return Erased{}, err
	}
	answer := Erased{HubSpot: options.InHubSpot, Removed: h.inventory(), Left: slices.Concat(left, sharedEvents(h), usualRemainders(options.InHubSpot, time.Now()))}
	var email string
	if len(h.addresses) > 0 {
		email = h.addresses[0].email
	}
	if len(h.contacts) > 0 {
		answer.Key = h.contacts[0].Key
	} else if h.erased != nil {
		answer.Key = h.erased.ContactKey
	}
	if options.DryRun {
		return answer, nil
	}
	if answer.Key == "" {
		// Only events, jobs or held sign-ups have the address. With a contact, it is erased like any other.
		if answer.Key, err = book.KeyOf(ctx, email); err != nil {
			return Erased{}, err
		}
	}
	// The one that was named goes last. Until then, the same request finds all who are left after an interruption.
	for _, key := range slices.Backward(slices.Compact(append([]string{answer.Key}, h.keys()...))) {
		who := Who{Key: key}
		if h.erased != nil {
			who.Email = email
		}
		if answer.EventID, answer.ErasedAt, err = s.EraseContact(ctx, actor, book, who, options.InHubSpot); err != nil {
			return Erased{}, err
		}
	}
	return answer, nil
}

// surveyForErasure is survey, with the merged contacts' holdings if those are asked for. A key that has
// been erased has empty holdings, so that its erasure can be repeated.
func (s *Service) surveyForErasure(ctx context.Context, book contact.Book, who Who, merged bool) (*holdings, error) {
	h, err := s.survey(ctx, book, who, merged)
	switch {
	case who.Key != "" && errors.Is(err, store.ErrNotFound):
		erasure, err := s.Store.Erasure(ctx, book.Connector.ID, who.Key)
		return &holdings{erased: erasure}, err
	case err == nil && h.isEmpty():
		return nil, s.nothingHeld(ctx, book, h)
	}
	return h, err
}

// EraseContact removes one contact. One transaction takes it away and adds an
// event that will finish the work, so from then on it is safe to interrupt.
func (s *Service) EraseContact(ctx context.Context, actor string, book contact.Book, who Who, inHubSpot bool) (eventID string, at time.Time, _ error) {
	detail := ""
	if inHubSpot {
		detail = "also in HubSpot"
	}
	audit := func() store.Change { return book.Connector.Audit(actor, "contact.erase", who.Key, detail) }
	eventID = ids.Random("evt_")
	erasure, err := book.Erase(ctx, eventID, who.Key, who.Email, inHubSpot, audit)
	if err != nil {
		return "", at, contact.UnknownIfErased(err)
	}
	return eventID, erasure.At, s.purge(ctx, book, erasure, false)
}
