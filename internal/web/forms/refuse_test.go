package forms_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
)

const (
	asBrowser = "Sec-Fetch-Dest: document"
	asScript  = "Accept: application/json"
	german    = `
brands:
  - id: garten
    name: Gärtnerpost
    hosts: [garten.example.com]
    language: de
    record_ip: true
    fields: [firstname, plants, soil, beds, born, shade, remarks]
    products:
      post: {title: Wochenpost, subscription_types: [1]}
      saat: {title: Saatgut, subscription_types: [2], double_opt_in: true}
  - {id: zu, name: Ruhe, enabled: false, hosts: [zu.example.com], language: de, products: {post: {subscription_types: [3]}}}
settings: {limits: {per_address_per_hour: 2}}
`
)

var gardenProperties = []sandbox.Property{
	{Name: "plants", Label: "Pflanzen", FieldType: "checkbox", Options: []string{"Rosen", "Farne"}}, {Name: "soil", Label: "Boden", Options: []string{"Lehm", "Sand"}},
	{Name: "beds", Label: "Beete", Type: "number"}, {Name: "born", Label: "Geburtstag", Type: "date"}, {Name: "shade", Label: "Schatten", Type: "bool"},
	{Name: "remarks", Label: "Anmerkungen", FieldType: "textarea"},
}

func runGerman(t *testing.T, test func(*testing.T, *devtest.World)) {
	t.Helper()
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		for _, property := range gardenProperties {
			require.NoError(t, w.HubSpot.AddProperty("contacts", property))
		}
		w.Configure(german)
		test(t, w)
	})
}

// post sends a form as from a site whose referrer policy hides it.
func post(w *devtest.World, form string, headers ...string) devtest.Answer {
	return w.Do(http.MethodPost, "/forms/subscribe?site=garten.example.com", form, append(headers, "Origin: null")...)
}

func TestTheHostedFormDrawsEachFieldByItsType(t *testing.T) {
	runGerman(t, func(t *testing.T, w *devtest.World) {
		form := func() string {
			return w.Do(http.MethodGet, "/forms/subscribe?site=garten.example.com", "").Expect(http.StatusOK).Body
		}
		for _, want := range []string{
			`>Vorname `, `type="checkbox" name="plants" value="Farne"`, `<select id="soil"`, `<option value="Lehm">`, `type="number" id="beds"`,
			`type="date" id="born"`, `type="checkbox" id="shade"`, `<textarea id="remarks"`, "Wochenpost",
		} {
			assert.Contains(t, form(), want)
		}
		require.NoError(t, w.HubSpot.AddProperty("contacts", sandbox.Property{Name: "soil", FieldType: "radio", Options: []string{"Lehm", "Torf"}}))
		w.Wait(time.Hour)
		assert.Contains(t, form(), `type="radio" name="soil" value="Torf"`, "a change in HubSpot needs no publish")
	})
}

func TestAFormThatFailsComesBackFilledIn(t *testing.T) {
	runGerman(t, func(t *testing.T, w *devtest.World) {
		sent := url.Values{
			"email": {"zoe@example"}, "product": {"saat"}, "consent_text": {"Ja, <gern>"}, "consent_version": {"7"}, "page_url": {"https://garten.example.com/a"},
			"firstname": {"Zoë"}, "plants[]": {"farne"}, "soil": {"Sand"}, "born": {"31.03.1990"}, "shade": {"on"}, "analytics": {"on"}, "utm_campaign": {"herbst"},
		}
		page := post(w, sent.Encode(), asBrowser).Expect(http.StatusBadRequest).Body
		for _, want := range []string{
			`aria-describedby="email-note" aria-invalid="true" autofocus value="zoe@example"`, `Bitte prüfen Sie Ihre E-Mail-Adresse`, `value="Zoë"`,
			`value="Farne" checked`, `value="Sand" selected`, `type="text" id="born" name="born" value="31.03.1990"`, `value="true" checked`,
			`name="product" value="saat"`, `value="Ja, &lt;gern&gt;" required checked`, `name="consent_version" value="7"`,
			`name="page_url" value="https://garten.example.com/a"`, `name="attribution.campaign" value="herbst"`,
		} {
			assert.Contains(t, page, want)
		}
		assert.NotRegexp(t, "Wochenpost|Beete", page, "the site's form did not ask")

		page = post(w, "email=zoe@example.com", asBrowser).Expect(http.StatusBadRequest).Body
		assert.Regexp(t, `(?s)Wochenpost.*Bitte wählen Sie aus.*Ja, ich möchte E-Mails von Gärtnerpost[^"]*" required>.*Häkchen`, page)
	})
}

func TestAFormThatComesBackLosesAndAssumesNothing(t *testing.T) {
	runGerman(t, func(t *testing.T, w *devtest.World) {
		page := post(w, "email=zoe&product=post&consent_text=Ja&plants=Moos&shade=no", asBrowser).Expect(http.StatusBadRequest).Body
		assert.Contains(t, page, `name="plants" value="Moos" checked`)
		assert.Contains(t, page, `type="hidden" name="shade" value="no"`)
		for _, notYes := range []string{"Nein", "n", "Bitte"} {
			page = post(w, "email=zoe&product=post&consent_text=Ja&firstname=Zoe%0AAnn&shade="+notYes, asBrowser).Body
			assert.Contains(t, page, `type="hidden" name="shade" value="`+notYes+`"`)
			assert.NotContains(t, page, `value="true" checked`)
			assert.Contains(t, page, `<textarea id="firstname"`, "a text box would drop the line break")
		}

		w.Configure(strings.Replace(german, "      saat:", "      # saat:", 1))
		page = post(w, "email=zoe@example.com&consent_text=Ja", asBrowser).Expect(http.StatusBadRequest).Body
		assert.Contains(t, page, `type="checkbox" name="product" value="post"`)
		assert.NotContains(t, page, " checked")
	})
}

func TestEveryRefusalIsInAVisitorsWords(t *testing.T) {
	runGerman(t, func(t *testing.T, w *devtest.World) {
		const zoe = "email=zoe@example.com&consent_text=Ja&"
		post(w, zoe+"product=post").Expect(http.StatusSeeOther)
		post(w, zoe+"product=saat").Expect(http.StatusSeeOther)
		for form, want := range map[string]string{
			zoe + "product=post&firstname=Z":      "in einer Stunde erneut",
			zoe + "product=post&language=fr-CH":   "dans une heure",
			zoe:                                   "Bitte wählen Sie aus",
			zoe + "post=Nein":                     "Bitte wählen Sie aus",
			zoe + "product=alt":                   "nicht angeboten",
			zoe + "post=unsubscribed":             "nur anmelden",
			zoe + "product=post&firstname=Zo%EB":  "nicht lesen",
			zoe + "x=" + strings.Repeat("x", 7e4): "zu viel Text",
		} {
			assert.Contains(t, post(w, form, asBrowser).Body, want)
			assert.Contains(t, post(w, form, asScript).Field("message"), want)
		}
		assert.Contains(t, post(w, zoe+"product=alt", asScript).Field("details"), "choices.alt", "a developer still gets the cause")
		closed := w.Do(http.MethodPost, "/forms/subscribe?site=zu.example.com", zoe).Expect(http.StatusNotFound)
		assert.Regexp(t, `(?s)keine Anmeldung möglich.*Zurück zu Ruhe`, closed.Body)
		assert.Contains(t, w.Do(http.MethodGet, "/forms/subscribe", "", "Accept-Language: nl").Expect(http.StatusNotFound).Body, "niet aangemeld")
	})
}

func TestALikelySlipIsAskedAboutOnceAndNeverRefused(t *testing.T) {
	runGerman(t, func(t *testing.T, w *devtest.World) {
		const form = "consent_text=Ja&product=post&email="
		page := post(w, form+"zoe@gmial.com", asBrowser).Expect(http.StatusOK).Body
		assert.Regexp(t, `(?s)name="_asked" value="zoe@gmial.com".*Meinten Sie zoe@gmail.com`, page)
		assert.Nil(t, w.Profile("zoe@gmial.com"))
		post(w, form+"zoe@gmial.com&_asked=zoe@gmial.com", asBrowser).Expect(http.StatusSeeOther)
		assert.NotNil(t, w.Profile("zoe@gmial.com"))

		assert.Contains(t, post(w, form+"kim@gmail.con", asBrowser).Expect(http.StatusBadRequest).Body, `name="_use" value="kim@gmail.com"`)

		post(w, form+"program@gmial.com", "Accept: text/html, */*").Expect(http.StatusSeeOther)
		answer := w.Do(http.MethodPost, "/api/subscriptions", devtest.Choice("sam@gmial.com", "post", "subscribed"), "Origin: https://garten.example.com", devtest.FreshKey())
		assert.Equal(t, "sam@gmail.com", answer.Expect(http.StatusAccepted).Field("suggestion"))
	})
}

func TestThanksFollowFromTheProductAndNotFromThePerson(t *testing.T) {
	runGerman(t, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garten", "post", "left@example.com")
		w.Unsubscribe("garten", "post", "left@example.com")
		for product, want := range map[string]string{"post": "Falls Sie sich früher abgemeldet haben", "saat": "Bitte öffnen Sie unsere E-Mail"} {
			for _, email := range []string{"left@example.com", "new@example.com"} {
				answer := post(w, "consent_text=Ja&product="+product+"&email="+email, asScript).Expect(http.StatusAccepted)
				assert.Contains(t, answer.Field("message"), want)
				assert.Equal(t, product == "saat", answer.Field("confirm") == "true")
				assert.Contains(t, w.Do(http.MethodGet, answer.Field("next"), "").Expect(http.StatusOK).Body, want)
			}
		}
	})
}
