package subscription

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"time"

	"spokesync/internal/config"
)

// Mirror is our record of what we last saw or put in HubSpot for one contact. The admin API calls it the synced state.
type Mirror struct {
	Revision  int64  `json:"-"`
	Connector string `json:"connector"`
	Key       string `json:"key"`
	// Pass is the one pass that may write to HubSpot for this person, for as
	// long as it runs, and PassBrand the brand that it works on.
	Pass      string `json:"pass,omitempty"`
	PassBrand string `json:"pass_brand,omitempty"`
	// Record is HubSpot's id for the contact. Version is the contact's state
	// version when that record was last seen, at SeenAt.
	Record  string    `json:"record,omitempty"`
	Version int64     `json:"version,omitempty"`
	SeenAt  time.Time `json:"seen_at,omitzero"`
	// ForeignKey is a hash of what another system keeps in the record's key property. The record is recognised by that instead of our key.
	ForeignKey string `json:"foreign_key,omitempty"`
	// Deleted is set when the record has gone from HubSpot.
	Deleted bool `json:"deleted,omitempty"`
	// Abandoned are the records that the contact has moved away from, which HubSpot may still mail.
	Abandoned []string `json:"abandoned,omitempty"`
	// Email is the last of the contact's addresses that the record was known under.
	// While it differs from the contact's own, a change of address has yet to land.
	Email string `json:"email,omitempty"`
	// PendingMoves are the changes of address that may have landed, or may yet, without our hearing of it.
	PendingMoves []PendingMove `json:"pending_moves,omitempty"`
	// Ledgers holds one for each address, since HubSpot keeps statuses by address.
	Ledgers map[string]*Ledger `json:"ledgers,omitempty"`
	// ClockAhead is how far HubSpot's clock was, at least, ahead of ours at our last write.
	ClockAhead time.Duration `json:"clock_ahead,omitempty"`
	// Lists is true for those that we added the record to, and false for those
	// that we removed it from, or may have.
	Lists map[config.ID]bool `json:"lists,omitempty"`
	// Unsure holds the lists on which a change of ours may have landed without an answer.
	// Each has the time after which that change can no longer land.
	Unsure map[config.ID]time.Time `json:"unsure,omitempty"`
	// Obstacles are as the record last showed them.
	Obstacles Obstacles `json:"obstacles,omitzero"`
	// UndeliverableSince is when they first showed that no mail can reach the address. HubSpot gives no time of its own.
	UndeliverableSince time.Time `json:"undeliverable_since,omitzero"`

	SyncedAt time.Time `json:"synced_at,omitzero"`
}

// PendingMove is a change of the record's address that lands, if at all, by a time.
type PendingMove struct {
	Email string    `json:"email"`
	Until time.Time `json:"until"`
}

// ledgerKey hides an address, which may be a peer's and must not outlast their erasure here.
// The empty address, under which format 1 kept one ledger, stays empty.
func (m *Mirror) ledgerKey(email string) string {
	if email == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(m.Key + email))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// Ledger returns the ledger of an address, for reading. It is empty if there is none.
func (m *Mirror) Ledger(email string) *Ledger {
	if ledger := m.Ledgers[m.ledgerKey(email)]; ledger != nil {
		return ledger
	}
	return new(Ledger)
}

// OpenLedger returns the ledger of an address, for writing, and adds it if there is none.
func (m *Mirror) OpenLedger(email string) *Ledger {
	ledger := m.Ledger(email)
	set(&m.Ledgers, m.ledgerKey(email), ledger)
	return ledger
}

// KeepLedgers keeps the ledgers of the given mailboxes, and forgets all others.
func (m *Mirror) KeepLedgers(of []*Mailbox) {
	maps.DeleteFunc(m.Ledgers, func(key string, _ *Ledger) bool {
		return !slices.ContainsFunc(of, func(box *Mailbox) bool { return m.ledgerKey(box.Email) == key })
	})
}

// ExpectMove notes a change of the record's address that is about to be sent.
func (m *Mirror) ExpectMove(email string, now time.Time) {
	m.PendingMoves = last(append(m.PendingMoves, PendingMove{Email: email, Until: now.Add(WriteWindow)}), MostFormer)
}

// SettleMove forgets the last change to an address, and reports whether one was pending at a time.
func (m *Mirror) SettleMove(email string, at time.Time) bool {
	for i, move := range slices.Backward(m.PendingMoves) {
		if SameAddress(move.Email, email) {
			m.PendingMoves = slices.Delete(m.PendingMoves, i, i+1)
			return at.Sub(move.Until) < pendingKept
		}
	}
	return false
}

// setClock learns how HubSpot's clock stands from its timestamp on a write, which
// landed between two times of ours.
func (m *Mirror) setClock(stamp, sent, answered time.Time) {
	switch {
	case stamp.After(answered):
		m.ClockAhead = stamp.Sub(answered)
	case stamp.Before(sent):
		m.ClockAhead = stamp.Sub(sent)
	default:
		m.ClockAhead = 0
	}
}

// ourTime is a timestamp of HubSpot's by our clock, as far as we know how they differ.
func (m *Mirror) ourTime(stamp time.Time) time.Time { return stamp.Add(-m.ClockAhead).UTC() }

// Follow notes that the person now has this record in HubSpot.
func (m *Mirror) Follow(record string, now time.Time) {
	if m.Record != record {
		m.markListsUncertain(now)
		m.SeeObstacles(Obstacles{}, now)
	}
	m.Record, m.Deleted = record, false
}

// Abandon notes that the person has moved away from a record, which has an address.
func (m *Mirror) Abandon(record, email string) {
	m.OpenLedger(email).Abandoned = true
	if !slices.Contains(m.Abandoned, record) {
		m.Abandoned = last(append(m.Abandoned, record), MostFormer)
	}
}

// MarkDeleted notes that the record has gone. Its id stays: a privacy deletion may follow, and names nothing else.
func (m *Mirror) MarkDeleted(now time.Time) {
	m.markListsUncertain(now)
	m.Deleted = true
}

// markListsUncertain is for a record that was merged or may be restored: it may be in any
// list that we put the old one in.
func (m *Mirror) markListsUncertain(now time.Time) {
	for list, member := range m.Lists {
		if member {
			m.MarkListUncertain(list, now)
		}
	}
	m.Lists = nil
}

// MayBeIn reports whether we may have put the record in a list.
func (m *Mirror) MayBeIn(list config.ID) bool { return m.Lists[list] || !m.Unsure[list].IsZero() }

// Listed notes a change of membership that was sent at a time, and has landed. The
// membership is then certain again, unless an earlier change may still overtake it.
func (m *Mirror) Listed(list config.ID, member bool, sent time.Time) {
	set(&m.Lists, list, member)
	if !m.Unsure[list].After(sent) {
		delete(m.Unsure, list)
	}
}

// MayHaveListed notes a change of membership that failed for now, and may have landed, or may yet by the given time.
// A removal leaves an entry in Lists, so that this contact puts the record back if a peer turns out to want the list.
func (m *Mirror) MayHaveListed(list config.ID, member bool, by time.Time) {
	m.MarkListUncertain(list, by)
	if _, known := m.Lists[list]; !known && !member {
		set(&m.Lists, list, false)
	}
}

// LateUntil is the time by which the statuses and memberships whose result is not known will have landed,
// or zero if there are none.
func (m *Mirror) LateUntil() time.Time {
	times := slices.AppendSeq([]time.Time{{}}, maps.Values(m.Unsure))
	for _, ledger := range m.Ledgers {
		for _, write := range ledger.Pending {
			times = append(times, write.Until)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// MarkListUncertain notes a change of membership that may have landed, or may yet by the given time.
func (m *Mirror) MarkListUncertain(list config.ID, by time.Time) {
	if by.After(m.Unsure[list]) {
		set(&m.Unsure, list, by)
	}
}
