package contact

import (
	"context"
	"errors"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// LinkPeer makes another contact a peer of this one, and takes its facts in. It reports
// whether either was news. A merge is a union, so it loses no decision (law 6).
func (e *Edit) LinkPeer(peer *subscription.Profile) bool {
	if peer.Key == e.Key {
		return false
	}
	// An opt-out has to reach this address also for a brand that only the peer has.
	e.watched = append(e.watched, peer.BrandIDs()...)
	linked := e.AddPeer(peer.Key)
	learned := e.AddPeerFacts(peer.Contact)
	return linked || learned
}

// SendFacts gives a person's facts to one of their peers, unless that has been erased. It returns
// the peer as it is afterwards, or nil, and whether anything was news to it.
func (b Book) SendFacts(ctx context.Context, peer string, of *subscription.Profile) (told *subscription.Profile, news bool, err error) {
	err = b.Change(ctx, peer, func(edit *Edit) (bool, error) {
		told = edit.Profile
		news = edit.LinkPeer(of)
		return news, nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, false, nil
	}
	return told, news, err
}

// Companions reads the peers that have a contact's very address, as after a MoveOver.
func (b Book) Companions(ctx context.Context, c *subscription.Contact) ([]*subscription.Profile, error) {
	peers, err := b.ReadableProfiles(ctx, c.Peers)
	return slicex.Filter(peers, func(peer *subscription.Profile) bool { return peer.Email == c.Email }), err
}
