package lookup_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/contact/lookup"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform/slicex"
)

const kim, moved = "kim@example.com", "sam@example.net"

func reasonOf(w *devtest.World, email, code string) string {
	w.T.Helper()
	reasons := w.Lookup(email).Reasons
	i := slices.IndexFunc(reasons, func(r lookup.Reason) bool { return r.Code == code })
	require.GreaterOrEqual(w.T, i, 0, "%+v", reasons)
	return reasons[i].Message
}

// story lists what has happened to a person, oldest first.
func story(w *devtest.World, email string) []string {
	texts := slicex.Map(w.Lookup(email).Timeline, func(m lookup.Moment) string { return m.Text })
	slices.Reverse(texts)
	return texts
}

func TestAReaderMergedUnderAnAddressWithoutTheConsentGetsNoMail(t *testing.T) {
	devtest.Run(t, devtest.Options{Webhooks: true}, func(t *testing.T, w *devtest.World) {
		w.Onboard(sam)
		w.Subscribe("kitchen", "recipes", kim)
		w.Merge(kim, sam)
		assert.Equal(t, "HubSpot mails only the record's primary address, kim@example.com, which is not subscribed to this.", reasonOf(w, sam, "other_address"))
		assert.Empty(t, w.Reasons(kim))
		assert.Contains(t, story(w, sam), "Merged in HubSpot with kim@example.com")

		w.Pause()
		w.Subscribe("garden", "newsletter", kim)
		assert.Contains(t, reasonOf(w, sam, "other_address"), "whose own subscription to this has not reached HubSpot")
		w.Resume()
		w.Onboard(kim)
		assert.Empty(t, w.Reasons(sam), "the primary address now has the consent too")
	})
}

func TestAFormerAddressSaysWhereTheMailGoesAndAFailedMoveSaysSo(t *testing.T) {
	devtest.Run(t, devtest.Options{Webhooks: true}, func(t *testing.T, w *devtest.World) {
		w.Onboard(sam)
		w.Pause()
		w.Move(sam, moved).Expect(http.StatusAccepted)
		assert.Equal(t, []string{"move_waiting"}, w.Reasons(moved))
		w.HubSpot.Inject(sandbox.Fault{Path: "/batch/update", Status: http.StatusBadRequest})
		w.Resume()
		w.Drain()
		assert.Equal(t, []string{"moved", "move_failed"}, w.Reasons(sam))
		assert.NotContains(t, reasonOf(w, sam, "moved"), "mail now goes")

		w.HubSpot.ClearFaults()
		w.Admin(http.MethodPost, "/sync-events/replay", "").Expect(http.StatusAccepted)
		w.AwaitWebhooks()
		assert.Empty(t, w.Reasons(moved))
		assert.Equal(t, "sam@example.com is a former address: it was changed through a site's server on 1 January 2000 at 00:00 UTC. Their mail now goes to sam@example.net.",
			reasonOf(w, sam, "moved"))

		require.NoError(t, w.HubSpot.ChangeEmail(moved, kim))
		w.AwaitWebhooks()
		assert.Contains(t, reasonOf(w, moved, "moved"), "changed in HubSpot")

		require.NoError(t, w.HubSpot.ChangeEmail(kim, ""))
		assert.Contains(t, w.Reasons(kim), "no_address")
		w.Pause()
		w.Move(kim, "lee@example.com").Expect(http.StatusAccepted)
		assert.Subset(t, w.Reasons("lee@example.com"), []string{"no_address", "move_waiting"})
	})
}

func TestAMoveIsNotBlamedForAnEarlierFailureAndNoneIsMadeUp(t *testing.T) {
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		w.Onboard(sam)
		w.HubSpot.Inject(sandbox.Fault{Path: "/batch/update", Status: http.StatusBadRequest, Count: 1})
		w.Subscribe("kitchen", "recipes", sam)
		w.Wait(time.Minute)
		w.Pause()
		for _, step := range [][2]string{{sam, moved}, {moved, kim}, {kim, moved}, {moved, "lee@example.com"}} {
			w.Move(step[0], step[1]).Expect(http.StatusAccepted)
			w.Wait(time.Second)
		}
		assert.Equal(t, []string{"move_waiting"}, w.Reasons("lee@example.com"))
		assert.Contains(t, story(w, kim), "Moved from "+sam+" to "+moved+" through a site's server")
	})
}

func TestTheHistoryHasEverythingInOrder(t *testing.T) {
	devtest.Run(t, devtest.Options{Webhooks: true}, func(t *testing.T, w *devtest.World) {
		step := func(do func()) {
			do()
			w.Wait(3 * time.Minute)
		}
		step(w.Pause) // nothing of theirs waits for this one
		step(w.Resume)
		step(func() { w.Onboard(sam) })
		step(func() { require.NoError(t, w.HubSpot.OptOut(sam, 2001)) })
		step(func() { w.Visit("garden.example.com", "newsletter", sam) })
		step(w.Pause)
		step(func() { w.Subscribe("kitchen", "recipes", sam) })
		w.HubSpot.Inject(sandbox.Fault{Path: "/batch/update", Status: http.StatusBadRequest, Count: 1})
		step(w.Resume)
		step(func() { w.Move(sam, moved) })
		step(func() { require.NoError(t, w.HubSpot.Bounce(moved, "UNKNOWN_USER")) })

		assert.Equal(t, []string{
			"Signed up for newsletter through a site's server",
			"Opted out of subscription type 2001 of newsletter in HubSpot",
			"Signed up for newsletter in a browser",
			"The connector was paused, so nothing went to HubSpot",
			"Signed up for recipes through a site's server",
			"The connector was resumed",
			"An update did not reach HubSpot (record_refused)",
			"Moved from sam@example.com to sam@example.net through a site's server",
			"First seen: mail to the address has bounced for good",
		}, story(w, moved))
	})
}

func TestSomeoneWithoutAnySubscriptionIsNotShownAsGettingMail(t *testing.T) {
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		_, err := w.Book().KeyOf(t.Context(), sam)
		require.NoError(t, err)
		assert.Equal(t, []string{"not_subscribed"}, w.Reasons(sam))
	})
}
