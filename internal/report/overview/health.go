package overview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/connector"
)

// Health answers, in a word, whether everything is flowing.
type Health string

// The answers.
const (
	Flowing      Health = "flowing"
	Attention    Health = "attention"
	Stopped      Health = "stopped"
	Paused       Health = "paused"
	Unconfigured Health = "unconfigured"
)

// Concern is one thing that needs an operator.
type Concern struct {
	Kind string `json:"kind" enum:"breaker,budget,backlog,consent,held,failures,quiet"`
	Text string `json:"text"`
	// Flow is set where the concern is about one.
	Flow string `json:"flow,omitempty"`
}

const (
	// lateAfter is the wait after which an event is a concern. It is longer than an event's five
	// attempts take by default.
	lateAfter = 10 * time.Minute
	// noticeableHold is the shortest hold of the budget that is a concern. It leaves out the few
	// seconds that follow a single 429.
	noticeableHold = 30 * time.Second
	// maxFlowsNamed is how many flows a concern names. A refused token stops every flow, and forty
	// lines about it would hide the rest.
	maxFlowsNamed = 3
)

// setHealth fills in Concerns, Health and Headline from the other fields. pollRefusal is why
// HubSpot refused the last poll for opt-outs, if it did.
func (o *Overview) setHealth(pollRefusal string, held []Concern) {
	o.Concerns = slices.Concat(o.breakerConcerns(), o.paceConcerns(), consentConcerns(pollRefusal), held, o.failureConcerns(), o.quietConcerns())
	stopped := o.inState(StateStopped)
	switch {
	case o.Version == 0:
		o.Health, o.Headline = Unconfigured, "No config has been published yet"
	case len(o.Flows) == 0 && len(o.Concerns) == 0:
		o.Health, o.Headline = Unconfigured, "The active config has no brand or flow to show"
	case o.Status == connector.Paused:
		o.Health, o.Headline = Paused, "Paused: events are accepted and held"
	case o.Status == connector.Errored:
		o.Health, o.Headline = Stopped, "Every brand and flow has stopped"
	case len(stopped) > 0:
		o.Health, o.Headline = Stopped, fmt.Sprintf("%d of %d brands and flows stopped", len(stopped), len(o.Flows))
	case len(o.paceConcerns()) > 0:
		o.Health, o.Headline = Attention, "Events are being delayed"
	case len(o.Concerns) > 0:
		o.Health, o.Headline = Attention, "Flowing, with "+Count{N: len(o.Concerns)}.Of("thing")+" to look at"
	default:
		o.Health, o.Headline = Flowing, "Everything is flowing"
	}
	if o.Concerns == nil {
		o.Concerns = []Concern{}
	}
}

func (o *Overview) inState(state State) []FlowHealth {
	return slices.DeleteFunc(slices.Clone(o.Flows), func(f FlowHealth) bool { return f.State != state })
}

func (o *Overview) breakerConcerns() (concerns []Concern) {
	stopped := o.inState(StateStopped)
	if len(stopped) > maxFlowsNamed {
		return []Concern{{Kind: "breaker", Text: fmt.Sprintf("%s have stopped. %s.", names(stopped), Advise(stopped[0].ErrorCode).Title)}}
	}
	for _, f := range stopped {
		concerns = append(concerns, Concern{Kind: "breaker", Flow: f.Name, Text: fmt.Sprintf("%s has stopped. %s.", f.Title, Advise(f.ErrorCode).Title)})
	}
	return concerns
}

func (o *Overview) paceConcerns() (concerns []Concern) {
	if held := o.Budget.HeldUntil.Sub(o.At); held > noticeableHold {
		concerns = append(concerns, Concern{Kind: "budget", Text: fmt.Sprintf("%s. Calls go on in %s.", Advise(o.Budget.HeldBy).Title, Span(held))})
	}
	if oldest := o.Backlog.OldestRunning; !oldest.IsZero() && o.At.Sub(oldest) > lateAfter {
		concerns = append(concerns, Concern{Kind: "backlog", Text: fmt.Sprintf("The oldest event has waited %s.", Span(o.At.Sub(oldest)))})
	}
	return concerns
}

func consentConcerns(pollRefusal string) []Concern {
	if pollRefusal == "" {
		return nil
	}
	return []Concern{{Kind: "consent", Text: fmt.Sprintf(
		"Opt-outs made in HubSpot arrive late: it refuses both its timeline and a search of contacts (%s). Check that the token is valid and may read contacts.", pollRefusal)}}
}

// heldConcerns names each brand that holds sign-ups, given since when it does.
func heldConcerns(cfg *config.Config, since map[string]time.Time, now time.Time) (concerns []Concern) {
	for _, brand := range slices.Sorted(maps.Keys(since)) {
		flow := config.BrandFlow(brand)
		concerns = append(concerns, Concern{Kind: "held", Flow: flow, Text: fmt.Sprintf(
			"%s had more sign-ups than its hold_above_per_hour. The rest are held, the oldest for %s.", Title(cfg, flow), Span(now.Sub(since[brand])))})
	}
	return concerns
}

func (o *Overview) failureConcerns() []Concern {
	if o.Failures.N == 0 && o.Failures.More {
		return []Concern{{Kind: "failures", Text: "There may be failures: the connector has too many to look through at once."}}
	} else if o.Failures.N == 0 {
		return nil
	}
	return []Concern{{Kind: "failures", Text: fmt.Sprintf("%s to mend or replay, from %s.", o.Failures.Of("failure"), Count{N: len(o.Failures.Causes)}.Of("cause"))}}
}

func (o *Overview) quietConcerns() []Concern {
	switch quiet := o.inState(StateQuiet); len(quiet) {
	case 0:
		return nil
	case 1:
		return []Concern{{Kind: "quiet", Flow: quiet[0].Name, Text: fmt.Sprintf("%s has sent nothing for %s.", quiet[0].Title, Span(o.At.Sub(quiet[0].LastEventAt)))}}
	default:
		return []Concern{{Kind: "quiet", Text: names(quiet) + " have gone quiet."}}
	}
}

// names lists two or more flows, as in "A, B, C and 4 more".
func names(flows []FlowHealth) string {
	var titles []string
	for _, f := range flows[:min(len(flows), maxFlowsNamed)] {
		titles = append(titles, f.Title)
	}
	if len(flows) > maxFlowsNamed {
		titles = append(titles, fmt.Sprintf("%d more", len(flows)-maxFlowsNamed))
	}
	return strings.Join(titles[:len(titles)-1], ", ") + " and " + titles[len(titles)-1]
}
