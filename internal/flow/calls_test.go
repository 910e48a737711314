package flow_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/flow"
	"spokesync/internal/platform"
	"spokesync/internal/platform/local"
)

// callWith is a post to the ERP, with further fields.
func callWith(fields string) string {
	return `{id: send, action: post, url: "https://erp.example.com/api", ` + fields + `}`
}

func parseFlows(t *testing.T, flows string) *config.Config {
	cfg, err := config.Parse([]byte(entities + flows))
	require.NoError(t, err)
	return cfg
}

func preview(t *testing.T, fields, data string) flow.Call {
	calls, err := flow.Preview(parseFlows(t, flowOf("tell", callWith(fields))), event.Envelope{Source: "shop", EventType: "tell", ExternalID: "7", Data: json.RawMessage(data)})
	require.NoError(t, err)
	require.Len(t, calls, 1)
	return calls[0]
}

func TestACallIsMadeAsItsStepSays(t *testing.T) {
	step := `{id: send, action: post, method: patch, url_secret: CHAT_URL, path: "['orders', event.external_id]", query: {note: data.note}, ` +
		`headers: {x-tenant: "'north'", content-type: "'application/merge-patch+json'"}, auth: {bearer: ERP_SECRET}, body: data}`
	run(t, flowOf("tell", step), func(t *testing.T, w *world) {
		w.handle("chat/orders/A 1?x#y", func(_ http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "PATCH https://chat.example.com/chat/orders/A%201%3Fx%23y?note=a%26b%3D%20c", r.Method+" "+r.URL.String())
		})
		require.Equal(t, "success", w.outcome("tell", "A 1?x#y", `{"note":"a&b= c"}`))
		got := w.got("chat/orders/A 1?x#y")
		require.Len(t, got, 1)
		assert.JSONEq(t, `{"note":"a&b= c"}`, got[0].body)
		assert.Equal(t, "Bearer "+erpSecret, got[0].header.Get("Authorization"))
		assert.Equal(t, "north", got[0].header.Get("X-Tenant"))
		assert.Equal(t, []string{"application/merge-patch+json"}, got[0].header.Values("Content-Type"))
		assert.Equal(t, "failed expression_failed", w.outcome("tell", "..", `{"note":""}`))
		assert.Len(t, w.received, 1)
	})
}

func TestAPreviewShowsTheRequest(t *testing.T) {
	const fields = `method: GET, path: "['orders', data.id, '/']", auth: {bearer: ERP_SECRET}, ` +
		`query: {tag: data.tags, none: data.none, coupon: "data.?coupon", empty: "''"}, headers: {x-try: 2, X-None: data.none}`
	assert.Equal(t, flow.Call{
		Flow: "tell", Step: "send", Action: config.Post, Target: "https://erp.example.com/api", Method: "GET", Path: "/orders/12345678901234567890/",
		Query: map[string]string{"tag": "a,1.5", "empty": ""}, Headers: map[string]string{"X-Try": "2"}, Auth: "bearer",
	}, preview(t, fields, `{"id":12345678901234567890,"tags":["a",1.5],"none":null}`))

	assert.Equal(t, "/invoices/INV%2F2026%2F1", preview(t, `path: "['invoices', data.no]"`, `{"no":"INV/2026/1"}`).Path)

	for method, hasBody := range map[string]bool{"GET": false, "HEAD": false, "DELETE": false, "PUT": true, "DELETE, body: data": true} {
		assert.Equal(t, hasBody, preview(t, "method: "+method, `{}`).Body != nil, method)
	}
}

func TestAnEventCannotSteerACall(t *testing.T) {
	const inPath = `path: "['orders', data.x]"`
	for _, c := range [][3]string{
		{inPath, `".."`, `path: part 2, "..", is only dots`},
		{inPath, `"/"`, "starts with a slash"},
		{inPath, `"7/../../users"`, "only dots beside a slash"},
		{inPath, `null`, "is empty"},
		{inPath, `{}`, "item 2 gives a value of type map"},
		{`path: data.x`, `null`, "gives no parts"},
		{`path: data.x`, `["orders","/"]`, "starts with a slash"},
		{`headers: {X-Note: data.x}`, `"a\r\nX-Admin: 1"`, "headers.X-Note: has a line break"},
		{`headers: {X-Note: data.x}`, `["a","\u0000"]`, "control character"},
		{`query: {q: data.x}`, `"` + strings.Repeat("x", 5000) + `"`, "query.q: is longer than 4096 bytes"},
		{`query: {q: data.y}`, `1`, "query.q: no such key"},
	} {
		assert.Contains(t, preview(t, c[0], `{"x":`+c[1]+`}`).Error, c[2])
	}
}

func TestPublishingChecksARequest(t *testing.T) {
	cfg := parseFlows(t, flowOf("a", callWith(`path: /orders, query: {q: north}, headers: {X-A: steps.none.id}`))+
		flowOf("b", callWith(`path: "'orders'"`))+
		flowOf("c", callWith(`path: "['v2/orders', data.id]", auth: {oauth2: {token_url: "http://login.example.com", client_id: me, client_secret: UNSET}}`)))
	_, faults, warnings, err := flow.Checker{Secrets: local.Secrets{}}.Check(t.Context(), &connector.Connector{ID: "default"}, cfg)
	require.NoError(t, err)
	for path, want := range map[string]string{
		"flows[0].steps[0].path": "write a list of parts", "flows[0].steps[0].query.q": `"'north'"`, "flows[0].steps[0].headers.X-A": "no earlier step",
		"flows[1].steps[0].path": "must give a list", "flows[2].steps[0].path": "has a slash",
	} {
		assert.Contains(t, faults[path], want, path)
	}
	assert.Contains(t, warnings, "flows[2].steps[0].auth.oauth2.token_url: will not be called: the URL must start with https://")
	assert.Contains(t, warnings, "flows[2].steps[0]: the secret UNSET is not set, and the step will fail until it is")
}

func TestOnlyAMissingEndpointOpensTheBreaker(t *testing.T) {
	run(t, flowOf("record", callWith(`path: [data.id]`))+flowOf("fixed", callWith(`path: "['gone']"`)), func(t *testing.T, w *world) {
		w.answer("api/gone", http.StatusNotFound, "")
		for i := range 4 {
			assert.Equal(t, "failed target_record_not_found", w.outcome("record", fmt.Sprint(i), `{"id":"gone"}`))
		}
		for i := range 3 {
			assert.Equal(t, "failed target_refused", w.outcome("fixed", fmt.Sprint(i), `{}`))
		}
		assert.Equal(t, "parked "+flow.CodeBreakerOpen, w.outcome("fixed", "3", `{}`))
	})
}

func TestAnAnswerIsKeptOnlyForAStepThatReadsIt(t *testing.T) {
	get := callWith("method: GET")
	tell := func(body string) string {
		return `{id: tell, action: post, url: "https://erp.example.com/next", body: "` + body + `"}`
	}
	flows := flowOf("named", get, tell("steps.send.?body.price.orValue('none')")) + flowOf("indexed", get, tell("steps['send']['body'].price")) +
		flowOf("whole", get, tell("steps.send")) + flowOf("unread", get, tell("steps.send.status"))
	const small = "\uFEFF" + `{"price": 19.90}`
	large, deep := `{"price":"`+strings.Repeat("x", 70_000)+`"}`, strings.Repeat("[", 9999)+strings.Repeat("]", 9999)
	run(t, flows, func(t *testing.T, w *world) {
		for _, c := range [][3]string{
			{"named", small, `19.90`}, {"named", "<html>", `"none"`}, {"indexed", small, `19.90`},
			{"whole", small, `{"body":{"price":19.90},"status":200}`}, {"whole", large, `{"status":200}`}, {"whole", deep, `{"status":200}`},
			{"unread", large, `200`},
		} {
			w.answer("api", http.StatusOK, c[1])
			require.Equal(t, "success", w.outcome(c[0], "1", `{}`), c[0])
			assert.Equal(t, c[2], w.got("next")[len(w.got("next"))-1].body, c[0])
		}
		assert.Equal(t, "failed result_too_large", w.outcome("named", "1", `{}`))

		w.answer("api", http.StatusOK, small)
		w.answer("next", http.StatusBadRequest, "")
		unread, named := w.emit("unread", "2", `{}`), w.emit("named", "3", `{}`)
		w.Drain()
		assert.NotContains(t, string(w.Event(unread).Progress), "price")
		assert.Contains(t, string(w.Event(named).Progress), "price")

		asked := len(w.got("api"))
		w.answer("next", http.StatusOK, "")
		assert.Equal(t, "success", w.replay(named, ""))
		assert.Equal(t, `19.90`, w.got("next")[len(w.got("next"))-1].body)
		assert.Len(t, w.got("api"), asked)
	})
}

func TestEchoedCredentialsAreStoredNowhere(t *testing.T) {
	const secret, token = "pa55/w0rd+&=zebra", "t0ken/of+the=walrus"
	const oauth = `auth: {oauth2: {token_url: "https://erp.example.com/token", client_id: me, client_secret: ERP_KEY}}`
	readIt := `{id: next, action: post, url: "https://erp.example.com/refuse", body: steps.send.body}`
	flows := flowOf("basic", callWith(`auth: {basic: {username: me, password_secret: ERP_KEY}}`), readIt) + flowOf("oauth", callWith(oauth), readIt) +
		flowOf("plugin", strings.Replace(callWith(`auth: {header: {name: Authorization, secret: ERP_KEY}}`), "post", "plugin", 1))
	run(t, flows, func(t *testing.T, w *world) {
		w.Stop()
		w.Secrets[platform.SecretName{Connector: connector.Default, Name: "ERP_KEY"}] = secret
		w.Start()
		echo := func(path string, status int, format string) {
			w.handle(path, func(answer http.ResponseWriter, r *http.Request) {
				_, password, _ := r.BasicAuth()
				sent := r.Header.Get("Authorization") + " " + password
				quoted, _ := json.Marshal("got " + sent + " " + url.QueryEscape(sent))
				answer.Header().Set("Content-Type", "application/json")
				answer.WriteHeader(status)
				fmt.Fprintf(answer, format, quoted)
			})
		}
		var stored strings.Builder
		send := func(eventType, want string) {
			id := w.emit(eventType, "1", `{}`)
			w.Drain()
			assert.Equal(t, want, w.Ending(id))
			text := string(w.Event(id).Progress) + w.Admin(http.MethodGet, "/sync-events/"+w.Event(id).RowIDs()[0], "").Expect(http.StatusOK).Body
			assert.Contains(t, text, "[redacted]", eventType)
			stored.WriteString(text)
		}
		w.answer("refuse", http.StatusBadRequest, "")
		echo("token", http.StatusBadRequest, `{"error":"invalid_client","error_description":%s}`)
		send("oauth", "failed target_token_refused")
		w.Wait(3 * time.Second)
		echo("token", http.StatusOK, `{"access_token":"`+token+`","note":%s}`)
		for status, want := range map[int]string{http.StatusOK: "failed plugin_failed", http.StatusConflict: "failed target_refused"} {
			echo("api", status, `{"action":"fail","reason":%s}`)
			send("basic", "failed target_refused")
			send("oauth", "failed target_refused")
			send("plugin", want)
		}
		for _, part := range []string{"w0rd", "zebra", "walrus", base64.StdEncoding.EncodeToString([]byte("me:" + secret))[:10]} {
			assert.NotContains(t, stored.String()+w.Logs(), part)
		}
	})
}
