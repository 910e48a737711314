package aws

import (
	"context"
	"io"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// hideWriteTo makes the body of each request a plain reader.
//
// The SDK closes a body as soon as the answer begins, and net/http may only then check that
// the body has no more bytes. A closed body's Read says so, but its WriteTo returns an error.
// net/http would drop the connection in the middle of the answer, and the SDK would repeat
// a call that had worked.
func hideWriteTo(stack *middleware.Stack) error {
	hide := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		if request, ok := in.Request.(*smithyhttp.Request); ok && request.GetStream() != nil {
			plain, err := request.SetStream(struct{ io.Reader }{request.GetStream()})
			if err != nil {
				return middleware.DeserializeOutput{}, middleware.Metadata{}, err
			}
			in.Request = plain
		}
		return next.HandleDeserialize(ctx, in)
	}
	// The end of this step is the last stop before the HTTP client.
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("HideWriteTo", hide), middleware.After)
}
