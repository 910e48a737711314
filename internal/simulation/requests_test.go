package simulation

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/flow/sources"
	"spokesync/internal/platform"
)

// request is what a site, a visitor or an operator sends.
type request struct {
	method, path, body                  string
	token, origin, from, idempotencyKey string
	// form is set if the body is a form, and not JSON.
	form bool
	// webhook is set if the shop signs the request, as a source's.
	webhook bool
}

func (w *world) send(r request) (status int, body []byte) {
	outgoing := httptest.NewRequest(r.method, publicURL+r.path, strings.NewReader(r.body))
	outgoing.RemoteAddr = r.from
	outgoing.Header.Set("Content-Type", "application/json")
	if r.form {
		outgoing.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	outgoing.Header.Set("Idempotency-Key", r.idempotencyKey)
	if r.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+r.token)
	}
	if r.origin != "" {
		outgoing.Header.Set("Origin", "https://"+r.origin)
	}
	if r.webhook {
		signed, err := sources.Sign("standard", w.tenant.secret("SOURCE_SECRET_SHOP"), sources.Delivery{ID: r.idempotencyKey, At: time.Now(), Body: []byte(r.body)})
		w.must(err)
		maps.Copy(outgoing.Header, signed)
	}
	response, err := w.gateway.RoundTrip(outgoing)
	w.must(err)
	body, err = io.ReadAll(response.Body)
	w.must(err)
	return response.StatusCode, body
}

// insist repeats a request, under one idempotency key, for as long as the answer says to.
func (w *world) insist(r request) (status int, body []byte) {
	w.requests++
	r.idempotencyKey = strconv.Itoa(w.requests)
	for {
		if status, body = w.send(r); status < http.StatusInternalServerError && status != http.StatusLocked || w.ctx.Err() != nil {
			return status, body
		}
		w.turn("retry request "+r.idempotencyKey, span{time.Second, 5 * time.Second})
	}
}

// submit has a request accepted, and returns its event's id.
func (w *world) submit(r request) string {
	status, body := w.insist(r)
	id := receiptOf(body)
	if status >= http.StatusMultipleChoices || id == "" {
		w.fail(checkRows, "%s %s was refused: %d %s", r.path, r.body, status, body)
		return ""
	}
	w.accepted = append(w.accepted, id)
	return id
}

// receiptOf returns the id of the event that an answer names, if any.
func receiptOf(body []byte) string {
	var receipt struct {
		RequestID string
		EventID   string `json:"event_id"`
	}
	_ = json.Unmarshal(body, &receipt) // a page names none
	return cmp.Or(receipt.RequestID, receipt.EventID)
}

func (t *tenant) adminRequest(method, path, body string) request {
	return request{method: method, path: "/api/connectors/" + t.id + path, body: body, token: secrets[platform.AdminToken]}
}

// operate sends an operator's request about the connector, and decodes a successful answer.
func (w *world) operate(t *tenant, method, path, body string, answer any) bool {
	status, text := w.send(t.adminRequest(method, path, body))
	if status >= http.StatusMultipleChoices {
		w.note("operator: %s %s: %d %.300s", method, path, status, text)
		return false
	}
	w.note("operator: %s %s %.40s", method, path, body)
	if answer != nil {
		w.must(json.Unmarshal(text, answer))
	}
	return true
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value) // only numbers and strings are passed
	return string(text)
}
