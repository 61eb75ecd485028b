// Package sim scores what a webhook hears from lagwatch against a model of
// Kafka's brokers and clients. The truth comes from the model alone, and only
// lagwatch_test.go and replay_test.go import the product.
//
//	go test ./test/sim -v                                           a few worlds
//	go test ./test/sim -v -tags long -run TestLong -sim.seed 5000   2,000 healthy and 2,000 failing groups
//	go test ./test/sim -v -run Verdicts -sim.replay 7/app31       one group, poll by poll
//	go test ./test/sim -run Verdicts -sim.messages /tmp/heard.txt   every message, for diff
package sim

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("sim.seed", 1, "the first world's seed; the others count up from it")
	worlds    = flag.Int("sim.worlds", 0, "how many worlds to run, in place of the test's own number")
	listAside = flag.Bool("sim.aside", false, "also list the entries that are not misses")
	mayRead   = flag.Bool("sim.read", false, "grant lagwatch Read on every topic")
	replayed  = flag.String("sim.replay", "", "the seed/group to trace, in place of the run")
	messages  = flag.String("sim.messages", "", "a file to write every message to, for comparing two versions with diff")
)

func TestVerdictsMatchTheModel(t *testing.T) {
	if *replayed != "" {
		replayGroup(t)
		return
	}
	simulate(t, 3)
}

// limits keep the misses from growing. The aim is none; docs/testing.md says which classes fall short, and why.
var limits = []struct {
	misses, of *column
	share      float64
}{
	{toldAfterCycles, healthyGroups, 0.006}, {toldNoWait, healthyGroups, 0.02}, {toldCritical, healthyGroups, 0.002},
	{toldLate, faultsDue, 0.02}, {neverTold, faultsDue, 0.01}, {resolvedEarly, faultsDue, 0.004},
	{lossUnwarned, lossesSeen, 0.02}, {okWhileOpen, alertedGroups, 0},
}

func simulate(t *testing.T, count int) {
	if *worlds > 0 {
		count = *worlds
	}
	ordinary, misleading, lines := make([]*sheet, count), make([]*sheet, count), make([][]string, count)
	statements := make([]*audit, count)
	t.Run("seed", func(t *testing.T) {
		for i := range count {
			seed := *firstSeed + uint64(i)
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				var heard notices
				statements[i] = newAudit()
				watch := func(draw func(seed uint64) *world) *sheet {
					w := draw(seed)
					w.keepsLedger = true
					out := run(t, w, nil)
					statements[i].checkWorld(w, out.heard, draw)
					checkModel(t, w)
					heard = append(heard, out.heard...)
					return score(w, out)
				}
				ordinary[i] = watch(newWorld)
				misleading[i] = watch(newMisleadingWorld)
				lines[i] = messageLines(seed, heard)
			})
		}
	})
	if *messages != "" {
		writeMessages(t, *messages, lines)
	}
	// Each kind of world has to meet the limits alone, so that neither dilutes the other's misses.
	checkSheets(t, fmt.Sprintf("%d healthy and %d failing groups", count*healthyPerWorld, count*failingPerWorld), ordinary)
	checkSheets(t, fmt.Sprintf("%d groups with repeated outages and %d pairs of like names", count*relapsingPerWorld, count*len(lookalikes)), misleading)
	t.Run("statements", func(t *testing.T) { sumAudits(statements).report(t, falseInWorlds) })
}

// checkSheets prints the sum of the sheets, and fails if it is over a limit.
func checkSheets(t *testing.T, title string, sheets []*sheet) {
	all := newSheet()
	for _, s := range sheets {
		if s != nil {
			all.merge(s)
		}
	}
	if *listAside {
		t.Log("not misses:\n" + strings.Join(all.list(aside), "\n"))
	}
	t.Log("misses:\n" + strings.Join(all.list(miss), "\n"))
	for _, limit := range limits {
		if got, of := all.sum(limit.misses), all.sum(limit.of); got > int(math.Ceil(limit.share*float64(of))) {
			t.Errorf("%s: %s: %d of %d, which is over %.1f%%", title, limit.misses.title, got, of, 100*limit.share)
		}
	}
	t.Logf("%s from seed %d\n%s", title, *firstSeed, all)
}

// checkModel fails if a group that the model calls healthy is not.
func checkModel(t *testing.T, w *world) {
	for _, g := range w.groups {
		for _, s := range g.subscriptions {
			if len(g.faults) == 0 && len(s.losses) > 0 {
				t.Errorf("the model is wrong: healthy %s (%s) lost records of %s at %s", g.app, g, s.topic, clock(s.losses[0].deleted))
			}
		}
	}
}

func replayGroup(t *testing.T) {
	number, app, _ := strings.Cut(*replayed, "/")
	seed, err := strconv.ParseUint(number, 10, 64)
	isTraced := func(g *group) bool { return g.app == app }
	w := newWorld(seed)
	if !slices.ContainsFunc(w.groups, isTraced) {
		w = newMisleadingWorld(seed)
	}
	i := slices.IndexFunc(w.groups, isTraced)
	if err != nil || i < 0 {
		t.Fatalf("-sim.replay is %q, want a seed and a group such as 7/app31", *replayed)
	}
	g := w.groups[i]
	fmt.Printf("%s: %s\nfaults: %v\nlagwatch: from %s, down %v\n", g.app, g, g.faults, clock(w.installed), w.outages)
	for _, s := range g.subscriptions {
		fmt.Println(s.topic)
	}
	fmt.Println("time topic members partition:start/commit/end[last stable](true wait)... | status | allowance | evidence")
	sheet := score(w, run(t, w, g))
	for _, entry := range slices.Concat(sheet.list(miss), sheet.list(aside)) {
		if strings.Contains(entry, " "+*replayed+":") {
			fmt.Println(entry)
		}
	}
}
