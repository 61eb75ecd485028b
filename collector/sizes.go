package collector

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/lag"
)

const noSizes = "log sizes cannot be read, so the forecast leaves out retention.bytes; it needs Describe on the cluster, so run lagwatch check"

// refreshSizes reads the sizes of the logs that a broker leads, when they are due or one is lacking.
func (p *poll) refreshSizes(ctx context.Context, s *share) {
	if len(s.led) == 0 || !p.due(s.sizedAt) && (!s.givesSizes || !slices.ContainsFunc(s.led, p.lacksSize)) {
		return
	}
	request := kmsg.NewPtrDescribeLogDirsRequest()
	for _, led := range s.led {
		name := p.sample.Topics[led.topic].Name
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != name {
			request.Topics = append(request.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: name})
		}
		last := &request.Topics[len(request.Topics)-1]
		last.Partitions = append(last.Partitions, led.partition)
	}
	response, err := request.RequestWith(ctx, optional{s.broker})
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	gave := s.givesSizes
	s.sizedAt, s.givesSizes = p.sample.Time, err == nil && len(response.Dirs) > 0 // older brokers refuse with an empty list
	if !s.givesSizes {
		if !gave && ctx.Err() == nil && s.benched.Load() == nil { // no passing fault
			p.journal.once(noSizes, err)
			p.forgetSizes(s)
		}
		return
	}
	localStarts := p.readLocalStarts(ctx, s)
	for _, dir := range response.Dirs {
		for _, topic := range dir.Topics {
			p.takeSizes(s, topic, localStarts)
		}
	}
}

func (p *poll) forgetSizes(s *share) {
	for _, led := range s.led {
		log := &p.caches[led.topic].logs[led.partition]
		log.size, log.sizedOffsets = lag.Maybe[int64]{}, 0
	}
}

// lacksSize reports whether a log is new, or its size limit cannot be forecast from what we have.
func (p *poll) lacksSize(led ledPartition) bool {
	topic, log := p.caches[led.topic], p.log(led)
	cache := topic.logs[led.partition]
	return !cache.size.Known || topic.retention.Bytes.Known && cache.sizedOffsets == 0 && log.End.Value > log.Start.Value
}

// readLocalStarts finds where the local part of tiered logs begins, since a size counts that part alone.
func (p *poll) readLocalStarts(ctx context.Context, s *share) map[*lag.Log]int64 {
	var tiered []ledPartition
	for _, led := range s.led {
		if p.caches[led.topic].retention.Tiered {
			tiered = append(tiered, led)
		}
	}
	starts := make(map[*lag.Log]int64, len(tiered))
	_ = p.listOffsets(ctx, s, tiered, localLogStart(), &problems{}, func(log *lag.Log, offset int64) { starts[log] = offset })
	return starts
}

func (p *poll) takeSizes(s *share, topic kmsg.DescribeLogDirsResponseDirTopic, localStarts map[*lag.Log]int64) {
	index, asked := p.topicAt[topic.Topic]
	if !asked {
		return
	}
	cache := p.caches[index]
	for _, partition := range topic.Partitions {
		log := p.ledLog(s, index, partition.Partition)
		if log == nil || partition.IsFuture || !log.End.Known {
			continue
		}
		start := log.Start
		if cache.retention.Tiered {
			start.Value, start.Known = localStarts[log]
		}
		if start.Known {
			sized := &cache.logs[partition.Partition]
			sized.size, sized.sizedOffsets, sized.sizedEnd = lag.Some(partition.Size), max(0, log.End.Value-start.Value), log.End.Value
		}
	}
}
