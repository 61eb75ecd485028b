package check

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector"
)

// Clusters connects to every broker of each cluster, and tries what each
// feature needs. The timeout is for one request.
func Clusters(ctx context.Context, clusters []collector.Cluster, timeout time.Duration) []Section {
	return inParallel(clusters, func(cluster collector.Cluster) Section {
		c := clusterCheck{cluster: cluster, Section: Section{title: "Cluster " + cluster.Name, name: cluster.Name}}
		connection, err := cluster.Load()
		if err != nil {
			c.addf(markFail, "%v", err)
			return c.Section
		}
		c.clients = &clients{connection, timeout, make(map[string]*broker)}
		defer c.clients.close()
		c.run(ctx)
		c.checkConnect(ctx, c.kafkaID, timeout)
		return c.Section
	})
}

type clusterCheck struct {
	Section
	cluster collector.Cluster
	clients *clients
	kafkaID string // empty until a broker has answered
}

// advertisedBroker is an advertised broker, and the groups that it coordinates.
type advertisedBroker struct {
	*broker
	id     int32
	groups []string
	led    []kmsg.DescribeLogDirsRequestTopic // one partition that it leads, or none
	err    error
}

func (c *clusterCheck) run(ctx context.Context) {
	metadata := c.bootstrap(ctx)
	c.describeConnection(metadata != nil)
	if metadata == nil {
		return
	}
	c.kafkaID = clusterID(metadata)
	reached := c.checkBrokers(ctx, metadata)
	if len(reached) == 0 {
		return
	}
	for _, b := range reached {
		c.groups = append(c.groups, watched(slices.Clone(b.groups), c.cluster.Groups)...)
	}
	var topics []string
	for _, topic := range metadata.Topics {
		if topic.Topic != nil && !topic.IsInternal {
			topics = append(topics, *topic.Topic)
		}
	}
	c.topics, c.listed = watched(slices.Clone(topics), c.cluster.Topics), len(reached) == len(metadata.Brokers)
	c.tryFeatures(ctx, reached, topics, c.listed)
}

func (c *clusterCheck) describeConnection(connected bool) {
	c.title += ": " + c.clients.Protocol()
	if c.clients.Mechanism != "" {
		c.title += " with " + c.clients.Mechanism
	}
	if principal := c.clients.Principal(); connected && principal != "" {
		c.title += ", as " + principal
	}
	for _, warning := range c.clients.Warnings {
		c.addf(markWarn, "%s", warning)
	}
}

// bootstrap asks every seed, and returns the first answer, or nil.
func (c *clusterCheck) bootstrap(ctx context.Context) *kmsg.MetadataResponse {
	type answer struct {
		seed     string
		metadata *kmsg.MetadataResponse
		err      error
	}
	var seeds []*broker
	for _, address := range c.clients.Seeds {
		seeds = append(seeds, c.clients.broker(address))
	}
	answers := inParallel(seeds, func(seed *broker) answer {
		metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, seed)
		return answer{seed.address, metadata, err}
	})
	first := slices.IndexFunc(answers, func(a answer) bool { return a.err == nil })
	if first < 0 {
		for _, a := range answers {
			c.addf(markFail, "%v", a.err)
		}
		return nil
	}
	metadata := answers[first].metadata
	for _, a := range answers {
		advertised := slices.ContainsFunc(metadata.Brokers, func(b kmsg.MetadataResponseBroker) bool { return addressOf(b) == a.seed })
		switch {
		case a.err != nil && !advertised: // an advertised one gets its own line
			c.addf(markWarn, "bootstrap server %v", a.err)
		case a.err == nil && clusterID(a.metadata) != clusterID(metadata):
			c.addf(markFail, "%s and %s belong to different clusters; give each cluster its own entry under clusters", answers[first].seed, a.seed)
		}
	}
	return metadata
}

// checkBrokers reports on each advertised broker, and returns those that answer.
func (c *clusterCheck) checkBrokers(ctx context.Context, metadata *kmsg.MetadataResponse) (reached []advertisedBroker) {
	if len(metadata.Brokers) == 0 {
		c.addf(markFail, "the cluster advertises no broker; it may still be starting")
	}
	var all []advertisedBroker
	for _, b := range metadata.Brokers {
		all = append(all, advertisedBroker{broker: c.clients.broker(addressOf(b)), id: b.NodeID, led: firstLed(metadata, b.NodeID)})
	}
	slices.SortFunc(all, func(a, b advertisedBroker) int { return cmp.Compare(a.id, b.id) })
	for _, b := range inParallel(all, func(b advertisedBroker) advertisedBroker { return b.withGroups(ctx) }) {
		if b.err != nil {
			c.addf(markFail, "broker %d at %v", b.id, b.err)
			continue
		}
		c.addf(markOK, "broker %d at %s", b.id, b.address)
		reached = append(reached, b)
	}
	return reached
}

func (b advertisedBroker) withGroups(ctx context.Context) advertisedBroker {
	response, err := kmsg.NewPtrListGroupsRequest().RequestWith(ctx, b.broker)
	if err != nil {
		b.err = err
		return b
	}
	b.err = b.clients.Explain(b.address, kerr.ErrorForCode(response.ErrorCode))
	for _, group := range response.Groups {
		b.groups = append(b.groups, group.Group)
	}
	return b
}

func firstLed(metadata *kmsg.MetadataResponse, broker int32) []kmsg.DescribeLogDirsRequestTopic {
	for _, topic := range metadata.Topics {
		for _, partition := range topic.Partitions {
			if topic.Topic != nil && partition.Leader == broker {
				return []kmsg.DescribeLogDirsRequestTopic{{Topic: *topic.Topic, Partitions: []int32{partition.Partition}}}
			}
		}
	}
	return nil
}

func addressOf(b kmsg.MetadataResponseBroker) string {
	return net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
}

func clusterID(metadata *kmsg.MetadataResponse) string {
	return *cmp.Or(metadata.ClusterID, new(""))
}
