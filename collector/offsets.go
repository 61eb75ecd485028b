package collector

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

// anyEpoch skips the check that the broker asked is still the leader.
const anyEpoch = -1

// offsetKind is a question that ListOffsets can answer.
type offsetKind struct {
	timestamp int64
	isolation int8
}

func logStart() offsetKind      { return offsetKind{timestamp: -2} }
func localLogStart() offsetKind { return offsetKind{timestamp: -4} }
func highWatermark() offsetKind { return offsetKind{timestamp: -1} }
func lastStable() offsetKind    { return offsetKind{timestamp: -1, isolation: 1} }

func (p *poll) readStarts(ctx context.Context, b *brokerPoll) error {
	return p.listOffsets(ctx, b, b.led, logStart(), &p.problems, func(log *logs.Log, offset int64) { log.Start = logs.Some(offset) })
}

// readEnds reads E, and then the last stable offset wherever a transaction may
// be open: where a group reads, and E has moved since none was.
func (p *poll) readEnds(ctx context.Context, b *brokerPoll) {
	if p.listOffsets(ctx, b, b.led, highWatermark(), &p.problems, func(log *logs.Log, offset int64) { log.End = logs.Some(offset) }) != nil {
		return
	}
	moved := make([]ledPartition, 0, len(b.led))
	for _, led := range b.led {
		switch log, cache := p.log(led), p.caches[led.topic]; {
		case !log.End.Known:
		case log.End.Value == cache.logs[led.partition].stableEnd:
			log.Stable = log.End
		case cache.consumed:
			moved = append(moved, led)
		}
	}
	_ = p.listOffsets(ctx, b, moved, lastStable(), &problems{}, func(log *logs.Log, offset int64) {
		log.Stable, log.End.Value = logs.Some(offset), max(log.End.Value, offset)
	})
	for _, led := range moved {
		if log := p.log(led); log.Stable == log.End {
			p.caches[led.topic].logs[led.partition].stableEnd = log.End.Value
		}
	}
}

// listOffsets asks one broker about partitions that it leads, and hands each answer to set.
func (p *poll) listOffsets(ctx context.Context, b *brokerPoll, partitions []ledPartition, kind offsetKind, failures *problems, set func(*logs.Log, int64)) error {
	if len(partitions) == 0 {
		return nil
	}
	request := newOffsetsRequest(p.options, len(partitions))
	request.IsolationLevel = kind.isolation
	for _, led := range partitions {
		request.add(p.sample.Topics[led.topic].Name, led.partition, led.epoch, kind.timestamp)
	}
	var to kmsg.Requestor = b
	if kind == lastStable() {
		to = optional{b.broker}
	}
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		failures.add(err, "broker %d", b.id)
		return err
	}
	for _, topic := range response.Topics {
		index, asked := p.topicAt[topic.Topic]
		if !asked {
			continue
		}
		for _, answer := range topic.Partitions {
			if answer.ErrorCode != 0 {
				failures.add(kerr.ErrorForCode(answer.ErrorCode), "partition %d of topic %q", answer.Partition, topic.Topic)
			} else if log := p.ledLog(b, index, answer.Partition); log != nil && answer.Offset >= 0 {
				set(log, answer.Offset)
			}
		}
	}
	return nil
}

// offsetsRequest builds a ListOffsets request from partitions that come sorted by topic.
type offsetsRequest struct {
	*kmsg.ListOffsetsRequest
	room []kmsg.ListOffsetsRequestTopicPartition // one allocation for all topics
}

func newOffsetsRequest(options Options, partitions int) *offsetsRequest {
	request := kmsg.NewPtrListOffsetsRequest()
	request.TimeoutMillis = int32(options.RequestTimeout.Milliseconds())
	return &offsetsRequest{request, make([]kmsg.ListOffsetsRequestTopicPartition, partitions)}
}

func (r *offsetsRequest) add(topic string, partition, epoch int32, timestamp int64) {
	if n := len(r.Topics); n == 0 || r.Topics[n-1].Topic != topic {
		r.Topics = append(r.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: r.room[:0]})
	}
	next := kmsg.NewListOffsetsRequestTopicPartition()
	next.Partition, next.CurrentLeaderEpoch, next.Timestamp = partition, epoch, timestamp
	last := &r.Topics[len(r.Topics)-1]
	last.Partitions, r.room = append(last.Partitions, next), r.room[1:]
}
