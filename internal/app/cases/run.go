package cases

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spokesync/internal/config"
)

// timeLimit ends a case whose events never come to rest, as when two flows feed each other.
const timeLimit = time.Minute

var errRestless = fmt.Errorf("the events had not come to rest after %s", timeLimit)

// Runner runs cases against one config.
type Runner struct {
	Config *config.Config
	// AllowPrivateTargets lets flows name plain HTTP and private addresses, which a deployment
	// refuses. No call leaves the process either way.
	AllowPrivateTargets bool
}

// Result is how a case ended.
type Result struct {
	Case        string       `json:"case"`
	File        string       `json:"file"`
	Passed      bool         `json:"passed"`
	Differences []Difference `json:"differences,omitempty"`
	// Error is set if the case could not be played to its end.
	Error string `json:"error,omitempty"`
}

// Difference is one thing that is not as the case expects.
type Difference struct {
	Path     string `json:"path"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
}

// Run plays a case that Load has read.
func (r Runner) Run(ctx context.Context, c *Case) Result {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errRestless)
	defer cancel()
	differences, err := r.play(ctx, c)
	result := Result{Case: c.Name, File: c.File, Passed: err == nil && len(differences) == 0, Differences: differences}
	if errors.Is(err, context.DeadlineExceeded) {
		err = context.Cause(ctx)
	}
	if err != nil {
		result.Error = err.Error()
	}
	return result
}

func (r Runner) play(ctx context.Context, c *Case) ([]Difference, error) {
	w, err := r.newWorld(ctx, c)
	if err != nil {
		return nil, err
	}
	defer w.start(ctx)()
	for i := range c.Events {
		if err := w.send(ctx, &c.Events[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", item("events", i), err)
		}
		if err := w.drain(ctx); err != nil {
			return nil, err
		}
	}
	return w.differences(ctx, c.Expect)
}
