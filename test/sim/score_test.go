package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// grouping is the longest that a message may wait to be sent, with two polls to spare.
const grouping = groupWait + groupInterval + 2*pollInterval

// scorer compares what the receiver heard of a group on a topic with the truth.
type scorer struct {
	*subscription
	w     *world
	out   outcome
	heard notices
	sheet *sheet
}

func score(w *world, out outcome) *sheet {
	sheet := newSheet()
	for _, g := range w.groups {
		for _, s := range g.subscriptions {
			c := scorer{s, w, out, out.heard.about(s), sheet}
			if len(g.faults) == 0 {
				c.scoreHealthy()
			}
			for _, d := range s.delays {
				c.scoreDelay(d)
			}
			for _, l := range s.losses {
				c.scoreLoss(l)
			}
			c.scoreStatus()
		}
	}
	if stray := out.heard.where(func(n notice) bool { return n.pages() && n.group == "" }); len(stray) > 0 {
		sheet.add(toldNoWait, "the cluster", "", fmt.Sprintf("seed %d: %s\n    %s", w.seed, stray, stray[0].summary))
	}
	return sheet
}

// count adds one to a cell. What went wrong is kept for the columns that are listed.
func (c scorer) count(col *column, class, format string, args ...any) {
	g, key := c.group, ""
	if col.perGroup {
		key = fmt.Sprint(c.w.seed, g.app)
	}
	var detail string
	if col.kind != total {
		detail = fmt.Sprintf("-sim.replay %d/%s: %s\n    %s; %s", c.w.seed, g.app, fmt.Sprintf(format, args...), g, c.topic)
		if len(g.faults) > 0 {
			detail += fmt.Sprintf("\n    faults: %v", g.faults)
		}
		detail += fmt.Sprintf("\n    lagwatch: from %s, down %v\n    heard: %s", clock(c.w.installed), c.w.outages, c.heard)
	}
	c.sheet.add(col, cmp.Or(g.class, class), key, detail)
}

// scoreHealthy allows a warning only about a real long wait, up to the end of the second cycle.
func (c scorer) scoreHealthy() {
	class := c.group.client.name
	c.count(healthyGroups, class, "")
	for _, n := range c.heard.where(func(n notice) bool { return n.firing && n.pages() }) {
		waited := slices.ContainsFunc(c.longWaits, func(s span) bool { return s.from <= n.at && n.at <= c.w.after(s.to, grouping) })
		// Aborted records also wait for a periodic group's commit, and look the same from outside.
		waited = waited || c.group.period > 0 && c.group.client.commits == position && c.topic.abortShare > 0
		switch {
		case n.severity == "critical":
			c.count(toldCritical, class, "%s: %s", n, n.summary)
		case !waited:
			c.count(toldNoWait, class, "%s: %s", n, n.summary)
		case c.secondCycle > 0 && n.at > c.w.after(c.secondCycle, grouping):
			c.count(toldAfterCycles, class, "%s, second cycle ended %s: %s", n, clock(c.secondCycle), n.summary)
		default:
			c.count(toldLearning, class, "%s: %s", n, n.summary)
			c.count(learningAlerts, class, "%s: %s", n, n.summary)
			if n.offersADelay() {
				c.count(offeredADelay, class, "%s: %s", n, n.summary)
			}
		}
	}
}

// scoreStatus looks for an ok status while an incident is open, by lagwatch's own list and by what the
// receiver knows. A resolve may still be waiting to be sent, so there it must stay ok for longer than that.
func (c scorer) scoreStatus() {
	spans := c.heard.where(func(n notice) bool { return n.group == c.group.id }).firing()
	if len(spans) == 0 && len(c.out.okOpen[c.subscription]) == 0 {
		return
	}
	class := "healthy"
	if len(c.group.faults) > 0 {
		class = "failing"
	}
	c.count(alertedGroups, class, "")
	polls := slices.Clone(c.out.okOpen[c.subscription])
	var okFrom, previous time.Duration
	for _, at := range c.out.ok[c.subscription] {
		if c.w.watched(previous, at) > pollInterval || okFrom == 0 {
			okFrom = at
		}
		previous = at
		if slices.ContainsFunc(spans, func(s span) bool { return s.contains(at) && c.w.watched(max(okFrom, s.from), at) > grouping }) {
			polls = append(polls, at)
		}
	}
	if len(polls) > 0 {
		c.count(okWhileOpen, class, "ok at polls from %s to %s", clock(slices.Min(polls)), clock(slices.Max(polls)))
	}

	var recovered time.Duration
	if n := len(c.longWaits); n > 0 {
		recovered = c.longWaits[n-1].to
	}
	for _, f := range c.group.faults {
		recovered = max(recovered, f.to)
	}
	if len(spans) > 0 && spans[len(spans)-1].to == never && c.w.after(recovered, time.Hour) < c.w.end {
		c.count(neverResolved, class, "on time since %s", clock(recovered))
	}
}
