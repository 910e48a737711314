package tally_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"spokesync/internal/app/dev/devtest"
	"spokesync/internal/config"
	"spokesync/internal/connector"
	"spokesync/internal/event"
	"spokesync/internal/platform"
	"spokesync/internal/platform/ids"
	"spokesync/internal/platform/local"
	"spokesync/internal/report/tally"
	"spokesync/internal/store"
)

const day = 24 * time.Hour

// meter counts a table's queries, the entries and items that they return, and its adds to tallies.
type meter struct {
	platform.Table
	queries, read, adds atomic.Int64
}

func (m *meter) Query(ctx context.Context, span platform.Span) (platform.Page, error) {
	page, err := m.Table.Query(ctx, span)
	m.queries.Add(1)
	m.read.Add(int64(len(page.Items)))
	return page, err
}

func (m *meter) QueryIndex(ctx context.Context, index platform.Index, span platform.Span) (platform.IndexPage, error) {
	page, err := m.Table.QueryIndex(ctx, index, span)
	m.queries.Add(1)
	m.read.Add(int64(len(page.Entries)))
	return page, err
}

func (m *meter) Add(ctx context.Context, key platform.Key, deltas map[string]int64, expires time.Time) (map[string]int64, error) {
	if key.Partition == "tally#default#live" {
		m.adds.Add(1)
	}
	return m.Table.Add(ctx, key, deltas, expires)
}

// ledger is a store whose rows no pass has tallied, as after a crash.
type ledger struct {
	*testing.T
	tally.Reader
	table *meter
	conn  *connector.Connector
	rand  *rand.Rand
	rows  []*event.Row
}

func onLedger(t *testing.T, test func(*ledger)) {
	synctest.Test(t, func(t *testing.T) {
		l := &ledger{T: t, table: &meter{Table: local.InMemory().Table(local.TableOptions{})}, rand: rand.New(rand.NewPCG(1, 2))}
		l.Store, l.conn = store.New(l.table, ids.Hasher("key")), &connector.Connector{ID: "default", CreatedAt: time.Now()}
		test(l)
	})
}

// write lets a span pass, with n rows at random times within it. Their events had waited up to waited.
func (l *ledger) write(n int, span, waited time.Duration, flow string) {
	for range n {
		at := event.Stamp(time.Now().Add(time.Duration(l.rand.Int64N(int64(span)))))
		row := &event.Row{
			ID: fmt.Sprintf("evt_%d.1", len(l.rows)), Connector: l.conn.ID, Direction: event.Inbound, Flows: []string{flow},
			Status: event.Statuses[l.rand.IntN(len(event.Statuses))], CreatedAt: at, AcceptedAt: at.Add(-time.Duration(l.rand.Int64N(int64(waited) + 1))),
		}
		_, err := l.Store.SaveRows(l.Context(), store.NewRow(row))
		require.NoError(l, err)
		l.rows = append(l.rows, row)
	}
	time.Sleep(span)
}

// close runs two reconcilers at once.
func (l *ledger) close() {
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() { assert.NoError(l, tally.Counter{Store: l.Store}.Close(l.Context(), l.conn)) })
	}
	both.Wait()
}

// closePartOfAMinute runs a reconciler that has time to read the mark and to begin one step.
func (l *ledger) closePartOfAMinute() *store.TallyMark {
	var slow devtest.SlowTable
	slow.SetLatency(time.Second)
	ctx, cancel := context.WithTimeout(l.Context(), 11500*time.Millisecond)
	defer cancel()
	require.NoError(l, tally.Counter{Store: store.New(slow.Wrap(l.table), ids.Hasher("key"))}.Close(ctx, l.conn))
	mark, err := l.Store.TallyMark(l.Context(), l.conn.ID)
	require.NoError(l, err)
	require.NotEmpty(l, mark.Cursor)
	return mark
}

// writeOver replaces a row, as the attempt after a crash does.
func (l *ledger) writeOver(i int, status event.Status, flow string) {
	row := &event.Row{
		ID: l.rows[i].ID, Connector: l.conn.ID, Direction: event.Inbound, Flows: []string{flow},
		Status: status, AcceptedAt: l.rows[i].AcceptedAt, CreatedAt: event.Stamp(time.Now()),
	}
	_, err := l.Store.SaveRows(l.Context(), store.NewRow(row))
	require.NoError(l, err)
	l.rows[i] = row
}

func (l *ledger) check(since, until time.Time) {
	want := store.StatusCounts{"partial_success": 0, "failed": 0, "quarantined": 0, "parked": 0, "success": 0, "skipped": 0}
	for _, row := range l.rows {
		if l.Limit.AllowsAnyFlow(row.Flows) && !row.CreatedAt.Before(since) && (until.IsZero() || row.CreatedAt.Before(until)) {
			want[row.Status]++
		}
	}
	got, err := l.Summary(l.Context(), l.conn.ID, since, until)
	require.NoError(l, err)
	require.Equal(l, want, got, "from %v until %v", since, until)
}

func total(counts store.StatusCounts) (n int64) {
	for _, count := range counts {
		n += count
	}
	return n
}

func TestASummaryIsExactForAnySpan(t *testing.T) {
	onLedger(t, func(l *ledger) {
		l.check(time.Time{}, time.Time{})
		l.write(600, 2*day+5*time.Hour, 0, "orders")
		l.write(1200, time.Minute, 7*day, "orders") // more rows, and more buckets, than one step takes
		l.write(200, 20*time.Minute, 0, "orders")
		l.close()
		l.check(time.Time{}, time.Time{})
		moment := func() time.Time {
			at := l.rows[l.rand.IntN(len(l.rows))].CreatedAt
			return []time.Time{at, at.Add(time.Microsecond), at.Truncate(time.Minute), at.Truncate(time.Hour), at.Truncate(day), {}}[l.rand.IntN(6)]
		}
		for range 200 {
			l.check(moment(), moment())
		}

		time.Sleep(10 * time.Minute)
		l.close()
		for _, step := range []time.Duration{10 * time.Minute, 6 * time.Hour, day} {
			points, err := l.Series(l.Context(), l.conn.ID, time.Now().Add(-10*day), time.Now(), step)
			require.NoError(l, err)
			var accepted, rows int64
			for _, p := range points {
				accepted, rows = accepted+p.Accepted, rows+total(p.Rows)
			}
			assert.Equal(l, []int64{2000, 2000}, []int64{accepted, rows}, step)
		}
	})
}

func TestNeitherASummaryNorAPageCostsMoreAsTheTableGrows(t *testing.T) {
	cost := func(rows int) (summary, page [2]int64) {
		onLedger(t, func(l *ledger) {
			measure := func(do func()) [2]int64 {
				queries, read := l.table.queries.Load(), l.table.read.Load()
				do()
				return [2]int64{l.table.queries.Load() - queries, l.table.read.Load() - read}
			}
			l.write(rows, day, 0, "orders")
			time.Sleep(time.Hour)
			l.write(20, time.Minute, 0, "orders")
			l.close()
			summary = measure(func() { l.check(time.Time{}, time.Time{}) })
			page = measure(func() {
				_, _, err := l.Store.ListRows(l.Context(), l.conn.ID, store.RowFilter{}, "", 5)
				require.NoError(l, err)
			})
		})
		return summary, page
	}
	smallSummary, smallPage := cost(300)
	largeSummary, largePage := cost(9000)
	t.Logf("queries and entries read: a summary %v, a page %v", largeSummary, largePage)
	assert.Equal(t, smallSummary, largeSummary)
	assert.Equal(t, smallPage, largePage)
}

func TestABrandsSummaryReadsNoRowThatItsHoursBucketHas(t *testing.T) {
	onLedger(t, func(l *ledger) {
		l.Limit = config.BrandLimit{"garden"}
		began := time.Now()
		l.write(50, 70*time.Minute, 0, "subscriptions.garden")
		l.write(200, 10*time.Minute, 0, "subscriptions.kitchen")
		l.write(200, 10*time.Minute, 0, "subscriptions.garden")
		l.write(20, 20*time.Minute, 0, "subscriptions.garden")
		l.close()
		l.table.read.Store(0)
		l.check(time.Time{}, time.Time{})
		assert.Less(t, l.table.read.Load(), int64(30))
		for _, since := range []time.Duration{0, 20 * time.Minute, time.Hour, 85 * time.Minute} {
			for _, until := range []time.Duration{88 * time.Minute, 108 * time.Minute, day} {
				l.check(began.Add(since), began.Add(until))
			}
		}
	})
}

func TestABrandsSummaryIsExactWhileAMinuteIsPartlyCounted(t *testing.T) {
	onLedger(t, func(l *ledger) {
		l.Limit = config.BrandLimit{"garden"}
		l.write(5, 2*time.Minute, 0, "subscriptions.kitchen")
		l.write(60, time.Minute, 7*day, "subscriptions.garden") // more buckets than one step takes
		l.write(5, 20*time.Minute, 0, "subscriptions.garden")
		mark := l.closePartOfAMinute()

		for _, until := range []time.Time{{}, mark.Closed.Add(time.Second), mark.Closed.Add(61 * time.Second)} {
			l.check(time.Time{}, until)
		}
	})
}

func TestFlowsShowOneThatHasGoneQuiet(t *testing.T) {
	onLedger(t, func(l *ledger) {
		l.write(5, day, 0, "ancient")
		time.Sleep(7 * day)
		l.write(40, 2*day, 0, "quiet")
		quietSince := time.Now()
		time.Sleep(day)
		l.write(30, 2*time.Hour, 0, "busy")
		time.Sleep(10 * time.Minute)
		l.close()

		flows, err := l.Flows(l.Context(), l.conn.ID)
		require.NoError(l, err)
		got := map[string][2]int64{}
		for _, flow := range flows {
			got[flow.Name] = [2]int64{total(flow.Day), total(flow.WeekBefore)}
		}
		assert.Equal(l, map[string][2]int64{"ancient": {0, 0}, "busy": {30, 0}, "quiet": {0, 40}}, got)
		assert.WithinRange(l, flows[2].LastEventAt, quietSince.Add(-6*time.Hour), quietSince)
	})
}

func TestAPassShowsAtOnceAndTheSameOnceItsMinuteHasClosed(t *testing.T) {
	table := new(meter)
	options := devtest.Options{Config: devtest.Brands(1), Table: func(inner platform.Table) platform.Table { table.Table = inner; return table }}
	devtest.Run(t, options, func(t *testing.T, w *devtest.World) {
		began, reader := time.Now(), tally.Reader{Store: w.Store}
		w.Pause()
		for i := range 30 {
			w.Subscribe(devtest.Brand(0), "news", devtest.Email(i))
		}
		w.Wait(2 * time.Minute)
		w.Resume()
		w.Drain()
		assert.EqualValues(t, 1, table.adds.Load())

		var calls []int64
		for range 2 {
			assert.Equal(t, "30", w.Admin(http.MethodGet, "/sync-events/summary", "").Expect(http.StatusOK).Field("success"))
			points, err := reader.Series(t.Context(), "default", began, began.Add(2*time.Minute), time.Minute)
			require.NoError(t, err)
			require.Len(t, points, 3)
			assert.Equal(t, []int64{30, 0, 0, 30, 30}, []int64{points[0].Accepted, points[0].Synced, points[2].Accepted, points[2].Synced, points[2].Rows[event.Success]})
			calls = append(calls, points[2].Calls)
			flows, err := reader.Flows(t.Context(), "default")
			require.NoError(t, err)
			assert.EqualValues(t, 30, flows[0].Day[event.Success])
			w.Wait(15 * time.Minute)
		}
		assert.Positive(t, calls[0])
		assert.Equal(t, calls[0], calls[1])
		mark, err := w.Store.TallyMark(t.Context(), "default")
		require.NoError(t, err)
		assert.True(t, mark.Closed.After(began.Add(3*time.Minute)))
	})
}

func TestARowThatACrashedAttemptLeftIsCountedOnlyAsWhatReplacesIt(t *testing.T) {
	const soon, late = time.Minute, 20 * time.Minute
	for _, waits := range [][]time.Duration{{soon}, {late}, {2 * day}, {late, soon}, {soon, late}, {late, late}} {
		onLedger(t, func(l *ledger) {
			l.write(1, time.Second, 0, "orders")
			for i, wait := range waits {
				time.Sleep(wait)
				l.close()
				l.writeOver(0, event.Statuses[i], "invoices")
			}
			time.Sleep(late)
			l.close()

			l.check(time.Time{}, time.Time{})
			l.check(time.Time{}, l.rows[0].CreatedAt.Truncate(time.Minute))
			points, err := l.Series(l.Context(), l.conn.ID, l.conn.CreatedAt, time.Now(), time.Hour)
			require.NoError(l, err)
			assert.EqualValues(l, 1, points[0].Accepted, "after %v", waits)
			flows, err := l.Flows(l.Context(), l.conn.ID)
			require.NoError(l, err)
			for _, flow := range flows {
				want := map[string]int64{"orders": 0, "invoices": 1}[flow.Name]
				assert.Equal(l, want, total(flow.Day)+total(flow.WeekBefore), "%s after %v", flow.Name, waits)
			}
		})
	}
}

func TestRowsThatAreWrittenOverWhileTheirMinuteIsPartlyCountedAreCountedOnce(t *testing.T) {
	onLedger(t, func(l *ledger) {
		l.write(60, time.Minute, 7*day, "subscriptions.garden") // more buckets than one step takes
		time.Sleep(20 * time.Minute)
		l.closePartOfAMinute()
		for i := range l.rows {
			l.writeOver(i, event.Success, "subscriptions.garden")
		}
		time.Sleep(20 * time.Minute)
		l.close()

		for _, l.Limit = range []config.BrandLimit{nil, {"garden"}} {
			l.check(time.Time{}, time.Time{})
			points, err := l.Series(l.Context(), l.conn.ID, time.Now().Add(-8*day), time.Now(), day)
			require.NoError(l, err)
			var accepted, synced int64
			for _, p := range points {
				accepted, synced = accepted+p.Accepted, synced+p.Synced
			}
			assert.EqualValues(l, 60, accepted)
			assert.EqualValues(l, 60, synced)
		}
	})
}
