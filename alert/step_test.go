package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

// scene applies rules to billing on orders in a scripted cluster, with no store and no router.
type scene struct {
	*lagtest.Cluster
	t         *testing.T
	orders    *lagtest.Topic
	billing   *lagtest.Group
	rules     []Rule
	teams     []Team
	self      Self
	clusterID string
	evaluator *Evaluator
	began     time.Time
	log       []string // such as "5m0s fired Behind"
}

func newScene(t *testing.T, rules ...Rule) *scene {
	s := &scene{Cluster: lagtest.New(), t: t, rules: rules}
	s.orders = s.Topic("orders", 1)
	s.billing = s.Group("billing").Join(s.orders).CatchUp(s.orders)
	s.start(nil, nil, nil)
	s.pass(time.Minute)
	s.began = s.Now.Add(s.Options.PollInterval)
	return s
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) start(stored []*Incident, checkpoints []Checkpoint, histories []*ClusterHistory) {
	s.evaluator = NewEvaluator(NewIncidents(stored...), checkpoints, histories, func(*health.Report, string, string) []Point { return nil })
	s.self.DamagedAt = s.Now
	s.reload()
}

func (s *scene) reload() {
	rules, err := Compile(s.rules, s.teams, 10*time.Second, 5*time.Minute)
	s.must(err)
	s.note(s.evaluator.Configure(rules, []string{s.Name}, s.Now))
}

// kill starts again, after a time, from the JSON of the state.
func (s *scene) kill(down time.Duration) {
	var state struct {
		Incidents  []*Incident
		Checkpoint Checkpoint
		Histories  []*ClusterHistory
	}
	state.Incidents = slices.Collect(s.evaluator.incidents.All())
	state.Checkpoint, _ = s.evaluator.Checkpoint(s.Name)
	if history := s.evaluator.ClusterHistory(s.Name); history != nil {
		state.Histories = append(state.Histories, history)
	}
	stored, err := json.Marshal(state)
	s.must(err)
	state.Incidents, state.Histories = nil, nil
	s.must(json.Unmarshal(stored, &state))
	s.Now = s.Now.Add(down)
	s.Restart()
	s.start(state.Incidents, []Checkpoint{state.Checkpoint}, state.Histories)
}

func (s *scene) pass(span time.Duration) {
	for end := s.Now.Add(span); s.Now.Before(end); {
		report := s.Poll()
		report.ClusterID = s.clusterID
		s.note(s.evaluator.Step(report))
		s.note(s.evaluator.StepTroubles(&s.self, s.Now))
	}
}

func (s *scene) note(changes []Change) {
	for _, c := range changes {
		if verb := map[ChangeKind]string{Fired: "fired", Ended: "ended"}[c.Kind]; verb != "" {
			s.log = append(s.log, fmt.Sprint(s.Now.Sub(s.began), " ", verb, " ", c.Stage.Name))
		}
	}
}

func (s *scene) behind(span time.Duration) {
	s.orders.Produce(0, 100)
	s.pass(span)
}

func (s *scene) caughtUp(span time.Duration) {
	s.billing.CatchUp(s.orders)
	s.pass(span)
}

func (s *scene) unreadable(span time.Duration) {
	s.orders.Partitions[0].Unread = true
	s.pass(span)
	s.orders.Partitions[0].Unread = false
}

// fired returns the incidents that have, oldest first.
func (s *scene) fired() []*Incident {
	all := slices.DeleteFunc(slices.Collect(s.evaluator.incidents.All()), func(i *Incident) bool { return !i.HasFired() })
	slices.SortFunc(all, func(a, b *Incident) int { return a.Alerted.Compare(b.Alerted) })
	return all
}

func behind(wait, hold time.Duration) []Rule {
	return []Rule{{Name: "Behind", When: []string{"lag > 50"}, For: &wait, KeepFiringFor: &hold}, {Name: "ConsumerStalled", Enabled: new(false)}}
}

func TestStagesFireAndEndOnTime(t *testing.T) {
	const m = time.Minute
	for name, test := range map[string]struct {
		rules     []Rule
		script    func(*scene)
		want      string
		incidents int
	}{
		"for is waited out":           {behind(2*m, 0), func(s *scene) { s.behind(3 * m) }, "2m0s fired Behind", 1},
		"a dip starts for again":      {behind(2*m, 0), func(s *scene) { s.behind(m); s.caughtUp(m); s.behind(3 * m) }, "4m0s fired Behind", 1},
		"unknown time does not count": {behind(2*m, 0), func(s *scene) { s.behind(m); s.unreadable(m); s.pass(2 * m) }, "3m15s fired Behind", 1},
		"nor does a restart":          {behind(2*m, 0), func(s *scene) { s.behind(m); s.kill(time.Hour); s.pass(2 * m) }, "1h2m15s fired Behind", 1},
		"the hold bridges a dip": {behind(0, 2*m), func(s *scene) { s.behind(m); s.caughtUp(m); s.behind(m); s.caughtUp(3 * m) },
			"0s fired Behind, 5m0s ended Behind", 1},
		"nothing ends unread": {behind(0, 0), func(s *scene) { s.behind(m); s.billing.CatchUp(s.orders); s.unreadable(m); s.pass(m) },
			"0s fired Behind, 2m0s ended Behind", 1},
		"a second fault is a second incident": {behind(0, 0), func(s *scene) { s.behind(m); s.caughtUp(m); s.behind(m) },
			"0s fired Behind, 1m0s ended Behind, 2m0s fired Behind", 2},
		"a fault that returns before its resolve is the same": {behind(0, 0), func(s *scene) {
			s.behind(m)
			s.fired()[0].Stages[0].Receipts.Set(&Receipt{Knows: Heard})
			s.caughtUp(m)
			s.behind(m)
		}, "0s fired Behind, 1m0s ended Behind, 2m0s fired Behind", 1},
		"a deleted group needs no hold": {behind(0, time.Hour), func(s *scene) { s.behind(m); s.Group("other").Join(s.orders); delete(s.Groups, "billing"); s.pass(m) },
			"0s fired Behind, 1m30s ended Behind", 1},
		"an edited when keeps a firing stage": {behind(0, 0), func(s *scene) { s.behind(m); s.rules[0].When = []string{"lag > 60"}; s.reload(); s.pass(m) },
			"0s fired Behind", 1},
		"and starts a pending one again": {behind(2*m, 0), func(s *scene) { s.behind(m); s.rules[0].When = []string{"lag > 60"}; s.reload(); s.pass(3 * m) },
			"3m0s fired Behind", 1},
		"the stages end together, after the longest hold": {nil, func(s *scene) { s.behind(12 * m); s.orders.DeleteBefore(0, 50); s.pass(m); s.caughtUp(20 * m) },
			"10m0s fired ConsumerStalled, 12m0s fired DataLost, 28m0s ended ConsumerStalled, 28m0s ended DataLost", 1},
		"a reload takes one stage out": {nil, func(s *scene) {
			s.behind(12 * m)
			s.orders.DeleteBefore(0, 50)
			s.pass(m)
			s.rules = []Rule{{Name: "ConsumerStalled", Enabled: new(false)}}
			s.reload()
			s.caughtUp(20 * m)
		}, "10m0s fired ConsumerStalled, 12m0s fired DataLost, 12m45s ended ConsumerStalled, 28m0s ended DataLost", 1},
		"a user's rule is an incident of its own": {behind(0, 0)[:1], func(s *scene) { s.behind(12 * m) }, "0s fired Behind, 10m0s fired ConsumerStalled", 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, test.rules...)
			test.script(s)
			if got := strings.Join(s.log, ", "); got != test.want || len(s.fired()) != test.incidents {
				t.Errorf("got %q in %d incidents, want %q in %d", got, len(s.fired()), test.want, test.incidents)
			}
		})
	}
}

func timeline(i *Incident, from time.Time) string {
	var entries []string
	for _, entry := range i.Timeline {
		entries = append(entries, fmt.Sprint(entry.At.Sub(from), " ", entry.Kind))
	}
	return strings.Join(entries, ", ")
}

func TestARecoveryIsDatedWhenItWasSeenAndTheHoldAddsNothing(t *testing.T) {
	s := newScene(t, behind(0, 5*time.Minute)...)
	s.behind(time.Minute)
	for range 7 {
		s.caughtUp(time.Minute)
		if i := s.fired()[0]; i.Duration(s.Now) != time.Minute || i.Clearing() == (i.Ended != nil) {
			t.Fatalf("at %s it has lasted %s: %+v", s.Now.Sub(s.began), i.Duration(s.Now), i.Record)
		}
	}
	i := s.fired()[0]
	if got := timeline(i, s.began); got != "0s began, 0s fired, 1m0s cleared, 6m0s resolved" || !strings.Contains(i.Timeline[2].Text, "The condition has cleared") {
		t.Errorf("the timeline is %s: %v", got, i.Timeline)
	}
}

func TestARecoveryThatWasNotWatchedIsGivenAsARange(t *testing.T) {
	for name, lookAway := range map[string]func(*scene){
		"lagwatch is down":  func(s *scene) { s.kill(90 * time.Second) },
		"it is paused":      func(s *scene) { s.Now = s.Now.Add(90 * time.Second) },
		"Kafka is down":     func(s *scene) { s.Down = errors.New("down"); s.pass(90 * time.Second); s.Down = nil },
		"a log is not read": func(s *scene) { s.unreadable(90 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, behind(0, 0)...)
			s.behind(30 * time.Second)
			lastSeen := s.Now
			s.billing.CatchUp(s.orders)
			lookAway(s)
			s.pass(time.Second)
			i := s.fired()[0]
			if end := i.Stages[0].End; end == nil || !end.ClearedAfter.Equal(lastSeen) || !end.Cleared.Equal(s.Now) {
				t.Errorf("it was last seen at %s, and ended as %+v", lastSeen, end)
			}
			if got := timeline(i, s.began); got != "0s began, 0s fired, 15s not_watched, 2m0s resolved" {
				t.Errorf("the timeline is %s", got)
			}
			if !slices.ContainsFunc(i.Curve.Points(), func(p Point) bool { return !p.Lag.Known && p.At.After(lastSeen) && p.At.Before(s.Now) }) {
				t.Errorf("the curve has no gap: %v", i.Curve.Points())
			}
		})
	}
}

func TestAFullCurveKeepsItsPeakAndItsGaps(t *testing.T) {
	var curve Curve
	at := func(minute int) time.Time { return firstLoss.Add(time.Duration(minute) * time.Minute) }
	for minute := range 1000 {
		point := Point{At: at(minute), Lag: logs.Some(int64(500 - max(minute-333, 333-minute) + 200))}
		if minute == 600 {
			point.Lag = logs.Maybe[int64]{}
		}
		curve = curve.extend(point)
	}
	for _, minute := range []int{0, 333, 600, 999} {
		if !slices.ContainsFunc(curve.Points(), func(p Point) bool { return p.At.Equal(at(minute)) }) || len(curve) != maxPoints {
			t.Errorf("%d points lack minute %d", len(curve), minute)
		}
	}
}

func TestEachOfLagwatchsOwnTroublesFiresOnceAndEndsWithItsReason(t *testing.T) {
	failing := func(s *scene) {
		s.self.Receivers = []ReceiverStatus{{Name: "chat", FailingSince: s.began, LastError: "HTTP 404"}, {Name: "ops", MinSeverity: notify.Info}}
	}
	broken := func(s *scene) {
		s.teams = []Team{{Team: health.Team{Name: "pay", Groups: setting.MustPatterns("pay")}, File: "pay.yaml", Fault: "not YAML"}}
		s.reload()
	}
	for name, test := range map[string]struct {
		begin, end    func(*scene)
		fired         string
		says, outcome string
	}{
		"a receiver works again": {failing, func(s *scene) { s.self.Receivers[0] = ReceiverStatus{Name: "chat", LastSuccess: s.Now} },
			"5m0s fired ReceiverFailing", "HTTP 404", "Messages reach it again."},
		"a receiver is owed nothing": {failing, func(s *scene) { s.self.Receivers[0] = ReceiverStatus{Name: "chat"} },
			"5m0s fired ReceiverFailing", "HTTP 404", "not been seen to work again"},
		"a receiver is removed": {failing, func(s *scene) { s.self.Receivers = nil }, "5m0s fired ReceiverFailing", "HTTP 404", "removed from the configuration"},
		"a team file is mended": {broken, func(s *scene) { s.teams[0].Fault = ""; s.reload() }, "0s fired TeamFileBroken", "not YAML", "mended or removed"},
		"the disk has room again": {func(s *scene) { s.self.WriteError = errors.New("no space left") }, func(s *scene) { s.self.WriteError = nil },
			"0s fired StateFileFailing", "no space left", "written again"},
		"the file was damaged": {func(s *scene) { s.self.Damage = "A row was lost." }, func(s *scene) { s.pass(eventFiresFor) },
			"0s fired StateFileFailing", "A row was lost.", "does not bring back"},
		"the address leads elsewhere": {func(s *scene) { s.clusterID = "green" }, func(s *scene) { s.pass(eventFiresFor) },
			"0s fired ClusterChanged", "no longer to blue", "still the one that is watched"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.clusterID = "blue"
			s.pass(time.Minute)
			s.began = s.Now.Add(s.Options.PollInterval)
			test.begin(s)
			s.pass(6 * time.Minute)
			s.kill(time.Second)
			s.pass(time.Minute)
			if len(s.log) != 1 || s.log[0] != test.fired {
				t.Fatalf("got %q", s.log)
			}
			test.end(s)
			s.pass(time.Minute)
			stage := s.fired()[0].Stages[0]
			if len(s.log) != 2 || stage.Severity != notify.Warning || !strings.Contains(stage.Words.Summary, test.says) || !strings.Contains(stage.End.Outcome, test.outcome) {
				t.Errorf("got %q: %+v, %+v", s.log, stage.Words, stage.End)
			}
		})
	}
}

func TestAnAlertComesBackWithItsCluster(t *testing.T) {
	s := newScene(t, behind(5*time.Minute, 0)...)
	blue, green := s.Cluster, lagtest.New()
	watch := func(cluster *lagtest.Cluster, id string, span time.Duration) {
		cluster.Now, s.Cluster, s.clusterID = s.Now, cluster, id
		s.pass(span)
	}
	s.orders.Produce(0, 100)
	watch(blue, "blue", 6*time.Minute)
	watch(green, "green", 20*time.Minute)
	s.kill(time.Second)
	watch(blue, "blue", time.Second)
	want := []string{
		"5m0s fired Behind", "6m0s ended Behind", "6m0s fired ClusterChanged", "21m0s ended ClusterChanged", "26m1s fired Behind", "26m1s fired ClusterChanged",
	}
	if !slices.Equal(s.log, want) {
		t.Fatalf("got %q", s.log)
	}
	both := s.evaluator.incidents.Of(Subject{Cluster: s.Name, Group: "billing", Topic: "orders"})
	if both[0].Recovered || !both[1].Began.Equal(both[0].Began) {
		t.Errorf("got %+v and %+v", both[0].Record, both[1].Record)
	}
}
