package forms

import (
	"bytes"
	"cmp"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/problem"
	"spokesync/internal/web/public"
)

const (
	// honeypot is a hidden field that only robots fill in. No browser's autofill knows its name.
	honeypot = "_gotcha"
	// askedField holds the address that the visitor has been offered a correction of. form.js always sends it.
	askedField = "_asked"
	// useField is the button that takes the correction.
	useField = "_use"
)

// formFields holds a form's values, under the normalName of each field.
type formFields map[string][]string

var nameMarks = strings.NewReplacer("[]", "", "[", ".", "]", "")

// normalName gives one spelling to the ways in which frameworks name a field: choices[News] and
// choices.news both become choices.news.
func normalName(name string) string {
	return strings.ToLower(nameMarks.Replace(strings.TrimSpace(name)))
}

func readForm(w http.ResponseWriter, r *http.Request) (formFields, error) {
	body, err := public.ReadBody(w, r, subscription.MaxRequestBytes)
	if err != nil {
		return nil, err
	}
	values, err := decodeForm(r.Header.Get("Content-Type"), body)
	if err != nil {
		return nil, problem.New(problem.Invalid, "invalid_form", "The body must be a form, URL-encoded or multipart.")
	}
	fields := formFields{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			fields[normalName(name)] = append(fields[normalName(name)], strings.TrimSpace(value))
		}
	}
	return fields, nil
}

func decodeForm(contentType string, body []byte) (url.Values, error) {
	if kind, params, _ := mime.ParseMediaType(contentType); kind == "multipart/form-data" {
		form, err := multipart.NewReader(bytes.NewReader(body), params["boundary"]).ReadForm(subscription.MaxRequestBytes)
		if err != nil {
			return nil, err
		}
		return form.Value, nil
	}
	return url.ParseQuery(string(body))
}

// all returns the values under any of the names, less the empty ones.
func (f formFields) all(names ...string) []string {
	var values []string
	for _, name := range names {
		values = append(values, f[normalName(name)]...)
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

func (f formFields) first(names ...string) string { return cmp.Or(f.all(names...)...) }

// ticked reports whether a checkbox under any of the names is on. Its value may be any text but a
// word for no. One such value is enough, since frameworks also send a hidden "0".
func (f formFields) ticked(names ...string) bool {
	return slices.ContainsFunc(f.all(names...), func(value string) bool {
		return !subscription.MeansNo(value) && !strings.EqualFold(value, string(consent.Unsubscribed))
	})
}

// address is the one that the visitor has typed, or the correction that they have taken.
func (f formFields) address() string { return f.first(useField, "email") }

// property returns the values of one of the brand's fields.
func (f formFields) property(name string) []string { return f.all(name, "properties."+name) }

// request turns the form into a subscription request. It takes the fields that the brand knows and
// ignores the rest. The error names every field that is wrong, and comes with all that could be read.
func (f formFields) request(brand *catalog.Brand) (subscription.Request, error) {
	faults := problem.Fields{}
	r := subscription.Request{
		Choices:    f.choices(brand),
		Properties: map[string]string{},
		Evidence: subscription.Evidence{
			Text:    f.first("consent_text", "consentText", "consentEvidence.text"),
			Version: f.first("consent_version", "consentVersion", "consentEvidence.version"),
		},
		Proof: f.first("altcha"),
	}
	var err error
	if r.Email, err = subscription.ParseAddress(f.address()); err != nil {
		faults.Add("email", err.Error())
	}
	if len(r.Choices) == 0 {
		faults.Add("product", "needs at least one choice of what to subscribe to")
	}
	if r.Evidence.Text == "" {
		faults.Add("consent_text", "is required: the words that the person agreed to")
	}
	for _, name := range brand.Fields {
		if value := strings.Join(f.property(name), ";"); value != "" {
			r.Properties[name] = value
		}
	}
	for name, value := range r.Properties {
		if !utf8.ValidString(value) {
			faults.Add(name, `is not UTF-8: give the form accept-charset="utf-8"`)
		}
	}
	// Counts by form name nobody, so the form's name is read without consent to analytics.
	if form := f.first("attribution.form"); form != "" {
		r.Attribution = subscription.Touch{"form": form}
	}
	if f.ticked("analytics", config.AttributionChoice, "choices."+config.AttributionChoice) {
		r.Analytics, r.Attribution = new(true), subscription.Touch{}
		for _, part := range subscription.TouchParts {
			if value := f.first("attribution."+part, "utm_"+part); value != "" {
				r.Attribution[part] = value
			}
		}
	}
	return r, faults.Err(problem.Invalid, "invalid_request")
}

// choices reads which products the form asks for. It keeps an unknown product and an unsubscribe,
// which the request's own check then refuses with a reason.
//
// No product is assumed, not even a brand's only one: a browser leaves an unticked box out of the
// form, so a missing field is no consent.
func (f formFields) choices(brand *catalog.Brand) map[string]consent.Choice {
	choices := map[string]consent.Choice{}
	for _, name := range f.all("product") {
		choices[normalName(name)] = consent.Subscribed
	}
	for field := range f {
		name, ok := productOfField(brand, field)
		if !ok {
			continue
		}
		if strings.EqualFold(f.first(field), string(consent.Unsubscribed)) {
			choices[name] = consent.Unsubscribed
		} else if f.ticked(field) {
			choices[name] = consent.Subscribed
		}
	}
	return choices
}

// productOfField returns the product that a field is about. That is NAME for a field choices.NAME,
// or the field's own name if the brand has such a product.
func productOfField(brand *catalog.Brand, field string) (name string, ok bool) {
	if name, prefixed := strings.CutPrefix(field, "choices."); prefixed {
		return name, name != normalName(config.AttributionChoice)
	}
	return field, slices.ContainsFunc(brand.Names(), func(name string) bool { return normalName(name) == field })
}
