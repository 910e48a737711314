package flow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/platform"
	"spokesync/internal/problem"
)

// SourceChecker checks a config's sources when it is published. It is a connector.Checker.
type SourceChecker struct {
	Secrets platform.Secrets
}

// Check warns of each secret that is not set. That is no fault, since a sender such as Stripe gives
// out the secret only once it has been told the address.
func (ch SourceChecker) Check(ctx context.Context, conn *connector.Connector, cfg *config.Config) (portalID int64, faults problem.Fields, warnings []string, err error) {
	for i, source := range cfg.Sources {
		for _, name := range source.SecretNames() {
			secret, err := ch.Secrets.Secret(ctx, platform.SecretName{Connector: conn.ID, Name: name}, 0)
			if errors.Is(err, platform.ErrNotFound) || err == nil && strings.TrimSpace(secret) == "" {
				warnings = append(warnings, fmt.Sprintf("sources[%d]: the secret %s is not set, and webhooks signed with it will be refused until it is", i, name))
			}
		}
	}
	return 0, nil, warnings, nil
}
