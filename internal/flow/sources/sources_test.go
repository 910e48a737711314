package sources

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
	"spokesync/internal/event"
)

var noon = time.Date(2026, time.March, 31, 12, 0, 0, 0, time.UTC) // 1774958400

func headers(pairs ...string) http.Header {
	h := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		h.Set(pairs[i], pairs[i+1])
	}
	return h
}

// The signatures were made with Python's hmac, so that Sign and Verify cannot share a mistake.
func TestSignaturesOfAnotherImplementation(t *testing.T) {
	body := []byte(`{"id": 1}`)
	for _, c := range []struct {
		kind   config.SourceKind
		secret string
		header http.Header
		timed  bool
	}{
		{config.Shopify, "a&amp;b", headers("X-Shopify-Hmac-Sha256", "escvywNxN8GbpuY4Z30/O+XfJ9MkPtJdiF2K/DRk7tw="), false},
		{config.WooCommerce, "a&amp;b&not", headers("X-WC-Webhook-Signature", "3gB9n/gLO2gx8s5yotbVjdTxi+qBdhTvschi62FL1ME="), false},
		{config.GitHub, "key", headers("X-Hub-Signature-256", "sha256=5328aa996385400504c7cc4e7b436fe9ac87339433cfb0c139b43f850e862cd7"), false},
		{config.Stripe, "whsec_a2V5", headers("Stripe-Signature", "t=1774958400,v1=00,v1=b4ccae4822922dfd7093a837b7c59cb7a44baa720887e6e7e662de57db11e32f,v0=00"), true},
		{config.Standard, "whsec_a2V5", headers("webhook-id", "m", "webhook-timestamp", "1774958400", "webhook-signature", "v1,AA== v1,CCBdI9QISQrN4VJoQjw9hLZ4zTF9o55nrpUw5GGZocw="), true},
	} {
		assert.NoError(t, Verify(c.kind, c.secret, c.header, body, noon.Add(replayWindow)), c.kind)
		assert.ErrorIs(t, Verify(c.kind, "other", c.header, body, noon), errMismatch, c.kind)
		assert.ErrorIs(t, Verify(c.kind, c.secret, c.header, []byte(`{"id":1}`), noon), errMismatch, c.kind)
		assert.ErrorContains(t, Verify(c.kind, c.secret, http.Header{}, body, noon), "is missing", c.kind)
		for _, off := range []time.Duration{replayWindow + time.Second, -replayWindow - time.Second} {
			assert.Equal(t, c.timed, Verify(c.kind, c.secret, c.header, body, noon.Add(off)) != nil, "%s, %s off", c.kind, off)
		}
		signed, err := Sign(c.kind, c.secret, Delivery{ID: "m", At: noon, Body: body})
		require.NoError(t, err)
		assert.NoError(t, Verify(c.kind, c.secret, signed, body, noon), c.kind)
	}
}

func TestWhatADeliverySays(t *testing.T) {
	gitHub := func(name string) http.Header { return headers("X-GitHub-Event", name) }
	for _, c := range []struct {
		kind          config.SourceKind
		path          string
		header        http.Header
		body          string
		eventType, id string
		at            time.Time
	}{
		{config.Shopify, "", headers("X-Shopify-Topic", "orders/paid", "X-Shopify-Triggered-At", "2026-03-31T14:00:00.5+02:00"),
			`{"id": 9007199254740993}`, "orders/paid", "9007199254740993", noon.Add(time.Second / 2)},
		{config.Shopify, "items.1.sku", nil, `{"id": 1, "items": [{"sku": "a"}, {"sku": "b"}]}`, UnknownType, "b", time.Time{}},
		{config.Shopify, "customer.id", nil, `{"id": 1, "customer": null}`, UnknownType, "", time.Time{}},
		{config.Shopify, "items.-1", nil, `{"items": [1]}`, UnknownType, "", time.Time{}},
		{config.Stripe, "", nil, `{"id": "evt_1", "type": "a.b", "created": 1774958400, "data": {"object": {"id": "cus_1"}}}`, "a.b", "cus_1", noon},
		{config.Stripe, "", nil, `{"id": "evt_1", "type": "v1.a", "created": "2026-03-31T12:00:00.000Z", "related_object": {"id": "m_1"}}`, "v1.a", "m_1", noon},
		{config.Stripe, "", nil, `{"id": "evt_1", "type": "balance.available", "data": {"object": {}}}`, "balance.available", "", time.Time{}},
		{config.GitHub, "", gitHub("issue_comment"), `{"action": "created", "issue": {"id": 1}, "comment": {"id": 2}}`, "issue_comment.created", "2", time.Time{}},
		{config.GitHub, "", gitHub("push"), "payload=" + url.QueryEscape(`{"repository": {"id": 3}}`), "push", "3", time.Time{}},
		{config.Standard, "", nil, "\ufeff" + `{"type": "a", "timestamp": "2026-03-31T12:00:00Z", "data": {"id": "x"}}`, "a", "x", noon},
		{config.Standard, "", nil, `{"type": {}, "timestamp": 1774958400000, "id": true}`, UnknownType, "", time.Time{}},
	} {
		w, err := Read(&config.Source{Name: "s", Kind: c.kind, ExternalID: c.path}, c.header, []byte(c.body))
		require.NoError(t, err)
		require.NotEmpty(t, w.Envelope.Data)
		w.Envelope.Data = nil
		assert.Equal(t, event.Envelope{Source: "s", EventType: c.eventType, ExternalID: c.id, OccurredAt: c.at}, w.Envelope, c.body)
	}
}

func TestABodyThatIsNoObjectHasADefect(t *testing.T) {
	for _, body := range []string{"", "null", "[1]", `{"a": 1} x`, "{\"a\": \"\xff\"}", "payload=%zz"} {
		w, err := Read(&config.Source{Kind: config.GitHub}, nil, []byte(body))
		require.NoError(t, err)
		require.NotNil(t, w.Envelope.Defect, body)
		assert.JSONEq(t, "{}", string(w.Envelope.Data))
	}
}

func TestWhichDeliveriesAreRepeats(t *testing.T) {
	identity := func(kind config.SourceKind, id, body string) []string {
		header, err := Sign(kind, "key", Delivery{ID: id, Type: "a", Body: []byte(body)})
		require.NoError(t, err)
		w, err := Read(&config.Source{Kind: kind}, header, []byte(body))
		require.NoError(t, err)
		return w.Identity
	}
	assert.Equal(t, identity(config.Stripe, "", `{"id": "e", "pending_webhooks": 2}`), identity(config.Stripe, "", `{"id": "e", "pending_webhooks": 1}`))
	for _, kind := range config.SourceKinds {
		assert.NotEqual(t, identity(kind, "", `{"n": 1}`), identity(kind, "", `{"n": 2}`), "%s without a delivery id", kind)
		if kind != config.Stripe {
			assert.NotEqual(t, identity(kind, "1", `{}`), identity(kind, "2", `{}`), kind)
		}
	}
}
