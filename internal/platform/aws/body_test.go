package aws

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/platform"
	"spokesync/internal/platform/platformtest/moto"
)

// bodyKeeper is a script that keeps the body of the last request.
type bodyKeeper struct {
	script
	body io.Reader
}

func (k *bodyKeeper) Do(r *http.Request) (*http.Response, error) {
	k.body = r.Body
	return k.script.Do(r)
}

func TestARequestsBodyEndsCleanlyAfterItsAnswerHasCome(t *testing.T) {
	(&moto.Server{Endpoint: "http://127.0.0.1"}).Setenv(t)
	cloud, err := Load(t.Context())
	require.NoError(t, err)
	client := &bodyKeeper{script: script{t: t, answers: []answer{ok("{}")}}}
	cloud.config.HTTPClient = client

	_, err = cloud.Table("t").Get(t.Context(), platform.Key{Partition: "p", Sort: "s"})
	require.ErrorIs(t, err, platform.ErrNotFound)

	// This is how net/http looks for bytes beyond the stated length. An error ends the connection.
	_, err = io.Copy(io.Discard, client.body)
	assert.NoError(t, err)
}
