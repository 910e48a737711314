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
	"spokesync/internal/look"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/store"
	"spokesync/internal/web/view"
)

// confirmation is a sign-up, and those of its products that this link can still confirm.
type confirmation struct {
	*subscription.Submission
	waiting []string
	// profile is the person after this request.
	profile *subscription.Profile
}

// readConfirmation reads the sign-up that the link is for. Nothing of it can be confirmed once the link
// has expired, the brand has closed or the person's address has changed.
func (v *visit) readConfirmation(edit *contact.Edit) (confirmation, error) {
	c := confirmation{Submission: new(subscription.Submission), profile: edit.Profile}
	s, err := contact.Submission(v.r.Context(), v.Store, edit.Connector, subscription.Subscriber{ContactKey: edit.Key, StateVersion: v.Submission})
	if errors.Is(err, store.ErrNotFound) {
		return c, nil
	} else if err != nil {
		return c, err
	}
	// The page speaks the language of the mail that led to it.
	c.Submission, v.language = s, cmp.Or(s.Language, v.language)
	if !v.Expired(time.Now()) && v.brand().IsEnabled() && subscription.SameAddress(s.Email, edit.Email) {
		c.waiting = edit.Awaiting(s)
	}
	return c, nil
}

// showConfirmation shows the button, or what has become of the sign-up. It changes nothing.
func showConfirmation(v *visit) error {
	var c confirmation
	err := v.change(func(edit *contact.Edit) (_ bool, err error) {
		c, err = v.readConfirmation(edit)
		return false, err
	})
	if err != nil {
		return err
	}
	if len(c.waiting) == 0 {
		return v.showResult(c)
	}
	l, brand := v.look(), c.profile.Catalog.Brand(v.Brand)
	var products []look.Product
	for _, name := range c.waiting {
		products = append(products, l.Product(name, brand.Product(name).Product))
	}
	return v.show(http.StatusOK, view.AskToConfirm(l, c.profile.Email, products))
}

// confirm takes the press of the button.
func confirm(v *visit) error {
	var c confirmation
	err := v.change(func(edit *contact.Edit) (_ bool, err error) {
		if c, err = v.readConfirmation(edit); err != nil || len(c.waiting) == 0 {
			return false, err
		}
		return true, v.submit(edit, c.Confirmed(c.waiting, v.IssuedAt))
	})
	if v.isFromOwnPage() && (err == nil || errors.Is(err, store.ErrNotFound)) {
		return v.redirectToOwnPage(nil)
	} else if err != nil {
		return err
	}
	return v.showResult(c)
}

// showResult says what has become of a sign-up that waits for no confirmation.
func (v *visit) showResult(c confirmation) error {
	l := v.look()
	switch products := c.confirmed(l); {
	case len(products) > 0:
		return v.show(http.StatusOK, view.Confirmed(l, products))
	case v.Expired(time.Now()):
		return v.show(http.StatusGone, view.Expired(l))
	default:
		return v.show(http.StatusGone, view.NothingToConfirm(l))
	}
}

// confirmed lists the sign-up's products that the person has by a decision of their own since.
// If they have all of them anyway, it lists those.
func (c confirmation) confirmed(l look.Look) []look.Product {
	brand := c.profile.Catalog.Brand(c.Brand)
	if brand == nil {
		return nil
	}
	chosen := c.Chosen(brand)
	confirmed := slicex.Filter(chosen, func(product *catalog.Product) bool {
		by := c.profile.Product(product).By
		return c.profile.In(product) && by.Authority == consent.Person && !by.At.Before(c.ReceivedAt)
	})
	if hasAll := len(slicex.Filter(chosen, c.profile.In)) == len(chosen); hasAll && len(confirmed) == 0 {
		confirmed = chosen
	}
	return slicex.Map(confirmed, func(product *catalog.Product) look.Product { return l.Product(product.Name, product.Product) })
}
