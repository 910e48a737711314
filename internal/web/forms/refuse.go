package forms

import (
	"errors"
	"maps"
	"net/http"

	"spokesync/internal/problem"
	"spokesync/internal/web/api"
	"spokesync/internal/web/view"
)

// FormRefusal is the answer to a form that form.js has sent and that was not taken. Its error and
// details are for developers, and the rest is in the visitor's words.
type FormRefusal struct {
	problem.Problem
	Notes      map[string]string `json:"notes,omitempty" doc:"What to say at each field"`
	Summary    string            `json:"summary" doc:"What to say in place of message, if the notes are shown"`
	Correction *Correction       `json:"correction,omitempty"`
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
	p, status := &problem.Problem{Code: "likely_slip", Message: "Not stored yet: ask whether the address was meant."}, http.StatusOK
	if !errors.Is(err, errLikelySlip) {
		p = api.Explain(f.r.Context(), f.Log, api.InRoute(f.r, err))
		status = api.Status(p)
		maps.Copy(f.w.Header(), api.Headers(p))
	}
	words := f.look().Words
	refusal := view.RefusalOf(words, p, f.site.Brand.Fields...)
	if correction := f.correctionToOffer(); correction != "" {
		refusal.Offer(words, correction)
	}
	if !wantsJSON(f.r) {
		return f.filledIn(p, refusal).Show(f.w, status)
	}
	answer := FormRefusal{Problem: *p, Notes: refusal.Fields, Summary: refusal.Summary}
	answer.ForVisitor = refusal.Message
	if address := refusal.Correction; address != "" {
		answer.Correction = &Correction{Address: address, Button: words.Text("form.slip_button", "address", address), IsQuestion: refusal.AsksAboutAddress}
	}
	api.JSON(f.w, status, answer)
	return nil
}
