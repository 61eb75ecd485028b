package lag_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

const worlds = 210

// TestSimulation compares reports with the truth. With -v it prints its figures.
func TestSimulation(t *testing.T) {
	t.Parallel()
	s := simulation{t: t, misses: map[sampleKind]*errorsByMethod{}}
	for seed := range uint64(worlds) {
		s.run(seed)
	}

	var table strings.Builder
	out := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "\nlog\tarrival\tsamples\tlagwatch\tlag / rate\tstraight line")
	for _, kind := range slices.SortedFunc(maps.Keys(s.misses), func(a, b sampleKind) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		e := s.misses[kind]
		fmt.Fprintf(out, "%s\t%s\t%d\t%s\t%s\t%s\n", kind.traffic, kind.arrival, len(e.ours.seconds), e.ours, e.byRate, e.byLine)
	}
	_ = out.Flush()
	t.Logf("share of ages within one poll or 1%%, and the 99th percentile of the error:%s", &table)
	t.Logf("%d healthy and %d failing groups; %d healthy verdicts; %d losses; %d probes", worlds*groupsPerKind, worlds*groupsPerKind, s.healthyVerdicts, s.losses, s.probes)
	t.Logf("%d last records were taken for markers and deleted with no warning", s.takenForMarkers)
	t.Logf("on ordered, uncompacted logs, or where the offset was seen to arrive: %s of %d; %s without those taken for markers",
		s.promised, len(s.promised.seconds), s.promisedNotResting)
	if s.promised.share() < 0.99 || s.promisedNotResting.share() < 0.999 {
		t.Error("too many ages are wrong")
	}
	if s.losses < 500 {
		t.Errorf("only %d losses happened, too few to judge the forecast", s.losses)
	}
}

type simulation struct {
	t                                                *testing.T
	misses                                           map[sampleKind]*errorsByMethod
	promised, promisedNotResting                     ageErrors
	healthyVerdicts, losses, takenForMarkers, probes int
}

const seen, notSeen = "seen", "not seen"

type sampleKind struct {
	traffic traffic
	arrival string
}

type errorsByMethod struct{ ours, byRate, byLine ageErrors }

type ageErrors struct {
	seconds []float64
	within  int
}

func (e *ageErrors) add(got, truth float64) {
	miss := math.Abs(got - truth)
	if e.seconds = append(e.seconds, miss); miss <= max(15, truth/100) {
		e.within++
	}
}

func (e ageErrors) share() float64 { return float64(e.within) / float64(len(e.seconds)) }

func (e ageErrors) String() string {
	slices.Sort(e.seconds)
	return fmt.Sprintf("%.2f%%, %.0fs", 100*e.share(), e.seconds[len(e.seconds)*99/100])
}

func (s *simulation) run(seed uint64) {
	w := newWorld(seed)
	w.PollNow()
	for second := 1; second <= w.length; second++ {
		w.tick(second)
		for _, c := range w.consumers {
			s.checkForecast(seed, w, c, second)
		}
		if second%15 != 0 {
			continue
		}
		if w.random.IntN(w.length/15) < 2 {
			w.Restart()
			w.watchedSince = second
		}
		report := w.PollNow()
		for _, c := range w.consumers {
			got := report.Group(c.Name).Topic(w.topic.Name)
			c.noteResting(got)
			s.checkAge(w, c, got, second)
			s.checkHealthy(seed, w, c, got, second)
			if atRisk := got.Is(health.AtRisk); atRisk.Known {
				c.warned = atRisk.Value
			}
		}
	}
	s.probes += w.Probes
}

func (c *consumer) noteResting(got *health.Consumption) {
	for p := range got.Positions() {
		if c.restingAt[p.Partition] = lag.NoCommit; p.Resting {
			c.restingAt[p.Partition] = p.Committed.Value
		}
	}
}

// checkForecast wants a warning standing, not merely once given, whenever a loss begins.
func (s *simulation) checkForecast(seed uint64, w *world, c *consumer, second int) {
	var lost int64
	lostMarker := false
	for partition, log := range w.topic.Partitions {
		// The one blind spot: a last record cannot be told from a transaction marker.
		place := c.done[partition]
		if place < log.Start && c.restingAt[partition] == place {
			place, lostMarker = place+1, true
		}
		lost += max(0, log.Start-place)
	}
	if lostMarker && !c.lostMarker && !c.warned {
		s.takenForMarkers++
	}
	if lost > 0 && !c.losing {
		if s.losses++; !c.warned {
			s.t.Errorf("seed %d, %s, %s, failure %d: the loss at %ds was not forecast", seed, w.traffic, c.Name, c.failure, second)
		}
	}
	c.losing, c.lostMarker = lost > 0, lostMarker
}

func (s *simulation) checkHealthy(seed uint64, w *world, c *consumer, got *health.Consumption, second int) {
	if rhythmSeen := c.commits >= 5 || time.Duration(w.period)*time.Second < w.Options.StallWindow; c.failure != healthy || !rhythmSeen {
		return
	}
	s.healthyVerdicts++
	for _, alarm := range []lag.Condition{health.Stalled, health.Stopped, health.AtRisk, health.LosingData, lag.Lagging} {
		if got.Is(alarm).Value {
			s.t.Errorf("seed %d, %s, %s, commits every %ds: %s at %ds: %s", seed, w.traffic, c.Name, w.period, alarm, second, got.EvidenceOf(alarm))
		}
	}
}

// checkAge scores only the polls at which the group has a backlog. An absent age is a miss.
func (s *simulation) checkAge(w *world, c *consumer, got *health.Consumption, second int) {
	ofOffset, ofRecord := w.trueAges(c, second)
	if ofOffset < 0 {
		return
	}
	age, kind := math.Inf(1), sampleKind{w.traffic, notSeen}
	if whole := got.Age.Whole(); whole.Known {
		age = whole.Value.Seconds()
	}
	sawIt := ofOffset < float64(second-w.watchedSince)
	if sawIt || w.traffic != outOfOrder && w.traffic != compacted {
		if s.promised.add(age, ofOffset); slices.Max(c.restingAt) == lag.NoCommit {
			s.promisedNotResting.add(age, ofOffset)
		}
	}
	if sawIt {
		kind.arrival = seen
	}
	if s.misses[kind] == nil {
		s.misses[kind] = &errorsByMethod{}
	}
	s.misses[kind].ours.add(age, ofRecord)
	s.misses[kind].byRate.add(w.ageByRate(c, second), ofRecord)
	s.misses[kind].byLine.add(w.ageByLine(c), ofRecord)
}
