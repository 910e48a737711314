package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/flow/delivery"
	"spokesync/internal/flow/expr"
)

// maxParts limits the parts of a path, and the values of one parameter.
const maxParts = 100

const pathAdvice = `write a list of parts such as "['orders', event.external_id]"`

var (
	readsVariable = regexp.MustCompile(`\b(event|data|steps)\b`)
	// endsInSlash matches a path that asks for a trailing slash: ['orders', data.id, '/'].
	endsInSlash = regexp.MustCompile(`(?s)^\s*\[.*,\s*('/'|"/")\s*\]\s*$`)
	// startsWithSlashes matches a path such as ['api/v2', data.id], whose author does not mean api%2Fv2.
	startsWithSlashes = regexp.MustCompile(`^\s*\[\s*('[^']*/[^']*'|"[^"]*/[^"]*")\s*[,\]]`)
)

// request is what a step sends to an endpoint.
type request struct {
	delivery.Request
	// auth names the kind of credentials. Package delivery reads them as it makes the call.
	auth string
	// answer says what later steps do with the endpoint's answer.
	answer answerUse
}

func (p *planner) planRequest(t *target) {
	t.request = request{
		Request: delivery.Request{
			Method: p.step.HTTPMethod(), Path: p.path(), Query: p.query(), Header: p.headers(), Body: p.body(),
			NamesRecord: namesRecord(p.step),
		},
		auth: p.step.Auth.Kind(), answer: p.answerUse(),
	}
	if t.request.answer == answerNeeded && t.request.Header.Get("Accept") == "" {
		t.request.Header.Set("Accept", "application/json")
	}
}

// describe fills in a preview's account of the request.
func (r request) describe(c *Call) {
	c.Method, c.Path, c.Query, c.Headers, c.Auth, c.Body = r.Method, r.EscapedPath(), joinValues(r.Query), joinValues(r.Header), r.auth, r.Body
}

func joinValues(lists map[string][]string) map[string]string {
	if len(lists) == 0 {
		return nil
	}
	joined := map[string]string{}
	for name, values := range lists {
		joined[name] = strings.Join(values, ",")
	}
	return joined
}

// checkRequest checks the expressions of a step that calls an endpoint.
func (s exprSite) checkRequest(path string, step *config.Step) {
	s.check(path+".body", step.Body)
	s.check(path+".text", step.Text)
	s.checkAll(path+".query", step.Query)
	s.checkAll(path+".headers", step.Headers)
	if program := s.checkFor(path+".path", step.Path, pathAdvice); program != nil && !program.MayBeList() {
		s.faults.Add(path+".path", "must give a list: "+pathAdvice)
	} else if startsWithSlashes.MatchString(string(step.Path)) {
		s.faults.Add(path+".path", "has a slash in a part: "+pathAdvice)
	}
}

// namesRecord reports whether a step's URL differs from one event to the next.
func namesRecord(step *config.Step) bool {
	sources := append(slices.Collect(maps.Values(step.Query)), step.Path)
	return slices.ContainsFunc(sources, func(source config.Expression) bool { return readsVariable.MatchString(string(source)) })
}

// path returns the parts to add to the URL's path. The last is empty for a trailing slash,
// which only the config's own text can ask for.
func (p *planner) path() []string {
	if p.step.Path == "" {
		return nil
	}
	parts := evaluateRequired(p, "path", p.step.Path, asTexts)
	if len(parts) == 0 {
		p.refuse(CodeExpression, "path", errors.New("gives no parts, which would call another path"))
	}
	for i, part := range parts {
		if i == len(parts)-1 && part == "/" && endsInSlash.MatchString(string(p.step.Path)) {
			parts[i] = ""
		} else if err := delivery.CheckPathPart(part); err != nil {
			p.refuse(CodeExpression, "path", fmt.Errorf("part %d, %.60q, %w", i+1, part, err))
		}
	}
	return parts
}

func (p *planner) query() url.Values {
	return p.namedValues("query", p.step.Query, delivery.CheckQueryValue)
}

func (p *planner) headers() http.Header {
	header := http.Header{}
	for name, values := range p.namedValues("headers", p.step.Headers, delivery.CheckHeaderValue) {
		header.Set(name, strings.Join(values, ", "))
	}
	return header
}

// namedValues evaluates a step's query or headers. A key that the data lacks is a fault unless
// it is read as optional, with data.?key: a call without its filter could be about every record.
func (p *planner) namedValues(block string, sources map[string]config.Expression, check func(string) error) map[string][]string {
	results := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		field, source := block+"."+name, sources[name]
		optional := strings.Contains(string(source), ".?") || strings.Contains(string(source), "[?")
		values, _ := evaluate(p, field, source, asOneOrMoreTexts, optional)
		if err := check(strings.Join(values, "")); err != nil {
			p.refuse(CodeExpression, field, err)
		} else if len(values) > 0 {
			results[name] = values
		}
	}
	return results
}

// asTexts reads a list of plain values. Null is an empty one.
func asTexts(v expr.Value) ([]string, error) {
	items, err := v.List(maxParts)
	if tooMany, ok := errors.AsType[*expr.TooManyError](err); ok {
		return nil, fmt.Errorf("gives %d items, and the limit is %d", tooMany.Items, tooMany.Most)
	} else if err != nil {
		return nil, err
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if texts[i], err = item.Scalar(); err != nil {
			return nil, fmt.Errorf("item %d %w", i+1, err)
		}
	}
	return texts, nil
}

// asOneOrMoreTexts is asTexts, and also takes a plain value by itself.
func asOneOrMoreTexts(v expr.Value) ([]string, error) {
	texts, err := asTexts(v)
	if text, notPlain := v.Scalar(); err != nil && notPlain == nil {
		return []string{text}, nil
	}
	return texts, err
}

// body returns the JSON to send to an endpoint. Without text or body, notify sends a line that
// names the event, and post and plugin send the whole event if their method is one that has a body.
func (p *planner) body() []byte {
	switch s, envelope := p.step, p.job.envelope; {
	case s.Text != "":
		return chatMessage(evaluateRequired(p, "text", s.Text, expr.Value.Scalar))
	case s.Action == config.Notify && s.Body != "":
		return evaluateRequired(p, "body", s.Body, asChatMessage)
	case s.Action == config.Notify:
		return chatMessage(envelope.Source + " " + envelope.EventType + " " + envelope.ExternalID)
	case s.Body != "":
		return evaluateRequired(p, "body", s.Body, expr.Value.JSON)
	case slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodDelete}, s.HTTPMethod()):
		return nil
	}
	whole := p.job.header()
	whole["data"] = p.job.envelope.Data
	return encodeJSON(whole)
}

// chatText escapes chat markup, so that a customer's words cannot become a link or a mention
// of everyone.
var chatText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func chatMessage(text string) json.RawMessage {
	return encodeJSON(map[string]string{"text": chatText.Replace(text)})
}

// asChatMessage wraps text, and sends anything else as it stands: each chat has its own format.
func asChatMessage(v expr.Value) (json.RawMessage, error) {
	if text, err := v.Scalar(); err == nil {
		return chatMessage(text), nil
	}
	return v.JSON()
}
