package flow

import (
	"context"
	"errors"
	"slices"
	"sync"

	"spokesync/internal/config"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/hubspot/webhook"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// subject is what an event or a step says about the person whom it concerns.
type subject struct {
	addresses []string
	// record is HubSpot's id for the contact, and key is our own contact key.
	record, key string
}

// checkPeople ends an event that is about an erased person, before any flow can send its data
// on. For any other event it stores a trace under each person whom it is known to be about, by
// which a later export or erasure finds it.
func (p *pass) checkPeople(ctx context.Context, j *job) error {
	keys, erased, err := p.identify(ctx, j.event, j.subject())
	if err != nil {
		return err
	}
	if erased {
		j.erase()
		return nil
	}
	if err := p.removeErasedItems(ctx, j); err != nil {
		return err
	}
	return p.Store.Commit(ctx, store.PutTraces(j.event, keys))
}

// subject returns what can be told about the event's person before any step has run.
func (j *job) subject() subject {
	var s subject
	typed := []string{j.envelope.ExternalID}
	switch j.envelope.Source {
	case event.SourceSpokesync:
		s.key = j.envelope.ExternalID
	case event.SourceHubSpot:
		if n, err := webhook.Read(j.envelope.Data); err == nil && n.IsPersonal() {
			s.record = n.Record()
			if n.PropertyName == config.EmailProperty {
				typed = append(typed, string(n.PropertyValue))
			}
		}
	}
	for _, run := range j.runs {
		for i := range run.flow.Steps {
			if p := run.planner(&run.flow.Steps[i]); p.aboutPeople() && p.step.Each == "" {
				typed = append(typed, p.target().address())
			}
		}
	}
	for _, text := range typed {
		if address, err := subscription.ParseAddress(text); err == nil && !slices.Contains(s.addresses, address) {
			s.addresses = append(s.addresses, address)
		}
	}
	return s
}

// aboutPeople reports whether the task's own targets are people.
func (t *task) aboutPeople() bool {
	return t.step.Action == config.SubmitForm || t.step.Action != config.Associate && t.entity != nil && t.entity.Type() == config.Contacts
}

// address returns the email address of the contact that a target is about, if it has one.
func (t *target) address() string {
	if t.entity != nil && byAddress(t.entity) {
		return t.identity
	}
	return t.values[config.EmailProperty]
}

// identify returns the keys of our contacts that a subject refers to. It returns erased
// instead if the person has been erased since the event was accepted.
func (p *pass) identify(ctx context.Context, e *event.Event, s subject) (keys []string, erased bool, err error) {
	if keys, err = p.Store.KeysOfRecord(ctx, e.Connector, s.record); err != nil {
		return nil, false, err
	}
	for _, address := range s.addresses {
		known, err := p.book.Address(ctx, address)
		if err != nil {
			return nil, false, err
		}
		if !known.ErasedAt.IsZero() && !known.ErasedAt.Before(e.AcceptedAt) {
			return nil, true, nil
		}
		if known.ContactKey != "" {
			keys = append(keys, known.ContactKey)
		}
	}
	if s.key == "" {
		return keys, false, nil
	}
	if _, err = p.book.Profile(ctx, s.key); errors.Is(err, store.ErrNotFound) {
		return nil, true, nil
	}
	return append(keys, s.key), false, err
}

// tracePeople does for a step's own records what checkPeople does for the event: it skips
// erased people and stores traces for the others. A person whom a flow writes to HubSpot gets
// a contact here if they have none, so that they can be erased later.
func (p *pass) tracePeople(ctx context.Context, lookups []*lookup) {
	fanout.Run(readsAtOnce, lookups, func(lo *lookup) {
		if !lo.isOpen() || !lo.aboutPeople() {
			return
		}
		s := lo.subject(lo.address())
		keys, erased, err := p.identify(ctx, lo.job.event, s)
		if erased {
			lo.skip(CodeErased)
			return
		}
		writes := lo.step.Action.Creates() || lo.step.Action == config.SubmitForm || lo.step.Action.Writes() && s.record != ""
		if err == nil && len(keys) == 0 && len(s.addresses) > 0 && writes {
			keys = make([]string, 1)
			keys[0], err = p.book.KeyOf(ctx, s.addresses[0])
		}
		lo.failOn(err)
		if err == nil && len(keys) > 0 {
			lo.person = keys[0]
			lo.failOn(p.Store.Commit(ctx, store.PutTraces(lo.job.event, keys)))
		}
	})
}

// subject returns the found record's id and addresses, the primary one first, and then the
// given address.
func (lo *lookup) subject(address string) subject {
	var s subject
	if lo.found != nil {
		s.record, s.addresses = lo.found.id, lo.found.addresses()
	}
	if address != "" && !slices.Contains(s.addresses, address) {
		s.addresses = append(s.addresses, address)
	}
	return s
}

// traceContacts stores a trace of the event under each person at one end of a link step.
func (p *pass) traceContacts(ctx context.Context, e *config.Entity, lookups []*lookup) {
	if e.Type() != config.Contacts {
		return
	}
	lookups = slicex.Filter(lookups, func(lo *lookup) bool { return lo.found != nil && lo.found.id != "" })
	// Several lookups share one target, so setting its fault from their goroutines would race.
	err := fanout.Each(lookups, func(lo *lookup) error {
		keys, _, err := p.identify(ctx, lo.job.event, lo.subject(""))
		if err != nil {
			return err
		}
		return p.Store.Commit(ctx, store.PutTraces(lo.job.event, keys))
	})
	for _, lo := range lookups {
		lo.failOn(err)
	}
}

// contactKeys returns the key of each of the addresses that has one.
func (p *pass) contactKeys(ctx context.Context, addresses []string) (map[string]string, error) {
	var mu sync.Mutex
	keys := map[string]string{}
	err := fanout.Each(slicex.Filter(addresses, func(address string) bool { return address != "" }), func(address string) error {
		known, err := p.book.Address(ctx, address)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			keys[address] = known.ContactKey
		}
		return err
	})
	return keys, err
}

// mirrorPeople stores the HubSpot record id in the mirror of each written person, so that
// HubSpot's notifications about that record lead to them. A conflict means that the person has
// a mirror already, which is left as it is.
func (p *pass) mirrorPeople(ctx context.Context, targets []*target) {
	targets = slicex.Filter(targets, func(t *target) bool { return t.person != "" && t.Record != "" && t.step.Action.Writes() })
	fanout.Run(readsAtOnce, targets, func(t *target) {
		err := p.Store.Commit(ctx, store.PutMirror(&subscription.Mirror{Connector: t.job.event.Connector, Key: t.person, Record: t.Record}))
		if !errors.Is(err, store.ErrConflict) {
			t.failOn(err)
		}
	})
}
