package flow

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/flow/delivery"
	"spokesync/internal/retry"
)

// answerUse says what a flow's later steps do with an endpoint's answer. An answer may hold
// personal data and takes room in the event, so it is stored only if they can read it.
type answerUse int

const (
	answerUnread answerUse = iota
	// answerReachable means that an expression takes a whole that the answer is part of, such as steps.send.
	answerReachable
	// answerNeeded means that an expression names it: steps.send.body.
	answerNeeded
)

// selection matches .name, .?name or ['name'], with the quotes of the last as JSON escapes them.
const selection = `(?:\.\??(\w+)|\[\??\\?['"]([\w.-]+)\\?['"]\])`

// readsResult captures the step and the field that an expression reads, each in one of two
// groups, and the bracket that makes the last of them a function's name.
var readsResult = regexp.MustCompile(`steps(?:` + selection + selection + `?)?(\(?)`)

// answerUse searches the text of the later steps and their entities. Words that only look like
// an expression cost no more than an answer that is stored in vain.
func (p *planner) answerUse() answerUse {
	use := answerUnread
	at := slices.IndexFunc(p.flow.Steps, func(s config.Step) bool { return s.ID == p.step.ID })
	for _, later := range p.flow.Steps[at+1:] {
		entity, _ := p.job.config.Entity(later.Entity)
		for _, m := range readsResult.FindAllStringSubmatch(string(encodeJSON([]any{later, entity})), -1) {
			step, field, isCall := m[1]+m[2], m[3]+m[4], m[5] != ""
			switch {
			case step == p.step.ID && field == "body":
				return answerNeeded
			case step == "", step == p.step.ID && field != "status", isCall && field == "":
				use = answerReachable
			}
		}
	}
	return use
}

// callResult is what later steps read of a post or notify.
type callResult struct {
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body,omitempty"`
}

// applyReply ends a target whose call the endpoint has accepted. An answer that is incomplete
// fails it only if a later step needs the answer, and would otherwise take its fields for absent.
func (t *target) applyReply(reply delivery.Reply) {
	result, use := callResult{Status: reply.Status}, t.request.answer
	body := bytes.TrimPrefix(reply.Body, []byte("\uFEFF"))
	switch {
	case use == answerNeeded && reply.TooLong:
		t.fault = permanent(CodeResultTooLarge, "step %s: the endpoint accepted the call, but a later step reads its answer, which is longer than %d KB", t.step.ID, delivery.MaxReplyBytes>>10)
		return
	case use == answerNeeded && reply.BrokeOff:
		t.fault = &retry.Fault{Class: retry.Transient, Code: delivery.CodeUnreachable, Detail: "the endpoint's answer broke off"}
		return
	case use != answerUnread && !reply.TooLong && !reply.BrokeOff && isStorableJSON(body):
		result.Body = body
	}
	t.Status, t.Result = event.Success, encodeJSON(result)
}

// isStorableJSON reports whether an answer is JSON that can be read back from within an event's
// progress. encoding/json limits nesting, and the progress adds levels of its own.
func isStorableJSON(answer []byte) bool {
	const levels = 16
	return json.Valid(answer) && json.Valid([]byte(strings.Repeat("[", levels)+string(answer)+strings.Repeat("]", levels)))
}
