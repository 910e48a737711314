package contact

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"time"

	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/census"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/intake"
	"spokesync/internal/store"
)

// Signup is a subscription request, and what is known of where it came from.
type Signup struct {
	Request subscription.Request
	Brand   *catalog.Brand
	Source  consent.Authority
	// IdempotencyKey is empty for a plain form, whose repeats are known by their content.
	IdempotencyKey string
	// Keyed is set if it came with an Event API key, even on a visitor's behalf.
	Keyed bool
	// IP is the visitor's, and Site the hostname that they were on.
	IP   netip.Addr
	Site string
}

// acceptance is one sign-up on its way to being stored. It outlasts the tries of its transaction.
type acceptance struct {
	Book
	*Signup
	fingerprint string
	receipt     intake.Receipt
	// admitted is set once the sign-up has been counted against the limits, and held if it came in
	// a surge. A conflict repeats the transaction, but must not count it again.
	admitted, held bool
}

// Subscribe commits a request's facts, evidence and event in one transaction.
func (b Book) Subscribe(ctx context.Context, signup Signup) (intake.Receipt, error) {
	content, err := json.Marshal(signup.Request)
	if err != nil {
		return intake.Receipt{}, fmt.Errorf("encode the request: %w", err)
	}
	a := &acceptance{Book: b, Signup: &signup, fingerprint: b.Fingerprint(string(signup.Source), string(content))}
	err = store.Retry(ctx, func() error { return a.try(ctx) })
	return a.receipt, err
}

// try is one try at the transaction: answer a repeat, check the request, find the person, apply
// the limits, and commit.
func (a *acceptance) try(ctx context.Context) error {
	// A repeat is answered first: neither a new config nor a limit may turn it into a refusal.
	if a.IdempotencyKey != "" {
		// Requests with and without an API key get different event ids. Otherwise a stranger could
		// guess a server's next idempotency key, and use it up first.
		eventID := a.EventID(a.Brand.ID, strconv.FormatBool(a.Keyed), a.IdempotencyKey)
		if repeated, err := a.takeID(ctx, eventID); repeated || err != nil {
			return err
		}
	}
	if err := a.Request.Check(a.Brand, a.Source, time.Now()); err != nil {
		return err
	}
	challenge, err := a.solvedChallenge(a.Signup)
	if err != nil {
		return err
	}
	owners, err := a.ownersOf(ctx, a.Request.Email)
	if err != nil {
		return err
	}
	if a.IdempotencyKey == "" {
		eventID, err := a.formEventID(ctx, owners)
		if err != nil {
			return err
		}
		if repeated, err := a.takeID(ctx, eventID); repeated || err != nil {
			return err
		}
	}
	spendProof, err := a.spend(ctx, challenge)
	if err != nil {
		return err
	}
	if err := a.admit(ctx); err != nil {
		return err
	}
	return a.commit(ctx, owners, spendProof)
}

// takeID puts the sign-up's event id in the receipt, and reports whether it has been accepted before.
func (a *acceptance) takeID(ctx context.Context, eventID string) (repeated bool, err error) {
	repeated, err = a.Repeated(ctx, eventID, a.fingerprint)
	a.receipt = intake.Receipt{EventID: eventID, Replayed: repeated}
	return repeated, err
}

// admit counts a visitor's sign-up against the rate limits, and finds out whether to hold it.
func (a *acceptance) admit(ctx context.Context) (err error) {
	if a.admitted || a.Source != consent.Visitor {
		return nil
	}
	if err := a.limit(ctx, a.Signup); err != nil {
		return err
	}
	if a.held, err = a.isSurge(ctx, a.Signup); err != nil {
		return fmt.Errorf("count the brand's sign-ups: %w", err)
	}
	a.admitted = true
	return nil
}

func (a *acceptance) commit(ctx context.Context, owners *addressOwners, spendProof store.Change) error {
	submission := a.submission(a.receipt.EventID, now())
	if a.held {
		return a.Store.Commit(ctx, a.hold(submission, a.IdempotencyKey, a.fingerprint), spendProof)
	}
	edit, err := a.editFor(ctx, owners, submission, false)
	if err != nil {
		return err
	}
	accepted, err := edit.submit(ctx, submission, a.IdempotencyKey)
	if err != nil {
		return err
	}
	accepted.Fingerprint = a.fingerprint
	edit.Also(spendProof)
	return edit.Commit(ctx)
}

func (s *Signup) submission(eventID string, now time.Time) *subscription.Submission {
	submission := &subscription.Submission{EventID: eventID, Brand: s.Brand.ID, Source: s.Source, ReceivedAt: now, Request: s.Request}
	submission.Evidence.RecordIP(s.Brand.Brand, s.IP)
	submission.Form = census.Name(s.Request.Attribution["form"])
	// Without consent to analytics, attribution is not even kept.
	submission.Attribution = nil
	if analytics := s.Request.Analytics; analytics != nil && *analytics {
		submission.Attribution = subscription.Touch{}
		if s.Site != "" {
			submission.Attribution["site"] = s.Site
		}
		maps.Copy(submission.Attribution, s.Request.Attribution)
	}
	return submission
}
