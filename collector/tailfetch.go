package collector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

const (
	// A scan first asks for room for a dozen markers, so that a backlog costs little more than
	// its first batch. It asks for more after each reply that did not settle it.
	firstTailBytes  = 1 << 10
	tailBytesGrowth = 4
	// maxFetchBytes bounds one request, and so the memory that its reply takes.
	maxFetchBytes = 1 << 20
	// minFetchBytes is the least budget that is worth a request. With less, the budget's
	// steady refill would keep small requests going until the time is up.
	minFetchBytes = 64 << 10

	readCommitted          = 1
	lastFetchVersionByName = 12
)

var errOverBudget = errors.New("the bytes for this minute are used up")

type partitionKey struct {
	topic     string
	partition int32
}

func (s *tailScan) partitionKey() partitionKey { return partitionKey{s.Topic, s.Partition} }

// fetchTails works through the scans of the partitions that the broker leads. Its error
// says why it stopped early, and holds no part of a reply.
func (b *broker) fetchTails(ctx context.Context, scans []*tailScan) error {
	if err := b.mayFetch(time.Now()); err != nil {
		return err
	}
	b.dropRemoteScans(ctx, scans)
	for {
		scans = slices.DeleteFunc(scans, func(scan *tailScan) bool { return scan.done })
		if len(scans) == 0 {
			return nil
		}
		if err := b.mayFetch(time.Now()); err != nil {
			return err
		}
		room := min(maxFetchBytes, b.pool.tailBudget.available(time.Now()))
		room = max(room, minFetchBytes) // Another leader may have spent the budget just now.
		if err := b.fetchRound(ctx, nextRound(scans, room), room); err != nil {
			return err
		}
	}
}

func (b *broker) mayFetch(now time.Time) error {
	switch {
	case now.Before(b.throttledUntil):
		return fmt.Errorf("the broker has throttled fetches for another %s", b.throttledUntil.Sub(now).Round(time.Millisecond))
	case b.pool.tailBudget.available(now) < minFetchBytes:
		return errOverBudget
	}
	return nil
}

// nextRound returns the first scans whose limits fit the room, and at least one.
// A request can name a partition only once, so other questions about it wait for a later round.
func nextRound(scans []*tailScan, room int) (round []*tailScan) {
	taken := map[partitionKey]bool{}
	for _, scan := range scans {
		if taken[scan.partitionKey()] {
			continue
		}
		if scan.byteLimit > room && len(round) > 0 {
			break
		}
		taken[scan.partitionKey()] = true
		room -= scan.byteLimit
		round = append(round, scan)
	}
	return round
}

// fetchRound sends one request. Unless it fails, the first scan has advanced or is done afterwards.
func (b *broker) fetchRound(ctx context.Context, round []*tailScan, room int) error {
	answered, err := b.tails.Request(ctx, newTailRequest(round, room))
	if err != nil {
		return err
	}
	response := answered.(*kmsg.FetchResponse)
	b.pool.tailBudget.spend(fetchedBytes(response), time.Now())
	if response.ThrottleMillis > 0 {
		throttle := time.Duration(response.ThrottleMillis) * time.Millisecond
		b.throttledUntil = time.Now().Add(throttle)
		return fmt.Errorf("the broker has throttled fetches for %s", throttle)
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return err
	}

	// The first partition that has any batch gets it whole. A later one may only have lacked room.
	replies, batchWasDue := repliesByPartition(response, round), true
	for _, scan := range round {
		reply := replies[scan.partitionKey()]
		scan.readReply(reply, batchWasDue)
		if reply != nil && len(reply.RecordBatches) > 0 {
			batchWasDue = false
		}
	}
	return nil
}

func (s *tailScan) readReply(reply *kmsg.FetchResponseTopicPartition, batchWasDue bool) {
	switch {
	case reply == nil:
		s.done = true
	case reply.ErrorCode == kerr.TopicAuthorizationFailed.Code:
		s.answer.Outcome = logs.TailForbidden
		s.done, s.denied = true, true
	case reply.ErrorCode != 0:
		s.done = true
	default:
		before := s.next
		s.readBatches(reply.RecordBatches, reply.AbortedTransactions)
		s.byteLimit = min(s.byteLimit*tailBytesGrowth, maxFetchBytes)
		stuck := batchWasDue && s.next == before
		atStableEnd := reply.LastStableOffset >= 0 && s.next >= reply.LastStableOffset
		if stuck || atStableEnd {
			s.done = true
		}
	}
}

// newTailRequest asks with no wait and no session, which are kmsg's defaults. The broker fills
// its reply in the order of the request, so a topic is named again wherever that order needs it.
func newTailRequest(round []*tailScan, room int) kmsg.Request {
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = readCommitted
	request.MaxBytes = maxFetchBytes // The limits of the partitions keep it within the room.
	for _, scan := range round {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != scan.Topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: scan.Topic, TopicID: scan.topicID})
		}
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition = scan.Partition
		partition.CurrentLeaderEpoch = scan.leaderEpoch
		partition.FetchOffset = scan.next
		partition.PartitionMaxBytes = int32(min(scan.byteLimit, room))
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, partition)
	}
	if slices.ContainsFunc(round, func(scan *tailScan) bool { return scan.topicID == logs.TopicID{} }) {
		return fetchByName{request}
	}
	return request
}

// fetchByName is a Fetch for a cluster that gives its topics no ids, which later versions require.
type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return lastFetchVersionByName }

func repliesByPartition(response *kmsg.FetchResponse, round []*tailScan) map[partitionKey]*kmsg.FetchResponseTopicPartition {
	names := map[logs.TopicID]string{}
	for _, scan := range round {
		names[scan.topicID] = scan.Topic
	}
	replies := make(map[partitionKey]*kmsg.FetchResponseTopicPartition, len(round))
	for _, topic := range response.Topics {
		name := topic.Topic
		if response.Version > lastFetchVersionByName {
			name = names[topic.TopicID]
		}
		for i := range topic.Partitions {
			replies[partitionKey{name, topic.Partitions[i].Partition}] = &topic.Partitions[i]
		}
	}
	return replies
}

func fetchedBytes(response *kmsg.FetchResponse) (bytes int) {
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			bytes += len(topic.Partitions[i].RecordBatches)
		}
	}
	return bytes
}
