package collector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"lagwatch/collector/lag"
)

// singlesInFlight is how many requests are pipelined to a broker older than
// Kafka 3.0, which takes one group at a time.
const singlesInFlight = 16

func (p *poll) fetchCommits(ctx context.Context, s *share, b batch) {
	if p.fetchCommitsOf(ctx, s, b, b.ids) {
		return
	}
	var singles errgroup.Group
	singles.SetLimit(singlesInFlight)
	for i := 1; i < len(b.ids); i++ {
		singles.Go(func() error {
			p.fetchCommitsOf(ctx, s, b, b.ids[i:i+1])
			return nil
		})
	}
	_ = singles.Wait()
}

// fetchCommitsOf reports false if the broker's version made it answer for the first group alone.
func (p *poll) fetchCommitsOf(ctx context.Context, s *share, b batch, ids []string) (all bool) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.Groups = ids[0], make([]kmsg.OffsetFetchRequestGroup, len(ids))
	for i, id := range ids {
		request.Groups[i] = kmsg.NewOffsetFetchRequestGroup()
		request.Groups[i].Group = id
	}
	response, err := request.RequestWith(ctx, s)
	if err != nil {
		p.problems.add(err, "the commits on broker %d", s.id)
		return true
	}
	if response.Version < 8 {
		p.takeCommits(b.groups[ids[0]], asBatched(response))
		return false
	}
	for _, answer := range response.Groups {
		if group := b.groups[answer.Group]; group != nil {
			p.takeCommits(group, answer)
		}
	}
	return true
}

func asBatched(response *kmsg.OffsetFetchResponse) kmsg.OffsetFetchResponseGroup {
	group := kmsg.OffsetFetchResponseGroup{ErrorCode: response.ErrorCode}
	for _, topic := range response.Topics {
		converted := kmsg.OffsetFetchResponseGroupTopic{Topic: topic.Topic}
		for _, partition := range topic.Partitions {
			converted.Partitions = append(converted.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition(partition))
		}
		group.Topics = append(group.Topics, converted)
	}
	return group
}

func (p *poll) takeCommits(group *listedGroup, answer kmsg.OffsetFetchResponseGroup) {
	code := answer.ErrorCode
	topics := make([]lag.TopicCommits, 0, len(answer.Topics))
	for _, topic := range answer.Topics {
		name, count := p.watchedTopic(topic.Topic)
		if count == 0 {
			continue
		}
		commits := make([]lag.Commit, 0, len(topic.Partitions))
		for i := range topic.Partitions {
			partition := &topic.Partitions[i]
			code = cmp.Or(code, partition.ErrorCode)
			if partition.Offset >= 0 && partition.Partition >= 0 && partition.Partition < count {
				commits = append(commits, lag.Commit{Partition: partition.Partition, Owner: lag.NoOwner, Offset: partition.Offset})
			}
		}
		topics = append(topics, lag.TopicCommits{Topic: name, Commits: commits})
	}
	p.settleCommits(group, topics, code)
}

func (p *poll) fetchShareOffsets(ctx context.Context, s *share, b batch) {
	request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, id := range b.ids {
		request.Groups = append(request.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: id})
	}
	response, err := request.RequestWith(ctx, s)
	if err != nil {
		p.problems.add(err, "the share groups of broker %d", s.id)
		return
	}
	for _, answer := range response.Groups {
		if group := b.groups[answer.GroupID]; group != nil {
			p.takeShareOffsets(group, answer, response.Version >= 1)
		}
	}
}

func (p *poll) takeShareOffsets(group *listedGroup, answer kmsg.DescribeShareGroupOffsetsResponseGroup, hasLag bool) {
	code := answer.ErrorCode
	var topics []lag.TopicCommits
	for _, topic := range answer.Topics {
		name, count := p.watchedTopic(topic.Topic)
		commits := lag.TopicCommits{Topic: name}
		if hasLag {
			commits.ShareLag = lag.ShareLag{}
		}
		for _, partition := range topic.Partitions {
			if partition.Partition < 0 || partition.Partition >= count {
				continue
			}
			code = cmp.Or(code, partition.ErrorCode)
			if partition.StartOffset >= 0 {
				commits.Commits = append(commits.Commits, lag.Commit{Partition: partition.Partition, Owner: lag.NoOwner, Offset: partition.StartOffset})
			}
			if hasLag && partition.Lag >= 0 {
				commits.ShareLag[partition.Partition] = partition.Lag
			}
		}
		topics = append(topics, commits)
	}
	p.settleCommits(group, topics, code)
}

// watchedTopic returns the sample's copy of a topic's name and how many
// partitions it has: none if it is filtered out or deleted.
func (p *poll) watchedTopic(name string) (string, int32) {
	i, ok := p.topicAt[name]
	if !ok {
		return "", 0
	}
	return p.sample.Topics[i].Name, int32(len(p.sample.Topics[i].Partitions))
}

// settleCommits puts a group's commits in order, unless any part of them had an error.
func (p *poll) settleCommits(group *listedGroup, topics []lag.TopicCommits, code int16) {
	switch err := kerr.ErrorForCode(code); {
	case err == nil:
		group.Fetched, group.Topics = true, sortCommits(topics)
	case errors.Is(err, kerr.GroupIDNotFound): // deleted since it was listed
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		p.journal.once("some groups are listed but cannot be read; grant Describe on them or exclude them, and run lagwatch check", nil)
		fallthrough
	default:
		p.problems.add(err, "the commits of group %q", group.Name)
	}
}

func sortCommits(topics []lag.TopicCommits) []lag.TopicCommits {
	topics = slices.DeleteFunc(topics, func(t lag.TopicCommits) bool { return len(t.Commits) == 0 })
	slices.SortFunc(topics, func(a, b lag.TopicCommits) int { return strings.Compare(a.Topic, b.Topic) })
	for i := range topics {
		commits := topics[i].Commits
		if !placeByPartition(commits) {
			slices.SortFunc(commits, func(a, b lag.Commit) int { return cmp.Compare(a.Partition, b.Partition) })
			topics[i].Commits = slices.CompactFunc(commits, func(a, b lag.Commit) bool { return a.Partition == b.Partition })
		}
	}
	return topics
}

// placeByPartition sorts the usual case, a commit on every partition, in one
// pass. It reports false for any other. Brokers send commits in hash order.
func placeByPartition(commits []lag.Commit) bool {
	for i := range commits {
		for to := int(commits[i].Partition); to != i; to = int(commits[i].Partition) {
			if to >= len(commits) || int(commits[to].Partition) == to {
				return false
			}
			commits[i], commits[to] = commits[to], commits[i]
		}
	}
	return true
}
