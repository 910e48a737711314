package public

import (
	"context"
	"net/http"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/intake"
	"spokesync/internal/problem"
	"spokesync/internal/store"
	"spokesync/internal/web/api"
)

// Events is POST /api/v1/events, with its routes for a batch and for a status.
type Events struct{}

// EventReceipt is the answer to an event.
type EventReceipt struct {
	EventID  string      `json:"event_id"`
	Status   event.State `json:"status" enum:"accepted"`
	Replayed bool        `json:"replayed,omitempty" doc:"True if this request had been accepted before"`
}

// EventStatus is how far an event has come.
type EventStatus struct {
	EventID       string        `json:"event_id"`
	Status        event.State   `json:"status" enum:"accepted,queued,processing,retryable,synced,dead"`
	NextAttemptAt *time.Time    `json:"next_attempt_at"`
	Attempts      EventAttempts `json:"attempts"`
	ErrorCode     string        `json:"error_code,omitempty" doc:"Why the last attempt failed, while another is due"`
	SyncEvents    []api.Row     `json:"sync_events" doc:"Newest first"`
}

// EventAttempts counts the tries at each stage of an event. Counts of zero are shown too.
type EventAttempts struct {
	Publish        int `json:"publish"`
	Processing     int `json:"processing"`
	HubSpot        int `json:"hubspot"`
	Reconciliation int `json:"reconciliation"`
}

// Register adds the routes.
func (Events) Register(a *API) {
	a.Handle("POST /api/v1/events", a.acceptEvent)
	a.Handle("POST /api/v1/events/batch", a.acceptBatch)
	a.Handle("GET /api/v1/events/{id}/status", a.eventStatus)
}

func (a *API) acceptEvent(w http.ResponseWriter, r *http.Request) error {
	in, err := a.eventIntake(r)
	if err != nil {
		return err
	}
	body, err := ReadBody(w, r, intake.MaxEventBytes)
	if err != nil {
		return err
	}
	incoming := intake.Incoming{Direction: event.Inbound}
	if incoming.IdempotencyKey, err = IdempotencyKey(r, false); err != nil {
		return err
	}
	if incoming.Envelope, err = intake.ParseEvent(body); err != nil {
		return err
	}
	receipt, err := in.Accept(r.Context(), incoming)
	if err != nil {
		return err
	}
	api.JSON(w, AcceptedStatus(receipt), EventReceipt{EventID: receipt.EventID, Status: event.Accepted, Replayed: receipt.Replayed})
	return nil
}

// eventIntake checks the request's key and returns the intake of its connector.
func (a *API) eventIntake(r *http.Request) (intake.Intake, error) {
	key, err := a.Auth.EventKey(r.Context(), api.BearerOf(r))
	if err != nil {
		return intake.Intake{}, err
	}
	return EventIntake(r.Context(), a.Store, a.Directory, key.Connector)
}

// EventIntake returns a connector's intake for the Event API. It refuses with 423 while the connector
// is in error, so that the sender keeps the event.
func EventIntake(ctx context.Context, s *store.Store, directory *connector.Directory, connectorID string) (intake.Intake, error) {
	conn, cfg, err := directory.Active(ctx, connectorID)
	if err == nil && conn.Status == connector.Errored {
		err = problem.New(problem.Locked, "connector_error",
			"The connector is in error, since every flow's breaker is open. Keep the event, and send it again once an operator has made the connector active.")
	}
	return intake.Intake{Store: s, Connector: conn, Config: cfg}, err
}

func (a *API) eventStatus(w http.ResponseWriter, r *http.Request) error {
	e, err := a.Auth.Event(r.Context(), api.BearerOf(r), r.PathValue("id"))
	if err != nil {
		return err
	}
	rows, err := a.Store.RowsOfEvent(r.Context(), e.ID)
	if err != nil {
		return err
	}
	status := EventStatus{EventID: e.ID, Status: e.State, Attempts: EventAttempts(e.Attempts), SyncEvents: make([]api.Row, len(rows))}
	if e.State == event.Retryable {
		status.NextAttemptAt = &e.DueAt
	}
	if n := len(e.History); n > 0 {
		status.ErrorCode = e.History[n-1].Code
	}
	for i, row := range rows {
		status.SyncEvents[len(rows)-1-i] = api.ViewRow(row)
	}
	api.JSON(w, http.StatusOK, status)
	return nil
}
