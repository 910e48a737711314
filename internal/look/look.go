// Package look turns a brand's config into what its pages and mail are drawn with: its words, its
// colours, its links and the titles of its products. It does no I/O. Start at [Of].
package look

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"spokesync/internal/config"
	"spokesync/internal/wording"
)

// Look is how one brand speaks and looks, in one language.
type Look struct {
	wording.Words
	Palette Palette
	// SiteURL leads back to the brand's site. Like the other URLs, it may be empty.
	SiteURL, LogoURL, PrivacyURL, ImprintURL string
}

// Of returns a brand's look, in its own language if language is zero. Its pages lead back to
// host if that is one of the brand's sites, and otherwise to the first.
func Of(brand *config.Brand, language wording.Language, host string) Look {
	l := Look{
		Words: brand.Words(language), Palette: PaletteOf(brand.Look.Color),
		LogoURL: brand.Look.LogoURL, PrivacyURL: brand.Look.PrivacyURL, ImprintURL: brand.Look.ImprintURL,
	}
	if len(brand.Hosts) > 0 {
		l.SiteURL = "https://" + brand.Site(host) + "/"
	}
	return l
}

// Plain is the look of a page that belongs to no brand.
func Plain(language wording.Language) Look { return Of(new(config.Brand), language, "") }

// Product is a product as a subscriber is shown it.
type Product struct {
	Name, Title, Description string
}

// Product describes one of the brand's products. One without a title gets it from its name.
func (l Look) Product(name string, product config.Product) Product {
	return Product{
		Name:        name,
		Title:       l.Name(wording.TitleKey(name), cmp.Or(product.Title, Caption(name))),
		Description: l.Name(wording.DescriptionKey(name), product.Description),
	}
}

// ProductsOf describes those of a brand's products that have the given names, in their order.
func (l Look) ProductsOf(brand *config.Brand, names []string) []Product {
	products := make([]Product, len(names))
	for i, name := range names {
		products[i] = l.Product(name, brand.Products[name])
	}
	return products
}

// Caption makes words of a name from a config: weekly_digest becomes "Weekly digest".
func Caption(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + strings.NewReplacer("_", " ", "-", " ").Replace(name[size:])
}
