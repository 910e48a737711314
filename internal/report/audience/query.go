package audience

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/census"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// Dimension is what growth is divided by.
type Dimension string

// The dimensions.
const (
	ByDay      Dimension = "day"
	ByBrand    Dimension = "brand"
	ByProduct  Dimension = "product"
	BySource   Dimension = "source"
	ByForm     Dimension = "form"
	ByCampaign Dimension = "campaign"
)

// Dimensions lists them all.
var Dimensions = []Dimension{ByDay, ByBrand, ByProduct, BySource, ByForm, ByCampaign}

// Audience is how many people a selection has now, and how it has grown.
type Audience struct {
	Standing
	Items       []AudienceItem `json:"items" doc:"Days come oldest first, and anything else by how many joined"`
	Counting    bool           `json:"counting" doc:"The figures still lack some people: after an upgrade, or during a large import"`
	Recounting  bool           `json:"recounting" doc:"A recount is due or under way"`
	RecountedAt time.Time      `json:"recounted_at,omitzero"`
}

// Standing is how many people have each status. A person counts once for each brand.
type Standing struct {
	Subscribed   int64 `json:"subscribed"`
	Unconfirmed  int64 `json:"unconfirmed" doc:"Signed up, and not yet confirmed by mail"`
	Unsubscribed int64 `json:"unsubscribed"`
}

// With is how many have a status, or any if that is empty.
func (s Standing) With(status subscription.Status) int64 {
	return map[subscription.Status]int64{
		subscription.Subscribed: s.Subscribed, subscription.Unconfirmed: s.Unconfirmed, subscription.Unsubscribed: s.Unsubscribed,
		"": s.Subscribed + s.Unconfirmed + s.Unsubscribed,
	}[status]
}

func (s *Standing) add(h census.Headcount) {
	s.Subscribed += h.Subscribed
	s.Unconfirmed += h.Unconfirmed
	s.Unsubscribed += h.Unsubscribed
}

// AudienceItem is the growth of one day, brand, product, source, form or campaign.
type AudienceItem struct { // the name is also its schema's in OpenAPI
	Key string `json:"key"`
	Growth
	Now *Standing `json:"now,omitempty" doc:"For a brand or a product"`
}

// Growth counts the people who joined and left.
type Growth struct {
	Joined    int64 `json:"joined"`
	Left      int64 `json:"left"`
	Imported  int64 `json:"imported" doc:"Those of joined who were moved in. The rest is organic growth"`
	Asked     int64 `json:"asked" doc:"Those who began to wait for their confirmation"`
	Confirmed int64 `json:"confirmed"`
}

// Plus adds two counts of growth.
func (g Growth) Plus(more Growth) Growth { return Growth(census.Figures(g).Plus(census.Figures(more))) }

// Organic is how many joined by themselves.
func (g Growth) Organic() int64 { return g.Joined - g.Imported }

// Net is by how many the subscribers have grown.
func (g Growth) Net() int64 { return g.Joined - g.Left }

// ConfirmationRate is the percentage of those who were asked that confirmed, and zero if nobody was
// asked. Someone may confirm within the days who was asked before them, so it is held to 100.
func (g Growth) ConfirmationRate() int64 {
	if g.Asked == 0 {
		return 0
	}
	return min(int64(math.Round(100*float64(g.Confirmed)/float64(g.Asked))), 100)
}

// Brands lists the brands that the snapshot has, dropped ones too.
func (s *Snapshot) Brands() []*catalog.Brand { return brandsWithin(s.catalog, s.limit) }

// Audience answers for a selection, with its growth divided by a dimension.
func (s *Snapshot) Audience(sel Selection, by Dimension) (Audience, error) {
	if err := sel.check(s.catalog, s.limit); err != nil {
		return Audience{}, err
	}
	a := Audience{Counting: s.Counting, Recounting: s.Recounting, RecountedAt: s.RecountedAt}
	items := s.emptyItems(sel, by)
	perProduct := sel.Product != "" || by == ByProduct
	for subject, headcount := range s.counts {
		if s.isSelected(subject, sel, sel.Product != "") {
			a.add(headcount)
		}
		if (by == ByBrand || by == ByProduct) && s.isSelected(subject, sel, perProduct) {
			items[s.keyOf(subject, by)].Now.add(headcount)
		}
	}
	for _, d := range s.days {
		for subject, breakdown := range d.Growth {
			if !s.isSelected(subject, sel, perProduct) {
				continue
			}
			for key, figures := range s.divide(d, subject, breakdown, by) {
				item := cmp.Or(items[key], &AudienceItem{Key: key})
				item.Growth, items[key] = item.Plus(Growth(figures)), item
			}
		}
	}
	a.Items = sortItems(items, by)
	if by == ByForm || by == ByCampaign {
		a.Items = withRarestAsOther(a.Items)
	}
	return a, nil
}

// mostNames keeps an answer within Lambda's 6 MB. Each day may bring 2,000 new names of forms and campaigns.
const mostNames = 5000

// withRarestAsOther adds up the items beyond mostNames in a last one, as a day does with the names beyond its own limit.
func withRarestAsOther(sorted []AudienceItem) []AudienceItem {
	if len(sorted) <= mostNames {
		return sorted
	}
	var named []AudienceItem
	other := AudienceItem{Key: census.Other}
	for _, item := range sorted {
		if len(named) < mostNames && item.Key != census.Other {
			named = append(named, item)
		} else {
			other.Growth = other.Plus(item.Growth)
		}
	}
	return append(named, other)
}

// isSelected reports whether a subject's figures are to be added: those of products, or else those of whole brands.
func (s *Snapshot) isSelected(subject subscription.Subject, sel Selection, perProduct bool) bool {
	// A subject may be of a config that was published after the catalog was read.
	if !s.limit.Allows(subject.Brand()) || s.catalog.Brand(subject.Brand()) == nil {
		return false
	}
	if !perProduct {
		return subject.IsBrand() && sel.hasBrand(subject.Brand())
	}
	product := s.catalog.Product(catalog.ProductID(subject))
	return product != nil && sel.hasProduct(product)
}

// keyOf is a subject's brand, or its product's present name.
func (s *Snapshot) keyOf(subject subscription.Subject, by Dimension) string {
	if by == ByBrand {
		return subject.Brand()
	}
	return s.catalog.Product(catalog.ProductID(subject)).Name
}

// emptyItems has an item for each day, brand or product, so that those without growth are listed too.
func (s *Snapshot) emptyItems(sel Selection, by Dimension) map[string]*AudienceItem {
	items := map[string]*AudienceItem{}
	for start := s.since; by == ByDay && start.Before(s.until); start = start.Add(day) {
		items[start.Format(time.DateOnly)] = &AudienceItem{Key: start.Format(time.DateOnly)}
	}
	for _, brand := range s.Brands() {
		products := slicex.Filter(brand.All, sel.hasProduct)
		if by == ByBrand && sel.hasBrand(brand.ID) && (sel.Product == "" || len(products) > 0) {
			items[brand.ID] = &AudienceItem{Key: brand.ID, Now: new(Standing)}
		}
		for _, product := range products {
			if by == ByProduct {
				items[product.Name] = &AudienceItem{Key: product.Name, Now: new(Standing)}
			}
		}
	}
	return items
}

// divide gives one subject's figures of one day by the keys of a dimension.
func (s *Snapshot) divide(d *store.AudienceDay, subject subscription.Subject, breakdown *census.Breakdown, by Dimension) map[string]census.Figures {
	var all census.Figures
	for _, figures := range breakdown.Sources {
		all = all.Plus(figures)
	}
	switch by {
	case BySource:
		return breakdown.Sources
	case ByForm:
		return breakdown.Forms
	case ByCampaign:
		return breakdown.Campaigns
	case ByDay:
		return map[string]census.Figures{d.Start.Format(time.DateOnly): all}
	default:
		return map[string]census.Figures{s.keyOf(subject, by): all}
	}
}

func sortItems(items map[string]*AudienceItem, by Dimension) []AudienceItem {
	sorted := slicex.Map(slices.Sorted(maps.Keys(items)), func(key string) AudienceItem { return *items[key] })
	if by != ByDay {
		slices.SortStableFunc(sorted, func(a, b AudienceItem) int { return cmp.Compare(b.Joined, a.Joined) })
	}
	return sorted
}
