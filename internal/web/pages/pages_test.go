package pages_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
)

const (
	sam    = "sam@example.com"
	site   = "garden.example.com"
	asForm = "Content-Type: application/x-www-form-urlencoded"
	yaml   = `
brands:
  - id: garden
    name: Garden Weekly
    hosts: [garden.example.com]
    link_host: go.garden.example.com
    fields: [firstname]
    attribution: {site: first_site, campaign: first_campaign}
    products:
      newsletter: {subscription_types: [1], segments: [11]}
      seed_offers: {subscription_types: [2], double_opt_in: true}
  - {id: kitchen, hosts: [kitchen.example.com], products: {recipes: {subscription_types: [3]}}}
`
)

var confirmLink = regexp.MustCompile(`http\S+/r/confirm\S+`)

func run(t *testing.T, test func(*testing.T, *devtest.World)) {
	t.Helper()
	devtest.Run(t, devtest.Options{Config: yaml}, test)
}

func lookUpSam(w *devtest.World) devtest.Answer {
	return w.Admin(http.MethodPost, "/contacts/lookup", `{"email":"sam@example.com"}`).Expect(http.StatusOK)
}

func makeLink(w *devtest.World, fields string) string {
	w.T.Helper()
	return w.Admin(http.MethodPost, "/links", fmt.Sprintf(`{"contact_key":%q,%s}`, lookUpSam(w).Field("key"), fields)).Expect(http.StatusOK).Field("url")
}

// signUp has a visitor sign up, and returns the link that they are mailed.
func signUp(w *devtest.World, product string, more ...string) string {
	w.T.Helper()
	w.Wait(time.Second)
	before := len(w.HubSpot.Inbox())
	w.Visit(site, product, sam, more...)
	w.Drain()
	require.Len(w.T, w.HubSpot.Inbox(), before+1)
	return confirmLink.FindString(w.HubSpot.Inbox()[before].Text)
}

// sleep lets days pass without running the schedule through them.
func sleep(w *devtest.World, days int) {
	w.Stop()
	w.Wait(time.Duration(days) * 24 * time.Hour)
	w.Start()
}

func statuses(w *devtest.World) map[int64]string {
	w.Drain()
	return w.HubSpot.Consent(sam).Statuses
}

func TestNothingReachesHubSpotUntilThePersonConfirmsByPost(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		_, err := w.HubSpot.AddContact(sam, map[string]string{"firstname": "Sam"})
		require.NoError(t, err)
		link := signUp(w, "seed_offers", `"properties":{"firstname":"Forged"}`)
		page := w.Do(http.MethodGet, link, "").Expect(http.StatusOK)
		assert.NotContains(t, page.Body, sam)
		assert.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'")
		assert.Empty(t, statuses(w))
		assert.Zero(t, w.HubSpot.Calls().Writes)

		w.Do(http.MethodPost, link, "").Expect(http.StatusOK)
		assert.Equal(t, sandbox.Subscribed, statuses(w)[2])
		contact, _ := w.HubSpot.Contact(sam)
		assert.Equal(t, "Sam", contact.Properties["firstname"])
		once := lookUpSam(w).Body
		assert.Contains(t, w.Do(http.MethodPost, link, "").Expect(http.StatusOK).Body, "Thank you for confirming")
		assert.Equal(t, once, lookUpSam(w).Body)
	})
}

func TestConfirmingLiftsAnEarlierOptOutOnly(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		require.NoError(t, w.HubSpot.OptOutOfAll(sam, sandbox.WholeAccount))
		link := signUp(w, "newsletter")
		require.Equal(t, sandbox.Unsubscribed, statuses(w)[1])
		w.Do(http.MethodPost, link, "").Expect(http.StatusOK)
		require.Equal(t, sandbox.Subscribed, statuses(w)[1])
		w.Wait(5 * time.Minute)
		require.Equal(t, sandbox.Subscribed, statuses(w)[1], "the poll sees that opt-out lifted, and leaves it so")

		link = signUp(w, "seed_offers")
		w.Unsubscribe("garden", "seed_offers", sam)
		fresh := signUp(w, "seed_offers")
		w.Do(http.MethodPost, link, "").Expect(http.StatusGone)
		sleep(w, 7)
		assert.Contains(t, w.Do(http.MethodPost, fresh, "").Expect(http.StatusGone).Body, "expired")
		assert.Equal(t, sandbox.Unsubscribed, statuses(w)[2])
	})
}

func TestAnOptOutThatWeHaveYetToHearOfBeatsAnOlderLink(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		link := signUp(w, "seed_offers")
		w.Wait(time.Second)
		require.NoError(t, w.HubSpot.OptOut(sam, 2))
		w.Wait(time.Second)
		page := w.Do(http.MethodPost, link, "").Body
		assert.NotContains(t, page, "You are subscribed")
		assert.Contains(t, page, "If you have unsubscribed since we sent the email, that still stands")
		assert.Equal(t, sandbox.Unsubscribed, statuses(w)[2])
	})
}

func TestAScannerOrAWrongTokenChangesNothing(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		links := []string{signUp(w, "seed_offers"), makeLink(w, `"purpose":"preferences"`), makeLink(w, `"to":"/roses"`)}
		before := lookUpSam(w).Body
		for _, link := range links {
			for _, method := range []string{http.MethodGet, http.MethodHead} {
				answer := w.Do(method, link+"&List-Unsubscribe=One-Click&unsubscribe=newsletter", "")
				assert.Less(t, answer.Status, 400)
				assert.Equal(t, []string{"no-store", "no-referrer"}, []string{answer.Header.Get("Cache-Control"), answer.Header.Get("Referrer-Policy")})
			}
			u, err := url.Parse(link)
			require.NoError(t, err)
			assert.NotContains(t, w.Logs(), u.Query().Get("t"))
			wrong := []string{strings.Replace(link, "t=", "t=A", 1), strings.Replace(link, u.Host, "kitchen.example.com", 1), strings.Replace(link, u.Host, site, 1)}
			for _, path := range []string{"/r/confirm", "/r/preferences", "/r/email"} {
				if path != u.Path {
					wrong = append(wrong, strings.Replace(link, u.Path, path, 1))
				}
			}
			for _, link := range wrong {
				assert.Empty(t, w.Do(http.MethodGet, link, "").Expect(http.StatusBadRequest).Header.Get("Set-Cookie"))
				assert.GreaterOrEqual(t, w.Do(http.MethodPost, link, "List-Unsubscribe=One-Click", asForm).Status, 400)
			}
		}
		w.Drain()
		assert.Equal(t, before, lookUpSam(w).Body)
	})
}

func TestTheFirstCampaignClickedJoinsTheTouchOfASignUp(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		w.Subscribe("kitchen", "recipes", sam)
		allow := `{"email":"sam@example.com","choices":{"analyticsAttribution":true}}`
		w.Do(http.MethodGet, makeLink(w, `"brand":"garden","campaign":"unallowed"`), "").Expect(http.StatusSeeOther)
		w.Do(http.MethodPost, "/api/subscriptions", allow, "Origin: https://"+site, devtest.FreshKey()).Expect(http.StatusAccepted)
		w.Drain()
		signedUp, _ := w.HubSpot.Contact(sam)
		require.Equal(t, site, signedUp.Properties["first_site"])

		expired := makeLink(w, `"brand":"garden","campaign":"old"`)
		sleep(w, 7)
		assert.Empty(t, w.Do(http.MethodGet, expired, "").Expect(http.StatusSeeOther).Header.Get("Set-Cookie"))

		link := makeLink(w, `"brand":"garden","to":"/roses?page=2","campaign":"spring"`)
		w.Stop()
		w.Secrets[platform.SigningKeys] = "a-newer-key," + w.Secrets[platform.SigningKeys]
		w.Start()
		answer := w.Do(http.MethodGet, link, "").Expect(http.StatusSeeOther)
		assert.Equal(t, "https://garden.example.com/roses?page=2", answer.Header.Get("Location"))
		assert.Regexp(t, `^spokesync_visit=\w{26}; Path=/; Domain=garden.example.com;`, answer.Header.Get("Set-Cookie"))
		w.Drain()
		record, _ := w.HubSpot.Contact(sam)
		assert.Equal(t, "spring", record.Properties["first_campaign"])

		before := lookUpSam(w).Body
		w.Do(http.MethodGet, makeLink(w, `"brand":"garden","campaign":"summer"`), "").Expect(http.StatusSeeOther)
		w.Do(http.MethodGet, makeLink(w, `"brand":"kitchen","campaign":"summer"`), "").Expect(http.StatusSeeOther)
		w.Drain()
		assert.Equal(t, before, lookUpSam(w).Body)
	})
}

func TestALinkWorksBehindAProxyAndLeadsNowhereElse(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		link := makeLink(w, `"host":"Garden.example.com","to":"/roses"`)
		proxied := strings.TrimPrefix(link, "https://"+site)
		assert.Equal(t, "/roses", w.Do(http.MethodGet, proxied, "", "X-Forwarded-Host: "+site+":443, edge.example.net").Header.Get("Location"))
		for _, to := range []string{"//example.net", `/\example.net`, "https://example.net"} {
			assert.Equal(t, "/", w.Do(http.MethodGet, strings.Replace(link, "%2Froses", url.QueryEscape(to), 1), "").Header.Get("Location"))
		}
		for _, fields := range []string{`"to":"//example.net"`, `"host":"example.net"`, `"brand":"kitchen","host":"garden.example.com"`, `"purpose":"login"`} {
			w.Admin(http.MethodPost, "/links", fmt.Sprintf(`{"contact_key":%q,%s}`, lookUpSam(w).Field("key"), fields)).Expect(http.StatusBadRequest)
		}
	})
}

func TestAnOldLinkStillUnsubscribesInOneClick(t *testing.T) {
	const multipart = "--b\r\nContent-Disposition: form-data; name=\"List-Unsubscribe\"\r\n\r\nOne-Click\r\n--b--\r\n"
	for header, body := range map[string]string{asForm: "List-Unsubscribe=One-Click", "Content-Type: multipart/form-data; boundary=b": multipart} {
		run(t, func(t *testing.T, w *devtest.World) {
			w.Subscribe("garden", "newsletter", sam)
			w.Subscribe("kitchen", "recipes", sam)
			link := makeLink(w, `"purpose":"preferences","brand":"garden"`)
			w.Drain()
			w.Stop()
			w.Wait(400 * 24 * time.Hour)
			w.Start()
			w.Do(http.MethodPost, link, body, header).Expect(http.StatusOK)
			assert.Equal(t, map[int64]string{1: sandbox.Unsubscribed, 2: sandbox.Unsubscribed, 3: sandbox.Subscribed}, statuses(w))

			w.Admin(http.MethodDelete, "/contacts/"+lookUpSam(w).Field("key"), "").Expect(http.StatusOK)
			assert.Contains(t, w.Do(http.MethodPost, link, body, header).Expect(http.StatusOK).Body, "You are unsubscribed")
		})
	}
}

func TestAClickReplacesNoCampaignThatHubSpotHolds(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		_, err := w.HubSpot.AddContact(sam, map[string]string{"first_campaign": "winter"})
		require.NoError(t, err)
		w.Subscribe("garden", "newsletter", sam)
		w.Send(`{"email":"sam@example.com","brandId":"garden","choices":{"analyticsAttribution":true}}`)
		w.Do(http.MethodGet, makeLink(w, `"brand":"garden","campaign":"spring"`), "").Expect(http.StatusSeeOther)
		w.Drain()
		record, _ := w.HubSpot.Contact(sam)
		assert.Equal(t, []string{"winter", ""}, []string{record.Properties["first_campaign"], record.Properties["first_site"]})
	})
}
