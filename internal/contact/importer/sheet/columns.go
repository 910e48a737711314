package sheet

import (
	"slices"
	"strings"
	"unicode"
)

// fold leaves the letters and digits of a heading or a word, in lower case.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// exportHeadings are what HubSpot and Mailchimp call common properties.
var exportHeadings = map[string][]string{
	"firstname": {"fname"}, "lastname": {"lname"}, "zip": {"postalcode", "zipcode"}, "phone": {"phonenumber"},
	"mobilephone": {"mobilephonenumber"}, "company": {"companyname"}, "country": {"countryregion"},
	"state": {"stateregion"}, "address": {"streetaddress"}, "website": {"websiteurl"},
}

// optOutHeadings are those of columns in which true means an opt-out.
var optOutHeadings = []string{"unsubscribedfromallemail", "hsemailoptout", "unsubscribed", "optedout", "optout", "emailoptout"}

// columns holds indexes, which are negative for what the file lacks.
type columns struct {
	email, status                                        int
	decidedAt, confirmedAt, optInAt, optOutAt, cleanedAt int
	// bounced and invalid are where HubSpot's export says that it cannot mail an address.
	bounced, invalid int
	// optInIP and confirmIP are Mailchimp's.
	optInIP, confirmIP int
	// These are read only where rows name their own products.
	brand, product, source, text, version, pageURL, confirmed, ip int
	// optedOutOfType are HubSpot's, one for each subscription type, which may be another product's.
	optedOut, optedOutOfType []int
	fields                   map[string]int
	unread                   []string
}

// indexOf finds the first of some folded names that a header has.
func indexOf(header []string, names ...string) int {
	for _, name := range names {
		if i := slices.IndexFunc(header, func(heading string) bool { return fold(heading) == name }); i >= 0 {
			return i
		}
	}
	return -1
}

func emailColumn(header []string) int { return indexOf(header, "email", "emailaddress") }

// isExport also knows an export whose contact keys have been taken out.
func isExport(header []string) bool {
	return indexOf(header, "contactkey", "consenttext") >= 0 && indexOf(header, "brand") >= 0 && indexOf(header, "product") >= 0
}

// isReserved reports whether a heading means something other than a field to an export's reader.
func isReserved(heading string) bool { return len(columnsOf([]string{heading}, nil, true).unread) == 0 }

func columnsOf(header, fields []string, ownProducts bool) columns {
	read := map[int]bool{emailColumn(header): true}
	find := func(names ...string) int {
		i := indexOf(header, names...)
		read[i] = true
		return i
	}
	ownProducts = ownProducts || isExport(header)
	findOwn := func(name string) int {
		if !ownProducts {
			return -1
		}
		return find(name)
	}
	c := columns{
		email: emailColumn(header), status: find("status", "subscriptionstatus", "emailmarketingstatus"),
		decidedAt: find("consentedat"), confirmedAt: find("confirmtime"), optInAt: find("optintime"),
		optOutAt: find("unsubscribedat", "unsubtime"), cleanedAt: find("cleantime"), fields: map[string]int{},
		bounced: find("emailhardbouncereason", "hsemailhardbouncereasonenum"), invalid: find("invalidemailaddress", "hsemailbadaddress"),
		optInIP: find("optinip"), confirmIP: find("confirmip"),
		brand: findOwn("brand"), product: findOwn("product"), source: findOwn("source"), text: findOwn("consenttext"),
		version: findOwn("consentversion"), pageURL: findOwn("pageurl"), confirmed: findOwn("confirmedat"), ip: findOwn("ip"),
	}
	// A person gets a new key, and HubSpot says for itself whom it cannot mail.
	findOwn("contactkey")
	findOwn("undeliverable")
	for _, name := range fields {
		switch exact := slices.Index(header, name); {
		case ownProducts && isReserved(name):
			c.fields[name] = find(fold(fieldPrefix + name))
		case exact >= 0:
			c.fields[name], read[exact] = exact, true
		default:
			c.fields[name] = find(append([]string{fold(name)}, exportHeadings[name]...)...)
		}
	}
	for i, heading := range header {
		switch name := fold(heading); {
		case slices.Contains(optOutHeadings, name):
			c.optedOut = append(c.optedOut, i)
		case strings.HasPrefix(name, "optedoutofemail"), strings.HasPrefix(name, "hsemailoptout"):
			c.optedOutOfType = append(c.optedOutOfType, i)
		case !read[i] && name != "":
			c.unread = append(c.unread, heading)
		}
	}
	return c
}
