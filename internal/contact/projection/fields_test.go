package projection_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
)

const withFields = `
brands:
  - {id: a, hosts: [a.example.com], fields: [firstname, plants, soil, beds, shade, card], products: {news: {subscription_types: [1], segments: [11]}}}
  - {id: b, hosts: [b.example.com], fields: [plants], products: {news: {subscription_types: [2]}}}
`

func runWithFields(t *testing.T, test func(*testing.T, *devtest.World)) {
	t.Helper()
	devtest.Run(t, devtest.Options{}, func(t *testing.T, w *devtest.World) {
		for _, property := range []sandbox.Property{
			{Name: "plants", FieldType: "checkbox", Options: []string{"roses", "trees", "ferns"}}, {Name: "soil", Options: []string{"clay", "sand"}}, {Name: "beds", Type: "number"},
			{Name: "shade", Type: "bool"}, {Name: "card", Unique: true},
		} {
			require.NoError(t, w.HubSpot.AddProperty("contacts", property))
		}
		w.Configure(withFields)
		test(t, w)
	})
}

func TestAValueThatHubSpotCannotTakeIsLeftOut(t *testing.T) {
	runWithFields(t, func(t *testing.T, w *devtest.World) {
		id := w.Visit("a.example.com", "news", mira, `"properties":{"firstname":"Mira","soil":"Please choose","beds":"two","shade":["0","1"],"plants":["roses","weeds"]}`)
		assert.Equal(t, "partial_success invalid_value", ending(w, id))
		assert.Contains(t, w.Rows(id)[0].ErrorDetail, "beds, plants, soil")
		assert.Len(t, w.HubSpot.Members(11), 1)
		assert.Equal(t, sandbox.Subscribed, w.HubSpot.Consent(mira).Statuses[1])
		assert.Subset(t, contactOf(w, mira).Properties, map[string]string{"firstname": "Mira", "shade": "true", "plants": "roses"})
	})
}

func TestAYesOrNoIsWrittenAsTheVisitorMeantIt(t *testing.T) {
	runWithFields(t, func(t *testing.T, w *devtest.World) {
		for i, c := range []struct{ sent, want string }{
			{`["0","1"]`, "true"}, {`["true","false"]`, "true"}, {`"Oui"`, "true"}, {`"Nein"`, "false"}, {`"Please choose"`, ""},
			{`["0","Ja, bitte"]`, ""},
		} {
			email := fmt.Sprintf("reader%d@example.com", i)
			w.Visit("a.example.com", "news", email, `"properties":{"shade":`+c.sent+`}`)
			w.Drain()
			assert.Equal(t, c.want, contactOf(w, email).Properties["shade"], c.sent)
		}
	})
}

// The schema that we hold still has the option, so only the write shows that it is gone.
func TestAValueThatOnlyTheWriteRefusesIsLeftOutToo(t *testing.T) {
	runWithFields(t, func(t *testing.T, w *devtest.World) {
		const existing = "kim@example.com"
		w.Visit("a.example.com", "news", "first@example.com", `"properties":{"soil":"sand"}`)
		w.Drain()
		// HubSpot lists the options before it names the property, which makes its message long.
		others := strings.Fields(strings.Repeat("a-kind-of-soil ", 50))
		require.NoError(t, w.HubSpot.AddProperty("contacts", sandbox.Property{Name: "soil", Options: others}))
		_, err := w.HubSpot.AddContact(existing, nil)
		require.NoError(t, err)

		for _, email := range []string{mira, existing} {
			id := w.Visit("a.example.com", "news", email, `"properties":{"firstname":"Kept","soil":"sand"}`)
			assert.Equal(t, "partial_success invalid_value", ending(w, id))
			assert.Subset(t, contactOf(w, email).Properties, map[string]string{"firstname": "Kept", keyProperty: w.Profile(email).Key})
		}
		assert.Len(t, w.HubSpot.Members(11), 3)

		require.NoError(t, w.HubSpot.AddProperty("contacts", sandbox.Property{Name: "soil", Options: []string{"clay", "sand"}}))
		row := w.AllRows()[0]
		w.Admin(http.MethodPost, "/sync-events/"+row.ID+"/replay", "").Expect(http.StatusOK)
		assert.Equal(t, "success", ending(w, row.EventID()))
		assert.Equal(t, "sand", contactOf(w, existing).Properties["soil"])
	})
}

func TestAUniqueValueThatIsTakenIsLeftOut(t *testing.T) {
	runWithFields(t, func(t *testing.T, w *devtest.World) {
		const existing, holder = "kim@example.com", "holder@example.com"
		for email, properties := range map[string]map[string]string{existing: nil, holder: {"card": "7"}} {
			_, err := w.HubSpot.AddContact(email, properties)
			require.NoError(t, err)
		}
		for _, email := range []string{mira, existing} {
			id := w.Visit("a.example.com", "news", email, `"properties":{"firstname":"Kept","card":"7"}`)
			assert.Equal(t, "partial_success invalid_value", ending(w, id))
			assert.Equal(t, "Kept", contactOf(w, email).Properties["firstname"])
			assert.Equal(t, sandbox.Subscribed, w.HubSpot.Consent(email).Statuses[1])
		}
		assert.Empty(t, contactOf(w, holder).Properties[keyProperty])
	})
}

func TestTwoSitesAddToOneMultiSelect(t *testing.T) {
	runWithFields(t, func(t *testing.T, w *devtest.World) {
		assert.Equal(t, "success", ending(w, w.Visit("a.example.com", "news", mira, `"properties":{"plants":"roses"}`)))
		assert.Equal(t, "success", ending(w, w.Visit("b.example.com", "news", mira, `"properties":{"plants":["Trees","roses"]}`)))
		assert.ElementsMatch(t, []string{"roses", "trees"}, strings.Split(contactOf(w, mira).Properties["plants"], ";"))

		assert.Equal(t, "success", ending(w, w.Subscribe("a", "news", mira, `"properties":{"plants":"ferns"}`)))
		assert.Equal(t, "ferns", contactOf(w, mira).Properties["plants"], "a site's server replaces them")
	})
}
