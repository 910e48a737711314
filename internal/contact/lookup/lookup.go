// Package lookup tells an operator what is known of one person: what they want,
// what HubSpot holds, their history, and why they would not get mail.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/contact/projection"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

const (
	// historyShown is how many submissions a look-up has. An export has them all.
	historyShown = 50
	// liveTimeout is how long a look-up waits for the budget and for HubSpot together.
	liveTimeout = 3 * time.Second
)

// Service looks people up.
type Service struct {
	Store    *store.Store
	Accounts *hubspot.Accounts
}

// Lookup finds a person by a present or former address, as it was typed. It
// reads HubSpot once, and does without if that fails.
func (s *Service) Lookup(ctx context.Context, conn *connector.Connector, typed string) (*Person, error) {
	email, err := subscription.ParseAddress(typed)
	if err != nil {
		return nil, problem.Fields{"email": err.Error()}.Err(problem.Invalid, "invalid_request")
	}
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return nil, err
	}
	address, err := book.Address(ctx, email)
	if err != nil {
		return nil, err
	}
	if address.ContactKey != "" {
		return s.Person(ctx, conn, address.ContactKey)
	}
	held, err := book.Held(ctx, email)
	if err != nil {
		return nil, err
	}
	if len(held) > 0 {
		return nil, problem.New(problem.NotFound, contact.ErrUnknown.Code,
			"This address has no contact yet. Its sign-up for "+held[0].Brand+" came in a surge, and is held.")
	}
	return nil, contact.ErrUnknown
}

// Person is Lookup by contact key.
func (s *Service) Person(ctx context.Context, conn *connector.Connector, key string) (*Person, error) {
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return nil, err
	}
	k, err := book.KnownOne(ctx, key)
	if err != nil {
		return nil, contact.UnknownIfErased(err)
	}
	p := &Person{Key: key, Email: k.Email, Desired: desiredState(k.Profile), Synced: syncedState(k)}
	history, next, err := s.History(ctx, book, key, "")
	if err != nil {
		return nil, fmt.Errorf("read the history: %w", err)
	}
	p.History = history
	p.MoreHistory = next != "" && k.Version > int64(len(p.History))
	if err := p.addIdentity(ctx, book, k); err != nil {
		return nil, fmt.Errorf("read former addresses and peers: %w", err)
	}
	if err := p.addHeld(ctx, book); err != nil {
		return nil, err
	}
	obstacles := s.obstacles(ctx, book, p, k.Mirror.Obstacles)
	p.Reasons = append(p.reasons(k), obstacles...)
	return p, nil
}

func (p *Person) addHeld(ctx context.Context, book contact.Book) error {
	held, err := book.Held(ctx, p.Email)
	for _, submission := range held {
		entry := historyEntry(submission)
		entry.State = event.Accepted
		p.Held = append(p.Held, entry)
	}
	return err
}

func (p *Person) addIdentity(ctx context.Context, book contact.Book, k *contact.Known) error {
	former, err := book.FormerAddresses(ctx, p.Key)
	if err != nil {
		return err
	}
	for _, f := range former {
		if f.Email != p.Email {
			p.FormerAddresses = append(p.FormerAddresses, f.Email)
		}
	}
	address, err := book.Address(ctx, p.Email)
	if err != nil {
		return err
	}
	peers, err := book.Known(ctx, slices.DeleteFunc(append([]string{address.Twin}, k.Peers...), func(key string) bool { return key == "" }))
	if err != nil {
		return err
	}
	onRecord, err := book.OnRecord(ctx, p.Synced.RecordID)
	for _, other := range slices.Concat(peers, onRecord) {
		if other.Key != p.Key && !slices.Contains(p.SameRecord, other.Key) {
			p.SameRecord = append(p.SameRecord, other.Key)
		}
	}
	return err
}

// History reads a page of submissions, with what became of each.
func (s *Service) History(ctx context.Context, book contact.Book, key, cursor string) ([]HistoryEntry, string, error) {
	submissions, next, err := book.History(ctx, key, cursor, historyShown)
	if err != nil {
		return nil, "", err
	}
	history := make([]HistoryEntry, len(submissions))
	return history, next, fanout.Each(submissions, func(submission *subscription.Submission) error {
		entry := &history[slices.Index(submissions, submission)]
		*entry = historyEntry(submission)
		if e, err := s.Store.Event(ctx, entry.EventID); err == nil {
			entry.State = e.State
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		rows, err := s.Store.RowsOfEvent(ctx, entry.EventID)
		for _, r := range slices.Backward(rows) {
			entry.Rows = append(entry.Rows, HistoryRow{ID: r.ID, Status: r.Status, ErrorCode: r.ErrorCode, ErrorDetail: r.ErrorDetail, CreatedAt: r.CreatedAt})
		}
		return err
	})
}

// obstacles asks HubSpot for its own reasons not to mail the person. If it does not answer, those that were last seen stand in.
func (s *Service) obstacles(ctx context.Context, book contact.Book, p *Person, lastSeen subscription.Obstacles) []Reason {
	if p.Synced.RecordID == "" || p.Synced.Deleted {
		return nil
	}
	// A timer cancels the read. With a deadline this short, the client would not start the call at all.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(liveTimeout, cancel).Stop()

	r := s.Accounts.Client(book.Connector, book.Config).Read(ctx, hubspot.Contacts, "", []string{p.Synced.RecordID}, projection.ObstacleProperties)[0]
	if r.Fault != nil {
		return append(obstacleReasons(lastSeen), unchecked)
	}
	p.Synced.Deleted = r.Value.ID == ""
	if r.Value.Properties[hubspot.MarketingProperty] != "" {
		p.Synced.MarketingContact = new(r.Value.IsTrue(hubspot.MarketingProperty))
	}
	return obstacleReasons(projection.ObstaclesOf(r.Value))
}
