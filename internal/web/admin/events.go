package admin

import (
	"fmt"
	"net/http"

	"spokesync/internal/auth"
	"spokesync/internal/connector"
	"spokesync/internal/store"
	"spokesync/internal/web/api"
	"spokesync/internal/web/public"
)

// eventBatches is the Event API's batch route again, under an operator's token. It lets
// spokesync events send work like every other command, without a key of its own.
type eventBatches struct{ store *store.Store }

func (g eventBatches) Register(a *API) {
	directory := connector.NewDirectory(g.store)
	route := Route{
		ID: "send-events-as-operator", Summary: "Accept a batch of events, as /api/v1/events/batch does",
		Method: http.MethodPost, Scope: InConnector, Path: "/events/batch", Role: auth.Operator,
	}
	a.Mount(route, func(w http.ResponseWriter, r *http.Request, by Caller) error {
		in, err := public.EventIntake(r.Context(), g.store, directory, by.Connector.ID)
		if err != nil {
			return err
		}
		receipt, err := public.AcceptBatch(w, r, in, a.log)
		if err != nil {
			return err
		}
		detail := fmt.Sprintf("%d accepted, %d refused", receipt.Accepted, receipt.Refused)
		if err := g.store.Commit(r.Context(), in.Connector.Audit(by.Actor, "events.send", "", detail)); err != nil {
			return fmt.Errorf("audit a batch of events: %w", err)
		}
		api.JSON(w, http.StatusOK, receipt)
		return nil
	})
}
