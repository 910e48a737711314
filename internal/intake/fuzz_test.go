package intake

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"spokesync/internal/event"
)

func FuzzParseEvent(f *testing.F) {
	f.Add([]byte(`{"source":"shop","event_type":"order.created","external_id":1001,"occurred_at":"2026-01-31 09:30:00+01:00","data":{"lines":[{"n":1e3}]}}`))
	f.Add([]byte(`{"source":"shop","event_type":"x","external_id":"7","occurred_at":"9999-12-31T23:59:59-01:00","data":[]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		envelope, err := ParseEvent(body)
		if err != nil {
			return
		}
		require.Equal(t, event.Inbound, directionOf(envelope.Source))
		payload, err := json.Marshal(envelope)
		require.NoError(t, err, "what is accepted can be stored")
		stored, err := (&event.Event{Payload: payload}).Envelope()
		require.NoError(t, err)

		sent, err := Canonical(envelope)
		require.NoError(t, err)
		kept, err := Canonical(stored)
		require.NoError(t, err)
		require.Equal(t, sent, kept)
	})
}
