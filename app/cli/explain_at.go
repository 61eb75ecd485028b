package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"lagwatch/app/replay"
	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// ExplainAt is Explain for a moment of a recording. It adds why each group had or had not alerted by then.
func (c Console) ExplainAt(ctx context.Context, r Recording, at time.Time, topics []string) error {
	messages, played, err := c.run(ctx, r, at)
	if err != nil {
		return err
	}
	span := played.Span()
	if span.Polls == 0 {
		return fmt.Errorf("the recording has no poll at or before %s UTC; lagwatch replay says what it covers", utc(at))
	}
	var clusters []cluster
	var failures []string
	for _, report := range played.Reports() {
		if report.Err != nil {
			failures = append(failures, fmt.Sprintf("at %s UTC lagwatch could not read cluster %s, so it judged no group: %s", utc(report.Time), report.Cluster, report.Err))
			continue
		}
		c.warn(report.Cluster, report.Problems)
		clusters = append(clusters, newRecordedCluster(selected(report, r.Selection.Groups, topics), played, messages))
	}
	missing := absent(r.Selection.Groups, played.Reports(), func(report *health.Report, name string) bool { return report.Group(name) != nil })
	failures = append(failures, notFound("group", missing, nil, "was not among those watched at "+utc(span.To)+" UTC", "")...)
	if !slices.ContainsFunc(clusters, func(c cluster) bool { return len(c.groups) > 0 }) && len(failures) > 0 {
		return asError(failures)
	}

	p := c.printer()
	p.line(bold, "As of the poll at %s UTC", utc(span.To))
	p.paragraph(notWatchedAt(at, played), fmt.Sprintf("This is a replay from %s UTC, with today's configuration and no silences.", utc(span.From)), r.standInNote())
	p.put("\n")
	if err := p.Flush(); err != nil {
		return err
	}
	if err := c.explain(clusters, false); err != nil {
		return err
	}
	return asError(failures)
}

// notWatchedAt is "" unless the last poll is too old to stand for the time that was asked about.
func notWatchedAt(at time.Time, played *replay.Replay) string {
	if played.WasRunningAt(at) {
		return ""
	}
	return fmt.Sprintf("Nothing was recorded in the %s from then until %s UTC, so lagwatch may not have been running.", text.Span(at.Sub(played.Span().To)), utc(at))
}

// selected leaves out the groups that only the verdicts needed, and the topics that were not asked for.
func selected(report *health.Report, groups, topics []string) *health.Report {
	narrowed := *report
	narrowed.Groups = slices.DeleteFunc(slices.Clone(report.Groups), func(g health.Group) bool { return len(groups) > 0 && !slices.Contains(groups, g.Name) })
	for i := range narrowed.Groups {
		g := &narrowed.Groups[i]
		g.Topics = slices.DeleteFunc(slices.Clone(g.Topics), func(c health.Consumption) bool { return len(topics) > 0 && !slices.Contains(topics, c.Topic) })
	}
	return &narrowed
}

// newRecordedCluster gives no commands, since they would be for offsets and settings that have moved on.
func newRecordedCluster(report *health.Report, played *replay.Replay, sent []replay.Message) cluster {
	out := newCluster(report)
	for i, g := range out.groups {
		for j := range g.topics {
			c := &g.topics[j]
			c.Commands, c.account = nil, played.Account(report.Cluster, &report.Groups[i].Topics[j])
			if last := lastMessage(sent, c); last != nil {
				c.account = append(c.account, fmt.Sprintf("The last message went to %s at %s UTC: %s, %s.", last.Receiver, utc(last.Time), last.Name, last.Status))
			}
		}
	}
	return out
}

func lastMessage(sent []replay.Message, c *consumption) *replay.Message {
	for i, m := range slices.Backward(sent) {
		if m.Cluster == c.Cluster && m.Group == c.Group && m.Topic == c.Topic {
			return &sent[i]
		}
	}
	return nil
}
