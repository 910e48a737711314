package demo

import (
	"errors"
	"time"

	"spokesync/internal/contact"
	"spokesync/internal/contact/mail"
	"spokesync/internal/look"
	"spokesync/internal/problem"
	"spokesync/internal/web/view"
)

// sample is one page or mail, drawn by the code that draws the real ones.
type sample struct {
	Name, Title       string
	contentType, body string
}

const sampleAddress, sampleSlip, sampleCorrection = "sam@example.com", "sam@gmial.com", "sam@gmail.com"

// samplesOf draws everything that a brand's subscribers can be shown, in the order in which they meet it.
func samplesOf(spec view.FormSpec) ([]sample, error) {
	l := look.Of(spec.Brand, spec.Language, spec.Host)
	products := l.ProductsOf(spec.Brand, spec.Products)
	var choices, subscribed, unsubscribed []view.Choice
	for i, product := range products {
		choices = append(choices, view.Choice{Product: product, Subscribed: i%2 == 1, MayJoin: true})
		subscribed = append(subscribed, view.Choice{Product: product, Subscribed: true})
		unsubscribed = append(unsubscribed, view.Choice{Product: product})
	}
	confirmation, err := mail.Confirmation(l, products, "https://example.com/r/confirm")

	var all []sample
	page := func(name, title string, p view.Page) {
		html, drawErr := p.HTML()
		all, err = append(all, sample{name, title, "text/html", string(html)}), errors.Join(err, drawErr)
	}
	page("form", "The hosted form", spec.Page())
	page("form-faults", "A form that comes back", refused(spec, &problem.Problem{Details: map[string]string{view.EmailField: "", view.ProductField: "", view.ConsentField: ""}}))
	page("form-slip", "A likely slip in the address", slipped(spec))
	page("form-limit", "Too many sign-ups", refused(spec, &problem.Problem{Kind: problem.RateLimited, RetryAfter: 5 * time.Minute}))
	page("form-challenge", "The challenge, without scripts", withoutScripts(spec))
	page("form-closed", "A brand that is disabled", view.Closed(l))
	page("thanks", "Thanks", view.Thanks(l, products, false))
	page("thanks-confirm", "Thanks, with double opt-in", view.Thanks(l, products, true))
	all = append(all,
		sample{"mail", "The mail: " + confirmation.Subject, "text/html", confirmation.HTML},
		sample{"mail-text", "The mail in plain text", "text/plain", confirmation.Subject + "\n\n" + confirmation.Text})
	page("confirm", "The confirmation page", view.AskToConfirm(l, sampleAddress, products))
	page("confirmed", "Confirmed", view.Confirmed(l, products))
	page("confirm-expired", "An expired confirmation link", view.Expired(l))
	page("confirm-nothing", "A sign-up that no longer waits", view.NothingToConfirm(l))
	page("preferences", "The preference page", view.Preferences{Address: sampleAddress, Choices: choices, Analytics: true}.Page(l))
	page("preferences-left", "After leaving everything",
		view.Preferences{Address: sampleAddress, Choices: unsubscribed, ChangeURL: "#", Note: l.Text("preferences.left_all")}.Page(l))
	page("preferences-old", "The preference page, by an old link", view.Preferences{Address: sampleAddress, Choices: subscribed, OldLink: true}.Page(l))
	page("preferences-erased", "An erased person whom HubSpot may mail", view.Preferences{}.Page(l))
	page("link-erased", "Any other erased person", view.Erased(l))
	page("link-invalid", "A broken link", view.InvalidLink(l))
	page("trouble", "A fault of ours", view.Trouble(l))
	return all, err
}

// marked returns the form with a refusal's notes. It takes no focus, which would scroll the page of samples.
func marked(page view.Page, refusal view.Refusal) view.Page {
	page.Form.Mark(refusal)
	for _, input := range page.Form.Inputs() {
		input.Focused = false
	}
	return page
}

func refused(spec view.FormSpec, p *problem.Problem) view.Page {
	page := spec.Page()
	return marked(page, view.RefusalOf(page.Words, p))
}

func slipped(spec view.FormSpec) view.Page {
	page := spec.Page()
	page.Form.Email.Value = sampleSlip
	refusal := view.RefusalOf(page.Words, new(problem.Problem))
	refusal.Offer(page.Words, sampleCorrection)
	return marked(page, refusal)
}

// withoutScripts shows in the open what the real page has in a noscript element.
func withoutScripts(spec view.FormSpec) view.Page {
	page := refused(spec, &problem.Problem{Kind: problem.Forbidden, Code: contact.RefusalChallenge})
	page.Lead = page.Text("form.needs_script")
	return page
}
