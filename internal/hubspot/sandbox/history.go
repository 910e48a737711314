package sandbox

import (
	"fmt"
	"maps"
	"time"
)

// maxHistoryBatch is the most records in a read that asks for history.
const maxHistoryBatch = 50

// change is the latest change of a property. HubSpot keeps earlier ones too, which no client here reads.
type change struct {
	At time.Time
	By actor
}

type wireChange struct {
	Value     string `json:"value"`
	Timestamp string `json:"timestamp"`
	Source    actor  `json:"sourceType"`
	SourceID  string `json:"sourceId,omitempty"`
}

func (s *Sandbox) sourceID(by actor) string {
	return map[actor]string{byAPI: formatID(s.opts.AppID), byPerson: "userId:1"}[by]
}

func (s *Sandbox) noteChange(r *record, name string, by actor) {
	if r.Changes == nil {
		r.Changes = map[string]change{}
	}
	r.Changes[name] = change{At: s.stamp(), By: by}
}

// mergedChanges gives each value that survives a merge the history that it had.
func mergedChanges(values map[string]string, primary, secondary *record) map[string]change {
	changes := map[string]change{}
	maps.Copy(changes, secondary.Changes)
	for name, c := range primary.Changes {
		if primary.Values[name] == values[name] {
			changes[name] = c
		}
	}
	return changes
}

func (s *Sandbox) showHistory(r *record, names []string) map[string][]wireChange {
	histories := map[string][]wireChange{}
	for _, name := range names {
		histories[name] = []wireChange{}
		if c, changed := r.Changes[name]; changed {
			histories[name] = []wireChange{{Value: r.Values[name], Timestamp: formatTime(c.At), Source: c.By, SourceID: s.sourceID(c.By)}}
		}
	}
	return histories
}

// Backdate makes a property's history say that a person gave it its value at a time.
func (s *Sandbox) Backdate(idOrEmail, property string, at time.Time) error {
	return s.withRecord(idOrEmail, func(r *record) error {
		if _, defined := s.property(r.objectType(), property); !defined {
			return fmt.Errorf("property %s is %w", property, ErrNotFound)
		}
		s.noteChange(r, property, byPerson)
		r.Changes[property] = change{At: at, By: byPerson}
		s.records.put(r.ID, r)
		return nil
	})
}
