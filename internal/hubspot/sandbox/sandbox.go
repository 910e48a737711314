// Package sandbox is a stand-in for a HubSpot account, as awkward as the real
// one is documented or reported to be. It shares no types with the HubSpot
// client, so that each checks the other.
//
// A Sandbox starts no goroutine and opens no socket, so it runs inside a
// synctest bubble. All its methods are safe for concurrent use.
package sandbox

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"spokesync/internal/platform"
)

// ErrNotFound means that the account lacks the record, list, property, brand
// or subscription type that a method was given.
var ErrNotFound = errors.New("not in the sandbox")

// Sandbox is one HubSpot account. It serves HubSpot's API as an http.Handler
// and as an http.RoundTripper for any host.
type Sandbox struct {
	mu     sync.Mutex
	now    time.Time // when the operation that holds mu takes place
	opts   Options
	random *rand.Rand

	state
	index
	journal *journal // nil without a directory

	limits limits
	tally  tally
	faults []*Fault
	late   []lateCall
	down   bool
	// timelineEnded is set once the timeline's route is gone.
	timelineEnded bool
	before        func(*http.Request)
	webhook       webhookTarget
	watches       func(WebhookTopic) bool
	// saved holds the tables that the journal tracks. An account in memory has none, which
	// spares each of its operations a visit to every table.
	saved map[string]savedTable
}

var (
	_ http.Handler      = (*Sandbox)(nil)
	_ http.RoundTripper = (*Sandbox)(nil)
	_ platform.Mailer   = (*Sandbox)(nil)
)

// New returns an account in memory, with the standard properties and the
// default brand.
func New(opts Options) *Sandbox {
	s := &Sandbox{
		opts:   opts.withDefaults(),
		random: rand.New(rand.NewPCG(opts.Seed, 0)), // results must repeat for a seed
		index:  newIndex(),
	}
	s.lock()
	defer s.unlock()
	for _, t := range builtInTypes {
		s.addType(t)
	}
	s.addBrand(DefaultBrand, "Account")
	return s
}

// lock begins an operation. Late writes that have fallen due land first, each
// at its own time, which spares the sandbox a timer.
func (s *Sandbox) lock() {
	s.mu.Lock()
	now := time.Now()
	for len(s.late) > 0 && !s.late[0].due.After(now) {
		next := s.late[0]
		s.late = s.late[1:]
		s.now = next.due
		next.call.route.serve(s, next.call)
	}
	s.now = now
}

// unlock saves what the operation changed and ends it. A failed save is kept
// by the journal: API calls answer 500 from then on, and Close reports it.
func (s *Sandbox) unlock() {
	s.save()
	s.mu.Unlock()
}

// stamp is the operation's time at HubSpot's precision.
func (s *Sandbox) stamp() time.Time {
	return s.now.UTC().Truncate(time.Millisecond)
}

// shuffle puts results in an order that a client cannot rely on.
func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
