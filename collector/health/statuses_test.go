package health_test

import (
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func TestEachRowOfStatusesDecidesItsScene(t *testing.T) {
	forEachRow(t, health.StatusSentences(), statusScenes, func(t *testing.T, r rowResult[health.Status]) {
		// Each partition is judged apart, so a scene with two partitions has two decisions.
		if !slices.Contains(r.decided.Statuses, r.sentence) {
			t.Errorf("the rows that decided are %q", r.decided.Statuses)
		}
		if r.got.Status != r.want {
			t.Errorf("the status is %s, want %s", r.got.Status, r.want)
		}
	})
}

var statusScenes = map[string]rowScene[health.Status]{
	"Records wait, the group is empty, and it has read nothing since every task of its connector failed": {health.Stopped, func() *pipeline {
		return crashedSink().then(30 * time.Second)
	}},
	"Records wait, and their age is not known yet": {health.Unknown, func() *pipeline {
		p := newPipeline(1, 1)
		p.fill(time.Hour)
		p.ProbeBudget = 0 // The backlog is older than lagwatch, so only a probe could date it.
		return p
	}},
	"It is not late": {health.OK, func() *pipeline {
		return hung().then(9 * time.Minute)
	}},
	"It makes no progress, and an open transaction holds all that is unread": {health.Blocked, func() *pipeline {
		p := keepingUp(1, 1)
		p.orders.Partitions[0].Open = logs.Some(p.orders.Partitions[0].End)
		return p.then(11 * time.Minute)
	}},
	"It makes no progress, but it waits its turn": {health.CatchingUp, func() *pipeline {
		return drainingInTurns().then(11 * time.Minute)
	}},
	"It makes no progress, and nothing reads the topic": {health.Stopped, func() *pipeline {
		p := hung()
		p.billing.Leave()
		return p.then(11 * time.Minute)
	}},
	"It makes no progress, and Kafka did not say whether the group has members": {health.Unknown, func() *pipeline {
		p := hung()
		p.billing.Undescribed = true
		return p.then(11 * time.Minute)
	}},
	"It makes no progress": {health.Stalled, func() *pipeline {
		return hung().then(11 * time.Minute)
	}},
	"Its turn has just come": {health.CatchingUp, func() *pipeline {
		p := drainingInTurns()
		for p.billing.Committed(p.orders, 0) < p.orders.Partitions[0].End {
			p.run(p.Options.PollInterval)
		}
		set(p.reads, p.reads[0], 1)
		return p
	}},
	"Its commits come on time, and will clear the backlog within four times its present wait": {health.CatchingUp, func() *pipeline {
		return backFromAnOutage(2 * usualInput).then(5 * time.Minute)
	}},
	"It was catching up, and its commit is now overdue": {health.Unknown, func() *pipeline {
		p := backFromAnOutage(2 * usualInput).then(5 * time.Minute)
		set(p.reads, 0)
		return p.then(2 * time.Minute)
	}},
	"Its commits have not shown a speed over a quarter of `trend_window`": {health.Unknown, func() *pipeline {
		return backFromAnOutage(usualInput / 2).then(2 * time.Minute)
	}},
	"Its backlog grows": {health.FallingBehind, func() *pipeline {
		return backFromAnOutage(usualInput / 2).then(3 * time.Minute)
	}},
	"Otherwise: it holds its distance, or gains too slowly": {health.Lagging, func() *pipeline {
		return backFromAnOutage(usualInput + usualInput/10).then(5 * time.Minute)
	}},
}

// hung returns one member on one partition, which has just stopped committing.
func hung() *pipeline {
	p := keepingUp(1, 1)
	set(p.reads, 0)
	return p
}

// backFromAnOutage returns a member that hung for half an hour, and now reads so many records a poll.
func backFromAnOutage(reads int64) *pipeline {
	p := hung().then(30 * time.Minute)
	set(p.reads, reads)
	return p
}

// drainingInTurns returns one member on two partitions, which a batch job has just filled before going quiet.
// It has begun on the first, which will take it a quarter of an hour, and leaves the second until then.
func drainingInTurns() *pipeline {
	p := keepingUp(2, 1)
	for i := range p.input {
		p.orders.Produce(i, 240*usualInput)
	}
	set(p.input, 0)
	set(p.reads, 4*usualInput, 0)
	set(p.reads, 0, 1)
	return p
}
