package lookup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/consent"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/wording"
)

// Person is all that is known of one contact.
type Person struct {
	Key             string   `json:"key"`
	Email           string   `json:"email"`
	FormerAddresses []string `json:"former_addresses,omitempty"`
	SameRecord      []string `json:"same_record,omitempty" doc:"The keys of other contacts that are the same person, such as those that share this one's record in HubSpot"`

	Desired DesiredState `json:"desired"`
	Synced  SyncedState  `json:"synced"`
	Reasons []Reason     `json:"reasons" doc:"Why this person would not get mail. Empty if nothing stands in the way"`

	Timeline    []Moment       `json:"timeline" doc:"The requests, with decisions made in HubSpot, moves, merges, bounces, pauses and failures, newest first"`
	History     []HistoryEntry `json:"history" doc:"What was asked for, with its consent evidence, newest first"`
	Held        []HistoryEntry `json:"held,omitempty" doc:"Sign-ups under this address that came in a surge, and have not been acted on"`
	MoreHistory bool           `json:"more_history,omitempty" doc:"Set if there are older entries, which the export has"`
}

// DesiredState is what the person wants.
type DesiredState struct {
	Version int64        `json:"version"`
	Brands  []BrandState `json:"brands"`
}

// BrandState is the person's standing with one brand.
type BrandState struct {
	Brand           string            `json:"brand"`
	Name            string            `json:"name"`
	ConfigVersion   int               `json:"config_version"`
	Products        []ProductState    `json:"products"`
	OptedOutOfAllAt time.Time         `json:"opted_out_of_all_at,omitzero" doc:"An opt-out from all email, of the account or of this brand"`
	Analytics       bool              `json:"analytics"`
	Language        wording.Language  `json:"language,omitempty" doc:"The one that a request asked for, if any"`
	FirstTouch      map[string]string `json:"first_touch,omitempty"`
}

// ProductState is the decision that stands on one product.
type ProductState struct {
	Product     string         `json:"product"`
	Status      consent.Choice `json:"status,omitempty" doc:"Left out while no decision stands"`
	DecidedAt   time.Time      `json:"decided_at,omitzero"`
	Reason      consent.Reason `json:"reason,omitempty" enum:"opted_in,opted_out,opted_out_of_type,opted_out_of_all,held_back"`
	Source      string         `json:"source,omitempty"`
	EvidenceID  string         `json:"evidence_id,omitempty"`
	Unconfirmed bool           `json:"unconfirmed,omitempty" doc:"A sign-up waits for the person to confirm it by mail"`
	Dropped     bool           `json:"dropped,omitempty" doc:"The config no longer has the product"`
}

// SyncedState is what was last seen or put in HubSpot.
type SyncedState struct {
	RecordID string       `json:"record_id,omitempty"`
	Email    string       `json:"email,omitempty"`
	Deleted  bool         `json:"deleted,omitempty"`
	SyncedAt time.Time    `json:"synced_at,omitzero"`
	Types    []SyncedType `json:"subscription_types"`
	Lists    []config.ID  `json:"lists" doc:"The lists that Spokesync has added the contact to"`
	// MarketingContact comes from a live read, and is nil if HubSpot did not say.
	MarketingContact *bool `json:"marketing_contact,omitempty"`
}

// SyncedType is the status that HubSpot had for one subscription type.
type SyncedType struct {
	ID     config.ID      `json:"id"`
	Status consent.Choice `json:"status"`
	SeenAt time.Time      `json:"seen_at"`
}

// HistoryEntry is one submission, and what became of its event.
type HistoryEntry struct {
	EventID     string                    `json:"event_id"`
	Brand       string                    `json:"brand"`
	Email       string                    `json:"email"`
	Source      consent.Authority         `json:"source"`
	ReceivedAt  time.Time                 `json:"received_at"`
	Choices     map[string]consent.Choice `json:"choices,omitempty"`
	Analytics   *bool                     `json:"analytics,omitempty"`
	Evidence    ConsentEvidence           `json:"consent_evidence"`
	Properties  map[string]string         `json:"properties,omitempty"`
	Attribution map[string]string         `json:"attribution,omitempty"`
	State       event.State               `json:"state" doc:"The state of its event"`
	Rows        []HistoryRow              `json:"sync_events"`
}

// ConsentEvidence is what the person agreed to.
type ConsentEvidence struct {
	ID          string    `json:"id"`
	Text        string    `json:"text,omitempty"`
	Version     string    `json:"version,omitempty"`
	PageURL     string    `json:"page_url,omitempty"`
	At          time.Time `json:"at,omitzero"`
	IP          string    `json:"ip,omitempty" doc:"Where the request came from, if the brand has record_ip"`
	Origin      string    `json:"origin,omitempty" doc:"The source that an imported row named, or operator"`
	ConfirmedAt time.Time `json:"confirmed_at,omitzero" doc:"As an imported row had it"`
	ConfirmIP   string    `json:"confirm_ip,omitempty" doc:"As an imported row had it, if the brand has record_ip"`
}

// HistoryRow is a sync event in brief.
type HistoryRow struct {
	ID          string       `json:"id"`
	Status      event.Status `json:"status"`
	ErrorCode   string       `json:"error_code,omitempty"`
	ErrorDetail string       `json:"error_detail,omitempty"`
	CreatedAt   time.Time    `json:"created_at"`
}

// Stranger is the person behind an address that has no contact.
func Stranger(email string) *Person {
	return &Person{
		Email: email, Desired: DesiredState{Brands: []BrandState{}}, Synced: SyncedState{Types: []SyncedType{}, Lists: []config.ID{}},
		Reasons: []Reason{}, Timeline: []Moment{}, History: []HistoryEntry{},
	}
}

func (f *findings) person() *Person {
	p := &Person{
		Key: f.Key, Email: f.Email, Desired: f.desiredState(), Synced: f.syncedState(), Reasons: f.reasons(), Timeline: f.timeline(),
		History: f.history, MoreHistory: f.more, Held: slicex.Map(f.held, HeldEntry),
		SameRecord: slicex.Map(f.merged, func(other *contact.Known) string { return other.Key }),
	}
	for _, m := range f.moves {
		if m.Email != f.Email {
			p.FormerAddresses = append(p.FormerAddresses, m.Email)
		}
	}
	return p
}

// brands lists the person's brands that are within the limit.
func (f *findings) brands() []string { return slicex.Filter(f.BrandIDs(), f.conn.Limit.Allows) }

// productsShown leaves out the dropped products that the person never had.
func (f *findings) productsShown(brand string) []*catalog.Product {
	return slicex.Filter(f.Products(brand), func(product *catalog.Product) bool { return !product.Dropped || f.HasHad(product) })
}

func (f *findings) desiredState() DesiredState {
	desired := DesiredState{Version: f.Version, Brands: []BrandState{}}
	if f.conn.Limit.IsSet() {
		desired.Version = int64(len(f.submissions)) // the contact's own counts the other brands' too
	}
	for _, id := range f.brands() {
		membership := f.Brands[id]
		optOut, _ := f.OptOutOfAll(id)
		desired.Brands = append(desired.Brands, BrandState{
			Brand: id, Name: cmp.Or(f.Catalog.Brand(id).Name, id), ConfigVersion: membership.ConfigVersion,
			OptedOutOfAllAt: optOut.At, Analytics: membership.Analytics, Language: membership.Language, FirstTouch: membership.Touch,
			Products: slicex.Map(f.productsShown(id), f.productState),
		})
	}
	return desired
}

func (f *findings) productState(product *catalog.Product) ProductState {
	state := f.Product(product)
	shown := ProductState{Product: product.Name, Status: state.Choice, Reason: state.Reason, Unconfirmed: f.IsUnconfirmed(product), Dropped: product.Dropped}
	if state.Choice != "" {
		shown.DecidedAt, shown.Source, shown.EvidenceID = state.By.At, f.sourceOf(state.By), state.By.Evidence
	}
	return shown
}

func (f *findings) syncedState() SyncedState {
	m, types := f.Mirror, f.Mirror.Ledger(f.Email).Types
	synced := SyncedState{RecordID: m.Record, Deleted: f.deleted, SyncedAt: m.SyncedAt, MarketingContact: f.marketing, Types: []SyncedType{}, Lists: []config.ID{}}
	if !f.conn.Limit.IsSet() || m.Email == f.Email || f.moveFrom(m.Email) != nil {
		synced.Email = m.Email
	}
	for _, id := range slices.Sorted(maps.Keys(types)) {
		if f.isShown(func(product *catalog.Product) bool { return slices.Contains(product.AllTypes(), id) }) {
			synced.Types = append(synced.Types, SyncedType{ID: id, Status: types[id].Status, SeenAt: types[id].At})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(m.Lists)) {
		has := func(product *catalog.Product) bool {
			return slices.Contains(slices.Concat(product.AllSegments, product.HistorySegments), id)
		}
		if m.Lists[id] && f.isShown(has) {
			synced.Lists = append(synced.Lists, id)
		}
	}
	return synced
}

// isShown reports whether a type or a list may be shown. Under a limit, a product of the person's brands within it must have it.
func (f *findings) isShown(has func(*catalog.Product) bool) bool {
	return !f.conn.Limit.IsSet() || slices.ContainsFunc(f.brands(), func(brand string) bool { return slices.ContainsFunc(f.Products(brand), has) })
}

func historyEntry(s *subscription.Submission) HistoryEntry {
	e := s.Evidence
	return HistoryEntry{
		EventID: s.EventID, Brand: s.Brand, Email: s.Email, Source: s.Source, ReceivedAt: s.ReceivedAt,
		Choices: s.Choices, Analytics: s.Analytics, Properties: s.Properties, Attribution: s.Attribution,
		Evidence: ConsentEvidence{
			ID: s.EvidenceID(), Text: e.Text, Version: e.Version, PageURL: e.PageURL, At: e.At, IP: subscription.IPText(e.IP),
			Origin: e.Origin, ConfirmedAt: e.ConfirmedAt, ConfirmIP: subscription.IPText(e.ConfirmIP),
		},
		// Only a synced event expires.
		State: event.Synced, Rows: []HistoryRow{},
	}
}

// HeldEntry is the entry of a sign-up that is held.
func HeldEntry(s *subscription.Submission) HistoryEntry {
	entry := historyEntry(s)
	entry.State = event.Accepted
	return entry
}

func historyRow(r *event.Row) HistoryRow {
	return HistoryRow{ID: r.ID, Status: r.Status, ErrorCode: r.ErrorCode, ErrorDetail: r.ErrorDetail, CreatedAt: r.CreatedAt}
}
