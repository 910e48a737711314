package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

const (
	maxAssociationWrites = 2000
	maxAssociationReads  = 1000
	associationPage      = 500
	hubSpotDefined       = "HUBSPOT_DEFINED"
)

// link is stored in both directions. Its types are the labels that the pair has
// beside the unlabelled one, which every link has.
type link struct{ From, To int64 }

type associationType struct {
	Category string `json:"associationCategory"`
	ID       int    `json:"associationTypeId"`
}

// unlabelled has the type id of a plain association, which depends on its direction.
var unlabelled = map[[2]*objectType]int{
	{contacts, contacts}: 449, {contacts, companies}: 279, {contacts, deals}: 4, {contacts, tickets}: 15,
	{companies, contacts}: 280, {companies, companies}: 450, {companies, deals}: 342, {companies, tickets}: 340,
	{deals, contacts}: 3, {deals, companies}: 341, {deals, deals}: 451, {deals, tickets}: 27,
	{tickets, contacts}: 16, {tickets, companies}: 339, {tickets, deals}: 28, {tickets, tickets}: 452,
	{deals, lineItems}: 19, {lineItems, deals}: 20,
}

// madeUpAssociation is the type id of a plain association that HubSpot numbers for each account.
const madeUpAssociation = 9000

func plainType(from, to *objectType) associationType {
	return associationType{hubSpotDefined, cmp.Or(unlabelled[[2]*objectType{from, to}], madeUpAssociation)}
}

func (c *call) plainType() associationType { return plainType(c.object, c.to) }

// setLink gives a link these labels; nil removes it, in both directions.
func (s *Sandbox) setLink(l link, labels []associationType) {
	back := link{l.To, l.From}
	if labels == nil {
		s.links.remove(l)
		s.links.remove(back)
		s.linked.of(l.From).Delete(l.To)
		s.linked.of(l.To).Delete(l.From)
		return
	}
	s.links.put(l, labels)
	s.links.put(back, orEmpty(s.links.rows[back]))
	s.linked.of(l.From).Insert(l.To)
	s.linked.of(l.To).Insert(l.From)
}

// relink is setLink for the API and for people. It notifies both ends of a link made or removed.
func (s *Sandbox) relink(from, to *record, labels []associationType, by actor) {
	l := link{from.ID, to.ID}
	if labels != nil {
		labels = s.withPrimary(from, to, labels)
		s.demoteOthers(from, to, labels)
	}
	if s.links.has(l) == (labels == nil) {
		for _, ends := range [][2]*record{{from, to}, {to, from}} {
			s.notify(ends[0], "associationChange", by, notification{
				AssociationType: strings.ToUpper(ends[0].objectType().singular + "_TO_" + ends[1].objectType().singular),
				FromObjectID:    ends[0].ID, ToObjectID: ends[1].ID, AssociationRemoved: new(labels == nil), IsPrimary: new(false),
			})
		}
	}
	s.setLink(l, labels)
}

type objectRef struct {
	ID string `json:"id"`
}

type pairRow struct {
	From  objectRef         `json:"from"`
	To    objectRef         `json:"to"`
	Types []associationType `json:"types,omitempty"`
}

// eachPair visits the rows whose two records exist, and returns a failure for each other row.
func (s *Sandbox) eachPair(c *call, rows []pairRow, visit func(row pairRow, from, to *record)) (failures []*failure) {
	for _, row := range rows {
		from, to := s.findToWrite(c.object, recordKey{ID: row.From.ID}), s.findToWrite(c.to, recordKey{ID: row.To.ID})
		switch {
		case from == nil:
			failures = append(failures, missingRecords(c.object, row.From.ID))
		case to == nil:
			failures = append(failures, missingRecords(c.to, row.To.ID))
		default:
			visit(row, from, to)
		}
	}
	return failures
}

func (s *Sandbox) associateDefault(c *call, in inputs[pairRow]) reply {
	if f := in.check(maxAssociationWrites); f != nil {
		return f.reply()
	}
	type result struct {
		pairRow
		Spec associationType `json:"associationSpec"`
	}
	backward := plainType(c.to, c.object)
	var results []result
	failures := s.eachPair(c, in.Inputs, func(row pairRow, from, to *record) {
		s.relink(from, to, orEmpty(s.links.rows[link{from.ID, to.ID}]), byAPI)
		results = append(results, // one for each direction
			result{pairRow{From: row.From, To: row.To}, c.plainType()},
			result{pairRow{From: row.To, To: row.From}, backward})
	})
	return batchReply(s, http.StatusOK, results, failures)
}

func (s *Sandbox) checkAssociationTypes(c *call, rows []pairRow) *failure {
	known := append(s.labelsBetween(c.object, c.to), c.plainType())
	for _, row := range rows {
		if len(row.Types) == 0 {
			return invalid("Invalid input JSON: some of the required fields were not set: [types]")
		}
		for _, t := range row.Types {
			if !slices.Contains(known, t) {
				return invalid("%s %d is not an association from %s to %s", t.Category, t.ID, c.object.name, c.to.name)
			}
		}
	}
	return nil
}

func (s *Sandbox) associateLabelled(c *call, in inputs[pairRow]) reply {
	if f := cmp.Or(in.check(maxAssociationWrites), s.checkAssociationTypes(c, in.Inputs)); f != nil {
		return f.reply()
	}
	type result struct {
		FromType string   `json:"fromObjectTypeId"`
		From     int64    `json:"fromObjectId"`
		ToType   string   `json:"toObjectTypeId"`
		To       int64    `json:"toObjectId"`
		Labels   []string `json:"labels"`
	}
	var results []result
	failures := s.eachPair(c, in.Inputs, func(row pairRow, from, to *record) {
		s.relink(from, to, slices.DeleteFunc(row.Types, func(t associationType) bool { return t == c.plainType() }), byAPI)
		results = append(results, result{c.object.id, from.ID, c.to.id, to.ID, []string{}})
	})
	return batchReply(s, http.StatusCreated, results, failures)
}

type unlinkRow struct {
	From objectRef   `json:"from"`
	To   []objectRef `json:"to"`
}

func (s *Sandbox) archiveAssociations(c *call, in inputs[unlinkRow]) reply {
	if f := in.check(maxObjectBatch); f != nil {
		return f.reply()
	}
	var pairs []pairRow
	for _, row := range in.Inputs {
		for _, to := range row.To {
			pairs = append(pairs, pairRow{From: row.From, To: to})
		}
	}
	s.eachPair(c, pairs, func(_ pairRow, from, to *record) { s.relink(from, to, nil, byAPI) })
	return noContent
}

func (s *Sandbox) archiveLabels(c *call, in inputs[pairRow]) reply {
	if f := cmp.Or(in.check(maxObjectBatch), s.checkAssociationTypes(c, in.Inputs)); f != nil {
		return f.reply()
	}
	s.eachPair(c, in.Inputs, func(row pairRow, from, to *record) {
		labels := s.links.rows[link{from.ID, to.ID}]
		if slices.Contains(row.Types, c.plainType()) {
			labels = nil
		}
		s.relink(from, to, slices.DeleteFunc(slices.Clone(labels), func(t associationType) bool { return slices.Contains(row.Types, t) }), byAPI)
	})
	return noContent
}

type associationQuery struct {
	ID    string `json:"id"`
	After string `json:"after"`
}

type wireAssociations struct {
	From   objectRef         `json:"from"`
	To     []wireAssociation `json:"to"`
	Paging paging            `json:"paging,omitzero"`
}

type wireAssociation struct {
	ID    int64       `json:"toObjectId"`
	Types []wireLabel `json:"associationTypes"`
}

func (s *Sandbox) linkedTo(from *record, t *objectType, after, limit int64) (found []*record, next int64) {
	if from == nil || s.linked[from.ID] == nil {
		return nil, 0
	}
	return s.walkSet(s.linked[from.ID], after, limit, func(r *record) bool { return r.Type == t.name })
}

// readAssociations answers a record without any with an error row.
func (s *Sandbox) readAssociations(c *call, in inputs[associationQuery]) reply {
	if f := in.check(maxAssociationReads); f != nil {
		return f.reply()
	}
	var results []wireAssociations
	var failures []*failure
	for _, row := range in.Inputs {
		from := s.find(c.object, recordKey{ID: row.ID})
		found, next := s.linkedTo(from, c.to, parseID(row.After), associationPage)
		if len(found) == 0 {
			failures = append(failures, notFound("No %s is associated with %s %s.", c.to.singular, c.object.singular, row.ID).with("fromObjectId", row.ID))
			continue
		}
		result := wireAssociations{From: objectRef{row.ID}, Paging: pagingFrom(next)}
		for _, to := range found {
			result.To = append(result.To, wireAssociation{ID: to.ID, Types: s.showLabels(c, s.links.rows[link{from.ID, to.ID}])})
		}
		results = append(results, result)
	}
	return batchReply(s, http.StatusOK, results, failures)
}
