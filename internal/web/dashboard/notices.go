package dashboard

// notice names what a page says after an action. A URL carries only the name,
// so that no link can put words of its own on a page.
type notice string

const (
	paused             notice = "paused"
	resumed            notice = "resumed"
	breakerReset       notice = "breaker-reset"
	replayed           notice = "replayed"
	jobStarted         notice = "job-started"
	jobCancelled       notice = "job-cancelled"
	restored           notice = "restored"
	revoked            notice = "revoked"
	recounting         notice = "recounting"
	unsubscribed       notice = "unsubscribed"
	leftAlready        notice = "left-already"
	deadLetterReplayed notice = "redriven"
	deadLetterDropped  notice = "needless"
	deadLetterDeleted  notice = "discarded"
)

var notices = map[notice]string{
	paused:             "Paused. Events are still accepted, and go out once you resume.",
	resumed:            "The connector is active, and every breaker is closed.",
	breakerReset:       "The breaker is closed. Subscriptions that it held run again; a flow's parked events need a replay.",
	replayed:           "The replay is queued. This page shows how it ends.",
	jobStarted:         "The replay has started. It is paced, so that live traffic goes first.",
	jobCancelled:       "The job is cancelled. What it had already queued still runs.",
	restored:           "That config is active again, as a new version.",
	revoked:            "The token is revoked, and its sessions have ended.",
	recounting:         "A recount begins within a minute. Until it ends, the present counts go on.",
	unsubscribed:       "The opt-out is stored. The history shows when it has reached HubSpot.",
	leftAlready:        "They had nothing to leave, so nothing has changed.",
	deadLetterReplayed: "The message's event is on its way again.",
	deadLetterDropped:  "The message is deleted, since it names no event that needs another run.",
	deadLetterDeleted:  "The message is deleted.",
}
