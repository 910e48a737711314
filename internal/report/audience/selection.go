package audience

import (
	"context"
	"fmt"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
)

// Selection picks a brand, the products of one name, or one brand's product. An empty field picks all.
type Selection struct{ Brand, Product string }

// Brands lists a connector's brands that are within its limit, dropped ones too.
func (s *Service) Brands(ctx context.Context, conn *connector.Connector) ([]*catalog.Brand, error) {
	products, err := connector.GetCatalog(ctx, s.Store, conn.ID, conn.Version)
	if err != nil {
		return nil, err
	}
	return brandsWithin(products, conn.Limit), nil
}

func brandsWithin(products *catalog.Catalog, limit config.BrandLimit) []*catalog.Brand {
	return slicex.Filter(products.Brands(), func(b *catalog.Brand) bool { return limit.Allows(b.ID) })
}

// check refuses a selection that picks nothing. A brand beyond the limit is refused as one that does not exist.
func (sel Selection) check(products *catalog.Catalog, limit config.BrandLimit) error {
	brands := brandsWithin(products, limit)
	if sel.Brand != "" {
		known := slicex.Map(brands, func(b *catalog.Brand) string { return b.ID })
		if !slices.Contains(known, sel.Brand) {
			return unknown("brand", sel.Brand, known)
		}
		brands = []*catalog.Brand{products.Brand(sel.Brand)}
	}
	var names []string
	for _, brand := range brands {
		names = append(names, brand.Names()...)
	}
	if sel.Product != "" && !slices.Contains(names, sel.Product) {
		return unknown("product", sel.Product, names)
	}
	return nil
}

func unknown(noun, typed string, known []string) error {
	message := fmt.Sprintf("There is no %s %.64q.", noun, typed)
	if nearest := config.Nearest(typed, known); nearest != "" {
		message += fmt.Sprintf(" The nearest is %q.", nearest)
	}
	return problem.New(problem.NotFound, "unknown_"+noun, message)
}

func (sel Selection) hasBrand(brand string) bool { return sel.Brand == "" || sel.Brand == brand }

// hasProduct takes any name that the product has had.
func (sel Selection) hasProduct(product *catalog.Product) bool {
	return sel.hasBrand(product.Brand.ID) && (sel.Product == "" || product.Brand.Product(sel.Product) == product)
}
