package projection

import (
	"spokesync/internal/consent"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/event"
	"spokesync/internal/retry"
)

// job is one event of a pass.
type job struct {
	event   *event.Event
	payload subscription.Payload
	// submission is nil for an event that no submission caused, such as a repair or a backfill.
	submission *subscription.Submission
	// person is nil if the event asks nothing of HubSpot.
	person *person
	// fault is this event's alone, such as a field whose property HubSpot no longer has.
	fault *retry.Fault
	// leftOut says, by field, why a value is not written. refusedFields are those that HubSpot has turned down in this pass.
	leftOut       map[string]string
	refusedFields []string
}

func (j *job) carriesOptOut() bool {
	return j.event.CarriesOptOut() || j.submission != nil && j.submission.Makes(consent.Unsubscribed)
}

// mayMail reports whether the event may lead to a confirmation mail, which imports and replays do not.
func (j *job) mayMail() bool { return j.submission != nil && j.event.Lane.Rank != event.Bulk }

func jobsOf(events []*event.Event) []*job {
	jobs := make([]*job, len(events))
	for i, e := range events {
		payload, err := subscription.PayloadOf(e)
		jobs[i] = &job{event: e, payload: payload}
		if err != nil {
			jobs[i].fault = event.WorkerFault(err.Error())
		}
	}
	return jobs
}

// onlyOptsOut reports whether the event is there for an opt-out, made with us or in HubSpot, and for no sign-up.
func (j *job) onlyOptsOut() bool {
	if j.submission != nil {
		return j.submission.OnlyOptsOut()
	}
	switch j.payload.Cause {
	case subscription.CauseHubSpot, subscription.CauseShared, subscription.CauseRepair:
		return j.event.CarriesOptOut()
	default:
		return false
	}
}
