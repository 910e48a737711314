package dev_test

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/event"
	"spokesync/internal/hubspot/sandbox"
)

var realistic = sandbox.Options{Latency: 150 * time.Millisecond}

func TestOneSignUpIsSyncedWithinTwoSeconds(t *testing.T) {
	devtest.Run(t, devtest.Options{Config: devtest.Brands(1), HubSpot: realistic}, func(t *testing.T, w *devtest.World) {
		id := w.Visit("brand00.example.com", "news", "Mira.K@Example.com", `"properties":{"firstname":"Zoë"}`)
		w.Eventually(2*time.Second, func() bool { return w.Event(id).Ended() })

		contact, ok := w.HubSpot.Contact("mira.k@example.com")
		require.True(t, ok)
		assert.Equal(t, "Zoë", contact.Properties["firstname"])
		assert.Equal(t, w.Event(id).ExternalID, contact.Properties["external_contact_id"])
		assert.Equal(t, []int64{1000}, contact.Brands)
		assert.Equal(t, []int64{1011, 1012, 1013, 1014, 1015, 1016}, contact.Lists)
		assert.Equal(t, map[int64]string{1001: sandbox.Subscribed, 1002: sandbox.Subscribed}, contact.Statuses)
		assert.Equal(t, "success", w.Ending(id))
		assert.Equal(t, event.Attempts{Publish: 1, Processing: 1, HubSpot: 1}, w.Event(id).Attempts)
		assert.NotContains(t, w.Logs(), "mira")
	})
}

var backlogBrands = flag.Int("brands", 16, "the brands that share a backlog, with 100 people each")

func TestABacklogDrainsInFewCalls(t *testing.T) {
	for name, test := range map[string]struct {
		brands, people int
		callsEach      float64
	}{
		"one brand":   {1, 2000, 0.08},
		"many brands": {*backlogBrands, 100 * *backlogBrands, 0.15},
	} {
		t.Run(name, func(t *testing.T) {
			devtest.Run(t, devtest.Options{Config: devtest.Brands(test.brands), HubSpot: realistic}, func(t *testing.T, w *devtest.World) {
				w.Pause()
				for i := range test.people {
					w.Subscribe(devtest.Brand(i%test.brands), "news", devtest.Email(i))
				}
				w.Wait(time.Second)
				w.HubSpot.ResetCalls()
				w.Resume()
				took := w.Drain()

				calls := w.HubSpot.Calls()
				t.Logf("%d calls, %.4f each, in %s; at most %d in 10 s", calls.Total, float64(calls.Total)/float64(test.people), took, calls.Peak)
				assert.LessOrEqual(t, float64(calls.Total), test.callsEach*float64(test.people), calls.ByOperation)
				assert.LessOrEqual(t, calls.Peak, 150)
				assert.Equal(t, test.people, w.HubSpot.Contacts())
				assert.Len(t, w.HubSpot.Members(1016), test.people/test.brands)
				assert.Zero(t, w.DeadLetters())
			})
		})
	}
}

func TestAFloodHoldsUpNeitherAnotherBrandNorAnOptOut(t *testing.T) {
	// Without batch preferences, 400 people keep the budget full for two minutes.
	account := realistic
	account.Tier = sandbox.Professional
	devtest.Run(t, devtest.Options{Config: devtest.Brands(2), HubSpot: account}, func(t *testing.T, w *devtest.World) {
		for i := range 400 {
			w.Subscribe("brand00", "news", devtest.Email(i))
		}
		for i := range 3 {
			w.Wait(17 * time.Second)
			// By now the running pass has come to about this person.
			quiet, optOut := w.Subscribe("brand01", "news", devtest.Email(1000+i)), w.Unsubscribe("brand00", "news", devtest.Email(60*i+90))
			w.Eventually(15*time.Second, func() bool { return w.Event(quiet).Ended() && w.Event(optOut).Ended() })
		}
		w.Drain()
		assert.LessOrEqual(t, w.HubSpot.Peak(), 150)
		assert.Zero(t, w.HubSpot.Calls().RateLimited)
		assert.Len(t, w.HubSpot.Members(1016), 397)
	})
}

func TestWithoutBatchPreferencesABacklogTakesLittleMoreThanFourCallsEach(t *testing.T) {
	const people = 500
	account := realistic
	account.Tier = sandbox.Starter
	devtest.Run(t, devtest.Options{Config: devtest.Brands(1), HubSpot: account}, func(t *testing.T, w *devtest.World) {
		for i := range people {
			w.Subscribe("brand00", "news", devtest.Email(i))
		}
		w.Drain()
		calls := w.HubSpot.Calls()
		// Each pass adds about eight calls. Which worker wins each turn decides whether there are 9 of them or 11.
		assert.LessOrEqual(t, float64(calls.Total), 4.25*people, calls.ByOperation)
		assert.Equal(t, []int{people, people}, []int{calls.ByOperation["status.read"], calls.ByOperation["optout.read"]}, "no safety read is dropped")
		assert.Zero(t, calls.RateLimited)
		assert.Len(t, w.HubSpot.Members(1016), people)
	})
}
