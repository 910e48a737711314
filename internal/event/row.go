package event

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/retry"
)

// Status is how an event ended for one record.
type Status string

// The first four statuses make an event dead.
const (
	PartialSuccess Status = "partial_success" // something failed after a write had landed
	Failed         Status = "failed"          // needs a fix
	Quarantined    Status = "quarantined"     // held by an identity guard, or by a doubtful match
	Parked         Status = "parked"          // out of attempts, or behind an open breaker
	Success        Status = "success"
	Skipped        Status = "skipped" // rightly nothing to do
)

// Statuses lists them in order of precedence.
var Statuses = []Status{PartialSuccess, Failed, Quarantined, Parked, Success, Skipped}

// IsFailure reports whether s leaves something for an operator to do.
func (s Status) IsFailure() bool { return s != Success && s != Skipped }

// precedence is lowest for the worst status, which is the one that a row or an ending shows.
func (s Status) precedence() int { return slices.Index(Statuses, s) }

// CodeErased is the code of a row that is skipped because its person has been erased.
const CodeErased = "erased"

// CodeBreakerOpen is the code of a row that is parked because its flow's breaker was open.
const CodeBreakerOpen = "flow_breaker_open"

// CodeDiscarded is the code of a row that is skipped because an operator threw its event away.
const CodeDiscarded = "discarded"

// MailEntity is the entity of a confirmation mail's event and rows.
const MailEntity = "confirmation"

// Row records how an event ended for one record. The API calls it a sync event, and
// shows the event's payload as its snapshot.
type Row struct {
	Revision      int64     `json:"-"`
	ID            string    `json:"id"`
	Connector     string    `json:"connector"`
	Direction     Direction `json:"direction"`
	Entity        string    `json:"entity,omitempty"`
	ExternalID    string    `json:"external_id,omitempty"`
	Flows         []string  `json:"flows,omitempty"`
	ConfigVersion int       `json:"config"`
	Status        Status    `json:"status"`
	ErrorCode     string    `json:"code,omitempty"`
	ErrorDetail   string    `json:"detail,omitempty"`
	AcceptedAt    time.Time `json:"accepted_at"`
	CreatedAt     time.Time `json:"created_at"`
	Attempts      []Attempt `json:"attempts,omitempty"`
	// Step is the id of the flow's step that failed.
	Step string `json:"step,omitempty"`
	// Item is set if the record is an item of a list in the event, and not the event's own.
	Item bool `json:"item,omitempty"`
	// Topic is the outcomes'.
	Topic string `json:"topic,omitempty"`
	// FailedIn is set if only some of Flows failed, and names those.
	FailedIn []string `json:"failed_in,omitempty"`
	// OccurredAt is set on a failure whose sender dated the event.
	OccurredAt time.Time `json:"occurred_at,omitzero"`
	// Closure is set once a failure has been dismissed, or a newer event has put its record right.
	Closure *Closure `json:"closure,omitempty"`
	// Counted is set while the row is among the store's counts of open failures. Format 1 kept none.
	Counted bool `json:"counted,omitempty"`
	// Erased is set once the snapshot has gone with the person it was about.
	Erased bool `json:"erased,omitempty"`
	// Replay is set once the event has been run again.
	Replay *Replay `json:"replay,omitempty"`
	// Replaced is set if the row was written over one that a crashed attempt left, and that the totals already hold.
	Replaced *ReplacedRow `json:"replaced,omitempty"`
	// Unarchived is set on the first of an ending's new rows if their event has yet to be
	// archived. Saving that row also lists the event for the reconciler to archive.
	Unarchived bool `json:"-"`
}

// ReplacedRow is as much of a row as it takes to subtract it from the totals.
type ReplacedRow struct {
	CreatedAt time.Time `json:"created_at"`
	Status    Status    `json:"status"`
	Entity    string    `json:"entity,omitempty"`
	Flows     []string  `json:"flows,omitempty"`
}

// Attempt is one try at an event.
type Attempt struct {
	At time.Time `json:"at"`
	retry.Call
	Class retry.Class `json:"class,omitempty"`
	Code  string      `json:"error_code,omitempty"`
}

// Replay says that a row's event was run again, and how that ended.
type Replay struct {
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	TraceID string    `json:"trace_id,omitempty"`
	// Status and Row are empty until it has ended.
	Status Status `json:"status,omitempty"`
	Row    string `json:"row,omitempty"`
	// Discarded is set if it never ran, since an operator threw it away.
	Discarded bool `json:"discarded,omitempty"`
}

// RowID names an event's nth row, counted from 1.
func RowID(eventID string, n int) string { return eventID + "." + strconv.Itoa(n) }

// ParseRowID is the inverse of RowID. For an event's own id, n is zero.
func ParseRowID(id string) (eventID string, n int) {
	eventID, number, _ := strings.Cut(id, ".")
	if n, err := strconv.Atoi(number); err == nil && n > 0 {
		return eventID, n
	}
	return id, 0
}

// EventID names the row's event.
func (r *Row) EventID() string {
	id, _ := ParseRowID(r.ID)
	return id
}

// IsMailOf reports whether the row is about a confirmation mail of the brand with this flow.
func (r *Row) IsMailOf(flow string) bool {
	return r.Entity == MailEntity && r.Direction == Outbound && slices.Contains(r.Flows, flow)
}

// Replayable reports whether the row is a failure whose snapshot is at hand.
func (r *Row) Replayable() bool {
	return r.Status.IsFailure() && !r.Erased && slices.Contains(Directions, r.Direction)
}

// AwaitsReplay reports whether the row is a failure that nobody has run again, though it may be closed.
func (r *Row) AwaitsReplay() bool { return r.Replayable() && r.Replay == nil }

// Open reports whether the row is a failure that still needs an operator.
func (r *Row) Open() bool { return r.AwaitsReplay() && r.Closure == nil }

// IsOvertaken reports whether the row is about a change of consent that a newer one has put right. Flows run
// every such event, however old, so it must not be replayed.
func (r *Row) IsOvertaken() bool {
	return r.Topic != "" && r.Closure != nil && !r.Closure.IsDismissal()
}

// Unmended reports whether the row is open, or was only dismissed. Its record may then still be wrong.
func (r *Row) Unmended() bool { return r.Open() || r.AwaitsReplay() && r.Closure.IsDismissal() }

// FailedFlows names the flows in which the row's record failed.
func (r *Row) FailedFlows() []string {
	if len(r.FailedIn) > 0 {
		return r.FailedIn
	}
	return r.Flows
}

// record names what a row is about.
type record struct{ entity, id string }

// rowsOf gives one row for each record, with the worst status among its outcomes.
func (e *Event) rowsOf(outcomes []Outcome, now time.Time) []*Row {
	var rows []*Row
	byRecord := map[record]*Row{}
	for _, o := range outcomes {
		status, code, detail := o.final()
		row, seen := byRecord[record{o.Entity, o.ExternalID}]
		if !seen {
			row = &Row{
				ID:        RowID(e.ID, e.Ending.LastRow+len(rows)+1),
				Connector: e.Connector, Direction: e.Direction, ConfigVersion: e.ConfigVersion,
				Entity: o.Entity, ExternalID: o.ExternalID, Item: o.Entity != e.Entity || o.ExternalID != e.ExternalID, Topic: o.Topic,
				AcceptedAt: e.AcceptedAt, CreatedAt: now, Attempts: e.History,
				Unarchived: e.Unarchived && len(rows) == 0,
			}
			byRecord[record{o.Entity, o.ExternalID}] = row
			rows = append(rows, row)
		}
		// A pause is never the cause if another flow has one to show.
		if !seen || status.precedence() < row.Status.precedence() || status == row.Status && row.ErrorCode == ErrFlowPaused.Code {
			row.Status, row.ErrorCode, row.ErrorDetail, row.Step = status, code, detail, o.Step
		}
		row.Flows = withFlow(row.Flows, o.Flow)
		if status.IsFailure() {
			row.FailedIn, row.OccurredAt = withFlow(row.FailedIn, o.Flow), o.OccurredAt
		}
	}
	for _, row := range rows {
		if len(row.FailedIn) == len(row.Flows) {
			row.FailedIn = nil
		}
	}
	return rows
}

// withFlow adds a flow to a list, unless it is empty or there already.
func withFlow(flows []string, flow string) []string {
	if flow == "" || slices.Contains(flows, flow) {
		return flows
	}
	return append(flows, flow)
}
