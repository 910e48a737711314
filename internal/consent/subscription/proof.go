package subscription

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
)

// Proof is what shows a person's status with a product: who decided when, and on what words.
type Proof struct {
	// Source is where the decision was first made, even if it came to us in an import.
	Source string
	// DecidedAt is zero for an import that had no date.
	DecidedAt time.Time
	Evidence
}

// ProofOf finds the proof of a product's status among the person's submissions to its brand, which come
// newest first. A decision that was made in HubSpot, or under another address, has only a source and a time.
func (p *Profile) ProofOf(product *catalog.Product, history []*Submission) Proof {
	by := p.Product(product).By
	isEvidence := func(s *Submission) bool { return s.EvidenceID() == by.Evidence }
	proof := Proof{Source: SourceOf(by), DecidedAt: by.At}
	if p.Status(product) == Unconfirmed {
		waiting := p.unconfirmed(product)
		isEvidence = func(s *Submission) bool { return s.ContactKey == p.Key && s.Version == waiting.Version }
		proof = Proof{DecidedAt: waiting.At}
	}
	i := slices.IndexFunc(history, isEvidence)
	if i < 0 {
		return proof
	}
	s := history[i]
	choice := consent.Subscribed
	if p.Status(product) == Unsubscribed {
		choice = consent.Unsubscribed
	}
	if j := slices.IndexFunc(history[i+1:], s.confirms); j >= 0 && choice == consent.Subscribed {
		proof = history[i+1+j].proof(choice)
		proof.ConfirmedAt, proof.ConfirmIP = s.ReceivedAt, s.Evidence.IP
		return proof
	}
	return s.proof(choice)
}

func (s *Submission) proof(choice consent.Choice) Proof {
	return Proof{Source: cmp.Or(s.Evidence.Origin, string(s.Source)), DecidedAt: s.TimeOf(choice), Evidence: s.Evidence}
}

// HadNoWords reports whether an export's opt-in is one that was never made on a form of ours.
func (e Evidence) HadNoWords() bool {
	return e.Origin == string(consent.HubSpot) || e.Origin == SourceOtherAddress
}

// mayBeForged reports whether an export's opt-in may be a visitor's that nobody has confirmed. Importing it must not make it lift an opt-out.
func (e Evidence) mayBeForged() bool {
	return e.ConfirmedAt.IsZero() && (e.Origin == string(consent.Visitor) || e.Origin == SourceOtherAddress)
}

// IsConfirmation reports whether the submission is the press of a confirmation link. Of the
// person's own submissions only that is dated, by its mail.
func (s *Submission) IsConfirmation() bool {
	return s.Source == consent.Person && s.Makes(consent.Subscribed) && !s.Evidence.At.IsZero()
}

// confirms reports whether the submission may be the confirmation of an earlier one. It copies that one's words.
func (s *Submission) confirms(earlier *Submission) bool {
	sameWords := earlier.Evidence.Text == s.Evidence.Text && earlier.Evidence.PageURL == s.Evidence.PageURL
	return s.IsConfirmation() && earlier.mayBeConfirmed() && sameWords && !earlier.ReceivedAt.After(s.Evidence.At)
}

// FieldsGiven returns the values for a product's row, from the person's submissions to its brand, which come
// newest first. As in HubSpot, a site's server overwrites a value, and anyone else only fills an empty one.
func (p *Profile) FieldsGiven(product *catalog.Product, history []*Submission) map[string]string {
	values := map[string]string{}
	for _, s := range slices.Backward(history) {
		if p.withholdsFields(s, product) {
			continue
		}
		for name, value := range s.Properties {
			if s.Source == consent.Server || values[name] == "" {
				values[name] = value
			}
		}
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}

// withholdsFields reports whether a submission's values never reached HubSpot. Anyone can send such values in the person's name.
func (p *Profile) withholdsFields(s *Submission, product *catalog.Product) bool {
	if p.Status(product) == Unsubscribed && s.Source == consent.Visitor && s.ReceivedAt.After(p.Product(product).By.At) {
		return true
	}
	chosen := s.Chosen(product.Brand)
	if p.Status(product) == Unconfirmed && slices.Contains(chosen, product) {
		return false // they are this row's own
	}
	// A confirmation brings its sign-up's values again.
	decided := slices.ContainsFunc(p.Facts, func(f consent.Fact) bool { return f.Evidence == s.EvidenceID() })
	return !decided && slices.ContainsFunc(chosen, s.needsDoubleOptIn)
}
