package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/event"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/web/dashboard"
)

// These are the journeys of operators.

func pause(_ *testing.T, d *deployment) {
	d.operate(http.StatusOK, "PATCH ~", `{"status": "paused"}`)
	id := d.subscribe("patient@example.com", "newsletter")
	d.settles(id, "queued")
	d.operate(http.StatusOK, "PATCH ~", `{"status": "active"}`)
	d.settles(id, "synced")
}

func tokenRotation(t *testing.T, d *deployment) {
	d.subscriber("before@example.com")
	d.hubspot.SetToken(hubspotToken + "-next")
	refused := d.subscribe("during@example.com", "newsletter")
	d.settles(refused, "dead")
	assert.Contains(t, d.metric("TokenRefused"), 1.0)

	d.SetSecret(ownSecrets+"HUBSPOT_TOKEN", hubspotToken+"-next")
	d.subscriber("after@example.com") // the warm worker reads the new token
	d.operate(http.StatusOK, "PATCH ~", `{"status": "active"}`)
	d.settles(refused, "synced")
}

func rowReplay(_ *testing.T, d *deployment) {
	d.hubspot.Inject(sandbox.Fault{Path: "/deals", Status: http.StatusBadRequest})
	one, other := d.order("R-1", 10), d.order("R-2", 10)
	d.settles(other, "dead")
	d.hubspot.ClearFaults()

	d.operate(http.StatusOK, "POST ~/sync-events/"+one+"/replay", "")
	d.settles(one, "synced")
	d.operate(http.StatusAccepted, "POST ~/sync-events/replay", `{"flow": "orders"}`)
	d.settles(other, "synced")
}

// replaySince asks for a replay of what has been accepted since then.
func (d *deployment) replaySince(since time.Time) {
	d.t.Helper()
	d.operate(http.StatusAccepted, "POST ~/replay-range",
		fmt.Sprintf(`{"since": %q, "until": %q}`, since.Format(time.RFC3339Nano), time.Now().Format(time.RFC3339Nano)))
}

func rangeReplay(t *testing.T, d *deployment) {
	since := time.Now()
	d.order("A-1", 10)
	d.subscriber("again@example.com")
	d.replaySince(since)
	d.Drain()
	assert.Subset(t, d.list("~/replay-jobs")[0], map[string]any{"status": "completed", "processed": 2.0})
	assert.Len(t, d.list("~/sync-events?external_id=A-1"), 2)
}

// The admin function reads HubSpot for a load, and the reconciler takes up one that it could not finish.
func loading(t *testing.T, d *deployment) {
	d.settles(d.order("L-1", 10), "synced")
	deals := float64(d.hubspot.Count("deals"))
	d.hubspot.Inject(sandbox.Fault{Method: http.MethodGet, Path: "/deals", Status: http.StatusServiceUnavailable})
	job := d.operate(http.StatusAccepted, "POST ~/loads", `{"entity": "order"}`)
	d.hubspot.ClearFaults()
	assert.Subset(t, job, map[string]any{"status": "running", "total": deals, "processed": 0.0})

	d.Tick("rate(1 minute)")
	d.Drain()
	assert.Subset(t, d.list("~/replay-jobs")[0], map[string]any{"status": "completed", "processed": deals})
	assert.Len(t, d.list("~/sync-events?flow=loaded-orders&status=success"), int(deals))
}

// The reconciler archives what is owed, takes up a replay that could not begin, and deletes what has expired.
func archiveOutage(t *testing.T, d *deployment) {
	const expired = "7d/default/2020-01-01/00/00/00.000-evt_old.inbound"
	d.PutObject(expired)
	since := time.Now()
	d.settles(d.order("O-1", 10), "synced")
	var owed string
	d.Without("s3", func() {
		d.replaySince(since)
		owed = d.order("O-2", 10)
		d.settles(owed, "synced")
	})
	require.NotContains(t, strings.Join(d.Archived(), " "), owed)

	d.Tick("rate(1 minute)")
	d.Tick("rate(1 hour)")
	d.Drain()
	assert.Contains(t, strings.Join(d.Archived(), " "), owed)
	assert.Len(t, d.list("~/sync-events?external_id=O-1"), 2)
	assert.NotContains(t, d.Archived(), expired)
}

func deadLetterQueues(t *testing.T, d *deployment) {
	id := d.order("D-1", 10)
	d.LoseStream()
	d.DeadLetter("inbound-sync.fifo", event.Message{Connector: "default", EventID: id}.Encode())
	messages := d.list("/api/admin/dlq/inbound")
	require.Len(t, messages, 1)
	d.settles(id, "accepted")
	d.operate(http.StatusOK, fmt.Sprintf("POST /api/admin/dlq/inbound/%s/replay", messages[0]["message_id"]), "")
	d.settles(id, "synced")
	assert.Empty(t, d.list("/api/admin/dlq/inbound"))

	d.DeadLetter("outbound-sync.fifo", "unreadable")
	messages = d.list("/api/admin/dlq/outbound")
	require.Len(t, messages, 1)
	d.operate(http.StatusNoContent, fmt.Sprintf("DELETE /api/admin/dlq/outbound/%s", messages[0]["message_id"]), "")
	assert.Empty(t, d.list("/api/admin/dlq/outbound"))
}

func dashboardPages(t *testing.T, d *deployment) {
	key := d.subscriber("seen@example.com")
	session := d.send(http.StatusSeeOther, "POST /dashboard/sign-in", "token="+d.adminToken, "Content-Type", formType).Cookies
	require.Len(t, session, 1)
	cookie, _, _ := strings.Cut(session[0], ";")

	fill := strings.NewReplacer("/discard", "/discard?flow=subscriptions.garden",
		"{connector}", "default", "{key}", key, "{brand}", "garden", "{n}", "1", "{row}", d.list("~/sync-events")[0]["id"].(string))
	for _, route := range dashboard.Routes() {
		if route.Method == http.MethodGet {
			d.send(http.StatusOK, "GET "+fill.Replace(route.FullPath()), "", "Cookie", cookie)
		}
	}
	d.send(http.StatusSeeOther, "POST /dashboard/sign-out", "", "Cookie", cookie)
	d.send(http.StatusSeeOther, "GET /dashboard/c/default", "", "Cookie", cookie)
}
