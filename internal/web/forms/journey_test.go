package forms_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/backend"
	"spokesync/internal/connector"
	"spokesync/internal/consent"
	"spokesync/internal/contact/lookup"
	"spokesync/internal/contact/mail"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/link"
	"spokesync/internal/platform/platformtest/browser"
	"spokesync/internal/wording"
)

const (
	// The colour is too pale for text, and needs black on it.
	journeyConfig = `
brands:
  - id: garten
    name: Gärtnerpost
    hosts: [localhost]
    sender: post@garten.example.com
    language: de
    look: {color: "#ffd500", privacy_url: "https://garten.example.com/d", imprint_url: "https://garten.example.com/i"}
    protection: {challenge: true}
    fields: [firstname, plants, soil, beds, born, shade, remarks]
    products:
      post: {title: Wochenpost, description: Jeden Freitag, subscription_types: [1]}
      saat: {title: Saatgut, subscription_types: [2], double_opt_in: true}
`
	// sitePage is the manual's form, on a site that sends no referrer.
	sitePage = `<!doctype html><html lang="de"><meta name="referrer" content="no-referrer"><title>Gärtnerpost</title><main>
		<form method="post" action="%[1]s/forms/subscribe?site=localhost" %[2]s>
		<p><label>E-Mail <input type="email" name="email" required></label><p><label>Vorname <input name="firstname"></label>
		<input type="hidden" name="product" value="saat">
		<p><label><input type="checkbox" name="consent_text" value="Ja, gern" required> Ja, gern</label>
		<input name="_gotcha" tabindex="-1" autocomplete="off" hidden><p><button id="send">Anmelden</button></form></main>
		<script src="%[1]s/form.js" defer></script>`
	// ownWords are those of the config, the site and the visitors.
	ownWords = "Gärtnerpost Wochenpost Jeden Freitag Saatgut gern Pflanzen Rosen Farne Boden Lehm Sand Beete Geburtstag Schatten Anmerkungen"
)

var (
	wordOrAddress = regexp.MustCompile(`\S+@\S+|\pL+`)
	mailedLink    = regexp.MustCompile(`http\S+/r/confirm\S+`)
)

// journey is a visitor with a phone, on a German site.
type journey struct {
	*formSite
	t *testing.T
}

func (j journey) do(actions ...chromedp.Action[chromedp.Void]) {
	j.t.Helper()
	require.NoError(j.t, chromedp.Do(j.browser, actions...))
}

func showing(text string) chromedp.Action[chromedp.Void] {
	return chromedp.WaitVisible(`//main//*[text()[contains(., "` + text + `")]]`)
}

func press(text string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(`//*[self::button or self::a][not(@aria-hidden)][contains(., "` + text + `")]`)
}

// sees waits for a text, and then checks the page.
func (j journey) sees(text string) {
	j.t.Helper()
	j.do(showing(text))
	j.checkPage(text)
}

// checkPage checks that the open page is all German, fits the screen and is accessible.
func (j journey) checkPage(name string) {
	j.t.Helper()
	german := map[string]bool{}
	for _, text := range (wording.Words{Language: "de", Own: map[string]string{"": ownWords}}).All() {
		for _, word := range wordOrAddress.FindAllString(regexp.MustCompile(`\{\w+\}`).ReplaceAllString(text, " "), -1) {
			german[word] = true
		}
	}
	for _, word := range wordOrAddress.FindAllString(j.evaluate(j.t, `document.title + " " + document.body.innerText`), -1) {
		assert.True(j.t, german[word] || strings.Contains(word, "@"), "%q is not German, on the page %q", word, name)
	}
	assert.Equal(j.t, "de true", j.evaluate(j.t, `document.documentElement.lang + " " + (document.documentElement.scrollWidth <= 320)`), name)
	assert.Empty(j.t, browser.SeriousFaults(j.browser, j.t), name)
	picture, err := chromedp.Run(j.browser, chromedp.FullScreenshot(100))
	require.NoError(j.t, err)
	require.NoError(j.t, os.WriteFile(filepath.Join(j.t.ArtifactDir(), name+".png"), picture, 0o600))
}

func (j journey) signUpOnSite(page, email string) {
	j.t.Helper()
	j.visit(j.t, page, email)
	j.do(chromedp.SendKeys("input[name=firstname]", "Zoë"), chromedp.Click("input[name=consent_text]"), chromedp.Click("#send"))
}

func (j journey) connector() *connector.Connector {
	conn, err := connector.Get(j.t.Context(), j.store, connector.Default)
	require.NoError(j.t, err)
	return conn
}

func (j journey) person(email string) *lookup.Person {
	person, err := backend.New(j.system.Env).Lookup().Lookup(j.t.Context(), j.connector(), email)
	require.NoError(j.t, err)
	return person
}

// statuses are those of the products post and saat.
func (j journey) statuses(email string) []consent.Choice {
	products := j.person(email).Desired.Brands[0].Products
	return []consent.Choice{products[0].Status, products[1].Status}
}

// confirmMail waits for the nth mail, and confirms by its link.
func (j journey) confirmMail(n int) {
	j.t.Helper()
	require.Eventually(j.t, func() bool { return len(j.account.Inbox()) >= n }, time.Minute, 20*time.Millisecond)
	sent := j.account.Inbox()[n-1]
	assert.Equal(j.t, "Bitte bestätigen Sie Ihre Anmeldung bei Gärtnerpost", sent.Subject)
	j.do(chromedp.Navigate(mailedLink.FindString(sent.Text)))
	j.sees("Das senden wir an")
	j.do(press("Jetzt bestätigen"))
	j.sees("Danke für Ihre Bestätigung")
}

func (j journey) openPreferences(email string) {
	j.t.Helper()
	l, err := backend.New(j.system.Env).Links().Link(j.t.Context(), "test", j.connector(), j.person(email).Key, mail.LinkOptions{Purpose: link.Preferences})
	require.NoError(j.t, err)
	j.do(chromedp.Navigate(l.URL))
	j.sees("Jede Änderung wird sofort gespeichert")
}

func (j journey) allowScripts(allowed bool) {
	_, err := chromedp.Call(j.browser, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allowed})
	require.NoError(j.t, err)
}

func TestAGermanVisitorInABrowser(t *testing.T) {
	const zoe, in, out = "zoe@gmail.com", consent.Subscribed, consent.Unsubscribed
	j := journey{openFormSite(t, journeyConfig, sitePage, gardenProperties...), t}
	var running sync.WaitGroup
	running.Go(func() { j.system.Run(t.Context()) })
	t.Cleanup(running.Wait)
	j.do(chromedp.EmulateViewport(320, 640))

	// With form.js, she takes the correction of a slip.
	j.signUpOnSite("/scripted", "zoe@gmial.com")
	j.sees("Meinten Sie zoe@gmail.com")
	j.do(press("zoe@gmail.com verwenden"))
	j.sees("Bitte öffnen Sie unsere E-Mail")
	assert.Equal(t, "Zoë", j.only(t, zoe).Properties["firstname"])
	j.confirmMail(1)
	j.do(chromedp.Reload(), showing("Danke für Ihre Bestätigung"))

	// She joins the other product. The page that follows has no button for a second tap to hit.
	j.openPreferences(zoe)
	j.do(press("Abonnieren"))
	j.sees("Sie haben „Wochenpost“ abonniert")
	assert.Equal(t, "0", j.evaluate(t, `String(document.querySelectorAll("button, input").length)`))
	assert.Contains(t, j.person(zoe).History[0].Evidence.Text, "Jeden Freitag · Abonnieren · Mit dem Abonnieren stimmen Sie zu")

	// She leaves. Going back through those pages, and reloading them, changes nothing.
	j.do(press("Einstellungen ändern"), press("Alles von Gärtnerpost abbestellen"))
	j.sees("Sie haben alles von Gärtnerpost abbestellt")
	j.do(chromedp.Reload())
	j.do(chromedp.NavigateBack(), chromedp.NavigateBack(), chromedp.Reload(), showing("Einstellungen ändern"))
	assert.NotContains(t, j.evaluate(t, "document.body.innerText"), "Sie haben")
	assert.Equal(t, []consent.Choice{out, out}, j.statuses(zoe))

	// She comes back through the plain form, mistypes her address, and mends only that.
	j.signUpOnSite("/plain", "zoe@gmail")
	j.sees("Bitte prüfen Sie Ihre E-Mail-Adresse")
	j.evaluate(t, `document.activeElement.value = "zoe@gmail.com"`)
	j.do(press("Anmelden"))
	j.sees("Bitte sehen Sie in Ihr Postfach")
	j.confirmMail(2)
	assert.Equal(t, []consent.Choice{out, in}, j.statuses(zoe))
	signUp := j.person(zoe).History[1]
	assert.Equal(t, []string{"Zoë", "Ja, gern"}, []string{signUp.Properties["firstname"], signUp.Evidence.Text})
	require.Eventually(t, func() bool { return j.account.Consent(zoe).Statuses[2] == sandbox.Subscribed }, time.Minute, 20*time.Millisecond)

	// A plain form that is right passes the challenge without a press, and its repeat is the same request.
	for range 2 {
		j.signUpOnSite("/plain", "kim@example.com")
		j.do(showing("Bitte sehen Sie in Ihr Postfach"))
	}
	j.only(t, "kim@example.com")

	// Without scripts, a visitor is told what to do.
	j.allowScripts(false)
	j.signUpOnSite("/plain", "sam@example.com")
	j.do(showing("braucht dieses Formular JavaScript"))
	j.allowScripts(true)

	// The hosted form, with a field of each type.
	j.do(chromedp.Navigate(j.serviceURL + "/forms/subscribe?site=localhost"))
	j.sees("Gärtnerpost abonnieren")
	j.do(chromedp.SendKeys("#email", "lea@gmial.com"), press("Anmelden"))
	j.sees("Bitte wählen Sie aus")
	j.do(chromedp.Click("input[value=Farne]"), chromedp.Click("input[value=post]"), chromedp.Click("#consent_text"), press("Anmelden"))
	j.sees("Wir haben Ihre Anmeldung erhalten")
	hosted := j.only(t, "lea@gmial.com")
	assert.Equal(t, map[string]string{"plants": "Farne"}, hosted.Properties)
	assert.Equal(t, "Ja, ich möchte E-Mails von Gärtnerpost erhalten. Ich kann mich jederzeit abmelden.", hosted.Evidence.Text)
}

// The samples also cover the mail, and the pages that a visitor meets only when something is wrong.
func TestEverySampleInABrowser(t *testing.T) {
	j := journey{openFormSite(t, journeyConfig, sitePage, gardenProperties...), t}
	j.do(chromedp.EmulateViewport(320, 640), chromedp.Navigate(j.serviceURL+"/demo/proofread"))
	samples := strings.Fields(j.evaluate(t, `[...document.querySelectorAll("iframe:not([src*=mail-text])")].map((frame) => frame.src).join(" ")`))
	require.NotEmpty(t, samples)
	for _, sample := range samples {
		j.do(chromedp.Navigate(sample))
		j.checkPage(path.Base(sample))
	}
}
