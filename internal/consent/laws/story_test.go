package laws_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
)

const (
	sam, samMoved = "sam@example.com", "sam@example.net"
	kim           = "kim@example.com"

	subscribed, unsubscribed, undecided = "subscribed", "unsubscribed", ""

	week = 7 * 24 * time.Hour
)

// The products of most stories. Subscription types count from 1, and lists from 101.
const (
	news   = `news: {subscription_types: [1], segments: [101], properties: {reads_news: {subscribed: "yes", unsubscribed: "no"}}}`
	offers = `offers: {subscription_types: [2], segments: [102]}`
	// offersOnTheSameType shares its type with news.
	offersOnTheSameType = `offers: {subscription_types: [1], segments: [102]}`
)

// garden is a config of one brand.
func garden(products ...string) string {
	return "brands:\n  - {id: garden, hosts: [garden.example.com], products: {" + strings.Join(products, ", ") + "}}\n"
}

// story is a World with a word for each thing that people do. Whatever is done
// with Spokesync has run to its end when the method returns. Whatever is done in
// HubSpot takes a second, and is not heard of before the next poll.
type story struct {
	*devtest.World
	table *fragileTable
}

// tell plays a story. The default config is the garden with news and offers.
func tell(t *testing.T, options devtest.Options, play func(s *story)) {
	t.Helper()
	if options.Config == "" {
		options.Config = garden(news, offers)
	}
	table := new(fragileTable)
	options.Table = func(whole platform.Table) platform.Table {
		table.Table = whole
		return table
	}
	devtest.Run(t, options, func(_ *testing.T, w *devtest.World) { play(&story{w, table}) })
}

// tellEach plays a story once for each variant.
func tellEach[V any](t *testing.T, options devtest.Options, variants map[string]V, play func(s *story, variant V)) {
	t.Helper()
	for name, variant := range variants {
		t.Run(name, func(t *testing.T) { tell(t, options, func(s *story) { play(s, variant) }) })
	}
}

// settle lets webhooks arrive and every event end.
func (s *story) settle() {
	s.T.Helper()
	s.Wait(2 * time.Second)
	s.Drain()
}

// poll lets the time pass within which a decision in HubSpot must be heard of.
func (s *story) poll() {
	s.T.Helper()
	s.Wait(2 * time.Minute)
	s.Drain()
}

// rest lets the polls, the repairs and an hourly comparison do what they will,
// and then requires that the next comparison finds nothing to write.
func (s *story) rest() {
	s.T.Helper()
	s.idle(65 * time.Minute)
	s.Drain()
	s.HubSpot.ResetCalls()
	s.idle(65 * time.Minute)
	require.Zero(s.T, s.HubSpot.Calls().Writes, "it never comes to rest: %v", s.HubSpot.Calls().ByOperation)
}

var everyMinute = flag.Bool("every-minute", false, "run the reconciler in each minute of a story's rest, which takes twice as long")

// idle lets a long time pass. Most of it finds nothing to do, so after the first minutes the
// reconciler runs only in every fifth. The hourly comparison begins on time all the same.
func (s *story) idle(d time.Duration) {
	const first = 3 * time.Minute
	s.Wait(first)
	if !*everyMinute {
		s.System.SkippedMinutes.Store(4)
		defer s.System.SkippedMinutes.Store(0)
	}
	s.Wait(d - first)
}

// What sites, operators and subscribers do with Spokesync.

func (s *story) join(email, product string) {
	s.T.Helper()
	s.Subscribe("garden", product, email)
	s.settle()
}

func (s *story) leave(email, product string) {
	s.T.Helper()
	s.Unsubscribe("garden", product, email)
	s.settle()
}

// visit is a sign-up from a browser, which anyone could have sent.
func (s *story) visit(email, product string) {
	s.T.Helper()
	s.Visit("garden.example.com", product, email)
	s.settle()
}

func datedChoice(email, product, choice, at string) string {
	return fmt.Sprintf(`{"email":%q,"brandId":"garden","choices":{%q:%q},"consentEvidence":{"text":"Yes","at":%q}}`, email, product, choice, at)
}

// sendDated has a site's server report a decision of the past.
func (s *story) sendDated(email, product, choice string, at time.Time) {
	s.T.Helper()
	s.Send(datedChoice(email, product, choice, at.Format(time.RFC3339Nano)))
	s.settle()
}

func (s *story) importRow(email, product, choice string, at time.Time) {
	s.T.Helper()
	page := fmt.Sprintf(`{"brand":"garden","product":%q,"evidence":"The old list","rows":[{"email":"%s","status":%q,"consented_at":%q}]}`,
		product, email, choice, at.Format(time.RFC3339Nano))
	answer := s.Admin(http.MethodPost, "/imports/rows", page).Expect(http.StatusOK)
	require.Equal(s.T, "0", answer.Field("refused"), answer.Body)
	s.settle()
}

func (s *story) requestMove(from, to string) {
	s.T.Helper()
	s.Do(http.MethodPost, "/api/subscriptions/address", fmt.Sprintf(`{"email":%q,"newEmail":%q}`, from, to), s.Key(), devtest.FreshKey()).
		Expect(http.StatusAccepted)
}

func (s *story) move(from, to string) {
	s.T.Helper()
	s.requestMove(from, to)
	s.settle()
}

// publish makes a config active, and returns once every instance has it.
func (s *story) publish(config string) {
	s.T.Helper()
	s.Configure(config)
	s.Wait(time.Minute)
}

func (s *story) backfill() {
	s.T.Helper()
	s.Admin(http.MethodPost, "/backfill", `{"brand":"garden"}`).Expect(http.StatusOK)
	s.settle()
}

// erase erases someone here, and leaves their contact in HubSpot.
func (s *story) erase(email string) {
	s.T.Helper()
	s.Admin(http.MethodDelete, "/contacts/"+s.lookUp(email).Key, "").Expect(http.StatusOK)
	s.settle()
}

func (s *story) preferencesLink(email string) string {
	s.T.Helper()
	request := fmt.Sprintf(`{"contact_key":%q,"purpose":"preferences","brand":"garden"}`, s.lookUp(email).Key)
	return s.Admin(http.MethodPost, "/links", request).Expect(http.StatusOK).Field("url")
}

func (s *story) post(link, form string) {
	s.T.Helper()
	answer := s.Do(http.MethodPost, link, form, "Content-Type: application/x-www-form-urlencoded")
	require.Less(s.T, answer.Status, http.StatusBadRequest, answer.Body)
	s.settle()
}

// oneClick is a mail program's "unsubscribe", which leaves everything of the brand's.
func (s *story) oneClick(link string) {
	s.T.Helper()
	s.post(link, "List-Unsubscribe=One-Click")
}

var confirmLink = regexp.MustCompile(`https://\S+/r/confirm\S+`)

// confirm follows the link in the one mail that has been sent, which must be to this address.
func (s *story) confirm(email string) {
	s.T.Helper()
	inbox := s.HubSpot.Inbox()
	require.Len(s.T, inbox, 1, "confirmation mails")
	require.Equal(s.T, email, inbox[0].To)
	s.post(confirmLink.FindString(inbox[0].Text), "")
}

// What people do in HubSpot.

func (s *story) inHubSpot(err error) {
	s.T.Helper()
	require.NoError(s.T, err)
	s.Wait(time.Second)
}

func (s *story) optInThere(email string, subscriptionType int64) {
	s.T.Helper()
	s.inHubSpot(s.HubSpot.OptIn(email, subscriptionType))
}

func (s *story) optOutThere(email string, subscriptionType int64) {
	s.T.Helper()
	s.inHubSpot(s.HubSpot.OptOut(email, subscriptionType))
}

func (s *story) optOutOfAllThere(email string) {
	s.T.Helper()
	s.inHubSpot(s.HubSpot.OptOutOfAll(email, sandbox.WholeAccount))
}

func (s *story) addContactThere(email string) {
	s.T.Helper()
	_, err := s.HubSpot.AddContact(email, nil)
	s.inHubSpot(err)
}

// moveThere and merge need webhooks, and return once those have been dealt with.
func (s *story) moveThere(from, to string) {
	s.T.Helper()
	s.inHubSpot(s.HubSpot.ChangeEmail(from, to))
	s.settle()
}

func (s *story) merge(primary, secondary string) {
	s.T.Helper()
	_, err := s.HubSpot.Merge(primary, secondary)
	s.inHubSpot(err)
	s.settle()
}

// Faults.

// latency gives a story time to act while a call is in flight.
const latency = 200 * time.Millisecond

// untilStatusWrite returns as a write of statuses sets out for HubSpot. The write
// lands after half of the latency, and its answer is back after all of it.
func (s *story) untilStatusWrite() {
	s.T.Helper()
	setOut := make(chan struct{})
	once := sync.OnceFunc(func() { close(setOut) })
	s.HubSpot.Before(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/statuses/batch/write") {
			once()
		}
	})
	defer s.HubSpot.Before(nil)
	select {
	case <-setOut:
	case <-time.After(2 * time.Hour):
		require.FailNow(s.T, "no status is written")
	}
}

// kill ends the process, which saves nothing on its way out. Start begins another.
func (s *story) kill() {
	s.table.dead.Store(true)
	s.Stop()
	s.table.dead.Store(false)
}

// fragileTable is the table as Spokesync sees it.
type fragileTable struct {
	platform.Table
	dead atomic.Bool
	// panicsOn, if set, is the key of a contact whose items cannot be written without a panic.
	panicsOn atomic.Pointer[string]
	// throttles, if set, is the key of a contact whose consent cannot be read.
	throttles atomic.Pointer[string]
	// stalls, if set, is the key of a contact whose consent takes 20 seconds to read, once.
	stalls atomic.Pointer[string]
}

func (f *fragileTable) GetMany(ctx context.Context, keys []platform.Key) (map[platform.Key]platform.Item, error) {
	for _, wanted := range keys {
		if key := f.throttles.Load(); key != nil && wanted.Partition == partitionOf(*key) && wanted.Sort == "desired" {
			return nil, errors.New("the table is throttled")
		}
		if key := f.stalls.Load(); key != nil && wanted.Partition == partitionOf(*key) && wanted.Sort == "desired" {
			f.stalls.Store(nil)
			time.Sleep(20 * time.Second)
		}
	}
	return f.Table.GetMany(ctx, keys)
}

func (f *fragileTable) Write(ctx context.Context, writes ...platform.Write) error {
	if f.dead.Load() {
		return errors.New("the process is dead")
	}
	for _, write := range writes {
		if key := f.panicsOn.Load(); key != nil && write.Item.Key.Partition == partitionOf(*key) {
			panic("a bug that only this contact meets")
		}
	}
	return f.Table.Write(ctx, writes...)
}

func partitionOf(contactKey string) string { return "contact#default#" + contactKey }
