//go:build e2e || long

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/test/harness"
)

// scaledDown is the default settings with seconds for minutes, roughly.
const scaledDown = `
poll_interval: 500ms
refresh_interval: 1s
stall_window: 6s
trend_window: 6s
alerting:
  group_wait: 100ms
  group_interval: 1s
  rules:
    - {name: DataLost, keep_firing_for: 5s}
    - {name: RetentionImminent, for: 1s, keep_firing_for: 3s}
    - {name: RetentionRisk, for: 2s, keep_firing_for: 3s}
    - {name: ConsumerStopped, keep_firing_for: 3s}
    - {name: ConsumerStalled, keep_firing_for: 3s}
    - {name: ConsumerLagging, for: 3s, keep_firing_for: 3s}
    - {name: TransactionOpen, keep_firing_for: 3s}
    - {name: OldTimestamps, for: 3s}
    - {name: TopicAbandoned, for: 6s}
    - {name: NeverCommits, for: 18s}
`

const (
	// allowance and allowancePolls are the stall window of scaledDown.
	allowance      = 6 * time.Second
	allowancePolls = 12

	// smallSegments lets retention delete soon after it may.
	smallSegments = "segment.ms=500"
)

// scene is a group and a topic of one name on one cluster, and a daemon that watches them.
type scene struct {
	watcher
	k      *harness.Kafka
	name   string
	forgot int // how many alerts came before the last call of forget
}

// newScene creates the topic. No other test's names may begin with name.
func newScene(t *testing.T, name string, partitions int32, configs ...string) *scene {
	t.Helper()
	t.Parallel()
	return newSceneOn(t, harness.SharedKafka(t), name, partitions, configs...)
}

// newSceneOn is newScene for a test that has a cluster of its own.
func newSceneOn(t *testing.T, k *harness.Kafka, name string, partitions int32, configs ...string) *scene {
	t.Helper()
	s := &scene{watcher: watcher{t: t}, k: k, name: name}
	harness.Binary(t) // built before any record starts to wait
	s.k.CreateTopic(name, partitions, configs...)
	return s
}

func (s *scene) watch() {
	s.t.Helper()
	s.watcher = watchKafka(s.t, s.k, s.name, scaledDown)
}

// watchHealthy starts the daemon, and lets it see the group keep up.
func (s *scene) watchHealthy() {
	s.t.Helper()
	s.watch()
	s.awaitStatus(s.name, "ok")
	s.AwaitPolls(4)
}

func (s *scene) startAgain() {
	s.t.Helper()
	s.Start()
	s.AwaitReady()
}

func (s *scene) awaitStatus(topic, status string) {
	s.t.Helper()
	s.Await(topic+" to be "+status, func() error {
		if found := s.topic(s.name, topic); found.Status != status {
			return fmt.Errorf("the API has %+v", found)
		}
		return nil
	})
}

// awaitCommit waits until the daemon shows a commit on the only partition.
func (s *scene) awaitCommit(offset, lag int64) {
	s.t.Helper()
	s.awaitGroup(s.name, func(g groupMetrics) []error {
		return []error{g.is(float64(offset), "current_offset"), g.is(float64(lag), "lag")}
	})
}

// expire has retention delete all of partition 0, and waits until the daemon has seen it.
func (s *scene) expire() {
	s.t.Helper()
	_, end := s.k.Offsets(s.name, 0)
	s.k.Configure(s.name, "retention.ms=1000")
	s.AwaitMetrics("retention to delete the log", func(m harness.Metrics) error {
		return m.Is(float64(end), "kafka_topic_partition_oldest_offset", "topic="+s.name, "partition=0")
	})
}

// forget leaves the alerts so far out of later checks.
func (s *scene) forget() { s.forgot = len(s.hook.Alerts()) }

// heard returns the warnings and criticals that have the given status.
func (s *scene) heard(status string) []harness.Alert {
	return slices.DeleteFunc(s.hook.Alerts()[s.forgot:], func(a harness.Alert) bool {
		return a.Status != status || a.Labels["severity"] == "info"
	})
}

// await returns the first warning or critical with that status and name.
func (s *scene) await(status, name string) (found harness.Alert) {
	s.t.Helper()
	s.Await(status+" "+name, func() error {
		for _, found = range s.heard(status) {
			if found.Labels["alertname"] == name {
				return nil
			}
		}
		return fmt.Errorf("received only %q; %s", s.hook.Alerts(), s.group(s.name).Evidence)
	})
	return found
}

// expect waits for the first message, and puts it through checkCause.
func (s *scene) expect(cause string, words ...string) harness.Alert {
	s.t.Helper()
	s.Await("a message", func() error {
		if len(s.heard("firing")) == 0 {
			return fmt.Errorf("there is none; %s", s.group(s.name).Evidence)
		}
		return nil
	})
	first := s.heard("firing")[0]
	s.checkCause(first, cause, words...)
	return first
}

// checkCause checks a message's cause, its link to the runbook, that its summary and advice hold some words, and that it does no harm.
func (s *scene) checkCause(a harness.Alert, cause string, words ...string) {
	s.t.Helper()
	s.t.Log(a.Annotations["description"], a.Annotations["advice"])
	if got := a.Annotations["cause"]; got != cause {
		s.t.Fatalf("%s has the cause %q, want %s: %v", a, got, cause, a.Annotations)
	}
	s.checkSays(a.Annotations["summary"]+" "+a.Annotations["advice"], words...)
	s.checkSays(a.Annotations["runbook_url"], s.URL+"/runbook#"+cause)
	s.checkHarmless(a)
}

// checkTold fails the test unless these are the warnings and criticals that fired, in order.
func (s *scene) checkTold(want ...string) {
	s.t.Helper()
	var names, summaries []string
	for _, a := range s.heard("firing") {
		names, summaries = append(names, a.Labels["alertname"]), append(summaries, a.Annotations["summary"])
	}
	if !slices.Equal(names, want) {
		s.t.Errorf("told of %v, want %v: %q", names, want, summaries)
	}
}

func (s *scene) checkQuiet() {
	s.t.Helper()
	s.checkTold()
}

func (s *scene) checkNoResolve() {
	s.t.Helper()
	for _, a := range s.heard("resolved") {
		s.t.Errorf("%s: %v", a, a.Annotations)
	}
}

func (s *scene) checkSeverity(a harness.Alert, want string) {
	s.t.Helper()
	if got := a.Labels["severity"]; got != want {
		s.t.Errorf("%s is a %s, want a %s: %v", a, got, want, a.Annotations)
	}
}

func (s *scene) checkRecovered(a harness.Alert, want bool) {
	s.t.Helper()
	if a.Annotations["recovered"] != fmt.Sprint(want) {
		s.t.Errorf("%s has %v, want recovered=%t", a, a.Annotations, want)
	}
}

// checkLost checks the count of lost records, which leaves out possible losses.
func (s *scene) checkLost(topic string, low, high float64) {
	s.t.Helper()
	s.checkGroup(s.name, func(g groupMetrics) []error {
		return []error{g.between(low, high, "lost_records_total", "topic="+topic)}
	})
}

func (s *scene) checkSays(said string, words ...string) {
	s.t.Helper()
	said = strings.Join(strings.Fields(said), " ")
	for _, want := range words {
		if !strings.Contains(said, want) {
			s.t.Errorf("%q is not in: %s", want, said)
		}
	}
}

func (s *scene) checkOmits(said string, words ...string) {
	s.t.Helper()
	said = strings.Join(strings.Fields(said), " ")
	for _, unwanted := range words {
		if strings.Contains(said, unwanted) {
			s.t.Errorf("%q is in: %s", unwanted, said)
		}
	}
}

var (
	// harmlessCommand matches the commands that look, and the two that save data. The tests that paste those show that they do.
	harmlessCommand = regexp.MustCompile(`^(lagwatch explain |kafka-console-consumer\.sh |kafka-transactions\.sh .* describe-producers |` +
		`kafka-consumer-groups\.sh .* --reset-offsets --to-earliest --dry-run$|kafka-configs\.sh .* --add-config '?retention\.(ms|bytes)=\d+'?$)`)
	harmfulAdvice = regexp.MustCompile(`(?i)\b(delete|abort|skip it|skipping)\b`)
)

// checkHarmless fails the test if a message suggests skipping records, or deleting offsets or a group.
func (s *scene) checkHarmless(a harness.Alert) {
	s.t.Helper()
	if advice := a.Annotations["advice"]; harmfulAdvice.MatchString(advice) {
		s.t.Errorf("%s has advice that can lose data: %s", a, advice)
	}
	for line := range strings.Lines(a.Annotations["commands"]) {
		if command := strings.TrimSpace(line); !strings.HasPrefix(command, "#") && !harmlessCommand.MatchString(command) {
			s.t.Errorf("%s has a command that can lose data: %s", a, command)
		}
	}
}

// checkStatusHolds fails the test unless the group has the status for that many polls.
func (s *scene) checkStatusHolds(status string, polls int) {
	s.t.Helper()
	for range polls {
		if found := s.topic(s.name, s.name); found.Status != status {
			s.t.Fatalf("the API has %+v, want %s", found, status)
		}
		s.AwaitPolls(1)
	}
}

// messageText returns what a person reads of an alert.
func messageText(a harness.Alert) string {
	return a.Annotations["summary"] + " " + a.Annotations["description"]
}
