package recent

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"lagwatch/app/statefile"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/collector/state"
)

const pollInterval = 15 * time.Second

// rig feeds a history as the daemon does. Each group reads the topic orders.
type rig struct {
	testing.TB
	*History
	file *state.Store

	now     time.Time
	watched time.Duration
	id      string
	err     error
	lag     int64
	groups  []string // sorted
	last    *health.Report
}

func newRig(tb testing.TB) *rig {
	file, err := statefile.Open(tb.TempDir(), zerolog.Nop())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = file.Close() })
	clusters, err := state.New(file)
	if err != nil {
		tb.Fatal(err)
	}
	r := &rig{TB: tb, file: clusters, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), id: "blue", lag: 100, groups: []string{"billing"}}
	r.restart()
	return r
}

func (r *rig) restart() {
	r.History = New(r.file)
	r.Configure([]string{"prod"})
}

func (r *rig) addGroups(count int) {
	for i := range count {
		r.groups = append(r.groups, fmt.Sprintf("group-%06d", i))
	}
}

func reportOf(now time.Time, lag logs.Total[int64], groups ...string) *health.Report {
	report := &health.Report{Cluster: "prod", Report: &logs.Report{Time: now}, Groups: make([]health.Group, len(groups))}
	for i, name := range groups {
		g := &report.Groups[i]
		g.Name, g.Topics = name, []health.Consumption{{Group: g, Topic: "orders", Lag: lag}}
		if c := &g.Topics[0]; lag.Any {
			c.Age = logs.Total[time.Duration]{Value: 90 * time.Second, Any: true}
			c.ProduceRate, c.ConsumeRate = logs.Some(10.5), logs.Some(0.0)
		}
	}
	return report
}

func (r *rig) run(d time.Duration) {
	for end := r.now.Add(d); r.now.Before(end); {
		r.now, r.watched = r.now.Add(pollInterval), r.watched+pollInterval
		r.last = reportOf(r.now, logs.Total[int64]{Value: r.lag, Any: r.err == nil}, r.groups...)
		r.last.ClusterID, r.last.Watched, r.last.Err = r.id, r.watched, r.err
		r.file.SetClusterID("prod", r.id)
		r.Record(r.last)
	}
}

func (r *rig) wholeDay() []Sample {
	samples, err := r.Since(r.last, "billing", "orders", time.Time{})
	if err != nil {
		r.Fatal(err)
	}
	return samples
}

func (r *rig) inMemory() []Sample {
	return slices.Collect(r.InMemory(r.last, "billing", "orders", time.Time{}))
}

// outline writes each run of equal lags once, as in "100 gap 200".
func outline(samples []Sample) string {
	var words []string
	for _, s := range samples {
		if s.Lag.Known {
			words = append(words, fmt.Sprint(s.Lag.Value))
		} else {
			words = append(words, "gap")
		}
	}
	return strings.Join(slices.Compact(words), " ")
}

func (r *rig) expect(wholeDay, inMemory string) {
	r.Helper()
	var totals []Sample
	for _, total := range r.Totals(r.last, "billing", []string{"orders"}) {
		totals = append(totals, Sample{Lag: whole(total.Lag, int64(1))})
	}
	got := []string{outline(r.wholeDay()), outline(r.inMemory()), outline(totals)}
	if want := []string{wholeDay, inMemory, inMemory}; !slices.Equal(got, want) {
		r.Errorf("the day, the memory and the totals are %q, want %q", got, want)
	}
}

func TestAGapOfAnyKindOutlivesThinningAndARestart(t *testing.T) {
	for name, interrupt := range map[string]func(*rig){
		"a freeze": func(r *rig) { r.now = r.now.Add(40 * time.Second) },
		"one failed poll": func(r *rig) {
			r.err = errors.New("connection refused")
			r.run(pollInterval)
			r.err = nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			for polls := range 20 { // So the gap falls at each place between two moments, and between two rows.
				r := newRig(t)
				r.run(12*time.Minute + time.Duration(polls)*pollInterval)
				interrupt(r)
				r.lag = 200
				r.run(40 * time.Minute)
				r.expect("100 gap 200", "100 gap 200")

				r.restart()
				r.lag = 300
				r.run(time.Minute)
				r.expect("100 gap 200 gap 300", "300")
			}
		})
	}
}

func TestASlowPollIsNoGap(t *testing.T) {
	r := newRig(t)
	r.run(10 * time.Minute)
	r.now, r.watched = r.now.Add(2*time.Minute), r.watched+2*time.Minute
	r.run(10 * time.Minute)
	r.expect("100", "100")
}

func TestTwoClustersBehindANameAreKeptApart(t *testing.T) {
	r := newRig(t)
	r.run(20 * time.Minute)
	ofBlue := r.last
	r.id, r.lag = "green", 200
	r.run(20 * time.Minute)
	r.expect("200", "200")

	r.last = ofBlue // A page may still be drawn from it.
	r.expect("", "")

	r.id, r.lag = "blue", 300
	r.run(time.Minute)
	r.expect("100 gap 300", "300")
}

func TestAReloadForgetsOnlyTheClustersThatWent(t *testing.T) {
	r := newRig(t)
	r.run(time.Minute)
	r.Configure([]string{"staging", "prod"})
	r.expect("100", "100")
	r.Configure([]string{"staging"})
	r.run(time.Minute)
	r.expect("", "")
	r.Configure([]string{"prod"})
	r.lag = 200
	r.run(time.Minute)
	r.expect("100 gap 200", "200") // The state file still has the first minute.
}

func TestMemoryStartsAfreshWhenTheClockIsSetBack(t *testing.T) {
	r := newRig(t)
	r.run(time.Minute)
	r.now, r.lag = r.now.Add(-time.Hour), 200
	r.run(time.Minute)
	r.expect("200", "200")
}

func TestSamplesGoBackADayAtMostAndNoFurtherThanAsked(t *testing.T) {
	r := newRig(t)
	r.run(time.Hour)
	r.now, r.lag = r.now.Add(Kept), 200
	r.run(time.Hour + 10*time.Minute)
	r.expect("200", "200")
	since := r.now.Add(-10 * time.Minute)
	if got := slices.Collect(r.InMemory(r.last, "billing", "orders", since)); len(got) < 10 || got[0].Time.Before(since) {
		t.Errorf("the last ten minutes are %v", got)
	}
}

func TestALargeClusterKeepsAgesButNoRatesInMemory(t *testing.T) {
	r := newRig(t)
	r.run(pollInterval)
	r.addGroups(maxPairsWithRates)
	r.run(pollInterval)
	r.groups = r.groups[:1]
	r.run(pollInterval)
	samples := r.inMemory()
	if len(samples) != 3 {
		t.Fatalf("the samples are %v", samples)
	}
	for i, s := range samples {
		isLast := i == len(samples)-1
		if s.Age != logs.Some(90*time.Second) || s.HasRates != isLast || s.ProduceRate.Known != isLast {
			t.Errorf("sample %d is %+v", i, s)
		}
	}
}

func TestATotalThatLacksATopicIsUnknown(t *testing.T) {
	r := newRig(t)
	r.run(2 * pollInterval)
	for topics, want := range map[string]logs.Maybe[float64]{"orders orders": logs.Some(200.0), "orders refunds": {}, "": {}} {
		if got := r.Totals(r.last, "billing", strings.Fields(topics)); len(got) != 1 || got[0].Lag != want {
			t.Errorf("the totals of %q are %v", topics, got)
		}
	}
}

func TestRowsKeepTheReleasedFormat(t *testing.T) {
	report := reportOf(time.Date(2026, 3, 2, 9, 5, 0, 0, time.UTC), logs.Total[int64]{Value: 123456, Any: true}, "audit", "billing")
	report.Groups[0].Topics[0] = health.Consumption{Topic: "orders"}
	const want = "0000019cadcb2e60" + "5855c0970a5ca1bf8fe2856c82707f00" + "5999120c3c7783630000000000000000"
	if got := fmt.Sprintf("%x", encodeRow(report)); got != want {
		t.Errorf("the row is %s, want %s", got, want)
	}
}

func TestLevelIsWithinHalfAPercentOfAnyLag(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.Int64Min(0).Draw(t, "records")
		kept := whole(levelOf(float64(records), true).figure(), int64(1))
		if !kept.Known || math.Abs(float64(kept.Value)-float64(records)) > 0.005*float64(records) {
			t.Fatalf("%d is kept as %v", records, kept)
		}
	})
}

func TestHourStaysBoundedAndEachMomentKeepsItsTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		interval := time.Duration(rapid.IntRange(1, 120).Draw(t, "seconds")) * time.Second
		polls := rapid.IntRange(1, 2000).Draw(t, "polls")
		lagAt := func(poll int) logs.Total[int64] { return logs.Total[int64]{Value: int64(poll % 200), Any: poll%7 != 0} }
		var h hour
		var report *health.Report
		start := time.Unix(0, 0)
		for poll := range polls {
			report = reportOf(start.Add(time.Duration(poll)*interval), lagAt(poll), fmt.Sprint("passing-", poll), "steady")
			h.add(report)
		}
		totals := h.totals("steady", []string{"orders"})
		span := report.Time.Sub(totals[0].Time)
		if len(h.lines) != 2 || len(totals) > maxMoments || len(totals) < min(polls, maxMoments/2) || span > max(90*time.Minute, maxMoments*(widestStep+interval)) {
			t.Fatalf("%d pairs and %d moments over %v", len(h.lines), len(totals), span)
		}
		if elapsed := report.Time.Sub(start); span < min(elapsed/2, 30*time.Minute) {
			t.Fatalf("after %v the moments span only %v", elapsed, span)
		}
		for _, total := range totals {
			want := lagAt(int(total.Time.Sub(start) / interval)).Whole()
			if got := whole(total.Lag, int64(1)); got != want {
				t.Fatalf("at %v the lag is %v, want %v", total.Time.Sub(start), got, want)
			}
		}
	})
}

func TestHourSpansAboutAnHourAtTheDefaultInterval(t *testing.T) {
	var h hour
	for poll := range 1000 {
		h.add(&health.Report{Report: &logs.Report{Time: time.Unix(int64(15*poll), 0)}})
		if span := h.moments[len(h.moments)-1].time.Sub(h.moments[0].time); span > 65*time.Minute || poll > 260 && span < time.Hour {
			t.Fatalf("after %d polls it spans %v", poll, span)
		}
	}
}

// slowCharts calls during in the middle of a scan.
type slowCharts struct {
	Charts
	during func()
}

func (s slowCharts) ScanCharts(cluster string, visit func([]byte)) error {
	return s.Charts.ScanCharts(cluster, func(row []byte) {
		s.during()
		visit(row)
	})
}

// A poll in the middle of a read would never return if the reader held a lock that it needs.
func TestAReaderHoldsUpNoPoll(t *testing.T) {
	r := newRig(t)
	poll := func() { r.run(5 * time.Minute) }
	r.day.charts = slowCharts{r.file, poll}
	poll()
	r.wholeDay()
	for range r.InMemory(r.last, "billing", "orders", time.Time{}) {
		poll()
	}
}

func TestReadersAndReloadsRunBesidePolls(t *testing.T) {
	r := newRig(t)
	r.run(time.Minute)
	report := r.last
	var running sync.WaitGroup
	running.Go(func() { r.run(3 * time.Hour) })
	for range 200 {
		r.Configure([]string{"prod"})
		r.Totals(report, "billing", []string{"orders"})
		for s := range r.InMemory(report, "billing", "orders", time.Time{}) {
			if s.Lag.Value != 100 || s.Time.After(report.Time) {
				t.Errorf("a sample is %+v", s)
			}
		}
	}
	running.Wait()
}

// BenchmarkInMemory reads a full hour of every pair, as a mass incident does.
func BenchmarkInMemory(b *testing.B) {
	for _, pairs := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(pairs, "-pairs"), func(b *testing.B) {
			r := newRig(b)
			r.addGroups(pairs - 1)
			r.run(maxMoments * pollInterval)
			b.ReportAllocs()
			for b.Loop() {
				for _, group := range r.groups {
					for s := range r.InMemory(r.last, group, "orders", time.Time{}) {
						if !s.Age.Known {
							b.Fatal(s)
						}
					}
				}
			}
		})
	}
}
