package public

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"spokesync/internal/platform"
	"spokesync/internal/problem"
)

// rotatedSecrets has a cache that still holds the old value of each secret. It cannot read BROKEN.
type rotatedSecrets struct{}

func (rotatedSecrets) Secret(_ context.Context, name platform.SecretName, maxAge time.Duration) (string, error) {
	switch {
	case name.Name == "BROKEN":
		return "", errors.New("throttled")
	case maxAge > secretRecheck:
		return "old", nil
	}
	return "new", nil
}

func TestASecretIsReadAgainAndAnOutageIsNoRefusal(t *testing.T) {
	verify := func(signedWith string, names ...string) error {
		return signingSecrets{secrets: rotatedSecrets{}, names: names}.verify(t.Context(), func(secret string) error {
			if secret != signedWith {
				return errors.New("no match")
			}
			return nil
		})
	}
	assert.NoError(t, verify("new", "A"))
	assert.NoError(t, verify("new", "BROKEN", "A"))
	assert.Equal(t, problem.New(problem.Unauthorized, "invalid_signature", "no match"), verify("forged", "A"))
	assert.EqualError(t, verify("forged", "A", "BROKEN"), "read the secret BROKEN: throttled")
}
