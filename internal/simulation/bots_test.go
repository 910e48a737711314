package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/connector"
	"spokesync/internal/contact"
	"spokesync/internal/event"
	"spokesync/internal/intake"
)

const (
	guardedHost = "guarded.example.com"
	holdAbove   = 3
)

var guardedBrand = fmt.Sprintf(`{"id": "guarded", "hosts": [%q], "hubspot_brand_id": 990000,
	"protection": {"challenge": true, "hold_above_per_hour": %d}, "products": {"news": {"subscription_types": [990001]}}}`, guardedHost, holdAbove)

// bot signs up once on the guarded brand. Bots come in pairs, which try to share one proof.
type bot struct {
	email string
	pair  int
	// accepted is set once it has been thanked.
	accepted bool
}

// castBots gives one seed in five a flood.
func (w *world) castBots() {
	if w.guarded = w.chance(0.2); !w.guarded {
		return
	}
	w.told["bots"]++
	for i := range 4 * holdAbove {
		w.bots = append(w.bots, &bot{email: fmt.Sprintf("bot%d@%s", i, peopleDomain), pair: i / 2})
	}
}

// sendBots lets them all come within a second, at some time in the storm.
func (w *world) sendBots() {
	if !w.guarded {
		return
	}
	w.act("bots come", w.arrival, func() {
		var proofs []string
		for range len(w.bots) / 2 {
			proofs = append(proofs, w.solveChallenge())
		}
		for i, b := range w.bots {
			w.act(b.email+" comes", pick(w.scheduler, span{}, span{0, time.Second}), func() {
				status, _ := w.insist(request{
					method: http.MethodPost, path: "/api/subscriptions", origin: guardedHost, from: fmt.Sprintf("198.51.100.%d:443", i),
					body: fmt.Sprintf(`{"email": %q, "choices": {"news": "subscribed"}, "consentEvidence": {"text": %q}, "altcha": %q}`, b.email, consentText, proofs[b.pair]),
				})
				b.accepted = status < http.StatusMultipleChoices
				w.note("%s gets %d", b.email, status)
			})
		}
	})
}

func (w *world) solveChallenge() string {
	_, body := w.insist(request{method: http.MethodGet, path: "/forms/challenge", origin: guardedHost})
	proof, err := devtest.Solve(body)
	w.must(err)
	return proof
}

// isBot reports whether an address is that of a bot, which has signed up in that connector.
func (w *world) isBot(t *tenant, email string) bool {
	return t.guarded && slices.ContainsFunc(w.bots, func(b *bot) bool { return b.email == email })
}

// isHeld reports whether an event is a held sign-up's, which waits for an operator and so does not end.
func isHeld(e *event.Event) bool {
	return e.Lane.Flow == "subscriptions.guarded" && e.ExternalID == ""
}

// checkBots sees that each proof has paid for exactly one sign-up, that none of those is lost,
// and that no more than the limit have got past.
func (w *world) checkBots() {
	if len(w.failures) > 0 || !w.guarded {
		return
	}
	book := contact.New(intake.Intake{Store: w.store, Connector: &connector.Connector{ID: w.id}})
	passed := 0
	for _, b := range w.bots {
		address, err := book.Address(w.ctx, b.email)
		w.must(err)
		held, err := book.Held(w.ctx, b.email)
		w.must(err)
		stored := len(held)
		if address.ContactKey != "" {
			stored, passed = stored+1, passed+1
		} else if _, has := w.account.Contact(b.email); has {
			w.fail(checkBots, "%s has no contact, and is in HubSpot", b.email)
		}
		if b.accepted && stored != 1 || !b.accepted && stored != 0 {
			w.fail(checkBots, "%s is stored %d times, and was thanked: %t", b.email, stored, b.accepted)
		}
	}
	for pair := range slices.Chunk(w.bots, 2) {
		if pair[0].accepted == pair[1].accepted {
			w.fail(checkBots, "%s and %s share a proof, and both were thanked: %t", pair[0].email, pair[1].email, pair[0].accepted)
		}
	}
	if passed > holdAbove {
		w.fail(checkBots, "%d bots have a contact", passed)
	}
}
