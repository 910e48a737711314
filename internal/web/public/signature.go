package public

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"spokesync/internal/platform"
	"spokesync/internal/problem"
)

// secretRecheck is how old a cached secret may be after a signature has failed. A rotated
// secret is then noticed soon, and forged requests cannot each cause a read.
const secretRecheck = 10 * time.Second

// signingSecrets are those of a connector's secrets that a webhook may be signed with.
type signingSecrets struct {
	secrets   platform.Secrets
	connector string
	names     []string
	// holds says what belongs in them, for when none is set.
	holds string
}

// verify succeeds if check accepts one of the secrets: as it is cached or, failing that, as it is
// read afresh. Otherwise the error is a 401, unless a secret that might have fitted could not be read.
func (s signingSecrets) verify(ctx context.Context, check func(secret string) error) error {
	var refusal, unread error
	for _, maxAge := range []time.Duration{platform.SecretMaxAge, secretRecheck} {
		refusal, unread = nil, nil
		for _, name := range s.names {
			secret, err := s.secrets.Secret(ctx, platform.SecretName{Connector: s.connector, Name: name}, maxAge)
			secret = strings.TrimSpace(secret)
			if err != nil && !errors.Is(err, platform.ErrNotFound) {
				unread = fmt.Errorf("read the secret %s: %w", name, err)
			}
			// A blank secret counts as not set, since anyone could sign with it.
			if err != nil || secret == "" {
				continue
			}
			if err = check(secret); err == nil {
				return nil
			}
			refusal = cmp.Or(refusal, err)
		}
	}
	if unread != nil {
		return unread
	}
	refusal = cmp.Or(refusal, fmt.Errorf("the secret %s is not set: store %s in it", s.names[0], s.holds))
	return problem.New(problem.Unauthorized, "invalid_signature", refusal.Error())
}
