package pages_test

import (
	"html"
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
)

var markOfPage = regexp.MustCompile(`name="page" value="([^"]+)"`)

// open loads a page, and returns the function that presses one of its buttons. That returns where the press leads.
func open(w *devtest.World, link string) (press func(button string, headers ...string) string) {
	w.T.Helper()
	mark := markOfPage.FindStringSubmatch(w.Do(http.MethodGet, link, "").Expect(http.StatusOK).Body)
	require.NotNil(w.T, mark, "the page has no button")
	return func(button string, headers ...string) string {
		answer := w.Do(http.MethodPost, link, "page="+mark[1]+"&"+button, append(headers, asForm)...).Expect(http.StatusSeeOther)
		from, err := url.Parse(link)
		require.NoError(w.T, err)
		return "https://" + from.Host + answer.Header.Get("Location")
	}
}

func read(w *devtest.World, link string) string {
	return html.UnescapeString(w.Do(http.MethodGet, link, "").Body)
}

func preferencesLink(w *devtest.World) string {
	return makeLink(w, `"purpose":"preferences","brand":"garden"`)
}

func TestThePageAfterAPressShowsThePresentStateAndHasNoButton(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		link := preferencesLink(w)
		joined := open(w, link)("subscribe=seed_offers&consent_text=As+shown")
		assert.Contains(t, read(w, joined), "You are subscribed to Seed offers.")
		assert.NotContains(t, read(w, joined), "<button")
		assert.Equal(t, "As shown", w.Lookup(sam).History[0].Evidence.Text)

		press := open(w, link)
		left := press("List-Unsubscribe=One-Click")
		press("List-Unsubscribe=One-Click")
		assert.Len(t, w.Lookup(sam).History, 3, "the second tap adds nothing")
		assert.Contains(t, read(w, left), "everything from Garden Weekly")
		assert.NotRegexp(t, "You are subscribed|>Subscribed<", read(w, joined))
		assert.Equal(t, map[int64]string{1: sandbox.Unsubscribed, 2: sandbox.Unsubscribed}, statuses(w))
	})
}

func TestAnyOtherPostIsAOneClickUnsubscribe(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		for body, header := range map[string]string{
			"": "Accept: */*", "List-Unsubscribe=One-Click": "Content-Type: text/plain", "{}": "Content-Type: application/json",
			"subscribe=seed_offers&page=guessed": asForm, strings.Repeat("%", 1<<20): asForm,
		} {
			w.Wait(time.Second)
			w.Subscribe("garden", "newsletter", sam)
			require.Equal(t, sandbox.Subscribed, statuses(w)[1])
			w.Do(http.MethodPost, preferencesLink(w), body, header).Expect(http.StatusOK)
			assert.Equal(t, map[int64]string{1: sandbox.Unsubscribed, 2: sandbox.Unsubscribed}, statuses(w), "%.30s", body)
		}
	})
}

func TestAnOldLinksPageCannotSubscribe(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		link := preferencesLink(w)
		sleep(w, 31)
		assert.NotContains(t, read(w, open(w, link)("subscribe=seed_offers")), "You are subscribed")
		assert.Equal(t, map[int64]string{1: sandbox.Subscribed}, statuses(w))
	})
}

func TestAnErasedPersonCanLeaveOrIsToldHow(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Onboard(sam)
		link := preferencesLink(w)
		w.Erase(w.Lookup(sam).Key)
		assert.Contains(t, read(w, open(w, link)("List-Unsubscribe=One-Click")), "You are unsubscribed from everything")
		assert.Equal(t, sandbox.Unsubscribed, statuses(w)[1])
	})
	run(t, func(t *testing.T, w *devtest.World) {
		signUp(w, "seed_offers")
		link := preferencesLink(w)
		w.Erase(w.Lookup(sam).Key)
		assert.Contains(t, read(w, link), "If you still get our email, use the unsubscribe link")
	})
}

func TestARequestsLanguageIsRememberedAndItsIPAddressKeptIfAsked(t *testing.T) {
	config := strings.Replace(yaml, "name: Garden Weekly", "name: Garden Weekly\n    language: de\n    record_ip: true", 1)
	devtest.Run(t, devtest.Options{Config: config}, func(t *testing.T, w *devtest.World) {
		link := signUp(w, "seed_offers", `"language":"fr-CH"`)
		assert.Equal(t, "Confirmez votre abonnement à Garden Weekly", w.HubSpot.Inbox()[0].Subject)
		assert.Contains(t, read(w, open(w, link)("", "Remote: 198.51.100.7:443")), "Merci pour votre confirmation")
		w.Visit("kitchen.example.com", "recipes", sam)
		history := w.Lookup(sam).History
		assert.Equal(t, []string{"", "198.51.100.7", "192.0.2.1"}, []string{history[0].Evidence.IP, history[1].Evidence.IP, history[2].Evidence.IP})

		w.Subscribe("garden", "newsletter", sam, `"language":"pl"`)
		assert.Contains(t, read(w, preferencesLink(w)), "Vos préférences")
		assert.Contains(t, read(w, preferencesLink(w)+"&language=it"), "Le tue preferenze")

		// A link that was cut short still tells its brand.
		assert.Contains(t, read(w, link[:len(link)-5]), "Dieser Link funktioniert nicht")
	})
}

func TestWhatAMailToolAppendsReachesTheSite(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		link := makeLink(w, `"to":"/roses?utm_source=own#top"`)
		answer := w.Do(http.MethodGet, link+"&utm_source=hs&utm_campaign=a+b&_hsenc=p2&_hsmi=7&from="+url.QueryEscape(link), "")
		assert.Equal(t, "https://garden.example.com/roses?utm_source=own&_hsenc=p2&_hsmi=7&utm_campaign=a+b#top", answer.Header.Get("Location"))
	})
}

func TestAButtonOfTheReleaseBeforeKeepsItsMeaning(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "newsletter", sam)
		w.Do(http.MethodPost, preferencesLink(w), "subscribe=seed_offers", asForm, "Sec-Fetch-Site: same-origin").Expect(http.StatusSeeOther)
		assert.Equal(t, map[int64]string{1: sandbox.Subscribed, 2: sandbox.Subscribed}, statuses(w))
	})
}

func TestOnlyWhatWaitedIsCalledConfirmed(t *testing.T) {
	run(t, func(t *testing.T, w *devtest.World) {
		w.Send(`{"email":"sam@example.com","brandId":"garden","choices":{"newsletter":"subscribed","seed_offers":"subscribed"},"consentEvidence":{"text":"Yes"}}`)
		w.Drain()
		page := read(w, open(w, confirmLink.FindString(w.HubSpot.Inbox()[0].Text))(""))
		assert.Contains(t, page, "Seed offers")
		assert.NotContains(t, page, "Newsletter")
	})
}
