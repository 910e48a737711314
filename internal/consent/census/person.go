package census

import (
	"maps"
	"slices"

	"spokesync/internal/consent/subscription"
)

// Peers holds, by key, the standings of the other contacts that are the same person.
type Peers map[string]subscription.Standing

// Share is the part of a contact's standing that it is counted with. A person whom HubSpot has merged
// must count once, so each subject goes to the contact with the nearest status, and in a tie to the lowest key.
func (peers Peers) Share(key string, own subscription.Standing) subscription.Standing {
	share := maps.Clone(own)
	for peerKey, peer := range peers {
		maps.DeleteFunc(share, func(subject subscription.Subject, status subscription.Status) bool {
			return peer[subject].IsNearerThan(status) || peer[subject] == status && peerKey < key
		})
	}
	return share
}

// Whole is the standing of the person, over a contact and all of its peers.
func (peers Peers) Whole(own subscription.Standing) subscription.Standing {
	whole := subscription.Standing{}
	for _, standing := range append(slices.Collect(maps.Values(peers)), own) {
		for subject, status := range standing {
			whole.Raise(subject, status)
		}
	}
	return whole
}
