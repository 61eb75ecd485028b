package route

import (
	"fmt"
	"time"

	"lagwatch/alert"
	"lagwatch/internal/text"
)

const (
	// A timeline names at most maxNamedReceivers in namingPeriod. The receipts have them all.
	maxNamedReceivers = 8
	namingPeriod      = time.Minute
)

// timelineLines keeps one copy of each line, which the incidents of a message share.
type timelineLines map[string]string

// inWords names the message that settles a debt.
func (d *debt) inWords() string {
	switch d.news {
	case alert.FiringNews:
		return "the message that " + d.stage.Name + " is firing"
	case alert.ReminderNews:
		return "a reminder that " + d.stage.Name + " is firing"
	case alert.ResolveNews:
		return "the message that " + d.stage.Name + " has ended"
	}
	return "a summary of missed alerts, which counts " + d.stage.Name
}

func (lines timelineLines) logAccepted(i *alert.Incident, receipt *alert.Receipt, d *debt, now time.Time) {
	lines.log(i, alert.NotifiedEntry, fmt.Sprintf("%s accepted %s.", receipt.Name(), d.inWords()), now)
}

func (lines timelineLines) logFailed(i *alert.Incident, receipt *alert.Receipt, d *debt, fate fate, now time.Time) {
	prospect := "It will be tried again."
	if fate == givenUp {
		prospect = "It was given up."
	}
	line := fmt.Sprintf("%s did not accept %s: %s. %s", receipt.Name(), d.inWords(), text.Name(receipt.Attempt.Failure), prospect)
	lines.log(i, alert.UndeliveredEntry, line, now)
}

func (lines timelineLines) log(i *alert.Incident, kind alert.EntryKind, line string, now time.Time) {
	named := 0
	for _, entry := range i.Timeline {
		if entry.Kind == kind && now.Sub(entry.At) < namingPeriod {
			named++
		}
	}
	if named >= maxNamedReceivers {
		return
	}
	if lines[line] == "" {
		lines[line] = line
	}
	i.Log(now, kind, lines[line])
}
