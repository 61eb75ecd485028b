package collector

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

func isShare(g *listedGroup) bool { return g.Protocol == logs.Share }

// readShareOffsets reads the offsets of a broker's share groups.
func (p *poll) readShareOffsets(ctx context.Context, b *brokerPoll) {
	if err := inBatches(b.groups, isShare, func(asked batch) error { return p.fetchShareOffsets(ctx, b, asked) }); err != nil {
		p.problems.add(err, "the share groups of broker %d", b.id)
	}
}

// fetchShareOffsets sends the one request that a broker answers by asking other brokers. It
// hangs while one of those is down, so a timeout leaves out the share groups and nothing else.
func (p *poll) fetchShareOffsets(ctx context.Context, b *brokerPoll, asked batch) error {
	if reason := b.sharesHang.Load(); reason != nil {
		return *reason
	}
	response, err := newShareOffsetsRequest(asked.ids).RequestWith(ctx, optional{b.broker})
	if timedOut(err) && ctx.Err() == nil {
		b.suspendShares(err, asked.ids)
	}
	if err != nil {
		return err
	}
	for _, answer := range response.Groups {
		if group := asked.groups[answer.GroupID]; group != nil {
			p.takeShareOffsets(group, answer, response.Version >= 1)
		}
	}
	return nil
}

// suspendShares spares later polls the timeout, until the broker answers for those groups again.
func (b *broker) suspendShares(err error, groups []string) {
	b.suspend(&b.sharesHang, err, func() error {
		_, err := newShareOffsetsRequest(groups).RequestWith(b.ctx, b.shareRetries)
		return err
	})
}

func newShareOffsetsRequest(groups []string) *kmsg.DescribeShareGroupOffsetsRequest {
	request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, id := range groups {
		request.Groups = append(request.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: id})
	}
	return request
}

func (p *poll) takeShareOffsets(group *listedGroup, answer kmsg.DescribeShareGroupOffsetsResponseGroup, hasLag bool) {
	var found commitList
	for _, topic := range answer.Topics {
		found.beginTopic(p.watchedTopic, topic.Topic, len(topic.Partitions))
		lags := logs.ShareLag{}
		for _, partition := range topic.Partitions {
			if found.add(partition.Partition, partition.StartOffset, false, partition.ErrorCode); partition.Lag >= 0 {
				lags[partition.Partition] = partition.Lag
			}
		}
		if hasLag && found.partitions > 0 {
			found.topics[len(found.topics)-1].ShareLag = lags
		}
	}
	p.finishCommits(group, found.topics, cmp.Or(answer.ErrorCode, found.code))
}
