package contact

import (
	"context"
	"slices"

	"spokesync/internal/consent/subscription"
)

// Visible reads a person for an operator. Someone who has none of the brands within the connector's
// limit gets ErrUnknown, exactly as if they did not exist.
func (b Book) Visible(ctx context.Context, key string) (*Known, error) {
	k, err := b.KnownOne(ctx, key)
	if err != nil {
		return nil, UnknownIfErased(err)
	}
	if !b.IsVisible(k.Profile) {
		return nil, ErrUnknown
	}
	return k, nil
}

// IsVisible reports whether a person is known to any of the brands within the connector's limit.
func (b Book) IsVisible(p *subscription.Profile) bool {
	limit := b.Connector.Limit
	return !limit.IsSet() || slices.ContainsFunc(p.BrandIDs(), func(brand string) bool {
		return limit.Allows(brand) && (!p.Brands[brand].Secondhand || p.IsMember(brand))
	})
}

// Merged reads the other contacts that are the same person: peers, those on the same record in
// HubSpot, and a twin that format 1 stored under another spelling. It leaves out any that cannot be read.
func (b Book) Merged(ctx context.Context, k *Known) ([]*Known, error) {
	address, err := b.Address(ctx, k.Email)
	if err != nil {
		return nil, err
	}
	keys := slices.Clone(k.Peers)
	if address.Twin != "" {
		keys = append(keys, address.Twin, address.ContactKey)
	}
	peers, err := b.Known(ctx, keys)
	if err != nil {
		return nil, err
	}
	onRecord, err := b.OnRecord(ctx, k.Mirror.Record)
	var merged []*Known
	for _, other := range slices.Concat(peers, onRecord) {
		isListed := slices.ContainsFunc(merged, func(listed *Known) bool { return listed.Key == other.Key })
		if other.Err == nil && other.Key != k.Key && !isListed && !k.passedAddressWith(other) {
			merged = append(merged, other)
		}
	}
	return merged, err
}

// passedAddressWith reports whether one of two contacts took an address that the other gave up, and
// nothing shows them to be one person. Until that move has landed, both may have the same record.
func (k *Known) passedAddressWith(other *Known) bool {
	passed := slices.Contains(k.Predecessors, other.Key) || slices.Contains(other.Predecessors, k.Key)
	return passed && !slices.Contains(k.Peers, other.Key)
}
