package delivery

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/retry"
)

func TestWhichAddressesArePublic(t *testing.T) {
	for ip := range strings.FieldsSeq("127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255 " +
		":: ::1 fe80::1%eth0 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::") {
		assert.False(t, isPublic(netip.MustParseAddr(ip)), ip)
	}
	for _, ip := range []string{"203.0.113.7", "2001:db8::1"} {
		assert.True(t, isPublic(netip.MustParseAddr(ip)), ip)
	}
	for url, want := range map[string]error{
		"https://erp.example.com/in": nil, "http://erp.example.com/in": errPlainHTTP, "ftp://erp.example.com": errNoURL,
		"https://[::1]/": errPrivate, "https://LOCALHOST./": errPrivate, "https://app.localhost/": errPrivate,
	} {
		assert.Equal(t, want, CheckURL(url, false), url)
	}
}

func TestTheDialerRefusesWhatTheURLRulesLetPass(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	for _, sender := range []*Sender{NewSender(nil, false), {transport: network(false), allowPrivate: true}} {
		_, fault := sender.Send(t.Context(), Message{URL: server.URL + "/credential"})
		require.NotNil(t, fault)
		assert.Equal(t, CodeNotAllowed, fault.Code)
		assert.NotContains(t, fault.Detail, "credential")
	}
	assert.Zero(t, calls.Load())
}

func TestSendSignsAndClassesTheAnswer(t *testing.T) {
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("twenty-four bytes of key"))
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case verifier.Verify(body, r.Header) != nil:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case r.URL.Path == "/busy":
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			_, _ = w.Write(make([]byte, 10*MaxReplyBytes))
		}
	}))
	defer server.Close()
	send := func(path, secret string) (Reply, *retry.Fault) {
		return NewSender(nil, true).Send(t.Context(), Message{ID: "msg_1", URL: server.URL + path, Secret: secret, Request: Request{Body: []byte(`{}`)}})
	}

	reply, fault := send("/", secret)
	require.Nil(t, fault)
	assert.True(t, reply.TooLong)
	assert.Len(t, reply.Body, MaxReplyBytes+1)
	for _, c := range [][3]string{
		{"/moved", secret, "fatal: target_redirected"}, {"/busy", secret, "transient: target_unavailable"},
		{"/", "another", "fatal: target_refused"}, {"/", "whsec_!", "fatal: secret_invalid"},
	} {
		_, fault := send(c[0], c[1])
		assert.EqualError(t, fault, c[2])
	}
}
