package view

import (
	"strings"
	"unicode/utf8"

	"spokesync/internal/look"
)

func message(l look.Look, heading, text string) Page {
	return Page{Look: l, Heading: l.Text(heading), Lead: l.Text(text)}
}

// Thanks follows a sign-up. It is the same for every address, so it also covers a person who
// had left, or who is subscribed already.
func Thanks(l look.Look, products []look.Product, doubleOptIn bool) Page {
	p := message(l, "thanks.heading", "thanks.text")
	if doubleOptIn {
		p = message(l, "thanks.confirm_heading", "thanks.confirm_text")
	}
	p.Products = products
	return p
}

// Closed stands in for the form of a brand that is unknown or takes no sign-ups.
func Closed(l look.Look) Page { return message(l, "form.closed_heading", "form.closed") }

// AskToConfirm has the button that confirms a sign-up.
func AskToConfirm(l look.Look, email string, products []look.Product) Page {
	return Page{
		Look: l, Heading: l.Text("confirm.heading"), Lead: l.Text("confirm.text", "address", masked(email)),
		Products: products, AsksToConfirm: true, Aside: l.Text("confirm.ignore"),
	}
}

// Confirmed follows that button. It does not say "you are subscribed": the person may have opted
// out in HubSpot since the mail, which we have yet to hear of and which would stand.
func Confirmed(l look.Look, products []look.Product) Page {
	p := message(l, "confirm.done_heading", "confirm.done_text")
	p.Products, p.Aside = products, l.Text("confirm.done_note")
	return p
}

// Expired answers a confirmation link that is past its time.
func Expired(l look.Look) Page { return message(l, "confirm.expired_heading", "confirm.expired_text") }

// NothingToConfirm answers a confirmation link whose sign-up no longer waits.
func NothingToConfirm(l look.Look) Page {
	return message(l, "confirm.nothing_heading", "confirm.nothing_text")
}

// InvalidLink answers a link that has been altered or cut short.
func InvalidLink(l look.Look) Page { return message(l, "link.invalid_heading", "link.invalid_text") }

// Erased answers the link of a person of whom nothing is left to act on.
func Erased(l look.Look) Page { return message(l, "link.erased_heading", "link.erased_text") }

// Trouble answers a request that failed by our fault.
func Trouble(l look.Look) Page { return message(l, "link.trouble_heading", "error.failed") }

// masked shortens sam@example.com to s•••@example.com. Mail gets forwarded with its links, so a
// page shows only enough of an address for its owner to recognise it.
func masked(email string) string {
	first, _ := utf8.DecodeRuneInString(email)
	return string(first) + "•••" + email[strings.LastIndexByte(email, '@'):]
}
