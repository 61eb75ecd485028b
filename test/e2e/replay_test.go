//go:build e2e

package e2e

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// Two daemons watch the same faults, and are killed together. Only the first records.
func TestAReplayGivesWhatEachConfigurationSentAcrossAKill(t *testing.T) {
	const hung, dead = "replay-hung", "replay-hung-dead"
	tuned := strings.Replace(scaledDown, "{name: ConsumerStalled, ", "{name: ConsumerStalled, severity: critical, for: 4s, ", 1) +
		"delays: [{groups: " + dead + ", max_delay: 16s}]\n"
	f := &fault{scene: newScene(t, hung, 2), partitions: 2}
	f.k.CreateTopic(dead, 1, smallSegments)
	f.hire(1, fullSpeed, anyRecord)
	other := f.k.Consume(dead, dead)
	f.feed(usualInput)
	f.k.Traffic(dead, 1, steadily)
	harness.Eventually(t, "both groups to read", func() error {
		if f.workers[0].Read() == 0 || other.Read() == 0 {
			return errors.New("one has not")
		}
		return nil
	})
	f.watcher = watchKafka(t, f.k, hung, scaledDown+recorded)
	second := watchKafka(t, f.k, hung, tuned)
	f.AwaitPolls(2*allowancePolls + 4)

	began := time.Now()
	f.setSpeed(0)
	other.Leave()
	f.hook.Await("firing ConsumerStopped " + dead)
	second.hook.Await("firing ConsumerStalled " + hung)
	f.AwaitPolls(2)
	f.Kill()
	second.Kill()
	time.Sleep(3 * time.Second)
	f.Start()
	second.Start()
	f.AwaitReady()
	second.hook.Await("firing ConsumerStopped " + dead)

	f.k.Configure(dead, "retention.ms=1000")
	second.hook.Await("firing DataLost " + dead)
	f.setSpeed(fullSpeed)
	f.hook.Await("resolved ConsumerStalled " + hung)
	second.hook.Await("resolved ConsumerStalled " + hung)
	f.AwaitPolls(8)

	until := time.Now()
	asRun, asTuned := f.replay(f.Dir), f.replay(second.Dir)
	for _, difference := range slices.Concat(differences(asRun, f.hook.Alerts(), until, replaySlack), differences(asTuned, second.hook.Alerts(), until, replaySlack)) {
		t.Error(difference)
	}
	if len(differences(asTuned, f.hook.Alerts(), until, replaySlack)) < 2 {
		t.Errorf("the changed delay and the changed rule should each change a message: %v", asTuned)
	}

	// The second daemon's settings had kept it quiet at this time, and explain says why.
	at := began.Add(10 * time.Second).UTC().Format(time.DateTime)
	explained := harness.RunLagwatch(t, "explain", "--config", filepath.Join(second.Dir, "lagwatch.yaml"), "--data-dir", filepath.Join(f.Dir, "data"), "--group", dead, "--at", at)
	harness.Must(t, explained.Err())
	f.checkSays(explained.Stdout, "No alert was pending or firing", "of the 16s allowed", "which is the max_delay set for it")
}
