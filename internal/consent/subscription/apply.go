package subscription

import (
	"maps"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
)

// Effect is what became of each of a submission's choices.
type Effect struct {
	// Products are the choices that stand.
	Products map[string]consent.Choice `json:"products,omitempty"`
	// Unconfirmed subscribes wait for the person to confirm by mail.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	// Withheld is why no choice stands, if none does.
	Withheld string `json:"withheld,omitempty"`
}

// The reasons for which a choice is not carried out.
const (
	CodeOptedOut    = "opted_out"
	CodeUnconfirmed = "awaiting_confirmation"
	CodeSuperseded  = "superseded"
	CodeClosed      = "product_closed"
)

// Apply adds a checked submission's decisions to the contact, and says which of them stand. The contact
// must have the brand already (see Pin). Apply gives the submission its version and, unless it has one, its time.
func (p *Profile) Apply(s *Submission) Effect {
	p.number(s)
	if s.DecidedAt.IsZero() {
		s.DecidedAt = p.date(s)
	}
	p.Add(p.factsOf(s)...)
	if s.Language != "" {
		p.Brands[s.Brand].Language = s.Language
	}

	effect := p.effectOf(s)
	for name, choice := range s.Choices {
		p.trackConfirmation(s, p.Catalog.Brand(s.Brand).Product(name), choice, slices.Contains(effect.Unconfirmed, name))
	}
	if effect.Withheld == "" {
		p.applyDetails(s)
	}
	return effect
}

// Reapply takes in a submission that the contact has had before. It decides nothing anew.
func (p *Profile) Reapply(s *Submission) Effect {
	p.number(s)
	effect := p.effectOf(s)
	if effect.Withheld == "" {
		p.noteOverwrites(s)
	}
	return effect
}

// number gives a submission the contact's next version.
func (p *Profile) number(s *Submission) {
	p.Version++
	s.ContactKey, s.Version = p.Key, p.Version
}

// date is when a submission's choices were made. One made now comes after all that
// we know of on its brand, even if another instance's clock was ahead of this one's.
func (p *Profile) date(s *Submission) time.Time {
	at := s.decidedAt()
	if at.Before(s.ReceivedAt) {
		return at
	}
	types := p.TypesOf(s.Brand)
	for _, f := range p.Facts {
		product := p.productOf(f)
		aboutProduct := product != nil && product.Brand.ID == s.Brand
		aboutType := f.Kind == consent.KindType && slices.Contains(types, f.ID)
		if (aboutProduct || aboutType || f.IsAllEmail()) && !f.At.Before(at) {
			at = f.At.Add(time.Millisecond)
		}
	}
	return at
}

// factsOf returns a fact for each choice. A sign-up that needs double opt-in gives
// none: the confirmation will, so turning double opt-in on or off decides nothing.
func (p *Profile) factsOf(s *Submission) []consent.Fact {
	brand := p.Catalog.Brand(s.Brand)
	var facts []consent.Fact
	for name, choice := range s.Choices {
		product := brand.Product(name)
		switch fact := s.fact(product, choice); {
		case choice == consent.Unsubscribed:
			facts = append(facts, fact)
		case s.mayJoin(product) && !s.needsDoubleOptIn(product):
			if s.Evidence.mayBeForged() && !p.hasImportedOptOutBeside(product) {
				fact.Authority = consent.Visitor
			}
			facts = append(facts, fact)
		case s.mayJoin(product) && p.In(product) && !s.Unconfirmed:
			// They are in already, perhaps only by an opt-in in HubSpot, and have now signed up with us too.
			// They have not confirmed it, so it gets a visitor's authority, which lifts no opt-out.
			fact.Authority = consent.Visitor
			facts = append(facts, fact)
		}
	}
	// No site lists a dropped product any more, so leaving all the others leaves it too.
	if s.leavesEverything(brand) {
		for _, product := range brand.All {
			optOut := s.fact(product, consent.Unsubscribed)
			if product.Dropped && product.DroppedAt(optOut.At) && (p.HoldsAnyOf(product) || p.mayHaveBeenErased()) {
				facts = append(facts, optOut)
			}
		}
	}
	return facts
}

// hasImportedOptOutBeside reports whether an import has taken the person out of another product that shares a type with this one.
// An export widens an opt-out from one type to its whole product, and that must not hold back a sign-up which stood beside it.
func (p *Profile) hasImportedOptOutBeside(product *catalog.Product) bool {
	return p.Product(product).Reason != consent.OptedOut && slices.ContainsFunc(p.Facts, func(f consent.Fact) bool {
		other := p.productOf(f)
		return f.Authority == consent.Import && f.Choice == consent.Unsubscribed && other != nil && other != product &&
			slices.ContainsFunc(other.SubscriptionTypes, func(id config.ID) bool { return slices.Contains(product.SubscriptionTypes, id) })
	})
}

func (p *Profile) effectOf(s *Submission) Effect {
	var effect Effect
	for _, name := range slices.Sorted(maps.Keys(s.Choices)) {
		withheld, confirm := p.verdict(s, p.Catalog.Brand(s.Brand).Product(name), s.Choices[name])
		if confirm {
			effect.Unconfirmed = append(effect.Unconfirmed, name)
		}
		if withheld == "" {
			set(&effect.Products, name, s.Choices[name])
		} else {
			effect.Withheld = withheld
		}
	}
	if len(effect.Products) > 0 {
		effect.Withheld = ""
	}
	return effect
}

// verdict says why a choice does not stand, if it does not, and whether confirming it by mail would help.
func (p *Profile) verdict(s *Submission, product *catalog.Product, choice consent.Choice) (withheld string, confirm bool) {
	switch in := p.In(product); {
	case choice == consent.Unsubscribed && in:
		return CodeSuperseded, false
	case choice == consent.Unsubscribed, in:
		return "", false
	case !s.mayJoin(product):
		return CodeClosed, false
	case s.Unconfirmed && p.Product(product).Choice == "":
		return CodeUnconfirmed, true
	case !s.mayBeConfirmed() || !p.confirmable(product, s.decidedAt()):
		return CodeOptedOut, false
	case product.DoubleOptIn && p.with(s.fact(product, choice)).In(product):
		return CodeUnconfirmed, true
	default:
		return CodeOptedOut, true
	}
}

// applyDetails takes in what a submission says beside its choices: properties, analytics and attribution.
func (p *Profile) applyDetails(s *Submission) {
	p.noteOverwrites(s)
	// A visitor may give consent to analytics, but not withdraw it, since anyone can forge their request.
	if s.Analytics != nil && (*s.Analytics || s.Source != consent.Visitor) {
		p.Brands[s.Brand].Analytics = *s.Analytics
	}
	if s.Analytics != nil && *s.Analytics {
		p.Touched(s.Brand, s.Attribution)
	}
}

// noteOverwrites records which properties a site's server has set, so that a retry of an older submission leaves them alone.
func (p *Profile) noteOverwrites(s *Submission) {
	if s.Source == consent.Server {
		for property := range s.Properties {
			set(&p.Overwritten, property, s.Version)
		}
	}
}
