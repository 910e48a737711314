package dev

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/retry"
)

// demoRegions are the values that the account's reader_region takes.
var demoRegions = []string{"americas", "europe", "asia", "africa", "oceania"}

const (
	// unluckySite is the one whose list gets deleted.
	unluckySite = 6
	// demoBreakerWait is how long an open breaker is left for an operator to find.
	demoBreakerWait = 15 * time.Minute
)

// injectFaults plays one second's faults.
func (d *demo) injectFaults(ctx context.Context, second int) {
	if second == 0 {
		d.allowRegions(ctx)
	}
	switch {
	case second%240 == 12:
		// HubSpot fails on one person until the attempts run out. A replay then succeeds.
		d.account.Inject(sandbox.Fault{BodyContains: d.nextEmail(), Status: http.StatusBadGateway, Count: retry.MaxAttempts})
		d.signUp(ctx, len(demoSites)-1, demoRegions[0])
	case second%300 == 15, second%300 == 25:
		d.signUp(ctx, d.popularSite(), newRegion(second))
	case second%300 == 40:
		// Someone adds the option that was refused, so that a replay succeeds.
		d.allowRegions(ctx, newRegion(second))
	case second%45 == 44:
		d.account.Inject(sandbox.Fault{Method: http.MethodPost, Status: http.StatusServiceUnavailable, Count: 1})
	case second == 14 || second == 18 || second == 22 || second%30 == 26:
		d.signUp(ctx, unluckySite, demoRegions[0])
	}
}

// newRegion is a value that sites start to send before the account takes it.
func newRegion(second int) string { return fmt.Sprintf("antarctica-%d", 1+second/300) }

func (d *demo) allowRegions(ctx context.Context, more ...string) {
	d.regions = append(d.regions, more...)
	d.logError(ctx, "demo", d.account.AddProperty("contacts", sandbox.Property{Name: "reader_region", Options: slices.Concat(demoRegions, d.regions)}))
}

// loseList deletes a list until its brand's breaker opens. It then restores the list, so that an
// operator need only reset the breaker. After 15 minutes it resets the breaker itself.
func (d *demo) loseList(ctx context.Context) {
	flow, list := config.BrandFlow(demoBrand(unluckySite)), demoID(unluckySite, demoListID)
	isOpen := func() bool {
		conn, err := connector.Get(ctx, d.Env.Store, connector.Default)
		return err == nil && conn.Breakers[flow].Open()
	}
	pause(ctx, 12*time.Second)
	d.account.DeleteList(list)
	for ctx.Err() == nil && !isOpen() {
		pause(ctx, time.Second)
	}
	d.logError(ctx, "demo", d.account.AddList(sandbox.List{ID: list}))
	pause(ctx, demoBreakerWait)
	if ctx.Err() == nil && isOpen() {
		_, err := d.backend.Connectors.ResetBreaker(ctx, demoActor, &connector.Connector{ID: connector.Default}, flow)
		d.logError(ctx, "demo", err)
	}
}
