package privacy

import (
	"context"
	"errors"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/platform/timex"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

// EraseRequest asks for the people who have some addresses to be erased.
type EraseRequest struct {
	Emails  []string `json:"emails" minItems:"1" maxItems:"25" doc:"Present or former addresses"`
	HubSpot bool     `json:"hubspot,omitempty" doc:"Also delete the contacts in HubSpot, for good"`
	Merged  bool     `json:"merged,omitempty" doc:"Also erase the contacts that HubSpot has merged with theirs"`
	DryRun  bool     `json:"dry_run,omitempty" doc:"Change nothing, and say what would go"`
}

// MaxErased is the most addresses in one request, which has 29 seconds.
const MaxErased = 25

// addressTime is the least time before the deadline in which another address is begun, if the caller lets some be left.
const addressTime = 13 * time.Second

// AddressErased is what became of one address.
type AddressErased struct {
	Email  string  `json:"email"`
	Status string  `json:"status" enum:"erased,would_erase,erased_before,unknown,invalid"`
	Result *Erased `json:"result,omitempty"`
}

// IsUnfinished reports whether a purge has been left to the erasure's event.
func (a AddressErased) IsUnfinished() bool { return a.Result != nil && a.Result.IsUnfinished() }

// EraseAddresses erases the person behind each address. Repeating it is harmless. If partial is set and
// time runs short, it answers for the first addresses only, and may leave a purge to its event.
func (s *Service) EraseAddresses(ctx context.Context, actor string, conn *connector.Connector, r EraseRequest, partial bool) ([]AddressErased, error) {
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return nil, err
	}
	// One by one, since two of the addresses may be one person's.
	all := make([]AddressErased, len(r.Emails))
	for i, typed := range r.Emails {
		if partial && i > 0 && !timex.HasLeft(ctx, addressTime) {
			return all[:i], nil
		}
		if all[i], err = s.eraseAddress(ctx, actor, book, typed, EraseOptions{InHubSpot: r.HubSpot, Merged: r.Merged, DryRun: r.DryRun, Partial: partial}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *Service) eraseAddress(ctx context.Context, actor string, book contact.Book, typed string, options EraseOptions) (AddressErased, error) {
	email, err := subscription.ParseAddress(typed)
	if err != nil {
		return AddressErased{Email: typed, Status: "invalid"}, nil // it is reported, and the others go on
	}
	erased, err := s.Erase(ctx, actor, book.Connector, Who{Email: email}, options)
	switch {
	case err == nil && options.DryRun:
		return AddressErased{Email: typed, Status: "would_erase", Result: &erased}, nil
	case err == nil:
		return AddressErased{Email: typed, Status: "erased", Result: &erased}, nil
	case !isUnknown(err):
		return AddressErased{}, err
	}
	return s.answerUnknown(ctx, actor, book, typed, email, options)
}

// answerUnknown is for an address with nothing to erase here. HubSpot, an earlier owner or another connector may still hold it.
func (s *Service) answerUnknown(ctx context.Context, actor string, book contact.Book, typed, email string, options EraseOptions) (AddressErased, error) {
	address, err := book.Address(ctx, email)
	if err != nil {
		return AddressErased{}, err
	}
	h, err := s.finder(book).identify(ctx, Who{Email: email}, false)
	if err != nil {
		return AddressErased{}, err
	}
	answer := AddressErased{Email: typed, Status: "erased_before"}
	if address.IsUnknown() {
		answer.Status = "unknown"
	}
	if options.InHubSpot && h.erased != nil {
		again, err := s.erase(ctx, actor, book, h, options)
		again.Removed = new(holdings).inventory()
		answer.Result = &again
		return answer, err
	}
	left, err := s.remainders(ctx, book, h)
	if err != nil {
		return AddressErased{}, err
	}
	if h.erased != nil && !options.DryRun {
		finished, err := s.resumePurge(ctx, book, h.erased, options.Partial)
		if err != nil {
			return AddressErased{}, err
		}
		if !finished {
			left = append([]Remainder{unpurged}, left...)
		}
	}
	if options.InHubSpot {
		left = append(left, Remainder{Kind: "hubspot", What: "HubSpot, which is not asked to delete an address that is unknown here.", Until: "It is deleted there"})
	}
	if len(left) > 0 {
		answer.Result = &Erased{Removed: new(holdings).inventory(), Left: left}
	}
	return answer, nil
}

// resumePurge goes on with a purge that may have been cut off after the address had gone, so that no survey finds the rest.
func (s *Service) resumePurge(ctx context.Context, book contact.Book, erasure *store.Erasure, partial bool) (finished bool, _ error) {
	if purged, err := s.Store.IsPurged(ctx, erasure); purged || err != nil {
		return purged, err
	}
	return s.purgeInTime(ctx, book, erasure, partial)
}

func isUnknown(err error) bool {
	p, ok := errors.AsType[*problem.Problem](err)
	return ok && p.Code == contact.ErrUnknown.Code
}
