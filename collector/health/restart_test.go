package health_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"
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

// answersTo runs a fault for 40 minutes. Before the given polls it starts lagwatch again from what it had stored.
func answersTo(fault func(*pipeline), restarts []int) (answers []answer) {
	p := newPipeline(12, 4)
	p.run(30 * time.Minute)
	fault(p)
	for poll := range int(40 * time.Minute / p.Options.PollInterval) {
		if slices.Contains(restarts, poll) {
			p.Restart()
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

// A stop writes nothing that the last poll did not, so this is a kill as much as a clean stop.
// Each restart leaves one poll interval unwatched, and so may put a change off by that much.
func TestRestartsChangeNoStatusCauseOrOnset(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(causeScripts)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fault := causeScripts[name].fault
			unbroken := answersTo(fault, nil)
			for seed := range uint64(10) {
				const settled = 8 // This many polls into a fault, its onset has been stored.
				random := rand.New(rand.NewPCG(seed, 0))
				restarts := []int{settled + random.IntN(40), settled + random.IntN(80), settled + random.IntN(150)}
				if difference := compare(answersTo(fault, restarts), unbroken, restarts); difference != "" {
					t.Errorf("with restarts before the polls %v, %s", restarts, difference)
				}
			}
		})
	}
}

// compare describes the first answer that the unbroken run did not give within one poll for each restart.
func compare(got, unbroken []answer, restarts []int) string {
	slack := len(restarts)
	rewinds := unbroken[len(unbroken)-1].cause == health.RewindLoop
	for poll, a := range got {
		near := unbroken[max(0, poll-slack):min(len(unbroken), poll+slack+1)]
		changes := slices.ContainsFunc(near, func(other answer) bool { return other.status != near[0].status })
		// An offset that went back while we were down takes three polls to be believed.
		confirming := slices.ContainsFunc(restarts, func(at int) bool { return poll >= at && poll < at+logs.GoneAfter })
		if a.status == health.Unknown && (changes || confirming && rewinds) {
			continue // The gap has yet to be made up for.
		}
		if !slices.ContainsFunc(near, func(other answer) bool { return a.agreesWith(other, time.Second) }) {
			return fmt.Sprintf("poll %d gives %v in place of %v", poll, a, unbroken[poll])
		}
	}
	return ""
}
