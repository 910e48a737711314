package sandbox

import (
	"fmt"
	"time"
)

// These methods serve the test cases of spokesync config test.

// PutAsOf is a person's write at some other time than now. It edits the record with this id or,
// for an empty id, creates one. It returns the record's id.
func (s *Sandbox) PutAsOf(at time.Time, objectType, id string, properties map[string]string) (string, error) {
	s.lock()
	defer s.unlock()
	t, err := s.knownType(objectType)
	if err != nil {
		return "", err
	}
	existing := s.byID(id)
	if id != "" && existing == nil {
		return "", fmt.Errorf("that record is %w", ErrNotFound)
	}
	s.now = at // until the next lock
	w, f := s.writeOne(t, existing, properties, byPerson)
	if f != nil {
		return "", f.asError()
	}
	return formatID(w.record.ID), nil
}

// IsText reports whether a property holds plain text, which HubSpot keeps as it was written.
func (s *Sandbox) IsText(objectType, name string) bool {
	s.lock()
	defer s.unlock()
	p, _ := s.property(typeOf(objectType), name)
	return p.Type == typeString
}

// PutLink links two records without a label, as a person once did. Nobody is notified.
func (s *Sandbox) PutLink(fromID, toID string) error {
	return s.withRecord(fromID, func(from *record) error {
		to := s.named(toID)
		if to == nil {
			return fmt.Errorf("the record to link to is %w", ErrNotFound)
		}
		s.setLink(link{from.ID, to.ID}, []associationType{})
		return nil
	})
}
