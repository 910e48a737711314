package forms

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/problem"
	"spokesync/internal/web/api"
	"spokesync/internal/web/view"
)

// FormRefusal is the answer to a form that form.js has sent and that was not taken. Its error and
// details are in the visitor's words.
type FormRefusal struct {
	problem.Problem
	Summary    string      `json:"summary" doc:"What to say if the fields in details are marked"`
	Correction *Correction `json:"correction,omitempty"`
}

// Correction offers the address that was probably meant.
type Correction struct {
	Address string `json:"address"`
	Button  string `json:"button"`
	// IsQuestion is set if sending the form again would keep the address as it is.
	IsQuestion bool `json:"question"`
}

// refuse tells the visitor why their sign-up has not been taken, and lets them send it again.
func (f *sentForm) refuse(err error) error {
	// A question about the address is no error.
	p, status := &problem.Problem{Code: "likely_slip"}, http.StatusOK
	if !errors.Is(err, errLikelySlip) {
		p = api.Explain(f.r.Context(), f.Log, api.InRoute(f.r, err))
		status = api.Status(p)
		maps.Copy(f.w.Header(), api.Headers(p))
	}
	words := f.look().Words
	refusal := view.RefusalOf(words, p)
	if correction := f.correctionToOffer(); correction != "" {
		refusal.Offer(words, correction)
	}
	if !wantsJSON(f.r) {
		return f.filledIn(p, refusal).Show(f.w, status)
	}
	answer := FormRefusal{Problem: problem.Problem{Code: p.Code, Message: refusal.Message, Details: refusal.Fields}, Summary: refusal.Summary}
	if address := refusal.Correction; address != "" {
		answer.Correction = &Correction{Address: address, Button: words.Text("form.slip_button", "address", address), IsQuestion: refusal.AsksAboutAddress}
	}
	api.JSON(f.w, status, answer)
	return nil
}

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
		fill(input, f.fields.property(input.Name))
	}
	if form.Products != nil {
		fill(form.Products, chosen)
	}
	f.carryOver(form, request, p)

	// A plain form from another site cannot bring a proof. This page makes one, and goes on by itself.
	if p.Code == contact.CodeChallengeRequired && request.Proof == "" {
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
	if f.fields == nil || f.fields.ticked(wholeFormField) {
		return spec
	}
	spec.Fields = slices.DeleteFunc(slices.Clone(spec.Fields), func(name string) bool { return len(f.fields.property(name)) == 0 })
	if len(chosen) > 0 {
		spec.Products = chosen
	}
	return spec
}

// fill gives an input the values that were sent for it. Options go by value or label, as HubSpot's do.
func fill(input *view.Input, values []string) {
	values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !utf8.ValidString(value) })
	input.Value = strings.Join(values, ";")
	if input.Control == connector.ControlYesNo && !slices.ContainsFunc(values, meansYes) {
		input.Value = ""
	}
	for i, option := range input.Options {
		input.Options[i].Chosen = slices.ContainsFunc(subscription.Options(input.Value), func(value string) bool {
			return strings.EqualFold(value, option.Value) || strings.EqualFold(value, option.Label)
		})
	}
	// A site's own form may have sent what this control cannot show, such as 31.03.1990 for a date.
	if !canShow(input) {
		input.Control = connector.ControlText
	}
}

func canShow(input *view.Input) bool {
	var err error
	switch {
	case input.Value == "":
	case input.Control == connector.ControlDate:
		_, err = time.Parse(time.DateOnly, input.Value)
	case input.Control == connector.ControlNumber:
		_, err = strconv.ParseFloat(input.Value, 64)
	}
	return err == nil
}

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
		form.Consent.Label, form.Consent.Value = evidence.Text, "true"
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
