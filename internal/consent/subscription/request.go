package subscription

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/wording"
)

// MaxRequestBytes is the largest body that a subscription may have.
const MaxRequestBytes = 64 << 10

// analyticsChoice stands among a request's choices, and is no product.
const analyticsChoice = "analyticsAttribution"

// Request is a subscription as a site sent it, tidied but not yet checked against a brand.
type Request struct {
	Email   string                    `json:"email"`
	Choices map[string]consent.Choice `json:"choices,omitempty"`
	// Analytics is the choice about attribution, if one was made.
	Analytics   *bool             `json:"analyticsAttribution,omitempty"`
	Evidence    Evidence          `json:"consentEvidence,omitzero"`
	Properties  map[string]string `json:"properties,omitempty"`
	Attribution Touch             `json:"attribution,omitempty"`
	// Language is the one to speak to the person in, if not the brand's.
	Language wording.Language `json:"language,omitempty"`
	// Unconfirmed is set on an imported sign-up that was waiting for its confirmation. It subscribes nobody.
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	// Proof is a solved challenge. It is left out of the fingerprint, since a retry may bring a new one.
	Proof string `json:"-"`
	// These two say who sent it and to whom, not what the person wants.
	BrandID   string     `json:"-"`
	VisitorIP netip.Addr `json:"-"`
}

// Evidence is what the person agreed to.
type Evidence struct {
	Text    string `json:"text,omitempty"`
	Version string `json:"version,omitempty"`
	PageURL string `json:"pageUrl,omitempty"`
	// At is when they decided, if that was before the request.
	At time.Time `json:"at,omitzero"`
	// IP is where they decided from, if their brand keeps that.
	IP netip.Addr `json:"ip,omitzero"`

	// Origin is where the decision was made, if that is not where the submission came from: the
	// source that an imported row names, or OriginOperator.
	Origin string `json:"origin,omitempty"`
	// ConfirmedAt and ConfirmIP are an import's. A confirmation with us is a submission of its own.
	ConfirmedAt time.Time  `json:"confirmedAt,omitzero"`
	ConfirmIP   netip.Addr `json:"confirmIp,omitzero"`
}

// OriginOperator is the origin of an opt-out that an operator has entered on the person's request.
const OriginOperator = "operator"

// Origins lists every source that an export can name.
var Origins = []string{
	string(consent.Visitor), string(consent.Server), string(consent.Person), string(consent.HubSpot), string(consent.Import),
	SourceOtherAddress, OriginOperator,
}

// RecordIP sets the IP address that a decision came from if the brand has record_ip, and clears it if not.
func (e *Evidence) RecordIP(brand *config.Brand, ip netip.Addr) {
	e.IP = netip.Addr{}
	if brand.RecordIP {
		e.IP = ip.Unmap()
	}
}

// IPText writes an IP address, or nothing if there is none.
func IPText(ip netip.Addr) string {
	text, _ := ip.MarshalText() // it never fails
	return string(text)
}

// Chosen returns the products of a brand that the request subscribes to, each once. The request
// need not have been checked.
func (r *Request) Chosen(brand *catalog.Brand) []*catalog.Product {
	var chosen []*catalog.Product
	for _, typed := range slices.Sorted(maps.Keys(r.Choices)) {
		name, known := properName(typed, brand.Names())
		if product := brand.Product(name); known && r.Choices[typed] == consent.Subscribed && !slices.Contains(chosen, product) {
			chosen = append(chosen, product)
		}
	}
	return chosen
}

// HasDoubleOptIn reports whether any chosen product waits for a confirmation by mail. That
// follows from the config alone, so telling a visitor shows nothing about their address.
func (r *Request) HasDoubleOptIn(brand *catalog.Brand) bool {
	return slices.ContainsFunc(r.Chosen(brand), func(product *catalog.Product) bool { return product.DoubleOptIn })
}
