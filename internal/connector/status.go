package connector

import (
	"context"
	"fmt"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/event"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

// SetStatus pauses a connector, or makes it active and closes all of its breakers.
func (s *Service) SetStatus(ctx context.Context, actor, connectorID string, status Status) (c *Connector, err error) {
	if status != Active && status != Paused {
		return nil, invalid(problem.Fields{"status": "must be active or paused"})
	}
	err = store.Retry(ctx, func() error {
		if c, err = Get(ctx, s.Store, connectorID); err != nil {
			return err
		}
		var mark store.Change
		if paused := status == Paused; paused != (c.Status == Paused) {
			mark = store.PutPauseMark(&store.PauseMark{Connector: c.ID, At: event.Stamp(time.Now()), Paused: paused})
		}
		c.Status = status
		if status == Active {
			for flow := range c.Breakers {
				closeBreaker(c, flow)
			}
		}
		return s.Store.Commit(ctx, connectors.Put(c), mark, c.Audit(actor, "connector.status", "", string(status)))
	})
	if err != nil || status == Paused {
		return c, err
	}
	return c, s.resume(ctx, connectorID, nil)
}

// ResetBreaker closes one flow's breaker. A connector in error then has a flow
// that runs, and so is active again.
func (s *Service) ResetBreaker(ctx context.Context, actor string, conn *Connector, flow string) (c *Connector, err error) {
	err = store.Retry(ctx, func() error {
		var cfg *config.Config
		if c, cfg, err = active(ctx, s.Store, conn.ID); err != nil {
			return err
		}
		if flows := cfg.Within(conn.Limit).FlowNames(); !slices.Contains(flows, flow) {
			return unknownFlow(flow, flows)
		}
		closeBreaker(c, flow)
		audited := store.Join(c.Audit(actor, "breaker.reset", flow, ""), updateStatusFromBreakers(c, cfg))
		return s.Store.Commit(ctx, connectors.Put(c), audited)
	})
	if err != nil {
		return nil, err
	}
	return c.Within(conn.Limit), s.resume(ctx, conn.ID, []string{flow})
}

func unknownFlow(flow string, flows []string) error {
	message := fmt.Sprintf("The active config has no flow %.100q.", flow)
	if slices.Contains(flows, config.BrandFlow(flow)) {
		flow = config.BrandFlow(flow)
	}
	if nearest := config.Nearest(flow, flows); nearest != "" {
		message += fmt.Sprintf(" The nearest is %q.", nearest)
	}
	return problem.New(problem.NotFound, "flow_not_found", message)
}

func (s *Service) resume(ctx context.Context, connectorID string, flows []string) error {
	if s.Resumed == nil {
		return nil
	}
	return s.Resumed(ctx, connectorID, flows)
}

// Stops reports whether a lane's events wait for an operator. A pause stops all
// of them. An open breaker stops a brand's subscriptions, though never its
// opt-outs; a flow's events go on, to be parked.
func Stops(conn *Connector, lane event.Lane) bool {
	return conn.Status == Paused ||
		lane.Kind == event.KindSubscription && lane.Rank != event.OptOuts && conn.Breakers[lane.Flow].Open()
}
