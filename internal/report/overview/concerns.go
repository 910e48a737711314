package overview

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/hubspot"
	"spokesync/internal/hubspot/budget"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/platform/timex"
	"spokesync/internal/store"
)

// This file has one function for each kind of concern, in the order in which Judge lists them.

const (
	// outageAfter is how long HubSpot must have answered nothing. On a busy connector, one record's failure is over sooner.
	outageAfter = 10 * time.Second
	// noticeableHold is the shortest hold of the budget that is a concern. It leaves out the few
	// seconds that follow a single 429.
	noticeableHold = 30 * time.Second
	// troubledPolls is how many in a row may be cut short, as by a busy budget, before that is a concern.
	troubledPolls = 3
	// pollGap is several times the longest pause between two polls.
	pollGap = 15 * time.Minute
)

// alertFrom is when trouble that began at a time is worth an alert.
func (f *Facts) alertFrom(since time.Time) time.Time { return since.Add(f.Speed.Scale(alertAfter)) }

// outageConcerns finds that HubSpot answers neither the workers nor the poll. Something must still be
// trying, or nobody would notice that it had come back.
func (f *Facts) outageConcerns() []Concern {
	outage := f.Connector.Outage
	retrying := slicex.Filter(f.retrying(), func(e store.DueEntry) bool { return hubspot.IsOutage(e.ErrorCode) })
	isTried := len(retrying) > 0 || hubspot.IsOutage(f.Poll.Trouble.ErrorCode)
	if !outage.Exists() || !isTried || f.Now.Sub(outage.Since) < f.Speed.Scale(outageAfter) {
		return nil
	}
	return []Concern{Concern{
		Kind: KindOutage, ErrorCode: outage.ErrorCode, Alert: AlertHubSpotUnreachable, alertFrom: f.alertFrom(outage.Since),
		Text:   fmt.Sprintf("%s, and no call has got through for %s.", Advise(outage.ErrorCode).Title, Span(f.Now.Sub(outage.Since))),
		Remedy: "Look at status.hubspot.com. Work is still accepted, and subscriptions land by themselves once HubSpot answers. Then replay any flow events that ran out of attempts.",
	}.about(slicex.Map(retrying, flowOf))}
}

// retrying lists the events that have failed and will be tried again, which those behind a pause or a breaker will not.
func (f *Facts) retrying() []store.DueEntry {
	return slicex.Filter(f.Waiting, func(e store.DueEntry) bool { return e.ErrorCode != "" && f.isRunnable(e) })
}

func (f *Facts) isOutageAlerted() bool {
	return slices.ContainsFunc(f.outageConcerns(), func(c Concern) bool { return c.IsWorthAlert(f.Now) })
}

// breakerConcerns has one concern for each error code, however many flows that has stopped.
func (f *Facts) breakerConcerns() (concerns []Concern) {
	byCode := map[string][]string{}
	for _, flow := range f.Config.EnabledFlows() {
		if breaker := f.Connector.Breakers[flow]; breaker.Open() {
			byCode[breaker.Code] = append(byCode[breaker.Code], flow)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(byCode)) {
		advice, flows := Advise(code), byCode[code]
		concerns = append(concerns, Concern{
			Kind: KindBreaker, ErrorCode: code, Alert: alertCodeOf(code, AlertBreakerOpen), Remedy: advice.Remedy,
			Text: fmt.Sprintf("%s %s stopped. %s.", names(f.Config, flows), verb(len(flows), "has", "have"), advice.Title),
		}.about(flows))
	}
	return concerns
}

func (f *Facts) paceConcerns() (concerns []Concern) {
	late := slicex.Filter(f.Waiting, f.isLate)
	held := f.Budget.HeldUntil.Sub(f.Now)
	if held > noticeableHold || held > 0 && len(late) > 0 {
		advice := Advise(f.Budget.HeldBy)
		c := Concern{Kind: KindBudget, ErrorCode: f.Budget.HeldBy, Alert: AlertBacklogLate, Remedy: advice.Remedy}
		c.Text = fmt.Sprintf("%s. Calls go on in %s.", advice.Title, Span(held))
		if f.Budget.HeldBy == budget.CodeDailyLimit {
			c.Alert = AlertDailyBudget
		}
		concerns = append(concerns, c)
	} else if f.Budget.Paced && len(late) > 0 {
		concerns = append(concerns, Concern{
			Kind: KindBudget, Alert: AlertDailyBudget, Text: "Calls are slowed, so that the day's allowance lasts.",
			Remedy: "Raise settings.budget.daily_calls if the account has room, or put off imports and replays.",
		})
	}
	if len(late) == 0 {
		return concerns
	}
	oldest := slices.MinFunc(late, func(a, b store.DueEntry) int { return a.StartedAt.Compare(b.StartedAt) })
	c := Concern{Kind: KindBacklog, Alert: AlertBacklogLate, explained: len(concerns) > 0 || f.isOutageAlerted()}.about(slicex.Map(late, flowOf))
	c.Text = fmt.Sprintf("The oldest event has waited %s. %s %s late%s.",
		Span(f.Now.Sub(oldest.StartedAt)), f.count(late).Of("event"), verb(len(late), "is", "are"), namesAfter("in", f.Config, c.Flows))
	c.Remedy = "A large burst drains by itself. If it is a flood, pause that brand and discard it. If the count does not fall, look at the workers' log."
	return append(concerns, c)
}

func (f *Facts) retryConcerns() (concerns []Concern) {
	for code, events := range groupBy(f.retrying(), func(e store.DueEntry) string { return e.ErrorCode }) {
		first := slices.MinFunc(events, func(a, b store.DueEntry) int { return a.FailingSince.Compare(b.FailingSince) })
		c := Concern{Kind: KindRetries, ErrorCode: code, Alert: alertCodeOf(code, AlertFailures), alertFrom: f.alertFrom(first.FailingSince)}.about(slicex.Map(events, flowOf))
		if c.followsOutage = hubspot.IsOutage(code); c.followsOutage {
			// One failed call is no outage. A real one is noted just after its first failure, and its alert must come first.
			c.Alert, c.alertFrom = AlertFailures, c.alertFrom.Add(time.Second)
		}
		c.Text = fmt.Sprintf("%s%s %s for another attempt. %s.",
			f.count(events).Of("event"), namesAfter("of", f.Config, c.Flows), verb(len(events), "waits", "wait"), Advise(code).Title)
		c.Remedy = "Each event gets five attempts. If the cause lasts, it ends as a failure that can be replayed."
		concerns = append(concerns, c)
	}
	return concerns
}

func (f *Facts) pollConcerns() []Concern {
	const late = "Opt-outs made in HubSpot arrive late: "
	poll := f.Poll
	c := Concern{Kind: KindConsent, Alert: AlertPollStopped}
	lastRun := timex.Later(poll.NotBefore, f.Connector.ResumedAt)
	switch {
	case alertCodeOf(poll.Refusal, "") == AlertTokenRefused:
		c.ErrorCode, c.Alert = poll.Refusal, AlertTokenRefused
		c.Text, c.Remedy = Advise(poll.Refusal).Title+", so nothing can be written there, and opt-outs made there arrive late.", Advise(poll.Refusal).Remedy
	case poll.Refusal != "":
		c.ErrorCode = poll.Refusal
		c.Text = fmt.Sprintf(late+"it refuses both its timeline and a search of contacts (%s). Check that the token is valid and may read contacts.", poll.Refusal)
		c.Remedy = "The poll keeps its place, and catches up once it is let in."
	case hubspot.IsOutage(poll.Trouble.ErrorCode) || poll.Trouble.Runs >= troubledPolls:
		c.ErrorCode, c.explained = poll.Trouble.ErrorCode, len(f.paceConcerns()) > 0
		if hubspot.IsOutage(c.ErrorCode) && !poll.Trouble.Alone {
			c.Alert, c.explained = AlertHubSpotUnreachable, true
		}
		c.Text = fmt.Sprintf(late+"the poll for them has not got through for %s. %s.", Span(f.Now.Sub(poll.Trouble.Since)), Advise(c.ErrorCode).Title)
		c.Remedy = "The poll keeps its place, and catches up by itself."
	case !poll.NotBefore.IsZero() && f.Now.Sub(lastRun) > pollGap:
		c.Text = fmt.Sprintf(late+"the poll for them has not run for %s.", Span(f.Now.Sub(lastRun)))
		c.Remedy = "Check that the reconciler's schedule is enabled, and look at its log."
	default:
		return nil
	}
	return []Concern{c}
}

// failureConcerns has one concern for each cause, so that none hides behind a larger one.
func (f *Facts) failureConcerns(failures Failures) (concerns []Concern) {
	for _, cause := range failures.Causes {
		c := Concern{Kind: KindFailures, ErrorCode: cause.Code, Alert: AlertFailures, Remedy: cause.Remedy}.about(cause.Flows)
		c.Text = fmt.Sprintf("%s%s. %s.", cause.Of("failure"), namesAfter("in", f.Config, c.Flows), cause.Title)
		c.alertFrom = f.alertFrom(cause.firstAt)
		// What has opened a breaker, or was parked behind one, is part of that breaker's alert.
		c.explained = len(c.Flows) > 0 && !slices.ContainsFunc(c.Flows, func(flow string) bool {
			breaker := f.Connector.Breakers[flow]
			return !breaker.Open() || breaker.Code != cause.Code && cause.Code != event.CodeBreakerOpen
		})
		// What an outage or a refused token has left behind must not keep its alert open, or nobody would be told of the next.
		if own := alertCodeOf(cause.Code, AlertFailures); own == AlertHubSpotUnreachable {
			c.followsOutage = f.Connector.Outage.Exists()
		} else if own != AlertTokenRefused || f.isTokenStillRefused() {
			c.Alert = own
		}
		concerns = append(concerns, c)
	}
	if failures.More && len(concerns) == 0 {
		return []Concern{{Kind: KindFailures, Text: "There may be failures: those of an earlier release are still being counted.", Remedy: "Look again in a minute."}}
	}
	return concerns
}

// isTokenStillRefused goes by the poll if that has run since the last failure, and otherwise by the breakers' counts.
func (f *Facts) isTokenStillRefused() bool {
	isRefusal := func(errorCode string) bool { return alertCodeOf(errorCode, "") == AlertTokenRefused }
	failedSincePoll := slices.ContainsFunc(f.Failures, func(c store.FailureCount) bool { return isRefusal(c.ErrorCode) && c.LastAt.After(f.Poll.NotBefore) })
	if !failedSincePoll {
		return isRefusal(f.Poll.Refusal)
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(f.Connector.Breakers)), func(b connector.Breaker) bool { return isRefusal(b.Code) })
}

func (f *Facts) heldConcerns() (concerns []Concern) {
	for flow, held := range groupBy(slicex.Filter(f.Waiting, isHeld), flowOf) {
		concerns = append(concerns, Concern{
			Kind: KindHeld, Alert: AlertSignupsHeld, Remedy: "Release them if they are real, and discard them if they are a bot's.",
			Text: fmt.Sprintf("%s had more sign-ups than its hold_above_per_hour. The rest are held, the oldest for %s.", Title(f.Config, flow), Span(f.Now.Sub(held[0].StartedAt))),
		}.about([]string{flow}))
	}
	return concerns
}

// pauseConcerns keeps a pause that has been forgotten from looking green. It opens no alert, since an operator chose it.
func (f *Facts) pauseConcerns() []Concern {
	flows := slices.Sorted(maps.Keys(f.Connector.PausedFlows))
	if len(flows) == 0 {
		return nil
	}
	return []Concern{Concern{
		Kind: KindPaused, Text: fmt.Sprintf("%s %s paused.", names(f.Config, flows), verb(len(flows), "is", "are")),
		Remedy: "Work is accepted and held, and opt-outs still land. Discard what should not go out, then resume.",
	}.about(flows)}
}

func (f *Facts) quietConcerns() []Concern {
	quiet := slicex.Filter(f.Config.EnabledFlows(), f.isQuiet)
	c := Concern{Kind: KindQuiet, Alert: AlertBrandQuiet, Remedy: "Send a sign-up or an event as its site would, to see whether that still arrives."}.about(quiet)
	switch len(quiet) {
	case 0:
		return nil
	case 1:
		c.Text = fmt.Sprintf("%s has sent nothing for %s.", names(f.Config, quiet), Span(f.Now.Sub(f.Activity[quiet[0]].LastEventAt)))
	default:
		// The one that fell silent last is the news, so it is named first.
		slices.SortStableFunc(quiet, func(a, b string) int { return f.Activity[b].LastEventAt.Compare(f.Activity[a].LastEventAt) })
		c.Text = names(f.Config, quiet) + " have gone quiet."
	}
	return []Concern{c}
}

func (f *Facts) alertConcerns() (concerns []Concern) {
	for _, failure := range f.AlertFailures {
		concerns = append(concerns, Concern{
			Kind: KindAlerts, ErrorCode: failure.ErrorCode, Text: fmt.Sprintf("Alerts are not reaching %s: %s.", failure.Endpoint, failure.Detail),
			Remedy: "They are sent again each minute. Check the endpoint with: spokesync alerts test",
		})
	}
	return concerns
}

// groupBy yields the entries that share a key, in the order of the keys.
func groupBy(entries []store.DueEntry, key func(store.DueEntry) string) iter.Seq2[string, []store.DueEntry] {
	groups := map[string][]store.DueEntry{}
	for _, e := range entries {
		groups[key(e)] = append(groups[key(e)], e)
	}
	return func(yield func(string, []store.DueEntry) bool) {
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			if !yield(name, groups[name]) {
				return
			}
		}
	}
}
