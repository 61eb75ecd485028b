package collector

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

const offsetsTopic = "__consumer_offsets"

// readMetadata lays out the sample's brokers and topics, and what each broker leads.
func (p *poll) readMetadata(ctx context.Context) error {
	metadata, err := p.fetchMetadata(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(metadata.Brokers, func(a, b kmsg.MetadataResponseBroker) int { return cmp.Compare(a.NodeID, b.NodeID) })
	byID := make(map[int32]*brokerPoll, len(metadata.Brokers))
	p.pool.advertised = nil
	p.pool.byID = make(map[int32]*broker, len(metadata.Brokers))
	for _, b := range metadata.Brokers {
		address := validUTF8(net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))))
		byID[b.NodeID] = &brokerPoll{broker: p.pool.broker(address), id: b.NodeID}
		p.pool.byID[b.NodeID] = p.pool.broker(address)
		p.brokers = append(p.brokers, byID[b.NodeID])
		p.sample.Brokers = append(p.sample.Brokers, logs.Broker{ID: b.NodeID, Address: address})
		p.pool.advertised = append(p.pool.advertised, address)
	}
	p.pool.keepOnly(slices.Concat(p.pool.advertised, p.pool.connection.Seeds))

	p.noTopics, p.coordinatorMissing = len(metadata.Topics) == 0, coordinatorMissing(metadata.Topics, byID)
	topics := p.watchedTopics(metadata.Topics)
	p.sample.Topics, p.topicAt = make([]logs.Topic, len(topics)), make(map[string]int, len(topics))
	earlier := p.topics
	p.topics, p.caches = make(map[string]*topicCache, len(topics)), make([]*topicCache, len(topics))
	for i, topic := range topics {
		name := topicName(topic)
		cache := renewed(earlier[name], topic.TopicID, len(topic.Partitions))
		p.topicAt[name], p.topics[name], p.caches[i] = i, cache, cache
		p.layOutTopic(i, topic, byID)
	}
	p.topicNames = sync.OnceValue(func() map[logs.TopicID]string {
		names := make(map[logs.TopicID]string, len(p.sample.Topics))
		for _, topic := range p.sample.Topics {
			names[topic.ID] = topic.Name
		}
		return names
	})
	return nil
}

// topicName returns "" for a topic that the broker gave only an id.
func topicName(topic kmsg.MetadataResponseTopic) string {
	if topic.Topic == nil {
		return ""
	}
	return *topic.Topic
}

// watchedTopics drops the topics that are unusable or filtered out, and sorts the rest and their partitions.
func (p *poll) watchedTopics(topics []kmsg.MetadataResponseTopic) []kmsg.MetadataResponseTopic {
	topics = slices.DeleteFunc(topics, func(topic kmsg.MetadataResponseTopic) bool {
		name := topicName(topic)
		usable := name != "" && utf8.ValidString(name) && len(topic.Partitions) > 0
		return !usable || !p.cluster.Topics.Allows(name)
	})
	slices.SortFunc(topics, func(a, b kmsg.MetadataResponseTopic) int { return strings.Compare(topicName(a), topicName(b)) })
	for _, topic := range topics {
		slices.SortFunc(topic.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	}
	return topics
}

func (p *poll) layOutTopic(index int, topic kmsg.MetadataResponseTopic, byID map[int32]*brokerPoll) {
	name := topicName(topic)
	cache, stalePolls := p.caches[index], 0
	laidOut := slices.Repeat([]logs.Log{{Leader: logs.NoLeader}}, len(cache.logs))
	p.sample.Topics[index] = logs.Topic{Name: name, ID: topic.TopicID, Partitions: laidOut}
	for i := range cache.logs {
		cache.logs[i].leader = logs.NoLeader
	}
	for _, partition := range topic.Partitions {
		if partition.Partition < 0 || int(partition.Partition) >= len(laidOut) {
			continue
		}
		log := &laidOut[partition.Partition]
		log.Leader, log.Epoch, log.Replicas, log.ISR = partition.Leader, partition.LeaderEpoch, partition.Replicas, partition.ISR
		switch leader := byID[partition.Leader]; {
		case leader == nil:
			p.problems.add(kerr.LeaderNotAvailable, "partition %d of topic %q", partition.Partition, name)
		case !cache.currentEpoch(partition.Partition, partition.LeaderEpoch):
			p.problems.add(kerr.FencedLeaderEpoch, "partition %d of topic %q", partition.Partition, name)
			stalePolls = cache.stalePolls + 1
		default:
			cache.logs[partition.Partition].leader = leader.id
			leader.led = append(leader.led, ledPartition{int32(index), partition.Partition, partition.LeaderEpoch})
		}
	}
	cache.stalePolls = stalePolls
}

// coordinatorMissing reports whether some groups may have no broker to list them.
// Where the offsets topic is hidden from us, any leaderless partition suggests it.
func coordinatorMissing(topics []kmsg.MetadataResponseTopic, byID map[int32]*brokerPoll) bool {
	if i := slices.IndexFunc(topics, func(t kmsg.MetadataResponseTopic) bool { return topicName(t) == offsetsTopic }); i >= 0 {
		topics = topics[i : i+1]
	}
	for _, topic := range topics {
		for _, partition := range topic.Partitions {
			if byID[partition.Leader] == nil {
				return true
			}
		}
	}
	return false
}

// fetchMetadata asks one broker, and all the others if that one fails or is slow.
func (p *poll) fetchMetadata(ctx context.Context) (*kmsg.MetadataResponse, error) {
	addresses := slices.Clone(p.pool.advertised)
	for _, seed := range p.pool.connection.Seeds {
		if !slices.Contains(addresses, seed) {
			addresses = append(addresses, seed)
		}
	}
	var (
		answers  = make([]*kmsg.MetadataResponse, len(addresses))
		errs     = make([]error, len(addresses))
		finished = make(chan int, len(addresses))
		running  sync.WaitGroup
		first    = p.nextMetadataBroker()
	)
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	firstFailed := make(chan struct{})
	for i, address := range addresses {
		b := p.pool.broker(address)
		running.Go(func() {
			if i != first && !waitFor(ctx, firstFailed, p.options.RequestTimeout/5) {
				errs[i] = ctx.Err()
			} else if answers[i], errs[i] = askMetadata(ctx, b); errs[i] != nil && i == first {
				close(firstFailed)
			}
			finished <- i
		})
	}
	for range addresses {
		if i := <-finished; errs[i] == nil {
			return answers[i], nil
		}
	}
	return nil, errs[0]
}

// nextMetadataBroker takes the brokers that answer in turn, so that one whose metadata
// is out of date misleads one poll at most. It returns an index into advertised.
func (p *poll) nextMetadataBroker() int {
	for range p.pool.advertised {
		p.metadataBroker = (p.metadataBroker + 1) % len(p.pool.advertised)
		if p.pool.broker(p.pool.advertised[p.metadataBroker]).offsets.answering.Load() {
			return p.metadataBroker
		}
	}
	return 0
}

// waitFor waits for a signal or a delay, and reports false if ctx ends first.
func waitFor(ctx context.Context, signal <-chan struct{}, delay time.Duration) bool {
	select {
	case <-signal:
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func askMetadata(ctx context.Context, b *broker) (*kmsg.MetadataResponse, error) {
	// No topic is named, so none can be created by asking.
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, b)
	if err != nil {
		return nil, err
	}
	if len(response.Brokers) == 0 {
		return nil, errors.New(b.address + " knows of no broker yet")
	}
	return response, nil
}
