//go:build e2e

package e2e

import (
	"testing"

	"lagwatch/test/harness"
)

// No configuration here names a version: lagwatch must find out for itself.
func TestLagLossAndAgeOnEachRelease(t *testing.T) {
	t.Parallel()
	for _, version := range []harness.Version{harness.Kafka4, harness.Kafka39, harness.Kafka28} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			var k *harness.Kafka
			if version == harness.Kafka4 {
				k = harness.SharedKafka(t)
			} else {
				k = harness.StartKafka(t, harness.KafkaOptions{Version: version})
			}
			run := func(name string, test func(*testing.T, *harness.Kafka)) {
				t.Run(name, func(t *testing.T) { test(t, k.For(t)) })
			}
			run("every row equals Kafka's own tool", everyRowEqualsKafkasOwnTool)
			run("age is right from a cold start", ageIsRightFromAColdStart)
			run("a loss outlives the reset and a restart", lossOutlivesTheResetAndARestart)
			run("a recreated topic is out of range", recreatedTopicIsOutOfRange)
			run("a stopped consumer is reported, loses data and recovers", stoppedConsumerLosesDataAndRecovers)
		})
	}
}
