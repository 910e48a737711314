package dev

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"spokesync/internal/connector"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform/ids"
)

const demoActor = "demo"

// demo plays forty sites' servers. It reaches Spokesync through the public
// routes alone, so all that the dashboard shows has really happened.
type demo struct {
	*System
	account *sandbox.Sandbox
	random  *rand.Rand
	key     string
	// readers and orders number the made-up people and orders, from beyond those of earlier runs.
	readers, orders int
	// recent are the last 500 or so sign-ups, from which those who unsubscribe are picked.
	recent []demoReader
	// regions are the options that the demo has added to the property reader_region.
	regions []string
}

type demoReader struct {
	email string
	site  int
}

// playDemo sends traffic, and injects faults into the sandbox, until ctx ends.
func (s *System) playDemo(ctx context.Context, account *sandbox.Sandbox) {
	d := &demo{System: s, account: account, readers: 2 * account.Contacts(), orders: 2 * account.Count("deals")}
	d.random = rand.New(rand.NewPCG(uint64(d.readers), 0))
	if err := d.makeKey(ctx); err != nil {
		s.logError(ctx, "demo", err)
		return
	}
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { d.loseList(ctx) })
	second := 0
	every(ctx, time.Second, true, func() {
		d.visit(ctx, second)
		d.injectFaults(ctx, second)
		second++
	})
}

// makeKey replaces the key of an earlier run, whose secret is gone.
func (d *demo) makeKey(ctx context.Context) error {
	conn, err := connector.Get(ctx, d.Env.Store, connector.Default)
	if err != nil {
		return err
	}
	keys, err := d.Env.Store.APIKeys(ctx, conn.ID)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if key.CreatedBy == demoActor {
			if err := d.backend.Auth.RevokeKey(ctx, demoActor, conn, key.ID); err != nil {
				return err
			}
		}
	}
	_, d.key, err = d.backend.Auth.CreateKey(ctx, demoActor, conn, "The demo's sites", "")
	return err
}

// visit sends one second's traffic. A lone sign-up costs about six HubSpot calls, so lone ones stay
// well under one a second. Most come in bursts, which are synced in batches.
func (d *demo) visit(ctx context.Context, second int) {
	load := 1 + 0.5*math.Sin(float64(second)/70)
	if second < len(demoSites) {
		for range 1 + d.random.IntN(12) {
			d.signUp(ctx, second, demoRegions[0])
		}
	} else if d.random.Float64() < 0.3*load {
		d.signUp(ctx, d.popularSite(), demoRegions[d.random.IntN(len(demoRegions))])
	}
	if second%8 == 7 {
		site := d.popularSite()
		for range int(load * float64(15+d.random.IntN(15))) {
			d.signUp(ctx, site, demoRegions[d.random.IntN(len(demoRegions))])
		}
	}
	if second%6 == 3 {
		d.order(ctx)
	}
	if second%11 == 10 {
		leaver := d.recent[d.random.IntN(len(d.recent))]
		d.choose(ctx, leaver, "unsubscribed", nil)
	}
}

func (d *demo) popularSite() int {
	return int(math.Pow(d.random.Float64(), 2) * float64(len(demoSites)))
}

func (d *demo) nextEmail() string { return fmt.Sprintf("reader%d@example.com", d.readers+1) }

func (d *demo) signUp(ctx context.Context, site int, region string) {
	reader := demoReader{d.nextEmail(), site}
	d.readers++
	d.recent = append(d.recent[max(len(d.recent)-500, 0):], reader)
	d.choose(ctx, reader, "subscribed", map[string]string{"reader_region": region})
}

func (d *demo) choose(ctx context.Context, reader demoReader, choice string, properties map[string]string) {
	attribution := map[string]string{}
	if choice == "subscribed" {
		attribution["form"] = demoForms[min(d.readers%7, len(demoForms)-1)]
	}
	d.post(ctx, "/api/subscriptions", map[string]any{
		"attribution": attribution,
		"brandId":     demoBrand(reader.site), "email": reader.email, "properties": properties,
		"choices":         map[string]string{"newsletter": choice},
		"consentEvidence": map[string]string{"text": "Yes, send me " + demoSites[reader.site], "pageUrl": "https://" + demoHost(reader.site) + "/"},
	})
}

func (d *demo) order(ctx context.Context) {
	d.post(ctx, "/api/v1/events", map[string]any{
		"source": "shop", "event_type": "order.created", "external_id": fmt.Sprint("A-", 1001+d.orders),
		"data": map[string]any{"title": "A year of " + demoSites[d.popularSite()], "total": 12 * (2 + d.random.IntN(6))},
	})
	d.orders++
}

func (d *demo) post(ctx context.Context, path string, body map[string]any) {
	data, _ := json.Marshal(body) // it holds text and numbers only
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, d.Env.PublicURL+path, strings.NewReader(string(data)))
	if err != nil {
		d.logError(ctx, "demo", err)
		return
	}
	r.Header.Set("Authorization", "Bearer "+d.key)
	r.Header.Set("Idempotency-Key", ids.Random(""))
	answer, err := d.RoundTrip(r)
	if err == nil {
		defer answer.Body.Close()
		if answer.StatusCode != http.StatusAccepted {
			err = fmt.Errorf("%s answered %s", path, answer.Status)
		}
	}
	d.logError(ctx, "demo", err)
}
