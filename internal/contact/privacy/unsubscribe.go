package privacy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spokesync/internal/connector"
	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
)

// UnsubscribeRequest says what a person has asked an operator to take them out of.
type UnsubscribeRequest struct {
	Brand   string `json:"brand,omitempty" maxLength:"100" doc:"The default is every brand of theirs that the caller has"`
	Product string `json:"product,omitempty" maxLength:"100" doc:"The default is all of the brand's"`
}

// Unsubscribed is the answer to that.
type Unsubscribed struct {
	Brands []string `json:"brands" doc:"Those for which an opt-out was stored. It is empty if the person had nothing to leave"`
}

// Unsubscribe stores the opt-outs that a person has asked for, also under their merged contacts, and audits that.
func (s *Service) Unsubscribe(ctx context.Context, actor string, conn *connector.Connector, key string, r UnsubscribeRequest) (Unsubscribed, error) {
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return Unsubscribed{}, err
	}
	k, err := book.Visible(ctx, key)
	if err != nil {
		return Unsubscribed{}, err
	}
	merged, err := book.Merged(ctx, k)
	if err != nil {
		return Unsubscribed{}, err
	}
	brands, picksAny := []string{}, false
	for _, holder := range append([]*contact.Known{k}, merged...) {
		for _, brand := range slicex.Filter(holder.BrandIDs(), conn.Limit.Allows) {
			picksAny = picksAny || len(r.productsOf(holder.Profile, brand)) > 0
			stored, err := r.optOut(ctx, book, actor, holder.Key, brand)
			if err != nil {
				return Unsubscribed{}, fmt.Errorf("unsubscribe contact %s from %s: %w", holder.Key, brand, contact.UnknownIfErased(err))
			}
			if stored {
				brands = slicex.Union(brands, []string{brand})
			}
		}
	}
	if !picksAny && r != (UnsubscribeRequest{}) {
		return Unsubscribed{}, problem.New(problem.NotFound, "unknown_product", "This person has no such brand or product. A look-up lists theirs.")
	}
	return Unsubscribed{Brands: brands}, nil
}

// productsOf lists those of a brand's products that the request picks.
func (r UnsubscribeRequest) productsOf(p *subscription.Profile, brand string) []*catalog.Product {
	return slicex.Filter(p.Products(brand), func(product *catalog.Product) bool {
		named := (r.Brand == "" || r.Brand == brand) && (r.Product == "" || product.Brand.Product(r.Product) == product)
		return named && (!product.Dropped || p.HasHad(product))
	})
}

// optOut stores one brand's opt-outs, unless they all stand, and reports whether it did.
func (r UnsubscribeRequest) optOut(ctx context.Context, book contact.Book, actor, key, brand string) (stored bool, err error) {
	err = book.Change(ctx, key, func(edit *contact.Edit) (bool, error) {
		products := r.productsOf(edit.Profile, brand)
		stored = slices.ContainsFunc(products, func(product *catalog.Product) bool {
			// After an opt-out from one of its types, a product may still have others.
			return edit.Product(product).Reason != consent.OptedOut || edit.IsUnconfirmed(product)
		})
		if !stored {
			return false, nil
		}
		edit.Also(book.Connector.Audit(actor, "contact.unsubscribe", key, strings.TrimSpace(brand+" "+r.Product)))
		return true, edit.OptOutByOperator(ctx, brand, products)
	})
	return stored, err
}
