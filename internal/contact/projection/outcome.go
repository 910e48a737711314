package projection

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/retry"
)

// Codes for events that rightly changed nothing, beside those of package subscription.
const (
	CodeErased   = event.CodeErased
	CodeDeleted  = "deleted_in_hubspot"
	CodeNoChange = "no_change"
)

var explanations = map[string]string{
	subscription.CodeOptedOut:    "The person has opted out. Only a later opt-in of their own, through the site's server or confirmed by mail, lifts that.",
	subscription.CodeUnconfirmed: "Nothing goes to HubSpot until the person confirms by mail.",
	subscription.CodeSuperseded:  "The person has subscribed again since.",
	subscription.CodeClosed:      "The product or its brand no longer takes sign-ups.",
	CodeErased:                   "The person has been erased.",
	CodeDeleted:                  "The contact was deleted in HubSpot. Only a new sign-up brings it back.",
	CodeNoChange:                 "HubSpot already matched.",
}

// wroteProgress is an event's progress once any attempt has written to HubSpot. It keeps a later
// attempt that finds nothing left to do from ending as no_change. The mirror knows the rest.
var wroteProgress = json.RawMessage(`{"wrote":true}`)

// outcome says how the event ended, once the pass is over.
func (j *job) outcome(brand string) event.Outcome {
	e, p := j.event, j.person
	if p == nil {
		p = new(person)
	}
	if p.wrote {
		e.Progress = wroteProgress
	}
	var o event.Outcome
	if fault := cmp.Or(p.fault, j.fault, j.awaitLateWrites(p)); fault != nil {
		o = e.Fail(fault)
	} else if code := j.skipCode(p, brand); code != "" {
		o = e.Skip(code, explanations[code])
	} else {
		o = j.success()
	}
	// Only a submission brings fields of its own, so only its success makes up for an older one's.
	o.PutsRight = j.submission != nil && o.Fault == nil && o.Status == ""
	o.Wrote, o.Call = len(e.Progress) > 0, p.call
	o.AskedHubSpot = p.call.Operation != "" || o.Fault != nil && o.Fault.Operation != ""
	o.MustRepair = p.fault != nil && (j.carriesOptOut() || p.lacksOptOut)
	return o
}

// awaitLateWrites has a discard run again if a write of the discarded sign-up may yet land. The sign-up's
// own retry would have waited for that, and is gone.
func (j *job) awaitLateWrites(p *person) *retry.Fault {
	if j.payload.Cause != subscription.CauseDiscard || p.mirror == nil || p.erased || !p.mirror.LateUntil().After(now()) {
		return nil
	}
	return retry.Wait("contact_busy", p.mirror.LateUntil().Sub(now()))
}

// success is the outcome of an event whose choices have landed. It is partial if a field was left out.
func (j *job) success() event.Outcome {
	o := j.event.Success()
	if len(j.leftOut) > 0 {
		reasons := slices.Compact(slices.Sorted(maps.Values(j.leftOut)))
		o.Status, o.Code = event.PartialSuccess, hubspot.CodeInvalidValue
		o.Detail = fmt.Sprintf("The subscription has landed, but a value for %s is left out: %.1000s",
			strings.Join(slices.Sorted(maps.Keys(j.leftOut)), ", "), strings.Join(reasons, "; "))
	}
	return o
}

// skipCode returns the code of an event that rightly changed nothing, or "" for a success.
func (j *job) skipCode(p *person, brand string) string {
	if p.erased {
		return CodeErased
	}
	if code := j.withheldCode(brand); code != "" {
		return code
	}
	// An opt-out is written to the address, and so succeeds without a record.
	if p.deleted && j.event.Lane.Rank != event.OptOuts {
		return CodeDeleted
	}
	if j.payload.Cause != "" && len(j.event.Progress) == 0 {
		return CodeNoChange
	}
	return ""
}

// withheldCode returns the code that says why none of the event's choices stands, such as a sign-up
// that a later opt-out has overruled. It returns "" if any of them does stand.
func (j *job) withheldCode(brand string) string {
	code := j.payload.DesiredState.Withheld
	if j.person == nil || j.person.Profile == nil {
		return code
	}
	for product, choice := range j.payload.DesiredState.Products {
		switch standing := j.person.Named(brand, product).Choice; {
		case choice == consent.Subscribed && standing != consent.Subscribed:
			code = subscription.CodeOptedOut
		case choice == consent.Unsubscribed && standing == consent.Subscribed:
			code = subscription.CodeSuperseded
		default:
			return ""
		}
	}
	return code
}
