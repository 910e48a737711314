package pages

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
	"spokesync/internal/web/view"
)

// showPreferences shows the page with its buttons or, after a press, the present state without them.
func showPreferences(v *visit) error { return v.showAfter(pressIn(v.r.URL.Query())) }

// changePreferences takes a press of one of the page's buttons, or a mail program's one-click
// unsubscribe (RFC 8058).
func changePreferences(v *visit) error {
	p := v.readPress()
	err := v.change(func(edit *contact.Edit) (bool, error) {
		request := v.requestFor(p, edit.Profile)
		if len(request.Choices) == 0 && request.Analytics == nil {
			return false, nil
		}
		return true, v.submit(edit, request)
	})
	if errors.Is(err, store.ErrNotFound) {
		err = v.optOutErased(p)
	}
	// A mail program need not follow a redirect, and so gets none.
	if v.isFromOwnPage() && (err == nil || errors.Is(err, store.ErrNotFound)) {
		return v.redirectToOwnPage(p.query())
	} else if err != nil {
		return err
	}
	return v.showAfter(p)
}

// showAfter shows the page as it is after a press, or with its buttons after none.
func (v *visit) showAfter(p press) error {
	var shown view.Preferences
	err := v.change(func(edit *contact.Edit) (bool, error) {
		shown = v.preferencesOf(edit.Profile)
		shown.Note = v.noteOn(p, edit.Profile)
		return false, nil
	})
	if errors.Is(err, store.ErrNotFound) {
		shown, err = v.preferencesOfErased(p)
	}
	if err != nil {
		return err
	}
	if p.button != "" {
		shown.ChangeURL = v.ownURL(nil)
	}
	return v.show(http.StatusOK, shown.Page(v.look()))
}

// listedProducts are those that the page lists.
func (v *visit) listedProducts(person *subscription.Profile) []*catalog.Product {
	return slicex.Filter(person.Products(v.Brand), func(product *catalog.Product) bool {
		// A button names its product. So a dropped product whose name another has taken gets none,
		// and can only be left by unsubscribing from everything.
		ownsName := product.Brand.Product(product.Name) == product
		relevant := !product.Dropped || product.Brand.Dropped || person.In(product)
		return ownsName && relevant
	})
}

// mayJoin is false once the link has expired, or the product or its brand has closed.
func (v *visit) mayJoin(product *catalog.Product) bool {
	return !v.Expired(time.Now()) && product.IsOpen()
}

func (v *visit) allowsAnalytics(person *subscription.Profile) bool {
	membership := person.Brands[v.Brand]
	return membership != nil && membership.Analytics
}

func (v *visit) preferencesOf(person *subscription.Profile) view.Preferences {
	l := v.look()
	shown := view.Preferences{Address: person.Email, Analytics: v.allowsAnalytics(person), OldLink: v.Expired(time.Now())}
	for _, product := range v.listedProducts(person) {
		shown.Choices = append(shown.Choices, view.Choice{Product: l.Product(product.Name, product.Product), Subscribed: person.In(product), MayJoin: v.mayJoin(product)})
	}
	return shown
}

// requestFor turns a press into a request, which is empty if it would change nothing.
//
// Each button makes one choice, and its form carries no other state. So a page that was left open
// cannot undo what the person has decided elsewhere since.
func (v *visit) requestFor(p press, person *subscription.Profile) subscription.Request {
	request := subscription.Request{Choices: map[string]consent.Choice{}}
	changes := false
	for _, product := range v.listedProducts(person) {
		switch {
		case p.leaves(product):
			request.Choices[product.Name] = consent.Unsubscribed
			changes = changes || !isDoubleClick(person.Product(product))
		case p.joins(product) && v.mayJoin(product) && !person.In(product):
			request.Choices[product.Name], changes = consent.Subscribed, true
			// The page sends the words that it showed, which a publish may have changed since.
			l := v.look()
			request.Evidence.Text = cmp.Or(v.r.PostFormValue(view.ConsentField), view.Page{Look: l}.ConsentTo(l.Product(product.Name, product.Product)))
		}
	}
	if !changes {
		request.Choices = nil
	}
	if p.button == stopAnalytics && v.allowsAnalytics(person) {
		request.Analytics = new(false)
	}
	return request
}

// isDoubleClick reports whether the person unsubscribed within the last minute, so that another
// opt-out adds nothing. An older one is recorded again: the person may have opted in through
// HubSpot since, without our having heard of it yet.
func isDoubleClick(state consent.State) bool {
	return state.Choice == consent.Unsubscribed && state.By.Authority == consent.Person && time.Since(state.By.At) < time.Minute
}

// noteOn says what a press has done, as long as that still holds. The page may be reloaded long after.
func (v *visit) noteOn(p press, person *subscription.Profile) string {
	l := v.look()
	switch {
	case p.button == leaveAll && !person.IsMember(v.Brand):
		return l.Text("preferences.left_all")
	case p.button == stopAnalytics && !v.allowsAnalytics(person):
		return l.Text("preferences.analytics_stopped")
	}
	for _, product := range person.Products(v.Brand) {
		title := l.Product(product.Name, product.Product).Title
		switch {
		case p.joins(product) && person.In(product):
			return l.Text("preferences.joined", "product", title)
		case p.button == leave && p.leaves(product) && !person.In(product):
			return l.Text("preferences.left", "product", title)
		}
	}
	return ""
}
