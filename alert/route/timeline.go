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

func (lines timelineLines) logAccepted(i *alert.Incident, receipt *alert.Receipt, d *debt, now time.Time) {
	what := map[alert.News]string{
		alert.FiringNews:   "%s accepted the message that %s is firing.",
		alert.ReminderNews: "%s accepted a reminder that %s is firing.",
		alert.ResolveNews:  "%s accepted the message that %s has ended.",
		alert.SummaryNews:  "%s accepted a summary of missed alerts, which counts %s.",
	}[d.news]
	lines.log(i, alert.NotifiedEntry, fmt.Sprintf(what, receipt.Name(), d.stage.Name), now)
}

func (lines timelineLines) logFailed(i *alert.Incident, receipt *alert.Receipt, d *debt, fate fate, now time.Time) {
	prospect := "It will be tried again."
	if fate == givenUp {
		prospect = "It was given up."
	}
	line := fmt.Sprintf("%s did not accept the message about %s: %s. %s", receipt.Name(), d.stage.Name, text.Name(receipt.Attempt.Failure), prospect)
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
