package store

import (
	"context"
	"strconv"
	"time"

	"spokesync/internal/platform"
)

// Rate counts how often something has happened within a sliding window.
type Rate struct {
	// Subject is what is counted. It is part of a key, so hash what is personal.
	Subject string
	Window  time.Duration
}

// rateSlots divides a window. Fixed windows would let twice the limit through at their seam.
const rateSlots = 60

// Counts is a rate's recent past, oldest slot first. The last slot is the present one.
type Counts [rateSlots + 1]int64

// Total is the count over the whole window.
func (c Counts) Total() (sum int64) {
	for _, n := range c {
		sum += n
	}
	return sum
}

func (r Rate) slot(now time.Time) int64 { return now.UnixNano() / int64(r.Window/rateSlots) }

// A rate has one item for each window's worth of slots.
func (r Rate) key(slot int64) platform.Key {
	return platform.Key{Partition: JoinKey("rate", r.Subject), Sort: strconv.FormatInt(slot/rateSlots, 10)}
}

// KeepRatesIn gives the rates a table of their own. Call it before the store is used.
func (s *Store) KeepRatesIn(table platform.Table) { s.rates = table }

// Rates reads the counts of each rate.
func (s *Store) Rates(ctx context.Context, now time.Time, rates ...Rate) ([]Counts, error) {
	var keys []platform.Key
	for _, r := range rates {
		keys = append(keys, r.key(r.slot(now)-rateSlots), r.key(r.slot(now)))
	}
	items, err := s.rates.GetMany(ctx, keys)
	if err != nil {
		return nil, err
	}
	all := make([]Counts, len(rates))
	for i, r := range rates {
		for j := range all[i] {
			slot := r.slot(now) - rateSlots + int64(j)
			all[i][j] = items[r.key(slot)].Counters[slotName(slot)]
		}
	}
	return all, nil
}

// Count adds one to a rate, and returns the count of the present slot.
func (s *Store) Count(ctx context.Context, now time.Time, r Rate) (int64, error) {
	slot := r.slot(now)
	counters, err := s.rates.Add(ctx, r.key(slot), map[string]int64{slotName(slot): 1}, now.Add(3*r.Window))
	return counters[slotName(slot)], err
}

// CountAndTotal adds one to a rate, and returns the window's total up to and including that one.
// It takes in the next slot too, which faster instances may have reached already. So of those who
// are told that the total is within a limit, there are never more than the limit.
func (s *Store) CountAndTotal(ctx context.Context, now time.Time, r Rate) (int64, error) {
	total, err := s.Count(ctx, now, r)
	if err != nil {
		return 0, err
	}
	present := r.slot(now)
	items, err := s.rates.GetMany(ctx, []platform.Key{r.key(present - rateSlots), r.key(present), r.key(present + 1)})
	for slot := present - rateSlots; slot <= present+1; slot++ {
		if slot != present {
			total += items[r.key(slot)].Counters[slotName(slot)]
		}
	}
	return total, err
}

func slotName(slot int64) string { return strconv.FormatInt(slot%rateSlots, 10) }
