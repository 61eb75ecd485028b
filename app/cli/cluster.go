package cli

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// A Reader gives a command what it prints. It is a Source or a Daemon.
type Reader interface {
	// read returns no cluster when there is nothing to show. With inDepth it adds what only explain needs.
	read(ctx context.Context, c Console, inDepth bool) (clusters []cluster, failures []string)
	// reread is a later poll of describe --watch.
	reread(ctx context.Context, interval time.Duration) (clusters []cluster, failures []string)
	// audit returns sorted findings, and whether they are of several clusters.
	audit(ctx context.Context, c Console, scenario view.Scenario) (findings []view.Finding, several bool, failures []string)
	// topics returns no listing when there is nothing to show.
	topics(ctx context.Context, c Console) (listings []topicListing, failures []string)
}

// cluster is what is printed of one cluster. It is made of the API's rows, whoever read them.
type cluster struct {
	name       string
	problems   []string
	groups     []group
	tools      kafkaTools
	fromDaemon bool
}

// subject names a group on a topic, or with no group a topic.
type subject struct{ cluster, group, topic string }

type group struct {
	view.Group
	topics []consumption
}

// consumption is a group on one topic.
type consumption struct {
	view.Consumption
	dormant    bool
	partitions iter.Seq[view.WatchedPartition]
	rows       int // at most how many partitions there are

	// For explain.
	logs      []view.Log // of every partition of the topic
	compacted bool
	basis     string   // It says what a cause that was found without the daemon rests on.
	account   []string // In a replay, it says why the group had or had not alerted.
}

// newCluster presents a report.
func newCluster(report *health.Report) cluster {
	out := cluster{name: report.Cluster, problems: slices.Concat(report.Problems, connectProblems(report.Connect)), groups: make([]group, len(report.Groups))}
	for i := range report.Groups {
		g := &report.Groups[i]
		out.groups[i] = group{view.NewGroup(report, g), make([]consumption, len(g.Topics))}
		for j := range g.Topics {
			out.groups[i].topics[j] = newConsumption(report, &g.Topics[j])
		}
	}
	return out
}

// connectProblems takes nil for a cluster that has no Kafka Connect.
func connectProblems(connect *logs.Connect) []string {
	switch {
	case connect == nil, connect.Complete():
		return nil
	case len(connect.Problems) == 0:
		return []string{"Kafka Connect has not answered yet, so its sinks are judged by their offsets"}
	}
	return connect.Problems
}

func newConsumption(report *health.Report, c *health.Consumption) consumption {
	return consumption{
		Consumption: view.NewConsumption(report, c), dormant: c.Group.Dormant(), rows: c.Partitions(),
		partitions: func(yield func(view.WatchedPartition) bool) {
			for p := range c.Positions() {
				if !yield(view.NewWatchedPartition(report.Cluster, c, p)) {
					return
				}
			}
		},
	}
}

// newClusterInDepth presents a report for explain, which has watched the cluster since the first report.
func newClusterInDepth(report, first *health.Report, tools kafkaTools) cluster {
	out := newCluster(report)
	out.tools = tools
	for i, g := range out.groups {
		for j := range g.topics {
			c, measured := &g.topics[j], report.Groups[i].Topics[j]
			if measured.Diagnosis != nil {
				c.basis = basisOf(&measured, first, report.Time.Sub(first.Time))
				c.Commands = wording.Steps(&measured, tools.flags()...)
				c.Observations = wording.ObservationsOfShortWatch(&measured)
			}
			if topic := report.Topic(c.Topic); topic != nil {
				c.compacted = topic.Retention.Compacted
				for partition := range topic.Partitions {
					c.logs = append(c.logs, view.NewLog(report.Cluster, topic, partition))
				}
			}
		}
	}
	return out
}

// topicsWorstFirst orders by danger, as health.WorstFirst does.
func (g *group) topicsWorstFirst() []*consumption {
	topics := make([]*consumption, len(g.topics))
	for i := range topics {
		topics[i] = &g.topics[i]
	}
	slices.SortStableFunc(topics, compareDanger)
	return topics
}

func compareDanger(a, b *consumption) int {
	return cmp.Or(
		// In one poll, a group that stopped an hour ago and lost data is dormant
		// too. So a dormant group goes after others in trouble, but not after all.
		logs.FalseFirst(b.Status.Faulty(), a.Status.Faulty()),
		logs.FalseFirst(a.dormant, b.dormant),
		cmp.Compare(b.Status.Rank(), a.Status.Rank()),
		cmp.Compare(b.Used.Value, a.Used.Value),
		cmp.Compare(b.Age.Value, a.Age.Value),
		cmp.Compare(b.Lag.Value, a.Lag.Value),
	)
}

// worstFirst orders the groups by their worst topic, and keeps a group's topics together.
func worstFirst(clusters []cluster) []*consumption {
	var groups [][]*consumption
	for _, c := range clusters {
		for i := range c.groups {
			if topics := c.groups[i].topicsWorstFirst(); len(topics) > 0 {
				groups = append(groups, topics)
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b []*consumption) int { return compareDanger(a[0], b[0]) })
	return slices.Concat(groups...)
}

// present shows the clusters that answered. One that did not, or a name that
// none of them has, is an error after the rest is shown.
func (c Console) present(ctx context.Context, reader Reader, inDepth bool, show func([]cluster) error) error {
	clusters, failures := reader.read(ctx, c, inDepth)
	for _, cluster := range clusters {
		c.warn(cluster.name, cluster.problems)
	}
	if len(clusters) > 0 {
		if err := show(clusters); err != nil {
			return err
		}
	}
	return asError(failures)
}

func (c Console) warn(cluster string, problems []string) {
	for _, problem := range problems {
		c.note("Warning: cluster %s: %s", cluster, problem)
	}
}
