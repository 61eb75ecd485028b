package cli

import (
	"context"
	"net/url"
	"slices"
	"time"

	"lagwatch/app/view"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Daemon reads from a running lagwatch, which has the history. Groups and Topics
// are exact names; without any, it reads all that the daemon watches.
type Daemon struct {
	// Get decodes the answer to a path under the daemon's URL. It must be safe for concurrent use.
	Get            func(ctx context.Context, path string, answer any) error
	Cluster, Team  string
	Groups, Topics []string
}

func (d Daemon) read(ctx context.Context, c Console, inDepth bool) (clusters []cluster, failures []string) {
	stop := c.progress("Asking the daemon")
	defer stop()
	r, err := d.ask(ctx, inDepth)
	if err == nil {
		clusters, failures = r.clusters()
	}
	if len(clusters) > 0 {
		found, messages := r.findNames()
		if failures, err = append(failures, messages...), r.err; !found {
			clusters = nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, []string{"interrupted"}
	case err != nil:
		return nil, []string{err.Error()}
	}
	return clusters, failures
}

func (d Daemon) reread(ctx context.Context, _ time.Duration) ([]cluster, []string) {
	r, err := d.ask(ctx, false)
	if err != nil {
		return nil, []string{err.Error()}
	}
	return r.clusters()
}

// ask starts again, once, if the daemon polled between two answers, since totals would not match their rows.
func (d Daemon) ask(ctx context.Context, inDepth bool) (*apiQuery, error) {
	r := d.askOnce(ctx, inDepth)
	if r.err == nil && r.mixed {
		r = d.askOnce(ctx, inDepth)
	}
	return r, r.err
}

func (d Daemon) askOnce(ctx context.Context, inDepth bool) *apiQuery {
	r := &apiQuery{Daemon: d, ctx: ctx, partitions: map[subject][]view.WatchedPartition{}, logs: map[subject][]view.Log{}, compacted: map[subject]bool{}}
	ofTeam := url.Values{}
	if d.Team != "" {
		ofTeam.Set("team", d.Team)
	}
	for _, ofGroup := range filters(ofTeam, "group", d.Groups) {
		r.groups = append(r.groups, list[groupRow](r, "groups", with(ofGroup, "sort", "name"))...)
		for _, filter := range filters(ofGroup, "topic", d.Topics) {
			r.topics = append(r.topics, list[consumptionRow](r, "groups/topics", filter)...)
			for _, row := range list[partitionRow](r, "groups/partitions", filter) {
				r.addPartition(row)
			}
		}
	}
	if inDepth {
		r.addLogs()
	}
	return r
}

// filters returns a filter for each name, or the base alone if there are none.
func filters(base url.Values, key string, names []string) (all []url.Values) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		all = append(all, with(base, key, name))
	}
	if len(all) == 0 {
		return []url.Values{base}
	}
	return all
}

func (r *apiQuery) addPartition(row partitionRow) {
	key := subject{row.Cluster, row.Group, row.Topic}
	rows := r.partitions[key]
	if len(rows) > 0 && rows[len(rows)-1].Partition.Partition >= row.Partition.Partition {
		return // a poll between two pages has moved the rows
	}
	row.WatchedPartition.Status = row.Status.Status
	r.partitions[key] = append(rows, row.WatchedPartition)
}

func (r *apiQuery) addLogs() {
	var names []string
	for i := range r.topics {
		names = append(names, r.topics[i].Topic)
	}
	if len(names) == 0 {
		return
	}
	for _, filter := range filters(url.Values{}, "topic", names) {
		for _, topic := range list[view.Topic](r, "topics", filter) {
			r.compacted[subject{cluster: topic.Cluster, topic: topic.Topic}] = topic.Compacted.Value
		}
		r.addLogsOf(filter)
	}
}

func (r *apiQuery) addLogsOf(filter url.Values) {
	for _, log := range list[view.Log](r, "topics/partitions", filter) {
		key := subject{cluster: log.Cluster, topic: log.Topic}
		r.logs[key] = append(r.logs[key], log)
	}
}

// clusters puts the rows together. If no cluster was read there are none.
func (r *apiQuery) clusters() (clusters []cluster, failures []string) {
	for _, state := range r.states {
		c := cluster{name: state.Name, problems: state.problems(), tools: kafkaTools{bootstrap: state.Bootstrap.Value, settingsUnknown: true}, fromDaemon: true}
		if failure := state.failure(); failure != "" {
			failures = append(failures, failure)
		} else {
			c.groups = r.groupsOf(state.Name)
		}
		clusters = append(clusters, c)
	}
	if len(failures) == len(clusters) {
		return nil, failures
	}
	return clusters, failures
}

func (r *apiQuery) groupsOf(cluster string) (groups []group) {
	index := map[string]int{}
	for _, row := range r.groups {
		if _, listed := index[row.Group.Group]; row.Cluster == cluster && !listed {
			row.Group.Status, index[row.Group.Group] = row.Status.Status, len(groups)
			groups = append(groups, group{Group: row.Group})
		}
	}
	for _, row := range r.topics {
		i, listed := index[row.Group]
		if row.Cluster != cluster || !listed {
			continue
		}
		row.Consumption.Status = row.Status.Status
		partitions, topic := r.partitions[subject{cluster, row.Group, row.Topic}], subject{cluster: cluster, topic: row.Topic}
		groups[i].topics = append(groups[i].topics, consumption{
			Consumption: row.Consumption, dormant: groups[i].Dormant, partitions: slices.Values(partitions), rows: len(partitions),
			logs: r.logs[topic], compacted: r.compacted[topic],
		})
	}
	return groups
}

// findNames says whether anything that was asked for is watched, with a message for each name that is not.
func (r *apiQuery) findNames() (found bool, messages []string) {
	problem := "is not among those that the daemon watches"
	if i := slices.IndexFunc(r.states, func(s clusterState) bool { return s.Shard != logs.Maybe[string]{} }); i >= 0 {
		problem += " as shard " + r.states[i].Shard.Value
	}
	if r.Team != "" && r.Team != view.NoTeam && len(r.groups) == 0 {
		return false, []string{"the daemon watches no such group of team " + text.Shell(r.Team)}
	}
	groups := slices.DeleteFunc(slices.Clone(r.Groups), func(name string) bool {
		return slices.ContainsFunc(r.groups, func(g groupRow) bool { return g.Group.Group == name })
	})
	topics := slices.DeleteFunc(slices.Clone(r.Topics), func(name string) bool {
		return name != "" && len(r.names("topics", url.Values{"topic": {name}})) > 0
	})
	if len(groups) > 0 {
		messages = notFound("group", groups, r.names("groups", nil), problem, "")
	}
	if len(topics) > 0 {
		messages = append(messages, notFound("topic", topics, r.names("topics", nil), problem, "")...)
	}
	return anyFound(r.Groups, groups) && anyFound(r.Topics, topics), messages
}

// names lists the groups or the topics.
func (r *apiQuery) names(path string, filter url.Values) (names []string) {
	for _, row := range list[struct{ Group, Topic string }](r, path, with(filter, "sort", "name")) {
		names = append(names, row.Group+row.Topic) // a row has only one of them
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Names lists the "groups" or the "topics" that the daemon watches, as far as it answers.
func (d Daemon) Names(ctx context.Context, kind string) []string {
	return (&apiQuery{Daemon: d, ctx: ctx}).names(kind, nil)
}
