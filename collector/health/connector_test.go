package health_test

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

const (
	running = logs.ConnectRunning
	failed  = logs.ConnectFailed
	paused  = logs.ConnectPaused
)

// runningSink returns a pipeline that is the connector stock, with two tasks and a group.id of its own.
func runningSink() *pipeline {
	p := newPipeline(4, 2)
	p.billing.RunTasks("stock", 0, 1)
	p.ConnectLists(lagtest.Sink("stock", running, running, running))
	return p.then(30 * time.Minute)
}

func (p *pipeline) crash() *pipeline {
	set(p.reads, 0)
	p.billing.Leave()
	p.ConnectLists(lagtest.Sink("stock", running, failed, failed))
	return p
}

func crashedSink() *pipeline { return runningSink().crash() }

// restartTasks has both tasks run again, and read up to so many records in a poll.
func (p *pipeline) restartTasks(reads int64) *pipeline {
	p.billing.Join(p.orders).RunTasks("stock", 0, 1)
	p.ConnectLists(lagtest.Sink("stock", running, running, running))
	set(p.reads, reads)
	return p
}

func pausedSink() *pipeline {
	p := runningSink()
	set(p.reads, 0)
	p.ConnectLists(lagtest.Sink("stock", paused, paused, paused))
	return p
}

func expectVerdict(t *testing.T, c *health.Consumption, status health.Status, cause health.Cause, words ...string) {
	t.Helper()
	said := wording.Evidence(c) + " " + wording.Cause(c) + " " + wording.Advice(c)
	if c.Status != status || c.Cause() != cause {
		t.Fatalf("it is %s for %q, want %s for %q: %s", c.Status, c.Cause(), status, cause, said)
	}
	for _, part := range words {
		if !strings.Contains(said, part) {
			t.Errorf("%q is not in %q", part, said)
		}
	}
}

func TestASinkWhoseTasksHaveAllFailedIsLateAtOnceWhateverItsAllowance(t *testing.T) {
	p := runningSink()
	p.SetTeams(health.Team{Name: "data", Groups: setting.MustPatterns("billing"), MaxDelay: 4 * time.Hour})
	expectVerdict(t, p.crash().run(p.Options.PollInterval), health.Stopped, health.TaskFailed,
		"Task 0 of the connector `stock` has failed on `connect-0:8083` with `java.lang.IllegalStateException`. So has every other task.",
		"restart what has failed")
}

func TestAFailedSinkIsNotLateUntilARecordWaits(t *testing.T) {
	p := runningSink()
	set(p.input, 0)
	p.run(time.Minute)
	expectVerdict(t, p.crash().run(time.Hour), health.OK, health.NoCause)
	set(p.input, usualInput)
	expectVerdict(t, p.run(30*time.Second), health.Stopped, health.TaskFailed)
}

func TestConnectsWordAloneMakesNoGroupLate(t *testing.T) {
	p := runningSink()
	set(p.reads, usualInput*9/10)
	p.ConnectLists(lagtest.Sink("stock", running, failed, failed)) // It is out of date, since the tasks are in the group.
	expectVerdict(t, p.run(5*time.Minute), health.OK, health.NoCause)
}

func TestOneFailedTaskOfTwoIsACauseOnlyOnceTheGroupIsLate(t *testing.T) {
	p := runningSink()
	p.billing.RunTasks("stock", 0)
	p.ConnectLists(lagtest.Sink("stock", running, running, failed))
	const failure = "Task 1 of the connector `stock` has failed on `connect-1:8083` with `java.lang.IllegalStateException`. It has 2 tasks, and no other has failed."
	c := p.run(time.Hour)
	if expectVerdict(t, c, health.OK, health.NoCause); wording.Connector(c.Group.Connector) != failure {
		t.Errorf("its connector is shown as %q", wording.Connector(c.Group.Connector))
	}
	set(p.reads, usualInput/2)
	expectVerdict(t, p.run(30*time.Minute), health.FallingBehind, health.TaskFailed, failure)

	p.ConnectIsDown()
	expectVerdict(t, p.run(time.Minute), health.FallingBehind, health.ConsumerSlowdown)
}

func TestAPausedOrStoppedSinkWaitsForItsAllowance(t *testing.T) {
	p := pausedSink()
	expectVerdict(t, p.run(9*time.Minute), health.OK, health.NoCause)
	expectVerdict(t, p.run(2*time.Minute), health.Stalled, health.ConnectorPaused, "The connector `stock` is paused.")

	p.ConnectLists(lagtest.Sink("stock", paused, paused, failed))
	expectVerdict(t, p.run(time.Minute), health.Stalled, health.ConnectorPaused, "is paused. Task 1 of", "resume the connector and restart")

	p.billing.Leave()
	p.ConnectLists(lagtest.Sink("stock", logs.ConnectStopped))
	expectVerdict(t, p.run(time.Minute), health.Stopped, health.ConnectorPaused, "The connector `stock` is stopped.")

	if c := p.restartTasks(3 * usualInput).run(time.Minute); c.Cause() != health.ConnectorPaused || wording.Cause(c)+wording.Advice(c) != "" {
		t.Errorf("while it catches up, its cause is %q: %s %s", c.Cause(), wording.Cause(c), wording.Advice(c))
	}
}

func TestTheSinkOfAKilledWorkerIsNotToldToStartItsConsumer(t *testing.T) {
	p := runningSink()
	set(p.reads, 0)
	p.billing.Leave()
	expectVerdict(t, p.run(11*time.Minute), health.Stopped, health.NoMembers,
		"Connect lists 2 of 2 tasks of the connector `stock` as running.", "Look at the worker `connect-0:8083`.")
	p.ConnectIsDown()
	expectVerdict(t, p.run(time.Minute), health.Stopped, health.NoMembers,
		"The group belongs to the connector `stock`. lagwatch has had no answer from Connect since 2 Mar 09:41 UTC.", "Look at Connect's workers.")
}

func TestNothingButACommitEndsACrash(t *testing.T) {
	for name, script := range map[string]struct {
		event func(*pipeline)
		cause health.Cause
		words string
	}{
		"Connect goes down":   {(*pipeline).ConnectIsDown, health.TaskFailed, "That was Connect's last answer"},
		"lagwatch restarts":   {func(p *pipeline) { p.ConnectIsDown(); p.Restart() }, health.TaskFailed, lagtest.Exception},
		"Kafka goes down":     {func(p *pipeline) { p.Down = os.ErrDeadlineExceeded; p.Poll(); p.Down = nil }, health.TaskFailed, lagtest.Exception},
		"it is stopped":       {func(p *pipeline) { p.ConnectLists(lagtest.Sink("stock", logs.ConnectStopped)) }, health.ConnectorPaused, "is stopped"},
		"it is deleted":       {func(p *pipeline) { p.ConnectLists() }, health.UnknownCause, "meant to be deleted"},
		"it is to start over": {func(p *pipeline) { p.ConnectLists(lagtest.Sink("stock", running, "RESTARTING")) }, health.TaskFailed, "committed nothing since its connector failed"},
	} {
		t.Run(name, func(t *testing.T) {
			p := crashedSink().then(time.Minute)
			script.event(p)
			expectVerdict(t, p.run(time.Minute), health.Stopped, script.cause, script.words)
			if c := p.restartTasks(0).run(time.Minute); c.OnTime() != logs.Some(false) || c.Status.Faulty() {
				t.Errorf("with members that have yet to commit, it is %s and on time is %v", c.Status, c.OnTime())
			}
			set(p.reads, 100*usualInput)
			expectVerdict(t, p.run(p.Options.PollInterval), health.OK, health.NoCause)
		})
	}
}

func TestASinkThatFailedLongBeforeFirstSightIsNotDormant(t *testing.T) {
	s := newScene(t)
	s.group = s.Group("connect-stock")
	s.commit(0)
	s.produce(100)
	s.Advance(2 * day)
	s.ConnectIsDown() // Its first answer has yet to come.
	if !s.poll().Group.Dormant() {
		t.Fatal("by its offsets alone it should be dormant")
	}
	s.ConnectLists(lagtest.Sink("stock", failed))
	v := s.poll()
	if expectVerdict(t, v.Consumption, health.Stopped, health.TaskFailed, "The connector `stock` has failed on `connect-0:8083`"); v.Group.Dormant() {
		t.Error("it is still dormant")
	}

	// The tasks run again, and never join it. So they read as another group, and this one is left over.
	s.ConnectLists(lagtest.Sink("stock", running, running))
	if v := s.idle(10 * time.Minute); !v.Group.Dormant() {
		t.Errorf("it is %s, and not dormant", v.Status)
	}
}

func TestAGroupIsLinkedToTheConnectorThatReadsAsIt(t *testing.T) {
	cluster := lagtest.New()
	orders := cluster.Topic("orders", 1)
	group := func(name string) *lagtest.Group { return cluster.Group(name).Commit(orders, 0, 0) }
	expect := func(want map[string]string) {
		t.Helper()
		for _, g := range cluster.Poll().Groups {
			got := ""
			if g.Connector != nil {
				got = g.Connector.Name
			}
			if got != want[g.Name] {
				t.Errorf("%s is linked to %q, want %q", g.Name, got, want[g.Name])
			}
		}
	}
	var sinks []logs.Connector
	for _, name := range []string{"empty", "own-client-id", "moved-2", "old", "renamed", "a", "b"} {
		sinks = append(sinks, lagtest.Sink(name, running, running))
	}
	cluster.ConnectLists(sinks...)
	group("connect-empty")
	group("connect-own-client-id").Join(orders)
	group("connect-moved-2")
	group("new-home").Join(orders).RunTasks("moved-2", 10)
	group("connect-old").Join(orders).RunTasks("renamed", 0)
	group("connect-cluster") // The workers' own group has such a name.
	group("connect-a").Join(orders).RunTasks("of-another-connect", 0)
	shared := group("shared").Join(orders).RunTasks("a", 0)
	shared.Members = append(shared.Members, logs.Member{ClientID: "connector-consumer-b-0"})
	want := map[string]string{"connect-empty": "empty", "connect-own-client-id": "own-client-id", "new-home": "moved-2", "connect-old": "renamed"}
	expect(want)

	group("new-home").Leave()
	expect(want)
	cluster.ConnectIsDown()
	cluster.Restart()
	expect(want)

	cluster.ConnectLists(sinks...)
	group("connect-moved-2").Join(orders).RunTasks("moved-2", 0)
	want["new-home"], want["connect-moved-2"] = "", "moved-2"
	expect(want)
	cluster.RemoveConnect()
	expect(nil)
}

// A group's members hang, leave and recover at random. Connect lists its tasks as running, and is down half the time.
func TestAConnectThatSaysRunningOrNothingChangesNoVerdict(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		with, without := newPipeline(4, 2), newPipeline(4, 2)
		for range 30 {
			reads, leaves := []int64{0, usualInput / 2, 3 * usualInput}[random.IntN(3)], random.IntN(2) == 0
			for _, p := range []*pipeline{with, without} {
				set(p.reads, reads)
				if p.billing.Join(p.orders).RunTasks("stock", 0, 1); reads == 0 && leaves {
					p.billing.Leave()
				}
			}
			for range random.IntN(60) {
				if with.ConnectIsDown(); random.IntN(2) == 0 {
					with.ConnectLists(lagtest.Sink("stock", running, running, running))
				}
				got, want := with.run(with.Options.PollInterval), without.run(with.Options.PollInterval)
				if got.Status != want.Status || got.Cause() != want.Cause() || got.MembersNeeded != want.MembersNeeded {
					t.Fatalf("seed %d: it is %s for %q, and without Connect %s for %q", seed, got.Status, got.Cause(), want.Status, want.Cause())
				}
			}
		}
	}
}

func TestOneSilentPollLeavesTheCauseOfASinkThatIsCatchingUp(t *testing.T) {
	p := crashedSink().then(time.Hour).restartTasks(3 * usualInput).then(5 * time.Minute)
	p.ConnectIsDown()
	p.Restart()
	p.run(p.Options.PollInterval)
	expectVerdict(t, p.restartTasks(3*usualInput).run(2*time.Minute), health.CatchingUp, health.TaskFailed)
}

func TestWaitsThatConnectExplainsTeachNoSchedule(t *testing.T) {
	for name, halt := range map[string]func(*pipeline){
		"crashes": func(p *pipeline) { p.crash() },
		"pauses":  func(p *pipeline) { set(p.reads, 0); p.ConnectLists(lagtest.Sink("stock", paused, paused, paused)) },
	} {
		p := newPipeline(4, 2)
		for range 3 {
			halt(p.restartTasks(1000 * usualInput).then(10 * time.Minute))
			p.run(2 * time.Hour)
		}
		if c := p.restartTasks(1000 * usualInput).run(5 * time.Minute); c.AllowanceSource != health.FromStallWindow {
			t.Errorf("after three %s: %s", name, wording.Allowance(c))
		}
	}
}

func TestAnAutoscalerIsNeverToldThatAFailedSinkNeedsNoMembers(t *testing.T) {
	if needed := crashedSink().run(20 * time.Minute).MembersNeeded; needed.Known {
		t.Errorf("it needs %d", needed.Value)
	}
}

func TestOneOldFailedTaskIsNotBlamedForACommitThatIsStuck(t *testing.T) {
	p := runningSink()
	p.billing.RunTasks("stock", 0)
	p.ConnectLists(lagtest.Sink("stock", running, running, failed))
	p.run(time.Hour)
	p.orders.Partitions[0].Open = logs.Some(p.orders.Partitions[0].End)
	expectVerdict(t, p.run(15*time.Minute), health.Blocked, health.OpenTransaction)
}

func TestAGroupThatIsNamedAsASinkIsNotToldToStartItsConsumer(t *testing.T) {
	s := newScene(t)
	s.group = s.Group("connect-stock")
	s.commit(0)
	s.produce(100)
	s.Advance(time.Hour)
	expectVerdict(t, s.idle(11*time.Minute).Consumption, health.Stopped, health.NoMembers, "Look at the connector's status")
}
