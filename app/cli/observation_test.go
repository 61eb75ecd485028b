package cli

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// trouble is a group of three members on six partitions, of which member n owns n and n+3.
// It has been so for half an hour when explain first sees it.
type trouble struct {
	written, read [6]int64 // records a second
	commitEvery   int      // seconds
	phase         int
	delay         int                                                       // seconds before it began to read
	each          func(second int, g *lagtest.Group, orders *lagtest.Topic) // while explain watches
}

func evenly(rate int64) [6]int64 { return [6]int64{rate, rate, rate, rate, rate, rate} }

func except(rates [6]int64, rate int64, partitions ...int) [6]int64 {
	for _, p := range partitions {
		rates[p] = rate
	}
	return rates
}

func (tr trouble) watch(seconds int) cluster {
	const before = 1800
	scripted := lagtest.New()
	scripted.Options.PollInterval = ExplainInterval
	orders := scripted.Topic("orders", 6)
	g := scripted.Group("billing").Join(orders).CatchUp(orders)
	g.Members = nil
	for n := range 3 {
		g.Members = append(g.Members, logs.Member{ID: fmt.Sprint("id-", n), ClientID: fmt.Sprint("biller-", n), Host: "/10.0.0.7"})
	}
	var reached [6]int64
	var report *health.Report
	var first *health.Report
	for second := -before; second <= seconds; second++ {
		scripted.Advance(time.Second)
		for p := range 6 {
			orders.Produce(p, tr.written[p])
			if second+before >= tr.delay {
				reached[p] = min(reached[p]+tr.read[p], orders.Partitions[p].End)
			}
			if (second+before+tr.phase*(1+p%3))%tr.commitEvery == 0 {
				g.Commit(orders, p, reached[p])
			}
		}
		if second < 0 {
			continue
		}
		if tr.each != nil {
			tr.each(second, g, orders)
		}
		if report = scripted.PollNow(); first == nil {
			first = report
		}
	}
	return newClusterInDepth(report, first, kafkaTools{bootstrap: "kafka:9092"})
}

func TestAShortWatchNamesWhatItShows(t *testing.T) {
	input, fast := evenly(100), evenly(150)
	burst := func(_ int, _ *lagtest.Group, orders *lagtest.Topic) {
		for p := range 6 {
			orders.Produce(p, 200)
		}
	}
	for name, test := range map[string]struct {
		trouble
		cause string
		says  []string
	}{
		"nobody runs": {
			trouble{input, evenly(0), 5, 0, 0, func(_ int, g *lagtest.Group, _ *lagtest.Topic) { g.Leave() }},
			"no_members", []string{"Topic orders: late", "Next: See whether the application is running.", "This rests on 20s of watching."},
		},
		"members come and go, as in a loop or a deploy": {
			trouble{input, evenly(0), 5, 0, 0, func(second int, g *lagtest.Group, _ *lagtest.Topic) { g.Rebalancing = second%6 == 1 }},
			"unknown", []string{"no commit moved on partitions 0-5"},
		},
		"a commit goes back and forth": {
			trouble{input, except(fast, 0, 1), 1, 0, 0, func(second int, g *lagtest.Group, orders *lagtest.Topic) { g.Commit(orders, 1, int64(second%4)) }},
			"rewind_loop", []string{"partition 1"},
		},
		"a transaction is open": {
			trouble{input, except(fast, 0, 2), 5, 0, 0, func(_ int, _ *lagtest.Group, orders *lagtest.Topic) { orders.Partitions[2].Open = logs.Some[int64](0) }},
			"open_transaction", []string{"kafka-transactions.sh --bootstrap-server kafka:9092 describe-producers --topic orders --partition 2"},
		},
		"one record fails": {
			trouble{input, except(fast, 0, 4), 5, 0, 0, nil},
			"stuck_partition", []string{"Partition 4 has been stuck at or after offset 0", "`biller-1`", "--partition 4 --offset 0", "--isolation-level read_committed"},
		},
		"one key is hot":     {trouble{except(input, 2000, 0), evenly(500), 5, 0, 0, nil}, "hot_partition", []string{"partition 0 is 2,000/s, against a mean of 100/s"}},
		"one member is slow": {trouble{input, except(fast, 30, 2, 5), 5, 0, 0, nil}, "slow_member", []string{"`biller-2` on `10.0.0.7` reads 60/s"}},
		"all are too slow":   {trouble{input, evenly(40), 5, 0, 0, nil}, "under_capacity", []string{"Input is 600/s, and the group reads 240/s"}},
		"one member may be stuck": {
			trouble{input, except(fast, 0, 0, 3), 5, 0, 0, nil},
			"unknown", []string{"no commit moved on partitions 0, 3, owned by `biller-0`", "ask it with --url"},
		},
		"all are too slow, and commit rarely": {trouble{input, evenly(40), 60, 1, 0, nil}, "unknown", []string{"cannot tell a stuck consumer from a slow one"}},
		"a steady delay":                      {trouble{written: input, read: input, commitEvery: 2, delay: 1200}, "unknown", []string{"showed no clear cause"}},
		"a steady delay, in a burst":          {trouble{written: input, read: input, commitEvery: 2, delay: 1200, each: burst}, "unknown", []string{"showed no clear cause"}},
		"a deploy": {
			trouble{input, evenly(40), 2, 0, 0, func(second int, g *lagtest.Group, _ *lagtest.Topic) { g.Rebalancing = second%6 == 1 }},
			"unknown", []string{"showed no clear cause"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			watched := test.watch(20)
			if got := watched.groups[0].topics[0].Cause.Value; got != test.cause {
				t.Errorf("the cause is %q, want %s", got, test.cause)
			}
			stdout, _ := capture(t, Console{}, func(c Console) error { return c.explain([]cluster{watched}, false) })
			says(t, stdout, test.says...)
			if got := test.watch(5).groups[0].topics[0].Cause.Value; got != "unknown" && got != test.cause {
				t.Errorf("five seconds gave the cause %q", got)
			}
		})
	}
}

func TestAShortWatchNamesNoFalseCauseHoweverRareTheCommits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Int64Range(10, 1000).Draw(t, "rate")
		input, fast, slow := evenly(rate), evenly(rate*3/2), rapid.Int64Range(1, rate*6/10).Draw(t, "slow")
		faults := map[string]trouble{
			"all_stuck":       {written: input},
			"stuck_member":    {written: input, read: except(fast, 0, 1, 4)},
			"stuck_partition": {written: input, read: except(fast, 0, 3)},
			"hot_partition":   {written: except(input, 10*rate, 2), read: evenly(2 * rate)},
			"slow_member":     {written: input, read: except(fast, slow, 0, 3)},
			"under_capacity":  {written: input, read: evenly(slow)},
		}
		truth := rapid.SampledFrom([]string{"all_stuck", "stuck_member", "stuck_partition", "hot_partition", "slow_member", "under_capacity"}).Draw(t, "truth")
		tr := faults[truth]
		tr.commitEvery = rapid.SampledFrom([]int{1, 2, 5, 7, 10, 15, 30, 60, 300}).Draw(t, "seconds between commits")
		tr.phase = rapid.IntRange(0, 299).Draw(t, "phase")
		if got := tr.watch(20).groups[0].topics[0].Cause.Value; !slices.Contains([]string{truth, "unknown"}, got) {
			t.Fatalf("%s was taken for %q", truth, got)
		}
	})
}
