package projection

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/hubspot"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/retry"
)

// findRecords sets each person's record, or leaves it nil if HubSpot has none. It looks them up by
// address, which also finds a secondary one. If that does not give the record in the mirror, it
// reads that one by id, to see what has become of it. It never uses HubSpot's search, which lags
// behind writes.
func (p *projection) findRecords(ctx context.Context, chunk []*person) {
	for _, someone := range chunk {
		someone.recordSoughtAt = now()
	}
	p.findRecordsOfMovers(ctx, chunk)
	people := slicex.Filter(chunk, (*person).active)
	p.readRecords(ctx, people, config.EmailProperty, slicex.Map(people, emailOf))
	p.findBySpelling(ctx, slicex.Filter(people, func(someone *person) bool { return someone.active() && someone.record == nil }))
	p.findByID(ctx, slicex.Filter(people, func(someone *person) bool { return someone.active() && someone.needsReadByID() }))
}

// needsReadByID reports whether the mirror names a record that the person's address did not lead
// to. A mover whose new address has another record is left to settleMove.
func (p *person) needsReadByID() bool {
	if p.mirror.Record == "" {
		return false
	}
	return p.record == nil || p.record.ID != p.mirror.Record && !p.moving
}

// findRecordsOfMovers fills in the mirror of a mover that names no record, so that their record gets
// the new address and no second one is created. It looks by key, in case a pass died just after
// creating the record, and then under their last former address. Another contact's record is not taken.
func (p *projection) findRecordsOfMovers(ctx context.Context, chunk []*person) {
	lacksRecord := func(someone *person) bool { return someone.active() && someone.moving && someone.mirror.Record == "" }
	noteFound := func(movers []*person) {
		for _, someone := range movers {
			if r := someone.record; r != nil && p.mayTake(ctx, someone, r) {
				someone.mirror.Follow(r.ID, now())
				someone.mirror.Email = r.Properties[config.EmailProperty]
			}
			someone.record = nil
		}
	}
	movers := slicex.Filter(chunk, lacksRecord)
	p.readRecords(ctx, movers, p.pass.Config.HubSpot.KeyProperty(), slicex.Map(movers, keyOf))
	noteFound(movers)

	movers = slicex.Filter(chunk, func(someone *person) bool {
		return lacksRecord(someone) && someone.lastFormerAddress() != "" && !someone.mirror.Deleted
	})
	p.readRecords(ctx, movers, config.EmailProperty, slicex.Map(movers, (*person).lastFormerAddress))
	noteFound(movers)
}

// mayTake reports whether a record is no other contact's. Where it has another system's key, only their mirrors can tell.
func (p *projection) mayTake(ctx context.Context, someone *person, record *hubspot.Object) bool {
	if key := p.keyOn(record); !isForeign(key) {
		return key == "" || key == someone.key
	}
	others, err := p.book.OnRecord(ctx, record.ID)
	someone.fail(err)
	return err == nil && len(others) == 0
}

// lastFormerAddress returns the newest of the person's former addresses that has no new owner, or "".
func (p *person) lastFormerAddress() string {
	for _, box := range slices.Backward(p.mailboxes) {
		if _, former := p.FormerAddress(box.Email); former && box.Role == subscription.Other {
			return box.Email
		}
	}
	return ""
}

// keyOn returns the contact key that a record carries, or "".
func (p *projection) keyOn(record *hubspot.Object) string {
	return record.Properties[p.pass.Config.HubSpot.KeyProperty()]
}

// isForeign reports whether a record's key is another system's.
func isForeign(key string) bool { return key != "" && !strings.HasPrefix(key, contact.KeyPrefix) }

// hashKey gives another system's key, which may be of any length, a short fixed form.
func hashKey(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:12])
}

// findByID reads the record that each person's mirror names, and chooses between that and the one
// that their address led to.
func (p *projection) findByID(ctx context.Context, people []*person) {
	byAddress := map[*person]*hubspot.Object{}
	for _, someone := range people {
		byAddress[someone] = someone.record
		someone.record = nil
	}
	p.readRecords(ctx, people, "", slicex.Map(people, func(someone *person) string { return someone.mirror.Record }))
	forEachActive(people, func(someone *person) error { return p.chooseRecord(ctx, someone, byAddress[someone]) })
}

// chooseRecord decides which record is the person's: the one read by id, which is in
// someone.record and stays there unless a case replaces it, or the one under their address. Either
// may be nil. If the first is still theirs, it wins over one that has appeared under their address
// since HubSpot moved it.
func (p *projection) chooseRecord(ctx context.Context, someone *person, byAddress *hubspot.Object) error {
	m, byID := someone.mirror, someone.record
	hasOwnKey := byID != nil && (p.keyOn(byID) == someone.key || hashKey(p.keyOn(byID)) == m.ForeignKey)
	isOwn := hasOwnKey || byID != nil && byID.Properties[config.EmailProperty] == m.Email
	hasPeersKey := byID != nil && slices.Contains(someone.Peers, p.keyOn(byID))
	switch {
	case byAddress != nil && byID != nil && byAddress.ID == byID.ID:
		// The old id leads to a record with another id, so HubSpot has merged the two.
		someone.record = byAddress
		return p.followMerge(ctx, someone)
	case byAddress != nil && !isOwn:
		// The old record has gone, or is somebody else's.
		someone.record = byAddress
	case byID == nil:
		m.MarkDeleted(now())
	case isOwn && !someone.moving:
		someone.movedInHubSpot = true
		return p.queueFollow(ctx, someone)
	case hasPeersKey && someone.moving:
		// The record stays with the peer whose address HubSpot mails, and the mover gets one of their own.
		someone.record, m.Record = nil, ""
	case hasPeersKey:
		return p.followPeersRecord(ctx, someone)
	case !isOwn:
		// In another HubSpot account, or a restored one, the same id is somebody else's.
		someone.record, m.Record = nil, ""
		m.MarkDeleted(now())
	}
	return nil
}

// findBySpelling looks for a record under the other spelling of an address whose domain can be written
// in Unicode or in Punycode. If there is one, the contact takes that spelling and starts over, because
// HubSpot keeps statuses by spelling too, and those just read were the wrong ones.
func (p *projection) findBySpelling(ctx context.Context, people []*person) {
	for _, someone := range people {
		for _, spelling := range subscription.Spellings(someone.Email) {
			if spelling == someone.Email || !someone.active() {
				continue
			}
			r := p.client.Read(ctx, hubspot.Contacts, config.EmailProperty, []string{spelling}, []string{config.EmailProperty})[0]
			if r.Fault != nil && r.Fault.Class != retry.Permanent {
				someone.noteCall(r.Call, r.Fault)
			}
			if r.Value.ID == "" {
				continue
			}
			someone.fail(p.edit(ctx, someone, func(edit *contact.Edit) (bool, error) {
				edit.Email = spelling
				edit.ConvergeAll(subscription.CauseAddress)
				edit.Handled(p.brand)
				return true, nil
			}))
			someone.fail(errAddressChanged)
		}
	}
}

// readRecords reads ids[i] for people[i], and sets the record of each for whom there is one. The ids
// are values of idProperty, or record ids if that is empty.
func (p *projection) readRecords(ctx context.Context, people []*person, idProperty string, ids []string) {
	if len(people) == 0 {
		return
	}
	// Two people can have the same record. They share one copy, so that each sees the other's writes.
	records := map[string]*hubspot.Object{}
	for i, r := range p.client.Read(ctx, hubspot.Contacts, idProperty, ids, p.propertiesToRead(people)) {
		someone, id := people[i], r.Value.ID
		someone.noteCall(r.Call, r.Fault)
		if r.Fault != nil || id == "" {
			continue
		}
		if records[id] == nil {
			records[id] = &hubspot.Object{ID: id, Properties: map[string]string{}}
			maps.Copy(records[id].Properties, r.Value.Properties)
		}
		someone.record = records[id]
	}
}

// propertiesToRead names the properties that the pass needs of these people's records: the addresses,
// the key, HubSpot's obstacles to mail, and each property that it may write.
func (p *projection) propertiesToRead(people []*person) []string {
	names := map[string]bool{config.EmailProperty: true, config.SecondaryEmailsProperty: true, p.pass.Config.HubSpot.KeyProperty(): true}
	for _, name := range ObstacleProperties {
		names[name] = true
	}
	for _, someone := range people {
		for _, name := range someone.PropertyNames(p.brand) {
			names[name] = true
		}
		for _, j := range someone.jobs {
			if j.submission != nil {
				for name := range j.submission.Properties {
					names[name] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// noteRecord puts in the mirror the record that the person has now.
func (p *person) noteRecord() {
	if p.record == nil {
		return
	}
	p.mirror.Follow(p.record.ID, now())
	if p.foreignKey != "" {
		p.mirror.ForeignKey = hashKey(p.foreignKey)
	}
	p.mirror.SeeObstacles(ObstaclesOf(*p.record), now())
	if !p.moving {
		p.mirror.Email, p.mirror.Version, p.mirror.SeenAt = p.Email, p.Version, now()
	}
}
