//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

const topicRules = `
poll_interval: 500ms
trend_window: 10s
alerting:
  group_wait: 0s
  group_interval: 100ms
  rules:
    - {name: Silent, per: topic, topics: traffic-orders, when: idle > 15m}
    - {name: DeadLetters, per: topic, topics: .*\.dlq, when: produce_rate > 0}
`

func TestASilentProducerAndADeadLetterTopicAlertWithNoGroup(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	k.CreateTopic("traffic-orders", 3)
	k.CreateTopic("traffic.dlq", 1)
	k.ProduceAt("traffic-orders", 0, 5, time.Now().Add(-5*time.Hour))
	k.ProduceAt("traffic-orders", 1, 5, time.Now().Add(-2*time.Hour))
	k.ProduceAt("traffic-orders", 1, 5, time.Now().Add(-3*time.Hour))
	k.ProduceAt("traffic.dlq", 0, 5, time.Now().Add(-time.Hour))
	w := watchKafka(t, k, "traffic", topicRules)

	if summary := w.hook.Await("firing Silent").Annotations["summary"]; !strings.HasPrefix(summary, "topic `traffic-orders`: No record has arrived for 2h") {
		t.Errorf("the summary is %q", summary)
	}
	for _, page := range []string{"/alerts", "/topic?name=traffic-orders"} {
		if body := w.Get(page); !strings.Contains(body, `name=traffic-orders&amp;on=real">traffic-orders</a>`) || !strings.Contains(body, "No record has arrived") {
			t.Errorf("%s lacks the alert:\n%s", page, body)
		}
	}
	w.Stop()
	w.Start()
	w.AwaitReady().AwaitPolls(4)
	if heard := w.hook.Alerts(); heard[len(heard)-1].String() != "firing Silent" {
		t.Errorf("heard %q", heard)
	}

	k.Produce("traffic.dlq", 0, 1)
	k.Produce("traffic-orders", 2, 1)
	for _, want := range []string{"firing DeadLetters", "resolved Silent", "resolved DeadLetters"} {
		w.hook.Await(want)
	}
}
