package auth

import (
	"context"
	"errors"
	"fmt"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

// Connector reads a connector as p sees it, within their brands. One that is not theirs is not
// found, so that the answer does not show whether it exists.
func (s *Service) Connector(ctx context.Context, p Principal, id string) (*connector.Connector, error) {
	c, err := visible(ctx, "connector", id, s.Store, connector.Get, p.SeesConnector)
	if err != nil {
		return nil, err
	}
	return c.Within(p.Brands), nil
}

// Org reads an org on p's behalf, as Connector does.
func (s *Service) Org(ctx context.Context, p Principal, id string) (*connector.Org, error) {
	return visible(ctx, "org", id, s.Store, connector.GetOrg, func(o *connector.Org) bool { return p.Sees(o.ID) })
}

// visible reads a connector or an org. It gives the same 404 whether the id is malformed, is
// unknown or is not one that the caller sees.
func visible[T any](ctx context.Context, noun, id string, s *store.Store, read func(context.Context, *store.Store, string) (*T, error), sees func(*T) bool) (*T, error) {
	missing := problem.New(problem.NotFound, noun+"_not_found", fmt.Sprintf("There is no %s %.64q. List them with: spokesync %ss list", noun, id, noun))
	if config.NameFault(id) != "" {
		return nil, missing
	}
	v, err := read(ctx, s, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !sees(v) {
		return nil, missing
	}
	return v, err
}
