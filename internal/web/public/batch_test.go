package public_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/web/public"
)

func order(id, key, name string) string {
	return fmt.Sprintf(`{"source": "shopify", "event_type": "orders/create", "external_id": %q, "idempotency_key": %q, "data": {"name": %q}}`, id, key, name)
}

func sendBatch(w *devtest.World, bulk bool, events ...string) (receipt public.BatchReceipt) {
	body := fmt.Sprintf(`{"bulk": %t, "events": [%s]}`, bulk, strings.Join(events, ","))
	w.Do(http.MethodPost, "/api/v1/events/batch", body, w.Key()).Expect(http.StatusOK).Into(&receipt)
	require.Len(w.T, receipt.Results, len(events))
	return receipt
}

func TestABatchAnswersForEachEvent(t *testing.T) {
	devtest.Run(t, withSources, func(t *testing.T, w *devtest.World) {
		receipt := sendBatch(w, true,
			order("1", "a", "first"), order("1", "a", "first"), order("1", "a", "other"), order("", "", ""), "7",
			order("2", "", strings.Repeat("x", 256<<10)), order("2", strings.Repeat("k", 256), ""),
			`{"source": "hubspot", "event_type": "x", "external_id": 1}`, order("1", "", "second"), order("1", "", "last"))
		var answers []string
		for _, result := range receipt.Results {
			if result.Error != nil {
				answers = append(answers, string(result.Status)+" "+result.Error.Code)
			} else {
				answers = append(answers, fmt.Sprint(result.Status, " ", result.Replayed))
			}
		}
		assert.Equal(t, []string{
			"accepted false", "accepted true", "refused idempotency_conflict", "refused invalid_request", "refused invalid_json",
			"refused too_large", "refused invalid_request", "refused reserved_source", "accepted false", "accepted false",
		}, answers)
		assert.Equal(t, [3]int{4, 6, 0}, [3]int{receipt.Accepted, receipt.Refused, receipt.Retry})
		assert.Equal(t, event.Bulk, w.Event(receipt.Results[0].EventID).Lane.Rank)
		assert.Equal(t, event.Live, w.Event(sendBatch(w, false, order("3", "", "live")).Results[0].EventID).Lane.Rank)

		alone := `{"source": "shopify", "event_type": "orders/create", "external_id": "1", "data": {"name": "first"}}`
		w.Do(http.MethodPost, "/api/v1/events", alone, w.Key(), "Idempotency-Key: a").Expect(http.StatusOK)
		w.Drain()
		assert.Equal(t, "last", dealName(w, "1"))
	})
}

func TestWhatRefusesAWholeBatch(t *testing.T) {
	devtest.Run(t, withSources, func(t *testing.T, w *devtest.World) {
		const path = "/api/v1/events/batch"
		listOf := func(n int) string { return `{"events": [` + strings.Repeat("1,", n-1) + `1]}` }
		w.Do(http.MethodPost, path, listOf(1)).Expect(http.StatusUnauthorized)
		w.Do(http.MethodPost, path, listOf(500), w.Key()).Expect(http.StatusOK)
		w.Do(http.MethodPost, path, listOf(501), w.Key()).Expect(http.StatusRequestEntityTooLarge)
		w.Do(http.MethodPost, path, listOf(1)+strings.Repeat(" ", 4<<20), w.Key()).Expect(http.StatusRequestEntityTooLarge)
		for _, body := range []string{"", "[]", "{}", `{"events": {}}`, `{"events": [], "bluk": true}`, listOf(1) + listOf(1)} {
			w.Do(http.MethodPost, path, body, w.Key()).Expect(http.StatusBadRequest)
		}
	})
}

// troubledTable delays each write, and fails the one that brings its countdown to zero.
type troubledTable struct {
	platform.Table
	delay, countdown atomic.Int64
}

func (t *troubledTable) Write(ctx context.Context, writes ...platform.Write) error {
	time.Sleep(time.Duration(t.delay.Load()))
	if t.countdown.Add(-1) == 0 {
		return errors.New("throttled")
	}
	return t.Table.Write(ctx, writes...)
}

func TestABatchKeepsOrderAndTimeWhileTheTableIsInTrouble(t *testing.T) {
	table, options := &troubledTable{}, withSources
	options.Table = func(real platform.Table) platform.Table { table.Table = real; return table }
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		w.Stop()
		sendBatch(w, false) // a key's first use is a write too
		var events []string
		for i := range 20 {
			events = append(events, order("1", fmt.Sprint(i), fmt.Sprint(i)))
		}
		table.countdown.Store(3)
		receipt := sendBatch(w, false, events...)
		assert.Equal(t, [2]int{2, 18}, [2]int{receipt.Accepted, receipt.Retry}, "nothing overtakes the event that failed")
		assert.Contains(t, w.Logs(), "throttled")

		table.delay.Store(int64(time.Second))
		began := time.Now()
		receipt = sendBatch(w, false, events...)
		assert.Equal(t, 9*time.Second, time.Since(began))
		assert.Equal(t, [2]int{11, 9}, [2]int{receipt.Accepted, receipt.Retry})

		table.delay.Store(0)
		assert.Equal(t, 20, sendBatch(w, false, events...).Accepted)
		w.Start()
		w.Drain()
		assert.Equal(t, "19", dealName(w, "1"))
		assert.Len(t, w.AllRows(), 20)
	})
}
