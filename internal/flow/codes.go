package flow

import (
	"fmt"

	"spokesync/internal/event"
	"spokesync/internal/retry"
)

// The codes of what is skipped.
const (
	CodeNoFlow      = "no_matching_flow"
	CodeNoChange    = "no_change"
	CodeStale       = "stale_event"
	CodeEcho        = "echo"
	CodeExists      = "already_exists"
	CodeErased      = event.CodeErased
	CodeMuted       = "muted"
	CodeSkipped     = "flow_skipped"
	CodeNothingToDo = "nothing_to_do"
	// CodeKept is also the code of a success that wrote only some of its properties.
	CodeKept = "newer_in_hubspot"
)

// The codes of failures, beside those of packages hubspot and delivery.
const (
	CodeBreakerOpen      = event.CodeBreakerOpen
	CodeGuard            = "identity_guard"
	CodeIdentityConflict = "identity_conflict"
	CodeAmbiguous        = "ambiguous_match"
	CodeLinksPending     = "links_pending"
	CodeMatchTaken       = "match_taken"
	CodeMatchPending     = "match_pending"
	CodeExpression       = "expression_failed"
	CodeTooManyItems     = "too_many_items"
	CodeResultTooLarge   = "result_too_large"
	CodeUnresolved       = "association_endpoint_unresolved"
	CodePluginRetry      = "plugin_retry"
	CodePluginFailed     = "plugin_failed"
	CodePluginReply      = "plugin_reply_invalid"
)

// explanations gives the detail of a row that has a code and no detail of its own.
var explanations = map[string]string{
	CodeNoFlow:      "No enabled flow has this source and event type.",
	CodeNoChange:    "HubSpot already holds this.",
	CodeStale:       "A newer event has been applied to this record.",
	CodeEcho:        "This change was Spokesync's own.",
	CodeExists:      "The record exists, and create leaves it as it is.",
	CodeErased:      "The person was erased after this event was accepted.",
	CodeMuted:       "This replay calls no endpoint and submits no form.",
	CodeNothingToDo: "No step had anything to write or send.",
	CodeBreakerOpen: "The flow's breaker is open. Mend the cause, reset the breaker and replay.",
}

func permanent(code, format string, args ...any) *retry.Fault {
	return &retry.Fault{Class: retry.Permanent, Code: code, Detail: fmt.Sprintf("%.500s", fmt.Sprintf(format, args...))}
}
