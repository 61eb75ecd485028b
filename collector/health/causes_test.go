package health_test

import (
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"
)

func TestEachRowOfCausesDecidesItsScene(t *testing.T) {
	forEachRow(t, health.CauseSentences(), causeScenes, func(t *testing.T, r rowResult[health.Cause]) {
		if !slices.Equal(r.decided.Causes, []string{r.sentence}) {
			t.Errorf("the rows that decided are %q", r.decided.Causes)
		}
		expectCause(t, r.got, r.want)
	})
}

var causeScenes = map[string]rowScene[health.Cause]{
	"Every task of its connector has failed; or some have, it is not paused, and no commit is stuck": {health.TaskFailed, func() *pipeline {
		return crashedSink().then(30 * time.Second)
	}},
	"Its connector is paused or stopped": {health.ConnectorPaused, func() *pipeline { return pausedSink().then(11 * time.Minute) }},
	"lagwatch has just restarted, and has yet to see which partitions keep up; a cause that it had found stays": {health.StuckPartition, func() *pipeline {
		p := scripted("a record keeps failing").build()
		p.Restart()
		return p
	}},
	"The group runs, and its subscription went while a commit was stuck": scripted("the listener fails"),
	"A client that uses `assign` has stopped on its only partition, as it would if it died or if a record kept failing": {health.UnknownCause, func() *pipeline {
		p := newPipeline(1, 1)
		p.useAssign()
		p.run(10 * time.Minute)
		set(p.reads, 0)
		return p.then(11 * time.Minute)
	}},
	"The group has been empty for 2.5 minutes, with no commit":                                 scripted("the members die"),
	"Commits are stuck, with rebalances over 75 seconds or more, the last within five minutes": scripted("members are evicted again and again"),
	"No commit moves, and five minutes have yet to pass without a rebalance": {health.UnknownCause, func() *pipeline {
		// Every member hangs, is evicted and is back a minute later. That may or may not be the first round of a loop.
		p := afterFault(causeScripts["every member hangs"].fault).then(4*time.Minute + 30*time.Second)
		p.billing.Leave()
		p.run(time.Minute)
		p.billing.Join(p.orders)
		p.resize(4)
		return p.then(4*time.Minute + 30*time.Second)
	}},
	"The group is stable, and a stuck partition has no owner, or one that does not subscribe to its topic": scripted("an owner does not subscribe"),
	"The same, but the last rebalance ended less than two polls ago": {health.UnknownCause, func() *pipeline {
		p := afterFault(causeScripts["an owner does not subscribe"].fault).then(9*time.Minute + 45*time.Second)
		p.resize(4)
		return p.then(p.Options.PollInterval)
	}},
	"Reading fell when members left, and each that remains reads at least as fast as before": scripted("three members of four are evicted"),
	"A commit keeps going back": scripted("each crash restores old offsets"),
	"A commit is stuck while the last stable offset has not moved for five minutes":              scripted("a transaction hangs"),
	"Three or more partitions are stuck, across members, and they are all that one broker leads": scripted("a leader halts beside a poison"),
	"The same, with some or all of them behind and not stuck":                                    scripted("a leader is slow"),
	"Several commits are stuck, and a rebalance hides their owners":                              rebalancingAsItTurnsLate("one member hangs"),
	"No commit has moved for five minutes, on two or more members":                               scripted("every member hangs"),
	"All of one member's several partitions are stuck":                                           scripted("one member hangs"),
	"Up to three partitions, or a tenth of them, are stuck, and not all of several":              scripted("a record keeps failing"),
	"Commits are stuck in any other way": {health.UnknownCause, func() *pipeline {
		// A producer's bad records reach one partition of each member, on all three brokers.
		return afterFault(func(p *pipeline) { set(p.reads, 0, 0, 1, 2, 3) }).then(11 * time.Minute)
	}},
	"Each commit leaves the same delay, and the group keeps pace": {health.SteadyDelay, func() *pipeline {
		return anHourBehind().then(5 * time.Minute)
	}},
	"No drift in the delay has shown, but it has not been watched for long enough to rule one out": {health.UnknownCause, func() *pipeline {
		return anHourBehind().then(time.Minute)
	}},
	"Commits leave a backlog, and a rebalance hides their owners": rebalancingAsItTurnsLate("one member is slow"),
	"No speed has been measured over 2.5 minutes, and the few commits so far are not clearly too slow, or a rebalance or rewind came among them": {health.UnknownCause, func() *pipeline {
		// lagwatch starts while the group is reading off a backlog.
		p := newPipeline(12, 4)
		p.fill(15 * time.Minute)
		return p.then(2 * time.Minute)
	}},
	"A partition's input is above any member's speed, and three times the mean of the others": scripted("one key floods"),
	"Up to a quarter of the members are behind, at under 75% of a peer's speed":               scripted("one member is slow"),
	"Input rose 15% above what the group kept up with, and by more than reading fell":         scripted("the input surges"),
	"Reading fell below what the group kept up with":                                          scripted("every member slows"),
	"Commits leave a backlog, with no known change in either rate": {health.UnderCapacity, func() *pipeline {
		p := newPipeline(12, 4)
		set(p.reads, usualInput/3) // It has been too slow since lagwatch first saw it.
		return p.then(20 * time.Minute)
	}},
}

// scripted returns the scene of one of the causeScripts, once its fault has made the group late.
func scripted(name string) rowScene[health.Cause] {
	script := causeScripts[name]
	return rowScene[health.Cause]{script.want, func() *pipeline { return afterFault(script.fault).then(20 * time.Minute) }}
}

// rebalancingAsItTurnsLate starts a rebalance in the poll before a script's group is late, so that no cause has been found yet.
func rebalancingAsItTurnsLate(name string) rowScene[health.Cause] {
	return rowScene[health.Cause]{health.UnknownCause, func() *pipeline {
		p := afterFault(causeScripts[name].fault)
		for wait := time.Duration(0); wait < p.Options.StallWindow-p.Options.PollInterval; {
			wait = p.run(p.Options.PollInterval).Wait
		}
		p.billing.Rebalancing = true
		return p.then(p.Options.PollInterval)
	}}
}
