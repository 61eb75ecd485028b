package health_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

const day = 24 * time.Hour

// scene is one group on a topic of one partition.
type scene struct {
	*lagtest.Cluster
	t      *testing.T
	topic  *lagtest.Topic
	log    *lagtest.Partition
	group  *lagtest.Group
	events []health.Event
}

func newScene(t *testing.T) *scene {
	cluster := lagtest.New()
	topic := cluster.Topic("orders", 1)
	return &scene{Cluster: cluster, t: t, topic: topic, log: topic.Partitions[0], group: cluster.Group("billing")}
}

func (s *scene) produce(records int64) { s.topic.Produce(0, records) }
func (s *scene) commit(offset int64)   { s.group.Commit(s.topic, 0, offset) }
func (s *scene) consume(records int64) {
	s.commit(min(s.log.End, s.group.Committed(s.topic, 0)+records))
}
func (s *scene) catchUp() { s.group.CatchUp(s.topic) }
func (s *scene) join()    { s.group.Join(s.topic) }

// fill writes so many records a second for a while, unwatched.
func (s *scene) fill(d time.Duration, perSecond int64) {
	for range int(d.Seconds()) {
		s.produce(perSecond)
		s.Advance(time.Second)
	}
}

func (s *scene) take(report *health.Report) verdict {
	s.events = append(s.events, report.Events...)
	v := verdict{t: s.t, report: report}
	if group := report.Group(s.group.Name); group != nil {
		v.Consumption = group.Topic(s.topic.Name)
	}
	return v
}

func (s *scene) pollNow() verdict { return s.take(s.PollNow()) }
func (s *scene) poll() verdict    { return s.take(s.Poll()) }

// run polls for a while, calls work every second, and shows each poll to check. Either may be nil.
func (s *scene) run(d time.Duration, work func(second int), check func(verdict)) (last verdict) {
	for second := 1; second <= int(d.Seconds()); second++ {
		s.Advance(time.Second)
		if work != nil {
			work(second)
		}
		if time.Duration(second)*time.Second%s.Options.PollInterval != 0 {
			continue
		}
		if last = s.pollNow(); check != nil {
			check(last)
		}
	}
	return last
}

func (s *scene) idle(d time.Duration) verdict { return s.run(d, nil, nil) }

// verdict is what one report says of the scene's group.
type verdict struct {
	*health.Consumption
	t      *testing.T
	report *health.Report
}

func (v verdict) wantStatus(want health.Status) verdict {
	v.t.Helper()
	if v.Status != want {
		v.t.Fatalf("at %s the status is %s, want %s: %s", v.report.Time.Format(time.TimeOnly), v.Status, want, wording.Evidence(v.Consumption))
	}
	return v
}

func (v verdict) wantEvidence(part string) verdict {
	v.t.Helper()
	if !strings.Contains(wording.Evidence(v.Consumption), part) {
		v.t.Fatalf("the evidence %q lacks %q", wording.Evidence(v.Consumption), part)
	}
	return v
}

func (v verdict) wantAge(want, within time.Duration) verdict {
	v.t.Helper()
	wantNear(v.t, "age", v.Age.Whole(), want, within)
	return v
}

func (v verdict) wantCounts(lagged, lost, backlog int64) verdict {
	v.t.Helper()
	got := [3]logs.Maybe[int64]{v.Lag.Whole(), v.Lost.Whole(), v.Backlog.Whole()}
	if want := [3]logs.Maybe[int64]{logs.Some(lagged), logs.Some(lost), logs.Some(backlog)}; got != want {
		v.t.Fatalf("lag, lost and backlog are %v, want %v", got, want)
	}
	return v
}

func (v verdict) want(condition health.Status, want logs.Maybe[bool]) verdict {
	v.t.Helper()
	if got := v.Is(condition); got != want {
		v.t.Fatalf("at %s, %s is %+v, want %+v: %s", v.report.Time.Format(time.TimeOnly), condition, got, want, wording.Evidence(v.Consumption))
	}
	return v
}

func yes() logs.Maybe[bool]       { return logs.Some(true) }
func no() logs.Maybe[bool]        { return logs.Some(false) }
func undecided() logs.Maybe[bool] { return logs.Maybe[bool]{} }

func wantNear[T logs.Number](t *testing.T, what string, got logs.Maybe[T], want, within T) {
	t.Helper()
	if !got.Known || math.Abs(float64(got.Value-want)) > float64(within) {
		t.Fatalf("%s is %+v, want %v within %v", what, got, want, within)
	}
}
