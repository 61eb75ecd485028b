//go:build long

package sim

import "testing"

func TestLongFirstMessageNamesTheCause(t *testing.T) { studyCauses(t, 200, 400) }

func TestLongMembersNeededClearsTheBacklog(t *testing.T) { studyScaling(t, 100) }
