//go:build long

package sim

import "testing"

func TestLongFirstMessageNamesTheCause(t *testing.T) {
	for _, row := range studyCauses(t, 400, 800) {
		row.check(t)
	}
}

func TestLongMembersNeededClearsTheBacklog(t *testing.T) { studyScaling(t, 200) }
