//go:build long

package sim

import "testing"

func TestLongFirstMessageNamesTheCause(t *testing.T) {
	for _, row := range studyCauses(t, 400, 800) {
		row.check(t)
	}
}

func TestLongMembersNeededClearsTheBacklog(t *testing.T) { studyScaling(t, 200) }

func TestLongStatementsAreTrue(t *testing.T) { studyStatements(t, 200) }

func TestLongMembersNeededStopsAtABottleneck(t *testing.T) { studyBottlenecks(t, 200) }

func TestLongTogetherIsRareByChance(t *testing.T) {
	studyTogether(t, 10_000, []faultRate{{"outage", 10, true}, {"sparse", 30, false}, {"busy", 200, false}, {"dense", 2000, false}})
}

func TestLongAReplayGivesTheMessagesThatWereSent(t *testing.T) { studyReplays(t, 20) }
