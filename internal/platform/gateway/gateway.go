// Package gateway runs a net/http handler behind an API Gateway HTTP API, with
// payload format 2.0. [Handler] converts each request and its answer.
package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"spokesync/internal/platform/timex"
)

// answerTime is kept from a handler's deadline. Lambda stops a function at the deadline itself, so
// a handler that ran out of time could otherwise not say so.
const answerTime = time.Second

// tooLarge stands in for an answer that Lambda would drop, with no word to the caller of why.
const tooLarge = `{"error":"The answer would be over the 6 MB that AWS Lambda allows. Ask for less at a time.","code":"answer_too_large"}`

// Handler turns an http.Handler into a Lambda handler.
func Handler(handler http.Handler) func(context.Context, events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
	return func(ctx context.Context, event events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
		body, err := bodyOf(event)
		if err != nil {
			w := &recorder{header: http.Header{}}
			// The error is left out, since it would quote the request.
			http.Error(w, "The request's body is not correctly encoded.", http.StatusBadRequest)
			return w.response(event.RequestContext.HTTP.Method), nil // it is the caller's fault, and not the function's
		}
		return Serve(ctx, handler, request(event), body), nil
	}
}

// Serve runs a handler within an invocation's ctx, and returns an answer that Lambda will take.
func Serve(ctx context.Context, handler http.Handler, r *http.Request, body []byte) events.APIGatewayV2HTTPResponse {
	ctx, cancel := timex.Reserve(ctx, answerTime)
	defer cancel()
	r = r.WithContext(ctx)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	w := &recorder{header: http.Header{}}
	handler.ServeHTTP(w, r)
	if response := w.response(r.Method); responseFits(response) {
		return response
	}
	return events.APIGatewayV2HTTPResponse{
		StatusCode: http.StatusInternalServerError, Headers: map[string]string{"Content-Type": "application/json"}, Body: tooLarge,
	}
}

func bodyOf(event events.APIGatewayV2HTTPRequest) ([]byte, error) {
	if event.IsBase64Encoded {
		return base64.StdEncoding.DecodeString(event.Body)
	}
	return []byte(event.Body), nil
}

// request converts all of an event but its body.
func request(event events.APIGatewayV2HTTPRequest) *http.Request {
	// The gateway joins repeated headers with commas. They stay joined: dates
	// and signatures hold commas too.
	header := make(http.Header, len(event.Headers))
	for name, value := range event.Headers {
		header.Set(name, value)
	}
	if len(event.Cookies) > 0 {
		header.Set("Cookie", strings.Join(event.Cookies, "; "))
	}
	host := cmp.Or(header.Get("Host"), event.RequestContext.DomainName)
	header.Del("Host")

	// In spite of its name, an HTTP API's rawPath has been decoded.
	target := &url.URL{Scheme: "https", Host: host, Path: cmp.Or(event.RawPath, "/"), RawQuery: event.RawQueryString}
	return &http.Request{
		Method:     event.RequestContext.HTTP.Method,
		URL:        target,
		RequestURI: target.RequestURI(),
		Proto:      "HTTP/1.1",
		ProtoMajor: 1,
		ProtoMinor: 1,
		Host:       host,
		Header:     header,
		RemoteAddr: net.JoinHostPort(event.RequestContext.HTTP.SourceIP, "0"),
		TLS:        &tls.ConnectionState{HandshakeComplete: true, ServerName: host},
	}
}

// recorder is the http.ResponseWriter that keeps the answer.
type recorder struct {
	header http.Header
	// sent is the header as of WriteHeader, after which net/http too ignores changes.
	sent   http.Header
	status int
	body   bytes.Buffer
}

func (w *recorder) Header() http.Header { return w.header }

func (w *recorder) WriteHeader(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status, w.sent = status, w.header.Clone()
	}
}

func (w *recorder) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(p)
}

func (w *recorder) response(method string) events.APIGatewayV2HTTPResponse {
	w.WriteHeader(http.StatusOK)
	body := w.body.Bytes()
	if _, typed := w.sent["Content-Type"]; !typed && len(body) > 0 {
		w.sent.Set("Content-Type", http.DetectContentType(body))
	}
	response := events.APIGatewayV2HTTPResponse{StatusCode: w.status, Headers: joined(w.sent), Cookies: w.sent["Set-Cookie"]}
	delete(response.Headers, "Set-Cookie")
	if method == http.MethodHead {
		return response
	}
	if utf8.Valid(body) {
		response.Body = string(body)
	} else {
		response.Body, response.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	return response
}

// joined puts headers in the form of an event, which has one value for each name.
func joined(header http.Header) map[string]string {
	all := make(map[string]string, len(header))
	for name, values := range header {
		if len(values) > 0 {
			all[name] = strings.Join(values, ", ")
		}
	}
	return all
}
