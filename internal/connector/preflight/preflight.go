// Package preflight checks a config against its HubSpot account before it is published: that
// the token has its scopes, and that the properties, lists and subscription types exist. It
// only reads from HubSpot. Start at Checker.Check. [Fields] keeps what it reads of properties for the hosted forms.
package preflight

import (
	"cmp"
	"context"
	"fmt"

	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/hubspot"
	"spokesync/internal/problem"
	"spokesync/internal/retry"
)

// tokenPath is where faults of the token and its scopes are reported.
const tokenPath = "hubspot.token_secret"

// Checker checks configs before they are published.
type Checker struct {
	Accounts *hubspot.Accounts
}

// Check returns the account's id, or zero if the token may not read it, and
// every fault by its path in the config. An error means that HubSpot could not
// be asked, and says nothing of the config.
func (ch Checker) Check(ctx context.Context, conn *connector.Connector, cfg *config.Config) (portalID int64, faults problem.Fields, warnings []string, err error) {
	c := &check{cfg: cfg, faults: problem.Fields{}}
	account, err := ch.Accounts.Client(conn, cfg).Account(ctx)
	if fault := retry.FaultOf(err); fault != nil && (fault.Code == hubspot.CodeMissingScope || fault.Code == hubspot.CodeRouteNotFound) {
		c.warnings = append(c.warnings, tokenPath+": the account's id and time zone, which need the scope oauth, could not be read: "+
			"its daily budget resets at midnight UTC, and connectors that share the account do not share a budget")
	} else {
		ok := c.checkCall(err)
		c.stopped = !ok
	}

	// From here on, calls count against the account that the token turned out to belong to.
	learned := *conn
	learned.PortalID = cmp.Or(account.PortalID, conn.PortalID)
	c.client = ch.Accounts.Client(&learned, cfg)
	c.brands(ctx)
	c.entities(ctx)

	if c.err != nil {
		return 0, nil, nil, c.err
	}
	return account.PortalID, c.faults, c.warnings, nil
}

// check is the state of one call to Check.
type check struct {
	cfg      *config.Config
	client   *hubspot.Client
	faults   problem.Fields
	warnings []string
	// stopped is set once no further call could succeed. If the cause is an outage and not the
	// config, err holds it.
	stopped bool
	err     error
}

// tryCall makes a call unless the check has stopped, and reports whether it succeeded.
func tryCall[T any](c *check, call func() (T, error)) (answer T, ok bool) {
	if c.stopped {
		return answer, false
	}
	answer, err := call()
	return answer, c.checkCall(err)
}

// probe reads one record, which need not exist, to learn whether the token may read its type.
func (c *check) probe(ctx context.Context, objectType, by, value string) {
	if c.stopped {
		return
	}
	if fault := c.client.Read(ctx, objectType, by, []string{value}, nil)[0].Fault; fault != nil {
		c.checkCall(fault)
	}
}

// checkCall reports whether a call succeeded. If not, it adds a fault at the config path that
// is to blame or, for an outage, stops the check.
func (c *check) checkCall(err error) bool {
	fault := retry.FaultOf(err)
	switch {
	case fault == nil:
		return true
	case fault.IsTemporary():
		c.stopped, c.err = true, &problem.Problem{
			Kind: problem.Unavailable, Code: "hubspot_unavailable", RetryAfter: fault.After,
			Message: fmt.Sprintf("the config could not be checked against HubSpot (%v): try again shortly", fault),
		}
	case fault.Code == hubspot.CodeTokenMissing, fault.Code == hubspot.CodeTokenRefused, fault.Code == hubspot.CodeMissingScope:
		c.faults.Add(tokenPath, fault.Detail)
	case fault.Code == hubspot.CodeRouteNotFound:
		c.faults.Add("hubspot.api_version", fmt.Sprintf("HubSpot has no route for %s in this version", fault.Operation))
	default:
		c.faults.Add("hubspot", fmt.Sprintf("HubSpot refused %s: %s", fault.Operation, fault.Detail))
	}
	return false
}
