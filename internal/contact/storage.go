package contact

import (
	"context"
	"fmt"
	"time"

	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform"
	"spokesync/internal/store"
)

type storedContact struct {
	*subscription.Contact
	// format1 holds the decisions of an item of that format, until resolve has made facts of them.
	format1 *format1Contact
}

type storedSubmission struct {
	connector string
	*subscription.Submission
}

// FormerAddress lists, under a contact's key, an address that it used to have.
// The contact itself keeps only the last few, and erasure has to find them all.
type FormerAddress struct {
	Connector  string `json:"connector"`
	ContactKey string `json:"contact"`
	// Hash is that of the address's marker.
	Hash  string `json:"hash"`
	Email string `json:"email"`
	// Until is when the contact gave it up.
	Until time.Time `json:"until,omitzero"`
	// MovedTo is the address that it took instead, and MovedBy who changed it: a site's server, or HubSpot. Format 1 stored neither.
	MovedTo string            `json:"moved_to,omitempty"`
	MovedBy consent.Authority `json:"moved_by,omitempty"`
}

const submissionPrefix, formerPrefix = "submission#", "former#"

func contactKey(connector, key string) platform.Key {
	return platform.Key{Partition: store.ContactPartition(connector, key), Sort: "desired"}
}

func submissionKey(connector string, of subscription.Subscriber) platform.Key {
	return platform.Key{Partition: store.ContactPartition(connector, of.ContactKey), Sort: fmt.Sprintf("%s%010d", submissionPrefix, of.StateVersion)}
}

func markerKey(hash string) platform.Key {
	return platform.Key{Partition: "address#" + hash, Sort: "address"}
}

var (
	contacts = store.Codec[storedContact]{
		Place: func(c *storedContact) platform.Item {
			return platform.Item{Key: contactKey(c.Connector, c.Key), Format: 2, Indexed: store.ContactIndexEntry(c.Connector, c.Key)}
		},
		Revision:    func(c *storedContact) *int64 { return &c.Revision },
		FromFormat1: contactFromFormat1,
		Compress:    true,
	}
	submissions = store.Codec[storedSubmission]{
		Place: func(s *storedSubmission) platform.Item {
			return platform.Item{Key: submissionKey(s.connector, subscription.Subscriber{ContactKey: s.ContactKey, StateVersion: s.Version})}
		},
	}
	markers = store.Codec[marker]{
		Place:    func(m *marker) platform.Item { return platform.Item{Key: markerKey(m.Hash)} },
		Revision: func(m *marker) *int64 { return &m.Revision },
	}
	formerAddresses = store.Codec[FormerAddress]{
		Place: func(f *FormerAddress) platform.Item {
			return platform.Item{Key: platform.Key{Partition: store.ContactPartition(f.Connector, f.ContactKey), Sort: formerPrefix + f.Hash}}
		},
	}
)

// Submission reads the submission that made one version of a contact.
func Submission(ctx context.Context, s *store.Store, connector string, of subscription.Subscriber) (*subscription.Submission, error) {
	found, err := submissions.Get(ctx, s, submissionKey(connector, of))
	if err != nil {
		return nil, fmt.Errorf("read submission %d of contact %s: %w", of.StateVersion, of.ContactKey, err)
	}
	return found.Submission, nil
}

// Submissions is Submission for many, in their order. One that cannot be read fails alone.
func (b Book) Submissions(ctx context.Context, of []subscription.Subscriber) ([]store.Read[subscription.Submission], error) {
	keys := make([]platform.Key, len(of))
	for i := range of {
		keys[i] = submissionKey(b.Connector.ID, of[i])
	}
	found, err := submissions.GetEach(ctx, b.Store, keys)
	if err != nil {
		return nil, fmt.Errorf("read %d submissions: %w", len(of), err)
	}
	all := make([]store.Read[subscription.Submission], len(found))
	for i, read := range found {
		all[i].Err = read.Err
		if read.Err == nil {
			all[i].Value = read.Value.Submission
		}
	}
	return all, nil
}

// History reads a page of a contact's submissions, newest first, and the cursor of the next.
func (b Book) History(ctx context.Context, key, cursor string, limit int) ([]*subscription.Submission, string, error) {
	span := platform.Prefixed(store.ContactPartition(b.Connector.ID, key), submissionPrefix)
	span.Descending, span.After, span.Limit = true, cursor, limit
	found, next, err := submissions.Page(ctx, b.Store, span)
	if err != nil {
		return nil, "", fmt.Errorf("read the history of contact %s: %w", key, err)
	}
	history := make([]*subscription.Submission, len(found))
	for i := range found {
		history[i] = found[i].Submission
	}
	return history, next, nil
}

// EachSubmission calls do with all of a contact's submissions, newest first.
func (b Book) EachSubmission(ctx context.Context, c *subscription.Contact, do func(*subscription.Submission)) error {
	if c.Version == 0 {
		return nil
	}
	cursor := ""
	for {
		history, next, err := b.History(ctx, c.Key, cursor, 0)
		if err != nil {
			return err
		}
		for _, s := range history {
			do(s)
		}
		if next == "" {
			return nil
		}
		cursor = next
	}
}

// FormerAddresses reads all of a contact's former addresses.
func (b Book) FormerAddresses(ctx context.Context, key string) ([]*FormerAddress, error) {
	all, err := formerAddresses.All(ctx, b.Store, platform.Prefixed(store.ContactPartition(b.Connector.ID, key), formerPrefix))
	if err != nil {
		return nil, fmt.Errorf("read the former addresses of contact %s: %w", key, err)
	}
	return all, nil
}

// listAsFormer lists a contact's present address among its former ones.
func (b Book) listAsFormer(c *subscription.Contact, now time.Time, movedTo string, movedBy consent.Authority) store.Change {
	return formerAddresses.Put(&FormerAddress{
		Connector: c.Connector, ContactKey: c.Key, Hash: b.hash(c.Email), Email: c.Email, Until: now, MovedTo: movedTo, MovedBy: movedBy,
	})
}
