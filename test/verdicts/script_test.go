package verdicts

import (
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// The default settings.
	allowance      = 10 * time.Minute
	trendWindow    = 10 * time.Minute
	warningFor     = 5 * time.Minute // of RetentionRisk and ConsumerLagging
	groupWait      = 10 * time.Second
	repeatInterval = 4 * time.Hour

	// settle is long enough for any hold to run out, and its resolve to be sent.
	settle = 30 * time.Minute
)

// forEach runs a test in a new world for each named variant.
func forEach[V any](t *testing.T, variants map[string]V, test func(*world, V)) {
	t.Helper()
	t.Parallel()
	for name, variant := range variants {
		t.Run(name, func(t *testing.T) { inWorld(t, func(w *world) { test(w, variant) }) })
	}
}

// action is a part of the script that repeats.
type action struct {
	do      func()
	period  time.Duration
	next    time.Time
	stopped bool
}

// every calls do once in each period, before the poll. Actions run in the order in which they were added.
func (w *world) every(period time.Duration, do func()) (stop func()) {
	a := &action{do: do, period: period, next: time.Now().Add(period)}
	w.actions = append(w.actions, a)
	return func() { a.stopped = true }
}

func (w *world) eachPoll(do func()) (stop func()) { return w.every(0, do) }

// tick moves the script on by one poll interval.
func (w *world) tick() {
	time.Sleep(w.Options.PollInterval)
	synctest.Wait()
	w.Advance(w.Options.PollInterval)
	for _, a := range w.actions {
		if !a.stopped && !time.Now().Before(a.next) {
			a.next = a.next.Add(a.period)
			a.do()
		}
	}
}

// pollEvery sets a longer interval, for a script of days. Call it first.
func (w *world) pollEvery(interval time.Duration) {
	w.Options.PollInterval = interval
	w.restart()
}

func (w *world) run(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		w.poll()
	}
}

// runUntil polls until done, and fails the test if that takes longer than limit.
func (w *world) runUntil(what string, limit time.Duration, done func() bool) {
	w.t.Helper()
	for end := time.Now().Add(limit); !done(); w.poll() {
		if !time.Now().Before(end) {
			w.fatalf("waited %s for %s", limit, what)
		}
	}
}

// perPoll converts a rate in records a minute.
func (w *world) perPoll(perMinute int64) int64 {
	return perMinute * int64(w.Options.PollInterval) / int64(time.Minute)
}

// traffic writes to every partition of the topic at each poll.
func (w *world) traffic(topic *lagtest.Topic, perMinute int64) (stop func()) {
	return w.eachPoll(func() {
		for partition := range topic.Partitions {
			topic.Produce(partition, w.perPoll(perMinute))
		}
	})
}

// retain sets a topic's retention time, and enforces it at each poll.
func (w *world) retain(topic *lagtest.Topic, retention time.Duration) {
	topic.Retention.Time = logs.Some(retention)
	w.eachPoll(topic.ApplyRetention)
}

// keepUp commits the end of the topic at each poll.
func (w *world) keepUp(group *lagtest.Group, topic *lagtest.Topic) (stop func()) {
	group.CatchUp(topic)
	return w.eachPoll(func() { group.CatchUp(topic) })
}

// healthy starts billing on orders, with traffic, and watches it keep up for a while.
func (w *world) healthy(partitions int) (orders *lagtest.Topic, billing *lagtest.Group, hang func()) {
	orders = w.Topic("orders", partitions)
	billing = w.Group("billing").Join(orders)
	w.traffic(orders, 600)
	hang = w.keepUp(billing, orders)
	w.run(max(5*time.Minute, 5*w.Options.PollInterval))
	return orders, billing, hang
}

// read moves a commit on by up to n records, from the log start if it is below that.
func read(group *lagtest.Group, topic *lagtest.Topic, partition int, n int64) {
	log := topic.Partitions[partition]
	group.Commit(topic, partition, min(max(group.Committed(topic, partition), log.Start)+n, log.End))
}

func backlog(group *lagtest.Group, topic *lagtest.Topic, partition int) int64 {
	return topic.Partitions[partition].End - group.Committed(topic, partition)
}

// waited returns the true age of the oldest unread record.
func (w *world) waited(group *lagtest.Group, topic *lagtest.Topic, partition int) time.Duration {
	batch, ok := topic.Partitions[partition].Next(group.Committed(topic, partition))
	if !ok {
		return 0
	}
	return w.Now.Sub(batch.Arrived)
}

// openTransaction begins a transaction on partition 0. Its end writes the marker.
func openTransaction(topic *lagtest.Topic) (end func()) {
	log := topic.Partitions[0]
	log.Open = logs.Some(log.End)
	return func() {
		topic.Produce(0, 1)
		log.Open = logs.Maybe[int64]{}
	}
}

// readCommitted commits the last stable offset of partition 0.
func readCommitted(group *lagtest.Group, topic *lagtest.Topic) {
	if open := topic.Partitions[0].Open; open.Known {
		group.Commit(topic, 0, open.Value)
		return
	}
	group.CatchUp(topic)
}

// members returns n consumers, each on a host of its own.
func members(n int) []logs.Member {
	var all []logs.Member
	for i := range n {
		name := "consumer-" + string(rune('a'+i))
		all = append(all, logs.Member{ID: name + "-5f2c", ClientID: name, Host: "/" + name})
	}
	return all
}

// fortySecondsBehind starts billing on orders, where it is healthy and always has records waiting.
func (w *world) fortySecondsBehind() {
	orders := w.Topic("orders", 1)
	billing := w.Group("billing").Join(orders).CatchUp(orders)
	w.traffic(orders, 600)
	w.eachPoll(func() { billing.Commit(orders, 0, max(0, orders.Partitions[0].End-400)) })
}
