package lagtest

import (
	"maps"
	"slices"

	"lagwatch/collector/logs"
)

// Group is a scripted group. Its methods return it, so that they can be chained.
type Group struct {
	Name       string
	Protocol   logs.Protocol
	Standalone bool
	Members    []logs.Member // they share the subscribed topics' partitions in turn
	// Owner, if set, picks each partition's index in Members instead, or logs.NoOwner.
	Owner func(topic string, partition int32) int32

	// Unsubscribed has the members, by index, that own partitions of topics which they do not subscribe to.
	Unsubscribed    []int32
	CommitsMetadata bool

	Coordinator int32

	Rebalancing bool // it has members, and shows no assignment
	Unread      bool // it is listed, but its commits and members cannot be read
	Unlisted    bool // its coordinator does not answer
	// Undescribed says that only its commits can be read, and that the listing gives no state, as before Kafka 2.6.
	Undescribed bool

	cluster    *Cluster
	subscribed []string
	commits    map[string]map[int32]int64
}

// Group returns the named group, and creates it, empty, if there is none.
func (c *Cluster) Group(name string) *Group {
	if c.Groups[name] == nil {
		c.Groups[name] = &Group{Name: name, Protocol: logs.Classic, cluster: c, commits: map[string]map[int32]int64{}}
	}
	return c.Groups[name]
}

// Join subscribes the group to exactly these topics, and gives it a member if it has none.
func (g *Group) Join(topics ...*Topic) *Group {
	if len(g.Members) == 0 {
		g.Members = []logs.Member{{ID: "consumer-1-5f2c", ClientID: "consumer-1", Host: "/10.0.0.7"}}
	}
	g.subscribed = []string{}
	for _, topic := range topics {
		g.subscribed = append(g.subscribed, topic.Name)
	}
	slices.Sort(g.subscribed)
	return g
}

// Leave removes every member.
func (g *Group) Leave() *Group {
	g.Members, g.subscribed = nil, nil
	return g
}

// Commit sets one offset.
func (g *Group) Commit(topic *Topic, partition int, offset int64) *Group {
	if g.commits[topic.Name] == nil {
		g.commits[topic.Name] = map[int32]int64{}
	}
	g.commits[topic.Name][int32(partition)] = offset
	return g
}

// Committed returns one offset, or 0 if there is none.
func (g *Group) Committed(topic *Topic, partition int) int64 {
	return g.commits[topic.Name][int32(partition)]
}

// CatchUp commits the end of every partition.
func (g *Group) CatchUp(topic *Topic) *Group {
	for i, p := range topic.Partitions {
		g.Commit(topic, i, p.End)
	}
	return g
}

// DropCommits removes the commits on a topic, as their expiry does.
func (g *Group) DropCommits(topic *Topic) *Group {
	delete(g.commits, topic.Name)
	return g
}

func (g *Group) sample() logs.GroupSample {
	sample := logs.GroupSample{Name: g.Name, Protocol: g.Protocol, Standalone: g.Standalone, Coordinator: g.Coordinator, State: "Empty"}
	var owned []string
	if len(g.Members) > 0 {
		sample.State = "PreparingRebalance"
		if !g.Rebalancing {
			sample.State, owned = "Stable", g.subscribed
		}
	}
	if g.Unread {
		return sample
	}
	sample.Fetched = true
	if g.Undescribed {
		sample.State, owned = "", nil
	} else {
		sample.Described, sample.Members, sample.Subscribed = true, slices.Clone(g.Members), owned
	}

	names := slices.AppendSeq(slices.Clone(owned), maps.Keys(g.commits))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if topic := g.cluster.Topics[name]; topic != nil {
			sample.Topics = append(sample.Topics, g.commitsOn(topic, slices.Contains(owned, name)))
		}
	}
	return sample
}

func (g *Group) commitsOn(topic *Topic, owned bool) logs.TopicCommits {
	commits := logs.TopicCommits{Topic: topic.Name, Unsubscribed: g.Unsubscribed, HasMetadata: g.CommitsMetadata}
	for partition := range int32(len(topic.Partitions)) {
		commit := logs.Commit{Partition: partition, Owner: logs.NoOwner, Offset: logs.NoCommit}
		if owned {
			commit.Owner = partition % int32(len(g.Members))
			if g.Owner != nil {
				commit.Owner = g.Owner(topic.Name, partition)
			}
		}
		if offset, ok := g.commits[topic.Name][partition]; ok {
			commit.Offset = offset
		}
		if owned || commit.Offset != logs.NoCommit {
			commits.Commits = append(commits.Commits, commit)
		}
	}
	return commits
}
