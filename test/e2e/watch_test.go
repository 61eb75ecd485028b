//go:build e2e || long

package e2e

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// watcher is a daemon that sees only the groups and topics of one test, and the
// webhook that it tells.
type watcher struct {
	*harness.Lagwatch
	hook *harness.Receiver
	t    *testing.T
}

// quickly shortens every wait, so that a status that takes minutes shows in seconds.
const quickly = `
poll_interval: 500ms
refresh_interval: 1s
stall_window: 4s
alerting: {group_wait: 100ms, group_interval: 500ms}
`

// watchKafka starts a watcher of the names that begin with prefix, and waits for its first poll.
func watchKafka(t *testing.T, k *harness.Kafka, prefix, settings string, flags ...string) watcher {
	t.Helper()
	return watchCluster(t, fmt.Sprintf("brokers: [%s]", k.Bootstrap()), prefix, settings, flags...)
}

// watchCluster is watchKafka for any way to connect, which is given as lines of the cluster's entry.
func watchCluster(t *testing.T, connection, prefix, settings string, flags ...string) watcher {
	t.Helper()
	hook := harness.StartReceiver(t)
	config := fmt.Sprintf(`
clusters:
  - name: real
    %s
    groups: {include: "%[2]s.*"}
    topics: {include: "%[2]s.*"}
`, connection, prefix)
	if *recordInto != "" && !strings.Contains(settings, "recording:") {
		config += recorded
	}
	daemon := harness.StartLagwatch(t, config+settings, append(flags, "--webhook-url", hook.URL)...)
	w := watcher{daemon.AwaitReady(), hook, t}
	if *recordInto != "" {
		t.Cleanup(func() { w.keepRecording(config+settings, settings) })
	}
	return w
}

// groupMetrics is one group's part of a scrape. Its methods take a family's name
// without the kafka_consumergroup_ in front.
type groupMetrics struct{ harness.Metrics }

func metricsOfGroup(m harness.Metrics, group string) groupMetrics {
	return groupMetrics{m.Where("consumergroup=" + group)}
}

func (g groupMetrics) is(want float64, family string, labels ...string) error {
	return g.between(want, want, family, labels...)
}

func (g groupMetrics) between(low, high float64, family string, labels ...string) error {
	return g.Between(low, high, "kafka_consumergroup_"+family, labels...)
}

func (g groupMetrics) absent(family string) error { return g.Absent("kafka_consumergroup_" + family) }

func (g groupMetrics) status(want string) error { return g.is(1, "status", "status="+want) }

// awaitGroup waits until none of the checks fails.
func (w watcher) awaitGroup(group string, checks func(groupMetrics) []error) {
	w.t.Helper()
	w.AwaitMetrics("the numbers of "+group, func(m harness.Metrics) error {
		return errors.Join(checks(metricsOfGroup(m, group))...)
	})
}

// checkGroup fails the test unless the checks hold now.
func (w watcher) checkGroup(group string, checks func(groupMetrics) []error) {
	w.t.Helper()
	harness.Must(w.t, errors.Join(checks(metricsOfGroup(w.Metrics(), group))...))
}

// checkNoAlert fails the test if the webhook was told anything that holds the text.
func (w watcher) checkNoAlert(text string) {
	w.t.Helper()
	for _, alert := range w.hook.Alerts() {
		if strings.Contains(alert.String(), text) {
			w.t.Errorf("a false alert: %s: %v", alert, alert.Annotations)
		}
	}
}

// watchedEvent is an entry of /api/v1/events.
type watchedEvent struct {
	Group, Kind      string
	Possible         bool
	Records, Skipped int64
}

func (w watcher) events(group string) []watchedEvent {
	w.t.Helper()
	var events struct{ Items []watchedEvent }
	w.JSON("/api/v1/events?group="+url.QueryEscape(group), &events)
	return events.Items
}

// watchedLoss is an event of the kind loss, with the offsets that it covers.
type watchedLoss struct {
	Possible, Truncated bool
	Ranges              []watchedRange
}

type watchedRange struct {
	Kind     string
	From, To int64
}

func (w watcher) losses(group string) []watchedLoss {
	w.t.Helper()
	var events struct{ Items []watchedLoss }
	w.JSON("/api/v1/events?kind=loss&group="+url.QueryEscape(group), &events)
	return events.Items
}

// watchedTopic is what the API says of a group on a topic.
type watchedTopic struct {
	Status, Evidence, Cause, Diagnosis, Advice string

	LateSince       time.Time `json:"late_since"`
	LagSeconds      float64   `json:"lag_seconds"`
	Allowance       float64   `json:"patience_seconds"`
	AllowanceSource string    `json:"patience_source"`
}

// topic returns the zero value if the API does not list the pair.
func (w watcher) topic(group, topic string) watchedTopic {
	w.t.Helper()
	var topics struct{ Items [1]watchedTopic }
	w.JSON("/api/v1/groups/topics?group="+url.QueryEscape(group)+"&topic="+url.QueryEscape(topic), &topics)
	return topics.Items[0]
}

// watchedGroup is what the API says of a group beyond its metrics.
type watchedGroup struct {
	Evidence     string
	ExpiryAtMost bool `json:"offset_expiry_at_most"`
}

func (w watcher) group(name string) watchedGroup {
	w.t.Helper()
	var groups struct{ Items [1]watchedGroup }
	w.JSON("/api/v1/groups?group="+url.QueryEscape(name), &groups)
	return groups.Items[0]
}
