package cli

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// topicListing is what the topics command prints of one cluster.
type topicListing struct {
	cluster  string
	problems []string
	brokers  []logs.Broker
	topics   []logs.Topic
	readers  map[string][]string // in words, by topic
	// fromDaemon says that the brokers are only those that hold a replica, and have no address.
	fromDaemon bool
}

func (l *topicListing) addReader(group, topic string, figures view.Figures, lastCommit string) {
	facts := []string{"lag " + orUnknown(figures.Lag, text.Count)}
	if figures.Unclaimed > 0 {
		facts = append(facts, wording.WithNoCommit(figures.Unclaimed))
	}
	if figures.Age.Value >= time.Second {
		facts = append(facts, "oldest "+text.Span(figures.Age.Value))
	}
	if lastCommit != "" {
		facts = append(facts, lastCommit)
	}
	l.readers[topic] = append(l.readers[topic], fmt.Sprintf("%s (%s)", orEmpty(group), strings.Join(facts, ", ")))
}

func (s *Source) topics(ctx context.Context, c Console) (listings []topicListing, failures []string) {
	reports, failures := c.firstReports(ctx, s)
	for _, report := range reports {
		if report.Err == nil {
			listings = append(listings, newTopicListing(s.query.topicsOfTeam(report)))
		}
	}
	return listings, failures
}

func newTopicListing(report *health.Report) topicListing {
	l := topicListing{cluster: report.Cluster, problems: report.Problems, brokers: report.Brokers, topics: report.Topics, readers: map[string][]string{}}
	for i := range report.Groups {
		g := &report.Groups[i]
		for j := range g.Topics {
			c := &g.Topics[j]
			l.addReader(g.Name, c.Topic, view.Figures{Lag: c.Lag.Whole(), Age: c.Age.Whole(), Unclaimed: c.Unclaimed}, "")
		}
	}
	return l
}

func (d Daemon) topics(ctx context.Context, c Console) (listings []topicListing, failures []string) {
	stop := c.progress("Asking the daemon")
	defer stop()
	r := &apiQuery{Daemon: d, ctx: ctx, logs: map[subject][]view.Log{}}
	var topics []view.Topic
	for _, filter := range filters(url.Values{}, "topic", d.Topics) {
		r.topics = append(r.topics, list[consumptionRow](r, "groups/topics", filter)...) // The readers may be of any team.
		if d.Team != "" {
			filter = with(filter, "team", d.Team)
		}
		topics = append(topics, list[view.Topic](r, "topics", filter)...)
		r.addLogsOf(filter)
	}
	missing := slices.DeleteFunc(slices.Clone(d.Topics), func(name string) bool {
		return slices.ContainsFunc(topics, func(t view.Topic) bool { return t.Topic == name })
	})
	if len(missing) > 0 {
		failures = notFound("topic", missing, r.names("topics", nil), "is not among those that the daemon watches", "")
	}
	switch {
	case r.err != nil:
		return nil, []string{r.err.Error()}
	case !anyFound(d.Topics, missing):
		return nil, failures
	}
	for _, state := range r.states {
		if failure := state.failure(); failure != "" {
			failures = append(failures, failure)
		} else {
			listings = append(listings, r.topicListing(&state, topics))
		}
	}
	return listings, failures
}

func (r *apiQuery) topicListing(state *clusterState, topics []view.Topic) topicListing {
	l := topicListing{cluster: state.Name, problems: state.problems(), readers: map[string][]string{}, fromDaemon: true}
	brokers := map[int32]bool{}
	for _, row := range topics {
		if row.Cluster != l.cluster {
			continue
		}
		topic := logs.Topic{Name: row.Topic, Retention: logs.Retention{
			Known: row.RetentionKnown, Time: row.RetentionTime, Bytes: row.RetentionBytes, Compacted: row.Compacted.Value, Tiered: row.Tiered.Value,
		}}
		for _, log := range r.logs[subject{cluster: l.cluster, topic: row.Topic}] {
			if !log.Leader.Known {
				log.Leader.Value = logs.NoLeader
			}
			topic.Partitions = append(topic.Partitions, logs.Log{Leader: log.Leader.Value, Replicas: log.Replicas, ISR: log.ISR, Start: log.Start, End: log.End, Size: log.Size})
			for _, id := range log.Replicas {
				brokers[id] = true
			}
		}
		l.topics = append(l.topics, topic)
	}
	for _, id := range slices.Sorted(maps.Keys(brokers)) {
		l.brokers = append(l.brokers, logs.Broker{ID: id})
	}
	for i := range r.topics {
		if row := &r.topics[i]; row.Cluster == l.cluster {
			l.addReader(row.Group, row.Topic, row.Figures, wording.LastCommit(row.LastCommit, row.Watched))
		}
	}
	return l
}
