package alert

import (
	"math"
	"strings"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// stopped returns a group with no members that is 50 minutes into an hour's
// retention, has lost 60 records and can read 1,400.
func stopped(unread bool) *health.Consumption {
	cluster := lagtest.New()
	orders := cluster.Topic("orders", 2)
	orders.Retention.Time = logs.Some(time.Hour)
	billing := cluster.Group("billing").Join(orders).CatchUp(orders)
	cluster.Run(time.Minute)
	billing.Leave()
	orders.Produce(0, 1460)
	cluster.Run(50 * time.Minute)
	orders.DeleteBefore(0, 60)
	orders.Partitions[1].Unread = unread
	return cluster.Poll().Group("billing").Topic("orders")
}

func TestComparisonsAreThreeValued(t *testing.T) {
	whole, partial := stopped(false), stopped(true)
	for text, want := range map[string][2]truth{
		"lag > 1459":               {yes, yes},
		"lag>1,460":                {no, unknown},
		" LAG >= 1_460 ":           {yes, yes},
		"lag < 1e4":                {yes, unknown},
		"backlog = 1400":           {yes, unknown},
		"lost != 60":               {no, unknown},
		"lag_seconds > 49m":        {yes, yes},
		"lag_seconds > 1h30m":      {no, unknown},
		"retention_used > 80%":     {yes, yes},
		"retention_used <= 0.5":    {no, unknown},
		"retention_headroom < 11m": {yes, yes},
		"retention_headroom > 1m":  {yes, unknown},
		"offset_expiry < 1w":       {yes, yes},
		"members == 0":             {yes, yes},
		"status == stopped":        {yes, yes}, // though the status shown is losing_data
		`status == "Stalled"`:      {no, unknown},
		"status != stalled":        {yes, unknown},
	} {
		c, err := parseComparison(text, false)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]truth{c.test(target{c: whole}), c.test(target{c: partial})}; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestAFigureThatDoesNotApplyMeetsNoComparison(t *testing.T) {
	for _, text := range []string{"retention_headroom < 1h", "retention_headroom != 1h", "offset_expiry < 1d"} {
		c, err := parseComparison(text, false)
		if err != nil || c.test(target{c: &health.Consumption{Group: &health.Group{}}}) != no {
			t.Errorf("%s is not false", text)
		}
	}
}

func FuzzParseComparison(f *testing.F) {
	for _, seed := range []string{"lag > 1,000", "lag_seconds>=1h30m", "retention_used < 80%", "status != 'ok'", "members = 0", "cause != broker", "produce_rate > 0.5/s", "=<", "lag > 0x1p4", ""} {
		f.Add(seed)
	}
	consumptions := []*health.Consumption{stopped(false), stopped(true)}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseComparison(text, false)
		if err != nil {
			return
		}
		if c.threshold < 0 || math.IsNaN(c.threshold) || math.IsInf(c.threshold, 0) {
			t.Fatalf("the threshold is %v", c.threshold)
		}
		for _, consumption := range consumptions {
			if c.test(target{c: consumption}) == yes && c.evidence(target{c: consumption}) == "" {
				t.Fatal("it holds with no evidence")
			}
		}
	})
}

func TestCauseAndRatesCanBeCompared(t *testing.T) {
	cluster := lagtest.New()
	orders := cluster.Topic("orders", 1)
	billing := cluster.Group("billing").Join(orders)
	produce := func() { orders.Produce(0, 150) }
	onTime := cluster.Run(20*time.Minute, produce, func() { billing.CatchUp(orders) }).Group("billing").Topic("orders")
	billing.Leave()
	late := cluster.Run(time.Hour, produce).Group("billing").Topic("orders")
	orders.Partitions[0].Unread = true
	unread := cluster.Poll().Group("billing").Topic("orders")

	for text, want := range map[string][3]truth{
		"cause == no_members":     {no, yes, unknown},
		"cause == Hot_Partition":  {no, no, unknown},
		"cause != steady_delay":   {no, yes, unknown},
		"produce_rate > 9.5":      {yes, yes, unknown},
		"produce_rate >= 1,000/s": {no, no, unknown},
		"consume_rate < 0.5/s":    {no, yes, unknown},
	} {
		c, err := parseComparison(text, false)
		if err != nil {
			t.Fatal(err)
		}
		if got := [3]truth{c.test(target{c: onTime}), c.test(target{c: late}), c.test(target{c: unread})}; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"cause == no_members": "The group has no members", "produce_rate > 0.125": "produce_rate is 10/s (the rule: > 0.12",
	} {
		if c, _ := parseComparison(text, false); !strings.HasPrefix(c.evidence(target{c: late}), want) {
			t.Errorf("%s: the evidence is %q", text, c.evidence(target{c: late}))
		}
	}
}

func TestBadCauseOrRateIsToldWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		"cause > broker": "a cause takes == or !=", "cause == slow": "the causes are task_failed, connector_paused, no_members", "cause ==": "the causes are",
		"produce_rate > 1,5": "write records a second", "produce_rate > -1": "write records a second", "consume_rate < NaN": "write records a second",
		"consume_rate < 5/m": "write records a second", "rate > 1": "consume_rate, cause and status",
	} {
		if _, err := parseComparison(text, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
