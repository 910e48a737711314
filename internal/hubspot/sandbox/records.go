package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/btree"
)

// firstRecordID is past 32 bits, as real ids are.
const firstRecordID = 100_000_000_000

type record struct {
	ID               int64
	Type             string
	Values           map[string]string
	Changes          map[string]change `json:",omitempty"`
	Created, Updated time.Time

	optOuts    []string // the opt-out properties that are true
	searchable *record  // what search sees while it lags; nil for a new record
}

// uniqueValue is something that only one record may hold. Secondary addresses
// count as values of email.
type uniqueValue struct{ objectType, property, value string }

// actor is who makes a change.
type actor string

const (
	byAPI    actor = "INTEGRATION"
	byPerson actor = "CRM_UI"
	byForm   actor = "FORM"
)

func (r *record) objectType() *objectType { return typeOf(r.Type) }

func (r *record) value(name string) string {
	switch name {
	case idProperty:
		return formatID(r.ID)
	case createdProperty:
		return formatTime(r.Created)
	case r.objectType().modified:
		return formatTime(r.Updated)
	}
	if slices.Contains(r.optOuts, name) {
		return "true"
	}
	return r.Values[name]
}

func (s *Sandbox) uniqueValues(t *objectType, values map[string]string) []uniqueValue {
	var unique []uniqueValue
	for name, value := range values {
		if t == contacts && (name == emailProperty || name == secondaryProperty) {
			for _, address := range split(value, ";") {
				unique = append(unique, uniqueValue{t.name, emailProperty, address})
			}
		} else if p, _ := s.property(t, name); p.Unique && value != "" {
			unique = append(unique, uniqueValue{t.name, name, value})
		}
	}
	slices.SortFunc(unique, func(a, b uniqueValue) int {
		return cmp.Or(strings.Compare(a.property, b.property), strings.Compare(a.value, b.value))
	})
	return unique
}

func (s *Sandbox) claimValues(r *record) {
	for _, u := range s.uniqueValues(r.objectType(), r.Values) {
		s.owners[u] = r
	}
}

func (s *Sandbox) releaseValues(r *record) {
	for _, u := range s.uniqueValues(r.objectType(), r.Values) {
		delete(s.owners, u)
	}
}

// recordKey names a record by its id or by a unique property.
type recordKey struct {
	ID       string `json:"id"`
	Property string `json:"idProperty"`
}

func (k recordKey) byID() bool { return k.Property == "" || k.Property == idProperty }

// canonical makes two spellings of one key equal.
func (k recordKey) canonical() recordKey {
	if k.byID() {
		k.Property = ""
	} else if k.Property == emailProperty {
		k.ID = strings.ToLower(k.ID)
	}
	return k
}

func (s *Sandbox) checkKeyProperty(t *objectType, k recordKey) *failure {
	if p, _ := s.property(t, k.Property); k.byID() || p.Unique || t == contacts && k.Property == emailProperty {
		return nil
	}
	return invalid("Unable to identify %s by the non-unique or unknown property %s", t.name, k.Property).with("propertyName", k.Property)
}

// find returns the record, or the one that it was merged into, or nil.
func (s *Sandbox) find(t *objectType, k recordKey) *record {
	if !k.byID() {
		return s.owners[uniqueValue{t.name, k.Property, k.canonical().ID}]
	}
	if r := s.byID(k.ID); r != nil && r.Type == t.name {
		return r
	}
	return nil
}

// byID follows merges, and finds a record of any type.
func (s *Sandbox) byID(text string) *record {
	id := parseID(text)
	for s.forwards.has(id) {
		id = s.forwards.rows[id]
	}
	return s.records.rows[id]
}

func (s *Sandbox) findToWrite(t *objectType, k recordKey) *record {
	if s.opts.Readings.OldIDsNotForwarded && k.byID() && s.forwards.has(parseID(k.ID)) {
		return nil
	}
	return s.find(t, k)
}

func (s *Sandbox) findContact(address string) *record {
	return s.find(contacts, recordKey{address, emailProperty})
}

// write is a change that has been checked and will not fail.
type write struct {
	record *record
	isNew  bool
	values map[string]string
}

// claims holds the unique values that earlier rows of a batch are about to take.
type claims map[uniqueValue]*record

// plan checks a change to r, or the creation of a record if r is nil.
func (s *Sandbox) plan(t *objectType, r *record, input map[string]string, by actor, taken claims) (write, *failure) {
	values, f := s.parseValues(t, input)
	if f != nil {
		return write{}, f
	}
	w := write{record: r, isNew: r == nil, values: values}
	if w.isNew && by == byAPI {
		if f := s.checkRequired(t, values); f != nil {
			return write{}, f
		}
	}
	unique := s.uniqueValues(t, values)
	for _, u := range unique {
		if f := s.checkFree(u, w, cmp.Or(s.owners[u], taken[u]), by); f != nil {
			return write{}, f
		}
	}
	if w.isNew {
		w.record = s.newRecord(t)
	}
	for _, u := range unique {
		taken[u] = w.record
	}
	return w, nil
}

func (s *Sandbox) newRecord(t *objectType) *record {
	return &record{ID: firstRecordID + s.next("records"), Type: t.name, Values: map[string]string{}, Created: s.stamp(), Updated: s.stamp()}
}

func (s *Sandbox) checkRequired(t *objectType, values map[string]string) *failure {
	var problems []*problem
	for _, name := range s.required.rows[t.name] {
		if values[name] == "" {
			problems = append(problems, Property{Name: name}.problem("MISSING_REQUIRED_PROPERTY", "%q is required to create a %s.", name, t.singular))
		}
	}
	if problems != nil {
		return invalidValues(problems)
	}
	return nil
}

func (s *Sandbox) checkFree(u uniqueValue, w write, owner *record, by actor) *failure {
	isAddress := u.objectType == contacts.name && u.property == emailProperty
	switch {
	case isAddress && by != byForm && s.erased.has(u.value):
		return invalid("A contact with the address %s was permanently deleted and cannot be added again.", u.value)
	case owner == nil, owner == w.record:
		return nil
	case isAddress && w.isNew:
		return conflict("Contact already exists. Existing ID: %d", owner.ID)
	}
	return invalid("Cannot set PropertyValueCoordinates{portalId=%d, objectTypeId=%s, propertyName=%s, value=%s}. %d already has that value.",
		s.opts.PortalID, owner.objectType().id, u.property, u.value, owner.ID)
}

func (s *Sandbox) apply(w write, by actor) {
	r, t := w.record, w.record.objectType()
	values := maps.Clone(r.Values)
	if w.isNew {
		s.notify(r, "creation", by, notification{ChangeFlag: "CREATED"})
		if t == contacts {
			values[marketingProperty] = strconv.FormatBool(s.opts.MarketingContacts)
			values["hs_analytics_source"] = "OFFLINE"
		}
	}
	for name, value := range w.values {
		p, _ := s.property(t, name)
		values[name] = s.combine(p, values[name], value)
	}
	tidy(values)
	if !w.isNew && maps.Equal(values, r.Values) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(w.values)) {
		if values[name] != r.Values[name] {
			s.noteChange(r, name, by)
			s.notifyProperty(r, name, values[name], by)
		}
	}
	s.store(r, values)
}

// tidy drops empty values, and the primary address from among the secondary ones.
func tidy(values map[string]string) {
	others := slices.DeleteFunc(split(values[secondaryProperty], ";"), func(a string) bool { return a == values[emailProperty] })
	values[secondaryProperty] = strings.Join(others, ";")
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
}

// store gives a new or existing record its values.
func (s *Sandbox) store(r *record, values map[string]string) {
	if s.opts.SearchLag > 0 && s.now.Sub(r.Updated) >= s.opts.SearchLag {
		r.showInSearch()
	}
	s.releaseValues(r)
	r.Values, r.Updated, r.optOuts = values, s.stamp(), s.optOutsAt(values[emailProperty])
	s.claimValues(r)
	s.records.put(r.ID, r)
	s.ids.of(r.Type).Insert(r.ID)
}

// writeOne changes r, or creates a record if r is nil.
func (s *Sandbox) writeOne(t *objectType, r *record, input map[string]string, by actor) (write, *failure) {
	w, f := s.plan(t, r, input, by, claims{})
	if f == nil {
		s.apply(w, by)
	}
	return w, f
}

// walk returns up to limit records that keep accepts, from the id after on, and
// the id that begins the next page, or 0. A negative limit returns them all.
func (s *Sandbox) walk(t *objectType, after, limit int64, keep func(*record) bool) (found []*record, next int64) {
	return s.walkSet(s.ids.of(t.name), after, limit, keep)
}

func (s *Sandbox) walkSet(ids *btree.Set[int64], after, limit int64, keep func(*record) bool) (found []*record, next int64) {
	ids.Ascend(after, func(id int64) bool {
		if r := s.records.rows[id]; keep == nil || keep(r) {
			if int64(len(found)) == limit {
				next = id
				return false
			}
			found = append(found, r)
		}
		return true
	})
	return found, next
}

// Index has search show a record as it is now, without waiting for its lag.
func (s *Sandbox) Index(idOrEmail string) error {
	return s.withRecord(idOrEmail, func(r *record) error {
		r.showInSearch()
		return nil
	})
}

func (r *record) showInSearch() {
	r.searchable = &record{ID: r.ID, Type: r.Type, Values: r.Values, Created: r.Created, Updated: r.Updated, optOuts: r.optOuts}
}
