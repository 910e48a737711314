package public

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"

	"spokesync/internal/intake"
	"spokesync/internal/problem"
)

// ReadBody reads a request's body, and refuses one over the limit without reading on.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, problem.New(problem.TooLarge, "too_large", fmt.Sprintf("The body is over the limit of %d KB.", limit>>10))
	} else if err != nil {
		return nil, problem.New(problem.Invalid, "incomplete_body", "The body broke off. Send the request again.")
	}
	return body, nil
}

// ClientIP is the address that a request came from. Headers such as
// X-Forwarded-For are anyone's to forge, so they are not consulted.
func ClientIP(r *http.Request) netip.Addr {
	if withPort, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		return withPort.Addr()
	}
	ip, _ := netip.ParseAddr(r.RemoteAddr) // all unreadable addresses share one rate limit, as the zero Addr
	return ip
}

const idempotencyHeader = "Idempotency-Key"

// IdempotencyKey returns the request's Idempotency-Key, which is empty if it has none and none is
// required.
func IdempotencyKey(r *http.Request, required bool) (string, error) {
	key := strings.TrimSpace(r.Header.Get(idempotencyHeader))
	faults := problem.Fields{}
	if key == "" && required {
		faults.Add(idempotencyHeader, "the header is required: a value such as a UUID, new for each request and the same on its retries")
	} else if len(key) > intake.MaxIdempotencyKeyBytes {
		faults.Add(idempotencyHeader, fmt.Sprintf("is longer than %d bytes", intake.MaxIdempotencyKeyBytes))
	}
	return key, faults.Err(problem.Invalid, "invalid_idempotency_key")
}
