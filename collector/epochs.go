package collector

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// epochEnd is where an earlier leader epoch ends in a partition's present log.
type epochEnd struct {
	topic     int // index into sample.Topics
	partition int32
	offset    int64
}

// readEpochEnds asks, for each log that has a new leader epoch, where the last one that we knew
// ends. If that is below an offset that we saw, an unclean election has cut records off. Offsets
// alone cannot show that once the log has grown back. A question that fails is asked again at the next poll.
func (p *poll) readEpochEnds(ctx context.Context, b *brokerPoll) {
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1 // That of a consumer, which needs only Describe.
	for _, led := range b.led {
		topic := &p.sample.Topics[led.topic]
		known := p.judge.Logs().Epoch(topic.Name, topic.ID, led.partition)
		if !known.Known || known.Value < 0 || known.Value >= led.epoch {
			continue
		}
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != topic.Name {
			request.Topics = append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic.Name})
		}
		last := &request.Topics[len(request.Topics)-1]
		last.Partitions = append(last.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: led.partition, CurrentLeaderEpoch: led.epoch, LeaderEpoch: known.Value,
		})
	}
	if len(request.Topics) == 0 {
		return
	}
	response, err := request.RequestWith(ctx, optional{b.broker})
	if err != nil {
		return
	}
	for _, topic := range response.Topics {
		index, asked := p.topicAt[topic.Topic]
		for _, answer := range topic.Partitions {
			if asked && answer.ErrorCode == 0 {
				b.epochEnds = append(b.epochEnds, epochEnd{index, answer.Partition, answer.EndOffset})
			}
		}
	}
}

// gatherEpochEnds puts the brokers' answers in the sample.
func (p *poll) gatherEpochEnds() {
	for _, b := range p.brokers {
		for _, end := range b.epochEnds {
			topic := &p.sample.Topics[end.topic]
			if topic.EpochEnds == nil {
				topic.EpochEnds = map[int32]int64{}
			}
			topic.EpochEnds[end.partition] = end.offset
		}
	}
}
