package alert_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app"
	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/config"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/report/alert"
	"spokesync/internal/report/overview"
)

const (
	signingSecret = "a-secret-for-signing"
	toSlack       = "\nalerts: [{url_secret: SLACK_URL, secret: ALERT_SECRET}]\n"
)

const orders = `
entities: [{name: order, object_type: deals, identity: {property: order_id, value: event.external_id}, fields: {dealname: data.name}}]
flows: [{name: orders, source: shop, event_type: order.saved, steps: [{id: save, action: upsert, entity: order}]}]`

// slack takes messages, unless it is down.
type slack struct {
	t    *testing.T
	down atomic.Bool

	mu       sync.Mutex
	messages []alert.Message
	ids      []string
}

func (s *slack) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.down.Load() {
		return &http.Response{StatusCode: http.StatusNotFound, Body: io.NopCloser(strings.NewReader("no_service"))}, nil
	}
	body, _ := io.ReadAll(r.Body)
	verifier, _ := standardwebhooks.NewWebhookRaw([]byte(signingSecret))
	assert.NoError(s.t, verifier.Verify(body, r.Header))
	var m alert.Message
	assert.NoError(s.t, json.Unmarshal(body, &m))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages, s.ids = append(s.messages, m), append(s.ids, r.Header.Get("Webhook-Id"))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("ok"))}, nil
}

func (s *slack) all() []alert.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// heard lists the messages, as in "opened breaker_open".
func (s *slack) heard() []string {
	return slicex.Map(s.all(), func(m alert.Message) string { return strings.TrimPrefix(m.Type, "alert.") + " " + m.Code })
}

func (s *slack) about(code string) []string {
	return slicex.Filter(s.heard(), func(m string) bool { return strings.HasSuffix(m, code) })
}

func run(t *testing.T, options devtest.Options, test func(*testing.T, *devtest.World, *slack)) {
	s := &slack{t: t}
	options.Secrets = map[string]string{"SLACK_URL": "https://hooks.example.com/services/T0", "ALERT_SECRET": signingSecret}
	options.Env = func(env *app.Env) { env.Targets = s }
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) { test(t, w, s) })
}

func oneBrand() devtest.Options { return devtest.Options{Config: devtest.Brands(1) + toSlack} }

func TestAnOutageIsOneAlertFromBeginningToEnd(t *testing.T) {
	run(t, devtest.Options{Config: devtest.Brands(3) + toSlack}, func(t *testing.T, w *devtest.World, s *slack) {
		w.HubSpot.SetDown(true)
		for i := range 3 {
			w.Subscribe(devtest.Brand(i), "news", devtest.Email(i))
		}
		w.Eventually(2*time.Minute, func() bool { return len(s.all()) > 0 })
		m := s.all()[0]
		assert.Equal(t, alert.Message{Text: m.Text, Type: "alert.opened", Code: "hubspot_unreachable", Connector: "default"}, m)
		assert.Regexp(t, `server error.*\nLook at status.hubspot.com.*\n`+devtest.URL+`/dashboard/c/default/waiting$`, m.Text)

		w.Wait(30 * time.Minute) // the events run out of attempts, and their repairs fail
		w.HubSpot.SetDown(false)
		w.Eventually(time.Hour, func() bool { return w.Overview().Health == overview.Flowing })
		w.Wait(2 * time.Minute)
		assert.Equal(t, []string{"opened hubspot_unreachable", "resolved hubspot_unreachable"}, s.about("hubspot_unreachable"))
	})
}

func TestAShortOutageIsOneAlertWithinTwoMinutesWheneverItBegins(t *testing.T) {
	for _, signUps := range []int{0, 1} {
		for offset := time.Duration(0); offset < time.Minute; offset += 13 * time.Second {
			run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
				w.Wait(5*time.Minute + offset)
				w.HubSpot.SetDown(true)
				for i := range signUps {
					w.Subscribe("brand00", "news", devtest.Email(i))
				}
				w.Eventually(2*time.Minute+time.Second, func() bool { return len(s.all()) > 0 })
				w.Wait(time.Minute + offset)
				w.HubSpot.SetDown(false)
				w.Wait(6 * time.Minute)
				assert.Equal(t, []string{"opened hubspot_unreachable", "resolved hubspot_unreachable"}, s.heard(), "%d at %v", signUps, offset)
			})
		}
	}
}

func TestOneFailedPollIsNoAlert(t *testing.T) {
	run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
		w.Wait(5 * time.Minute)
		w.HubSpot.Inject(sandbox.Fault{Status: http.StatusBadGateway, Count: 1})
		w.Wait(5 * time.Minute)
		assert.Empty(t, s.heard())
	})
}

func TestWhatAnOutageLeavesBehindHidesNoLaterOne(t *testing.T) {
	run(t, devtest.Options{Config: devtest.Brands(1) + orders + toSlack}, func(t *testing.T, w *devtest.World, s *slack) {
		w.HubSpot.SetDown(true)
		w.Emit("order.saved", "A-1", `{"name": "one"}`)
		w.Wait(30 * time.Minute)
		w.HubSpot.SetDown(false)
		w.Wait(time.Hour)
		assert.Equal(t, overview.Attention, w.Overview().Health)
		w.HubSpot.Inject(sandbox.Fault{Status: http.StatusBadGateway, Count: 1})
		w.Wait(10 * time.Minute)
		w.HubSpot.SetDown(true)
		w.Wait(3 * time.Minute)
		assert.Equal(t, []string{"opened hubspot_unreachable", "opened failures", "resolved hubspot_unreachable", "opened hubspot_unreachable"}, s.heard())
	})
}

func TestAPollThatAloneGetsNothingIsReported(t *testing.T) {
	for _, fault := range []sandbox.Fault{{Status: http.StatusTooManyRequests, RetryAfter: "10"}, {Status: http.StatusBadGateway}} {
		run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
			for _, fault.Path = range []string{"/timeline", "/search"} {
				w.HubSpot.Inject(fault)
			}
			for i := range 20 {
				w.Subscribe("brand00", "news", devtest.Email(i))
				w.Wait(20 * time.Second)
			}
			assert.Equal(t, []string{"opened consent_poll_stopped"}, s.heard())
		})
	}
}

func TestAPauseDoesNotResolveWhatOnlyACallCanShow(t *testing.T) {
	run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
		w.HubSpot.Inject(sandbox.Fault{Status: http.StatusUnauthorized})
		w.Wait(3 * time.Minute)
		assert.Equal(t, "HubSpot does not take the access token", w.Overview().Headline)
		w.Pause()
		w.Wait(time.Hour)
		assert.Equal(t, []string{"opened token_refused"}, s.heard())
	})
}

func TestFortyBrandsThatStopForOneCauseAreOneAlert(t *testing.T) {
	run(t, devtest.Options{Config: devtest.Brands(40) + toSlack}, func(t *testing.T, w *devtest.World, s *slack) {
		w.HubSpot.Inject(sandbox.Fault{Status: http.StatusUnauthorized})
		for round := range 3 {
			for i := range 40 {
				w.Subscribe(devtest.Brand(i), "news", devtest.Email(100*round+i))
			}
			w.Drain()
		}
		require.Equal(t, "error", string(w.Overview().Status))
		w.Wait(10 * time.Minute)
		assert.Equal(t, []string{"opened token_refused"}, s.heard())

		w.HubSpot.ClearFaults()
		w.Resume()
		w.Drain()
		w.Wait(13 * time.Minute) // the poll tries again
		assert.Equal(t, []string{"opened token_refused", "resolved token_refused"}, s.heard())
	})
}

func TestABreakerIsReportedWhilePausedAndNothingPersonalWithIt(t *testing.T) {
	named := strings.Replace(devtest.Brands(2), "id: brand00,", `id: brand00, name: "<!channel>",`, 1) + toSlack
	run(t, devtest.Options{Config: named}, func(t *testing.T, w *devtest.World, s *slack) {
		w.HubSpot.DeleteList(1011)
		for i := range 3 {
			w.Subscribe("brand00", "news", devtest.Email(i))
			w.Wait(5 * time.Second)
		}
		w.Pause()
		w.Wait(10 * time.Minute)
		require.Equal(t, []string{"opened breaker_open"}, s.heard())
		m := s.all()[0]
		assert.Equal(t, "subscriptions.brand00", m.Flow)
		assert.Contains(t, m.Text, "‹!channel› has stopped. A list is missing in HubSpot.\nRestore the list")
		assert.NotRegexp(t, `@|usr_`, m.Text)
	})
}

func TestEachCauseHasItsCode(t *testing.T) {
	for code, cause := range map[string]func(*devtest.World){
		"failures": func(w *devtest.World) {
			w.HubSpot.Inject(sandbox.Fault{Path: "batch/create", Status: http.StatusBadRequest})
			w.Subscribe("brand00", "news", devtest.Email(1))
		},
		"backlog_late": func(w *devtest.World) {
			w.HubSpot.Inject(sandbox.Fault{Status: http.StatusTooManyRequests, RetryAfter: "10"})
			w.Subscribe("brand00", "news", devtest.Email(1))
		},
		"daily_budget": func(w *devtest.World) {
			w.HubSpot.Inject(sandbox.Fault{Status: http.StatusTooManyRequests, Body: `{"policyName": "DAILY"}`})
			w.Subscribe("brand00", "news", devtest.Email(1))
		},
		"consent_poll_stopped": func(w *devtest.World) {
			w.HubSpot.Inject(sandbox.Fault{Path: "/timeline", Status: http.StatusForbidden})
			w.HubSpot.Inject(sandbox.Fault{Path: "/search", Status: http.StatusForbidden})
		},
		"signups_held": func(w *devtest.World) {
			w.Configure(strings.ReplaceAll(devtest.Brands(2), "fields:", "protection: {hold_above_per_hour: 1}, fields:") + toSlack)
			for i := range 4 {
				w.Visit(devtest.Brand(i%2)+".example.com", "news", devtest.Email(i))
			}
		},
	} {
		t.Run(code, func(t *testing.T) {
			run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
				cause(w)
				w.Wait(2*time.Minute + 5*time.Second)
				assert.Equal(t, []string{"opened " + code}, s.heard())
				w.Wait(20 * time.Minute)
				assert.Equal(t, []string{"opened " + code}, s.heard())
			})
		})
	}
}

func TestShortRetriesThatAddUpInOneRecordsLineOpenAnAlert(t *testing.T) {
	options := devtest.Options{Config: "settings: {retry: {backoff_base_seconds: 20}}" + orders + toSlack}
	run(t, options, func(t *testing.T, w *devtest.World, s *slack) {
		for i := range 10 {
			name := fmt.Sprintf("revision-%d", i)
			w.HubSpot.Inject(sandbox.Fault{BodyContains: name, Status: http.StatusBadGateway, Count: 1})
			w.Emit("order.saved", "order-1", `{"name":"`+name+`"}`)
		}
		w.Wait(2*time.Minute + 5*time.Second)
		assert.Equal(t, []string{"opened backlog_late"}, s.heard())
	})
}

func TestEventsThatWaitedBehindAFailureAndFailAlikeAreOneAlert(t *testing.T) {
	run(t, devtest.Options{Config: orders + toSlack}, func(t *testing.T, w *devtest.World, s *slack) {
		w.HubSpot.Inject(sandbox.Fault{BodyContains: "unlucky", Status: http.StatusLocked})
		for i := range 2 {
			w.Emit("order.saved", "order-1", fmt.Sprintf(`{"name":"unlucky %d"}`, i))
		}
		w.Wait(12 * time.Minute)
		assert.Equal(t, []string{"opened failures"}, s.heard())
	})
}

func TestAnEventThatFailsBeforeItIsLateIsOneAlert(t *testing.T) {
	for offset := time.Duration(0); offset < time.Minute; offset += 20 * time.Second {
		run(t, devtest.Options{Config: orders + toSlack}, func(t *testing.T, w *devtest.World, s *slack) {
			w.Wait(offset)
			w.HubSpot.Inject(sandbox.Fault{BodyContains: "unlucky", Status: http.StatusTooManyRequests, RetryAfter: "10"})
			w.Emit("order.saved", "order-1", `{"name":"unlucky"}`)
			w.Wait(25 * time.Second)
			w.HubSpot.ClearFaults()
			w.HubSpot.Inject(sandbox.Fault{BodyContains: "unlucky", Status: http.StatusLocked})
			w.Wait(3 * time.Minute)
			assert.Equal(t, []string{"opened failures"}, s.heard(), "at %v", offset)
		})
	}
}

func TestAnOutageThatBeginsInABacklogTakesOverItsAlert(t *testing.T) {
	for offset := time.Duration(0); offset < time.Minute; offset += 20 * time.Second {
		run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
			w.HubSpot.Inject(sandbox.Fault{Status: http.StatusTooManyRequests, RetryAfter: "10"})
			w.Subscribe("brand00", "news", devtest.Email(1))
			w.Wait(3*time.Minute + offset)
			w.HubSpot.ClearFaults()
			w.HubSpot.SetDown(true)
			w.Wait(6 * time.Minute)
			assert.Equal(t, []string{"opened backlog_late", "opened hubspot_unreachable", "resolved backlog_late"}, s.heard(), "at %v", offset)
		})
	}
}

func TestACauseThatComesAndGoesDoesNotFlap(t *testing.T) {
	run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
		w.HubSpot.Inject(sandbox.Fault{Path: "batch/create", Status: http.StatusBadRequest})
		for i := range 10 {
			w.Subscribe("brand00", "news", devtest.Email(i))
			w.Wait(3 * time.Minute)
			w.Admin(http.MethodPost, "/sync-events/dismiss", "").Expect(http.StatusOK)
			w.Wait(3 * time.Minute)
		}
		w.Wait(10 * time.Minute)
		assert.Equal(t, []string{"opened failures", "resolved failures", "opened failures", "resolved failures"}, s.heard())
	})
}

func TestMessagesWaitInOrderForAnEndpointThatIsDown(t *testing.T) {
	run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
		s.down.Store(true)
		w.HubSpot.Inject(sandbox.Fault{Path: "batch/create", Status: http.StatusBadRequest})
		w.Subscribe("brand00", "news", devtest.Email(1))
		w.Wait(3 * time.Minute)
		w.Admin(http.MethodPost, "/sync-events/dismiss", "").Expect(http.StatusOK)
		w.Wait(3 * time.Minute)
		assert.Equal(t, "Alerts are not reaching alerts[0]: the endpoint answered 404.", w.Overview().Concerns[0].Text)
		assert.NotContains(t, w.Logs(), "hooks.example.com")

		s.down.Store(false)
		w.Wait(time.Minute)
		assert.Equal(t, []string{"opened failures", "resolved failures"}, s.heard())
		assert.Equal(t, overview.Flowing, w.Overview().Health)
	})
}

// forgetful fails the write that notes a message as sent, as a crash just after sending would.
type forgetful struct {
	platform.Table
	writes atomic.Int32
}

func (f *forgetful) Write(ctx context.Context, writes ...platform.Write) error {
	if strings.HasPrefix(writes[0].Item.Key.Partition, "alerts#") && f.writes.Add(1) == 2 {
		return errors.New("the process has died")
	}
	return f.Table.Write(ctx, writes...)
}

func TestAfterACrashAMessageIsRepeatedUnderItsID(t *testing.T) {
	options := oneBrand()
	options.Table = func(table platform.Table) platform.Table { return &forgetful{Table: table} }
	run(t, options, func(t *testing.T, w *devtest.World, s *slack) {
		w.HubSpot.SetDown(true)
		w.Wait(10 * time.Minute)
		assert.Equal(t, []string{"opened hubspot_unreachable", "opened hubspot_unreachable"}, s.heard())
		assert.Equal(t, s.ids[0], s.ids[1])
	})
}

func TestAnEndpointThatIsAddedLaterIsToldWhatIsOpen(t *testing.T) {
	run(t, devtest.Options{Config: devtest.Brands(1)}, func(t *testing.T, w *devtest.World, s *slack) {
		assert.Equal(t, "no_alerts", w.Admin(http.MethodPost, "/alerts/test", "").Expect(http.StatusConflict).Field("code"))
		w.HubSpot.Inject(sandbox.Fault{Path: "batch/create", Status: http.StatusBadRequest})
		w.Subscribe("brand00", "news", devtest.Email(1))
		w.Wait(5 * time.Minute)
		assert.Contains(t, w.Admin(http.MethodGet, "/alerts", "").Body, `"code":"failures"`)

		w.Configure(devtest.Brands(1) + toSlack)
		w.Wait(time.Minute)
		assert.JSONEq(t, `{"endpoints": [{"endpoint": "alerts[0]", "delivered": true}]}`, w.Admin(http.MethodPost, "/alerts/test", "").Body)
		assert.Equal(t, []string{"opened failures", "opened test"}, s.heard())
	})
}

func TestAnEndpointIsCheckedAsAPostsIs(t *testing.T) {
	for endpoints, want := range map[string]string{
		"{}":                               "give either url, or url_secret",
		"{url_secret: HUBSPOT_TOKEN}":      "is for HubSpot alone",
		"{url_secret: A}, {url_secret: A}": "is the same endpoint as alerts[0]",
	} {
		cfg, err := config.Parse([]byte(devtest.Brands(1) + "\nalerts: [" + endpoints + "]"))
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(cfg.Check()), want)
	}
}

func TestAFailedCallNowAndThenHidesNoOutage(t *testing.T) {
	run(t, oneBrand(), func(t *testing.T, w *devtest.World, s *slack) {
		for i := range 4 {
			w.HubSpot.Inject(sandbox.Fault{Path: "/crm/", Status: http.StatusBadGateway, Count: 1})
			w.Subscribe("brand00", "news", devtest.Email(i))
			w.Wait(10 * time.Minute)
		}
		assert.Empty(t, s.about("hubspot_unreachable"))
		w.HubSpot.SetDown(true)
		w.Wait(2*time.Minute + time.Second)
		assert.Len(t, s.about("hubspot_unreachable"), 1)
	})
}

func TestAnOutageLastsUntilWhatItFailedGetsThrough(t *testing.T) {
	for name, yaml := range map[string]string{"though the poll is answered": devtest.Brands(1) + orders, "with no poll": orders} {
		gap := map[bool]time.Duration{true: 40 * time.Minute, false: 3 * time.Minute}[yaml == orders]
		run(t, devtest.Options{Config: yaml + toSlack}, func(t *testing.T, w *devtest.World, s *slack) {
			w.HubSpot.Inject(sandbox.Fault{Path: "/crm/", Status: http.StatusServiceUnavailable})
			for i := range 5 {
				w.Emit("order.saved", fmt.Sprint(i), `{"name": "one"}`)
				w.Wait(gap)
			}
			assert.Equal(t, []string{"opened hubspot_unreachable"}, s.about("hubspot_unreachable"), name)
		})
	}
}
