package collector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"lagwatch/collector/logs"
)

const (
	// singlesInFlight is how many requests are pipelined to a broker that takes
	// one group at a time, as Kafka does before 3.0.
	singlesInFlight = 16
	// singlesTimeouts is how many request timeouts such a broker gets to be asked
	// for one batch. A slow one would otherwise hold up the poll for many minutes.
	singlesTimeouts = 4
)

var errSinglesTooSlow = errors.New("it takes one group at a time, and answers too slowly to be asked for all")

func (p *poll) fetchCommits(ctx context.Context, b *brokerPoll, asked batch) error {
	if all, err := p.fetchCommitsOf(ctx, b, asked, asked.ids); all || err != nil {
		return err
	}
	deadline := time.Now().Add(max(singlesTimeouts*p.options.RequestTimeout, p.options.PollInterval))
	var singles errgroup.Group
	singles.SetLimit(singlesInFlight)
	for i := 1; i < len(asked.ids); i++ {
		singles.Go(func() error {
			if time.Now().After(deadline) {
				return errSinglesTooSlow
			}
			_, err := p.fetchCommitsOf(ctx, b, asked, asked.ids[i:i+1])
			return err
		})
	}
	return singles.Wait()
}

// fetchCommitsOf reports false if the broker's version made it answer for the first group alone.
func (p *poll) fetchCommitsOf(ctx context.Context, b *brokerPoll, asked batch, ids []string) (all bool, _ error) {
	response, err := b.Request(ctx, newCommitsRequest(ids))
	if err != nil {
		return false, err
	}
	reply := response.(*commitsReply)
	return reply.batched(), reply.eachGroup(p.watchedTopic, func(id string, topics []logs.TopicCommits, code int16) {
		if group := asked.groups[id]; group != nil {
			group.Coordinator = b.id
			p.finishCommits(group, topics, code)
		}
	})
}

// watchedTopic is a topicLookup.
func (p *poll) watchedTopic(name string) (string, int32) {
	i, ok := p.topicAt[name]
	if !ok {
		return "", 0
	}
	return p.sample.Topics[i].Name, int32(len(p.sample.Topics[i].Partitions))
}

// finishCommits puts a group's commits in order, unless any part of them had an error.
func (p *poll) finishCommits(group *listedGroup, topics []logs.TopicCommits, code int16) {
	group.errorCode = code
	switch err := kerr.ErrorForCode(code); {
	case err == nil:
		group.Fetched, group.Topics = true, sortCommits(topics)
	case group.Unlisted: // most brokers are not its coordinator
	case errors.Is(err, kerr.GroupIDNotFound): // deleted since it was listed
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		p.logger.warnOnce("some groups are listed but cannot be read; grant Describe on them or exclude them, and run lagwatch check", nil)
		fallthrough
	default:
		p.problems.add(err, "the commits of group %q", group.Name)
	}
}

func sortCommits(topics []logs.TopicCommits) []logs.TopicCommits {
	topics = slices.DeleteFunc(topics, func(t logs.TopicCommits) bool { return len(t.Commits) == 0 })
	slices.SortFunc(topics, func(a, b logs.TopicCommits) int { return strings.Compare(a.Topic, b.Topic) })
	for i := range topics {
		commits := topics[i].Commits
		if !placeByPartition(commits) {
			slices.SortFunc(commits, func(a, b logs.Commit) int { return cmp.Compare(a.Partition, b.Partition) })
			topics[i].Commits = slices.CompactFunc(commits, func(a, b logs.Commit) bool { return a.Partition == b.Partition })
		}
	}
	return topics
}

// placeByPartition sorts the usual case, a commit on every partition, in one
// pass. It reports false for any other. Brokers send commits in hash order.
func placeByPartition(commits []logs.Commit) bool {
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
