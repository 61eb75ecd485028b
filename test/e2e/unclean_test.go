//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/test/harness"
)

// The election takes the end of each log from oldEnd to cutEnd, and the log then grows to newEnd.
const (
	cutEnd, oldEnd, newEnd = 100, 400, 450
	cutOff                 = oldEnd - cutEnd
)

// cutLog is a topic that is truncated, and a live group that has committed on one side of the cut.
type cutLog struct {
	name   string
	commit int64
	age    time.Duration // of the records from before the election
	play   func(*cutScene)
}

// cutScene is a cutLog with its daemon.
type cutScene struct {
	*scene
	cluster *fragileCluster
	member  *harness.Consumer
	// loseLeader returns once every scene has called it, and only the follower is left.
	loseLeader func()
}

func TestVerdictsAfterAnUncleanElection(t *testing.T) {
	t.Parallel()
	cutLogs := []cutLog{
		{name: "behind-and-the-cut-is-seen", commit: cutEnd, play: (*cutScene).growsBackLater},
		{name: "ahead-and-the-cut-is-seen", commit: oldEnd, play: (*cutScene).growsBackLater},
		{name: "behind-and-it-grows-back-at-once", commit: cutEnd, play: (*cutScene).growsBackBetweenTwoPolls},
		{name: "ahead-and-it-grows-back-at-once", commit: oldEnd, play: (*cutScene).growsBackBetweenTwoPolls},
		{name: "behind-and-lagwatch-is-down", commit: cutEnd, age: 6 * 24 * time.Hour, play: (*cutScene).growsBackWhileLagwatchIsDown},
	}
	c := startFragileCluster(t)
	for _, log := range cutLogs {
		c.createFragileTopic(log.name)
		c.ProduceAt(log.name, 0, cutEnd, time.Now().Add(-log.age))
	}
	c.stopFollower()

	// The scenes wait for each other, so they are not parallel tests, of which only some run at a time.
	var ready, playing sync.WaitGroup
	swapped := make(chan struct{})
	for _, log := range cutLogs {
		ready.Add(1)
		playing.Go(func() {
			isReady := sync.OnceFunc(ready.Done)
			defer isReady() // A scene that fails early, or is not selected, must not hold up the others.
			t.Run(log.name, func(t *testing.T) {
				s := startCutScene(t, c, log)
				s.loseLeader = func() {
					isReady()
					<-swapped
				}
				log.play(s)
			})
		})
	}
	defer playing.Wait()
	defer close(swapped)
	ready.Wait()
	c.swapBrokers()
}

func startCutScene(t *testing.T, c *fragileCluster, log cutLog) *cutScene {
	cluster := *c
	cluster.Kafka, cluster.t = c.For(t), t
	s := &cutScene{scene: &scene{watcher: watcher{t: t}, k: cluster.Kafka, name: log.name}, cluster: &cluster}
	s.k.ProduceAt(s.name, 0, cutOff, time.Now().Add(-log.age))
	s.k.Commit(s.name, s.name, 0, log.commit)
	s.member = s.k.Join(s.name, s.name)
	s.watch()
	s.awaitCommit(log.commit, oldEnd-log.commit)
	return s
}

func (s *cutScene) truncate() {
	s.t.Helper()
	if end := s.cluster.electFollower(s.name); end != cutEnd {
		s.t.Fatalf("the election left the end at %d, want %d", end, cutEnd)
	}
}

func (s *cutScene) growBack() { s.k.Produce(s.name, 0, newEnd-cutEnd) }

func (s *cutScene) growsBackLater() {
	s.loseLeader()
	s.truncate()
	s.AwaitMetrics("the shorter log", func(m harness.Metrics) error {
		return m.Is(cutEnd, "kafka_topic_partition_current_offset", "topic="+s.name)
	})
	if committedOffsets(s.t, s.k, s.name)[s.name][0].At > cutEnd {
		s.awaitStatus(s.name, "out_of_range")
	}
	s.AwaitPolls(allowancePolls / 2)
	s.growBack()
	s.checkLossIsToldAndIsNoRecovery()
}

// growsBackBetweenTwoPolls never shows the daemon an end that fell, so only the leader epoch can tell.
func (s *cutScene) growsBackBetweenTwoPolls() {
	s.loseLeader()
	s.Freeze()
	s.truncate()
	s.growBack()
	s.Thaw()
	s.checkLossIsToldAndIsNoRecovery()
}

func (s *cutScene) growsBackWhileLagwatchIsDown() {
	// Six days are most of the default retention, so this critical is right until the election.
	s.await("firing", "RetentionImminent")
	s.checkGroup(s.name, func(g groupMetrics) []error {
		return []error{g.between((5 * 24 * time.Hour).Seconds(), math.MaxInt32, "lag_seconds")}
	})
	s.Stop()
	s.loseLeader()
	s.truncate()
	began := time.Now()
	s.growBack()
	s.forget()
	s.startAgain()

	// No poll may give the old date, though the first may give none.
	const slack = 2 * time.Second
	isAsOldAsTheNewRecords := func(g groupMetrics) error {
		return g.between(0, (time.Since(began) + slack).Seconds(), "lag_seconds")
	}
	for range allowancePolls / 2 {
		g := metricsOfGroup(s.Metrics(), s.name)
		if g.absent("lag_seconds") != nil {
			harness.Must(s.t, isAsOldAsTheNewRecords(g))
		}
		s.AwaitPolls(1)
	}
	s.checkGroup(s.name, func(g groupMetrics) []error {
		return []error{
			isAsOldAsTheNewRecords(g), g.between(1, math.MaxInt32, "lag_seconds"), g.between(0, 0.01, "retention_used_ratio"),
		}
	})
	s.checkLossIsToldAndIsNoRecovery()
	s.checkTold("DataLost")
}

// checkLossIsToldAndIsNoRecovery lets the group catch up once its loss has been told.
func (s *cutScene) checkLossIsToldAndIsNoRecovery() {
	s.t.Helper()
	lost := s.await("firing", "DataLost")
	s.checkSeverity(lost, "critical")
	s.checkSays(messageText(lost), "truncated", fmt.Sprint(cutOff, " records"))

	s.Await("the member to commit", func() error { return s.member.Commit(s.t.Context(), s.name, 0, newEnd) })
	s.awaitCommit(newEnd, 0)
	s.await("resolved", "DataLost")
	for _, resolved := range s.heard("resolved") {
		s.checkRecovered(resolved, false)
	}
	s.checkLost(s.name, cutOff, cutOff)
	want := []watchedLoss{{Truncated: true, Ranges: []watchedRange{{Kind: "lost", From: cutEnd, To: oldEnd}}}}
	if diff := cmp.Diff(want, s.losses(s.name)); diff != "" {
		s.t.Errorf("losses (-want +got):\n%s", diff)
	}
}
