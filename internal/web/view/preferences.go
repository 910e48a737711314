package view

import (
	"slices"
	"strings"

	"spokesync/internal/look"
)

// Preferences is a person's standing with one brand.
type Preferences struct {
	// Address is empty for a person who has been erased, whose choices we no longer know.
	Address string
	Choices []Choice
	// Analytics is set if the person lets the brand record where their visits come from.
	Analytics bool
	// OldLink is set if the link is too old to subscribe.
	OldLink bool

	// ChangeURL is set on the page that follows a press, and leads back to the buttons. That page has
	// none itself, so a second tap finds nothing under the finger that could change a choice.
	ChangeURL string
	// Note says what the press did.
	Note string
}

// Choice is one product on the preference page.
type Choice struct {
	look.Product
	Subscribed, MayJoin bool
}

// Page returns the preference page.
func (p Preferences) Page(l look.Look) Page {
	page := Page{Look: l, Heading: l.Text("preferences.heading"), Preferences: &p}
	if p.Address != "" {
		p.Address = masked(p.Address)
	} else if p.Note == "" {
		page.Lead = l.Text("preferences.erased")
	}
	if p.OldLink {
		page.Aside = l.Text("preferences.old_link")
	}
	return page
}

// ConsentTo is all that the preference page says beside a product's button for subscribing. The
// button sends it along, to be kept as the evidence.
func (p Page) ConsentTo(product look.Product) string {
	shown := []string{product.Title, product.Description, p.Text("preferences.subscribe"), p.Text("preferences.consent")}
	return strings.Join(slices.DeleteFunc(shown, func(text string) bool { return text == "" }), " · ")
}
