package lookup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/platform/slicex"
)

// Moment is one thing that has happened to a person.
type Moment struct {
	At    time.Time `json:"at"`
	Kind  string    `json:"kind" enum:"request,decision,move,merge,undeliverable,pause,resume,failure"`
	Brand string    `json:"brand,omitempty"`
	Text  string    `json:"text"`
	// EventID finds a request's entry in the history.
	EventID string `json:"event_id,omitempty"`
	Row     string `json:"sync_event,omitempty" doc:"That of a failure"`
	Key     string `json:"key,omitempty" doc:"The other contact of a merge"`
}

// KindRequest is the kind of a moment that has an entry in the history.
const KindRequest = "request"

// timeline puts all that has happened in one order, newest first. Each source lists its own newest first too, which settles ties.
func (f *findings) timeline() []Moment {
	all := slices.Concat(f.failureMoments(), f.recordMoments(), f.decisionMoments(), slicex.Map(f.submissions, requestMoment), f.pauseMoments())
	slices.SortStableFunc(all, func(a, b Moment) int { return b.At.Compare(a.At) })
	return append([]Moment{}, all...)
}

// requestMoment is dated as the consent model dates it, so an import stands where its decision was made.
func requestMoment(s *subscription.Submission) Moment {
	var deeds []string
	signUp, at := "signed up for", s.TimeOf(consent.Unsubscribed)
	if s.IsConfirmation() {
		signUp, at = "confirmed", s.ReceivedAt
	}
	for _, deed := range []struct {
		choice consent.Choice
		verb   string
	}{{consent.Subscribed, signUp}, {consent.Unsubscribed, "opted out of"}} {
		products := slicex.Filter(slices.Sorted(maps.Keys(s.Choices)), func(product string) bool { return s.Choices[product] == deed.choice })
		if len(products) > 0 {
			deeds = append(deeds, deed.verb+" "+strings.Join(products, ", "))
		}
	}
	text := cmp.Or(strings.Join(deeds, ", and "), "changed their details") + " " + places[sourceOf(s)]
	return Moment{At: at, Kind: KindRequest, Brand: s.Brand, EventID: s.EventID, Text: strings.ToUpper(text[:1]) + text[1:]}
}

// sourceOf is how a submission came to us.
func sourceOf(s *subscription.Submission) string {
	if s.Source == consent.Server {
		return cmp.Or(s.Evidence.Origin, string(s.Source))
	}
	return string(s.Source)
}

// decisionMoments are the facts that no request of this contact's is behind.
func (f *findings) decisionMoments() (moments []Moment) {
	for _, fact := range slices.Backward(f.Facts) {
		if fact.Authority != consent.HubSpot && !fact.Elsewhere {
			continue
		}
		verb := map[consent.Choice]string{consent.Subscribed: "Opted in to", consent.Unsubscribed: "Opted out of"}[fact.Choice]
		if brand, what := f.subjectOf(fact); what != "" {
			moments = append(moments, Moment{At: fact.At, Kind: "decision", Brand: brand, Text: verb + " " + what + " " + places[subscription.SourceOf(fact)]})
		}
	}
	return moments
}

// subjectOf words what a fact is about, with its brand if it has just one. It gives nothing for one that bears on no brand within the limit.
func (f *findings) subjectOf(fact consent.Fact) (brand, what string) {
	allowed := func(product *catalog.Product) bool { return product != nil && f.conn.Limit.Allows(product.Brand.ID) }
	switch fact.Kind {
	case consent.KindProduct:
		if product := f.Catalog.Product(catalog.ProductID(fact.Name)); allowed(product) {
			return product.Brand.ID, product.Name
		}
	case consent.KindType:
		switch products := slicex.Filter(f.Catalog.ProductsOfType(fact.ID), allowed); {
		case len(products) == 1:
			return products[0].Brand.ID, fmt.Sprintf("subscription type %d of %s", fact.ID, products[0].Name)
		case len(products) > 1:
			return "", fmt.Sprintf("subscription type %d", fact.ID)
		}
	case consent.KindHubSpotBrand:
		for _, b := range f.Catalog.Brands() {
			if f.conn.Limit.Allows(b.ID) && b.IsUnder(fact.ID, fact.At) {
				return "", fmt.Sprintf("all email of HubSpot's brand %d", fact.ID)
			}
		}
	case consent.KindAccount:
		return "", "all email"
	}
	return "", ""
}

// recordMoments are the changes of address, the merges, and a bounce.
func (f *findings) recordMoments() (moments []Moment) {
	if reason := f.obstacles.Undeliverable(); reason != "" {
		moments = append(moments, Moment{At: cmp.Or(f.Mirror.UndeliverableSince, time.Now().UTC()), Kind: "undeliverable", Text: undeliverableTexts[reason]})
	}
	for _, other := range f.merged {
		if at := f.MergedAt[other.Key]; !at.IsZero() {
			moments = append(moments, Moment{At: at, Kind: "merge", Key: other.Key, Text: "Merged in HubSpot with " + other.Email})
		}
	}
	for _, m := range slices.Backward(f.moves) {
		moments = append(moments, Moment{At: m.Until, Kind: "move", Text: strings.TrimSpace("Moved from " + m.Email + " to " + m.MovedTo + " " + places[string(m.MovedBy)])})
	}
	return moments
}

// undeliverableTexts say "first seen", since HubSpot does not say when.
var undeliverableTexts = map[string]string{
	"bounced":         "First seen: mail to the address has bounced for good",
	"invalid_address": "First seen: HubSpot has found the address to be invalid",
	"quarantined":     "First seen: HubSpot has quarantined the address",
}

func (f *findings) failureMoments() []Moment {
	return slicex.Map(f.failures, func(r *event.Row) Moment {
		m := Moment{At: r.CreatedAt, Kind: "failure", Row: r.ID, Text: "An update did not reach HubSpot"}
		if r.Direction == event.Outbound {
			m.Text = "A mail or a post about the person did not go out"
		} else if r.Status == event.PartialSuccess {
			m.Text = "An update reached HubSpot only in part"
		}
		if len(r.Flows) > 0 && config.IsBrandFlow(r.Flows[0]) {
			m.Brand, _ = config.BrandOfFlow(r.Flows[0])
		}
		m.Text += " (" + r.ErrorCode + ")"
		if r.Replay != nil && r.Replay.Status != "" {
			m.Text += ". Run again, it ended as " + strings.ReplaceAll(string(r.Replay.Status), "_", " ")
		}
		return m
	})
}

// pauseMoments are the connector's pauses during which one of the person's requests or moves came.
func (f *findings) pauseMoments() (moments []Moment) {
	times := slices.Concat(
		slicex.Map(f.submissions, func(s *subscription.Submission) time.Time { return s.ReceivedAt }),
		slicex.Map(f.moves, func(m *contact.FormerAddress) time.Time { return m.Until }))
	for i, mark := range f.pauses {
		var resumed time.Time
		if i > 0 {
			resumed = f.pauses[i-1].At
		}
		during := func(at time.Time) bool { return !at.Before(mark.At) && (resumed.IsZero() || at.Before(resumed)) }
		if !mark.Paused || !slices.ContainsFunc(times, during) {
			continue
		}
		if !resumed.IsZero() {
			moments = append(moments, Moment{At: resumed, Kind: "resume", Text: "The connector was resumed"})
		}
		moments = append(moments, Moment{At: mark.At, Kind: "pause", Text: "The connector was paused, so nothing went to HubSpot"})
	}
	return moments
}
