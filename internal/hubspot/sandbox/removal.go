package sandbox

import (
	"maps"
	"strings"
)

// drop takes a record out of the account, its lists and its associations.
func (s *Sandbox) drop(r *record) {
	for id := range s.lists.rows {
		s.leave(id, r.ID)
	}
	for _, other := range s.linked.of(r.ID).Keys() {
		s.setLink(link{r.ID, other}, nil)
	}
	delete(s.linked, r.ID)
	s.releaseValues(r)
	s.records.remove(r.ID)
	s.ids.of(r.Type).Delete(r.ID)
}

func (s *Sandbox) archive(r *record, by actor) {
	s.drop(r)
	s.notify(r, "deletion", by, notification{ChangeFlag: "DELETED"})
}

// erase deletes a contact and blocks its addresses. Their statuses stay.
func (s *Sandbox) erase(r *record, by actor) {
	for _, address := range split(union(r.Values[emailProperty], r.Values[secondaryProperty]), ";") {
		s.erased.put(address, true)
	}
	s.notify(r, "privacyDeletion", by, notification{ChangeFlag: "GDPR_DELETED"})
	s.archive(r, by)
}

// merge joins two records, and returns the survivor.
func (s *Sandbox) merge(primary, secondary *record, by actor) (*record, *failure) {
	if primary == secondary {
		return nil, invalid("Cannot merge %d into itself", primary.ID)
	}
	survivor, gone := primary, []*record{secondary}
	if !s.opts.Readings.MergeKeepsPrimaryID {
		survivor, gone = s.newRecord(primary.objectType()), []*record{primary, secondary}
		survivor.Created = primary.Created
		s.notify(survivor, "creation", by, notification{ChangeFlag: "CREATED"})
	}
	values := s.mergedValues(primary, secondary)
	survivor.Changes = mergedChanges(values, primary, secondary)
	for _, r := range gone {
		values[mergedProperty] = union(values[mergedProperty], r.Values[mergedProperty], formatID(r.ID))
		s.passOn(r, survivor)
		s.drop(r)
		s.forwards.put(r.ID, survivor.ID)
	}
	s.store(survivor, values)
	s.notify(survivor, "merge", by, notification{
		PrimaryObjectID: primary.ID, MergedObjectIDs: []int64{secondary.ID}, NewObjectID: survivor.ID,
		PropertiesMoved: len(secondary.Values),
	})
	return survivor, nil
}

func (s *Sandbox) mergedValues(primary, secondary *record) map[string]string {
	values := maps.Clone(secondary.Values)
	for name, value := range primary.Values {
		switch p, _ := s.property(primary.objectType(), name); {
		case name == brandsProperty, name == secondaryProperty:
			values[name] = union(value, values[name])
		case p.Unique && values[name] != "" && s.opts.Readings.MergeKeepsSecondaryKeys:
			continue // the secondary record's value stays
		default:
			values[name] = value
		}
	}
	if primary.Type == contacts.name {
		values[secondaryProperty] = union(values[secondaryProperty], secondary.Values[emailProperty])
	}
	tidy(values)
	return values
}

// passOn gives the survivor of a merge a record's lists and associations.
func (s *Sandbox) passOn(r, survivor *record) {
	for id := range s.lists.rows {
		if s.memberships.has(membership{id, r.ID}) {
			s.join(id, survivor.ID)
		}
	}
	for _, other := range s.linked.of(r.ID).Keys() {
		if other != survivor.ID {
			s.setLink(link{survivor.ID, other}, s.links.rows[link{r.ID, other}])
		}
	}
}

type mergeRequest struct {
	Primary   string `json:"primaryObjectId"`
	Secondary string `json:"objectIdToMerge"`
}

func (s *Sandbox) mergeObjects(c *call, in mergeRequest) reply {
	primary, secondary := s.find(c.object, recordKey{ID: in.Primary}), s.find(c.object, recordKey{ID: in.Secondary})
	if primary == nil || secondary == nil {
		return missingRecords(c.object, in.Primary, in.Secondary).reply()
	}
	survivor, f := s.merge(primary, secondary, byAPI)
	if f != nil {
		return f.reply()
	}
	return okReply(s.show(survivor, nil))
}

type eraseRequest struct {
	ID       string `json:"objectId"`
	Property string `json:"idProperty"`
}

func (s *Sandbox) eraseObject(c *call, in eraseRequest) reply {
	if c.object != contacts {
		return invalid("Only contacts can be permanently deleted").reply()
	}
	key := recordKey(in)
	if f := s.checkKeyProperty(contacts, key); f != nil {
		return f.reply()
	}
	switch r := s.find(contacts, key); {
	case r != nil:
		s.erase(r, byAPI)
	case key.Property == emailProperty:
		s.erased.put(strings.ToLower(key.ID), true)
	default:
		return missingRecords(contacts, key.ID).reply()
	}
	return noContent
}
