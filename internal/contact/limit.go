package contact

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"time"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/problem"
	"spokesync/internal/store"
)

// allowance is one rate limit: a counter over a sliding window, and the most that it may reach.
type allowance struct {
	store.Rate
	most   int64
	of     string
	counts store.Counts
}

// limit counts a visitor's request against the limits for their IP address and their email address,
// or refuses it. A refused request is not counted, so a flood costs only reads, and Retry-After stays
// accurate. The counters are written outside the accept transaction: many requests share one, and their transactions would conflict.
func (b Book) limit(ctx context.Context, signup *Signup) error {
	limits, now := b.Config.Settings.Tuning().Limits, time.Now()
	all := []*allowance{
		{
			Rate: store.Rate{Subject: b.Store.Hash("ip", b.Connector.ID, network(signup.IP)), Window: time.Minute},
			most: int64(limits.PerIPPerMinute), of: "from this IP address",
		},
		{
			Rate: store.Rate{Subject: b.Store.Hash("sign-ups", b.Connector.ID, signup.Brand.ID, subscription.Canonical(signup.Request.Email)), Window: time.Hour},
			most: int64(limits.PerAddressPerHour), of: "for this email address",
		},
	}
	counts, err := b.Store.Rates(ctx, now, all[0].Rate, all[1].Rate)
	if err != nil {
		return err
	}
	for i, a := range all {
		a.counts = counts[i]
		if err := a.admit(); err != nil {
			return err
		}
	}
	return fanout.Each(all, func(a *allowance) error {
		// Others may have been counted since the read.
		present, err := b.Store.Count(ctx, now, a.Rate)
		if err != nil {
			return err
		}
		a.counts[len(a.counts)-1] = present - 1
		return a.admit()
	})
}

// admit refuses a request if the window is full. The refusal says when enough of the
// oldest counts will have left the window to make room.
func (a *allowance) admit() error {
	total, slots := a.counts.Total(), 0
	for ; total >= a.most; slots++ {
		total -= a.counts[slots]
	}
	if slots == 0 {
		return nil
	}
	wait := min(a.Window/time.Duration(len(a.counts)-1)*time.Duration(slots), a.Window)
	p := problem.New(problem.RateLimited, "rate_limited", fmt.Sprintf("Too many sign-ups %s. Try again in %.0f seconds.", a.of, math.Ceil(wait.Seconds())))
	p.RetryAfter = wait
	return p
}

// network is the key that an IP address is limited under. One IPv6 customer has a whole /64.
func network(ip netip.Addr) string {
	ip = ip.Unmap()
	if ip.Is6() {
		return netip.PrefixFrom(ip.WithZone(""), 64).Masked().String()
	}
	return ip.String()
}
