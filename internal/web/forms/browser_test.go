package forms_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app"
	"spokesync/internal/app/dev"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/intake"
	"spokesync/internal/platform"
	"spokesync/internal/platform/ids"
	"spokesync/internal/platform/local"
	"spokesync/internal/platform/platformtest/browser"
	"spokesync/internal/store"
)

// formSite is a site on one origin, Spokesync on another, and a browser.
type formSite struct {
	// url is the site's, on the host localhost, and serviceURL is Spokesync's.
	url, serviceURL string
	store           *store.Store
	account         *sandbox.Sandbox
	browser         context.Context
	// spoilers each answer one post in Spokesync's place.
	spoilers chan http.HandlerFunc
	system   *dev.System
}

// The controls named reset, elements and action hide members of the form that a script needs.
const formPage = `<!doctype html><form method=post action="%[1]s/forms/subscribe" %[2]s><input name=email><input type=checkbox name=analytics>
	<input type=hidden name=reset><input type=hidden name=elements><input type=hidden name=action><input type=hidden name=dataset>
	<input type=hidden name=consent_text value=Yes><button name=product value=newsletter>Go</button></form><script src="%[1]s/form.js"></script>
	<script>document.cookie = "hubspotutk=abc123";
	for (const end of ["accepted", "failed"]) addEventListener("spokesync:" + end, () => document.body.className = end)</script>`

// openFormSite publishes a config and serves a page, in which %[1]s is Spokesync's URL and %[2]s the
// attribute for form.js. The page has that attribute at /scripted only.
func openFormSite(t *testing.T, yaml, page string, properties ...sandbox.Property) *formSite {
	s := &formSite{account: sandbox.New(sandbox.Options{}), spoilers: make(chan http.HandlerFunc, 1), browser: browser.Open(t)}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && len(s.spoilers) > 0 {
			(<-s.spoilers)(w, r)
			return
		}
		s.system.ServeHTTP(w, r)
	}))
	t.Cleanup(service.Close)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprintf(w, page, service.URL, map[string]string{"/scripted": "data-spokesync"}[r.URL.Path])
	}))
	t.Cleanup(site.Close)
	s.url, s.serviceURL = strings.Replace(site.URL, "127.0.0.1", "localhost", 1), service.URL

	db := local.InMemory()
	table := db.Table(local.TableOptions{})
	s.store = store.New(table, ids.Hasher("key"))
	env := app.Env{
		Store: s.store, HubSpot: s.account, Mailer: s.account, Blobs: local.MemoryBlobs(), PublicURL: service.URL, Log: slog.New(slog.DiscardHandler),
		Secrets: local.Secrets{{Connector: "default", Name: "HUBSPOT_TOKEN"}: "token", platform.SigningKeys: "key"},
	}
	env.Queues, env.DeadLetters = dev.Queues(db)
	var err error
	s.system, err = dev.NewSystem(t.Context(), env, table)
	require.NoError(t, err)
	cfg, err := config.Parse([]byte(yaml))
	require.NoError(t, err)
	for _, property := range properties {
		require.NoError(t, s.account.AddProperty("contacts", property))
	}
	require.NoError(t, dev.Seed(s.account, cfg))
	_, err = s.system.Publish(t.Context(), cfg)
	require.NoError(t, err)
	return s
}

func (s *formSite) visit(t *testing.T, path, email string) {
	require.NoError(t, chromedp.Do(s.browser, chromedp.Navigate(s.url+path), chromedp.SendKeys("input[name=email]", email)))
}

func (s *formSite) submit(t *testing.T, then string) {
	require.NoError(t, chromedp.Do(s.browser, chromedp.Click("//button"), chromedp.WaitReady(then)))
}

func (s *formSite) evaluate(t *testing.T, script string) string {
	text, err := chromedp.Run(s.browser, chromedp.Evaluate[string](script))
	require.NoError(t, err)
	return text
}

// only returns a person's submission, of which there must be exactly one.
func (s *formSite) only(t *testing.T, email string) *subscription.Submission {
	book := contact.New(intake.Intake{Store: s.store, Connector: &connector.Connector{ID: "default"}})
	address, err := book.Address(t.Context(), email)
	require.NoError(t, err)
	history, _, err := book.History(t.Context(), address.ContactKey, "", 10)
	require.NoError(t, err)
	require.Len(t, history, 1, email)
	return history[0]
}

func (s *formSite) loseAnswer(w http.ResponseWriter, r *http.Request) {
	s.system.ServeHTTP(httptest.NewRecorder(), r)
	http.Error(w, "lost", http.StatusBadGateway)
}

func tooMany(retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		w.Header().Set("Retry-After", retryAfter)
		http.Error(w, `{"error":"Over the limit.","code":"rate_limited","message":"Too many sign-ups."}`, http.StatusTooManyRequests)
	}
}

func TestFormsInABrowser(t *testing.T) {
	const accepted, failed, status = "body.accepted", "body.failed", `document.querySelector("[role=status]").textContent`
	s := openFormSite(t, string(config.Example), formPage)

	t.Run("the script outlives a lost answer", func(t *testing.T) {
		s.spoilers <- s.loseAnswer
		s.visit(t, "/scripted", "scripted@example.com")
		s.submit(t, accepted)
		s.only(t, "scripted@example.com")
	})
	t.Run("a plain form is sent again after a lost answer", func(t *testing.T) {
		s.spoilers <- s.loseAnswer
		for _, then := range []string{"//pre", "//h1"} {
			s.visit(t, "/plain", "plain@example.com")
			s.submit(t, then)
		}
		s.only(t, "plain@example.com")
	})
	t.Run("the campaign and the cookie leave the page only if allowed", func(t *testing.T) {
		sent := make(chan string, 1)
		s.spoilers <- func(w http.ResponseWriter, r *http.Request) {
			assert.NoError(t, r.ParseForm())
			sent <- r.PostForm.Encode() + r.Referer()
			tooMany("0")(w, r)
		}
		s.visit(t, "/scripted?utm_campaign=autumn", "private@example.com")
		s.submit(t, accepted)
		assert.NotRegexp(t, "autumn|abc123", <-sent)

		s.visit(t, "/scripted?utm_campaign=autumn&utm_term="+strings.Repeat("x", 600), "open@example.com")
		require.NoError(t, chromedp.Do(s.browser, chromedp.Click("input[name=analytics]")))
		s.submit(t, accepted)
		assert.Subset(t, s.only(t, "open@example.com").Attribution, subscription.Touch{"campaign": "autumn", "hutk": "abc123"})
	})
	t.Run("a long Retry-After is told, not waited for", func(t *testing.T) {
		s.spoilers <- tooMany("3600")
		s.visit(t, "/scripted", "eager@example.com")
		s.submit(t, failed)
		assert.Equal(t, "Too many sign-ups.", s.evaluate(t, status))
	})
	t.Run("a slip in a hidden field is asked about once", func(t *testing.T) {
		s.visit(t, "/scripted", "hidden@gmial.com")
		s.evaluate(t, `document.querySelector("[name=email]").type = "hidden"`)
		s.submit(t, `//p[contains(., "Did you mean")]`)
		s.submit(t, accepted)
		s.only(t, "hidden@gmial.com")
	})
	t.Run("a wrong field is described and focused, until it is mended", func(t *testing.T) {
		s.visit(t, "/scripted", "typo")
		s.submit(t, failed)
		assert.Equal(t, "You are not signed up yet. Please check the marked fields.", s.evaluate(t, status))
		assert.Contains(t, s.evaluate(t, `document.getElementById(document.activeElement.getAttribute("aria-describedby")).textContent`), "email address")

		s.evaluate(t, `document.activeElement.value = "typo@example.com"`)
		s.submit(t, accepted)
		assert.Empty(t, s.evaluate(t, `document.querySelector("[aria-invalid], .spokesync-error")?.outerHTML ?? ""`))
	})
}

func TestASiteWithoutHTTPSSendsWhatWasSubmitted(t *testing.T) {
	// A page without HTTPS has no crypto.subtle. This site also changes its form once it is sent.
	const withoutHTTPS = `<script>delete Crypto.prototype.subtle;
		addEventListener("submit", (e) => setTimeout(() => { e.submitter.remove(); e.target.email.value = "later@example.com" }))</script>`
	const challenged = `brands: [{id: a, hosts: [localhost], protection: {challenge: true}, products: {newsletter: {subscription_types: [1]}}}]`
	s := openFormSite(t, challenged, formPage+withoutHTTPS)

	s.visit(t, "/scripted?utm_campaign=autumn", "sam@example.com")
	require.NoError(t, chromedp.Do(s.browser, chromedp.Click("input[name=analytics]")))
	s.submit(t, `//h1[contains(., "Thank")]`)

	stored := s.only(t, "sam@example.com")
	assert.Contains(t, stored.Choices, "newsletter")
	assert.Equal(t, s.url+"/scripted", stored.Evidence.PageURL)
	assert.Subset(t, stored.Attribution, subscription.Touch{"campaign": "autumn", "hutk": "abc123"})
}
