//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// A classic group's clock starts when it goes empty, a KIP-848 group's at its last
// commit. Ten seconds lie between the two here, so that one cannot pass for the other.
func TestOffsetExpiryCountsDownToKafkasOwnMoment(t *testing.T) {
	t.Parallel()
	k := harness.StartKafka(t, harness.KafkaOptions{Properties: map[string]string{"offsets.retention.minutes": "1"}})
	k.CreateTopic("expiry", 1)
	k.Produce("expiry", 0, 10)
	k.Commit("expiry-unseen", "expiry", 0, 5)
	members := []*harness.Consumer{k.Consume("expiry-classic", "expiry"), k.Consume("expiry-kip848", "expiry", kgo.ServerSideBalancer())}
	w := watchKafka(t, k, "expiry", "poll_interval: 1s\nalerting: {group_wait: 100ms, group_interval: 1s}")
	seen := map[string]bool{"expiry-classic": true, "expiry-kip848": true, "expiry-unseen": false}

	w.awaitGroup("expiry-kip848", func(g groupMetrics) []error { return []error{g.is(10, "current_offset")} })
	k.Produce("expiry", 0, 10)
	w.AwaitPolls(10)
	w.checkGroup("expiry-classic", func(g groupMetrics) []error { return []error{g.absent("offset_expiry_seconds")} })
	for _, member := range members {
		member.Leave()
	}
	k.Produce("expiry", 0, 30)

	m := w.AwaitPolls(3)
	polled := time.UnixMilli(int64(1000 * m.Select("lagwatch_last_poll_timestamp_seconds").Sum()))
	for group, clockSeen := range seen {
		harness.Must(t, metricsOfGroup(m, group).between(1, 60, "offset_expiry_seconds"))
		if atMost := w.group(group).ExpiryAtMost; atMost == clockSeen {
			t.Errorf("%s: at most is %v", group, atMost)
		}
	}

	for group, expired := range awaitExpiry(t, k, seen) {
		left := m.Select("kafka_consumergroup_offset_expiry_seconds", "consumergroup="+group).Sum()
		late := expired.Sub(polled).Seconds() - left
		t.Logf("%s expired %.1f s after the countdown's end", group, late)
		const tolerance = 3 // a poll, the broker's check interval and ours, and a busy machine
		if late > tolerance || late < -tolerance && seen[group] {
			t.Errorf("the countdown of %s was wrong by more than %d s", group, tolerance)
		}
	}

	w.hook.Await("firing OffsetsExpiring expiry-classic")
	if summary := w.hook.Await("resolved OffsetsExpiring expiry-classic").Annotations["summary"]; !strings.Contains(summary, "expired") {
		t.Errorf("the resolve reads as a recovery: %q", summary)
	}
	if events := w.events("expiry-classic"); len(events) != 1 || events[0].Kind != "offsets_expired" || events[0].Records != 30 {
		t.Errorf("the events are %+v, want 30 records unread when the offsets expired", events)
	}
}

// awaitExpiry returns when Kafka dropped each group's commits.
func awaitExpiry(t *testing.T, k *harness.Kafka, groups map[string]bool) map[string]time.Time {
	t.Helper()
	expired := map[string]time.Time{}
	harness.Eventually(t, "the commits to expire", func() (pending error) {
		for group := range groups {
			if err := commitsAreGone(t, k, group); err != nil {
				pending = err
			} else if expired[group].IsZero() {
				expired[group] = time.Now()
			}
		}
		return pending
	})
	return expired
}
