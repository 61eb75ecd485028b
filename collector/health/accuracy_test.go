package health_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

const worlds = 210

// TestAgesMatchTheTruth compares ages with the truth. With -v it prints its figures.
func TestAgesMatchTheTruth(t *testing.T) {
	t.Parallel()
	s := simulation{misses: map[sampleKind]*errorsByMethod{}}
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
	t.Logf("%d groups; %d probes", 2*worlds*groupsPerKind, s.probes)
	t.Logf("on ordered, uncompacted logs, or where the offset was seen to arrive: %s of %d; %s without those taken for markers",
		s.promised, len(s.promised.seconds), s.promisedNotOnMarker)
	if s.promised.share() < 0.99 || s.promisedNotOnMarker.share() < 0.999 {
		t.Error("too many ages are wrong")
	}
}

type simulation struct {
	misses                        map[sampleKind]*errorsByMethod
	promised, promisedNotOnMarker ageErrors
	probes                        int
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
			c.noteMarkers(got)
			s.checkAge(w, c, got, second)
		}
	}
	s.probes += w.Probes
}

func (c *consumer) noteMarkers(got *health.Consumption) {
	for p := range got.Positions() {
		if c.restingAt[p.Partition] = logs.NoCommit; p.Place > p.Committed.Value {
			c.restingAt[p.Partition] = p.Committed.Value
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
		if s.promised.add(age, ofOffset); slices.Max(c.restingAt) == logs.NoCommit {
			s.promisedNotOnMarker.add(age, ofOffset)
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
