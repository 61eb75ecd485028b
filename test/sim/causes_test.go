package sim

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	onlyRow     = flag.String("sim.row", "", "the one row of the cause or scaling study to run")
	traceScenes = flag.Bool("sim.trace", false, "print every poll of the cause or scaling study")
)

type trueCause struct {
	name   string
	inject injector
	// needsPast says that its evidence is a change, so lagwatch must have run since before it.
	needsPast bool
}

// trueCauses is in the order of precedence.
var trueCauses = []trueCause{
	{"no_members", killMembers, false},
	{"topic_dropped", dropTopic, true},
	{"rebalance_loop", loopRebalances, false},
	{"unassigned", leaveUnassigned, false},
	{"rewind_loop", loopRewinds, false},
	{"open_transaction", hangTransaction, false},
	{"broker", impairBroker, false},
	{"all_stuck", haltAll, false},
	{"stuck_member", haltMember, false},
	{"stuck_partition", poisonPartitions, false},
	{"hot_partition", heatPartitions, false},
	{"slow_member", slowOneMember, false},
	{"producer_surge", surgeInput, true},
	{"fewer_members", evictMembers, true},
	{"consumer_slowdown", slowAllMembers, true},
	{"under_capacity", undersize, false},
	{"steady_delay", delayOnPurpose, false},
}

// overlaps are pairs of faults, with the cause that ranks first.
var overlaps = []struct {
	cause         string
	first, second injector
}{
	{"no_members", killMembers, hangTransaction},
	{"no_members", killMembers, surgeInput},
	{"topic_dropped", dropTopic, surgeInput},
	{"rebalance_loop", loopRebalances, hangTransaction},
	{"rebalance_loop", loopRebalances, poisonPartitions},
	{"rewind_loop", loopRewinds, surgeInput},
	{"open_transaction", hangTransaction, haltMember},
	{"open_transaction", hangTransaction, slowAllMembers},
	{"broker", haltBroker, poisonPartitions},
	{"broker", haltBroker, slowAllMembers},
	{"all_stuck", haltAll, surgeInput},
	{"stuck_member", haltMember, poisonBesideMember},
	{"stuck_member", haltMember, slowAllMembers},
	{"stuck_partition", poisonPartitions, heatPartitions},
	{"stuck_partition", poisonPartitions, surgeInput},
	{"stuck_partition", poisonPartitions, slowAllMembers},
	{"stuck_partition", poisonPartitions, undersize},
	{"hot_partition", heatPartitions, slowOneMember},
	{"hot_partition", heatPartitions, slowAllMembers},
	{"slow_member", slowOneMember, surgeInput},
}

// poisonBesideMember leaves so many members running that, with one more stuck, not all stand still.
func poisonBesideMember(s *scene, from time.Duration) bool {
	return poisonPartitions(s, from) && countOwners(filter(s.readers, s.receives)) > 4
}

// alone draws a fault of one cause. Some groups also have an ordinary rebalance, and lagwatch may restart or come late.
func (c trueCause) alone(seed uint64) (*scene, string) {
	s := drawScene(seed, func(s *scene) bool { return c.inject(s, s.onset) })
	if s.chance(0.3) {
		at := s.onset + s.between(-10*time.Minute, 10*time.Minute)
		s.note("rebalance at %s", clock(at))
		s.pause(at, s.between(tick, 45*time.Second), rebalancing)
	}
	switch draw := s.Float64(); {
	case c.needsPast:
	case draw < 0.1:
		at := s.onset + s.between(time.Minute, 15*time.Minute)
		s.outages = []span{{at, at + 30*time.Second}}
	case draw < 0.2:
		s.installed = (s.onset + s.between(0, 30*time.Minute)).Truncate(pollInterval)
	}
	return s, c.name
}

// overlapping draws two faults that begin within two minutes of each other, in either order.
func overlapping(seed uint64) (*scene, string) {
	pair := overlaps[seed%uint64(len(overlaps))]
	return drawScene(seed, func(s *scene) bool {
		return pair.second(s, s.onset) && pair.first(s, s.onset+s.between(-2*time.Minute, 2*time.Minute))
	}), pair.cause
}

const (
	unknownCause = "unknown"
	noMessage    = "silent"
)

// firstCause returns the cause in the first message, or noMessage if none comes in three hours.
func (s *scene) firstCause(t *testing.T) (cause, summary string) {
	cause = noMessage
	s.watch(t, func(_ *daemon, heard notices) bool {
		told := heard.about(s.subscription).where(func(n notice) bool { return n.firing && n.pages() })
		if len(told) > 0 {
			cause, summary = told[0].cause, fmt.Sprintf("%s: %s", told[0], told[0].summary)
		}
		return len(told) == 0 && s.now < s.onset+3*time.Hour
	})
	if cause == "" {
		cause = unknownCause
	}
	return cause, summary
}

// causeRow counts what the first messages said of one class of faults.
type causeRow struct {
	name         string
	draw         func(seed uint64) (*scene, string)
	count        int
	said         map[string]int
	right, wrong int
}

// So few faults cannot show a rate for each cause, so they are judged together.
func TestFirstMessageNamesTheCause(t *testing.T) {
	all := causeRow{name: "all"}
	for _, row := range studyCauses(t, 6, len(overlaps)) {
		all.count, all.right, all.wrong = all.count+row.count, all.right+row.right, all.wrong+row.wrong
	}
	all.check(t)
}

func studyCauses(t *testing.T, each, pairs int) (rows []*causeRow) {
	for _, c := range trueCauses {
		rows = append(rows, &causeRow{name: c.name, draw: c.alone, count: each})
	}
	rows = append(rows, &causeRow{name: "two at once", draw: overlapping, count: pairs})
	rows = filter(rows, func(r *causeRow) bool { return strings.HasPrefix(r.name, *onlyRow) })
	for _, row := range rows {
		if *worlds > 0 {
			row.count = *worlds
		}
		row.run(t)
	}
	t.Logf("The cause in the first message, from seed %d\n%s", *firstSeed, confusionTable(rows))
	return rows
}

func (row *causeRow) check(t *testing.T) {
	if 100*row.right < 95*row.count || 100*row.wrong >= row.count {
		t.Errorf("%s: %d right and %d wrong of %d, want 95%% right and under 1%% wrong", row.name, row.right, row.wrong, row.count)
	}
}

func (row *causeRow) run(t *testing.T) {
	row.said = map[string]int{}
	for i := range uint64(row.count) {
		s, truth := row.draw(*firstSeed + i)
		shape := s.String()
		said, summary := s.firstCause(t)
		row.said[said]++
		if said == truth {
			row.right++
			continue
		}
		if said != unknownCause && said != noMessage {
			row.wrong++
		}
		t.Logf("-sim.row %q -sim.seed %d: %s, not %s\n%s\n%s", row.name, s.seed, said, truth, shape, summary)
	}
}

// confusionTable has a row for each true cause, and a numbered column for each cause heard.
func confusionTable(rows []*causeRow) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 1, ' ', tabwriter.AlignRight)
	for i := range trueCauses {
		fmt.Fprintf(w, "\t%d", i+1)
	}
	fmt.Fprintln(w, "\tunknown\tsilent\tright\twrong\t")
	for _, row := range rows {
		fmt.Fprint(w, row.name)
		if i := slices.IndexFunc(trueCauses, func(c trueCause) bool { return c.name == row.name }); i >= 0 {
			fmt.Fprintf(w, " %2d", i+1)
		}
		for _, c := range trueCauses {
			fmt.Fprintf(w, "\t%d", row.said[c.name])
		}
		fmt.Fprintf(w, "\t%d\t%d\t%.1f%%\t%.1f%%\t\n", row.said[unknownCause], row.said[noMessage], percent(row.right, row.count), percent(row.wrong, row.count))
	}
	w.Flush()
	return b.String()
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(whole) }
