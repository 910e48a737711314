package cli

import (
	"encoding/csv"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/hubspot/sandbox"
)

const exportedSites = `
brands:
  - id: garden
    hosts: [garden.example.com]
    fields: [firstname, source, unsubscribed]
    record_ip: true
    products:
      newsletter: {subscription_types: [11]}
      offers: {subscription_types: [13], double_opt_in: true}
  - {id: kitchen, hosts: [kitchen.example.com], fields: [zip], products: {recipes: {subscription_types: [21]}}}
`

func onExportedSites(t *testing.T, test func(t *testing.T, w *devtest.World, term *terminal)) {
	devtest.Run(t, devtest.Options{Config: exportedSites, Webhooks: true}, func(t *testing.T, w *devtest.World) { test(t, w, terminalOn(t, w)) })
}

func fileOf(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "people.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// rowsOf reads an export's CSV, by address and product. It leaves out the keys, which are new in each deployment.
func rowsOf(t *testing.T, export string) map[string]map[string]string {
	records, err := csv.NewReader(strings.NewReader(export)).ReadAll()
	require.NoError(t, err)
	rows := map[string]map[string]string{}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, heading := range records[0] {
			if heading != "contact_key" && record[i] != "" {
				row[heading] = record[i]
			}
		}
		require.NotContains(t, rows, row["email"]+" "+row["product"])
		rows[row["email"]+" "+row["product"]] = row
	}
	return rows
}

// decideInEveryWay gives the audience one of each kind of row.
func decideInEveryWay(t *testing.T, w *devtest.World, term *terminal) {
	w.Do(http.MethodPost, "/api/subscriptions", `{"email":"1984@example.com","choices":{"newsletter":"subscribed","offers":"subscribed"},
		"properties":{"firstname":"=HYPERLINK(\"x\");+1","source":"'t Hooft","unsubscribed":"true"},
		"consentEvidence":{"text":"Ja, bitte:\r\n- Größe, \"neu\"","version":"2026-01","pageUrl":"https://garden.example.com/?a=1,2"}}`,
		"Origin: https://garden.example.com", "Remote: 192.0.2.7:1", devtest.FreshKey()).Expect(http.StatusAccepted)
	w.Wait(1500 * time.Millisecond)
	w.Confirm("1984@example.com", "Remote: 192.0.2.8:1")
	w.Visit("garden.example.com", "offers", "waits@example.com")
	w.Subscribe("kitchen", "recipes", "left@example.com", `"properties":{"zip":"00123"}`)
	w.Unsubscribe("kitchen", "recipes", "left@example.com")
	for _, email := range []string{"inhubspot@example.com", "asked@example.com", "old@example.com"} {
		w.Subscribe("garden", "newsletter", email)
	}
	w.Drain()
	w.Move("old@example.com", "new@bücher.example.com").Expect(http.StatusAccepted)
	term.succeeds("contacts unsubscribe --product newsletter " + w.Profile("asked@example.com").Key)
	require.NoError(t, w.HubSpot.OptOut("inhubspot@example.com", 11))
	require.NoError(t, w.HubSpot.OptIn("inhubspot@example.com", 21))
	term.succeeds("import --brand garden --product newsletter --evidence Old " + fileOf(t, "email,status\nundated@example.com,subscribed\n"))
	w.Wait(3 * time.Minute)
}

func TestAnExportImportedElsewhereExportsTheSame(t *testing.T) {
	var first map[string]map[string]string
	files := map[string]string{}
	onExportedSites(t, func(t *testing.T, w *devtest.World, term *terminal) {
		decideInEveryWay(t, w, term)
		w.Stop()
		w.HubSpot.ResetCalls()
		for _, format := range []string{"csv", "excel", "jsonl"} {
			files[format] = term.succeeds("export --format " + format)
		}
		assert.Zero(t, w.HubSpot.Calls().Total)
		first = rowsOf(t, files["csv"])
	})
	assert.True(t, strings.HasPrefix(files["csv"], "email,contact_key,brand,product,status,consented_at,source,consent_text,consent_version,"+
		"page_url,confirmed_at,ip,undeliverable,firstname,fields.source,fields.unsubscribed,zip\n"))
	assert.Equal(t, map[string]string{
		"email": "1984@example.com", "brand": "garden", "product": "offers", "status": "subscribed", "source": "visitor",
		"consented_at": "2000-01-01T00:00:11Z", "confirmed_at": first["1984@example.com offers"]["confirmed_at"], "ip": "192.0.2.7",
		"consent_text": "Ja, bitte:\n'- Größe, \"neu\"", "consent_version": "'2026-01", "page_url": "https://garden.example.com/?a=1,2",
		"firstname": `'=HYPERLINK("x");'+1`, "fields.source": "''t Hooft", "fields.unsubscribed": "'true",
	}, first["1984@example.com offers"])
	assert.Greater(t, first["1984@example.com offers"]["confirmed_at"], "2000-01-01T00:00:12")
	var kinds []string
	for name, row := range first {
		kinds = append(kinds, fmt.Sprint(name, " ", row["status"], " ", row["source"], " ", row["consented_at"] != ""))
	}
	assert.ElementsMatch(t, []string{
		"1984@example.com newsletter subscribed visitor true", "1984@example.com offers subscribed visitor true",
		"waits@example.com offers unconfirmed visitor true", "left@example.com recipes unsubscribed server true",
		"inhubspot@example.com newsletter unsubscribed hubspot true", "inhubspot@example.com recipes subscribed hubspot true",
		"asked@example.com newsletter unsubscribed operator true", "new@xn--bcher-kva.example.com newsletter subscribed server true",
		"undated@example.com newsletter subscribed import false",
	}, kinds)

	for format, content := range files {
		onExportedSites(t, func(t *testing.T, w *devtest.World, term *terminal) {
			w.Stop()
			w.Wait(time.Hour)
			w.Start()
			path := fileOf(t, content)
			assert.Contains(t, term.succeeds("import "+path), "0 refused", format)
			w.Wait(3 * time.Minute)
			assert.Equal(t, first, rowsOf(t, term.succeeds("export")), format)
			assert.Contains(t, term.succeeds("import "+path), "9 unchanged", format)

			assert.Empty(t, w.HubSpot.Inbox(), "an import sends no mail")
			assert.Empty(t, w.HubSpot.Consent("waits@example.com").Statuses, "nor does it confirm anybody")
			record, _ := w.HubSpot.Contact("1984@example.com")
			assert.Equal(t, []string{`=HYPERLINK("x");+1`, "'t Hooft"}, []string{record.Properties["firstname"], record.Properties["source"]}, format)
			assert.Contains(t, term.succeeds("audience --by source"), "4 subscribed, 1 unconfirmed, 3 unsubscribed")
		})
	}
}

func TestAnExportedSignUpOfAVisitorStillLiftsNoOptOut(t *testing.T) {
	onExportedSites(t, func(t *testing.T, w *devtest.World, term *terminal) {
		file := "email,brand,product,status,consented_at,source,consent_text,confirmed_at\n"
		for _, name := range []string{"forged", "confirmed", "merged"} {
			require.NoError(t, w.HubSpot.OptOut(name+"@example.com", 11))
		}
		w.Wait(time.Hour)
		file += "forged@example.com,garden,newsletter,subscribed,2000-01-01T00:30:00Z,visitor,Yes,\n" +
			"confirmed@example.com,garden,newsletter,subscribed,2000-01-01T00:30:00Z,visitor,Yes,2000-01-01T00:31:00Z\n" +
			"merged@example.com,garden,newsletter,subscribed,2000-01-01T00:30:00Z,other_address,,\n" +
			"cook@example.com,kitchen,recipes,subscribed,2000-01-01T00:30:00Z,server,Yes,\n"
		assert.Contains(t, term.succeeds("import --brand garden --product newsletter "+fileOf(t, file)), " 0 refused")
		w.Drain()
		for name, status := range map[string]string{"forged": sandbox.Unsubscribed, "confirmed": sandbox.Subscribed, "merged": sandbox.Unsubscribed, "cook": ""} {
			assert.Equal(t, status, w.HubSpot.Consent(name + "@example.com").Statuses[11], name)
		}
	})
}

func TestASignUpBesideAnOptOutFromOneTypeComesBackWithoutAStrangersValues(t *testing.T) {
	options := devtest.Options{Config: strings.Replace(exportedSites, "      offers:", "      digest: {subscription_types: [11, 14]}\n      offers:", 1)}
	var export string
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		w.Subscribe("garden", "digest", "sam@example.com")
		w.Wait(time.Minute)
		require.NoError(t, w.HubSpot.OptOut("sam@example.com", 14))
		w.Wait(5 * time.Minute)
		w.Visit("garden.example.com", "newsletter", "sam@example.com")
		w.Do(http.MethodPost, "/api/subscriptions", `{"email":"sam@example.com","choices":{"offers":"subscribed"},"properties":{"firstname":"Stranger"},
			"consentEvidence":{"text":"Yes"}}`, "Origin: https://garden.example.com", devtest.FreshKey()).Expect(http.StatusAccepted)
		w.Drain()
		export = terminalOn(t, w).succeeds("export")
		row := rowsOf(t, export)["sam@example.com newsletter"]
		assert.Equal(t, []string{"subscribed", ""}, []string{row["status"], row["firstname"]})
	})
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		w.Wait(time.Hour)
		term := terminalOn(t, w)
		term.succeeds("import " + fileOf(t, export))
		w.Drain()
		assert.Equal(t, rowsOf(t, export), rowsOf(t, term.succeeds("export")))
		sorted := fileOf(t, "anna@example.com,unsubscribed\nemail,status\nzoe@example.com,unsubscribed\n")
		assert.Contains(t, term.fails("import --brand garden --product digest --evidence Old "+sorted), "line 1 has an address above the header")
	})
}

func TestAnExportsRowOutlastsAValueThatHubSpotCannotTake(t *testing.T) {
	onExportedSites(t, func(t *testing.T, w *devtest.World, term *terminal) {
		require.NoError(t, w.HubSpot.DeleteProperty("contacts", "zip"))
		require.NoError(t, w.HubSpot.AddProperty("contacts", sandbox.Property{Name: "zip", Type: "number"}))
		term.succeeds("import " + fileOf(t, "email,brand,product,status,source,consent_text,zip\nsam@example.com,kitchen,recipes,subscribed,server,Yes,two\n"))
		w.Drain()
		assert.Equal(t, sandbox.Subscribed, w.HubSpot.Consent("sam@example.com").Statuses[21])
	})
}

func TestAnotherToolsApostropheStaysUnlessItGuardsAFormula(t *testing.T) {
	onExportedSites(t, func(t *testing.T, w *devtest.World, term *terminal) {
		term.succeeds("import --brand garden --product newsletter --evidence Old --status subscribed " + fileOf(t, "email,firstname,source\nsam@example.com,'007,'=1\n"))
		assert.Equal(t, map[string]string{"firstname": "'007", "source": "=1"}, w.Lookup("sam@example.com").History[0].Properties)
	})
}

func TestAnImportKeepsMailchimpsIPAddressesOnlyWithRecordIP(t *testing.T) {
	onExportedSites(t, func(t *testing.T, w *devtest.World, term *terminal) {
		path := fileOf(t, "Email Address,OPTIN_TIME,OPTIN_IP,CONFIRM_TIME,CONFIRM_IP,Product\nsam@example.com,1999-01-01 10:00:00,192.0.2.1,1999-01-01 10:05:00,2001:db8::2,Spade\n")
		term.succeeds("import --brand garden --product newsletter --evidence Mailchimp --status subscribed " + path)
		term.succeeds("import --brand kitchen --product recipes --evidence Mailchimp --status subscribed " + path)
		history := w.Lookup("sam@example.com").History
		assert.Equal(t, []string{"", "", "192.0.2.1", "2001:db8::2"},
			[]string{history[0].Evidence.IP, history[0].Evidence.ConfirmIP, history[1].Evidence.IP, history[1].Evidence.ConfirmIP})
		assert.Contains(t, term.fails("import --status subscribed "+path), "needs --brand")
	})
}

func TestAFileOfAddressesAsPeopleSaveIt(t *testing.T) {
	onExportedSites(t, func(t *testing.T, w *devtest.World, term *terminal) {
		for _, email := range []string{"sam@example.com", "old@example.com", "other@example.com"} {
			w.Onboard(email)
		}
		w.Move("old@example.com", "kim@example.com").Expect(http.StatusAccepted)
		for _, file := range []string{
			"sam@example.com\nold@example.com\nkim@example.com\nnobody@example.com\nnonsense",
			"\uFEFF Sam@Example.com \r\n\r\n\"Reed, Kim\" <old@example.com>\r\nnobody@example.com; SAM@example.com\r\nnonsense\r\n",
			"Requests\n\nName;E-Mail\nSam;sam@example.com\nKim;old@example.com\n;\nNo;nobody@example.com\nnonsense;\n",
		} {
			code, stdout, stderr := term.execute("export --emails " + fileOf(t, file))
			require.Zero(t, code, stderr)
			assert.Equal(t, []string{"kim@example.com newsletter", "sam@example.com newsletter"}, slices.Sorted(maps.Keys(rowsOf(t, stdout))), file)
			for _, report := range []string{"Not exported: nobody@example.com", "Not exported: nonsense", "Exported as kim@example.com: old@example.com"} {
				assert.Contains(t, stderr, report, file)
			}
		}
		assert.Contains(t, term.fails("contacts erase --emails "+fileOf(t, "Sam,sam@example.com,other@example.com")), "line 1: it has several addresses")

		assert.Contains(t, term.fails("contacts erase --emails "+fileOf(t, "sam@example.com\nEmail\nother@example.com")), "line 1 has an address above the header in line 2")
		assert.Len(t, rowsOf(t, term.succeeds("export --emails "+fileOf(t, "sam@example.com,phone\nother@example.com,email\n"))), 2)

		path := fileOf(t, "sam@example.com\nold@example.com\nnobody@example.com\nnonsense\n")
		assert.Regexp(t, `(?s)sam@example.com +would erase +1 contact, 1 request.*nobody@example.com +unknown.*nonsense +invalid`, term.succeeds("contacts erase --dry-run --emails "+path))
		assert.EqualValues(t, 3, w.Audience("").Subscribed)
		assert.Regexp(t, `(?s)old@example.com +erased +1 contact, 1 other address.*backups`, term.succeeds("contacts erase --emails "+path))
		assert.Regexp(t, `sam@example.com +erased before`, term.succeeds("contacts erase --emails "+path))
		assert.Equal(t, []string{"other@example.com newsletter"}, slices.Collect(maps.Keys(rowsOf(t, term.succeeds("export")))))
	})
}
