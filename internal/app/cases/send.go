package cases

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/flow/sources"
	"spokesync/internal/hubspot/webhook"
	"spokesync/internal/platform"
	"spokesync/internal/platform/ids"
	"spokesync/internal/problem"
)

const adminPath = "/api/connectors/" + connector.Default

// send plays an event through the route that it would take in a deployment.
func (w *world) send(ctx context.Context, e *Event) error {
	data := json.RawMessage(w.account.withIDs(string(e.Data)))
	switch e.kind(w.config) {
	case edit:
		return w.edit(e)
	case subscription:
		return w.postWithKey(ctx, "/api/subscriptions", "", e.Subscription)
	case webhookEvent:
		return w.sendWebhook(ctx, e, data)
	case notification:
		return w.notify(ctx, e, data)
	case load:
		entity := e.EventType[:strings.LastIndex(e.EventType, ".")]
		_, err := w.post(ctx, adminPath+"/loads", bearer(w.secrets[platform.AdminToken]), encode(map[string]string{"entity": entity}))
		return err
	default:
		envelope := event.Envelope{Source: e.Source, EventType: e.EventType, ExternalID: w.account.withIDs(e.ExternalID), OccurredAt: e.OccurredAt.Time}
		if len(data) > 0 {
			envelope.Data = data
		}
		return w.postWithKey(ctx, "/api/v1/events", e.DeliveryID, encode(envelope))
	}
}

func (w *world) edit(e *Event) error {
	id, err := w.account.idOf(e.Edit)
	if err := cmp.Or(err, w.account.checkProperties(w.account.entityOf(e.Edit).Type(), e.Properties)); err != nil {
		return err
	}
	return w.account.Edit(id, e.Properties)
}

func (w *world) sendWebhook(ctx context.Context, e *Event, body []byte) error {
	source, _ := w.config.Source(e.Source)
	delivery := sources.Delivery{ID: cmp.Or(e.DeliveryID, ids.Random("")), Type: e.EventType, At: time.Now(), Body: body}
	if source.Kind == config.Shopify && !e.OccurredAt.IsZero() {
		delivery.At = e.OccurredAt.Time // the other senders sign this time, and it must be now
	} else if !e.OccurredAt.IsZero() {
		return fmt.Errorf("occurred_at cannot be given for %s, whose webhooks have their time in the body or have none", source.Kind)
	}
	header, err := sources.Sign(source.Kind, w.secret(source.Secret), delivery)
	if err != nil {
		return fmt.Errorf("sign the webhook: %w", err)
	}
	switch read, err := sources.Read(source, header, body); {
	case err != nil:
		return fmt.Errorf("read the webhook: %w", err)
	case e.EventType == "" && read.Envelope.EventType == sources.UnknownType:
		return errors.New("event_type is required, since the body does not give it")
	case e.EventType != "" && e.EventType != read.Envelope.EventType:
		return fmt.Errorf("event_type is %q, but the body makes it %q", e.EventType, read.Envelope.EventType)
	}
	_, err = w.post(ctx, "/api/v1/sources/"+connector.Default+"/"+source.Name, header, body)
	return err
}

// notify sends a notification as HubSpot does for a person's change. The case's data has the last word on its fields.
func (w *world) notify(ctx context.Context, e *Event, data []byte) error {
	now := time.Now()
	fields := map[string]json.RawMessage{
		"eventId": encode(now.UnixNano()), "portalId": encode(w.account.PortalID()), "appId": encode(w.account.AppID()),
		"subscriptionType": encode(e.EventType), "occurredAt": encode(cmp.Or(e.OccurredAt.Time, now).UnixMilli()), "changeSource": encode("CRM_UI"),
	}
	if e.Record != "" {
		id, err := w.account.idOf(e.Record)
		if err != nil {
			return err
		}
		fields["objectId"] = json.RawMessage(id)
	}
	var own map[string]json.RawMessage
	if len(data) > 0 && json.Unmarshal(data, &own) != nil {
		return errors.New("data must be one notification's fields, and not a list")
	}
	delete(own, "portalId") // that of a copied notification would be another account's
	maps.Copy(fields, own)

	body, timestamp := encode([]map[string]json.RawMessage{fields}), strconv.FormatInt(now.UnixMilli(), 10)
	header := http.Header{}
	header.Set(webhook.TimestampHeader, timestamp)
	header.Set(webhook.SignatureHeader, webhook.Sign(w.secret(w.config.HubSpot.ClientSecretName()), publicURL+webhookPath, body, timestamp))
	_, err := w.post(ctx, webhookPath, header, body)
	return err
}

// postWithKey sends a request as a site's server does.
func (w *world) postWithKey(ctx context.Context, path, idempotencyKey string, body []byte) error {
	if w.apiKey == "" {
		answer, err := w.post(ctx, adminPath+"/keys", bearer(w.secrets[platform.AdminToken]), nil)
		var created struct {
			Key string `json:"key"`
		}
		if err := cmp.Or(err, json.Unmarshal(answer, &created)); err != nil {
			return fmt.Errorf("create an Event API key: %w", err)
		}
		w.apiKey = created.Key
	}
	header := bearer(w.apiKey)
	header.Set("Idempotency-Key", cmp.Or(idempotencyKey, ids.Random("")))
	_, err := w.post(ctx, path, header, body)
	return err
}

// post returns the answer's body, or a refusal as an error.
func (w *world) post(ctx context.Context, path string, header http.Header, body []byte) ([]byte, error) {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, publicURL+path, bytes.NewReader(body))
	r.Header = header
	r.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, r)
	if answer.Code < http.StatusMultipleChoices {
		return answer.Body.Bytes(), nil
	}
	var refusal problem.Problem
	_ = json.Unmarshal(answer.Body.Bytes(), &refusal) // the status says enough without it
	return nil, fmt.Errorf("refused with %d: %s", answer.Code, refusal.Message)
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// encode is for values that are made of text, numbers and valid JSON, which always encode.
func encode[T any](value T) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(data.Bytes())
}
