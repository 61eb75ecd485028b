package health_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// backlogs is a cluster whose logs hold ten hours of records, at ten seconds to an offset.
type backlogs struct {
	*lagtest.Cluster
	topics []*lagtest.Topic
}

const backlogEnd = 3600

func newBacklogs(topics, partitions int) backlogs {
	c := backlogs{Cluster: lagtest.New()}
	for i := range topics {
		topic := c.Topic(fmt.Sprint("topic-", i), partitions)
		topic.Retention.Time = logs.Some(12 * time.Hour)
		for partition := range partitions {
			for offset := range backlogEnd {
				topic.ProduceAt(partition, 1, c.Now.Add(-time.Duration(backlogEnd-offset)*10*time.Second))
			}
		}
		c.topics = append(c.topics, topic)
	}
	return c
}

func (c backlogs) behind(group string, topic *lagtest.Topic, by time.Duration) {
	for partition := range topic.Partitions {
		c.Group(group).Commit(topic, partition, backlogEnd-int64(by/(10*time.Second)))
	}
}

// wantAges compares every age with the truth, and returns how many groups on a topic have none.
func (c backlogs) wantAges(t *testing.T, report *health.Report) (missing int) {
	t.Helper()
	for _, group := range report.Groups {
		for _, got := range group.Topics {
			topic, want := c.Topics[got.Topic], time.Duration(0)
			for partition, log := range topic.Partitions {
				if batch, ok := log.Next(c.Groups[group.Name].Committed(topic, partition)); ok {
					want = max(want, c.Now.Sub(batch.Stamped))
				}
			}
			if slack := max(15*time.Second, want/100); !got.Age.Partial {
				wantNear(t, group.Name+"'s age", got.Age.Whole(), want, slack)
			} else if missing++; got.Age.Value > want+slack {
				t.Fatalf("%s is at least %v behind, but truly %v", group.Name, got.Age.Value, want)
			}
		}
	}
	return missing
}

func TestOneProbeForEachLogFindsTheEndangered(t *testing.T) {
	c := newBacklogs(10, 3)
	for i := range 200 {
		c.behind(fmt.Sprint("harmless-", i), c.topics[i%10], time.Duration(1+i)*time.Minute)
	}
	for _, topic := range c.topics {
		c.behind("zebra", topic, 7*time.Hour)
	}
	c.ProbeBudget = 10
	report := c.PollNow()
	for _, group := range report.Groups {
		for _, topic := range group.Topics {
			if atRisk := topic.Is(health.AtRisk); atRisk != logs.Some(group.Name == "zebra") {
				t.Fatalf("%s on %s: at risk is %+v", group.Name, topic.Topic, atRisk)
			}
		}
	}
	c.ProbeBudget = 40
	if zebra := c.Poll().Group("zebra"); !zebra.Totals().Age.Whole().Known {
		t.Errorf("the endangered group was not the next to be dated: %+v", zebra.Totals().Age)
	}
}

func TestAFalseNoMatchPutsNobodyAtRisk(t *testing.T) {
	s := newScene(t)
	s.topic.Retention.Time = logs.Some(3 * time.Hour)
	s.fill(2*time.Hour, 1)
	s.topic.DeleteBefore(0, 3600)
	s.log.Undeleted = s.Now.Add(-time.Hour - time.Second)
	s.commit(5400)
	s.ProbeBudget = 1
	s.run(5*time.Minute, nil, func(v verdict) {
		if v.Is(health.AtRisk).Value || v.Age.Value > 36*time.Minute {
			t.Fatalf("%s with the age %+v", v.Status, v.Age)
		}
	}).wantAge(35*time.Minute, 21*time.Second)
}

func TestTheWorstPartitionIsDatedBeforeTheOthers(t *testing.T) {
	c := newBacklogs(1, 30)
	for partition := range 30 {
		c.Group("billing").Commit(c.topics[0], partition, int64(3000-20*partition))
	}
	c.ProbeBudget = 4
	report := c.PollNow()
	for c.wantAges(t, report) > 0 && c.Probes < 100 {
		report = c.PollNow()
	}
	undated := func() (n int) {
		for p := range report.Groups[0].Topics[0].Positions() {
			if !p.Age.Known {
				n++
			}
		}
		return n
	}
	if c.wantAges(t, report) > 0 || undated() < 15 {
		t.Fatalf("after %d probes the age is %+v, with %d partitions undated", c.Probes, report.Groups[0].Topics[0].Age, undated())
	}
	c.Restart()
	if c.ProbeBudget = 0; c.wantAges(t, c.Poll()) > 0 {
		t.Error("a restart lost the bounds of the undated partitions")
	}
	c.ProbeBudget = 100
	if report = c.Poll(); undated() > 0 {
		t.Errorf("%d partitions stay undated", undated())
	}
}

func TestAShortBudgetFinishesGroupsRatherThanPartitions(t *testing.T) {
	c := newBacklogs(10, 30)
	for i, topic := range c.topics {
		c.behind("billing", topic, time.Duration(1+i)*30*time.Minute)
	}
	c.ProbeBudget = 10
	for c.wantAges(t, c.Poll()) > 0 {
		if c.Probes > 2*300+10*5 { // two for each partition, and a search for each topic
			t.Fatalf("ages are missing after %d probes", c.Probes)
		}
	}
}

func TestAMovingBacklogNeedsNoSearchAtEachCommit(t *testing.T) {
	for _, pollsPerCommit := range []int{1, 4} {
		c := newBacklogs(1, 1)
		c.behind("billing", c.topics[0], 9*time.Hour)
		c.PollNow()
		first := c.Probes
		for poll := 1; poll <= 240; poll++ {
			c.behind("billing", c.topics[0], 9*time.Hour-time.Duration(poll-poll%pollsPerCommit)*15*time.Second)
			if c.wantAges(t, c.Poll()) > 0 {
				t.Fatalf("no age at poll %d", poll)
			}
		}
		if probes := c.Probes - first; probes > 15 { // a hundredth of its age is over five minutes
			t.Errorf("%d probes in an hour", probes)
		}
	}
}

func TestAgesSurviveARestart(t *testing.T) {
	c := newBacklogs(2, 3)
	c.behind("old", c.topics[0], 7*time.Hour)
	c.Group("stalled").Join(c.topics[1]).CatchUp(c.topics[1])
	slow := c.Group("slow").Join(c.topics[1]).CatchUp(c.topics[1])
	c.topics[1].Retention.Time = logs.Maybe[time.Duration]{}
	step := func() {
		for partition := range 3 {
			c.topics[1].Produce(partition, 10)
			slow.Commit(c.topics[1], partition, slow.Committed(c.topics[1], partition)+5)
		}
	}
	c.PollNow()
	c.Run(time.Hour, step)
	c.Restart()
	c.ProbeBudget = 0
	step()
	if report := c.Poll(); c.wantAges(t, report) > 0 || report.Group("old").Status != health.AtRisk {
		t.Errorf("some ages are missing, or the old group is %s", report.Group("old").Status)
	}
}

func TestStoredAgesAreNotThoseOfAnotherLog(t *testing.T) {
	for name, replace := range map[string]func(s *scene){
		"recreated": func(s *scene) { s.topic = s.Topic("orders", 1); s.produce(200) },
		"truncated": func(s *scene) { *s.log = lagtest.Partition{}; s.produce(60) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.produce(100)
			s.commit(50)
			s.Advance(5 * day)
			s.poll().wantStatus(health.AtRisk)
			s.Restart()
			replace(s)
			s.poll().wantAge(15*time.Second, time.Second)
		})
	}
}

func TestAnOldStoredSampleDatesNothingThatCameAfterIt(t *testing.T) {
	s := newScene(t)
	s.produce(100)
	s.commit(50)
	s.Advance(time.Hour)
	s.poll()
	s.Advance(5 * day)
	s.topic.ProduceAt(0, 2, s.Now.Add(time.Minute))
	s.commit(100)
	s.Restart()
	if v := s.pollNow(); v.Age.Value > 0 {
		t.Errorf("records that have just come have the age %+v", v.Age)
	}
}

func TestStoredAgesFollowACorrectedClock(t *testing.T) {
	s := newScene(t)
	s.join()
	s.catchUp()
	s.StepClock(-5 * day)
	s.poll()
	s.produce(100)
	s.idle(4 * time.Minute)
	s.StepClock(5 * day)
	s.poll()
	s.Restart()
	s.poll().wantAge(270*time.Second, 15*time.Second)
}

func TestATopicsRecordIsWrittenOnceForEachChangeAndGoesWithIt(t *testing.T) {
	for _, whileDown := range []bool{false, true} {
		s := newScene(t)
		s.join()
		s.catchUp()
		s.Group("never-commits").Join(s.topic)
		var written, gone int
		count := func(v verdict) {
			for _, record := range v.report.Memory.Topics {
				switch {
				case record.Topic == "":
				case record.Gone:
					gone++
				default:
					written++
				}
			}
		}
		if s.run(time.Hour, func(int) { s.catchUp(); s.produce(10) }, count); written != 1 {
			t.Fatalf("%d records while the group kept up, want one for the steady rate", written)
		}
		if s.run(time.Hour, func(int) { s.produce(10) }, count); written != 2 {
			t.Fatalf("%d records while it stalled, want one", written-1)
		}
		if delete(s.Topics, "orders"); whileDown {
			s.Restart()
		}
		if s.run(5*time.Minute, nil, count); gone != 1 {
			t.Errorf("the record went %d times", gone)
		}
	}
}

func TestADamagedTopicRecordCostsOnlyASearch(t *testing.T) {
	c := newBacklogs(1, 2)
	c.behind("billing", c.topics[0], time.Hour)
	records := c.PollNow().Memory.Topics
	whole := records[slices.IndexFunc(records, func(r logs.Record) bool { return r.Topic != "" })]
	for length := range len(whole.Logs) {
		cut := whole
		cut.Logs = whole.Logs[:length]
		if c.Resume(health.Memory{Topics: []logs.Record{cut}}); c.wantAges(t, c.PollNow()) > 0 {
			t.Fatalf("no age with %d bytes of the record", length)
		}
	}
}

// TestAnAgeIsRightOrABoundWhateverTheBudget moves commits at random over bursty logs, with restarts.
func TestAnAgeIsRightOrABoundWhateverTheBudget(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := backlogs{Cluster: lagtest.New()}
		topic := c.Topic("orders", 4)
		topic.Retention.Time = logs.Some(6 * time.Hour)
		for range 2000 {
			topic.Produce(random.IntN(4), 1<<random.IntN(10))
			c.Advance(time.Duration(random.ExpFloat64() * float64(10*time.Second)))
		}
		for poll := range 60 {
			for i := range 5 {
				for partition, log := range topic.Partitions {
					group := c.Group(fmt.Sprint("group-", i))
					commit := group.Committed(topic, partition) + random.Int64N(int64(1+100*i))
					if poll == 0 || random.IntN(100) == 0 {
						commit = random.Int64N(log.End)
					}
					group.Commit(topic, partition, min(commit, log.End-100))
				}
			}
			if c.ProbeBudget = random.IntN(30); random.IntN(10) == 0 {
				c.Restart()
			}
			c.wantAges(t, c.Poll())
		}
		if c.ProbeBudget = 1000; c.wantAges(t, c.Poll()) > 0 {
			t.Fatalf("seed %d: ages are missing with budget to spare", seed)
		}
	}
}
