//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

func TestABootstrapAddressIsFollowedToAnotherClusterAndBack(t *testing.T) {
	t.Parallel()
	const greenID = "Z3JlZW4tY2x1c3Rlci1pZA"
	blue, green := harness.SharedKafka(t), harness.StartKafka(t, harness.KafkaOptions{ClusterID: greenID})
	for _, k := range []*harness.Kafka{blue, green} {
		k.CreateTopic("moved", 1)
		k.Produce("moved", 0, 100)
		k.Commit("moved", "moved", 0, 40)
	}
	green.Commit("moved", "moved", 0, 100)
	blue.Join("moved", "moved")
	bootstrap := fake.StartProxy(func(err error) { t.Fatal(err) }, blue.Bootstrap())
	t.Cleanup(bootstrap.Close)

	hook := harness.StartReceiver(t)
	config := fmt.Sprintf("clusters: [{brokers: %q, groups: {include: moved}, topics: {include: moved}}]", bootstrap.Address())
	w := watcher{harness.StartLagwatch(t, config+quickly, "--webhook-url", hook.URL).AwaitReady(), hook, t}
	awaitState := func(lag, lost float64, events, changes int) {
		t.Helper()
		w.awaitGroup("moved", func(g groupMetrics) []error {
			return []error{g.is(lag, "lag_sum"), g.is(lost, "lost_records_total")}
		})
		if got := w.events("moved"); len(got) != events {
			t.Errorf("the events are %+v", got)
		}
		w.Await("the change to be told", func() error {
			if strings.Count(fmt.Sprint(hook.Alerts()), "firing ClusterChanged") != changes {
				return errors.New(fmt.Sprint(hook.Alerts()))
			}
			return nil
		})
	}

	blue.DeleteRecords("moved", 0, 70)
	awaitState(60, 30, 1, 0)
	hook.Await("firing DataLost moved")

	bootstrap.MoveTo(green.Bootstrap())
	awaitState(0, 0, 0, 1)
	if ended := hook.Await("resolved DataLost moved"); !strings.Contains(fmt.Sprint(ended.Annotations), "not a recovery") || !strings.Contains(w.Logs(), greenID) {
		t.Errorf("it ended with %v, and the log is\n%s", ended.Annotations, w.Logs())
	}

	w.Kill()
	w.Start()
	w.AwaitReady()
	awaitState(0, 0, 0, 1)
	bootstrap.MoveTo(blue.Bootstrap())
	awaitState(60, 30, 1, 2)
}
