package forms

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/intake"
	"spokesync/internal/look"
	"spokesync/internal/platform/ids"
	"spokesync/internal/web/api"
	"spokesync/internal/web/public"
	"spokesync/internal/web/view"
	"spokesync/internal/wording"
)

// FormReceipt is the answer to a form that form.js has sent.
type FormReceipt struct {
	public.SubscriptionReceipt
	Message string `json:"message" doc:"The thanks, in the visitor's language"`
	Next    string `json:"next" doc:"Where the plain form would have ended"`
}

// sentForm is one form that has been sent.
type sentForm struct {
	server
	w      http.ResponseWriter
	r      *http.Request
	site   public.Site
	fields formFields
}

// errLikelySlip stops a sign-up until the visitor has said whether they meant their address.
var errLikelySlip = errors.New("the address has a likely slip")

// wantsJSON reports whether a script sent the request. A browser that submits the form itself asks
// for HTML.
func wantsJSON(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Accept"), "application/json")
}

func (s server) submit(w http.ResponseWriter, r *http.Request) (err error) {
	f := &sentForm{server: s, w: w, r: r}
	if f.site, err = s.siteOfForm(w, r); err != nil {
		return err
	}
	if f.fields, err = readForm(w, r); err != nil {
		return f.refuse(err)
	}
	request, err := f.fields.request(f.site.Brand)
	// A robot that fills the honeypot is answered like anyone else.
	if f.fields.first(honeypot) != "" {
		return f.thank(intake.Receipt{EventID: ids.Random("evt_")}, request)
	}
	if err != nil {
		return f.refuse(err)
	}
	if f.correctionToOffer() != "" {
		return f.refuse(errLikelySlip)
	}
	receipt, err := f.subscribe(request)
	if err != nil {
		return f.refuse(err)
	}
	return f.thank(receipt, request)
}

// language is the one that the form asks for, in a field or in its URL, if any.
func (f *sentForm) language() wording.Language {
	return cmp.Or(wording.LanguageOf(f.fields.first("language")), public.AskedLanguage(f.r))
}

func (f *sentForm) look() look.Look { return look.Of(f.site.Brand.Brand, f.language(), f.site.Host) }

// correctionToOffer returns the address that the visitor probably meant, unless they have been
// asked about this one. Only form.js, our own form and a browser's window can show the question.
// A program that posts a form, or a hidden frame, would take it for an acceptance.
func (f *sentForm) correctionToOffer() string {
	_, sentByScript := f.fields[askedField]
	canAnswer := sentByScript || f.fields.ticked(wholeFormField) || f.r.Header.Get("Sec-Fetch-Dest") == "document"
	if !canAnswer || strings.EqualFold(f.fields.first(askedField), f.fields.address()) {
		return ""
	}
	return subscription.Correction(f.fields.address())
}

func (f *sentForm) pageURL() string {
	return cmp.Or(f.fields.first("page_url", "consentEvidence.pageUrl"), referringPage(f.r).String())
}

func (f *sentForm) subscribe(request subscription.Request) (intake.Receipt, error) {
	request.Language, request.Evidence.PageURL = f.language(), f.pageURL()
	key, err := public.IdempotencyKey(f.r, false)
	if err != nil {
		return intake.Receipt{}, err
	}
	return f.site.Subscribe(f.r.Context(), contact.Signup{
		Request: request, Brand: f.site.Brand, Source: consent.Visitor, IdempotencyKey: key, IP: public.ClientIP(f.r), Site: f.site.Host,
	})
}

func (f *sentForm) thank(receipt intake.Receipt, request subscription.Request) error {
	next := thanksURL(f.site, f.language(), request.Chosen(f.site.Brand))
	if !wantsJSON(f.r) {
		f.w.Header().Set("Cache-Control", "no-store")
		http.Redirect(f.w, f.r, next, http.StatusSeeOther)
		return nil
	}
	answer := FormReceipt{SubscriptionReceipt: public.ReceiptOf(receipt), Next: next}
	answer.Confirm = request.HasDoubleOptIn(f.site.Brand)
	thanks := view.Thanks(f.look(), nil, answer.Confirm)
	answer.Message = asSentence(thanks.Heading) + " " + thanks.Lead
	api.JSON(f.w, public.AcceptedStatus(receipt), answer)
	return nil
}

// asSentence gives a heading a full stop, unless it ends in a mark of its own.
func asSentence(heading string) string {
	if last, _ := utf8.DecodeLastRuneInString(heading); unicode.IsLetter(last) {
		return heading + "."
	}
	return heading
}
