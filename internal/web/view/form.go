package view

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/look"
	"spokesync/internal/wording"
)

// Form is a brand's sign-up form.
type Form struct {
	Action string
	Hidden url.Values
	// Alert says why the form has come back.
	Alert string
	Email *Input
	// Correction is the address that was probably meant, if any.
	Correction string
	Fields     []*Input
	// Products is nil if there is nothing to choose between.
	Products *Input
	Consent  *Input
	// AsksAnalytics is for the demo site, whose forms stand in for a site's own.
	AsksAnalytics bool

	Script Script
	// NeedsScript is set if the form cannot be sent without one, and Status is shown until it has run.
	NeedsScript bool
	Status      string
}

// Script says what form.js does with a form. The zero Script is none.
type Script string

// These are the values of the attribute data-spokesync that form.js knows.
const (
	// ScriptStays sends the form and says thanks in its place, as on a site's own page.
	ScriptStays Script = "stay"
	// ScriptFollows sends the form and goes on to the thanks page.
	ScriptFollows Script = "follow"
	// ScriptSends is ScriptFollows without waiting for the button.
	ScriptSends Script = "send"
)

// Input is one question of a form.
type Input struct {
	ID, Name, Label, Autocomplete string
	Control                       connector.Control
	// Value is what has been typed. For a single checkbox, any value means that it is ticked.
	Value   string
	Options []Option
	// Note stands at the input. It says what is wrong, unless IsQuestion is set.
	Note                string
	IsQuestion, Focused bool
}

// Option is one of an input's options.
type Option struct {
	Value, Label, Description string
	Chosen                    bool
}

// The names of a form's own fields.
const (
	EmailField   = "email"
	ProductField = "product"
	ConsentField = "consent_text"
)

// autocompletes names HubSpot's usual properties as browsers know them.
var autocompletes = map[string]string{
	"firstname": "given-name", "lastname": "family-name", "company": "organization", "jobtitle": "organization-title",
	"phone": "tel", "mobilephone": "mobile tel", "zip": "postal-code", "city": "address-level2", "country": "country-name",
}

// FormSpec is what a form is made from.
type FormSpec struct {
	Brand *config.Brand
	// Host is the brand's host that the form signs up on.
	Host string
	// Language is the one that was asked for, if any.
	Language wording.Language
	// Known describes the brand's fields. One that it lacks gets a text box.
	Known map[string]connector.Field
	// Products and Fields name those to ask about.
	Products, Fields []string
	// AsksForProduct gives even an only product a box to tick.
	AsksForProduct bool
	// IDPrefix keeps the ids of several forms on one page apart, as on the demo site.
	IDPrefix string
}

// WholeForm is the spec of a form with all of a brand's products and fields.
func WholeForm(brand *config.Brand, host string, language wording.Language, known map[string]connector.Field) FormSpec {
	return FormSpec{Brand: brand, Host: host, Language: language, Known: known, Products: slices.Sorted(maps.Keys(brand.Products)), Fields: brand.Fields}
}

// Query names the form's site and language in a URL.
func (s FormSpec) Query() url.Values {
	query := url.Values{"site": {s.Host}}
	if s.Language != "" {
		query.Set("language", string(s.Language))
	}
	return query
}

// Page returns the page with the form, empty.
func (s FormSpec) Page() Page {
	l := look.Of(s.Brand, s.Language, s.Host)
	form := &Form{
		Action: "/forms/subscribe?" + s.Query().Encode(), Hidden: url.Values{},
		Email: s.input(EmailField, l.Text("form.email")), Consent: s.input(ConsentField, l.Text("form.consent")),
	}
	form.Email.Autocomplete = "email"
	if s.Brand.Protection.Challenge {
		form.Script, form.NeedsScript = ScriptFollows, true
	}
	for _, name := range s.Fields {
		form.Fields = append(form.Fields, s.field(l, name))
	}

	page := Page{Look: l, Heading: l.Text("form.heading"), Form: form}
	if len(s.Products) == 1 && !s.AsksForProduct {
		page.Products = l.ProductsOf(s.Brand, s.Products)
		form.Hidden.Set(ProductField, s.Products[0])
		return page
	}
	form.Products = s.input(ProductField, l.Text("form.products"))
	form.Products.Control = connector.ControlCheckboxes
	for _, product := range l.ProductsOf(s.Brand, s.Products) {
		form.Products.Options = append(form.Products.Options, Option{Value: product.Name, Label: product.Title, Description: product.Description})
	}
	return page
}

func (s FormSpec) input(name, label string) *Input {
	return &Input{ID: s.IDPrefix + name, Name: name, Label: label}
}

func (s FormSpec) field(l look.Look, name string) *Input {
	known := s.Known[name]
	input := s.input(name, l.Name(wording.FieldKey(name), cmp.Or(known.Label, look.Caption(name))))
	input.Control, input.Autocomplete = cmp.Or(known.Control, connector.ControlText), autocompletes[name]
	for _, option := range known.Options {
		input.Options = append(input.Options, Option{Value: option.Value, Label: l.Name(wording.OptionKey(name, option.Value), option.Label)})
	}
	return input
}

// Texts returns every text by its key, with those of the form's own products, fields and options.
// It leaves out the label of a field that only HubSpot has, unless that is known.
func (s FormSpec) Texts() map[string]string {
	l := look.Of(s.Brand, s.Language, s.Host)
	texts := l.All()
	for _, name := range s.Fields {
		if _, known := s.Known[name]; known {
			field := s.field(l, name)
			texts[wording.FieldKey(name)] = field.Label
			for _, option := range field.Options {
				texts[wording.OptionKey(name, option.Value)] = option.Label
			}
		}
	}
	for _, product := range l.ProductsOf(s.Brand, s.Products) {
		texts[wording.TitleKey(product.Name)] = product.Title
		if product.Description != "" {
			texts[wording.DescriptionKey(product.Name)] = product.Description
		}
	}
	return texts
}

// Inputs lists the form's questions from the top down.
func (f *Form) Inputs() []*Input {
	all := slices.Concat([]*Input{f.Email}, f.Fields, []*Input{f.Products, f.Consent})
	return slices.DeleteFunc(all, func(input *Input) bool { return input == nil })
}

// Mark puts a refusal's notes at their inputs, and the cursor in the first of those.
func (f *Form) Mark(r Refusal) {
	marked := false
	for _, input := range f.Inputs() {
		if note := r.Fields[input.Name]; note != "" {
			input.Note, input.Focused, marked = note, !marked, true
		}
	}
	f.Correction, f.Email.IsQuestion = r.Correction, r.AsksAboutAddress
	f.Alert = r.Message
	if marked {
		f.Alert = r.Summary
	}
}
