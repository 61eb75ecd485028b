package web

import (
	"fmt"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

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
