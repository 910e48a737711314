package simulation

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

var (
	seeds     = flag.Uint64("seeds", 12, "how many seeds to run")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	traceFile = flag.String("schedule", "", "write the whole schedule of the last seed, with the product's log, to this file")
)

func TestMain(m *testing.M) {
	// Only one goroutine has the turn anyway, and ties are broken by goroutine number.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	startWithDeepStacks()
	flag.Parse()
	if err := checkStoryFlags(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// startWithDeepStacks saves the product's many short goroutines from growing their stacks.
// The runtime starts each with the average stack that its last collection saw.
func startWithDeepStacks() {
	for range 500 {
		go func() {
			var ballast [12 << 10]byte
			sleepOn(ballast[:])
		}()
	}
	runtime.Gosched()
	runtime.GC()
}

//go:noinline
func sleepOn([]byte) { select {} }

// simulate runs one seed to its end.
func simulate(t *testing.T, seed uint64) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		s := newScheduler(seed)
		system := cryptorand.Reader
		cryptorand.Reader = &entropy{scheduler: s, seed: seed}
		defer func() { cryptorand.Reader = system }()

		ctx, cancel := context.WithCancel(t.Context())
		w = newWorld(ctx, s)
		done, played := make(chan struct{}), 0
		go func() {
			defer close(done)
			w.play()
			played = len(s.schedule)
			cancel()
			w.running.Wait()
		}()
		s.run(done)
		s.schedule = s.schedule[:played]
	})
	for _, text := range w.leaks.found {
		w.failures = append(w.failures, fmt.Sprintf("%s: %s", checkLeaks, text))
	}
	return w
}

func lines(steps []step) string {
	var text strings.Builder
	for _, s := range steps {
		fmt.Fprintln(&text, s)
	}
	return text.String()
}

// firstOfEach keeps one failure for each check, since one fault may break a check a hundred times.
func firstOfEach(failures []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(failures), func(failure string) bool {
		check, _, _ := strings.Cut(failure, ":")
		again := seen[check]
		seen[check] = true
		return again
	})
}

func TestSeeds(t *testing.T) {
	sum := totals{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			w := simulate(t, seed)
			sum.add(w)
			if *traceFile != "" {
				all := slices.Concat(w.schedule, w.leaks.log)
				slices.SortStableFunc(all, func(a, b step) int { return cmp.Compare(a.at, b.at) })
				require.NoError(t, os.WriteFile(*traceFile, []byte(lines(all)), 0o600))
			}
			if len(w.failures) > 0 {
				end := cmp.Or(min(w.failedAt, len(w.schedule)), len(w.schedule))
				t.Fatalf("seed %d failed:\n%s\n\nThe schedule up to there ends:\n%s\nTo see all of it:\n"+
					"go test ./internal/simulation -run TestSeeds -seed %[1]d -seeds 1 -schedule $PWD/trace.txt%[4]s",
					seed, strings.Join(firstOfEach(w.failures), "\n"), lines(w.schedule[max(end-30, 0):end]), storyFlags())
			}
		})
	}
	t.Logf("\n%s", sum)
}

func TestASeedRepeatsItsSchedule(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+max(*seeds/8, 1); seed++ {
		first, second := simulate(t, seed).schedule, simulate(t, seed).schedule
		for i := range min(len(first), len(second)) {
			if first[i] != second[i] {
				t.Fatalf("seed %d took two ways after:\n%s\nonce:\n%s\nand then:\n%s", seed,
					lines(first[max(i-10, 0):i]), lines(first[i:min(i+5, len(first))]), lines(second[i:min(i+5, len(second))]))
			}
		}
		require.Len(t, second, len(first), "seed %d", seed)
	}
}
