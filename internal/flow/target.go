package flow

import (
	"cmp"
	"fmt"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/flow/expr"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

// target is one record or endpoint that a task acts on. It is open until it has
// a status or a fault, and has then ended for this attempt.
type target struct {
	*task
	// isItem is set if the target comes from the list under the step's each. Then
	// source is its item, and key names it in the stored progress.
	isItem bool
	source expr.Value
	key    string

	// identity is the value of the entity's identity property, such as an order number.
	identity string
	// values are the properties to write, or a form's fields. An empty value clears its property.
	values map[string]string
	// links are the identities of the records to link to.
	links []string
	// linked holds the identities that a find has read, by the name of their entity.
	linked      map[string][]string
	formContext hubspot.FormContext
	request     request
	// kept names the properties that were left alone, since HubSpot has a newer value.
	kept []string
	// person is the key of our contact for the record, if it is a HubSpot contact.
	person string

	targetState
	// fault is the first failure of this attempt, and call is its latest call.
	fault *retry.Fault
	call  retry.Call
	// restored is set if an earlier attempt ended the target, so that this one does nothing for it.
	restored bool
}

// recordName identifies a HubSpot record as a flow does: by its object type, its
// identity property and that property's value.
type recordName struct {
	objectType, by, identity string
}

func nameOf(e *config.Entity, identity string) recordName {
	return recordName{e.Type(), e.Identity.Property, identity}
}

func (t *target) isOpen() bool { return t.Status == "" && t.fault == nil }

func openTargets(targets []*target) []*target { return slicex.Filter(targets, (*target).isOpen) }

func (t *target) failed() bool { return t.fault != nil || t.Status != "" && t.Status.IsFailure() }

func (t *target) skip(code string) { t.Status, t.Code = event.Skipped, code }

// quarantine ends a target unwritten, for an operator to look at.
func (t *target) quarantine(code, format string, args ...any) {
	t.Status, t.Code, t.Detail = event.Quarantined, code, fmt.Sprintf(format, args...)
}

// endUnchanged ends a target that HubSpot already agrees with. If an earlier attempt
// wrote it, or may have, that is a success. Otherwise it is skipped with code.
func (t *target) endUnchanged(code string) {
	if t.Wrote || t.Uncertain {
		t.succeedWrite()
	} else {
		t.skip(code)
	}
}

// succeedWrite ends a target whose write HubSpot has accepted.
func (t *target) succeedWrite() { t.Status, t.Wrote, t.Uncertain = event.Success, true, false }

// noteCall records a call that was made for the target, and its fault, which may
// be nil. A target keeps its first fault.
func (t *target) noteCall(call retry.Call, fault *retry.Fault) {
	if fault != nil {
		call = cmp.Or(call, fault.Call)
	}
	t.call = cmp.Or(call, t.call)
	if t.fault == nil {
		t.fault = fault
	}
}

// noteWrite is noteCall for a call that changes HubSpot.
func (t *target) noteWrite(call retry.Call, fault *retry.Fault) {
	t.noteCall(call, fault)
	if fault == nil {
		t.Wrote = true
		return
	}
	t.Uncertain = t.Uncertain || fault.Class == retry.Transient
	if hubspot.TimedOut(fault) {
		// HubSpot may still apply this write. Wait that out before the retry, or it
		// could overwrite the record's next event.
		fault.After = max(fault.After, hubspot.LateWrite)
	}
}

// failOn gives the target a fault if err is not nil.
func (t *target) failOn(err error) { t.noteCall(retry.Call{}, retry.FaultOf(err)) }

// failAllOn gives the targets one shared fault if err is not nil. A breaker
// counts a shared fault once.
func failAllOn(targets []*target, err error) {
	fault := retry.FaultOf(err)
	for _, t := range targets {
		t.noteCall(retry.Call{}, fault)
	}
}

// result is the target's part of what later steps read as steps.<id>.
func (t *target) result() any {
	if t.action.changesRecord {
		return map[string]any{"id": t.Record, "identity": t.identity, "created": t.Created, "changed": t.Wrote}
	}
	value, _ := expr.Parse(t.Result) // it was JSON when it was stored
	return value
}
