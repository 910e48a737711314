package flow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestACostlyExpressionFailsOnlyItsOwnEvent(t *testing.T) {
	flows := flowOf("greet", `{id: s, action: upsert, entity: customer, fields: {name: "data.text.replace('{name}', data.name)"}}`) +
		flowOn("beside", "shop", "greet", postTo("beside"))
	run(t, flows, func(t *testing.T, w *world) {
		const plain = `{"text":"Dear {name}","name":"Ada"}`
		w.Pause()
		before := w.emit("greet", "1", plain)
		costly := w.emit("greet", "2", fmt.Sprintf(`{"text":%q,"name":%q}`, strings.Repeat("{name}", 20_000), strings.Repeat("a", 120_000)))
		after := w.emit("greet", "3", plain)
		w.Resume()
		w.Drain()

		assert.Equal(t, "success", w.Ending(before))
		assert.Equal(t, "success", w.Ending(after))
		assert.Equal(t, "failed expression_failed", w.Ending(costly))
		assert.Equal(t, 2, w.HubSpot.Count("companies"))
		assert.Len(t, w.got("beside"), 3)
	})
}

func TestAPassPutsOffTheEventsThatItCannotAfford(t *testing.T) {
	// Each event's second step holds 36 MB.
	holdMuch := `{id: hold, action: transform, fields: {copies: "data.ids.map(i, data.text)"}}`
	run(t, flowOf("tell", postTo("first"), holdMuch, postTo("last")), func(t *testing.T, w *world) {
		data := fmt.Sprintf(`{"text":%q,"ids":[%s1]}`, strings.Repeat("a", 12_000), strings.Repeat("1,", 999))
		var ids []string
		w.Pause()
		for i := range 8 {
			ids = append(ids, w.emit("tell", fmt.Sprint(i), data))
		}
		w.Wait(time.Second)
		w.Resume()
		w.Drain()

		for _, id := range ids {
			assert.Equal(t, "success", w.Ending(id))
			assert.Equal(t, 1, w.Event(id).Attempts.Processing)
		}
		assert.Contains(t, w.Logs(), "out_of_time")
		assert.Len(t, w.got("first"), len(ids))
		assert.Len(t, w.got("last"), len(ids))
	})
}
