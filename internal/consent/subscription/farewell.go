package subscription

import (
	"maps"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent"
)

// Farewell is what HubSpot has yet to be told of the opt-outs of a person whom we
// no longer keep. Without it HubSpot would go on mailing them. It names nobody.
type Farewell struct {
	OptOuts []PreferenceChange `json:"opt_outs,omitempty"`
	// Facts are the decisions behind them, for the case that the person has come back.
	Facts      consent.Facts                     `json:"facts,omitempty"`
	Lists      []config.ID                       `json:"lists,omitempty"`
	Properties map[string]config.ProductProperty `json:"properties,omitempty"`
	// RepeatAt is set if an earlier write of ours may land until then, and undo the farewell.
	RepeatAt time.Time `json:"repeat_at,omitzero"`
}

// IsEmpty reports whether HubSpot lacks nothing.
func (f Farewell) IsEmpty() bool { return len(f.OptOuts) == 0 && len(f.Lists) == 0 }

// Decisions returns the facts behind the opt-outs. Format 1 stored none, but said as much by type.
func (f Farewell) Decisions() consent.Facts {
	if len(f.Facts) > 0 {
		return f.Facts
	}
	var facts consent.Facts
	for _, c := range f.OptOuts {
		facts = facts.With(consent.Fact{Scope: consent.OfType(c.Type), Choice: c.Status, Authority: consent.Server, At: c.At, Elsewhere: true})
	}
	return facts
}

// Farewell returns the opt-outs that the mirror does not show to have reached HubSpot for certain.
func (p *Profile) Farewell(mirror *Mirror, now time.Time) Farewell {
	f := Farewell{RepeatAt: mirror.quietAt(now)}
	for _, brand := range p.BrandIDs() {
		for _, id := range p.TypesOf(brand) {
			want := p.anywhere.Type(id)
			planned := slices.ContainsFunc(f.OptOuts, func(c PreferenceChange) bool { return c.Type == id })
			if want.Choice == consent.Unsubscribed && !mirror.showsOptOut(p.Email, id) && !planned {
				f.OptOuts, f.Facts = append(f.OptOuts, p.preferenceChange(id, want.State)), f.Facts.With(want.By)
			}
		}
		lists := p.PlanLists(brand, mirror)
		if mirror.Pass != "" {
			lists = p.Segments(brand, mirror) // the pass may be changing any of them
		}
		maps.DeleteFunc(lists, func(_ config.ID, member bool) bool { return member })
		f.Lists = slices.AppendSeq(f.Lists, maps.Keys(lists))
		for _, product := range p.Products(brand) {
			state := p.anywhere.Product(product)
			for name, property := range product.AllProperties {
				if state.Choice == consent.Unsubscribed && !p.wantsProperty(name, state.By) {
					set(&f.Properties, name, property)
				}
			}
		}
	}
	slices.Sort(f.Lists)
	f.Lists = slices.Compact(f.Lists)
	return f
}

// quietAt is when the last write that may still be under way will have landed, or zero if there is none.
func (m *Mirror) quietAt(now time.Time) time.Time {
	last := m.LateUntil()
	if m.Pass != "" && last.Before(now.Add(WriteWindow)) {
		last = now.Add(WriteWindow)
	}
	if last.After(now) {
		return last
	}
	return time.Time{}
}

// showsOptOut reports whether an opt-out has reached the contact's own address for
// certain, and none of its other addresses is known to lack it.
func (m *Mirror) showsOptOut(own string, id config.ID) bool {
	for _, ledger := range m.Ledgers {
		if ledger.Types[id].Status == consent.Subscribed || ledger.Expects(id, consent.Subscribed) {
			return false
		}
	}
	return m.Ledger(own).Types[id].Status == consent.Unsubscribed && m.Pass == ""
}

// FarewellOfErased is the farewell of an opt-out by someone whose history has been
// erased. Nothing says what we once put them in, so it leaves all that its products ever had.
func (p *Profile) FarewellOfErased(s *Submission) Farewell {
	var f Farewell
	brand := p.Catalog.Brand(s.Brand)
	for _, product := range brand.All {
		if s.Choices[product.Name] != consent.Unsubscribed && (!product.Dropped || !s.leavesEverything(brand)) {
			continue
		}
		optOut := s.fact(product, consent.Unsubscribed)
		f.Facts = f.Facts.With(optOut)
		for _, id := range product.AllTypes() {
			if !slices.ContainsFunc(f.OptOuts, func(c PreferenceChange) bool { return c.Type == id }) {
				f.OptOuts = append(f.OptOuts, p.preferenceChange(id, consent.State{Choice: consent.Unsubscribed, By: optOut}))
			}
		}
		f.Lists = append(f.Lists, slices.DeleteFunc(slices.Clone(product.AllSegments), p.Catalog.IsHistorySegment)...)
		for name, property := range product.AllProperties {
			set(&f.Properties, name, property)
		}
	}
	slices.Sort(f.Lists)
	f.Lists = slices.Compact(f.Lists)
	return f
}
