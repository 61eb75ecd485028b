package web

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func reportOfLags(now time.Time, lags map[string]logs.Total[int64], names ...string) *health.Report {
	report := &health.Report{Report: &logs.Report{Time: now}, Groups: make([]health.Group, len(names))}
	for i, name := range names {
		g := &report.Groups[i]
		g.Name, g.Topics = name, []health.Consumption{{Group: g, Topic: "orders", Lag: lags[name]}}
	}
	return report
}

func TestLevelIsWithinHalfAPercentOfAnyLag(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.Int64Min(0).Draw(t, "records")
		l := levelOf(logs.Some(float64(records)))
		if l == 0 || math.Abs(l.value()-float64(records)) > 0.005*float64(records) {
			t.Fatalf("%d is kept as %v", records, l.value())
		}
	})
}

func TestHistoryStaysBoundedAndEachPointKeepsItsTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		interval := time.Duration(rapid.IntRange(1, 120).Draw(t, "seconds")) * time.Second
		polls := rapid.IntRange(1, 2000).Draw(t, "polls")
		lagAt := func(poll int) logs.Total[int64] { return logs.Total[int64]{Value: int64(poll % 200), Any: poll%7 != 0} }
		h, start := newHistory(), time.Unix(0, 0)
		var report *health.Report
		for poll := range polls {
			report = reportOfLags(start.Add(time.Duration(poll)*interval), map[string]logs.Total[int64]{"steady": lagAt(poll)}, fmt.Sprint("passing-", poll), "steady")
			h.record(report)
		}
		c := &report.Groups[1].Topics[0]
		points := h.trend([]*health.Consumption{c}, report.Time, c.Lag.Whole())
		span := report.Time.Sub(points[0].time)
		if len(h.lags) != 2 || len(h.details) != 2 || len(points) > historyPoints+1 || len(points) < min(polls, historyPoints/2) || span > max(90*time.Minute, historyPoints*(historyStep+interval)) {
			t.Fatalf("%d series and %d points over %v", len(h.lags), len(points), span)
		}
		if elapsed := report.Time.Sub(start); span < min(elapsed/2, 30*time.Minute) {
			t.Fatalf("after %v the points span only %v", elapsed, span)
		}
		for _, p := range points {
			want := lagAt(int(p.time.Sub(start) / interval)).Whole()
			if p.value.Known != want.Known || want.Known && p.value.Value != float64(want.Value) {
				t.Fatalf("at %v the lag is %v, want %v", p.time.Sub(start), p.value, want)
			}
		}
	})
}

func TestHistorySpansAboutAnHourAtTheDefaultInterval(t *testing.T) {
	h := newHistory()
	for poll := range 1000 {
		h.record(&health.Report{Report: &logs.Report{Time: time.Unix(int64(15*poll), 0)}})
		if span := h.times[len(h.times)-1].Sub(h.times[0]); span > 65*time.Minute || poll > 260 && span < time.Hour {
			t.Fatalf("after %d polls it spans %v", poll, span)
		}
	}
}

func TestLineBreaksWhereTheLagIsUnknown(t *testing.T) {
	var points []point
	for i, records := range []logs.Maybe[float64]{logs.Some(0.0), logs.Some(50.0), {}, {}, logs.Some(100.0)} {
		points = append(points, point{time.Unix(int64(i), 0), records})
	}
	if got, want := newPlot(points).Line, "M0.0 100.0 25.0 50.0 h0M100.0 0.0 h0"; got != want {
		t.Errorf("the line is %q, want %q", got, want)
	}
}

func TestLogBarPlacesTheCommit(t *testing.T) {
	for _, test := range []struct {
		start, commit, end int64
		want               string
	}{
		{100, 175, 200, "{[{read 0.0% 75.0%} {unread 75.0% 25.0%}] 75.0%}"},
		{100, 0, 400, "{[{lost 0.0% 25.0%} {unread 25.0% 75.0%}] 0.0%}"},
		{500, 40, 500, "{[{lost 0.0% 100.0%}] 0.0%}"},
		{0, 100, 10, "{[{read 0.0% 10.0%} {beyond 10.0% 90.0%}] 100.0%}"},
		{7, 7, 7, "{[] 100.0%}"},
	} {
		p := health.Position{Start: logs.Some(test.start), Committed: logs.Some(test.commit), End: logs.Some(test.end)}
		if got := fmt.Sprint(newLogBar(&p)); got != test.want {
			t.Errorf("%+v gives %s", test, got)
		}
	}
}

func TestShortNumbersKeepThreeDigits(t *testing.T) {
	for n, want := range map[float64]string{0: "0", 0.25: "0.25", 7.5: "7.5", 100: "100", 999.9: "1k", 12_549: "12.5k", 1.2e6: "1.2M"} {
		if got := short(n); got != want {
			t.Errorf("%v is written %q, want %q", n, got, want)
		}
	}
}
