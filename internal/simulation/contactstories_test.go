package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/store"
)

// These stories move, merge, delete, erase and damage contacts.

// move changes a reader's address on either side, and reports whether that was HubSpot's.
func (s *story) move(from, to *address, present picture) (inHubSpot bool) {
	if inHubSpot = s.chance(0.5); inHubSpot {
		s.settle(from, present)
		s.moveInHubSpot(from, to)
	} else {
		s.moveByServer(from, to)
	}
	return inHubSpot
}

func (s *story) moveAway() {
	old, next, present := s.newAddress("old"), s.newAddress("new"), readsNews
	s.join(old, "news")
	switch s.IntN(4) {
	case 0:
		s.leave(old, "offers")
		present.out = "c"
	case 1:
		s.see(old, readsNews)
		s.leave(old, "news")
		s.settle(old, leftNews)
		s.optInInHubSpot(old, "ab")
	}
	s.move(old, next, present)
	s.expect(old, picture{open: "ab", gone: true})
	if s.chance(0.5) {
		s.see(next, present)
	}
	if s.chance(0.7) {
		s.leaveAnywhere(pick(s.scheduler, old, next), "news")
		s.expect(old, picture{gone: true})
		present = picture{out: "ab" + present.out}
	}
	s.see(next, present)
}

func (s *story) moveOntoContact() {
	old, next := s.newAddress("old"), s.newAddress("new")
	_, err := s.account.AddContact(next.email, nil)
	s.must(err)
	s.join(old, "news")
	if s.chance(0.7) {
		s.see(old, readsNews)
	}
	s.moveByServer(old, next)
	s.expect(old, picture{open: "ab"})
	if s.chance(0.5) {
		s.see(next, readsNews)
	}
	if s.chance(0.3) {
		s.see(next, readsNews)
		return
	}
	s.leaveAnywhere(pick(s.scheduler, old, next), "news")
	s.see(next, leftNews)
	s.see(old, picture{})
}

// moveAfterLeavingAll moves before the poll has told us of the opt-out, which a server cannot lift.
func (s *story) moveAfterLeavingAll() {
	old, next := s.newAddress("old"), s.newAddress("new")
	s.join(old, "news")
	s.settle(old, readsNews)
	s.leaveAllInHubSpot(old)
	s.moveByServer(old, next)
	s.byServer(next, subscribed, undated, pick(s.scheduler, "news", "offers"))
	s.see(old, picture{out: "abc", gone: true})
	s.see(next, leftNews)
}

func (s *story) nextOwner() {
	old, next := s.newAddress("old"), s.newAddress("new")
	s.join(old, "news")
	if s.chance(0.7) {
		s.see(old, readsNews)
	}
	// Until we have heard of a move in HubSpot, a sign-up under the old address looks like the mover's.
	if s.move(old, next, readsNews) || s.chance(0.5) {
		s.see(next, readsNews)
	}
	if s.chance(0.4) {
		s.leave(next, "news")
		if s.chance(0.3) {
			s.byVisitor(old, "news")
			s.see(old, picture{})
		} else {
			s.rejoin(old, "news")
			s.see(old, readsNews)
		}
		s.see(next, leftNews)
		return
	}
	s.choose(old, "offers")
	s.byServer(old, subscribed, undated, "offers")
	owner, mover := picture{in: "c", lists: "2"}, readsNews
	if s.chance(0.5) {
		s.leave(pick(s.scheduler, old, next), "news")
		mover = leftNews
	}
	s.see(old, owner)
	s.see(next, mover)
}

func (s *story) merge(primary, secondary *address) {
	_, err := s.account.Merge(primary.email, secondary.email)
	s.must(err)
	s.did("HubSpot merges %s into %s", secondary, primary)
}

func (s *story) mergeAlike() {
	a, b := s.newAddress("primary"), s.newAddress("secondary")
	s.join(a, "news")
	s.join(b, "news")
	s.see(b, readsNews)
	s.settle(a, readsNews)
	leaver, first := pick(s.scheduler, a, b), s.chance(0.3)
	if first {
		s.leaveAnywhere(leaver, "news")
	}
	s.merge(a, b)
	if !first {
		if s.chance(0.2) {
			return
		}
		s.leaveAnywhere(leaver, "news")
	}
	s.see(a, leftNews)
	s.see(b, leftNews)
}

func (s *story) mergeSharing() {
	a, b := s.newAddress("one"), s.newAddress("other")
	s.join(a, "news")
	s.join(b, "offers")
	s.see(b, picture{in: "bc", lists: "23"})
	s.settle(a, picture{in: "ab", lists: "13"})
	if s.chance(0.5) {
		s.merge(a, b)
	} else {
		s.merge(b, a)
	}
	// Until we have heard of the merge, nothing says that the shared type is still wanted.
	s.await(func() string {
		if len(s.lookUp(a).SameRecord) == 0 {
			return "the look-up does not show the merge"
		}
		return ""
	})
	s.leave(a, "news")
	s.see(a, picture{out: "a", lists: "23", open: "b"})
	s.see(b, picture{in: "bc", lists: "23"})
}

func (s *story) deletion() {
	a := s.newAddress("reader")
	s.join(a, "news")
	s.settle(a, readsNews)
	s.must(s.account.Delete(a.email))
	s.did("HubSpot deletes %s", a)
	switch s.IntN(3) {
	case 0:
		s.products = lineup{"news": {types: "ab", lists: "14"}, "offers": apart["offers"]}
		s.republish("adds list 4")
		s.backfill()
		s.see(a, picture{open: "ab", gone: true})
	case 1:
		s.leaveAnywhere(a, "news")
		s.see(a, picture{out: "ab", gone: true})
	default:
		s.byServer(a, subscribed, undated, "news")
		s.see(a, readsNews)
	}
}

// erase erases a person in one of three ways, and reports whether HubSpot's contact goes too.
func (s *story) erase(a *address, key string) (gone bool) {
	if s.chance(0.7) {
		gone = s.chance(0.4)
		s.operate(http.MethodDelete, fmt.Sprintf("/contacts/%s?hubspot=%t", key, gone), "", nil)
		s.did("an operator erases %s, in HubSpot too: %t", a, gone)
		return gone
	}
	s.must(s.account.PrivacyDelete(a.email))
	s.did("HubSpot erases %s", a)
	s.await(func() string {
		if status, _ := s.send(s.home.adminRequest(http.MethodPost, "/contacts/lookup", fmt.Sprintf(`{"email": %q}`, a.email))); status != http.StatusNotFound {
			return "the look-up still finds " + a.String()
		}
		return ""
	})
	return true
}

func (s *story) erasure() {
	a := s.newAddress("reader")
	s.join(a, "news")
	s.keepLink(a)
	key, first := s.lookUp(a).Key, s.chance(0.4)
	s.settle(a, readsNews)
	if first {
		s.leave(a, "news")
	}
	gone := s.erase(a, key)
	if s.chance(0.5) {
		s.byImport(a, subscribed, pick(s.scheduler, undated, s.began.AddDate(0, 0, -1)), "offers")
	}
	switch {
	case first:
	case s.chance(0.2):
		s.see(a, picture{open: "ab1", gone: gone})
		return
	case s.chance(0.3):
		s.oneClick(a)
	default:
		s.leave(a, "news")
	}
	if gone {
		// HubSpot blocks an address that was erased there, and we no longer know which it was.
		s.see(a, picture{open: "ab", gone: true})
		return
	}
	s.see(a, picture{out: "ab"})
	if s.chance(0.6) {
		s.byVisitor(a, "news")
		s.choose(a, "offers")
		s.byServer(a, subscribed, undated, "offers")
		s.see(a, picture{in: "c", out: "ab", lists: "2"})
	}
}

// corrupt damages one contact's item, and has its owner and then another reader opt out in HubSpot.
func (s *story) corrupt() {
	damaged, other := s.newAddress("damaged"), s.newAddress("other")
	s.join(damaged, "news")
	s.join(other, "news")
	key := s.lookUp(damaged).Key
	s.see(other, readsNews)
	s.settle(damaged, readsNews)
	at, since := platform.Key{Partition: "contact#" + s.home.id + "#" + key, Sort: "desired"}, time.Now()
	sound := s.replaceData(at, []byte(`{"damaged`))
	s.optOutInHubSpot(damaged, "ab")
	s.optOutInHubSpot(other, "ab")
	s.see(other, leftNews)
	s.await(func() string {
		if slices.ContainsFunc(s.rows(s.home, store.RowFilter{}), func(row *event.Row) bool {
			return row.CreatedAt.After(since) && row.Status != event.Success && row.Status != event.Skipped && strings.Contains(jsonOf(row), key)
		}) {
			return ""
		}
		return "no row names the damaged contact " + key
	})
	s.replaceData(at, sound)
	s.recount(s.home)
	s.did("an operator mends the item, and asks for a recount")
	s.byServer(damaged, unsubscribed, undated, "news")
	s.see(damaged, leftNews)
}

// replaceData returns what the item held. The revision rises, so that no write under way undoes it.
func (s *story) replaceData(at platform.Key, data []byte) (former []byte) {
	item, err := s.table.Get(s.ctx, at)
	s.must(err)
	former, item.Data, item.Revision = item.Data, data, item.Revision+1
	s.must(s.table.Write(s.ctx, platform.Put(item)))
	return former
}
