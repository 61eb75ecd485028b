package cli

import (
	"fmt"
	"math"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
	"lagwatch/internal/kafka"
	"lagwatch/internal/text"
)

// Explain says in plain words how each group of the reports stands, and what each
// way forward would do. A cluster's connection goes into the commands that it prints.
func (c Console) Explain(reports []*health.Report, connection func(cluster string) kafka.Options) error {
	p, separator := c.page(), ""
	for _, report := range reports {
		for i := range report.Groups {
			group := &report.Groups[i]
			p.put(separator)
			separator = "\n"
			p.groupSummary(report.Cluster, group)
			for _, l := range topicsWorstFirst(report.Cluster, group) {
				p.topicSummary(l.Consumption)
				p.bars(l.Consumption)
				p.waysForward(report, l.Consumption, connection(report.Cluster))
			}
		}
	}
	return p.Flush()
}

func (p page) heading(title string, status health.Status) {
	p.words(bold, title+": ")
	p.line(statusStyle(status), "%s", status)
}

func (p page) groupSummary(cluster string, group *health.Group) {
	p.heading(fmt.Sprintf("Group %s on cluster %s", orEmpty(group.Name), cluster), group.Status)
	var facts []string
	if group.Members.Known {
		facts = append(facts, fmt.Sprintf("Kafka lists it as %s, with %s (%s protocol).",
			group.State, counted(group.Members.Value, "member"), group.Protocol))
	}
	if len(group.Topics) == 0 && group.Status == health.Unknown {
		facts = append(facts, text.GroupEvidence(group))
	} else if len(group.Topics) == 0 {
		facts = append(facts, "It has no commit and no partition on the topics that were asked for.")
	}
	if expiry := group.OffsetExpiry.Whole(); expiry.Known {
		within := "in"
		if group.ExpiryAtMost {
			within = "in at most"
		}
		facts = append(facts, fmt.Sprintf("If it stays inactive, Kafka can drop its commits %s %s.", within, text.Span(expiry.Value)))
	}
	p.paragraph(facts...)
}

func (p page) topicSummary(c *health.Consumption) {
	p.put("\n")
	p.heading("Topic "+c.Topic, c.Status)
	facts := []string{text.Evidence(c)}
	if needsHistory(c) {
		facts = append(facts, historyNote)
	}
	p.paragraph(facts...)
	p.put("\n")
	t := newTable(figures("LAG"), figures("LOST"), figures("READABLE"), figures("AGE"), figures("HEADROOM"), figures("RETENTION-USED"))
	t.number(normal, c.Lag.Whole())
	t.number(lossStyle(c.Lost.Whole(), normal), c.Lost.Whole())
	t.number(normal, c.Backlog.Whole())
	t.span(normal, c.Age.Whole())
	t.span(normal, c.Headroom.Whole())
	t.text(normal, orUnknown(c.Used.Whole(), percent))
	p.table(4, t)
}

// bars draws each partition that is not at its end, worst first.
func (p page) bars(c *health.Consumption) {
	t := newTable(figures("PARTITION"), words("LOG"), figures("START"), figures("COMMIT"), figures("END"), figures("AGE"), words("OWNER"))
	var pictures []string
	for _, position := range c.WorstPartitions(math.MaxInt) {
		if position.Resting || !position.Start.Known {
			continue
		}
		picture := bar(position.Start.Value, position.Committed.Value, position.End.Value)
		pictures = append(pictures, picture)
		t.number(normal, lag.Some(int64(position.Partition)))
		t.text(lossStyle(position.Lost, normal), picture)
		t.number(normal, position.Start)
		t.number(normal, position.Committed)
		t.number(normal, position.End)
		t.span(normal, position.Age)
		if owner := position.Owner; owner != nil {
			t.text(normal, owner.ClientID+" on "+strings.TrimPrefix(owner.Host, "/"))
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

// counted writes "no members", "1 member" or "2 members".
func counted(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return text.Count(int64(n)) + " " + noun + "s"
}
