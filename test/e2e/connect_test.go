//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

const (
	// cardNumber is in each bad record, and so in each trace.
	cardNumber      = "4111-1111-1111"
	connectPassword = "hunter2-of-connect"
	innermost       = "java.lang.NumberFormatException"
)

// sink is a scene whose group is that of a connector, which has two tasks unless its settings say otherwise.
type sink struct {
	*scene
	worker    *harness.ConnectWorker
	connector string
	groupName string
}

// startSink creates the connector, its topic and the traffic.
func startSink(t *testing.T, worker *harness.ConnectWorker, name string, settings map[string]string) *sink {
	t.Helper()
	k := harness.SharedKafka(t)
	s := &sink{scene: &scene{watcher: watcher{t: t}, k: k, name: "connect-" + name}, worker: worker, connector: name}
	config := map[string]string{"connector.class": "FussySink", "tasks.max": "2", "topics": s.name}
	maps.Copy(config, settings)
	k.CreateTopic(s.name, 2)
	worker.Call(http.MethodPut, "/connectors/"+name+"/config", config)
	k.Traffic(s.name, 2, 100*time.Millisecond)
	return s
}

// watchTasks starts the daemon, and lets it see so many tasks keep up as a group.
func (s *sink) watchTasks(tasks int, group, settings string) {
	s.t.Helper()
	connection := fmt.Sprintf("brokers: [%s]\n    connect: {url: %q, username: monitor, password: %s}", s.k.Bootstrap(), s.worker.URL, connectPassword)
	s.watcher, s.groupName = watchCluster(s.t, connection, s.name, settings, "--log.level", "debug"), group
	s.AwaitMetrics("the tasks to commit", func(m harness.Metrics) error {
		if commits := m.Select("kafka_consumergroup_current_offset", "consumergroup="+group); len(commits) < 2 {
			return fmt.Errorf("there are only %v", commits)
		}
		return m.Is(float64(tasks), "kafka_consumergroup_members", "consumergroup="+group)
	})
	s.awaitInAPI("of the connector `" + s.connector + "` as running.")
	s.awaitOnTime()
	s.forget() // A task that was slow to start may have made the group late.
}

func (s *sink) awaitOnTime() {
	s.t.Helper()
	s.Await("the group to be ok", func() error {
		if found := s.topic(s.groupName, s.name); found.Status != "ok" {
			return fmt.Errorf("the API has %+v", found)
		}
		return nil
	})
	s.AwaitPolls(3)
}

func (s *sink) groupJSON() string { return s.Get("/api/v1/groups?group=" + s.groupName) }

func (s *sink) awaitInAPI(part string) {
	s.t.Helper()
	s.Await(part, func() error {
		if body := s.groupJSON(); !strings.Contains(body, part) {
			return fmt.Errorf("the API has %s", body)
		}
		return nil
	})
}

// spoil sends each partition a record on which these tasks fail: "all", or a number.
func (s *sink) spoil(tasks string) {
	for partition := range int32(2) {
		s.k.Send(&kgo.Record{Topic: s.name, Partition: partition, Value: []byte("bad for " + tasks + " " + cardNumber)})
	}
}

// crash returns once Connect lists both tasks as failed, with the record in their traces.
func (s *sink) crash() {
	s.t.Helper()
	s.spoil("all")
	harness.Eventually(s.t, "both tasks to fail", func() error {
		if status := s.worker.Status(s.connector); strings.Count(status, `"FAILED"`) < 2 || !strings.Contains(status, cardNumber) {
			return fmt.Errorf("its status is %s", status)
		}
		return nil
	})
}

func (s *sink) expect(alert, cause string, words ...string) harness.Alert {
	s.t.Helper()
	told := s.await("firing", alert)
	s.t.Log(told.Annotations["summary"], told.Annotations["advice"])
	if got := told.Annotations["cause"]; got != cause {
		s.t.Errorf("%s has the cause %q, want %s", told, got, cause)
	}
	s.checkSays(told.Annotations["summary"]+" "+told.Annotations["advice"], words...)
	s.checkHarmless(told)
	return told
}

func (s *sink) command(name string, flags ...string) harness.Result {
	return harness.RunLagwatch(s.t, append([]string{name, "--config", filepath.Join(s.Dir, "lagwatch.yaml")}, flags...)...)
}

// checkNothingLeaked stops the daemon.
func (s *sink) checkNothingLeaked(shown ...string) {
	s.t.Helper()
	shown = append(shown, s.groupJSON(), s.Get("/group?name="+s.groupName), s.Get("/api/v1/incidents"), s.Get("/metrics"))
	for _, request := range s.hook.Requests() {
		shown = append(shown, string(request.Body))
	}
	s.Stop()
	state, err := os.ReadFile(filepath.Join(s.Dir, "data", "lagwatch.db"))
	harness.Must(s.t, err)
	for _, text := range append(shown, s.Logs(), string(state)) {
		for _, secret := range []string{cardNumber, connectPassword, "could not write", "FussyTask"} {
			if strings.Contains(text, secret) {
				s.t.Errorf("%q is in %.300q", secret, text)
			}
		}
	}
}

func TestKafkaConnect(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	harness.Binary(t)
	plugins := k.CompileSink("testdata/FussySink.java")
	worker := k.StartConnectWorker("workers", plugins).AwaitReady()

	// These share the worker, whose rebalances then disturb each scene as they would in use.
	t.Run("sinks", func(t *testing.T) {
		for name, play := range map[string]func(*testing.T, *harness.ConnectWorker){
			"a bad record": playBadRecord, "paused and stopped": playPauseAndStop, "one task of two": playOneFailedTask, "its own group id": playOwnGroupID,
			"lagwatch is not told of Connect": playFailureWithoutConnect,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				play(t, worker)
			})
		}
	})
	t.Run("a killed worker", func(t *testing.T) {
		playKilledWorker(t, worker, k.For(t).StartConnectWorker("workers", plugins).AwaitReady())
	})
}

func playBadRecord(t *testing.T, worker *harness.ConnectWorker) {
	const poll, groupWait = 3 * time.Second, time.Second
	s := startSink(t, worker, "bad", nil)
	s.watchTasks(2, s.name, fmt.Sprintf("poll_interval: %s\nalerting: {group_wait: %s}", poll, groupWait))
	s.crash()
	const polls = "lagwatch_polls_total"
	failedAt, pollsBefore := time.Now(), s.Metrics().Select(polls).Sum()
	// Polls are counted, since a busy machine would stretch any time.
	s.AwaitMetrics("two polls", func(m harness.Metrics) error { return m.Is(pollsBefore+2, polls) })
	if found := s.topic(s.name, s.name); found.Status != "stopped" {
		t.Errorf("two polls after the failure, the API has %+v", found)
	}
	failure := fmt.Sprintf("Task 0 of the connector `bad` has failed on `%s` with `%s`. So has every other task.", worker.Address, innermost)
	told := s.expect("ConsumerStopped", "task_failed", failure, "restart what has failed")
	t.Logf("told %s after the failure, with polls every %s and a group_wait of %s", told.Received.Sub(failedAt), poll, groupWait)

	alone, ofDaemon := s.command("explain", "--group", s.name, "--watch-for", "0s"), harness.RunLagwatch(t, "explain", "--url", s.URL, "--group", s.name)
	for _, explained := range []harness.Result{alone, ofDaemon} {
		s.checkSays(strings.ReplaceAll(explained.Stdout, "`", ""), "Cause: task_failed.", "1 FAILED "+worker.Address+" "+innermost)
	}
	checked := s.command("check")
	harness.Must(t, checked.Err())
	s.checkSays(checked.Stdout, "ok Kafka Connect at connect[0]:", "with a failure in bad")
	harness.Must(t, s.Metrics().Is(1, "lagwatch_connect_up"))

	b := startPageBrowser(t)
	b.do(chromedp.Navigate(s.URL + "/group?name=" + s.name))
	b.awaitText("#cause", "Task failed")
	b.awaitText("#tasks tbody tr:last-child", innermost)
	b.lookAtEveryWidth("connector")
	b.expectQuietConsole()
	s.checkNothingLeaked(alone.Stdout, alone.Stderr, ofDaemon.Stdout, checked.Stdout)
}

func playPauseAndStop(t *testing.T, worker *harness.ConnectWorker) {
	s := startSink(t, worker, "halted", nil)
	s.watchTasks(2, s.name, scaledDown)
	for _, halt := range []struct{ verb, alert, words string }{
		{"pause", "ConsumerStalled", "The connector `halted` is paused."},
		{"stop", "ConsumerStopped", "The connector `halted` is stopped."},
	} {
		worker.Call(http.MethodPut, "/connectors/halted/"+halt.verb, nil)
		s.expect(halt.alert, "connector_paused", halt.words)
		worker.Call(http.MethodPut, "/connectors/halted/resume", nil)
		s.checkRecovered(s.await("resolved", halt.alert), true)
		s.awaitOnTime()
		s.forget()
	}
}

func playOneFailedTask(t *testing.T, worker *harness.ConnectWorker) {
	s := startSink(t, worker, "half", nil)
	s.watchTasks(2, s.name, quickly+"delays: {groups: .*, max_delay: 30s}")
	s.spoil("1")
	s.awaitInAPI(fmt.Sprintf("Task 1 of the connector `half` has failed on `%s` with `%s`. It has 2 tasks, and no other has failed.", worker.Address, innermost))
	s.awaitGroup(s.name, func(g groupMetrics) []error { return []error{g.is(1, "members")} })
	s.checkStatusHolds("ok", 2*allowancePolls)
	s.checkQuiet()
}

func playOwnGroupID(t *testing.T, worker *harness.ConnectWorker) {
	s := startSink(t, worker, "moved", map[string]string{"consumer.override.group.id": "connect-moved.elsewhere"})
	s.watchTasks(2, "connect-moved.elsewhere", scaledDown)
	// The link comes from the state file, since the group has no member by the time that the daemon is back.
	s.Stop()
	s.crash()
	s.startAgain()
	told := s.expect("ConsumerStopped", "task_failed", "of the connector `moved` has failed")
	s.checkSays(told.Labels["consumergroup"], s.groupName)
}

// playFailureWithoutConnect leaves lagwatch only the group's name to go by.
func playFailureWithoutConnect(t *testing.T, worker *harness.ConnectWorker) {
	s := startSink(t, worker, "unlinked", nil)
	s.groupName = s.name
	s.watch()
	s.awaitGroup(s.name, func(g groupMetrics) []error {
		return []error{g.is(2, "members"), g.between(1, math.MaxInt32, "current_offset", "partition=0"), g.between(1, math.MaxInt32, "current_offset", "partition=1")}
	})
	s.awaitOnTime()
	s.forget() // A task that was slow to start may have made the group late.
	s.crash()
	told := s.expect("ConsumerStopped", "no_members", "By its name, this group is a sink of Kafka Connect", "Look at the connector's status")
	s.checkOmits(told.Annotations["advice"], "Start the consumer", "See whether the application is running")
}

// playKilledWorker first kills the worker that has a sink's tasks, and then the one that lagwatch asks.
func playKilledWorker(t *testing.T, first, second *harness.ConnectWorker) {
	for _, name := range []string{"bad", "halted", "half", "moved", "unlinked"} {
		first.Call(http.MethodDelete, "/connectors/"+name, nil)
	}
	s := startSink(t, first, "orphan", map[string]string{"tasks.max": "1"})
	workers, owner := []*harness.ConnectWorker{first, second}, -1
	harness.Eventually(t, "the task to run", func() error {
		_, task, _ := strings.Cut(first.Status("orphan"), `"tasks"`)
		if owner = slices.IndexFunc(workers, func(w *harness.ConnectWorker) bool { return strings.Contains(task, w.Address) }); owner < 0 {
			return fmt.Errorf("its tasks are %s", task)
		}
		return nil
	})
	victim, survivor := workers[owner], workers[1-owner]
	s.worker = survivor
	s.watchTasks(1, s.name, scaledDown)

	victim.Kill()
	s.awaitInAPI(`"cause":"no_members"`)
	s.checkSays(s.groupJSON(), "Look at the worker `"+victim.Address+"`.", "Connect lists 1 of 1 task of the connector `orphan` as running.")
	survivor.Kill()
	s.awaitInAPI("Look at Connect's workers.")
	s.checkSays(s.groupJSON(), `"cause":"no_members"`, "lagwatch has had no answer from Connect since")
	s.checkNoResolve()
	if checked := s.command("check"); checked.Code != 1 || !strings.Contains(checked.Stdout, "FAIL  Kafka Connect at connect[0]") {
		t.Errorf("check says %+v", checked)
	}
	s.checkNothingLeaked()
}
