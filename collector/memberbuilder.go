package collector

import (
	"cmp"
	"slices"
	"strings"

	"lagwatch/collector/logs"
)

// memberBuilder adds members, with what they subscribe to and own, to a group that has its commits.
type memberBuilder struct {
	group        *logs.GroupSample
	watchedTopic topicLookup

	subscribed   []string
	incomplete   bool                     // a member's subscription could not be read
	uncommitted  map[string][]logs.Commit // owned partitions with no commit, by topic
	unsubscribed map[string][]int32       // owners that do not subscribe, by topic
}

// addMember takes a nil instance id for one that is not static.
func (r *memberBuilder) addMember(id, clientID, host string, instanceID *string) {
	member := logs.Member{ID: validUTF8(id), ClientID: validUTF8(clientID), Host: validUTF8(host)}
	if instanceID != nil {
		member.InstanceID = validUTF8(*instanceID)
	}
	r.group.Members = append(r.group.Members, member)
}

// noteUnsubscribed says that the member added last owns partitions of a topic that it did not ask for.
// Some clients' assignors hand out the leader's topics to every member, and the others ignore them.
func (r *memberBuilder) noteUnsubscribed(topic string) {
	if r.unsubscribed == nil {
		r.unsubscribed = map[string][]int32{}
	}
	r.unsubscribed[topic] = append(r.unsubscribed[topic], int32(len(r.group.Members)-1))
}

func (r *memberBuilder) subscribe(topics ...string) { r.subscribed = append(r.subscribed, topics...) }

// assign gives partitions to the member added last. The topic counts as
// subscribed to, since a subscription by pattern names none.
func (r *memberBuilder) assign(topic string, partitions []int32) {
	r.subscribe(topic)
	topic, count := r.watchedTopic(topic)
	var commits []logs.Commit
	if i, found := r.find(topic); found {
		commits = r.group.Topics[i].Commits
	}
	owner := int32(len(r.group.Members) - 1)
	for _, partition := range partitions {
		if partition < 0 || partition >= count {
			continue
		}
		if commit := findCommit(commits, partition); commit != nil {
			commit.Owner = owner
			continue
		}
		if r.uncommitted == nil {
			r.uncommitted = map[string][]logs.Commit{}
		}
		r.uncommitted[topic] = append(r.uncommitted[topic], logs.Commit{Partition: partition, Owner: owner, Offset: logs.NoCommit})
	}
}

func (r *memberBuilder) find(topic string) (int, bool) {
	return slices.BinarySearchFunc(r.group.Topics, topic, func(t logs.TopicCommits, name string) int { return strings.Compare(t.Topic, name) })
}

func findCommit(commits []logs.Commit, partition int32) *logs.Commit {
	if int(partition) < len(commits) && commits[partition].Partition == partition {
		return &commits[partition]
	}
	if i, found := slices.BinarySearchFunc(commits, partition, func(c logs.Commit, p int32) int { return cmp.Compare(c.Partition, p) }); found {
		return &commits[i]
	}
	return nil
}

// ownCopy returns a topic's name apart from the reply that held it, which can then be freed.
func (r *memberBuilder) ownCopy(topic string) string {
	if name, partitions := r.watchedTopic(topic); partitions > 0 {
		return name
	}
	return strings.Clone(topic)
}

func (r *memberBuilder) finish() {
	if r.group.State == "Stable" && !r.incomplete && len(r.subscribed) > 0 {
		slices.Sort(r.subscribed)
		r.group.Subscribed = slices.Clone(slices.Compact(r.subscribed))
		for i, topic := range r.group.Subscribed {
			r.group.Subscribed[i] = r.ownCopy(topic)
		}
	}
	for topic, owned := range r.uncommitted {
		commits := r.commitsOn(topic)
		commits.Commits = append(commits.Commits, owned...)
	}
	if r.uncommitted != nil {
		r.group.Topics = sortCommits(r.group.Topics)
	}
	for topic, members := range r.unsubscribed {
		if i, found := r.find(topic); found {
			r.group.Topics[i].Unsubscribed = members
		}
	}
	r.addOrphanedTopics()
}

// addOrphanedTopics adds those that the group subscribes to, and neither owns nor has committed on.
func (r *memberBuilder) addOrphanedTopics() {
	if r.group.Protocol == logs.Share || !r.group.Fetched {
		return
	}
	for _, topic := range r.group.Subscribed {
		_, partitions := r.watchedTopic(topic)
		if _, found := r.find(topic); found || partitions == 0 {
			continue
		}
		commits := r.commitsOn(topic)
		for partition := range partitions {
			commits.Commits = append(commits.Commits, logs.Commit{Partition: partition, Owner: logs.NoOwner, Offset: logs.NoCommit})
		}
	}
}

// commitsOn adds the topic if the group has nothing on it yet.
func (r *memberBuilder) commitsOn(topic string) *logs.TopicCommits {
	i, found := r.find(topic)
	if !found {
		r.group.Topics = slices.Insert(r.group.Topics, i, logs.TopicCommits{Topic: topic})
	}
	return &r.group.Topics[i]
}
