package health_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// answer is what one poll says of the group.
type answer struct {
	status health.Status
	cause  health.Cause
	onset  time.Time
}

func (a answer) String() string {
	return fmt.Sprintf("%s (%s) since %s", a.status, a.cause, a.onset.Format(time.TimeOnly))
}

func (a answer) agreesWith(other answer, within time.Duration) bool {
	return a.status == other.status && a.cause == other.cause && a.onset.Sub(other.onset).Abs() <= within
}

// calmPolls come between half an hour of keeping up and the fault.
const calmPolls = 12

// answersTo runs a fault for 40 minutes. Before the given polls it starts lagwatch again from what it had stored.
func answersTo(fault func(*pipeline), restarts []int, restart func(*lagtest.Cluster)) (answers []answer) {
	p := newPipeline(12, 4)
	p.run(30 * time.Minute)
	for poll := range calmPolls + int(40*time.Minute/p.Options.PollInterval) {
		if poll == calmPolls {
			fault(p)
		}
		if slices.Contains(restarts, poll) {
			restart(p.Cluster)
		}
		c := p.run(p.Options.PollInterval)
		a := answer{status: c.Status, cause: c.Cause()}
		if c.Diagnosis != nil {
			a.onset = c.Diagnosis.Since
		}
		answers = append(answers, a)
	}
	return answers
}

// The first restart of each run falls around the start of the fault, and the others anywhere in it.
func TestRestartsChangeNoStatusCauseOrOnset(t *testing.T) {
	ways := []struct {
		name    string
		restart func(*lagtest.Cluster)
		gap     int // polls that are not watched, or are forgotten
	}{{"stops", (*lagtest.Cluster).Restart, 1}, {"kills", (*lagtest.Cluster).Kill, 2}}
	for _, name := range slices.Sorted(maps.Keys(causeScripts)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fault := causeScripts[name].fault
			unbroken := answersTo(fault, nil, nil)
			for seed := range 24 {
				random, way := rand.New(rand.NewPCG(uint64(seed), 0)), ways[seed%len(ways)]
				restarts := []int{random.IntN(2 * calmPolls), random.IntN(80), random.IntN(160)}
				if difference := compare(answersTo(fault, restarts, way.restart), unbroken, restarts, way.gap); difference != "" {
					t.Errorf("with %s before the polls %v, %s", way.name, restarts, difference)
				}
			}
		})
	}
}

const (
	// onsetPolls is how many polls into a fault its onset has been recorded and stored.
	onsetPolls = 8
	// briefPolls is how long a commit may have stood without being stored. A restart adds that much to its gap.
	briefPolls = 2
)

// compare describes the first answer that the unbroken run did not give, apart from the gaps of so many polls that each restart left.
func compare(got, unbroken []answer, restarts []int, gap int) string {
	slack := gap * len(restarts)
	onsetSlack := time.Second
	for _, at := range restarts {
		if beganInTheGap := at >= calmPolls && at < calmPolls+onsetPolls; beganInTheGap {
			slack += briefPolls
			onsetSlack += time.Duration(gap) * lagtest.New().Options.PollInterval
		}
	}
	rewinds := unbroken[len(unbroken)-1].cause == health.RewindLoop
	for poll, a := range got {
		near := unbroken[max(0, poll-slack):min(len(unbroken), poll+slack+1)]
		changes := slices.ContainsFunc(near, func(other answer) bool { return other.status != near[0].status })
		// It takes three polls to believe an offset that went back while we were down, and no more to see who keeps up.
		justRestarted := slices.ContainsFunc(restarts, func(at int) bool { return poll >= at && poll < at+logs.GoneAfter })
		statusPending := a.status == health.Unknown && (changes || justRestarted && rewinds)
		causePending := a.cause == health.UnknownCause && changes && justRestarted
		if statusPending || causePending {
			continue
		}
		if !slices.ContainsFunc(near, func(other answer) bool { return a.agreesWith(other, onsetSlack) }) {
			return fmt.Sprintf("poll %d gives %v in place of %v", poll, a, unbroken[poll])
		}
	}
	return ""
}
