package engine

import (
	"fmt"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/statefile"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
)

// manyPairs returns a report of groups that each read five topics, and are all caught up or all stalled.
func manyPairs(pairs int, stalled bool) *health.Report {
	cluster := lagtest.New()
	cluster.Now, cluster.Options.PollInterval = time.Now().Add(-time.Hour), 6*time.Minute
	var topics []*lagtest.Topic
	for i := range 5 {
		topics = append(topics, cluster.Topic(fmt.Sprint("topic-", i), 4))
	}
	for i := range pairs / len(topics) {
		group := cluster.Group(fmt.Sprint("group-", i)).Join(topics...)
		for _, topic := range topics {
			group.CatchUp(topic)
		}
	}
	cluster.Poll()
	return cluster.Run(18*time.Minute, func() {
		for i := 0; stalled && i < len(topics); i++ {
			topics[i].Produce(0, 100)
		}
	})
}

// idleConfig has the built-in rules, one more and a receiver.
func idleConfig() Config {
	config := Config{Options: route.DefaultOptions(), Receivers: notify.Receivers{webhook("ops")}, Clusters: []string{"default"}, ExternalURL: "http://lagwatch"}
	config.Rules = []alert.Rule{{Name: "Behind", Groups: setting.MustPatterns("group-.*"), When: []string{"lag_seconds > 1d"}}}
	return config
}

// idleEngine is never run, so it sends nothing.
func idleEngine(tb testing.TB) *Engine {
	st, err := statefile.Open(tb.TempDir(), zerolog.Nop())
	must(tb, err)
	tb.Cleanup(func() { must(tb, st.Close()) })
	e, err := New(idleConfig(), st, zerolog.Nop())
	must(tb, err)
	return e
}

func (e *Engine) poll(report *health.Report) {
	e.Observe(report)
	e.work()
}

// settle waits until the store has written all that is staged.
func (e *Engine) settle() { _ = e.store.Write(silences.Delete("none")).Wait() }

func TestAPollThatChangesNothingAllocatesNothingPerGroup(t *testing.T) {
	for _, stalled := range []bool{false, true} {
		e, report := idleEngine(t), manyPairs(1000, stalled)
		e.poll(report)
		e.poll(report)
		e.settle()
		if firing := len(e.Alerts()); stalled != (firing == 1000) {
			t.Fatalf("%d alerts", firing)
		}
		if allocations := fewestAllocations(func() { e.poll(report) }); allocations > 20 {
			t.Errorf("stalled %v: %v allocations", stalled, allocations)
		}
	}
}

func BenchmarkEvaluation(b *testing.B) {
	for _, pairs := range []int{5_000, 50_000} {
		healthy, stalled := manyPairs(pairs, false), manyPairs(pairs, true)
		steady := func(name string, report *health.Report, measure func(*Engine)) {
			b.Run(fmt.Sprint(pairs, "/", name), func(b *testing.B) {
				e := idleEngine(b)
				e.poll(report)
				e.poll(report)
				e.settle()
				b.ReportAllocs()
				for b.Loop() {
					measure(e)
				}
			})
		}
		steady("healthy", healthy, func(e *Engine) { e.poll(healthy) })
		steady("all_firing", stalled, func(e *Engine) { e.poll(stalled) })
		steady("list_all_firing", stalled, func(e *Engine) { e.Alerts() })
		steady("reload_all_firing", stalled, func(e *Engine) { must(b, e.Configure(idleConfig())); e.work() })
		b.Run(fmt.Sprint(pairs, "/all_fire_and_are_stored"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				e := idleEngine(b)
				e.poll(stalled)
				e.settle()
			}
		})
	}
}
