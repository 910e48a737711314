package subscription

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/event"
	"spokesync/internal/problem"
	"spokesync/internal/wording"
)

// ParseRequest reads the body of POST /api/subscriptions. Its error names every
// field that is wrong.
func ParseRequest(body []byte) (*Request, error) {
	var top map[string]json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &top); err != nil || top == nil {
		message := "The body must be a JSON object."
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			message = fmt.Sprintf("The body is not valid JSON: %v, at byte %d.", syntax, syntax.Offset)
		}
		return nil, problem.New(problem.Invalid, "invalid_json", message)
	}
	p := parser{faults: problem.Fields{}}
	fields := p.known("", top, "email", "choices", "consentEvidence", "properties", "attribution", "brandId", "visitorIp", "language", "altcha")
	r := &Request{
		BrandID:     p.text("brandId", fields["brandId"]),
		Evidence:    p.evidence(fields["consentEvidence"]),
		Properties:  p.properties(fields["properties"]),
		Attribution: p.touch(fields["attribution"]),
		Language:    wording.LanguageOf(p.text("language", fields["language"])),
		Proof:       p.text("altcha", fields["altcha"]),
	}
	r.Choices, r.Analytics = p.choices(fields["choices"])

	r.Email = p.address("email", fields["email"])

	if ip := p.text("visitorIp", fields["visitorIp"]); ip != "" {
		var err error
		if r.VisitorIP, err = netip.ParseAddr(ip); err != nil {
			p.faults.Add("visitorIp", "must be one IP address, without a port")
		}
	} else if _, sent := fields["visitorIp"]; sent {
		// Passing over it would give a visitor the rights of the site's server.
		p.faults.Add("visitorIp", "is empty: send the visitor's IP address, or leave the field out")
	}
	return r, p.faults.Err(problem.Invalid, "invalid_request")
}

// parser reads the fields of a request, and collects what is wrong with each.
type parser struct {
	faults problem.Fields
}

func absent(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// object reads a JSON object. PHP writes an empty one as [].
func (p parser) object(path string, value json.RawMessage) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	if !absent(value) && string(value) != "[]" && json.Unmarshal(value, &fields) != nil {
		p.faults.Add(path, "must be an object")
	}
	return fields
}

// known returns the fields under their proper names, whatever their letter case.
func (p parser) known(prefix string, fields map[string]json.RawMessage, names ...string) map[string]json.RawMessage {
	proper := map[string]json.RawMessage{}
	for typed, value := range fields {
		name, ok := properName(typed, names)
		if _, twice := proper[name]; !ok {
			p.faults.Add(prefix+clip(typed), "is not a known field; the nearest is "+config.Nearest(typed, names))
		} else if twice {
			p.faults.Add(prefix+name, "is given twice")
		} else {
			proper[name] = value
		}
	}
	return proper
}

func properName(typed string, names []string) (string, bool) {
	i := slices.Index(names, typed)
	if i < 0 {
		i = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(typed)) })
	}
	if i < 0 {
		return "", false
	}
	return names[i], true
}

// clip keeps an answer from echoing kilobytes of a mistaken name.
func clip(name string) string { return strings.ToValidUTF8(name[:min(len(name), 100)], "") }

// text reads a string. A number or a boolean counts as the text that it is
// written with, so a long id keeps its digits.
func (p parser) text(path string, value json.RawMessage) string {
	if absent(value) {
		return ""
	}
	if value[0] == '{' || value[0] == '[' {
		p.faults.Add(path, "must be text")
		return ""
	}
	var text string
	if err := json.Unmarshal(value, &text); err != nil {
		text = string(value)
	}
	return strings.TrimSpace(text)
}

func (p parser) address(path string, value json.RawMessage) string {
	email, err := ParseAddress(p.text(path, value))
	if err != nil && p.faults[path] == "" {
		p.faults.Add(path, err.Error())
	}
	return email
}

func (p parser) choices(value json.RawMessage) (choices map[string]consent.Choice, analytics *bool) {
	fields := p.object("choices", value)
	choices = map[string]consent.Choice{}
	for name, value := range fields {
		path := "choices." + clip(name)
		choice := strings.ToLower(p.text(path, value))
		switch {
		case strings.EqualFold(name, analyticsChoice):
			if choice == "true" || choice == "false" {
				analytics = new(choice == "true")
			} else if choice != "" {
				p.faults.Add(path, "must be true or false")
			}
		case consent.Choice(choice) == consent.Subscribed, consent.Choice(choice) == consent.Unsubscribed:
			choices[name] = consent.Choice(choice)
		default:
			// An unticked box is no opt-out, so false is not guessed at.
			p.faults.Add(path, `must be "subscribed" or "unsubscribed"`)
		}
	}
	if len(fields) == 0 && p.faults["choices"] == "" {
		p.faults.Add("choices", `is required, such as {"newsletter": "subscribed"}`)
	}
	return choices, analytics
}

func (p parser) evidence(value json.RawMessage) Evidence {
	fields := p.known("consentEvidence.", p.object("consentEvidence", value), "text", "version", "pageUrl", "at")
	e := Evidence{
		Text:    p.text("consentEvidence.text", fields["text"]),
		Version: p.text("consentEvidence.version", fields["version"]),
		PageURL: p.text("consentEvidence.pageUrl", fields["pageUrl"]),
	}
	if at := p.text("consentEvidence.at", fields["at"]); at != "" {
		// RFC 3339 allows a space for the T, and lower case.
		parsed, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(at, " ", "T", 1)))
		e.At = parsed.UTC()
		if err != nil || !event.IsStorable(e.At) {
			p.faults.Add("consentEvidence.at", "must be a time with its zone, such as 2026-01-31T09:30:00Z")
		}
	}
	return e
}

// properties reads contact properties. Null asks to clear one, and a list is a multi-select.
func (p parser) properties(value json.RawMessage) map[string]string {
	properties := map[string]string{}
	for name, value := range p.object("properties", value) {
		path := "properties." + clip(name)
		var options []json.RawMessage
		if json.Unmarshal(value, &options) != nil {
			options = []json.RawMessage{value}
		}
		texts := make([]string, len(options))
		for i, option := range options {
			texts[i] = p.text(path, option)
		}
		// A form's empty box says nothing, and must not clear what HubSpot has.
		if text := strings.Join(texts, ";"); text != "" || absent(value) {
			properties[name] = text
		}
	}
	return properties
}

func (p parser) touch(value json.RawMessage) Touch {
	touch := Touch{}
	for part, value := range p.known("attribution.", p.object("attribution", value), TouchParts...) {
		if text := p.text("attribution."+part, value); text != "" {
			touch[part] = text
		}
	}
	return touch
}
