package forms

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
	"spokesync/internal/web/view"
)

// filledIn returns our own form with all that the visitor had entered, so that nothing is typed twice.
func (f *sentForm) filledIn(p *problem.Problem, refusal view.Refusal) view.Page {
	var chosen []string
	request, _ := f.fields.request(f.site.Brand)
	for _, product := range request.Chosen(f.site.Brand) {
		if !product.Dropped {
			chosen = append(chosen, product.Name)
		}
	}
	page := f.specLikeSent(chosen).Page()
	form := page.Form
	form.Email.Value = f.fields.address()
	for _, input := range form.Fields {
		fillField(form, input, f.fields.property(input.Name))
	}
	if form.Products != nil {
		choose(form.Products, chosen)
	}
	f.carryOver(form, request, p)
	// A site's consent_text may be a hidden field, beside a product's box that was left unticked.
	if request.Evidence.Text != "" && (len(request.Choices) > 0 || f.fields.ticked(wholeFormField)) {
		form.Consent.Value = "true"
	}

	// A plain form from another site cannot bring a proof. This page makes one, and goes on by itself.
	if p.Code == contact.RefusalChallenge && request.Proof == "" {
		form.Script, form.Status = view.ScriptSends, refusal.Message
	} else {
		form.Mark(refusal)
	}
	return page
}

// specLikeSent describes a form that asks what the one that was sent did: a site's own may have
// fewer fields, and its words of consent may be about the chosen products alone.
func (f *sentForm) specLikeSent(chosen []string) view.FormSpec {
	// If the table does not answer, text boxes still keep what was typed.
	known, _ := connector.GetFields(f.r.Context(), f.Store, f.site.Connector.ID)
	spec := view.WholeForm(f.site.Brand.Brand, f.site.Host, f.language(), known)
	spec.AsksForProduct = f.fields != nil && len(chosen) == 0
	if f.fields == nil || f.fields.ticked(wholeFormField) {
		return spec
	}
	spec.Fields = slicex.Filter(spec.Fields, func(name string) bool { return len(f.fields.property(name)) > 0 })
	if len(chosen) > 0 {
		spec.Products = chosen
	}
	return spec
}

// fillField gives an input the values that were sent for it. A site's own form may have sent what
// our control cannot show. That must not get lost, since this form may be sent on unseen.
func fillField(form *view.Form, input *view.Input, values []string) {
	input.Value = strings.Join(slicex.Filter(values, utf8.ValidString), ";")
	yes, _ := subscription.YesOrNo(subscription.Options(input.Value))
	switch {
	case input.Value == "":
		return
	case len(input.Options) > 0:
		choose(input, subscription.Options(input.Value))
	case input.Control == connector.ControlYesNo && !yes:
		// An unticked box sends nothing, which is not the same as "no".
		form.Hidden.Set(input.Name, input.Value)
		input.Value = ""
	case strings.ContainsAny(input.Value, "\r\n"):
		input.Control = connector.ControlTextArea
	case !canShow(input.Control, input.Value):
		input.Control = connector.ControlText
	}
}

// choose ticks an input's options, by value or by label as HubSpot's go. It adds those that it lacks.
func choose(input *view.Input, values []string) {
	for _, value := range values {
		i := slices.IndexFunc(input.Options, func(o view.Option) bool { return o.Value == value })
		if i < 0 {
			i = slices.IndexFunc(input.Options, func(o view.Option) bool {
				return strings.EqualFold(o.Value, value) || strings.EqualFold(o.Label, value)
			})
		}
		if i < 0 {
			input.Options = append(input.Options, view.Option{Value: value, Label: value, Chosen: true})
		} else {
			input.Options[i].Chosen = true
		}
	}
}

// canShow reports whether a control can show a value. A date's cannot show 31.03.1990.
func canShow(control connector.Control, value string) bool {
	switch control {
	case connector.ControlDate:
		_, err := time.Parse(time.DateOnly, value)
		return err == nil
	case connector.ControlNumber:
		return htmlNumber.MatchString(value)
	default:
		return true
	}
}

var htmlNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// carryOver puts into the form what the visitor does not type: the evidence, the attribution, and
// what they have been asked. It leaves out what has a fault, which they could never mend.
func (f *sentForm) carryOver(form *view.Form, request subscription.Request, p *problem.Problem) {
	hide := func(name, value string) {
		if _, faulty := p.Details[name]; value != "" && !faulty {
			form.Hidden.Set(name, value)
		}
	}
	// The evidence must be of words that the person saw. If they agreed to none, they get ours.
	if evidence := request.Evidence; evidence.Text != "" {
		form.Consent.Label = evidence.Text
		hide("consent_version", evidence.Version)
		hide("page_url", f.pageURL())
	}
	if request.Analytics != nil {
		hide("analytics", "true")
	}
	for part, value := range request.Attribution {
		hide("attribution."+part, value)
	}
	if subscription.Correction(f.fields.address()) != "" {
		hide(askedField, f.fields.address())
	}
	hide(wholeFormField, f.fields.first(wholeFormField))
}
