package cases

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"spokesync/internal/app"
	"spokesync/internal/app/dev"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/hubspot/sandbox"
	"spokesync/internal/platform"
	"spokesync/internal/platform/ids"
	"spokesync/internal/platform/local"
	"spokesync/internal/store"
)

const (
	publicURL   = "https://spokesync.example.com"
	webhookPath = "/api/v1/hubspot/" + connector.Default + "/webhook"
	// pollEvery is how often a case looks whether its events have ended.
	pollEvery = 5 * time.Millisecond
)

// world is the whole system, for one case.
type world struct {
	*dev.System
	config    *config.Config
	account   *account
	endpoints *endpoints
	secrets   local.Secrets
	// apiKey is made with the first event that needs it.
	apiKey string
}

func (r Runner) newWorld(ctx context.Context, c *Case) (*world, error) {
	held, err := newAccount(r.Config, c.HubSpot)
	if err != nil {
		return nil, err
	}
	cfg := *held.config
	cfg.Alerts = nil // they would be among the calls, or not, by the clock
	if cfg.Settings, err = withLargestBudget(cfg.Settings); err != nil {
		return nil, fmt.Errorf("raise the call budget: %w", err)
	}
	w := &world{config: &cfg, account: held, endpoints: newEndpoints(&cfg, c.Answers), secrets: inventSecrets(&cfg)}

	db := local.InMemory()
	table := db.Table(local.TableOptions{})
	env := app.Env{
		Store: store.New(table, ids.Hasher("cases")), Blobs: local.MemoryBlobs(), Secrets: w.secrets, Mailer: held, HubSpot: held,
		Targets: w.endpoints, AllowPrivateTargets: r.AllowPrivateTargets, PublicURL: publicURL, Log: slog.New(slog.DiscardHandler),
	}
	env.Queues, env.DeadLetters = dev.Queues(db)
	if w.System, err = dev.NewSystem(ctx, env, table); err != nil {
		return nil, fmt.Errorf("start the system: %w", err)
	}
	if _, err := w.Publish(ctx, w.config); err != nil {
		return nil, fmt.Errorf("publish the config: %w", err)
	}
	held.Watch(w.takes)
	held.SetWebhook(publicURL+webhookPath, w.secret(cfg.HubSpot.ClientSecretName()), w.System)
	return w, nil
}

// withLargestBudget keeps a case from waiting. Once a tenth of the budget is spent, workers leave each
// batch up to a second to fill, and a case has no other event that could fill it.
func withLargestBudget(settings config.Settings) (raised config.Settings, _ error) {
	var groups map[string]json.RawMessage
	if json.Unmarshal(encode(settings), &groups) != nil || groups == nil {
		groups = map[string]json.RawMessage{} // settings that are no map mean the defaults
	}
	groups["budget"] = json.RawMessage(`{"calls": 10000}`)
	err := json.Unmarshal(encode(groups), &raised)
	return raised, err
}

// inventSecrets gives a value to each secret that a config names.
func inventSecrets(cfg *config.Config) local.Secrets {
	secrets := local.Secrets{platform.AdminToken: ids.Random("admin_"), platform.SigningKeys: ids.Random("") + ids.Random("")}
	invent := func(names ...string) {
		for _, name := range names {
			// Every kind of signature takes this form.
			secrets[secretName(name)] = "whsec_" + base64.StdEncoding.EncodeToString([]byte(ids.Random("")))
		}
	}
	invent(cfg.HubSpot.TokenName(), cfg.HubSpot.ClientSecretName())
	for i := range cfg.Sources {
		invent(cfg.Sources[i].SecretNames()...)
	}
	for _, step := range cfg.EnabledSteps() {
		invent(append(step.Auth.SecretNames(), step.Secret)...)
	}
	for _, step := range cfg.EnabledSteps() {
		secrets[secretName(step.URLSecret)] = "https://secret.example.com/" + step.URLSecret
	}
	delete(secrets, secretName(""))
	return secrets
}

func secretName(name string) platform.SecretName {
	return platform.SecretName{Connector: connector.Default, Name: name}
}

func (w *world) secret(name string) string { return w.secrets[secretName(name)] }

// takes stands for the app's webhook subscriptions: HubSpot notifies of the changes that a flow takes.
func (w *world) takes(change sandbox.WebhookTopic) bool {
	_, what, _ := strings.Cut(change.Type, ".")
	return len(w.config.Matching(event.SourceHubSpot, change.Type, "object."+what)) > 0
}

// start begins the background work, and returns what ends it.
func (w *world) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// drain waits until every event has ended, with those that followed from it.
func (w *world) drain(ctx context.Context) error {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	// An event that ends may make another in a backlog that was just read, so two looks must agree.
	for idleLooks := 0; idleLooks < 2; idleLooks++ {
		if err := w.account.DeliverWebhooks(ctx); err != nil {
			return fmt.Errorf("notify of a change in HubSpot: %w", err)
		}
		busy, err := w.hurry(ctx)
		if err != nil {
			return err
		}
		if busy || w.account.PendingWebhooks() > 0 {
			idleLooks = -1
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// hurry makes due the events that wait for a retry, and reports whether any event is unfinished.
// Speeding up the whole system would also shorten its leases, and a slow machine would then make
// a call twice.
func (w *world) hurry(ctx context.Context) (busy bool, _ error) {
	for _, direction := range event.Directions {
		unfinished, err := w.unfinished(ctx, direction)
		if err != nil {
			return false, fmt.Errorf("list the unfinished events: %w", err)
		}
		for _, e := range unfinished {
			busy = true
			if e.State != event.Retryable || !e.DueAt.After(time.Now()) {
				continue
			}
			e.DueAt = event.Stamp(time.Now())
			if err := w.Env.Store.Commit(ctx, store.PutEvent(e)); err != nil && !errors.Is(err, store.ErrConflict) {
				return false, fmt.Errorf("bring a retry forward: %w", err)
			}
			if err := w.Env.Outbox().WakeWorkers(ctx, connector.Default); err != nil {
				return false, err
			}
		}
	}
	return busy, nil
}

func (w *world) unfinished(ctx context.Context, direction event.Direction) ([]*event.Event, error) {
	backlog := w.Env.Store.Backlog(connector.Default, direction)
	heads, err := backlog.Lanes(ctx)
	if err != nil {
		return nil, err
	}
	// The first event of each lane is enough: the others come to the front as it ends.
	return w.Env.Store.EventsOf(ctx, heads)
}

// rows lists every row, oldest first.
func (w *world) rows(ctx context.Context) (all []*event.Row, _ error) {
	err := store.EachPage(func(cursor string) (string, error) {
		rows, next, err := w.Env.Store.OldestRows(ctx, connector.Default, store.RowFilter{}, cursor, 500)
		all = append(all, rows...)
		return next, err
	})
	return all, err
}
