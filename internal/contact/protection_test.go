package contact_test

import (
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/consent"
)

const protected = `
brands:
  - {id: a, hosts: [a.example.com], protection: {challenge: true, blocked_domains: [spam.com]}, products: {news: {subscription_types: [1]}}}
  - {id: b, hosts: [b.example.com], protection: {challenge: true}, products: {news: {subscription_types: [2]}}}
  - id: flooded
    hosts: [flooded.example.com]
    protection: {hold_above_per_hour: %d}
    products: {news: {subscription_types: [3]}, offers: {subscription_types: [4], double_opt_in: true}}
  - {id: quiet, hosts: [quiet.example.com], products: {news: {subscription_types: [5]}}}
settings: {record_mode: %t}
`

func runProtected(t *testing.T, holdAbove int, test func(*testing.T, *devtest.World)) {
	t.Helper()
	devtest.Run(t, devtest.Options{Config: fmt.Sprintf(protected, holdAbove, holdAbove < 10)}, test)
}

// keyless holds the ways in that have no key. Each sends a sign-up to the brand a, with a proof.
var keyless = map[string]func(w *devtest.World, email, proof string) devtest.Answer{
	"the API": func(w *devtest.World, email, proof string) devtest.Answer {
		return w.Do(http.MethodPost, "/api/subscriptions", devtest.Choice(email, "news", "subscribed", fmt.Sprintf(`"altcha":%q`, proof)), "Origin: https://a.example.com", devtest.FreshKey())
	},
	"a form": func(w *devtest.World, email, proof string) devtest.Answer {
		form := url.Values{"email": {email}, "product": {"news"}, "consent_text": {"Yes"}, "altcha": {proof}}
		return w.Do(http.MethodPost, "/forms/subscribe?site=a.example.com", form.Encode(), "Accept: application/json")
	},
}

func TestAProofIsGoodOnceForTenMinutesOnItsOwnBrand(t *testing.T) {
	runProtected(t, 1, func(t *testing.T, w *devtest.World) {
		for way, send := range keyless {
			expired := w.Proof("a.example.com")
			w.Wait(9 * time.Minute)
			used := w.Proof("a.example.com")
			w.Wait(2 * time.Minute)
			send(w, "first@example.com", used).Expect(http.StatusAccepted)

			for kind, proof := range map[string]string{"none": "", "garbled": "x!", "empty": "e30=", "expired": expired, "used": used, "another's": w.Proof("b.example.com")} {
				answer := send(w, "second@example.com", proof)
				assert.Equal(t, []any{http.StatusForbidden, "challenge_required"}, []any{answer.Status, answer.Field("code")}, "%s, %s", way, kind)
			}
			w.Wait(2 * time.Minute)
			send(w, "first@example.com", used).Expect(http.StatusForbidden)
		}
		assert.Nil(t, w.Profile("second@example.com"))
	})
}

func TestARetryNeedsNoNewProofAndAServerNoneAtAll(t *testing.T) {
	runProtected(t, 1, func(t *testing.T, w *devtest.World) {
		key, proof := devtest.FreshKey(), fmt.Sprintf(`"altcha":%q`, w.Proof("a.example.com"))
		w.Do(http.MethodPost, "/api/subscriptions", devtest.Choice("no address", "news", "subscribed", proof), "Origin: https://a.example.com", key).Expect(http.StatusBadRequest)
		for _, status := range []int{http.StatusAccepted, http.StatusOK} {
			w.Do(http.MethodPost, "/api/subscriptions", devtest.Choice("sam@example.com", "news", "subscribed", proof), "Origin: https://a.example.com", key).Expect(status)
		}
		w.Subscribe("a", "news", "kim@example.com", `"visitorIp":"192.0.2.1"`)
	})
}

func TestABlockedDomainRefusesOnlyVisitors(t *testing.T) {
	runProtected(t, 1, func(t *testing.T, w *devtest.World) {
		const spam = "sam@mail.spam.com"
		for _, send := range keyless {
			assert.Equal(t, "blocked_domain", send(w, spam, w.Proof("a.example.com")).Expect(http.StatusBadRequest).Field("code"))
		}
		forwarded := devtest.Choice(spam, "news", "subscribed", `"brandId":"a","visitorIp":"192.0.2.1","language":"de"`)
		answer := w.Do(http.MethodPost, "/api/subscriptions", forwarded, w.Key(), devtest.FreshKey()).Expect(http.StatusBadRequest)
		assert.Contains(t, answer.Field("message"), "Adressen dieses Anbieters")
		w.Subscribe("a", "news", spam)
		w.Unsubscribe("a", "news", spam)
	})
}

func signUpAsBot(w *devtest.World, i int, product string) devtest.Answer {
	return w.Do(http.MethodPost, "/api/subscriptions", devtest.Choice(devtest.Email(i), product, "subscribed"),
		"Origin: https://flooded.example.com", devtest.FreshKey(), fmt.Sprintf("Remote: 10.0.%d.%d:443", i/250, i%250))
}

func TestASurgeIsHeldAndDelaysNoOtherBrand(t *testing.T) {
	runProtected(t, 200, func(t *testing.T, w *devtest.World) {
		quietSignUp := func(email string) time.Duration {
			id := w.Visit("quiet.example.com", "news", email)
			return w.Eventually(time.Minute, func() bool { return w.Event(id).Ended() })
		}
		usual := quietSignUp("before@example.com")

		// Ten bursts of 500 at once, over 54 minutes. Half are for the product that sends a mail.
		for burst := range 10 {
			var bots sync.WaitGroup
			for i := 500 * burst; i < 500*(burst+1); i++ {
				bots.Go(func() {
					assert.Equal(t, http.StatusAccepted, signUpAsBot(w, i, []string{"news", "offers"}[i%2]).Status)
				})
			}
			bots.Wait()
			assert.LessOrEqual(t, quietSignUp(fmt.Sprintf("during%d@example.com", burst)), usual+time.Second)
			w.Wait(6*time.Minute - 10*time.Second)
		}
		w.Drain()

		contacts := 0
		for i := range 5000 {
			if w.Profile(devtest.Email(i)) != nil {
				contacts++
			}
		}
		const quietOnes = 11
		assert.Equal(t, 200, contacts)
		assert.Equal(t, contacts, w.HubSpot.Contacts()-quietOnes+len(w.HubSpot.Inbox()))
		assert.Contains(t, w.Admin(http.MethodGet, "/overview", "").Field("concerns"), "flooded had more sign-ups than its hold_above_per_hour")
	})
}

func TestAHeldSignUpChangesNothingAndGoesWithItsPerson(t *testing.T) {
	runProtected(t, 1, func(t *testing.T, w *devtest.World) {
		known, unknown := devtest.Email(1), devtest.Email(2)
		signUpAsBot(w, 0, "news").Expect(http.StatusAccepted)
		w.Subscribe("quiet", "news", known)
		w.Subscribe("flooded", "news", "by-server@example.com")
		held := signUpAsBot(w, 1, "news").Expect(http.StatusAccepted).Field("requestId")
		for range 2 {
			w.Do(http.MethodPost, "/forms/subscribe?site=flooded.example.com", "product=offers&consent_text=Yes&email="+unknown).Expect(http.StatusSeeOther)
			w.Wait(59 * time.Second)
		}
		w.Admin(http.MethodPost, "/backfill", `{"brand":"flooded"}`).Expect(http.StatusOK)
		w.Wait(2 * time.Hour)

		assert.Equal(t, 3, w.HubSpot.Contacts())
		assert.Empty(t, w.HubSpot.Inbox())
		assert.NotEqual(t, consent.Subscribed, w.Profile(known).Named("flooded", "news").Choice)
		assert.Equal(t, []string{"held"}, w.Reasons(known))
		assert.Equal(t, "accepted", w.Do(http.MethodGet, "/api/subscriptions/"+held, "").Expect(http.StatusOK).Field("status"))
		assert.Contains(t, w.TryLookup(unknown).Expect(http.StatusNotFound).Field("error"), "is held")
		require.Len(t, w.PlacesOf(unknown), 1, "a repeated form is held once")

		w.Erase(w.Lookup(known).Key).Expect(http.StatusOK)
		w.Drain()
		assert.Empty(t, w.PlacesOf(known))
		assert.Equal(t, "skipped erased", w.Ending(held))

		signUpAsBot(w, 3, "news")
		assert.NotNil(t, w.Profile(devtest.Email(3)), "the next hour has room again")
	})
}
