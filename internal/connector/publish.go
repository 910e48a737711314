package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

// Checker checks a config against what package config cannot see, such as the HubSpot account.
// It is also given configs that have faults already, so that one answer lists them all. A zero
// portalID means unknown, and an error means that the check could not be made.
type Checker interface {
	Check(ctx context.Context, c *Connector, cfg *config.Config) (portalID int64, faults problem.Fields, warnings []string, err error)
}

// Resolver puts the account's ids in place of the names in a config. A name that
// the account lacks, or has twice, is a problem that lists each by its path.
type Resolver interface {
	Resolve(ctx context.Context, c *Connector, cfg *config.Config) (*config.Config, error)
}

// Resolve returns a config as a version would keep it, with ids only.
func (s *Service) Resolve(ctx context.Context, c *Connector, cfg *config.Config) (*config.Config, error) {
	if len(cfg.References()) == 0 {
		return cfg, nil
	}
	return s.Resolver.Resolve(ctx, c, cfg)
}

// PublishOptions qualify a publish of the draft.
type PublishOptions struct {
	// Force allows dropping brands.
	Force bool
	// Revision, unless zero, is the one that the draft must still have.
	Revision int64
}

// Publish makes the draft the active config, as a new version.
func (s *Service) Publish(ctx context.Context, actor, connectorID string, options PublishOptions) (*Version, error) {
	draft, err := s.Draft(ctx, connectorID)
	switch {
	case err != nil:
		return nil, err
	case options.Revision != 0 && options.Revision != draft.Revision:
		return nil, problem.New(problem.Conflict, "draft_changed", "Someone has saved another draft since yours. Look at it, then publish again.")
	case draft.Revision == 0 && len(config.Diff(new(config.Config), &draft.Config)) == 0:
		return nil, problem.New(problem.Conflict, "no_draft", "There is nothing to publish. Save a draft first.")
	}
	return s.publish(ctx, Version{Connector: connectorID, PublishedBy: actor, Config: draft.Config}, options.Force)
}

// Restore publishes an earlier version's config as a new version. It is checked
// like any other, since the account may have changed. The draft stays as it is.
func (s *Service) Restore(ctx context.Context, actor, connectorID string, number int, force bool) (*Version, error) {
	old, err := s.Version(ctx, connectorID, number)
	if err != nil {
		return nil, err
	}
	return s.publish(ctx, Version{Connector: connectorID, PublishedBy: actor, RestoredFrom: number, Config: old.Config}, force)
}

// PublishIfChanged publishes cfg unless it is active already. It returns the
// version that is active afterwards, and whether that is new.
func (s *Service) PublishIfChanged(ctx context.Context, actor, connectorID string, cfg *config.Config, force bool) (*Version, bool, error) {
	c, current, err := active(ctx, s.Store, connectorID)
	if err != nil {
		return nil, false, err
	}
	if cfg, err = s.Resolve(ctx, c, cfg); err != nil {
		return nil, false, err
	}
	if c.Version > 0 && len(config.Diff(current, cfg)) == 0 {
		version, err := s.Version(ctx, connectorID, c.Version)
		return version, false, err
	}
	version, err := s.publish(ctx, Version{Connector: connectorID, PublishedBy: actor, Config: *cfg}, force)
	return version, err == nil, err
}

// Version reads a published config. The result is shared: do not change it.
func (s *Service) Version(ctx context.Context, connectorID string, number int) (*Version, error) {
	version, err := GetVersion(ctx, s.Store, connectorID, number)
	if errors.Is(err, store.ErrNotFound) {
		return nil, problem.New(problem.NotFound, "version_not_found", fmt.Sprintf("This connector has no version %d. List them with: spokesync config versions", number))
	}
	return version, err
}

// checkResult is the result of the checks that do not depend on other published versions.
type checkResult struct {
	portalID int64
	faults   problem.Fields
	warnings []string
	// unfinished is the error of a checker that could not make its check.
	unfinished error
}

func (s *Service) runChecks(ctx context.Context, c *Connector, cfg *config.Config) checkResult {
	result := checkResult{faults: cfg.Check(), warnings: cfg.Warnings()}
	for _, checker := range s.Checkers {
		portalID, faults, warnings, err := checker.Check(ctx, c, cfg)
		for path, fault := range faults {
			result.faults.Add(path, fault)
		}
		result.portalID = cmp.Or(result.portalID, portalID)
		result.warnings = append(result.warnings, warnings...)
		result.unfinished = cmp.Or(result.unfinished, err)
	}
	return result
}

func (s *Service) publish(ctx context.Context, version Version, force bool) (*Version, error) {
	c, err := Get(ctx, s.Store, version.Connector)
	if err != nil {
		return nil, err
	}
	resolved, err := s.Resolve(ctx, c, &version.Config)
	if err != nil {
		return nil, err
	}
	version.Config = *resolved
	// Checkers call HubSpot, so they run once however often the commit conflicts.
	checked := s.runChecks(ctx, c, &version.Config)
	if err := store.Retry(ctx, func() error { return s.activate(ctx, &version, checked, force) }); err != nil {
		return nil, err
	}
	if s.Published != nil {
		c.Version, c.PortalID = version.Number, cmp.Or(checked.portalID, c.PortalID)
		s.Published(ctx, c)
	}
	return &version, nil
}

// activate makes the checks that depend on what is published now: the hosts, and dropped
// brands. If no check has found a fault, it numbers the version and commits it, with its
// catalog, its hosts and the connector, in one transaction.
func (s *Service) activate(ctx context.Context, version *Version, checked checkResult, force bool) error {
	c, current, err := active(ctx, s.Store, version.Connector)
	if err != nil {
		return err
	}
	next, faults := &version.Config, maps.Clone(checked.faults)
	saveHosts, err := s.claimHosts(ctx, c, next, faults)
	if err != nil {
		return err
	}
	dropped := slices.DeleteFunc(current.BrandIDs(), func(id string) bool { _, kept := next.Brand(id); return kept })
	var detail string
	if len(dropped) > 0 {
		detail = "drops " + strings.Join(dropped, ", ")
		if !force {
			faults.Add("brands", detail+", whose hosts would no longer be served and whose sign-ups would be refused, though a server's opt-outs would still be taken; if that is meant, publish with ?force=true (--force)")
		}
	}
	if err := cmp.Or(config.Refusal(faults), checked.unfinished); err != nil {
		return err
	}

	c.Version++
	c.PortalID = cmp.Or(checked.portalID, c.PortalID)
	c.Recorded = c.Recorded || next.Settings.Tuning().RecordMode
	flows := next.FlowNames()
	maps.DeleteFunc(c.Breakers, func(flow string, _ Breaker) bool { return !slices.Contains(flows, flow) })
	statusAudit := updateStatusFromBreakers(c, next)
	version.Number, version.PublishedAt = c.Version, time.Now().UTC()
	// What is renamed or dropped depends on the version before, which a retry may find changed.
	saveCatalog, changes, err := s.nextCatalog(ctx, version)
	if err != nil {
		return err
	}
	version.Warnings = slices.Concat(changes, shortenWarnings(checked.warnings))
	action := "config.publish"
	if version.RestoredFrom > 0 {
		action = "config.restore"
	}
	return s.Store.Commit(ctx, connectors.Put(c), versions.Put(version), saveCatalog, saveHosts,
		c.Audit(version.PublishedBy, action, strconv.Itoa(c.Version), detail), statusAudit)
}

// shortenWarnings keeps the first 50 warnings, cut to 300 characters each, so that they fit in
// one item with the largest config.
func shortenWarnings(warnings []string) []string {
	const most = 50
	var kept []string
	for _, warning := range warnings[:min(len(warnings), most)] {
		kept = append(kept, fmt.Sprintf("%.300s", warning))
	}
	if len(warnings) > most {
		kept = append(kept, fmt.Sprintf("and %d more", len(warnings)-most))
	}
	return kept
}
