package flow

import (
	"encoding/json"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/flow/expr"
)

// request is what a step sends to an endpoint.
type request struct {
	body json.RawMessage
}

func (p *planner) planRequest(t *target) { t.request = request{body: p.body()} }

// describe fills in a preview's account of the request.
func (r request) describe(c *Call) { c.Body = r.body }

// checkRequest checks the expressions of a step that calls an endpoint.
func (s exprSite) checkRequest(path string, step *config.Step) {
	s.check(path+".body", step.Body)
	s.check(path+".text", step.Text)
}

// body returns the JSON to send to an endpoint. Without text or body, notify sends a line that
// names the event, and post and plugin send the whole event.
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
