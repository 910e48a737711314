package public

import (
	"net/http"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/flow/sources"
	"spokesync/internal/intake"
	"spokesync/internal/platform"
	"spokesync/internal/problem"
	"spokesync/internal/web/api"
)

// Sources is the route that a config's sources, such as a Shopify shop, send their webhooks to.
type Sources struct {
	Secrets platform.Secrets
}

// SourceReceipt is the answer to a source's webhook. Its HTTP status is always 200, the only one
// that every sender takes for success.
type SourceReceipt struct {
	EventID  string `json:"event_id,omitempty"`
	Status   string `json:"status" enum:"accepted,ping" doc:"A ping is answered and not stored"`
	Replayed bool   `json:"replayed,omitempty" doc:"True if this delivery had been accepted before"`
}

var pingReceipt = SourceReceipt{Status: "ping"}

// Register adds the route.
func (s Sources) Register(a *API) {
	a.Handle("POST /api/v1/sources/{connector}/{name}", func(w http.ResponseWriter, r *http.Request) error {
		in, err := a.webhookIntake(r)
		if err != nil {
			return err
		}
		receipt, err := s.receive(w, r, in)
		if err != nil {
			return err
		}
		api.JSON(w, http.StatusOK, receipt)
		return nil
	})
}

// receive checks a webhook's signature and stores its event. It does so even while the connector
// is paused or in error, since some senders never retry.
func (s Sources) receive(w http.ResponseWriter, r *http.Request, in intake.Intake) (SourceReceipt, error) {
	source, ok := in.Config.Source(r.PathValue("name"))
	if !ok {
		return SourceReceipt{}, problem.New(problem.NotFound, "source_not_found", "The connector's published config has no such source.")
	}
	body, err := ReadBody(w, r, maxPayloadBytes)
	if err != nil {
		return SourceReceipt{}, err
	}
	if sources.IsUnsignedPing(source.Kind, body) {
		return pingReceipt, nil
	}
	signing := signingSecrets{secrets: s.Secrets, connector: in.Connector.ID, names: source.SecretNames(), holds: "the sender's signing secret"}
	err = signing.verify(r.Context(), func(secret string) error { return sources.Verify(source.Kind, secret, r.Header, body, time.Now()) })
	if err != nil {
		return SourceReceipt{}, err
	}
	webhook, err := sources.Read(source, r.Header, body)
	if err != nil {
		return SourceReceipt{}, err
	}
	if webhook.Ping {
		return pingReceipt, nil
	}
	receipt, err := in.AcceptWebhook(r.Context(), webhook.Envelope, webhook.Identity)
	return SourceReceipt{EventID: receipt.EventID, Status: string(event.Accepted), Replayed: receipt.Replayed}, err
}
