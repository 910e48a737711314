package sandbox

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
)

const maxObjectBatch = 100

type objectRow struct {
	recordKey
	Properties   map[string]string `json:"properties"`
	TraceID      string            `json:"objectWriteTraceId"`
	Associations []json.RawMessage `json:"associations"`
}

type batchMode int

const (
	creating batchMode = iota
	updating
	upserting
)

func (s *Sandbox) batchCreate(c *call, in inputs[objectRow]) reply {
	for _, row := range in.Inputs {
		if f := s.checkDeclared("associations", row.Associations != nil); f != nil {
			return f.reply()
		}
	}
	return s.batchWrite(c.object, in, creating)
}

func (s *Sandbox) batchUpdate(c *call, in inputs[objectRow]) reply {
	return s.batchWrite(c.object, in, updating)
}

func (s *Sandbox) batchUpsert(c *call, in inputs[objectRow]) reply {
	return s.batchWrite(c.object, in, upserting)
}

// batchWrite checks every row before it writes one, since a bad row may fail them all.
func (s *Sandbox) batchWrite(t *objectType, in inputs[objectRow], mode batchMode) reply {
	if f := cmp.Or(in.check(maxObjectBatch), s.checkRowKeys(t, in.Inputs, mode)); f != nil {
		return f.reply()
	}
	traced := !s.opts.Readings.TraceIDsIgnored && uniquelyTraced(in.Inputs)
	var (
		planned  []write
		keys     []recordKey
		failures []*failure
		taken    = claims{}
	)
	for _, row := range in.Inputs {
		w, f := s.planRow(t, row, mode, taken)
		switch {
		case f == nil:
			planned, keys = append(planned, w), append(keys, row.recordKey)
		case traced && (f.httpStatus != http.StatusConflict || !s.opts.Readings.ConflictFailsBatch):
			failures = append(failures, f.with("objectWriteTraceId", row.TraceID))
		case f.httpStatus == http.StatusNotFound:
			failures = append(failures, f)
		default:
			return f.reply()
		}
	}

	results := make([]wireObject, len(planned))
	for i, w := range planned {
		s.apply(w, byAPI)
		results[i] = s.showWritten(w, keys[i])
		if mode == upserting {
			results[i].New = &w.isNew
		}
	}
	if mode == creating {
		return batchReply(s, http.StatusCreated, results, failures)
	}
	return batchReply(s, http.StatusOK, results, failures)
}

func (s *Sandbox) planRow(t *objectType, row objectRow, mode batchMode, taken claims) (write, *failure) {
	if mode == creating {
		return s.plan(t, nil, row.Properties, byAPI, taken)
	}
	if r := s.findToWrite(t, row.recordKey); r != nil {
		return s.plan(t, r, row.Properties, byAPI, taken)
	}
	if mode == updating || row.byID() {
		return write{}, missingRecords(t, row.ID)
	}
	values := map[string]string{row.Property: row.ID}
	maps.Copy(values, row.Properties)
	return s.plan(t, nil, values, byAPI, taken)
}

func uniquelyTraced(rows []objectRow) bool {
	seen := map[string]bool{"": true}
	for _, row := range rows {
		if seen[row.TraceID] {
			return false
		}
		seen[row.TraceID] = true
	}
	return true
}

func (s *Sandbox) checkRowKeys(t *objectType, rows []objectRow, mode batchMode) *failure {
	if mode == creating {
		return nil
	}
	keys := make([]recordKey, len(rows))
	for i, row := range rows {
		keys[i] = row.recordKey
	}
	if f := s.checkKeys(t, keys); f != nil || s.opts.Readings.TwoAddressesAccepted {
		return f
	}
	for i, key := range keys {
		if r := s.findToWrite(t, key); r != nil {
			keys[i] = recordKey{ID: formatID(r.ID)}
		}
	}
	return s.checkKeys(t, keys)
}

// checkKeys refuses keys that cannot name a record, or that repeat.
func (s *Sandbox) checkKeys(t *objectType, keys []recordKey) *failure {
	seen := map[recordKey]int{}
	var repeated []string
	for _, key := range keys {
		if key.ID == "" {
			return invalid("Invalid input JSON: some of the required fields were not set: [id]")
		}
		if f := s.checkKeyProperty(t, key); f != nil {
			return f
		}
		key = key.canonical()
		seen[key]++
		if seen[key] == 2 {
			repeated = append(repeated, key.ID)
		}
	}
	if repeated != nil {
		return invalid("Duplicate IDs found in batch input: %v. IDs must be unique", repeated).with("ids", repeated...)
	}
	return nil
}

type readRequest struct {
	inputs[recordKey]
	IDProperty  string   `json:"idProperty"`
	Properties  []string `json:"properties"`
	WithHistory []string `json:"propertiesWithHistory"`
}

// checkRead gives each row the request's idProperty: a row's own is ignored here.
func (s *Sandbox) checkRead(t *objectType, in readRequest) *failure {
	for i := range in.Inputs {
		in.Inputs[i].Property = in.IDProperty
	}
	most := maxObjectBatch
	if len(in.WithHistory) > 0 {
		most = maxHistoryBatch
	}
	return cmp.Or(in.check(most), s.checkKeys(t, in.Inputs))
}

func (s *Sandbox) batchRead(c *call, in readRequest) reply {
	if f := cmp.Or(s.checkDeclared("propertiesWithHistory", in.WithHistory != nil), s.checkRead(c.object, in)); f != nil {
		return f.reply()
	}
	var found []*record
	var missing []string
	for _, key := range in.Inputs {
		if r := s.find(c.object, key); r == nil {
			missing = append(missing, key.ID)
		} else if !slices.Contains(found, r) {
			found = append(found, r)
		}
	}
	var failures []*failure
	if missing != nil {
		failures = append(failures, missingRecords(c.object, missing...))
	}
	results := s.showAll(found, in.Properties)
	for i, r := range found {
		results[i].History = s.showHistory(r, in.WithHistory)
	}
	return batchReply(s, http.StatusOK, results, failures)
}

func (s *Sandbox) batchArchive(c *call, in inputs[recordKey]) reply {
	if f := s.checkRead(c.object, readRequest{inputs: in}); f != nil {
		return f.reply()
	}
	for _, key := range in.Inputs {
		if r := s.findToWrite(c.object, key); r != nil {
			s.archive(r, byAPI)
		}
	}
	return noContent
}
