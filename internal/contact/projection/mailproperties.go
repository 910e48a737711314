package projection

import (
	"context"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/hubspot"
	"spokesync/internal/store"
)

// This file reads the properties in which HubSpot says whether it will mail a record. The poll,
// the comparison and look-ups share it with the projection.

// ObstacleProperties are those that ObstaclesOf needs.
var ObstacleProperties = []string{
	hubspot.BounceProperty, hubspot.InvalidAddressProperty, hubspot.QuarantinedProperty, hubspot.MarketingProperty, hubspot.ConfirmationProperty,
}

// unconfirmedWords are in the names of the statuses of HubSpot's double opt-in that still wait for the
// person. HubSpot documents only their labels, such as "Confirmation email sent", so words are matched.
var unconfirmedWords = []string{"pending", "sent", "awaiting"}

// ObstaclesOf returns HubSpot's own reasons not to mail a record.
func ObstaclesOf(record hubspot.Object) subscription.Obstacles {
	confirmation := strings.ToLower(record.Properties[hubspot.ConfirmationProperty])
	return subscription.Obstacles{
		Bounce:         record.Properties[hubspot.BounceProperty],
		InvalidAddress: record.IsTrue(hubspot.InvalidAddressProperty),
		Quarantined:    record.IsTrue(hubspot.QuarantinedProperty),
		NonMarketing:   record.Properties[hubspot.MarketingProperty] != "" && !record.IsTrue(hubspot.MarketingProperty),
		Unconfirmed:    slices.ContainsFunc(unconfirmedWords, func(word string) bool { return strings.Contains(confirmation, word) }),
	}
}

// SaveObstacles stores what a person's record shows, if that is news. It gives way to a pass,
// which alone may write the mirror while it runs, and which reads the record itself.
func SaveObstacles(ctx context.Context, s *store.Store, k *contact.Known, record hubspot.Object) error {
	obstacles := ObstaclesOf(record)
	if k.Mirror.Pass != "" || k.Mirror.Record != record.ID || k.Mirror.Obstacles == obstacles {
		return nil
	}
	k.Mirror.SeeObstacles(obstacles, now())
	return store.IgnoreConflict(s.Commit(ctx, store.PutMirror(k.Mirror)))
}

// OptOutProperties names, sorted, those that FlagsOf needs for any brand of a catalog.
func OptOutProperties(products *catalog.Catalog) []string {
	names := []string{hubspot.AccountOptOutProperty}
	for _, brand := range products.Brands() {
		names = append(names, hubspot.BrandOptOutProperty(int64(brand.HubSpotBrand())))
		for _, product := range brand.EveryProduct() {
			for _, id := range product.AllTypes() {
				names = append(names, hubspot.TypeOptOutProperty(int64(id)))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// FlagsOf returns what a record shows of a person's opt-outs from one brand, and the ledger of the address that they are about.
func FlagsOf(record hubspot.Object, k *contact.Known, brand string) (subscription.OptOutFlags, *subscription.Ledger) {
	flags := subscription.OptOutFlags{
		Types:    map[config.ID]bool{},
		AllEmail: record.IsTrue(hubspot.AccountOptOutProperty) || record.IsTrue(hubspot.BrandOptOutProperty(int64(k.Mapping(brand).HubSpotBrand()))),
	}
	for _, id := range k.TypesOf(brand) {
		name := hubspot.TypeOptOutProperty(int64(id))
		if _, exists := record.Properties[name]; exists {
			flags.Types[id] = record.IsTrue(name)
		}
	}
	return flags, k.Mirror.Ledger(strings.ToLower(record.Properties[config.EmailProperty]))
}
