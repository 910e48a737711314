package admin

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"spokesync/internal/contact"
	"spokesync/internal/web/forms"
	"spokesync/internal/web/public"
)

// PublicDocs adds the routes of packages public, forms and pages to the OpenAPI description, so that one
// document covers all routes. They are described here by hand because the ingest function, which
// serves them, does not link huma.
type PublicDocs struct{}

// SubscriptionRequest only describes a subscription's body. Package subscription has its own
// parser, which names every fault at once.
type SubscriptionRequest struct {
	Email       string                     `json:"email" example:"person@example.com"`
	Choices     map[string]json.RawMessage `json:"choices" doc:"For each product, subscribed or unsubscribed; for analyticsAttribution, true or false" example:"{\"newsletter\":\"subscribed\"}"`
	Evidence    Evidence                   `json:"consentEvidence,omitzero" doc:"Required to subscribe"`
	Properties  map[string]string          `json:"properties,omitempty" doc:"Those that the brand's fields allow"`
	Attribution map[string]string          `json:"attribution,omitempty" doc:"Any of site, form, campaign and event"`
	Language    string                     `json:"language,omitempty" doc:"To speak to the person in, if not the brand's" example:"de"`
	Altcha      string                     `json:"altcha,omitempty" doc:"A proof from /forms/challenge, for a request without a key to a brand that asks for one"`
	BrandID     string                     `json:"brandId,omitempty" doc:"With a key only"`
	VisitorIP   string                     `json:"visitorIp,omitempty" doc:"For a server that only forwards a visitor's form. The browser's rules then apply"`
}

// Evidence is the record of a person's consent, as a site sends it.
type Evidence struct {
	Text    string `json:"text,omitempty"`
	Version string `json:"version,omitempty"`
	PageURL string `json:"pageUrl,omitempty"`
	// At is when the person decided, if that was before the request.
	At time.Time `json:"at,omitzero"`
}

// AddressRequest changes a person's address.
type AddressRequest struct {
	Email    string `json:"email" doc:"The address that the person has had"`
	NewEmail string `json:"newEmail"`
}

// EventRequest is an event for the flows.
type EventRequest struct {
	Source     string          `json:"source" example:"shop"`
	EventType  string          `json:"event_type" example:"order.created"`
	ExternalID string          `json:"external_id" example:"A-1001"`
	OccurredAt time.Time       `json:"occurred_at,omitzero"`
	Data       json.RawMessage `json:"data,omitempty" doc:"Your own JSON"`
}

// BatchRequest is many events for the flows.
type BatchRequest struct {
	Events []BatchEvent `json:"events" maxItems:"500"`
	Bulk   bool         `json:"bulk,omitempty" doc:"True makes these events give way to live ones"`
}

// BatchEvent is one event of a batch.
type BatchEvent struct {
	EventRequest
	IdempotencyKey string `json:"idempotency_key,omitempty" doc:"As the header Idempotency-Key of a single event"`
}

// FormRequest is the fields of a plain HTML form.
type FormRequest struct {
	Email          string   `json:"email"`
	Product        []string `json:"product,omitempty"`
	ConsentText    string   `json:"consent_text" doc:"The words that the person agreed to"`
	ConsentVersion string   `json:"consent_version,omitempty"`
	Analytics      string   `json:"analytics,omitempty" doc:"Ticked to allow attribution"`
	Language       string   `json:"language,omitempty"`
	Altcha         string   `json:"altcha,omitempty" doc:"A proof from /forms/challenge"`
	// The brand's own fields stand beside these.
	_ struct{} `additionalProperties:"true"`
}

// WebhookReceipt is the answer to HubSpot.
type WebhookReceipt struct {
	Received int `json:"received"`
}

const (
	keyScheme = "event_api_key"
	asJSON    = "application/json"
	asHTML    = "text/html"
)

// Register adds the descriptions.
func (PublicDocs) Register(a *API) {
	d := describer{a.huma.OpenAPI()}
	d.Components.SecuritySchemes[keyScheme] = &huma.SecurityScheme{Type: "http", Scheme: "bearer"}
	const get, post = http.MethodGet, http.MethodPost
	idempotent := func(required bool) option {
		return param("header", "Idempotency-Key", required, "New for each request, and the same on its retries")
	}
	token := param("query", "t", true, "The link's signed token")
	site := param("query", "site", false, "One of the brand's hosts, for when the browser does not name it")
	language := param("query", "language", false, "If not the brand's")
	page := answers[string](http.StatusOK, asHTML, "A page")

	d.add("get-health", "Say whether the deployment is ready", get, "/healthz", answers[public.HealthStatus](http.StatusOK, asJSON, "Ready"))

	d.add("subscribe", "Accept a person's choices", post, "/api/subscriptions", takesKey(false), idempotent(true),
		takes[SubscriptionRequest](asJSON), accepts[public.SubscriptionReceipt]())
	d.add("get-subscription", "Say how far a subscription has come", get, "/api/subscriptions/{id}",
		answers[public.SubscriptionStatus](http.StatusOK, asJSON, "Its state"))
	d.add("change-address", "Change a person's address", post, "/api/subscriptions/address", takesKey(true), idempotent(true),
		takes[AddressRequest](asJSON), accepts[public.SubscriptionReceipt]())

	d.add("send-event", "Accept an event for the flows", post, "/api/v1/events", takesKey(true), idempotent(false),
		takes[EventRequest](asJSON), accepts[public.EventReceipt]())
	d.add("send-events", "Accept up to 500 events", post, "/api/v1/events/batch", takesKey(true),
		takes[BatchRequest](asJSON), answers[public.BatchReceipt](http.StatusOK, asJSON, "An answer for each event"))
	d.add("get-event-status", "Say how far an event has come", get, "/api/v1/events/{id}/status", takesKey(true),
		answers[public.EventStatus](http.StatusOK, asJSON, "Its state, attempts and sync events"))
	d.add("verify-event", "Compare an event with what HubSpot holds", get, "/api/v1/events/{id}/verify", takesKey(true),
		answers[Verification](http.StatusOK, asJSON, "The differences"))
	d.add("receive-webhook", "Store HubSpot's notifications", post, "/api/v1/hubspot/{connector}/webhook",
		param("header", "X-HubSpot-Signature-v3", true, "Made with the app's client secret"),
		param("header", "X-HubSpot-Request-Timestamp", true, "In Unix milliseconds"),
		takes[[]json.RawMessage](asJSON), answers[WebhookReceipt](http.StatusOK, asJSON, "Stored"))
	d.add("receive-source-webhook", "Store the webhook of a source, signed as its kind signs", post, "/api/v1/sources/{connector}/{name}",
		takes[json.RawMessage](asJSON), answers[public.SourceReceipt](http.StatusOK, asJSON, "Stored, a repeat, or a ping"))

	d.add("get-form", "Show a brand's sign-up form", get, "/forms/subscribe", site, language, page)
	d.add("submit-form", "Accept an HTML form", post, "/forms/subscribe", site, language,
		takes[FormRequest]("application/x-www-form-urlencoded"), redirects("To the brand's thanks_url"),
		answers[forms.FormReceipt](http.StatusAccepted, asJSON, "For a request that accepts only JSON"))
	d.add("get-thanks", "Thank a person, for a brand without a thanks_url", get, "/forms/thanks", site, language, page)
	d.add("get-challenge", "Make an ALTCHA challenge", get, "/forms/challenge", site, answers[contact.Challenge](http.StatusOK, asJSON, "Good once, for ten minutes"))
	d.add("get-form-settings", "Tell the script about a brand", get, "/forms/settings", site, language, answers[forms.FormSettings](http.StatusOK, asJSON, "Its settings"))
	d.add("get-form-script", "Serve the script for forms", get, "/form.js", answers[string](http.StatusOK, "text/javascript", "The script"))

	d.add("follow-link", "Record a visit from an email", get, "/r/email", token,
		param("query", "to", false, "A path on the brand's site"), redirects("To that path, without the token"))
	d.add("ask-to-confirm", "Ask a person to confirm a sign-up", get, "/r/confirm", token, page)
	d.add("confirm", "Confirm a sign-up", post, "/r/confirm", token, page, redirects("After the page's own button"))
	d.add("get-preferences", "Show a person's preferences", get, "/r/preferences", token, page)
	d.add("save-preferences", "Unsubscribe in one click, or take a button of the page", post, "/r/preferences", token, page, redirects("After one of the page's own buttons"))
}
