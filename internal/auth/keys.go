package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/platform/ids"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

// CreateKey makes an Event API key, for one brand of the active config or, with
// no brandID, for the whole connector. The secret cannot be had again.
func (s *Service) CreateKey(ctx context.Context, actor string, c *connector.Connector, name, brandID string) (key *store.APIKey, secret string, err error) {
	if brandID != "" || c.Limit.IsSet() {
		if err := s.checkBrand(ctx, c, "brand_id", brandID); err != nil {
			return nil, "", err
		}
	}
	secret = ids.Random(keyPrefix)
	now := time.Now().UTC()
	key = &store.APIKey{
		ID: ids.Ordered("key_", now), Connector: c.ID, BrandID: brandID, Name: name,
		Hash: s.hash(secret), CreatedAt: now, CreatedBy: actor,
	}
	if err := s.Store.Commit(ctx, store.PutAPIKey(key), c.Audit(actor, "key.create", key.ID, brandID)); err != nil {
		return nil, "", fmt.Errorf("store a key for %s: %w", c.ID, err)
	}
	return key, secret, nil
}

func (s *Service) checkBrand(ctx context.Context, c *connector.Connector, field, brandID string) error {
	cfg, err := connector.GetConfig(ctx, s.Store, c.ID, c.Version)
	if err != nil {
		return err
	}
	cfg = cfg.Within(c.Limit)
	if _, ok := cfg.Brand(brandID); ok {
		return nil
	}
	fault := "the active config has no such brand"
	if c.Limit.IsSet() {
		fault = "must be one of your brands that the active config has: " + cmp.Or(strings.Join(cfg.BrandIDs(), ", "), "it has none")
	} else if nearest := config.Nearest(brandID, cfg.BrandIDs()); nearest != "" {
		fault += fmt.Sprintf("; the nearest is %q", nearest)
	}
	return problem.Fields{field: fault}.Err(problem.Invalid, "unknown_brand")
}

// Keys lists the keys of a connector's that are within its limit.
func (s *Service) Keys(ctx context.Context, c *connector.Connector) ([]*store.APIKey, error) {
	all, err := s.Store.APIKeys(ctx, c.ID)
	return slicex.Filter(all, func(key *store.APIKey) bool { return c.Limit.Allows(key.BrandID) }), err
}

// RevokeKey stops a key from working, at once.
func (s *Service) RevokeKey(ctx context.Context, actor string, c *connector.Connector, id string) error {
	key, err := s.Store.APIKey(ctx, c.ID, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !c.Limit.Allows(key.BrandID) {
		return problem.New(problem.NotFound, "key_not_found", "This connector has no key with that id. Ids start with key_.")
	}
	if err != nil {
		return err
	}
	// The transaction conflicts with a note of the key's use that is being written.
	return store.Retry(ctx, func() error {
		return s.Store.Commit(ctx, store.RemoveAPIKey(key), c.Audit(actor, "key.revoke", key.ID, key.BrandID))
	})
}
