package audience

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/census"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
)

// Subscription is one person's status with one product, and its proof.
type Subscription struct {
	Email          string              `json:"email"`
	ContactKey     string              `json:"contact_key"`
	Brand          string              `json:"brand"`
	Product        string              `json:"product"`
	Status         subscription.Status `json:"status" enum:"subscribed,unconfirmed,unsubscribed"`
	ConsentedAt    time.Time           `json:"consented_at,omitzero" doc:"When the person signed up or opted out. Left out for an import that had no date"`
	Source         string              `json:"source" doc:"Where the decision was first made"`
	ConsentText    string              `json:"consent_text,omitempty"`
	ConsentVersion string              `json:"consent_version,omitempty"`
	PageURL        string              `json:"page_url,omitempty"`
	ConfirmedAt    time.Time           `json:"confirmed_at,omitzero"`
	IP             string              `json:"ip,omitempty" doc:"That of the sign-up or else of its confirmation, if the brand has record_ip"`
	Undeliverable  string              `json:"undeliverable,omitempty" enum:"bounced,invalid_address,quarantined" doc:"As HubSpot last showed it"`
	Fields         map[string]string   `json:"fields,omitempty"`

	// position sorts rows, and serves as a cursor.
	position string
	// addresses are those that the brand has been given for the person.
	addresses []string
}

func (s Subscription) hadAddress(email string) bool {
	return slices.ContainsFunc(s.addresses, func(had string) bool { return subscription.SameAddress(had, email) })
}

// bytes is about how much of an answer the row takes.
func (s Subscription) bytes() int {
	const rest = 300
	n := rest + len(s.Email) + len(s.ConsentText) + len(s.ConsentVersion) + len(s.PageURL)
	for name, value := range s.Fields {
		n += len(name) + len(value)
	}
	return n
}

// rowsOf returns the matching rows of some contacts, by position, and the keys of those that cannot be read.
func (l lister) rowsOf(ctx context.Context, keys []string) (rows []Subscription, unreadable []string, _ error) {
	profiles, err := l.book.Profiles(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	var people []*subscription.Profile
	for i, read := range profiles {
		switch {
		case errors.Is(read.Err, store.ErrUnreadable):
			unreadable = append(unreadable, keys[i])
		case read.Err != nil && !errors.Is(read.Err, store.ErrNotFound):
			return nil, nil, read.Err
		case read.Err == nil && len(l.productsOf(read.Value)) > 0:
			people = append(people, read.Value)
		}
	}
	mirrors, err := l.book.Store.Mirrors(ctx, l.book.Connector.ID, slicex.Map(people, func(p *subscription.Profile) string { return p.Key }))
	if err != nil {
		return nil, nil, err
	}
	obstacles := map[string]subscription.Obstacles{}
	for _, read := range mirrors {
		if read.Err == nil {
			obstacles[read.Value.Key] = read.Value.Obstacles
		}
	}
	each, err := fanout.Map(people, func(p *subscription.Profile) ([]Subscription, error) { return l.rowsOfPerson(ctx, p, obstacles[p.Key]) })
	rows = slices.Concat(each...)
	slices.SortFunc(rows, func(a, b Subscription) int { return strings.Compare(a.position, b.position) })
	return rows, unreadable, err
}

// productsOf lists the products for which a person has a matching row.
func (l lister) productsOf(p *subscription.Profile) []*catalog.Product {
	var products []*catalog.Product
	if !l.book.IsVisible(p) {
		return nil
	}
	for _, brand := range slicex.Filter(p.BrandIDs(), l.book.Connector.Limit.Allows) {
		for _, product := range slicex.Filter(p.Products(brand), l.hasProduct) {
			if status := p.Status(product); status != "" && (l.Status == "" || l.Status == status) {
				products = append(products, product)
			}
		}
	}
	return products
}

func (l lister) rowsOfPerson(ctx context.Context, p *subscription.Profile, obstacles subscription.Obstacles) ([]Subscription, error) {
	// Peers with the very same address share their facts, so one row stands for them all, and its evidence may be any one's.
	companions, err := l.book.Companions(ctx, p.Contact)
	if err != nil {
		return nil, err
	}
	standings := census.Peers{}
	var history []*subscription.Submission
	for _, holder := range append([]*subscription.Profile{p}, companions...) {
		if holder != p {
			standings[holder.Key] = holder.Standing()
		}
		if err := l.book.EachSubmission(ctx, holder.Contact, func(s *subscription.Submission) { history = append(history, s) }); err != nil {
			return nil, err
		}
	}
	share := standings.Share(p.Key, p.Standing())
	var rows []Subscription
	for _, product := range l.productsOf(p) {
		if share[subscription.Subject(product.ID)] != "" {
			rows = append(rows, rowOf(p, product, history, obstacles))
		}
	}
	return rows, nil
}

func rowOf(p *subscription.Profile, product *catalog.Product, history []*subscription.Submission, obstacles subscription.Obstacles) Subscription {
	history = slicex.Filter(history, func(s *subscription.Submission) bool { return s.Brand == product.Brand.ID })
	proof := p.ProofOf(product, history)
	fields := p.FieldsGiven(product, history)
	maps.DeleteFunc(fields, func(name, _ string) bool { return !slices.Contains(product.Brand.Fields, name) })
	return Subscription{
		Email: p.Email, ContactKey: p.Key, Brand: product.Brand.ID, Product: product.Name, Status: p.Status(product),
		ConsentedAt: proof.DecidedAt, Source: proof.Source, ConsentText: proof.Text, ConsentVersion: proof.Version, PageURL: proof.PageURL,
		ConfirmedAt: proof.ConfirmedAt, IP: subscription.IPText(cmp.Or(proof.IP, proof.ConfirmIP)), Undeliverable: obstacles.Undeliverable(),
		Fields: fields, position: p.Key + "#" + string(product.ID),
		addresses: slicex.Map(history, func(s *subscription.Submission) string { return s.Email }),
	}
}
