package dev_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
	"spokesync/internal/report/audience"
)

// peopleFile is what commit c7f3a62 stored about two dozen people, with HubSpot's
// side of it and that commit's look-ups. It is never changed. Read it with zcat.
//
// The brand garden has these products. Each one's list is 100 more than its type,
// except that of trees, which is 105. News also has the history list 190.
//
//	news 1, offers 2, club 3 (double opt-in), roses 4, trees 4, weekly 6 and 7
//
// The first config called weekly "letter". The people, at example.com:
//
//	plain, visitor       signed up through a server, and from a browser
//	unconfirmed          has yet to confirm club
//	left                 left news with us
//	left-type, left-all  opted out in HubSpot: of types 1 and 7, and of all email
//	came-back            opted out of all of the brand's email, then confirmed news
//	shared-type          joined roses and trees, and left trees
//	adopted, undated     came from HubSpot, and from a file without dates
//	older-config         joined letter, and is still under the first config
//	renamed              joined letter, and then news under the second config
//	moved, handed-on     moved with news, and the old address's next owner joined offers
//	primary, secondary   were merged in HubSpot
//	erased               was erased here, and not in HubSpot
//	full                 has an item that is full to the last bytes with control characters
//	waiting-opt-out, waiting-erasure, waiting-move
//	                     have an event that waits, since the connector is paused
//
// There are also sam@bücher.de, and a contact for each spelling of kim's domain.
const peopleFile = "testdata/people-format1.json.gz"

const kimInUnicode, kimInPunycode = "kim@gärten.example.com", "kim@xn--grten-gra.example.com"

type peopleSample struct {
	TakenAt     time.Time
	FirstConfig string
	Items       []storedItem
	Blobs       map[string]json.RawMessage
	// Sandbox is the sandbox's journal.
	Sandbox string
	// LookUps and Links are by address.
	LookUps map[string]lookUp
	Links   map[string]string
	// Requests were each answered 202.
	Requests []struct {
		Path, Body, RequestID string
		Headers               []string
	}
	// Waiting has the ids of the events "opt-out" and "erasure".
	Waiting map[string]string
}

// lookUp is the part of a look-up that no release may change.
type lookUp struct {
	Key, Email      string
	FormerAddresses []string `json:"former_addresses"`
	SameRecord      []string `json:"same_record"`
	Desired         struct {
		Brands []struct {
			Brand    string
			Products []decision
		}
	}
	History []struct {
		EventID                          string `json:"event_id"`
		ReceivedAt                       string `json:"received_at"`
		Brand, Email, Source             string
		Choices, Properties, Attribution map[string]string
		Evidence                         struct {
			ID, Text, Version, At string
			PageURL               string `json:"page_url"`
		} `json:"consent_evidence"`
	}
}

type decision struct {
	Product, Status, Source string
	DecidedAt               string `json:"decided_at"`
	EvidenceID              string `json:"evidence_id"`
	Unconfirmed             bool
}

// decisions has those that stand or wait, by "brand/product". Letter counts as weekly.
func (l lookUp) decisions() map[string]decision {
	found := map[string]decision{}
	for _, brand := range l.Desired.Brands {
		for _, d := range brand.Products {
			if d.Product == "letter" {
				d.Product = "weekly"
			}
			if d.Status != "" || d.Unconfirmed {
				found[brand.Brand+"/"+d.Product] = d
			}
		}
	}
	return found
}

// upgraded is this release, running on the sample.
type upgraded struct {
	*devtest.World
	peopleSample
}

// upgrade calls test with the connector still paused.
func upgrade(t *testing.T, test func(t *testing.T, u upgraded)) {
	file, err := os.Open(peopleFile)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	var sample peopleSample
	require.NoError(t, json.NewDecoder(unzipped).Decode(&sample))

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sandbox.jsonl"), []byte(sample.Sandbox), 0o600))
	account, err := sandbox.Open(dir, sandbox.Options{})
	require.NoError(t, err)
	defer account.Close()

	// The store caches config versions, so the first must be the sample's.
	devtest.Run(t, devtest.Options{Config: sample.FirstConfig, Account: account}, func(t *testing.T, w *devtest.World) {
		w.Stop()
		w.Wait(time.Until(sample.TakenAt) + 5*time.Minute)
		var writes []platform.Write
		w.Table.Each(func(item platform.Item) { writes = append(writes, platform.Delete(item.Key)) })
		for _, item := range sample.Items {
			item.Item.Data = item.Data
			writes = append(writes, platform.Put(item.Item))
		}
		for _, write := range writes {
			require.NoError(t, w.Table.Write(t.Context(), write))
		}
		for key, blob := range sample.Blobs {
			require.NoError(t, w.Env.Blobs.Put(t.Context(), key, blob))
		}
		w.Wait(time.Second) // for the index to show the sample
		w.Start()
		w.Wait(time.Second)

		test(t, upgraded{w, sample})
		assert.NotContains(t, w.Logs(), `"level":"ERROR"`)
	})
}

// upgradeAndResume calls test once the waiting events have ended.
func upgradeAndResume(t *testing.T, test func(t *testing.T, u upgraded)) {
	upgrade(t, func(t *testing.T, u upgraded) {
		u.Resume()
		u.settle()
		test(t, u)
	})
}

// settle lets a poll pass and every event end.
func (u upgraded) settle() {
	u.Wait(2 * time.Minute)
	u.Drain()
}

func (u upgraded) askFor(email string) devtest.Answer {
	return u.Admin(http.MethodPost, "/contacts/lookup", fmt.Sprintf(`{"email":%q}`, email))
}

func (u upgraded) lookUp(email string) (l lookUp) {
	u.T.Helper()
	u.askFor(email).Expect(http.StatusOK).Into(&l)
	return l
}

func (u upgraded) post(link, form string) {
	u.T.Helper()
	answer := u.Do(http.MethodPost, link, form, "Content-Type: application/x-www-form-urlencoded")
	require.Less(u.T, answer.Status, http.StatusBadRequest, answer.Body)
	u.settle()
}

// expectInHubSpot checks an address's status for one type, and all the lists of its contact.
func (u upgraded) expectInHubSpot(email string, subscriptionType int64, status string, lists ...int64) {
	u.T.Helper()
	contact, _ := u.HubSpot.Contact(email)
	assert.Equal(u.T, status, u.HubSpot.Consent(email).Statuses[subscriptionType], "type %d of %s", subscriptionType, email)
	assert.ElementsMatch(u.T, lists, contact.Lists, "the lists of %s", email)
}

// expectOldLookUps checks that everyone's look-up is what it was, except where a law of consent changes it.
func (u upgraded) expectOldLookUps() {
	u.T.Helper()
	for email, old := range u.LookUps {
		now, want := u.lookUp(email), old.decisions()
		switch email {
		case kimInUnicode, kimInPunycode:
			// They are one person now, so either contact may answer.
			assert.Equal(u.T, "subscribed", now.decisions()["garden/news"].Status, email)
			continue
		case "renamed@example.com":
			// The old release lost this subscription with the product's name.
			first := old.History[len(old.History)-1]
			want["garden/weekly"] = decision{Product: "weekly", Status: "subscribed", Source: "server", DecidedAt: first.ReceivedAt, EvidenceID: first.Evidence.ID}
		}
		assert.Equal(u.T, old.Key, now.Key, email)
		assert.Equal(u.T, old.FormerAddresses, now.FormerAddresses, email)
		assert.Equal(u.T, old.SameRecord, now.SameRecord, email)
		assert.Equal(u.T, want, now.decisions(), email)
		assert.Equal(u.T, old.History, now.History, email)
	}
}

// inHubSpot is what HubSpot holds of everyone for whom no event waits.
func (u upgraded) inHubSpot() map[string]sandbox.Contact {
	held := map[string]sandbox.Contact{}
	for _, email := range append(slices.Collect(maps.Keys(u.LookUps)), "erased@example.com") {
		held[email], _ = u.HubSpot.Contact(email)
	}
	delete(held, "waiting-opt-out@example.com")
	delete(held, "waiting-move@example.com")
	// The old release left the mover's opt-in on this address, and it may be reset.
	delete(held["handed-on@example.com"].Statuses, 1)
	return held
}

func TestReleasedPeopleAreLookedUpAsBefore(t *testing.T) {
	upgrade(t, func(t *testing.T, u upgraded) {
		require.Len(t, u.LookUps, 22)
		u.expectOldLookUps()
		u.askFor("erased@example.com").Expect(http.StatusNotFound)
		u.askFor("waiting-erasure@example.com").Expect(http.StatusNotFound)
		assert.Zero(t, u.HubSpot.Calls().Writes)
	})
}

func TestReleasedPeopleGiveTheComparisonNothingToWrite(t *testing.T) {
	upgrade(t, func(t *testing.T, u upgraded) {
		before := u.inHubSpot()
		u.Resume()
		u.settle()
		u.HubSpot.ResetCalls()
		changes := len(u.HubSpot.History("handed-on@example.com"))
		u.Wait(time.Hour)
		u.Drain()

		calls, resets := u.HubSpot.Calls(), len(u.HubSpot.History("handed-on@example.com"))-changes
		require.NotZero(t, calls.ByOperation["statuses.read"], "the comparison has run")
		assert.Equal(t, resets, calls.Writes, "%v", calls.ByOperation)
		assert.Equal(t, before, u.inHubSpot())
		delete(u.LookUps, "waiting-move@example.com")
		u.expectOldLookUps()
	})
}

func TestReleasedPeopleAreCountedWithoutGrowth(t *testing.T) {
	upgrade(t, func(t *testing.T, u upgraded) {
		u.Wait(2 * time.Minute)
		// Fourteen contacts get news, and the two merged ones are one person. Kim's two are found to be at their next pass.
		counted := u.Audience("brand=garden&product=news")
		assert.False(t, counted.Counting)
		assert.Equal(t, audience.Standing{Subscribed: 13, Unsubscribed: 4}, counted.Standing)
		assert.Equal(t, audience.Growth{}, u.Audience("by=brand").Items[0].Growth)
		u.expectOldLookUps()
		assert.Zero(t, u.HubSpot.Calls().Writes)
	})
}

func TestReleasedEventsThatWaitedFinish(t *testing.T) {
	upgradeAndResume(t, func(t *testing.T, u upgraded) {
		assert.Equal(t, "success", u.Ending(u.Waiting["opt-out"]))
		u.expectInHubSpot("waiting-opt-out@example.com", 1, sandbox.Unsubscribed, 190)

		assert.Equal(t, "success", u.Ending(u.Waiting["erasure"]))
		_, kept := u.HubSpot.Contact("waiting-erasure@example.com")
		assert.False(t, kept)

		assert.Equal(t, u.LookUps["waiting-move@example.com"].Key, u.lookUp("waiting-move@example.net").Key)
		u.expectInHubSpot("waiting-move@example.net", 1, sandbox.Subscribed, 101, 190)
	})
}

func TestReleasedLinksStillWork(t *testing.T) {
	upgradeAndResume(t, func(_ *testing.T, u upgraded) {
		u.post(u.Links["unconfirmed@example.com"], "")
		u.expectInHubSpot("unconfirmed@example.com", 3, sandbox.Subscribed, 103)

		u.post(u.Links["plain@example.com"], "List-Unsubscribe=One-Click")
		u.expectInHubSpot("plain@example.com", 1, sandbox.Unsubscribed, 190)
	})
}

func TestReleasedErasedPeopleCanOptOutByTheirLink(t *testing.T) {
	upgradeAndResume(t, func(_ *testing.T, u upgraded) {
		u.post(u.Links["erased@example.com"], "List-Unsubscribe=One-Click")
		u.expectInHubSpot("erased@example.com", 1, sandbox.Unsubscribed, 190)
		u.askFor("erased@example.com").Expect(http.StatusNotFound)
	})
}

func TestReleasedOptOutsStillStopAVisitor(t *testing.T) {
	upgradeAndResume(t, func(t *testing.T, u upgraded) {
		for email, product := range map[string]string{
			"left@example.com": "news", "left-type@example.com": "weekly", "left-all@example.com": "news",
			"came-back@example.com": "offers", "adopted@example.com": "offers", "shared-type@example.com": "trees",
		} {
			before, _ := u.HubSpot.Contact(email)
			signUp := u.Visit("garden.example.com", product, email)
			u.settle()
			after, _ := u.HubSpot.Contact(email)
			assert.Equal(t, "skipped opted_out", u.Ending(signUp), email)
			assert.Equal(t, before, after, email)
		}
	})
}

func TestReleasedSubscribersOfARenamedProductCanLeaveIt(t *testing.T) {
	upgradeAndResume(t, func(_ *testing.T, u upgraded) {
		u.Unsubscribe("garden", "weekly", "older-config@example.com")
		u.Unsubscribe("garden", "letter", "renamed@example.com")
		u.settle()
		u.expectInHubSpot("older-config@example.com", 6, sandbox.Unsubscribed)
		u.expectInHubSpot("renamed@example.com", 6, sandbox.Unsubscribed, 101, 190)
	})
}

func TestReleasedUnicodeAddressesAreFoundUnderBothSpellings(t *testing.T) {
	const unicode, punycode = "sam@bücher.de", "sam@xn--bcher-kva.de"
	upgradeAndResume(t, func(t *testing.T, u upgraded) {
		key, contacts := u.LookUps[unicode].Key, u.HubSpot.Contacts()
		assert.Equal(t, key, u.lookUp(punycode).Key)
		u.Subscribe("garden", "offers", punycode)
		u.settle()

		assert.Equal(t, []string{key, key}, []string{u.lookUp(unicode).Key, u.lookUp(punycode).Key})
		assert.Equal(t, contacts, u.HubSpot.Contacts())
		record, _ := u.HubSpot.Object("contacts", "external_contact_id", key)
		u.expectInHubSpot(record.Properties["email"], 2, sandbox.Subscribed, 101, 102, 190)
	})
}

func TestReleasedContactsOfTwoSpellingsShareAnOptOut(t *testing.T) {
	for _, spelling := range []string{kimInUnicode, kimInPunycode} {
		upgradeAndResume(t, func(_ *testing.T, u upgraded) {
			u.Unsubscribe("garden", "news", spelling)
			u.settle()
			u.expectInHubSpot(kimInUnicode, 1, sandbox.Unsubscribed, 190)
			u.expectInHubSpot(kimInPunycode, 1, sandbox.Unsubscribed, 190)
		})
	}
}

func TestReleasedRequestsAreKnownWhenRepeated(t *testing.T) {
	upgradeAndResume(t, func(t *testing.T, u upgraded) {
		require.NotEmpty(t, u.Requests)
		for _, r := range u.Requests {
			assert.Equal(t, r.RequestID, u.Do(http.MethodPost, r.Path, r.Body, r.Headers...).Expect(http.StatusOK).Field("requestId"), r.Body)
		}
	})
}

func TestReleasedMergesAndMovesStillPassOptOutsOn(t *testing.T) {
	upgradeAndResume(t, func(t *testing.T, u upgraded) {
		u.Unsubscribe("garden", "news", "secondary@example.com")
		require.NoError(t, u.HubSpot.OptOut("primary@example.com", 2))
		u.Unsubscribe("garden", "news", "handed-on@example.com")
		u.settle()

		u.expectInHubSpot("primary@example.com", 1, sandbox.Unsubscribed, 190)
		u.expectInHubSpot("secondary@example.com", 2, sandbox.Unsubscribed, 190)
		u.expectInHubSpot("moved@example.com", 1, sandbox.Unsubscribed, 190)
		u.expectInHubSpot("handed-on@example.com", 2, sandbox.Subscribed, 102)
	})
}

func TestReleasedFullItemsTakeAnOptOut(t *testing.T) {
	upgradeAndResume(t, func(_ *testing.T, u upgraded) {
		// An opt-out of a product that was never chosen makes the item grow.
		u.Send(`{"email":"full@example.com","brandId":"garden","choices":{"news":"unsubscribed","offers":"unsubscribed"}}`)
		u.settle()
		u.expectInHubSpot("full@example.com", 1, sandbox.Unsubscribed, 190)
	})
}

func TestReleasedArchivesReplayAndChangeNothing(t *testing.T) {
	upgradeAndResume(t, func(t *testing.T, u upgraded) {
		before := u.inHubSpot()
		// The range ends before the requests with control characters, which this release refuses.
		full := u.LookUps["full@example.com"].History
		request := fmt.Sprintf(`{"since":"2000-01-01T00:00:00Z","until":%q}`, full[len(full)-1].ReceivedAt)
		id := u.Admin(http.MethodPost, "/replay-range", request).Expect(http.StatusAccepted).Field("job_id")
		u.settle()
		u.settle()

		job := u.Admin(http.MethodGet, "/replay-jobs/"+id, "")
		assert.Equal(t, "completed", job.Field("status"))
		assert.Equal(t, "31", job.Field("replayed"), job.Body)
		assert.Equal(t, "[]", u.Admin(http.MethodGet, "/sync-events?status=partial_success,failed,parked", "").Field("items"))
		assert.Equal(t, before, u.inHubSpot())
	})
}
