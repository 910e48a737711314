package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/platform/slicex"
)

const (
	userDefined = "USER_DEFINED"
	primaryName = "Primary"
)

// primaryLabel has the type id that marks a primary company.
var primaryLabel = map[[2]*objectType]int{
	{contacts, companies}: 1, {companies, contacts}: 2, {deals, companies}: 5,
	{companies, deals}: 6, {tickets, companies}: 26, {companies, tickets}: 25,
}

// customLabel is a label that the account has defined, in one direction.
type customLabel struct{ From, To, Name string }

type wireLabel struct {
	Category string  `json:"category"`
	ID       int     `json:"typeId"`
	Label    *string `json:"label"`
}

// labelsBetween lists the labels that a link can have, without the unlabelled type.
func (s *Sandbox) labelsBetween(from, to *objectType) (labels []associationType) {
	if id, ok := primaryLabel[[2]*objectType{from, to}]; ok {
		labels = append(labels, associationType{hubSpotDefined, id})
	}
	for _, id := range slices.Sorted(maps.Keys(s.labels.rows)) {
		if l := s.labels.rows[id]; l.From == from.name && l.To == to.name {
			labels = append(labels, associationType{userDefined, id})
		}
	}
	return labels
}

func (s *Sandbox) labelName(t associationType) string {
	if t.Category == hubSpotDefined {
		return primaryName
	}
	return s.labels.rows[t.ID].Name
}

// showLabels lists labels as HubSpot does, with the unlabelled type among them.
func (s *Sandbox) showLabels(c *call, labels []associationType) []wireLabel {
	shown := slicex.Map(labels, func(t associationType) wireLabel { return wireLabel{t.Category, t.ID, new(s.labelName(t))} })
	return append(shown, wireLabel{Category: hubSpotDefined, ID: c.plainType().ID})
}

func (s *Sandbox) listLabels(c *call) reply {
	return resultsReply(s.showLabels(c, s.labelsBetween(c.object, c.to)))
}

// withPrimary marks a record's first company as its primary one, as HubSpot does unasked.
func (s *Sandbox) withPrimary(from, to *record, labels []associationType) []associationType {
	id, possible := primaryLabel[[2]*objectType{from.objectType(), companies}]
	if others, _ := s.linkedTo(from, companies, 0, 1); possible && to.Type == companies.name && len(others) == 0 {
		if primary := (associationType{hubSpotDefined, id}); !slices.Contains(labels, primary) {
			return append(slices.Clone(labels), primary)
		}
	}
	return labels
}

// demoteOthers takes Primary off a record's other companies if these labels give it to one.
func (s *Sandbox) demoteOthers(from, to *record, labels []associationType) {
	primary := associationType{hubSpotDefined, primaryLabel[[2]*objectType{from.objectType(), companies}]}
	if to.Type != companies.name || !slices.Contains(labels, primary) {
		return
	}
	others, _ := s.linkedTo(from, companies, 0, associationPage)
	for _, other := range others {
		if l := (link{from.ID, other.ID}); other.ID != to.ID && slices.Contains(s.links.rows[l], primary) {
			s.setLink(l, slices.DeleteFunc(slices.Clone(s.links.rows[l]), func(t associationType) bool { return t == primary }))
		}
	}
}

// DefineLabel adds a label for links from one object type to another, unless it is there.
func (s *Sandbox) DefineLabel(fromType, toType, name string) error {
	s.lock()
	defer s.unlock()
	from, fromErr := s.knownType(fromType)
	to, toErr := s.knownType(toType)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	if _, defined := s.labelNamed(from, to, name); !defined {
		s.labels.put(int(s.next("labels")), customLabel{from.name, to.name, name})
	}
	return nil
}

func (s *Sandbox) labelNamed(from, to *objectType, name string) (associationType, bool) {
	for _, t := range s.labelsBetween(from, to) {
		if strings.EqualFold(s.labelName(t), name) {
			return t, true
		}
	}
	return associationType{}, false
}

// Link links two records as a person does, and adds labels to their link.
func (s *Sandbox) Link(fromIDOrEmail, toIDOrEmail string, labels ...string) error {
	return s.withRecord(fromIDOrEmail, func(from *record) error {
		to := s.named(toIDOrEmail)
		if to == nil {
			return fmt.Errorf("the record to link to is %w", ErrNotFound)
		}
		types := orEmpty(slices.Clone(s.links.rows[link{from.ID, to.ID}]))
		for _, name := range labels {
			t, defined := s.labelNamed(from.objectType(), to.objectType(), name)
			if !defined {
				return fmt.Errorf("label %q is %w", name, ErrNotFound)
			}
			if !slices.Contains(types, t) {
				types = append(types, t)
			}
		}
		s.relink(from, to, types, byPerson)
		return nil
	})
}

// LinkLabels returns the labels of two records' link, in alphabetical order, and whether they are linked.
func (s *Sandbox) LinkLabels(fromIDOrEmail, toIDOrEmail string) (labels []string, linked bool) {
	s.lock()
	defer s.unlock()
	from, to := s.named(fromIDOrEmail), s.named(toIDOrEmail)
	if from == nil || to == nil {
		return nil, false
	}
	types, linked := s.links.rows[link{from.ID, to.ID}]
	return slices.Sorted(slices.Values(slicex.Map(types, s.labelName))), linked
}
