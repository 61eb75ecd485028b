package collector

import (
	"context"
	"slices"
	"strings"
)

// firstVersionWithLocalStart is the version of ListOffsets that came with Kafka's tiered storage.
// An earlier one takes the question for a search by time.
const firstVersionWithLocalStart = 8

// mayBeTiered is also true of a topic whose configuration could not be read.
func (s *tailScan) mayBeTiered() bool { return s.retention.Tiered || !s.retention.Known }

// dropRemoteScans ends the scans that are not known to start on the leader's own disk,
// since a fetch below the local log start makes the broker open a remote segment.
func (b *broker) dropRemoteScans(ctx context.Context, scans []*tailScan) {
	doubtful := slices.DeleteFunc(slices.Clone(scans), func(scan *tailScan) bool { return !scan.mayBeTiered() })
	if len(doubtful) == 0 {
		return
	}
	starts, tooOld := b.localStarts(ctx, doubtful)
	for _, scan := range doubtful {
		start, known := starts[scan.partitionKey()]
		isLocal := known && scan.next >= start
		hasNoTiers := tooOld && !scan.retention.Tiered
		scan.done = !isLocal && !hasNoTiers
	}
}

// localStarts leaves out the partitions that got no answer. It sorts the scans.
func (b *broker) localStarts(ctx context.Context, scans []*tailScan) (starts map[partitionKey]int64, tooOld bool) {
	slices.SortFunc(scans, func(a, b *tailScan) int { return strings.Compare(a.Topic, b.Topic) })
	request := newOffsetsRequest(b.pool.options, len(scans))
	asked := map[partitionKey]bool{}
	for _, scan := range scans {
		if !asked[scan.partitionKey()] {
			asked[scan.partitionKey()] = true
			request.add(scan.Topic, scan.Partition, scan.leaderEpoch, localLogStart().timestamp)
		}
	}
	response, err := request.RequestWith(ctx, optional{b})
	if err != nil {
		return nil, false // The failure is counted, and the questions will be asked again.
	}
	if response.Version < firstVersionWithLocalStart {
		return nil, true
	}
	starts = map[partitionKey]int64{}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if answer.ErrorCode == 0 && answer.Offset >= 0 {
				starts[partitionKey{topic.Topic, answer.Partition}] = answer.Offset
			}
		}
	}
	return starts, false
}
