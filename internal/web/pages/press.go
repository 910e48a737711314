package pages

import (
	"net/url"

	"spokesync/internal/consent/catalog"
)

// press is a press of one of the preference page's buttons. The zero press is none.
type press struct {
	button button
	// product is the name that the button had for it. The page may be older than a rename.
	product string
}

type button string

const (
	join          button = "subscribe"
	leave         button = "unsubscribe"
	leaveAll      button = "everything"
	stopAnalytics button = "analytics"
	// noButton is a form from the page that names none.
	noButton button = "none"
)

// readPress reads a POST. Mail programs send one-click unsubscribes with all kinds of body, and some
// with none, so every POST that is not from our own page leaves everything.
func (v *visit) readPress() press {
	if !v.isFromOwnPage() || v.r.PostFormValue("List-Unsubscribe") != "" {
		return press{button: leaveAll}
	}
	for _, b := range []button{leave, join} {
		if product := v.r.PostFormValue(string(b)); product != "" {
			return press{button: b, product: product}
		}
	}
	if v.r.PostFormValue(string(stopAnalytics)) != "" {
		return press{button: stopAnalytics}
	}
	return press{button: noButton}
}

// query tells the page that follows a press which one it was. pressIn reads it back.
func (p press) query() url.Values {
	query := url.Values{"pressed": {string(p.button)}}
	if p.product != "" {
		query.Set("product", p.product)
	}
	return query
}

func pressIn(query url.Values) press {
	return press{button: button(query.Get("pressed")), product: query.Get("product")}
}

func (p press) names(product *catalog.Product) bool {
	return product.Brand.Product(p.product) == product
}

func (p press) joins(product *catalog.Product) bool { return p.button == join && p.names(product) }

func (p press) leaves(product *catalog.Product) bool {
	return p.button == leaveAll || p.button == leave && p.names(product)
}
