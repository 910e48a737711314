package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/event"
	"spokesync/internal/platform"
)

const (
	sendOrders = "events send - --source erp --type order.saved --id no"
	orderFlow  = `
entities: [{name: order, object_type: deals, identity: {property: order_no, value: event.external_id}, fields: {amount: data.total}}]
flows: [{name: orders, source: erp, event_type: order.saved, steps: [{id: save, action: upsert, entity: order}]}]`
)

// failingWrite fails the write that brings its countdown to zero.
type failingWrite struct {
	platform.Table
	countdown atomic.Int64
}

func (t *failingWrite) Write(ctx context.Context, writes ...platform.Write) error {
	if t.countdown.Add(-1) == 0 {
		return errors.New("throttled")
	}
	return t.Table.Write(ctx, writes...)
}

func TestAFileOfEventsIsSentMendedAndSentAgain(t *testing.T) {
	table := &failingWrite{}
	options := devtest.Options{Config: orderFlow, Table: func(real platform.Table) platform.Table { table.Table = real; return table }}
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		w.Stop()
		table.countdown.Store(2)
		term := terminalOn(t, w)
		term.stdin = "No;Total\n1;10\n;5\n1;20\n1;10\n"
		code, stdout, stderr := term.execute(sendOrders)
		assert.Equal(t, 1, code)
		assert.Contains(t, stdout, "3 accepted, 0 sent before, 1 refused.")
		assert.Contains(t, stderr, "Line 3: external_id: is required")
		assert.Negative(t, table.countdown.Load(), "a write has failed")

		term.stdin = "no,total\n2,5\n1,10\n1,20\n1,10\n"
		assert.JSONEq(t, `{"accepted": 1, "replayed": 3, "refused": []}`, term.succeeds(sendOrders+" --json"))
		w.Start()
		w.Drain()
		deal, _ := w.HubSpot.Object("deals", "order_no", "1")
		assert.Equal(t, "10", deal.Properties["amount"], "a line that equals an earlier one is an event too")
		assert.Len(t, w.AllRows(), 4)
		assert.Equal(t, event.Bulk, w.Event(w.AllRows()[0].EventID()).Lane.Rank)
		assert.Contains(t, term.succeeds(sendOrders+" --run tuesday"), "4 accepted, 0 sent before")
		assert.Contains(t, term.succeeds("audit"), "events.send")

		const keyed = `{"source": "erp", "event_type": "typo", "external_id": 1, "idempotency_key": "k", "data": {"n": %d}}` + "\n"
		term.stdin = fmt.Sprintf(keyed+keyed, 1, 2)
		_, _, stderr = term.execute("events send -")
		assert.Equal(t, 1, strings.Count(stderr, `no enabled flow has the source "erp" and the type "typo"`))
		assert.Contains(t, stderr, "Line 2: This Idempotency-Key was used for a different request")
	})
}

func TestSendingEventsAgainAfterALostAnswerMakesNoDuplicate(t *testing.T) {
	devtest.Run(t, devtest.Options{Config: orderFlow}, func(t *testing.T, w *devtest.World) {
		w.Stop()
		term := terminalOn(t, w)
		term.stdin = "no\n"
		for i := range 510 {
			term.stdin += fmt.Sprintln(i)
		}
		term.handler = http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				rw.WriteHeader(http.StatusGatewayTimeout)
				rw = httptest.NewRecorder()
			}
			w.ServeHTTP(rw, r)
		})
		assert.Contains(t, term.fails(sendOrders), "Run the same command again")
		term.handler = w
		assert.Contains(t, term.succeeds(sendOrders), "10 accepted, 500 sent before, 0 refused.")
	})
}
