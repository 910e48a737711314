package subscription

import (
	"maps"
	"slices"
	"time"

	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
)

// confirmable reports whether the person would be in a product if they had confirmed it at a time.
func (p *Profile) confirmable(product *catalog.Product, at time.Time) bool {
	confirmation := consent.Fact{Scope: consent.OfProduct(product.ID), Choice: consent.Subscribed, Authority: consent.Person, At: at}
	return p.with(confirmation).In(product)
}

// unconfirmed is the newest sign-up that has asked for a product to be confirmed, or the zero Signup.
func (p *Profile) unconfirmed(product *catalog.Product) (newest Signup) {
	for id, signup := range p.membership(product.Brand.ID).Unconfirmed {
		if p.Catalog.Product(id) == product && signup.Version > newest.Version {
			newest = signup
		}
	}
	return newest
}

// IsUnconfirmed reports whether a sign-up for a product waits for the person.
func (p *Profile) IsUnconfirmed(product *catalog.Product) bool {
	return p.unconfirmed(product).Version > 0 && !p.In(product)
}

// FormOfUnconfirmed is the form of the sign-up that a confirmation is for, if that named one.
func (p *Profile) FormOfUnconfirmed(confirmation *Submission) string {
	for _, product := range confirmation.Chosen(p.Catalog.Brand(confirmation.Brand)) {
		if form := p.unconfirmed(product).Form; form != "" {
			return form
		}
	}
	return ""
}

// trackConfirmation begins the wait for a confirmation, or ends one that a newer choice has settled.
func (p *Profile) trackConfirmation(s *Submission, product *catalog.Product, choice consent.Choice, asked bool) {
	membership := p.Brands[s.Brand]
	left := choice == consent.Unsubscribed && !s.DecidedAt.Before(p.unconfirmed(product).At)
	joined := choice == consent.Subscribed && p.In(product) && s.Source != consent.Visitor
	if asked {
		set(&membership.Unconfirmed, product.ID, Signup{Version: s.Version, At: s.DecidedAt, Form: s.Form})
	} else if left || joined {
		maps.DeleteFunc(membership.Unconfirmed, func(id catalog.ProductID, _ Signup) bool { return p.Catalog.Product(id) == product })
	}
}

// AskConfirmation is for a submission whose sign-ups stood when it was accepted, before we had read an
// earlier opt-out in HubSpot. It makes those that now lose wait for a confirmation, and reports whether there are any.
func (p *Profile) AskConfirmation(s *Submission, accepted Effect) (asked bool) {
	if p.Brands[s.Brand] == nil || !SameAddress(s.Email, p.Email) {
		return false
	}
	for name, choice := range accepted.Products {
		product := p.Catalog.Brand(s.Brand).Product(name)
		if product == nil || choice != consent.Subscribed || p.unconfirmed(product).Version >= s.Version {
			continue
		}
		if _, confirm := p.verdict(s, product, choice); confirm {
			p.trackConfirmation(s, product, choice, true)
			asked = true
		}
	}
	return asked
}

// Awaiting names the products of a submission that still wait for the person to
// confirm. An opt-out since then has ended the wait for good.
func (p *Profile) Awaiting(s *Submission) []string {
	var names []string
	for name, choice := range s.Choices {
		product := p.Catalog.Brand(s.Brand).Product(name)
		if product == nil || choice != consent.Subscribed || !product.IsOpen() {
			continue
		}
		if p.unconfirmed(product).Version >= s.Version && !p.In(product) && p.confirmable(product, s.latest(s.ReceivedAt)) {
			names = append(names, product.Name)
		}
	}
	slices.Sort(names)
	return names
}

// LastUnconfirmed is the version of the newest submission to a brand that waits, or zero.
func (c *Contact) LastUnconfirmed(brand string) (version int64) {
	for _, signup := range c.membership(brand).Unconfirmed {
		version = max(version, signup.Version)
	}
	return version
}

// NewestFactAt is the time of the newest fact that matches, or zero if none does.
func (c *Contact) NewestFactAt(matches func(consent.Fact) bool) (newest time.Time) {
	for _, f := range c.Facts {
		if matches(f) && f.At.After(newest) {
			newest = f.At
		}
	}
	return newest
}

// Confirmed is the request that the person makes by confirming some of a
// submission's products. It counts from when the mail was sent, so an opt-out
// after that wins even if we have yet to hear of it.
func (s *Submission) Confirmed(products []string, mailedAt time.Time) Request {
	r := s.Request
	r.Choices, r.Evidence.At = map[string]consent.Choice{}, s.latest(mailedAt)
	for _, name := range products {
		r.Choices[name] = consent.Subscribed
	}
	if r.Analytics != nil && !*r.Analytics {
		r.Analytics = nil // a visitor may not withdraw it, and confirming does not either
	}
	return r
}

// latest is t, or the submission's own time if clocks that differ have put that later.
func (s *Submission) latest(t time.Time) time.Time {
	if s.DecidedAt.After(t) {
		return s.DecidedAt
	}
	return t
}
