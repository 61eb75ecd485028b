package collector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

// sizeRefresh is the state of one broker's DescribeLogDirs.
type sizeRefresh struct {
	background[sizesRead]
	askedAt time.Time
	working bool // the last answer had sizes
}

type sizesRead struct {
	logs []sizedLog // sorted by topic and partition
	err  error
}

// sizedLog is a log as it stood when its size was asked for, and the answer.
type sizedLog struct {
	topic     string
	cache     *topicCache
	partition int32
	localOnly bool // the size leaves out a remote tier, so start is where the local part begins
	start     logs.Maybe[int64]
	end       int64
	size      logs.Maybe[int64]
}

// startSizes asks for the sizes of the logs that a broker leads, when they are due or one is lacking.
func (p *poll) startSizes(b *brokerPoll) {
	refresh := &b.sizeRefresh
	lacking := refresh.working && slices.ContainsFunc(b.led, p.lacksSize)
	wanted := lacking || p.due(refresh.askedAt)
	if !wanted || refresh.busy() || !b.available() {
		return
	}
	logs := make([]sizedLog, 0, len(b.led))
	for _, led := range b.led {
		if log, cache := p.log(led), p.caches[led.topic]; log.End.Known {
			logs = append(logs, sizedLog{
				topic: p.sample.Topics[led.topic].Name, cache: cache, partition: led.partition,
				localOnly: cache.localSizes, start: log.Start, end: log.End.Value,
			})
		}
	}
	if len(logs) == 0 {
		return
	}
	refresh.askedAt = p.began
	client, options := b.sizes, p.options
	refresh.start(b.broker, func(ctx context.Context) sizesRead {
		err := readSizes(ctx, client, logs)
		if err == nil {
			readLocalStarts(ctx, client, options, logs)
		}
		return sizesRead{logs, err}
	})
}

// lacksSize reports whether a log is new, or its size limit cannot be forecast from what we have.
func (p *poll) lacksSize(led ledPartition) bool {
	topic, log := p.caches[led.topic], p.log(led)
	cache := topic.logs[led.partition]
	wasEmpty := cache.sizedOffsets == 0 && log.End.Value > log.Start.Value
	return !cache.size.Known || wasEmpty && topic.retention.Bytes.Known
}

// takeSizes moves a broker's answer into the caches, if it is there in time.
func (p *poll) takeSizes(ctx context.Context, b *brokerPoll, wait time.Duration) {
	read, ok := b.sizeRefresh.take(ctx, wait)
	if !ok {
		return
	}
	failedTwice := read.err != nil && !b.sizeRefresh.working
	b.sizeRefresh.working = read.err == nil
	if failedTwice && b.available() {
		p.logger.warnOnce("log sizes cannot be read, so the forecast leaves out retention.bytes; "+warningAdvice(read.err, "Describe on the cluster"), read.err)
	}
	for _, log := range read.logs {
		cache := &log.cache.logs[log.partition]
		switch {
		case failedTwice:
			cache.forgetSize()
		case log.size.Known && log.start.Known && log.localOnly == log.cache.localSizes:
			cache.size, cache.sizedOffsets, cache.sizedEnd = log.size, max(0, log.end-log.start.Value), log.end
		}
	}
}

// errNoSizes is a refusal by Redpanda, or by Kafka before 3.2, which have no error code for one.
var errNoSizes = errors.New("the broker's answer holds no size")

func readSizes(ctx context.Context, c *client, sized []sizedLog) error {
	request := kmsg.NewPtrDescribeLogDirsRequest()
	for _, log := range sized {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != log.topic {
			request.Topics = append(request.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: log.topic})
		}
		last := &request.Topics[len(request.Topics)-1]
		last.Partitions = append(last.Partitions, log.partition)
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	for _, dir := range response.Dirs {
		for _, topic := range dir.Topics {
			asked := logsOfTopic(sized, topic.Topic)
			for _, partition := range topic.Partitions {
				// Redpanda lists a partition again under remote://. Either copy can be the whole log.
				if log := findSizedLog(asked, partition.Partition); log != nil && !partition.IsFuture {
					log.size = logs.Some(max(log.size.Value, partition.Size))
				}
			}
		}
	}
	if slices.ContainsFunc(sized, func(log sizedLog) bool { return log.size.Known }) {
		return nil
	}
	return cmp.Or(kerr.ErrorForCode(response.ErrorCode), errNoSizes)
}

// readLocalStarts leaves a start unknown where it gets no answer.
func readLocalStarts(ctx context.Context, c *client, options Options, sized []sizedLog) {
	var tiered []*sizedLog
	for i := range sized {
		if sized[i].localOnly {
			tiered = append(tiered, &sized[i])
		}
	}
	if len(tiered) == 0 {
		return
	}
	request := newOffsetsRequest(options, len(tiered))
	for _, log := range tiered {
		log.start.Known = false
		request.add(log.topic, log.partition, anyEpoch, localLogStart().timestamp)
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return
	}
	for _, topic := range response.Topics {
		asked := logsOfTopic(sized, topic.Topic)
		for _, answer := range topic.Partitions {
			if log := findSizedLog(asked, answer.Partition); log != nil && answer.ErrorCode == 0 && answer.Offset >= 0 {
				log.start = logs.Some(answer.Offset)
			}
		}
	}
}

func logsOfTopic(sized []sizedLog, topic string) []sizedLog {
	sized = sized[sort.Search(len(sized), func(i int) bool { return sized[i].topic >= topic }):]
	return sized[:sort.Search(len(sized), func(i int) bool { return sized[i].topic > topic })]
}

// findSizedLog searches the logs of one topic.
func findSizedLog(sized []sizedLog, partition int32) *sizedLog {
	if i, found := sort.Find(len(sized), func(i int) int { return cmp.Compare(partition, sized[i].partition) }); found {
		return &sized[i]
	}
	return nil
}
