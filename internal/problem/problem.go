// Package problem is the error that is shown to a caller: what is wrong, in words and as a code.
// Make one with [New], or with [Fields] for faults in several fields of an input. Package web/api
// turns its Kind into an HTTP status, and shows no other kind of error.
package problem

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Kind sorts problems by what the caller should do next.
type Kind int

// The kinds, with the statuses that they are answered with.
const (
	Invalid       Kind = iota // 400
	Unauthorized              // 401
	Forbidden                 // 403
	NotFound                  // 404
	Conflict                  // 409
	TooLarge                  // 413
	Unprocessable             // 422
	Locked                    // 423
	RateLimited               // 429
	Unavailable               // 503
)

// Problem is an error whose message is safe to show. It is also the JSON body of every error
// answer.
type Problem struct {
	Kind       Kind              `json:"-"`
	Message    string            `json:"error" doc:"What is wrong and how to mend it"`
	Code       string            `json:"code"`
	Details    map[string]string `json:"details,omitempty" doc:"What is wrong with each field"`
	ForVisitor string            `json:"message,omitempty" doc:"On a visitor's sign-up: what to show them, in their language"`
	RetryAfter time.Duration     `json:"-"`
}

func (p *Problem) Error() string { return p.Message }

// New makes a problem with a message as it stands.
func New(kind Kind, code, message string) *Problem {
	return &Problem{Kind: kind, Code: code, Message: message}
}

// Fields collects what is wrong with each field of an input.
type Fields map[string]string

// Add notes a fault. A field's several faults are joined with semicolons.
func (f Fields) Add(field, message string) {
	if earlier, ok := f[field]; ok && earlier != message {
		message = earlier + "; " + message
	}
	f[field] = message
}

// Err returns a problem that names every field, or nil if nothing is wrong.
func (f Fields) Err(kind Kind, code string) error {
	if len(f) == 0 {
		return nil
	}
	var faults []string
	for _, field := range slices.Sorted(maps.Keys(f)) {
		faults = append(faults, fmt.Sprintf("%s: %s", field, f[field]))
	}
	return &Problem{Kind: kind, Code: code, Message: strings.Join(faults, "; "), Details: f}
}
