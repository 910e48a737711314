package delivery

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"spokesync/internal/config"
	"spokesync/internal/retry"
)

// MaxValueBytes limits a part of a path, a parameter's value and a header's value. Servers
// commonly refuse a line of 8 KB.
const MaxValueBytes = 4 << 10

// Request is the part of a call that an event has a say in. Its path must have passed
// CheckPathPart, and its headers CheckHeaderValue.
type Request struct {
	// Method is POST if it is empty.
	Method string
	// Path and Query are added to those of the endpoint's URL.
	Path   []string
	Query  url.Values
	Header http.Header
	// Body is JSON, or empty.
	Body []byte
	// NamesRecord is set if the path or the query comes from the event. A 404 or 410 then means
	// that one record is missing, and not that the endpoint is.
	NamesRecord bool
}

var (
	errControl = errors.New("has a line break or another control character")
	errTooLong = fmt.Errorf("is longer than %d bytes", MaxValueBytes)
)

// separators reads slashes and dots as a server would that decodes a path a second time.
var separators = strings.NewReplacer(`\`, "/", "%2f", "/", "%5c", "/", "%2e", ".")

// dotSegment matches a segment that a server could take for . or .., since some ignore spaces,
// and drop what follows a semicolon, a question mark or a hash.
var dotSegment = regexp.MustCompile(`(^|/) *\.[. ]*($|[/;?#])`)

// CheckPathPart says why a text cannot be one part of a path. Escaping alone is not enough:
// it leaves dots as they are, and proxies decode a path before they route it. A part such as
// INV/2026/1 passes, since even decoded it stays below the parts before it.
func CheckPathPart(part string) error {
	if err := CheckHeaderValue(part); err != nil {
		return err
	}
	decoded := strings.ToLower(strings.TrimSpace(part))
	for strings.Contains(decoded, "%25") {
		decoded = strings.ReplaceAll(decoded, "%25", "%")
	}
	decoded = separators.Replace(decoded)
	switch {
	case decoded == "":
		return errors.New("is empty, which would call another path")
	case decoded[0] == '/' || decoded[0] == ';':
		return errors.New("starts with a slash or a semicolon, which could call another path")
	case dotSegment.MatchString(decoded):
		return errors.New("is only dots, or has only dots beside a slash, which could call another path")
	}
	return nil
}

// CheckHeaderValue says why a text cannot be a header's value.
func CheckHeaderValue(value string) error {
	if strings.ContainsFunc(value, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }) {
		return errControl
	}
	return CheckQueryValue(value)
}

// CheckQueryValue says why a text cannot be a parameter's value. Any character can be escaped.
func CheckQueryValue(value string) error {
	if len(value) > MaxValueBytes {
		return errTooLong
	}
	return nil
}

// EscapedPath is what the request adds to the path of the endpoint's URL, such as /orders/A%201.
func (r Request) EscapedPath() string {
	var path strings.Builder
	for _, part := range r.Path {
		path.WriteString("/" + url.PathEscape(part))
	}
	return path.String()
}

// extend adds the request's path and query to an endpoint's URL, and keeps the spelling of what
// the URL has already: that may be signed.
func (r Request) extend(u *url.URL) *retry.Fault {
	if len(r.Path) > 0 {
		u.RawPath = strings.TrimSuffix(u.EscapedPath(), "/") + r.EscapedPath()
		u.Path, _ = url.PathUnescape(u.RawPath) // both halves have just been escaped
	}
	for _, name := range slices.Sorted(maps.Keys(r.Query)) {
		// Publishing checks this too, but cannot see into url_secret.
		if config.HasParameter(u, name) {
			return &retry.Fault{Class: retry.Fatal, Code: CodeNotAllowed, Detail: "the endpoint was not called: query." + name + " is in its URL already"}
		}
	}
	if len(r.Query) > 0 {
		// Every server reads %20 as a space, and not every one a plus.
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+strings.ReplaceAll(r.Query.Encode(), "+", "%20"), "&")
	}
	return nil
}
