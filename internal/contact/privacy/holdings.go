package privacy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

// Who names a person: by a contact's key, or else by a present or former address, as it was typed.
type Who struct{ Key, Email string }

// holdings is all that a connector keeps about one person.
type holdings struct {
	// contacts are the one that was named, and then any other that goes with it.
	// There is none if the address is only in events, jobs or held sign-ups.
	contacts []*contact.Known
	// addresses begins with the present one.
	addresses []tenure
	held      []*subscription.Submission
	jobs      []*store.ReplayJob
	// events are the flow events that are still kept, oldest first.
	events []ExportedEvent
}

func (h *holdings) isEmpty() bool { return len(h.contacts)+len(h.held)+len(h.jobs)+len(h.events) == 0 }

func (h *holdings) keys() []string {
	return slicex.Map(h.contacts, func(k *contact.Known) string { return k.Key })
}

// Inventory counts what is kept about a person.
type Inventory struct {
	Contacts  []string `json:"contacts" doc:"Their keys"`
	Addresses int      `json:"addresses" doc:"The present one, and former ones"`
	Requests  int      `json:"requests" doc:"Sign-ups and opt-outs, each with its evidence and its event"`
	Held      int      `json:"held" doc:"Sign-ups that came in a surge"`
	Events    int      `json:"events" doc:"Flow events, each with its sync events and its copy in the archive"`
	Jobs      int      `json:"replay_jobs"`
	// Emails are the addresses themselves, for a confirmation. An answer about an erasure does not repeat them.
	Emails []string `json:"-"`
}

func (h *holdings) inventory() Inventory {
	inventory := Inventory{Contacts: h.keys(), Addresses: len(h.addresses), Held: len(h.held), Events: len(h.events), Jobs: len(h.jobs)}
	inventory.Emails = slicex.Map(h.addresses, func(t tenure) string { return t.email })
	for _, k := range h.contacts {
		inventory.Requests += int(k.Version)
	}
	return inventory
}

// survey finds a person's holdings, if asked with those of all their merged contacts. It returns store.ErrNotFound for a key that has no contact.
func (s *Service) survey(ctx context.Context, book contact.Book, who Who, withMerged bool) (*holdings, error) {
	h, err := s.finder(book).identify(ctx, who, withMerged)
	if err != nil {
		return nil, err
	}
	for _, t := range h.addresses {
		held, err := book.Held(ctx, t.email)
		if err != nil {
			return nil, err
		}
		jobs, err := s.finder(book).jobsWith(ctx, t)
		if err != nil {
			return nil, fmt.Errorf("look through the replay jobs: %w", err)
		}
		h.held = append(h.held, slicex.Filter(held, func(s *subscription.Submission) bool { return !s.ReceivedAt.After(t.until) })...)
		h.jobs = append(h.jobs, jobs...)
	}
	if h.events, err = s.flowEvents(ctx, book, h); err != nil {
		return nil, fmt.Errorf("find the person's flow events: %w", err)
	}
	return h, nil
}

// identify finds a person's contacts and addresses.
func (f finder) identify(ctx context.Context, who Who, withMerged bool) (*holdings, error) {
	h, now := new(holdings), time.Now()
	if who.Key == "" {
		email, err := subscription.ParseAddress(who.Email)
		if err != nil {
			return nil, problem.Fields{"email": err.Error()}.Err(problem.Invalid, "invalid_request")
		}
		owner, err := f.book.LastOwner(ctx, email)
		if err != nil {
			return nil, err
		}
		if owner == nil {
			t, err := f.tenure(ctx, "", email, now)
			return &holdings{addresses: []tenure{t}}, err
		}
		who.Key = owner.Key
	}
	named, err := f.book.KnownOne(ctx, who.Key)
	if err != nil {
		return nil, err
	}
	merged, err := f.book.Merged(ctx, named)
	if err != nil {
		return nil, err
	}
	// Nobody could tell merged contacts apart that have the same address, so those always go together.
	h.contacts = append([]*contact.Known{named}, slicex.Filter(merged, func(other *contact.Known) bool {
		return withMerged || subscription.SameAddress(other.Email, named.Email)
	})...)
	for _, k := range h.contacts {
		former, err := f.book.FormerAddresses(ctx, k.Key)
		if err != nil {
			return nil, err
		}
		for _, had := range append([]*contact.FormerAddress{{Email: k.Email, Until: now}}, former...) {
			if err := f.addAddress(ctx, h, k.Key, had, now); err != nil {
				return nil, err
			}
		}
	}
	return h, nil
}

// addAddress adds an address that a contact has or had, unless the holdings have it. As in
// Book.ForgetAddress, a former one is still theirs until somebody else takes it.
func (f finder) addAddress(ctx context.Context, h *holdings, key string, had *contact.FormerAddress, now time.Time) error {
	if slices.ContainsFunc(h.addresses, func(t tenure) bool { return subscription.SameAddress(t.email, had.Email) }) {
		return nil
	}
	address, err := f.book.Address(ctx, had.Email)
	if err != nil {
		return err
	}
	until := had.Until
	if slices.Contains(h.keys(), address.ContactKey) {
		until = now
	}
	t, err := f.tenure(ctx, key, had.Email, until)
	h.addresses = append(h.addresses, t)
	return err
}

// flowEvents reads the flow events that are about a person or hold one of their addresses, from the table or else the archive.
func (s *Service) flowEvents(ctx context.Context, book contact.Book, h *holdings) ([]ExportedEvent, error) {
	refs, err := s.finder(book).eventRefs(ctx, h)
	if err != nil {
		return nil, err
	}
	var events []ExportedEvent
	room := maxExportBytes
	for chunk := range slices.Chunk(refs, pageSize) {
		payloads, err := fanout.Map(chunk, func(ref eventRef) (json.RawMessage, error) { return s.payloadOf(ctx, book, ref) })
		if err != nil {
			return nil, err
		}
		for i, payload := range payloads {
			if payload == nil {
				continue
			}
			if room -= len(payload); room < 0 {
				payload = nil
			}
			events = append(events, ExportedEvent{ID: chunk[i].id, AcceptedAt: chunk[i].acceptedAt, Payload: payload})
		}
	}
	return events, nil
}

// eventRefs asks each way of finding events that a purge goes. It returns each event once, oldest first.
func (f finder) eventRefs(ctx context.Context, h *holdings) ([]eventRef, error) {
	var mu sync.Mutex
	found := map[string]eventRef{}
	add := func(ref eventRef) error {
		mu.Lock()
		defer mu.Unlock()
		// Of two mentions of one event, the earlier was written by a try that did not store it.
		if earlier, seen := found[ref.id]; !seen || ref.acceptedAt.After(earlier.acceptedAt) {
			found[ref.id] = ref
		}
		return nil
	}
	var errs []error
	for _, k := range h.contacts {
		errs = append(errs, f.eachEventOfContact(ctx, k.Key, k.Mirror.Record, add),
			f.eachTrace(ctx, k.Key, func(t *store.Trace) error { return add(eventRef{t.EventID, t.AcceptedAt}) }))
	}
	for _, t := range h.addresses {
		errs = append(errs, f.eachEventOfAddress(ctx, t, add),
			f.eachMention(ctx, t, func(m *store.Mention) error { return add(eventRef{m.EventID, m.AcceptedAt}) }))
	}
	return slices.SortedFunc(maps.Values(found), func(a, b eventRef) int {
		return cmp.Or(a.acceptedAt.Compare(b.acceptedAt), cmp.Compare(a.id, b.id))
	}), errors.Join(errs...)
}

// payloadOf is nil for an event that is no flow's, or whose data has gone.
func (s *Service) payloadOf(ctx context.Context, book contact.Book, ref eventRef) (json.RawMessage, error) {
	e, err := s.finder(book).eventWithPayload(ctx, ref.id)
	switch {
	case errors.Is(err, store.ErrNotFound) && book.Connector.Recorded:
		return s.Archive.FlowPayload(ctx, book.Connector.ID, ref.id, ref.acceptedAt)
	case err != nil:
		return nil, store.IgnoreNotFound(err)
	}
	if envelope, _ := e.Envelope(); e.Lane.Kind != event.KindFlow || envelope.IsScrubbed() {
		return nil, nil
	}
	return e.Payload, nil
}
