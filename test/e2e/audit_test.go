//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// finding is a row of lagwatch audit.
type finding struct {
	Verdict, Group, Topic, Limit, Reason string
	Survives                             *float64 `json:"survives_seconds"`
}

// audit returns the row for the scene's group, and the exit code.
func (s *scene) audit(flags ...string) (finding, int) {
	s.t.Helper()
	result := harness.RunLagwatch(s.t, append([]string{"audit", "--output", "json"}, flags...)...)
	var rows []finding
	if err := json.Unmarshal([]byte(result.Stdout), &rows); err != nil || len(rows) != 1 {
		s.t.Fatalf("audit printed %s%s", result.Stdout, result.Stderr)
	}
	return rows[0], result.Code
}

// Kafka deletes whole segments at its next check, so the topics have small segments and the broker checks often.
func TestAStoppedGroupFirstLosesDataWhenTheAuditSaid(t *testing.T) {
	t.Parallel()
	for limit, retention := range map[string]string{"time": "retention.ms=45000", "size": "retention.bytes=2000000"} {
		t.Run(limit, func(t *testing.T) {
			s := newScene(t, "audit-"+limit, 1, retention, smallSegments)
			consumer := s.k.Consume(s.name, s.name)
			s.feedEvenly(40, 1000)
			s.watchHealthy()
			s.AwaitPolls(2 * allowancePolls)
			alone := []string{"--config", s.Dir + "/lagwatch.yaml", "--outage", "20s"}
			if first, code := s.audit(append(alone, "--watch-for", "0")...); limit == "size" && (first.Verdict != "unknown" || code != 1) {
				t.Errorf("one look shows no rate, and gave %+v with exit code %d", first, code)
			}

			fromKafka, code := s.audit(append(alone, "--watch-for", "10s")...)
			fromDaemon, failed := s.audit("--url", s.URL, "--outage", "2m")
			consumer.Leave()
			stopped := time.Now()
			if fromKafka.Verdict != "survives" || code != 0 || fromDaemon.Verdict != "would_lose" || failed != 1 || fromDaemon.Limit != limit {
				t.Fatalf("alone it gave %+v and exit code %d, and the daemon %+v and %d", fromKafka, code, fromDaemon, failed)
			}
			window := s.Metrics().Select("kafka_topic_retention_window_seconds", "topic="+s.name).Sum()
			s.AwaitPolls(2)
			committed := int64(s.Metrics().Select("kafka_consumergroup_current_offset", "consumergroup="+s.name).Sum())
			for start := int64(0); start <= committed && time.Since(stopped) < 2*time.Minute; time.Sleep(100 * time.Millisecond) {
				start, _ = s.k.Offsets(s.name, 0)
			}

			survived := time.Since(stopped).Seconds()
			t.Logf("It survived %.1fs. Alone the audit said %.1fs, the daemon %.1fs, and the metric %.1fs.", survived, *fromKafka.Survives, *fromDaemon.Survives, window)
			for _, said := range []float64{*fromKafka.Survives, *fromDaemon.Survives, window} {
				if survived < 0.9*said || survived > 1.1*said {
					t.Errorf("%.1fs is not within 10%% of %.1fs", survived, said)
				}
			}
		})
	}
}

// feedEvenly writes so many records a second, which do not compress. It makes up for a turn that comes late.
func (s *scene) feedEvenly(perSecond, bytes int) {
	client, began, written := s.k.Client(), time.Now(), 0
	s.k.Every(50*time.Millisecond, func() {
		for ; float64(written) < float64(perSecond)*time.Since(began).Seconds(); written++ {
			value := make([]byte, bytes)
			_, _ = rand.Read(value) // It never fails.
			client.TryProduce(s.t.Context(), &kgo.Record{Topic: s.name, Value: value}, nil)
		}
	})
}
