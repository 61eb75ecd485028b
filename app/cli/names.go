package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/internal/setting"
	"lagwatch/internal/text"
)

// GroupNames lists the groups that the clusters' filters allow, as far as they can be read.
func (q Query) GroupNames(ctx context.Context) []string {
	return q.names(ctx, func(c *collector.Cluster) { c.Topics.Exclude = setting.MustPatterns(".*") })
}

// TopicNames lists the topics that the clusters' filters allow, as far as they can be read.
func (q Query) TopicNames(ctx context.Context) []string {
	return q.names(ctx, func(c *collector.Cluster) { c.Groups.Exclude = setting.MustPatterns(".*") })
}

func (q Query) names(ctx context.Context, leaveOut func(*collector.Cluster)) []string {
	source, err := q.open(leaveOut)
	if err != nil {
		return nil
	}
	defer source.Close()
	var names []string
	for _, report := range source.snapshots(ctx, 0) {
		for i := range report.Groups {
			names = append(names, report.Groups[i].Name)
		}
		for i := range report.Topics {
			names = append(names, report.Topics[i].Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// findNames says whether anything that was asked for exists, with a message for each name that does not.
func (q Query) findNames(ctx context.Context, reports []*health.Report) (found bool, messages []string) {
	groups := absent(q.Groups, reports, func(r *health.Report, name string) bool { return r.Group(name) != nil })
	topics := absent(q.Topics, reports, func(r *health.Report, name string) bool { return r.Topic(name) != nil })
	problem := "does not exist"
	if slices.ContainsFunc(reports, func(r *health.Report) bool { return r.Err != nil || len(r.Problems) > 0 }) {
		problem = "is not among those that could be read"
	}
	const hidden = ", or this user may not describe it" // Kafka hides what an ACL denies
	if len(groups) > 0 {
		messages = notFound("group", groups, q.GroupNames(ctx), problem, hidden)
	}
	if len(topics) > 0 {
		messages = append(messages, notFound("topic", topics, q.TopicNames(ctx), problem, hidden)...)
	}
	return anyFound(q.Groups, groups) && anyFound(q.Topics, topics), messages
}

func anyFound(asked, missing []string) bool { return len(asked) == 0 || len(missing) < len(asked) }

func absent(names []string, reports []*health.Report, has func(*health.Report, string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(reports, func(r *health.Report) bool { return has(r, name) })
	})
}

// notFound says of each missing name what is wrong, and adds the names that are close to it, or else the other hint.
func notFound(kind string, missing, existing []string, problem, otherwise string) (messages []string) {
	for _, name := range missing {
		hint := otherwise
		if similar := text.Closest(name, existing); len(similar) > 0 {
			for i := range similar {
				similar[i] = text.Shell(similar[i])
			}
			hint = " (did you mean " + strings.Join(similar, " or ") + "?)"
		}
		messages = append(messages, fmt.Sprintf("%s %s %s%s", kind, text.Shell(name), problem, hint))
	}
	return messages
}
