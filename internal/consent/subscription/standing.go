package subscription

import (
	"slices"
	"strings"

	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
)

// Status is where a person stands with a product or a brand, as counts and exports have it.
// The zero Status means that they have had nothing to do with it.
type Status string

// The statuses.
const (
	Subscribed   Status = "subscribed"
	Unconfirmed  Status = "unconfirmed"
	Unsubscribed Status = "unsubscribed"
)

// Statuses lists them from the nearest to getting mail to the farthest.
var Statuses = []Status{Subscribed, Unconfirmed, Unsubscribed}

// IsNearerThan reports whether a person with this status is nearer to getting mail than one with another.
func (s Status) IsNearerThan(other Status) bool {
	return s != "" && (other == "" || slices.Index(Statuses, s) < slices.Index(Statuses, other))
}

// Status is where the person stands with a product. An opt-out outranks a later sign-up that
// waits for its confirmation, since anyone can forge that.
func (p *Profile) Status(product *catalog.Product) Status {
	switch {
	case p.In(product):
		return Subscribed
	case product.Dropped && !p.HasHad(product):
		return ""
	case p.Product(product).Choice == consent.Unsubscribed:
		return Unsubscribed
	case p.IsUnconfirmed(product):
		return Unconfirmed
	default:
		return ""
	}
}

// Subject is a brand's id or a product's lasting id.
type Subject string

// Brand is the brand that a subject is, or belongs to.
func (s Subject) Brand() string {
	brand, _, _ := strings.Cut(string(s), "/")
	return brand
}

// IsBrand reports whether the subject is a whole brand.
func (s Subject) IsBrand() bool { return s.Brand() == string(s) }

// Standing holds a person's status with each of their brands and products.
type Standing map[Subject]Status

// Standing gives each brand the nearest status of its products, so that a person counts once for it.
func (p *Profile) Standing() Standing {
	standing := Standing{}
	for brand := range p.Brands {
		for _, product := range p.Products(brand) {
			standing.Raise(Subject(product.ID), p.Status(product))
			standing.Raise(Subject(brand), p.Status(product))
		}
	}
	return standing
}

// Raise gives a subject a status, if that is nearer to getting mail than the one it has.
func (s Standing) Raise(subject Subject, status Status) {
	if status.IsNearerThan(s[subject]) {
		s[subject] = status
	}
}
