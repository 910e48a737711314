package simulation

import (
	"slices"
	"strings"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/platform"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/report/audience"
)

// miscounts holds the audience's counts against one that it makes from the contacts themselves,
// without the product's census.
func (w *world) miscounts(t *tenant, report reporter) {
	conn, err := connector.Get(w.ctx, w.store, t.id)
	if w.must(err); err != nil {
		return
	}
	snapshot, err := (&audience.Service{Store: w.store}).Read(w.ctx, conn, time.Time{}, time.Time{})
	if w.must(err); err != nil {
		return
	}
	people := w.peopleOf(conn)
	for _, brand := range snapshot.Brands() {
		selections := map[string][]*catalog.Product{"": brand.All}
		for _, product := range brand.All {
			if brand.Product(product.Name) == product {
				selections[product.Name] = []*catalog.Product{product}
			}
		}
		for name, products := range selections {
			got, err := snapshot.Audience(audience.Selection{Brand: brand.ID, Product: name}, audience.BySource)
			w.must(err)
			if want := headcount(people, products); got.Standing != want {
				report(checkCounts, "%s %s %s is counted as %+v, and its contacts are %+v", t.id, brand.ID, name, got.Standing, want)
			}
		}
	}
	// A recount would hide a change that was lost or counted twice. It is right to drift only past a damaged contact.
	mark, err := w.store.AudienceMark(w.ctx, t.id)
	if w.must(err); err == nil && mark.Drifts > 0 && w.told["corrupt"] == 0 {
		report(checkCounts, "a recount of %s found that the counts had drifted", t.id)
	}
}

// recount asks for one. A recount leaves out a contact that it cannot read.
func (s *story) recount(t *tenant) {
	conn, err := connector.Get(s.ctx, s.store, t.id)
	if s.must(err); err == nil {
		s.must((&audience.Service{Store: s.store}).Recount(s.ctx, "operator", conn))
	}
}

// peopleOf reads every contact in the table, and puts those that are one person together.
func (w *world) peopleOf(conn *connector.Connector) (people [][]*subscription.Profile) {
	var keys []string
	w.table.Each(func(item platform.Item) {
		if key, ok := strings.CutPrefix(item.Key.Partition, "contact#"+conn.ID+"#"); ok && item.Key.Sort == "desired" {
			keys = append(keys, key)
		}
	})
	book, err := contact.Open(w.ctx, w.store, conn)
	w.must(err)
	profiles, err := book.ReadableProfiles(w.ctx, keys)
	w.must(err)
	for _, p := range profiles {
		same, others := slicex.Partition(people, func(person []*subscription.Profile) bool {
			return slices.ContainsFunc(person, func(other *subscription.Profile) bool { return slices.Contains(other.Peers, p.Key) })
		})
		people = append(others, append(slices.Concat(same...), p))
	}
	return people
}

// headcount counts each person once, by the best that any of their contacts has with any of some products.
func headcount(people [][]*subscription.Profile, products []*catalog.Product) (count audience.Standing) {
	for _, person := range people {
		has := map[subscription.Status]bool{}
		for _, p := range person {
			for _, product := range products {
				if p.Brands[product.Brand.ID] != nil {
					has[p.Status(product)] = true
				}
			}
		}
		switch {
		case has[subscription.Subscribed]:
			count.Subscribed++
		case has[subscription.Unconfirmed]:
			count.Unconfirmed++
		case has[subscription.Unsubscribed]:
			count.Unsubscribed++
		}
	}
	return count
}
