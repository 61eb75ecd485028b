package verdicts

import (
	"testing"
	"time"
)

func TestGroupThatCrashesBesideALikeNameIsTold(t *testing.T) {
	type variant struct {
		crashes, deployed string
		after             time.Duration // from the deploy to the crash
		partitions        int
	}
	forEach(t, map[string]variant{
		"20 minutes after the deploy": {"notify-https", "notify-smtps", 20 * time.Minute, 1},
		"as the other is deployed":    {"export-xhtml", "export-mhtml", 0, 6},
		"with a word after the five":  {"ingest-mqtts-eu", "ingest-rtmps-eu", 5 * time.Minute, 3},
	}, func(w *world, v variant) {
		const retention = 2 * time.Hour
		events := w.Topic("events", v.partitions)
		w.retain(events, retention)
		w.traffic(events, 600)
		crash := w.pod(v.crashes, events)
		w.run(time.Hour)
		w.pod(v.deployed, events)
		w.run(v.after)

		crash()
		w.expectText(w.await("ConsumerStopped", allowance).Labels["consumergroup"], v.crashes)
		w.expectSeverity(w.await("DataLost", retention), "critical")
		w.expectStages("ConsumerStopped", "RetentionRisk", "RetentionImminent", "DataLost")
	})
}

// podNames has ways in which an application names a group for each of its pods.
func podNames() map[string]func(int) string {
	return map[string]func(int) string{
		"a UUID":         func(n int) string { return "cache-" + uuid(n) },
		"a pod's suffix": func(n int) string { return "web-" + podSuffix(n) },
		"a short pod's suffix": func(n int) string {
			return []string{"web-7d9f8b6c5-x2x4q", "web-5c6b7f9d8-bqzkt", "web-66b4c8d7f-9wv5n", "web-f4d9c7b58-hjm2p"}[n]
		},
	}
}

func TestPodsGroupIsQuietOnceReplacedThoughItLosesRecords(t *testing.T) {
	forEach(t, podNames(), func(w *world, name func(int) string) {
		prices := w.Topic("prices", 3)
		w.retain(prices, time.Hour)
		w.traffic(prices, 600)
		kill := w.pod(name(0), prices)
		for deploy, overlap := range []time.Duration{20 * time.Minute, 0, time.Minute} {
			w.run(time.Hour)
			killOld := kill
			kill = w.pod(name(deploy+1), prices)
			w.run(overlap)
			killOld()
		}
		w.run(2 * time.Hour)
		w.expectQuiet()
	})
}

func TestPodsGroupThatNeverCommitsIsNotNotedAtEachDeploy(t *testing.T) {
	forEach(t, podNames(), func(w *world, name func(int) string) {
		prices := w.Topic("prices", 3)
		w.traffic(prices, 600)
		for deploy := range 4 {
			w.Group(name(deploy)).Join(prices)
			w.run(time.Hour)
			delete(w.Groups, name(deploy)) // Kafka drops an empty group that has no commits.
		}
		w.expectQuiet()
		if noted := named(w.heardBy(archive, "firing"), "NeverCommits"); len(noted) > 0 {
			w.fatalf("want no NeverCommits, got %d, the first being %s", len(noted), noted[0])
		}
	})
}

func TestGroupThatNeverCommitsIsNotedThoughItsNameEndsInFiveLetters(t *testing.T) {
	inWorld(t, func(w *world) {
		events := w.Topic("events", 1)
		w.traffic(events, 600)
		w.Group("notify-https").Join(events)
		w.run(time.Hour)
		if noted := named(w.heardBy(archive, "firing"), "NeverCommits"); len(noted) != 1 {
			w.fatalf("the archive got %v, want one NeverCommits", noted)
		}
	})
}

func TestRestartDoesNotMakeAnOldCrashLookLikeADeploy(t *testing.T) {
	inWorld(t, func(w *world) {
		orders := w.Topic("orders", 1)
		w.traffic(orders, 600)
		crash := w.pod("cache-1f3a9c7e", orders)
		w.run(40 * time.Minute)
		crash()
		w.run(3 * time.Hour)
		w.restart()
		w.pod("cache-77be01aa", orders)
		w.run(settle)
		w.expectNoResolve()
		w.expectText(w.verdict("cache-1f3a9c7e", "orders").evidence, "at least 3h")
	})
}
