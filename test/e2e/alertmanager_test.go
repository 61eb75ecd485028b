//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/engine"
	"lagwatch/alert/history"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/statefile"
	"lagwatch/collector/lagtest"
	"lagwatch/internal/setting"
	"lagwatch/test/harness"
)

// postedAlert is an alert in Alertmanager's API.
type postedAlert struct {
	Labels           map[string]string
	StartsAt, EndsAt time.Time
}

// alertmanagerTap stands before an Alertmanager, and records each request with that Alertmanager's answer.
type alertmanagerTap struct {
	*harness.Receiver
	t *testing.T
}

// startTap waits until the Alertmanager is ready, so that every failure that the tap records is a refusal.
func (a alertmanager) startTap(t *testing.T) alertmanagerTap {
	harness.Eventually(t, "Alertmanager to start", func() error {
		_, err := a.activeUntil()
		return err
	})
	tap := alertmanagerTap{harness.StartReceiver(t), t}
	tap.Respond(func(request harness.Request) int {
		response, err := http.Post(string(a)+request.Path, "application/json", bytes.NewReader(request.Body))
		if err != nil {
			return http.StatusBadGateway
		}
		defer response.Body.Close()
		return response.StatusCode
	})
	return tap
}

// posted returns the alerts that were sent since a time, as firing or as ended. Alertmanager must have accepted them all.
func (tap alertmanagerTap) posted(since time.Time) (firing, ended []postedAlert) {
	tap.t.Helper()
	for _, request := range tap.Requests() {
		if request.Status != http.StatusOK {
			tap.t.Fatalf("Alertmanager answered %d to %s", request.Status, request.Body)
		}
		if request.Time.Before(since) {
			continue
		}
		var alerts []postedAlert
		harness.Must(tap.t, json.Unmarshal(request.Body, &alerts))
		for _, posted := range alerts {
			if posted.EndsAt.After(request.Time) {
				firing = append(firing, posted)
			} else {
				ended = append(ended, posted)
			}
		}
	}
	return firing, ended
}

// awaitFiring waits until each rule has been sent as firing since a time.
func (tap alertmanagerTap) awaitFiring(since time.Time, rules ...string) {
	tap.t.Helper()
	harness.Eventually(tap.t, "firings to reach Alertmanager", func() error {
		firing, _ := tap.posted(since)
		return includesRules(firing, rules)
	})
}

// awaitEnded waits until each rule has been sent as ended since a time.
func (tap alertmanagerTap) awaitEnded(since time.Time, rules ...string) {
	tap.t.Helper()
	harness.Eventually(tap.t, "resolves to reach Alertmanager", func() error {
		_, ended := tap.posted(since)
		return includesRules(ended, rules)
	})
}

func includesRules(alerts []postedAlert, rules []string) error {
	for _, rule := range rules {
		if !slices.ContainsFunc(alerts, func(a postedAlert) bool { return a.Labels["alertname"] == rule }) {
			return fmt.Errorf("%s is not among %v", rule, alerts)
		}
	}
	return nil
}

// The replica is away for longer than notify.RefreshInterval, so its stored alerts are due to be sent again when it returns.
func TestAReplicaThatReturnsAfterTheFixDoesNotPageAgainThroughAlertmanager(t *testing.T) {
	t.Parallel()
	const alerting = `
alerting:
  rules:
    - {name: Behind, groups: billing, when: lag > 0, severity: critical, keep_firing_for: 2s}
    - {name: DataLost, keep_firing_for: 2s}`
	rules := []string{"Behind", "DataLost"}
	cluster, pager := alertCluster(t, "billing", "audit"), harness.StartReceiver(t)
	manager := startAlertmanager(t, pager)
	startReplica := func() (*harness.Lagwatch, alertmanagerTap) {
		tap := manager.startTap(t)
		config := alertConfig(cluster, "500ms", fmt.Sprintf("alertmanager: {url: %q}", tap.URL), alerting)
		return harness.StartLagwatch(t, config).AwaitReady(), tap
	}
	_, fromSurvivor := startReplica()
	returning, fromReturning := startReplica()

	began := time.Now()
	cluster.Produce("orders", 0, 90)
	cluster.Commit("billing", "orders", 60)
	cluster.Purge("orders", 0, 50)
	fromSurvivor.awaitFiring(began, rules...)
	fromReturning.awaitFiring(began, rules...)
	pager.Await("firing Behind billing")
	pager.Await("firing DataLost audit")
	returning.AwaitPolls(2)
	returning.Kill()

	fromSurvivor.awaitFiring(time.Now().Add(notify.RefreshInterval/2), rules...)
	cluster.Commit("billing", "orders", 100)
	cluster.Commit("audit", "orders", 100)
	pager.Await("resolved Behind billing")
	pager.Await("resolved DataLost audit")

	returned := time.Now()
	returning.Start()
	fromReturning.awaitEnded(returned, rules...)
	if firing, _ := fromReturning.posted(returned); len(firing) > 0 {
		t.Errorf("after its return the replica sent %v as firing", firing)
	}
	returning.AwaitPolls(4) // They outlast Alertmanager's group_wait.
	if until, err := manager.activeUntil(); err != nil || !until.IsZero() {
		t.Errorf("Alertmanager has an alert that is active until %v: %v", until, err)
	}
	if pages := pager.Alerts(); len(pages) != 2*len(rules) {
		t.Errorf("the pager got %q, want one firing and one resolve of each rule", pages)
	}
}

// clockStep is how far ahead lagwatch's clock is until it is set right. Alertmanager's is right all along.
const clockStep = time.Hour

// steppedClock is an engine on a scripted cluster, since a test cannot set the clock of the daemon.
type steppedClock struct {
	kafka   *lagtest.Cluster
	orders  *lagtest.Topic
	billing *lagtest.Group
	config  engine.Config
	dir     string
	engine  *engine.Engine
}

func newSteppedClock(t *testing.T, alertmanagerURL string, hold time.Duration) *steppedClock {
	s := &steppedClock{kafka: lagtest.New(), dir: t.TempDir()}
	s.kafka.Now, s.kafka.Options.PollInterval = time.Now(), 200*time.Millisecond
	s.kafka.StepClock(clockStep)
	s.orders = s.kafka.Topic("orders", 1)
	s.billing = s.kafka.Group("billing").Join(s.orders).CatchUp(s.orders)
	s.config = engine.Config{
		Options:   route.DefaultOptions(),
		Receivers: notify.Receivers{{Name: "ops", Alertmanager: &notify.Alertmanager{URL: setting.InlineSecret(alertmanagerURL)}}},
		Clusters:  []string{s.kafka.Name},
		// An idle connection would keep a fake clock from moving.
		Transport: &http.Transport{DisableKeepAlives: true},
	}
	s.config.Rules = []alert.Rule{{Name: "Behind", When: []string{"lag > 0"}, KeepFiringFor: &hold}}
	return s
}

// start runs an engine on the state file until stop is called or the test ends.
func (s *steppedClock) start(t *testing.T) (stop func()) {
	st, err := statefile.Open(s.dir, zerolog.Nop())
	harness.Must(t, err)
	started, err := engine.New(s.config, st, zerolog.Nop())
	harness.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { started.Run(ctx) })
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		harness.Must(t, st.Close())
	})
	t.Cleanup(stop)
	s.engine = started
	return stop
}

// pollUntil polls until the engine's only incident passes a test, and returns it.
func (s *steppedClock) pollUntil(t *testing.T, what string, done func(*alert.Incident) bool) (incident *alert.Incident) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		s.engine.Observe(s.kafka.Poll())
		all, err := s.engine.LatestIncidents(t.Context(), s.billing.Name, everyIncident, 2)
		if err != nil || len(all) != 1 {
			return fmt.Errorf("there are %d incidents: %w", len(all), err)
		}
		if incident = all[0]; !done(incident) {
			return fmt.Errorf("the incident is %+v", incident.Record)
		}
		return nil
	})
	return incident
}

func (s *steppedClock) fire(t *testing.T) {
	s.orders.Produce(0, 100)
	s.pollUntil(t, "the firing to be accepted", func(i *alert.Incident) bool { return len(i.Told) > 0 })
}

func (s *steppedClock) fireAndRecover(t *testing.T) {
	s.fire(t)
	s.billing.CatchUp(s.orders)
	s.pollUntil(t, "the hold to begin", (*alert.Incident).Clearing)
}

// stepWhileRunning has only the reports dated ahead, and with them the incident. The engine's own clock cannot go back.
func (s *steppedClock) stepWhileRunning(t *testing.T, before func(*steppedClock, *testing.T)) {
	s.start(t)
	before(s, t)
	s.kafka.StepClock(-clockStep)
}

// stepAtARestart has the whole first run on a fake clock that is ahead, and the second on the real one.
func (s *steppedClock) stepAtARestart(t *testing.T, before func(*steppedClock, *testing.T)) {
	ahead := time.Now().Add(clockStep)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(ahead))
		stop := s.start(t)
		before(s, t)
		stop()
	})
	s.kafka.StepClock(-clockStep)
	s.kafka.Restart()
	s.start(t)
}

func TestAlertmanagerEndsAnAlertAfterTheClockIsSetBack(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		before func(*steppedClock, *testing.T)
		step   func(*steppedClock, *testing.T, func(*steppedClock, *testing.T))
	}{
		{"while it fires", (*steppedClock).fire, (*steppedClock).stepWhileRunning},
		{"at a restart while it fires", (*steppedClock).fire, (*steppedClock).stepAtARestart},
		{"while it clears", (*steppedClock).fireAndRecover, (*steppedClock).stepWhileRunning},
		{"at a restart while it clears", (*steppedClock).fireAndRecover, (*steppedClock).stepAtARestart},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			pager := harness.StartReceiver(t)
			manager := startAlertmanager(t, pager)
			tap := manager.startTap(t)
			s := newSteppedClock(t, tap.URL, time.Second)
			c.step(s, t, c.before)
			pager.Await("firing Behind billing")

			s.billing.CatchUp(s.orders)
			incident := s.pollUntil(t, "Alertmanager to answer the resolve", func(i *alert.Incident) bool {
				receipt := i.Stages[0].Receipts[0]
				return !receipt.Resolved.IsZero() || receipt.Attempt.Failure != ""
			})
			tap.posted(time.Time{})
			if incident.Ended.Before(incident.Began) || incident.Ended.Before(incident.Alerted) {
				t.Errorf("the incident began at %v, alerted at %v and ended at %v", incident.Began, incident.Alerted, incident.Ended)
			}
			harness.Eventually(t, "the receiver to have nothing queued", func() error {
				if status := s.engine.Receivers()[0]; !status.FailingSince.IsZero() || status.Queued > 0 {
					return fmt.Errorf("it is %+v", status)
				}
				return nil
			})
			if until, err := manager.activeUntil(); err != nil || !until.IsZero() {
				t.Fatalf("at %v, after the resolve, Alertmanager has the alert active until %v: %v", time.Now().UTC(), until, err)
			}
			pager.Await("resolved Behind billing")
		})
	}
}

func everyIncident(*history.IndexEntry) bool { return true }
