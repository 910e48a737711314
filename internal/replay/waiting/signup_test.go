package waiting_test

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/dashboardtest"
	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/consent"
	"spokesync/internal/event"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/report/audience"
	"spokesync/internal/store"
)

const sam = "sam@example.com"

// growth lists the audience's figures in every breakdown.
func growth(w *devtest.World) (all []audience.AudienceItem) {
	for _, by := range []string{"brand", "day", "form", "source"} {
		all = append(all, w.Audience("by="+by+"&since=1999-12-31&until=2000-01-03").Items...)
	}
	return all
}

func TestTheCountsAreAsIfADiscardedSignUpHadNeverBeenSent(t *testing.T) {
	for _, site := range []struct{ brand, product string }{{"garden", "newsletter"}, {"garten", "wochenpost"}} {
		visit := func(w *devtest.World, form string) {
			w.Visit(site.brand+".example.com", site.product, sam, `"attribution": {"form": "`+form+`"}`)
		}
		for name, later := range map[string]func(*devtest.World){
			"an opt-out": func(w *devtest.World) { w.Unsubscribe(site.brand, site.product, sam) },
			"a sign-up":  func(w *devtest.World) { visit(w, "real") },
			"both":       func(w *devtest.World) { visit(w, "real"); w.Unsubscribe(site.brand, site.product, sam) },
		} {
			var figures [][]audience.AudienceItem
			for _, flooded := range []bool{true, false} {
				devtest.Run(t, doubleOptIn(), func(_ *testing.T, w *devtest.World) {
					w.Pause()
					if flooded {
						visit(w, "bot")
					}
					until := strings.Replace(since(w), "since", "until", 1)
					skipDay(w)
					later(w)
					discard(w, "subscriptions."+site.brand, until)
					figures = append(figures, growth(w))
					w.Wait(10 * time.Minute)
					assert.Equal(t, figures[len(figures)-1], growth(w), "once the log is added up")
				})
			}
			assert.Equal(t, figures[1], figures[0], "%s, then %s", site.brand, name)
		}
	}
}

func TestDiscardingManyRepeatsLeavesTheFirstSignUpStanding(t *testing.T) {
	devtest.Run(t, example(), func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		w.Drain()
		facts := w.Profile(sam).Facts
		pause(w, garden)
		var halfway string
		for i := range 40 {
			if from := since(w); i == 16 {
				halfway = strings.Replace(from, "since", "until", 1)
			}
			w.Subscribe("garden", "newsletter", sam)
		}
		assert.Equal(t, []int{16, 24}, []int{discard(w, garden, halfway).Count, discard(w, garden).Count})
		resume(w, garden)
		assert.Equal(t, facts, w.Profile(sam).Facts)
		assert.Len(t, w.HubSpot.Members(301), 1)
	})
}

func TestAnOptOutThatFormat1LeftUnmarkedIsKept(t *testing.T) {
	devtest.Run(t, example(), func(t *testing.T, w *devtest.World) {
		w.Pause()
		id := w.Unsubscribe("garden", "newsletter", sam)
		w.Wait(time.Minute)
		e := w.Event(id)
		e.OptsOut, e.Lane.Rank = false, event.Bulk
		require.NoError(t, w.Store.Commit(t.Context(), store.PutEvent(e)))
		assert.Equal(t, 1, discard(w, garden).Kept)
		assert.Equal(t, consent.Unsubscribed, w.ChoiceOn(sam, "garden"))
	})
}

func TestTheReplayOfASignUpThatHasLandedIsKept(t *testing.T) {
	devtest.Run(t, example(), func(t *testing.T, w *devtest.World) {
		w.HubSpot.Inject(sandbox.Fault{Path: "/301/memberships/add", Status: http.StatusBadRequest})
		id := w.Subscribe("garden", "newsletter", sam)
		w.Drain()
		pause(w, garden)
		w.Admin(http.MethodPost, "/sync-events/"+id+"/replay", "").Expect(http.StatusOK)
		assert.Equal(t, 1, discard(w, garden).Kept)
	})
}

func TestADiscardLeavesAPropertyThatNoPassHasWritten(t *testing.T) {
	devtest.Run(t, example(), func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		w.Drain()
		record, _ := w.HubSpot.Contact(sam)
		require.NoError(t, w.HubSpot.Edit(record.ID, map[string]string{"kitchen_recipes": "true"}))
		pause(w, kitchen)
		w.Visit("kitchen.example.com", "recipes", sam)
		w.Unsubscribe("garden", "newsletter", sam)
		w.Wait(3 * time.Hour)
		assert.Equal(t, map[event.WaitReason]int{"flow_paused": 1}, reasons(w, ""), "the comparison queues nothing behind the pause")
		discard(w, kitchen)
		resume(w, kitchen)
		record, _ = w.HubSpot.Contact(sam)
		assert.Equal(t, "true", record.Properties["kitchen_recipes"])
	})
}

func TestFlowsAreToldOfADiscardAndNoReplayTellsThemOtherwise(t *testing.T) {
	const tell = `flows: [{name: tell, source: spokesync, event_type: subscription.changed, steps: [{id: send, action: post, url: "https://erp.example.com/", body: data.status}]}]`
	withERP(t, example().Config+tell, func(t *testing.T, w *devtest.World, e *erp) {
		pause(w, garden)
		w.Subscribe("garden", "newsletter", sam)
		w.Wait(time.Minute)
		discard(w, garden)
		resume(w, garden)
		assert.Equal(t, []string{`"subscribed"`, `"unsubscribed"`}, e.bodies())

		w.Admin(http.MethodPost, "/replay-range", `{"since": "1999-12-31", "until": "2001-01-01"}`).Expect(http.StatusAccepted)
		w.Wait(5 * time.Minute)
		assert.Len(t, slicex.Filter(e.bodies(), func(body string) bool { return body == `"subscribed"` }), 1)

		// An opt-out that the endpoint has missed is not made up for by news of another product.
		w.Subscribe("garden", "newsletter", "kim@example.com")
		w.Drain()
		e.refuses.Store(true)
		w.Unsubscribe("garden", "newsletter", "kim@example.com")
		w.Drain()
		e.refuses.Store(false)
		w.Subscribe("kitchen", "recipes", "kim@example.com")
		w.Drain()
		assert.Equal(t, 1, w.Overview().Failures.N)
		w.Subscribe("garden", "newsletter", "kim@example.com")
		w.Drain()
		assert.Zero(t, w.Overview().Failures.N)
		missed := slicex.Filter(w.AllRows(), (*event.Row).IsOvertaken)
		require.Len(t, missed, 1)
		w.Admin(http.MethodPost, "/sync-events/"+missed[0].ID+"/replay", "").Expect(http.StatusConflict)

		e.refuses.Store(true)
		w.Subscribe("garden", "newsletter", "alex@example.com")
		w.Drain()
		dismissed := "/sync-events/" + slicex.Filter(w.AllRows(), (*event.Row).Open)[0].ID
		w.Admin(http.MethodPost, dismissed+"/dismiss", "").Expect(http.StatusOK)
		v, page := dashboardtest.SignIn(w, devtest.AdminToken), strings.Replace(dismissed, "sync-", "", 1)
		assert.Contains(t, v.Get(page), page+"/replay")
		w.Unsubscribe("garden", "newsletter", "alex@example.com")
		assert.NotContains(t, v.Get(page), page+"/replay")
		w.Admin(http.MethodPost, dismissed+"/replay", "").Expect(http.StatusConflict)
	})
}

func TestAConfirmationIsKeptAndCountsUnderItsOwnForm(t *testing.T) {
	const garten = "subscriptions.garten"
	devtest.Run(t, doubleOptIn(), func(t *testing.T, w *devtest.World) {
		w.Visit("garten.example.com", "wochenpost", sam, `"attribution": {"form": "real"}`)
		w.Drain()
		link := regexp.MustCompile(`https://\S+/r/confirm\S+`).FindString(w.HubSpot.Inbox()[0].Text)
		pause(w, garten)
		w.Visit("garten.example.com", "wochenpost", sam, `"attribution": {"form": "bot"}`)
		discard(w, garten)
		w.Do(http.MethodPost, link, "").Expect(http.StatusOK)
		assert.Equal(t, 1, discard(w, garten).Kept)
		assert.Equal(t, consent.Subscribed, w.Profile(sam).Named("garten", "wochenpost").Choice)
		forms := w.Audience("by=form").Items
		require.Len(t, forms, 1)
		assert.EqualValues(t, 1, forms[0].Confirmed)
	})
}

func TestAWriteThatLandsAfterTheDiscardIsTakenBack(t *testing.T) {
	for _, path := range []string{"/statuses/batch/write", "/311/memberships/add"} {
		devtest.Run(t, example(), func(t *testing.T, w *devtest.World) {
			w.HubSpot.Inject(sandbox.Fault{Path: path, Effect: sandbox.ApplyLate, Delay: time.Minute, Count: 1})
			id := w.Visit("kitchen.example.com", "recipes", "sam@example.com")
			w.Eventually(time.Minute, func() bool { return w.Event(id).Tries > 0 })
			discard(w, kitchen)
			w.Wait(2 * time.Minute)
			w.Drain()
			assert.Equal(t, "skipped discarded", w.Ending(id))
			assert.Empty(t, w.HubSpot.Members(311), path)
			assert.NotContains(t, slices.Collect(maps.Values(w.HubSpot.Consent("sam@example.com").Statuses)), sandbox.Subscribed, path)
		})
	}
}
