package flow

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/flow/expr"
	"spokesync/internal/hubspot"
	"spokesync/internal/intake"
	"spokesync/internal/retry"
)

// planner evaluates one step's expressions into a task and its targets. It keeps its
// first fault and evaluates nothing after that, so callers need not check each result.
type planner struct {
	*task
	scope     expr.Scope
	underEach bool
	fault     *retry.Fault
}

func (run *flowRun) planner(step *config.Step) *planner {
	t := &task{job: run.job, flow: run.flow, step: step, action: actionOf(step)}
	t.entity, _ = run.job.config.Entity(step.Entity)
	t.to, _ = run.job.config.Entity(step.To)
	return &planner{task: t, scope: run.scope()}
}

// plan evaluates a step into a task, and restores the state that earlier attempts left
// its targets in. It returns nil for a step whose condition is false.
func (run *flowRun) plan(step *config.Step) *task {
	p := run.planner(step)
	t := p.task
	stored := run.progress.Steps[step.ID]

	// A step that an earlier attempt began is finished, whatever its condition says by now.
	if step.When != "" && len(stored) == 0 {
		holds := evaluateRequired(p, "when", step.When, expr.Value.Bool)
		if !holds && p.fault == nil {
			return nil
		}
	}
	if step.Each != "" {
		t.targets = p.items()
	}
	// If the condition or the list could not be evaluated, a single target carries the fault.
	if step.Each == "" || p.fault != nil {
		t.targets = []*target{p.target()}
	}
	for _, target := range t.targets {
		target.restore(stored[target.key])
	}
	return t
}

// restore gives a target the state that an earlier attempt stored for it, if any.
func (t *target) restore(stored targetState) {
	if stored.Status == "" {
		t.Wrote, t.Uncertain = stored.Wrote, stored.Uncertain
		return
	}
	t.targetState, t.restored, t.fault = stored, true, nil
	if stored.Status == event.Failed {
		t.fault = &retry.Fault{Class: stored.Class, Code: stored.Code, Detail: stored.Detail}
	}
}

// items makes a target for each item of the step's each. Each has a planner of its own, so
// that one item's fault does not fail the others.
func (p *planner) items() []*target {
	var targets []*target
	repeats, refusals := map[string]int{}, p.scope.Budget.Refusals()
	for i, item := range evaluateRequired(p, "each", p.step.Each, asList) {
		own := planner{task: p.task, scope: p.scope, underEach: true}
		own.scope.Item = item
		t := own.target()
		if p.scope.Budget.Refusals() > refusals {
			p.fault = own.fault // the items share one budget, so the first ones are not written without the rest
			return nil
		}
		if t.identity == "" {
			t.identity = fmt.Sprintf("%s[%d]", p.job.envelope.ExternalID, i) // its row needs a name
		}
		// The key comes from the identity and not from the position, since a replay under
		// another config may list the items in another order.
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", repeats[t.identity], t.identity))
		repeats[t.identity]++
		t.isItem, t.source, t.key = true, item, base64.RawURLEncoding.EncodeToString(sum[:6])
		targets = append(targets, t)
	}
	if p.step.Replace {
		return joinLinks(targets)
	}
	return targets
}

// joinLinks makes one target of the items that name the same record, since each would otherwise
// replace the links of the one before.
func joinLinks(items []*target) (joined []*target) {
	first := map[string]*target{}
	for _, t := range items {
		if !t.isOpen() {
			joined = append(joined, t)
		} else if earlier := first[t.identity]; earlier != nil {
			earlier.links = append(earlier.links, t.links...)
		} else {
			first[t.identity], joined = t, append(joined, t)
		}
	}
	for _, t := range first {
		if t.links = slices.Compact(slices.Sorted(slices.Values(t.links))); len(t.links) > maxItems {
			t.fault = permanent(CodeTooManyItems, "step %s: the items give one record more than %d links", t.step.ID, maxItems)
		}
	}
	return joined
}

// target evaluates the step for one record or endpoint. It ends the target at once
// if an expression fails, or if a muted replay must skip the step.
func (p *planner) target() *target {
	t := &target{task: p.task}
	if p.entity != nil {
		value := evaluateRequired(p, "identity", p.entity.IdentityFor(p.step), expr.Value.Scalar)
		t.identity = p.identity(p.entity, "identity", value)
	}
	if p.action.plan != nil {
		p.action.plan(p, t)
	}
	switch {
	case p.job.envelope.Muted && p.action.skippedIfMuted:
		// The flow ends at a muted call whose answer the later steps would lack.
		t.targetState = targetState{Status: event.Skipped, Code: CodeMuted, EndsFlow: p.step.Action == config.Plugin || t.request.answer == answerNeeded}
	case p.fault != nil:
		t.targetState, t.fault = targetState{}, p.fault
	}
	return t
}

func (p *planner) planWrite(t *target) {
	t.values = p.properties(p.entity.Type(), p.entity.FieldsFor(p.step))
}

func (p *planner) planLinks(t *target) { t.links = p.links() }

func (p *planner) planForm(t *target) {
	t.values = p.formFields(t.identity)
	where := evaluateBlock(p, "context", p.step.Context, expr.Value.Scalar)
	t.formContext = hubspot.FormContext{Cookie: where["hutk"], PageURL: where["page_url"], PageName: where["page_name"], IPAddress: where["ip_address"]}
}

func (p *planner) planTransform(t *target) {
	p.transformed = evaluateBlock(p, "fields", p.step.Fields, func(v expr.Value) (any, error) { return v, nil })
	t.Status = event.Success
}

func (p *planner) planSkip(t *target) {
	t.targetState = targetState{Status: event.Skipped, Code: CodeSkipped, Detail: p.step.Reason, EndsFlow: true}
}

// identity checks the value that identifies a record, and normalises it: spaces are trimmed,
// and an email address is put in its canonical form.
func (p *planner) identity(e *config.Entity, field, value string) string {
	value = strings.TrimSpace(value)
	switch {
	case value == "":
		p.refuse(CodeExpression, field, errors.New("is empty, and a record needs one"))
	case len(value) > intake.MaxExternalIDBytes:
		p.refuse(CodeExpression, field, fmt.Errorf("is longer than %d bytes", intake.MaxExternalIDBytes))
		return ""
	case byAddress(e):
		return p.address(field, value)
	}
	return value
}

// byAddress reports whether an entity is a contact that is identified by its email address.
func byAddress(e *config.Entity) bool {
	return e.Type() == config.Contacts && e.Identity.Property == config.EmailProperty
}

// address parses an email address by the same rules as a subscription, so that both find the
// same person.
func (p *planner) address(field, typed string) string {
	address, err := subscription.ParseAddress(typed)
	if err != nil {
		p.refuse(hubspot.CodeInvalidEmail, field, err)
	}
	return address
}

func (p *planner) properties(objectType string, fields map[string]config.Expression) map[string]string {
	values := evaluateBlock(p, "fields", fields, expr.Value.Text)
	if typed := values[config.EmailProperty]; objectType == config.Contacts && typed != "" {
		values[config.EmailProperty] = p.address("fields.email", typed)
	}
	return values
}

func (p *planner) formFields(identity string) map[string]string {
	if p.entity == nil {
		return p.properties(config.Contacts, p.step.Fields)
	}
	values := p.properties(config.Contacts, p.entity.FieldsFor(p.step))
	values[p.entity.Identity.Property] = identity
	return values
}

// links returns the identities to link to, sorted and without repeats. It leaves out null and
// empty ones: an order without a company has nothing to link.
func (p *planner) links() []string {
	var links []string
	for _, item := range evaluateRequired(p, "ids", p.step.IDs, asList) {
		if id, err := item.Scalar(); err != nil {
			p.refuse(CodeExpression, "ids", fmt.Errorf("an item %w", err))
		} else if id != "" {
			links = append(links, p.identity(p.to, "ids", id))
		}
	}
	slices.Sort(links)
	return slices.Compact(links)
}
