package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/flow/delivery"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/retry"
)

// deliveriesAtOnce is how many calls one pass has in flight to one endpoint.
const deliveriesAtOnce = 25

// deliver makes the calls of post, notify and plugin steps.
func (p *pass) deliver(ctx context.Context, targets []*target) {
	fanout.Run(deliveriesAtOnce, targets, func(t *target) {
		message, err := p.message(ctx, t)
		if err != nil {
			t.failOn(err)
			return
		}
		reply, fault := p.Sender.Send(ctx, message)
		t.noteCall(reply.Call, fault)
		if fault != nil {
			return
		}
		if t.step.Action == config.Plugin {
			t.applyPluginReply(reply)
			return
		}
		t.applyReply(reply)
	})
}

// message builds a target's call. Its id depends only on the event, flow and step, so that the
// receiver can recognise a retry.
func (p *pass) message(ctx context.Context, t *target) (delivery.Message, error) {
	m, err := endpointOf(p.book.Connector.ID, t.step).Message(ctx, p.Secrets)
	m.Operation, m.ID = string(t.step.Action), "msg_"+p.Store.Hash("message", t.job.event.ID, t.flow.Name, t.step.ID)
	m.Request, m.Timeout = t.request.Request, time.Duration(t.step.TimeoutSeconds)*time.Second
	return m, err
}

func endpointOf(connectorID string, step *config.Step) delivery.Endpoint {
	return delivery.Endpoint{Connector: connectorID, URL: step.URL, URLSecret: step.URLSecret, Secret: step.Secret, Auth: step.Auth}
}

// pluginReply is what a plugin answers. An empty body means to go on, without data.
type pluginReply struct {
	Action            string          `json:"action"`
	Data              json.RawMessage `json:"data"`
	Reason            string          `json:"reason"`
	RetryAfterSeconds json.Number     `json:"retry_after_seconds"`
}

// applyPluginReply ends a target as the plugin's answer asks: continue, skip, retry or fail.
// An answer that is too long or is not JSON fails for good, and one that broke off is retried.
func (t *target) applyPluginReply(reply delivery.Reply) {
	var answer pluginReply
	var err error
	if len(reply.Body) > 0 {
		err = json.Unmarshal(reply.Body, &answer)
	}
	if reply.TooLong || reply.BrokeOff || err != nil || answer.Data != nil && !isStorableJSON(answer.Data) {
		t.fault = permanent(CodePluginReply, "step %s: the plugin's answer must be a JSON object of at most %d KB", t.step.ID, delivery.MaxReplyBytes>>10)
		if reply.BrokeOff {
			t.fault.Class, t.fault.Detail = retry.Transient, "the plugin's answer broke off"
		}
		return
	}
	reason := fmt.Sprintf("%.300s", cmp.Or(answer.Reason, "The plugin gave no reason."))
	switch strings.ToLower(answer.Action) {
	case "", "continue":
		t.Status, t.Result = event.Success, answer.Data
	case "skip":
		t.targetState = targetState{Status: event.Skipped, Code: CodeSkipped, Detail: reason, EndsFlow: true}
	case "retry":
		t.fault = &retry.Fault{Class: retry.Transient, Code: CodePluginRetry, Detail: reason, After: retry.ParseAfter(answer.RetryAfterSeconds.String(), time.Now())}
	case "fail":
		t.fault = permanent(CodePluginFailed, "%s", reason)
	default:
		t.fault = permanent(CodePluginReply, "step %s: the plugin's action is %.40q, and must be continue, retry, skip or fail", t.step.ID, answer.Action)
	}
}
