package retry

import (
	"errors"
	"time"
)

// Class is what a failure means for the work that met it.
type Class string

const (
	// Transient failures are tried again, up to MaxAttempts in all.
	Transient Class = "transient"
	// Permanent failures refuse one record for good. The rest of its batch goes on.
	Permanent Class = "permanent"
	// Fatal failures mean that the flow is broken, and count toward its breaker.
	Fatal Class = "fatal"
	// Waiting is no failure and uses up no attempt: it is not this work's turn.
	Waiting Class = "waiting"
)

// Fault is a classified failure. When one call fails many records they share
// one *Fault, which is how a breaker knows to count it once.
type Fault struct {
	Class Class
	// Code is a snake_case cause, safe to log and to group by.
	Code string
	// Detail tells an operator what to mend. It may quote a record's values,
	// so it is stored in rows and never logged.
	Detail string
	Call
	// Properties are those that HubSpot blames, if it names any.
	Properties []string
	// After is how long the other side asked us to wait, or how long a Waiting
	// fault lasts.
	After time.Duration
	// Schedule, if set, replaces the connector's waits between attempts.
	Schedule []time.Duration
}

// Call identifies a request that was made, for logs and for HubSpot's support.
type Call struct {
	Operation     string `json:"operation,omitempty"`
	Status        int    `json:"http_status,omitempty"`
	CorrelationID string `json:"correlation_id,omitempty"`
}

// Error leaves out Detail, so that a fault is safe to log.
func (f *Fault) Error() string {
	if f.Operation == "" {
		return string(f.Class) + ": " + f.Code
	}
	return f.Operation + ": " + string(f.Class) + ": " + f.Code
}

// IsTemporary reports whether the same work may succeed later, with nothing mended.
func (f *Fault) IsTemporary() bool { return f.Class == Transient || f.Class == Waiting }

// Wait is the fault of work that should come back after d, with no attempt spent.
func Wait(code string, d time.Duration) *Fault {
	return &Fault{Class: Waiting, Code: code, After: d}
}

// CodeOutOfTime is the Waiting fault of work that its pass had no time left for.
const CodeOutOfTime = "out_of_time"

// FaultOf returns err's fault, or nil for no error. An error that nobody classified,
// such as the table's, is transient, and its text becomes the detail that a row shows.
func FaultOf(err error) *Fault {
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{Class: Transient, Code: "internal_error", Detail: err.Error()}
}
