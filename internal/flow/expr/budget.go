package expr

import (
	"errors"
	"regexp"

	"cel.dev/cel-go/interpreter"
)

// ErrTooCostly means that an expression would take more work or memory than its event has left.
var ErrTooCostly = errors.New("is too costly: an event's expressions may take about half a second and 48 MB in all")

// cost is what some evaluation takes. It is reckoned from the sizes of values and never measured,
// so the same event always ends the same way. BenchmarkCostly holds it against the real figures.
type cost struct {
	// work is in nanoseconds of one core, and memory in bytes allocated.
	work, memory int64
}

var (
	eventLimit = cost{work: 600e6, memory: 48 << 20}
	// expressionLimit is lower, so that one runaway expression leaves something to the event's other flows.
	expressionLimit = cost{work: 500e6, memory: 40 << 20}
)

func (c cost) plus(d cost) cost { return cost{c.work + d.work, c.memory + d.memory} }

func (c cost) times(n int) cost { return cost{c.work * int64(n), c.memory * int64(n)} }

func (c cost) exceeds(limit cost) bool { return c.work > limit.work || c.memory > limit.memory }

// Budget is what all the expressions of one event share, in every field, item and flow. The zero
// Budget is full. It is not safe for concurrent use.
type Budget struct {
	spent cost
	// beforeExpression is what had been spent when the running expression began.
	beforeExpression cost
	refusals         int
	// patterns holds the regular expressions whose compiling has been paid for.
	patterns map[string]pattern
}

type pattern struct {
	*regexp.Regexp
	instructions int
}

// Used is the share of the budget that has been spent, from 0 to 1.
func (b *Budget) Used() float64 {
	return max(float64(b.spent.work)/float64(eventLimit.work), float64(b.spent.memory)/float64(eventLimit.memory))
}

// Refusals counts the expressions that have failed with ErrTooCostly.
func (b *Budget) Refusals() int { return b.refusals }

// spend pays for work that is about to be done, or else ends the evaluation. It panics, as CEL's own
// limits do, because || and exists would swallow an error value and carry on.
func (b *Budget) spend(c cost) {
	total := b.spent.plus(c)
	if total.exceeds(eventLimit) || total.exceeds(b.beforeExpression.plus(expressionLimit)) {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: ErrTooCostly.Error()})
	}
	b.spent = total
}
