package verdicts

import (
	"errors"
	"math"
	"strconv"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

// pipeline is billing on orders. Change its speeds between polls.
type pipeline struct {
	orders  *lagtest.Topic
	billing *lagtest.Group

	input, speed int64 // records a minute on each partition
	frozen       bool  // Kafka takes no record and no commit
}

// pipeline starts a group that keeps up with 60 records a second, and watches it for a while.
func (w *world) pipeline(partitions int) *pipeline {
	p := &pipeline{orders: w.Topic("orders", partitions), input: 3600 / int64(partitions)}
	p.billing, p.speed = w.Group("billing").Join(p.orders).CatchUp(p.orders), p.input
	// While Kafka is frozen, the producers keep their records and the consumers work through what they have fetched.
	var polls int64
	w.eachPoll(func() {
		if polls++; p.frozen {
			return
		}
		for partition := range partitions {
			p.orders.Produce(partition, polls*w.perPoll(p.input))
			read(p.billing, p.orders, partition, polls*w.perPoll(p.speed))
		}
		polls = 0
	})
	w.run(longEnough)
	return p
}

// trouble is a fault of a pipeline, with what lagwatch should say once it has lasted.
type trouble struct {
	begin         func(*pipeline)
	status, cause string
}

func readingFalls(to int64) trouble {
	return trouble{func(p *pipeline) { p.speed = p.speed * to / 100 }, "falling_behind", "consumer_slowdown"}
}

func inputRises(times int64) trouble {
	return trouble{func(p *pipeline) { p.input *= times }, "falling_behind", "producer_surge"}
}

func groupStops() trouble {
	return trouble{func(p *pipeline) { p.speed = 0; p.billing.Leave() }, "stopped", "no_members"}
}

func groupHangs() trouble {
	return trouble{func(p *pipeline) { p.speed = 0 }, "stalled", "stuck_member"}
}

// expectSameAnswers polls for a trend window. Each poll must say what was said before, and give the true wait.
func (w *world) expectSameAnswers(p *pipeline, before finding) {
	w.t.Helper()
	for end := time.Now().Add(trendWindow); time.Now().Before(end); {
		w.poll()
		now := w.finding("billing", "orders")
		if now.status != before.status || now.cause != before.cause {
			w.fatalf("billing is %s (%s), and was %s (%s)", now.status, now.cause, before.status, before.cause)
		}
		if (now.onset.Sub(before.onset)).Abs() > time.Second {
			w.fatalf("the onset is %s, and was %s", now.onset.UTC().Format(time.TimeOnly), before.onset.UTC().Format(time.TimeOnly))
		}
		w.expectTrueWait(p)
		w.expectTrueInput(p)
		if p.speed == 0 {
			continue // Rates are no part of the evidence for a group that stands still.
		}
		w.expectRate("the input in the evidence", now.written, before.written)
		w.expectRate("the reading in the evidence", now.read, before.read)
		w.expectRate("the earlier rate in the evidence", now.compared, before.compared)
		// The consume rate is a moving average, which may still have been on its way to the true speed.
		if onItsWay := math.Abs(before.consumeRate-before.read) > before.read/10; now.consumeRate > 0 && !onItsWay {
			w.expectRate("the consume rate", now.consumeRate, before.consumeRate)
		}
	}
}

func (w *world) expectTrueWait(p *pipeline) {
	w.t.Helper()
	if got, want := w.finding("billing", "orders").wait, w.waited(p.billing, p.orders, 0); (got - want).Abs() > max(time.Minute, want/10) {
		w.fatalf("billing is said to be %s late, and is %s late", got, want)
	}
}

// expectTrueInput accepts a rate that is absent, as it is until two polls have been compared.
func (w *world) expectTrueInput(p *pipeline) {
	w.t.Helper()
	if got := w.finding("billing", "orders").produceRate; got > 0 {
		w.expectRate("the produce rate", got, float64(p.input)*float64(len(p.orders.Partitions))/60)
	}
}

func (w *world) expectRate(what string, got, want float64) {
	w.t.Helper()
	if math.Abs(got-want) > want/10 {
		w.fatalf("%s is %.1f/s, want %.1f/s", what, got, want)
	}
}

// expectTrouble checks the last poll against the truth, and returns its finding.
func (w *world) expectTrouble(fault trouble, began time.Time) finding {
	w.t.Helper()
	f := w.finding("billing", "orders")
	if f.status != fault.status || f.cause != fault.cause {
		w.fatalf("billing is %s (%s), want %s (%s)", f.status, f.cause, fault.status, fault.cause)
	}
	if f.onset.Sub(began).Abs() > 2*time.Minute {
		w.fatalf("the onset is %s, want about %s", f.onset.UTC().Format(time.TimeOnly), began.UTC().Format(time.TimeOnly))
	}
	return f
}

func TestRestartChangesNoAnswerAboutALateGroup(t *testing.T) {
	type variant struct {
		fault           trouble
		partitions      int
		after, downtime time.Duration
	}
	forEach(t, map[string]variant{
		"reading falls to a twentieth":          {readingFalls(5), 1, 12 * time.Minute, 0},
		"reading falls by half":                 {readingFalls(50), 3, 30 * time.Minute, 30 * time.Second},
		"reading falls, with five minutes down": {readingFalls(20), 6, time.Hour, 5 * time.Minute},
		"input triples":                         {inputRises(3), 3, 40 * time.Minute, 0},
		"the group stops":                       {groupStops(), 3, 12 * time.Minute, 0},
		"the group stops, with an hour down":    {groupStops(), 1, 12 * time.Minute, time.Hour},
		"the group hangs":                       {groupHangs(), 3, 20 * time.Minute, 30 * time.Second},
	}, func(w *world, v variant) {
		p := w.pipeline(v.partitions)
		v.fault.begin(p)
		began := time.Now()
		w.run(v.after)
		before := w.expectTrouble(v.fault, began)

		w.unwatched(v.downtime)
		w.expectSameAnswers(p, before)
		w.expectNoResolve()
	})
}

func TestOnsetOutlivesARestartBeforeTheGroupIsLate(t *testing.T) {
	type variant struct {
		fault                   trouble
		after, downtime, lateBy time.Duration
	}
	forEach(t, map[string]variant{
		"reading falls by half":    {readingFalls(50), 11 * time.Minute, 0, 25 * time.Minute},
		"reading falls to a fifth": {readingFalls(20), 5 * time.Minute, 2 * time.Minute, 20 * time.Minute},
		"input triples":            {inputRises(3), 11 * time.Minute, 30 * time.Second, 30 * time.Minute},
		"the group stops":          {groupStops(), 7 * time.Minute, 0, 12 * time.Minute},
	}, func(w *world, v variant) {
		p := w.pipeline(3)
		v.fault.begin(p)
		began := time.Now()
		w.run(v.after)
		w.unwatched(v.downtime)
		w.run(time.Until(began.Add(v.lateBy)))
		w.expectTrouble(v.fault, began)
		w.expectTrueWait(p)
	})
}

// A search by timestamp dates the oldest record after a restart. Without one, only the state file can.
func TestStoppedGroupIsAsLateAfterARestartThoughNoSearchIsAnswered(t *testing.T) {
	type variant struct{ after, downtime time.Duration }
	forEach(t, map[string]variant{
		"after 12 minutes":        {12 * time.Minute, 0},
		"after an hour":           {time.Hour, 30 * time.Second},
		"with seven minutes down": {12 * time.Minute, 7 * time.Minute},
	}, func(w *world, v variant) {
		w.ProbeBudget = 0
		p, fault := w.pipeline(3), groupStops()
		fault.begin(p)
		began := time.Now()
		w.run(v.after)
		before := w.expectTrouble(fault, began)

		w.unwatched(v.downtime)
		w.expectSameAnswers(p, before)
	})
}

func TestMessageGivesTheWholeWaitOfAGroupThatStoppedBeforeARestart(t *testing.T) {
	forEach(t, map[string]int{"with searches by timestamp": 1000, "with none": 0}, func(w *world, probes int) {
		w.ProbeBudget = probes
		p := w.pipeline(3)
		groupStops().begin(p)
		w.run(5 * time.Minute)
		w.unwatched(7 * time.Minute)
		w.poll()
		w.expectTrueWait(p)

		told := w.await("ConsumerStopped", allowance)
		late := w.waited(p.billing, p.orders, 0)
		seconds, err := strconv.ParseFloat(told.Annotations["lag_seconds"], 64)
		w.must(err)
		if math.Abs(seconds-late.Seconds()) > time.Minute.Seconds() {
			w.fatalf("billing is %s late, and the message has %.0f s: %s", late, seconds, told)
		}
	})
}

// freeze is a time in which lagwatch, or Kafka, does nothing.
type freeze struct {
	lasts time.Duration
	kafka bool
	// pollFirst says that a poll gets through before the clients have sent what they kept.
	pollFirst bool
}

func freezes() map[string]freeze {
	return map[string]freeze{
		"lagwatch, for 45 s":                {lasts: 45 * time.Second},
		"lagwatch, for three minutes":       {lasts: 3 * time.Minute},
		"Kafka, for 45 s":                   {lasts: 45 * time.Second, kafka: true},
		"Kafka, for 90 s":                   {lasts: 90 * time.Second, kafka: true},
		"Kafka, for 45 s, and then a burst": {lasts: 45 * time.Second, kafka: true, pollFirst: true},
	}
}

func (w *world) freeze(p *pipeline, f freeze) {
	if !f.kafka {
		w.skipPolls(f.lasts)
		return
	}
	p.frozen, w.Down = true, errors.New("request timed out")
	w.run(f.lasts)
	w.Down = nil
	if f.pollFirst {
		w.poll()
	}
	p.frozen = false
}

func TestFreezeChangesNoAnswerAboutALateGroup(t *testing.T) {
	forEach(t, freezes(), func(w *world, f freeze) {
		p, fault := w.pipeline(3), readingFalls(50)
		fault.begin(p)
		began := time.Now()
		w.run(30 * time.Minute)
		before := w.expectTrouble(fault, began)

		w.freeze(p, f)
		w.expectSameAnswers(p, before)
	})
}

func TestFreezeSoonAfterTheOnsetIsNoSurge(t *testing.T) {
	forEach(t, freezes(), func(w *world, f freeze) {
		p, fault := w.pipeline(3), readingFalls(5)
		fault.begin(p)
		began := time.Now()
		w.run(3 * time.Minute)

		w.freeze(p, f)
		w.poll()
		w.runUntil("a cause", 15*time.Minute, func() bool {
			w.expectTrueInput(p)
			return w.finding("billing", "orders").cause != ""
		})
		first := w.finding("billing", "orders")
		w.expectRate("the input in the evidence", first.written, 60)
		w.expectRate("the earlier rate in the evidence", first.compared, 60)
		w.expectRate("the reading in the evidence", first.read, 3)
		w.expectTrouble(fault, began)
	})
}

func TestFreezeDoesNotChangeTheRatesOfAHealthyGroup(t *testing.T) {
	forEach(t, freezes(), func(w *world, f freeze) {
		p := w.pipeline(3)
		before := w.finding("billing", "orders")
		w.freeze(p, f)
		w.expectSameAnswers(p, before)
		w.expectQuiet()
	})
}
