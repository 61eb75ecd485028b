package view

import (
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// These pick the sentences about what could be keeping a group quiet, so that the page and explain say the same.

// Dormancy says that the group is dormant, and why. It is "" for one that is not.
func (g Group) Dormancy() string {
	if !g.DormantReason.Known {
		return ""
	}
	return text.Sentences(wording.Dormant(g.Replaced || g.LeftBehind), g.DormantReason.Value)
}

// Guesses gives an unsure tail and the allowance, leaving out what Evidence already says.
// Nothing is judged on an abandoned topic, and a daemon of an earlier release gives no reasons, so those have none.
func (c Consumption) Guesses() (guesses []string) {
	if c.AllowanceReason == "" || c.Status == health.Abandoned {
		return nil
	}
	if c.UnsureTailReason.Known && c.UnsureTailReason.Value != c.Evidence {
		guesses = append(guesses, c.UnsureTailReason.Value)
	}
	return append(guesses, c.AllowanceReason)
}
