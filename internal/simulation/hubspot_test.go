package simulation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"spokesync/internal/hubspot/sandbox"
)

const (
	// latestWrite is how long after a timeout HubSpot may still apply a write.
	latestWrite = 100 * time.Second
	// silence outlasts any caller's patience.
	silence = time.Hour
)

// otherReadings are the less likely ones of what HubSpot does not document, but
// for those of an opt-out from all email, which the model of consent builds on.
func otherReadings() sandbox.Readings {
	r := sandbox.OtherReadings()
	r.OptOutOfAllKeepsStatuses, r.OptOutOfAllOutlastsWrites = false, false
	return r
}

// hubSpotPort is the network between one instance and HubSpot.
type hubSpotPort struct{ *instance }

// mishap is what goes wrong with one call.
type mishap struct {
	sandbox.Fault
	// lands is set if the call takes effect all the same.
	lands bool
	// silent is set if no answer comes, not even a reset.
	silent bool
}

func (p hubSpotPort) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	what := fmt.Sprintf("%s %s %08x", r.Method, r.URL.Path, crc32.ChecksumIEEE(body))
	if !p.reach(what, p.transit) || p.crashes(crashInRequest) {
		return nil, errCrashed
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	response, m, err := p.serve(r, body)
	if p.crashes(crashInRequest) {
		return nil, errCrashed
	}
	back := p.transit
	if m != nil && m.silent {
		back = exactly(silence)
	} else if p.strikes(stall) {
		back = stalled
	}
	if deadline, _ := r.Context().Deadline(); time.Until(deadline) < back.most {
		back = exactly(time.Until(deadline) + 1)
	}
	if !p.reach("hears "+what, back) {
		return nil, errCrashed
	}
	return response, cmp.Or(r.Context().Err(), err)
}

// serve is the instant at which a call gets to HubSpot.
func (p hubSpotPort) serve(r *http.Request, body []byte) (*http.Response, *mishap, error) {
	t := p.tenantOf(r)
	m := p.mishap(r)
	if m != nil {
		t.account.Inject(m.Fault)
		defer t.account.ClearFaults()
	}
	p.countCall(t)
	switch {
	case m == nil:
		p.witness(t, r, body, 0)
	case m.lands:
		p.witness(t, r, body, m.Delay)
		if m.Delay > 0 {
			p.lateWriters = append(p.lateWriters, p.invocation)
			if lands := time.Now().Add(m.Delay); lands.After(p.lateUntil) && p.touchesStory(r, body) {
				p.lateUntil = lands
			}
		}
	case m.Status/100 == 4 && strings.Contains(r.URL.Path, "/statuses/"):
		p.blind = true
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	response, err := t.account.RoundTrip(r)
	if err != nil {
		return nil, m, err
	}
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices || m != nil {
		p.note("HubSpot answers %d %.200s", response.StatusCode, answer)
	} else {
		p.witnessRead(r, body)
	}
	response.Body = io.NopCloser(bytes.NewReader(answer))
	return response, m, err
}

// mishap draws from every class of error that HubSpot has.
func (w *world) mishap(r *http.Request) *mishap {
	answers := func(statuses ...int) *mishap {
		return &mishap{Fault: sandbox.Fault{Status: pick(w.scheduler, statuses...), RetryAfter: pick(w.scheduler, "", "3", "40", "soon")}}
	}
	switch {
	case w.outage != 0 && w.stormy():
		return answers(w.outage)
	case w.slowList != 0 && w.stormy() && strings.HasSuffix(r.URL.Path, fmt.Sprintf("/%d/memberships/add", w.slowList)):
		w.slowList = 0
		w.struck[hubSpotLate]++
		return &mishap{Fault: sandbox.Fault{Effect: sandbox.ApplyLate, Delay: w.draw(span{latestWrite * 3 / 4, latestWrite})}, lands: true}
	case w.strikes(hubSpotTransient):
		return pick(w.scheduler,
			answers(http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusLocked),
			&mishap{Fault: sandbox.Fault{Effect: sandbox.Reset}, silent: w.chance(0.5)},
			&mishap{Fault: sandbox.Fault{Status: http.StatusOK, Body: "<html>"}},
		)
	case w.strikes(hubSpotUnheard):
		return &mishap{Fault: sandbox.Fault{Effect: sandbox.LoseReply}, lands: true, silent: w.chance(0.5)}
	case w.strikes(hubSpotLate):
		return &mishap{Fault: sandbox.Fault{Effect: sandbox.ApplyLate, Delay: w.draw(span{0, latestWrite})}, lands: true, silent: w.chance(0.5)}
	case w.strikes(hubSpotWaiting):
		const migrating = 477
		return answers(http.StatusTooManyRequests, http.StatusTooManyRequests, migrating)
	case w.strikes(hubSpotPermanent):
		return answers(http.StatusBadRequest, http.StatusUnprocessableEntity)
	case w.strikes(hubSpotFatal):
		return answers(http.StatusUnauthorized, http.StatusForbidden)
	}
	return nil
}

// statusWrite is a row of a preference write.
type statusWrite struct {
	Email  string `json:"subscriberIdString"`
	Type   int64  `json:"subscriptionId"`
	Status string `json:"statusState"`
}

// rowsOf decodes the rows of a batch, or the one row of a single write.
func rowsOf[T any](body []byte) []T {
	var batch struct{ Inputs []T }
	if json.Unmarshal(body, &batch) == nil && batch.Inputs != nil {
		return batch.Inputs
	}
	var row T
	if json.Unmarshal(body, &row) != nil {
		return nil
	}
	return []T{row}
}

// witness shows the model a write that will land, at once or late.
func (p hubSpotPort) witness(t *tenant, r *http.Request, body []byte, late time.Duration) {
	if bytes.Contains(body, []byte(`"shop_revision":`)) {
		p.witnessRecords(body, late)
	}
	if late > 0 && strings.HasPrefix(r.URL.Path, "/crm/associations/") {
		p.witnessLateLinks(body)
	}
	if !bytes.Contains(body, []byte(`"statusState":`)) {
		return
	}
	for _, row := range rowsOf[statusWrite](body) {
		email := cmp.Or(row.Email, path.Base(r.URL.Path))
		if s, a := p.addressed(t, email); s != nil {
			s.written(a, row, p.invocation)
		} else if someone := p.people[email]; someone != nil && t == p.tenant {
			someone.written(row, p.invocation, late)
		} else if row.Status == sandbox.Subscribed && !p.isBot(t, email) {
			p.fail(checkTenants, "%s was subscribed in %s, where they chose nothing", email, t.id)
		}
	}
}

// touchesStory reports whether a call may be a write about the person of a story.
func (w *world) touchesStory(r *http.Request, body []byte) bool {
	if r.Method == http.MethodGet || strings.HasSuffix(r.URL.Path, "/read") {
		return false
	}
	call := r.URL.Path + string(body)
	return slices.ContainsFunc(w.stories, func(s *story) bool {
		// The ids of a stage's brand, types and lists all begin alike.
		return strings.Contains(call, strconv.FormatInt(s.hubSpotBrand()/100, 10)) ||
			slices.ContainsFunc(s.addresses, func(a *address) bool { return strings.Contains(call, a.email) })
	})
}

// witnessRead notes whose statuses the invocation has been told.
func (p hubSpotPort) witnessRead(r *http.Request, body []byte) {
	switch dir, last := path.Split(r.URL.Path); {
	case strings.HasSuffix(r.URL.Path, "/statuses/batch/read"):
		for _, email := range rowsOf[string](body) {
			p.looked[email] = time.Now()
		}
	case strings.HasSuffix(dir, "/statuses/") && r.Method == http.MethodGet:
		p.looked[last] = time.Now()
	}
}
