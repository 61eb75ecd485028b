package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Explain says in plain words how each group stands and why it is late.
// With resets, or after a loss, it also says what each way forward would do.
func (c Console) Explain(ctx context.Context, reader Reader, resets bool) error {
	return c.present(ctx, reader, true, func(clusters []cluster) error { return c.explain(clusters, resets) })
}

func (c Console) explain(clusters []cluster, resets bool) error {
	if !slices.ContainsFunc(clusters, func(c cluster) bool { return len(c.groups) > 0 }) {
		c.note("No group matches.")
	}
	p, separator := c.printer(), ""
	for _, cluster := range clusters {
		for i := range cluster.groups {
			g := &cluster.groups[i]
			p.put(separator)
			separator = "\n"
			p.groupSummary(g)
			p.connector(g.Connector)
			for _, topic := range g.topicsWorstFirst() {
				p.topicSummary(topic)
				p.guesses(topic)
				p.account(topic)
				p.figures(topic)
				p.bars(topic)
				isPast := topic.account != nil
				if needsReset := topic.Lost.Value > 0 || topic.Status == health.OutOfRange; resets || needsReset && !isPast {
					p.resetOptions(g, topic, cluster.tools)
				}
			}
		}
	}
	return p.Flush()
}

// heading says "late" where that is known and the status is not.
func (p printer) heading(title string, status health.Status, e *view.Explanation) {
	p.words(bold, title+": ")
	if status == health.Unknown && e.Cause.Known {
		p.line(yellow, "late")
		return
	}
	p.line(statusStyle(status), "%s", status)
}

func (p printer) groupSummary(g *group) {
	p.heading(fmt.Sprintf("Group %s on cluster %s", orEmpty(g.Group.Group), g.Cluster), g.Status, &g.Explanation)
	var facts []string
	if g.Team.Known {
		facts = append(facts, wording.OwnedByTeam(g.Team.Value))
	}
	if g.Members.Known {
		facts = append(facts, wording.ListedAs(g.State.Value, g.Members.Value, g.Protocol.Value))
	}
	if g.Topics == 0 && g.Status == health.Unknown {
		facts = append(facts, g.Evidence)
	} else if len(g.topics) == 0 {
		facts = append(facts, wording.NothingOnTopics)
	}
	if g.DormantReason.Known {
		facts = append(facts, g.Dormancy())
	}
	if g.OffsetExpiry.Known {
		facts = append(facts, wording.IfItStaysInactive(g.OffsetExpiry.Value, g.ExpiryAtMost))
	}
	p.paragraph(facts...)
}

// connector shows a sink's tasks. It may be nil.
func (p printer) connector(c *view.Connector) {
	if c == nil {
		return
	}
	p.put("\n")
	p.paragraph(c.Summary)
	if len(c.Tasks) == 0 {
		return
	}
	t := newTable(figures("TASK"), words("STATE"), words("WORKER"), words("EXCEPTION"))
	for _, task := range c.FailedFirst() {
		style := normal
		if task.Failed() {
			style = red
		}
		t.number(normal, logs.Some(int64(task.ID)))
		t.text(style, cmp.Or(task.State.Value, unknown))
		t.text(normal, cmp.Or(task.Worker.Value, unknown))
		t.text(normal, cmp.Or(task.Exception.Value, unknown))
	}
	p.put("\n")
	p.table(4, t)
}

// topicSummary gives the symptom, the cause, what else was seen, and the action.
func (p printer) topicSummary(c *consumption) {
	p.put("\n")
	p.heading("Topic "+c.Topic, c.Status, &c.Explanation)
	if needsHistory(c) && c.Cause.Known && c.Age.Value > 0 {
		p.paragraph(wording.OldestHasWaited(c.Readable().Value, c.Age.Value))
	} else {
		p.paragraph(c.Evidence)
	}
	hasNothingToAdd := c.CauseIsUnknown() && len(c.Observations) == 0
	if !c.Cause.Known || c.Status == health.CatchingUp && hasNothingToAdd {
		return
	}
	p.put("\n")
	if cause := "Cause: " + c.Cause.Value + "."; c.CauseIsUnknown() && c.basis != "" {
		p.paragraph(cause, c.basis, wording.AskTheDaemon)
	} else {
		p.paragraph(cause, c.Account(), c.basis)
	}
	for _, observation := range c.Observations {
		p.paragraph(observation)
	}
	if c.Advice.Known {
		p.paragraph("Next:", c.Advice.Value)
	}
	for _, step := range c.Commands {
		p.put("\n")
		p.line(faint, "    # %s", step.Purpose)
		p.line(normal, "    %s", step.Command)
	}
}

// guesses gives what could be keeping the group quiet.
func (p printer) guesses(c *consumption) {
	guesses := c.Guesses()
	if len(guesses) > 0 {
		p.put("\n")
	}
	for _, guess := range guesses {
		p.paragraph(guess)
	}
}

// account says why it had or had not alerted, in a replay.
func (p printer) account(c *consumption) {
	if len(c.account) > 0 {
		p.put("\n")
	}
	for _, sentence := range c.account {
		p.paragraph(sentence)
	}
}

func (p printer) figures(c *consumption) {
	p.put("\n")
	t := newTable(
		figures("LAG"), column{title: "WITH-NO-COMMIT", figure: true, hidden: c.Unclaimed == 0},
		figures("LOST"), figures("READABLE"), figures("AGE"), figures("HEADROOM"), figures("RETENTION-USED"),
	)
	t.number(normal, c.Waiting())
	t.number(normal, logs.Some(c.Unclaimed))
	t.number(lossStyle(c.Lost, normal), c.Lost)
	t.number(normal, c.Readable())
	t.span(normal, c.Age)
	t.span(normal, c.Headroom)
	t.text(normal, orUnknown(c.Used, percent))
	p.table(4, t)
}

// bars draws the partitions that are in trouble, or if none is, those on which records wait.
func (p printer) bars(c *consumption) {
	t := newTable(figures("PARTITION"), words("LOG"), figures("START"), figures("COMMIT"), figures("END"), figures("AGE"), words("OWNER"))
	var pictures []string
	for _, row := range worstPartitions(c) {
		picture := bar(row.Start.Value, row.Committed.Value, row.End.Value)
		if !row.Committed.Known {
			picture = barWithNoCommit()
		}
		pictures = append(pictures, picture)
		t.number(normal, logs.Some(int64(row.Partition.Partition)))
		t.text(lossStyle(row.Lost, normal), picture)
		t.number(normal, row.Start)
		t.number(normal, row.Committed)
		t.number(normal, row.End)
		t.span(normal, row.Age)
		if row.ClientID.Known {
			t.text(normal, row.OwnerName()+" on "+strings.TrimPrefix(row.Host.Value, "/"))
		} else {
			t.text(normal, unknown)
		}
	}
	if len(pictures) > 0 {
		p.put("\n")
		p.table(4, t)
		p.line(faint, "    %s", legend(pictures))
	}
}

func worstPartitions(c *consumption) []view.WatchedPartition {
	var troubled, waiting []view.WatchedPartition
	for p := range c.partitions {
		switch {
		case !p.Start.Known:
		case p.Late.Value || p.Lost.Value > 0 || p.OutOfRange():
			troubled = append(troubled, p)
		case p.Age.Value > 0, p.Lag.Value > 0 && !p.Age.Known:
			waiting = append(waiting, p)
		}
	}
	if len(troubled) == 0 {
		troubled = waiting
	}
	slices.SortStableFunc(troubled, func(a, b view.WatchedPartition) int {
		return cmp.Or(
			cmp.Compare(b.Lost.Value, a.Lost.Value),
			logs.FalseFirst(b.OutOfRange(), a.OutOfRange()),
			cmp.Compare(b.Age.Value, a.Age.Value),
			cmp.Compare(b.Lag.Value, a.Lag.Value),
		)
	})
	return troubled
}
