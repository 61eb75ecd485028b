package alert

import (
	"time"

	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
)

const dormantLoss = "DormantGroupLostData"

// dormantRules are all that is said of groups that had died before lagwatch first saw them.
// Each holds for many groups at the same poll, so that they share a message.
func dormantRules() []rule {
	return []rule{{
		// A client that uses assign has no members, so it gets a minute to show a commit.
		name: "DormantGroup", severity: notify.Warning, forDuration: time.Minute, once: true,
		condition: condition{test: isDormant, severityOf: longDeadSeverity, evidence: func(t target) string {
			return wording.DormantBacklog(t.c)
		}},
	}, {
		name: dormantLoss, severity: notify.Warning, once: true,
		condition: condition{test: lostDataBeforeToday, severityOf: longDeadSeverity, evidence: evidenceOf(health.LosingData)},
	}}
}

// longDead leaves out a group that a deploy seems to have left behind.
func longDead(g *health.Group) truth {
	if g.Activity == health.Unjudged {
		return unknown
	}
	return certain(g.Activity == health.LongDead && g.Dormancy.Sibling == "")
}

func longDeadSeverity(t target, r *rule) notify.Severity {
	if longDead(t.c.Group) != yes {
		return 0
	}
	return r.severity
}

// isDormant waits for the other dormant groups to be found, while its data has the time.
func isDormant(t target) truth {
	dead := longDead(t.c.Group)
	if dead != yes {
		return dead
	}
	left := t.c.Headroom.Value
	if hasTime := left == 0 || left > nearHeadroom; t.report.Dating && hasTime || t.partlyUnread() {
		return unknown
	}
	return certain(t.c.Behind > 0)
}

// lostDataBeforeToday makes all the losses that begin on one day hold from the next midnight, in UTC.
func lostDataBeforeToday(t target) truth {
	if dead := longDead(t.c.Group); dead != yes {
		return dead
	}
	today := t.report.Time.UTC().Truncate(24 * time.Hour)
	return min(losing(t), certain(t.c.Loss != nil && t.c.Loss.Began.Before(today)))
}
