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
		c := clusterCheck{cluster: cluster, Section: Section{title: "Cluster " + cluster.Name}}
		connection, err := cluster.Load()
		if err != nil {
			c.addf(markFail, "%v", err)
			return c.Section
		}
		c.network = &network{connection, timeout, make(map[string]*broker)}
		defer c.network.close()
		c.run(ctx)
		return c.Section
	})
}

type clusterCheck struct {
	Section
	cluster collector.Cluster
	network *network
}

// listing is an advertised broker, and the groups that it coordinates.
type listing struct {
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
	reached := c.reachBrokers(ctx, metadata)
	if len(reached) == 0 {
		return
	}
	for _, l := range reached {
		c.groups = append(c.groups, watched(slices.Clone(l.groups), c.cluster.Groups)...)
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
	c.title += ": " + c.network.Protocol()
	if c.network.Mechanism != "" {
		c.title += " with " + c.network.Mechanism
	}
	if principal := c.network.Principal(); connected && principal != "" {
		c.title += ", as " + principal
	}
	for _, warning := range c.network.Warnings {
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
	for _, address := range c.network.Seeds {
		seeds = append(seeds, c.network.broker(address))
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

// reachBrokers reports on each advertised broker, and returns those that answer.
func (c *clusterCheck) reachBrokers(ctx context.Context, metadata *kmsg.MetadataResponse) (reached []listing) {
	if len(metadata.Brokers) == 0 {
		c.addf(markFail, "the cluster advertises no broker; it may still be starting")
	}
	var all []listing
	for _, b := range metadata.Brokers {
		all = append(all, listing{broker: c.network.broker(addressOf(b)), id: b.NodeID, led: firstLed(metadata, b.NodeID)})
	}
	slices.SortFunc(all, func(a, b listing) int { return cmp.Compare(a.id, b.id) })
	for _, l := range inParallel(all, func(l listing) listing { return l.withGroups(ctx) }) {
		if l.err != nil {
			c.addf(markFail, "broker %d at %v", l.id, l.err)
			continue
		}
		c.addf(markOK, "broker %d at %s", l.id, l.address)
		reached = append(reached, l)
	}
	return reached
}

func (l listing) withGroups(ctx context.Context) listing {
	response, err := kmsg.NewPtrListGroupsRequest().RequestWith(ctx, l.broker)
	if err != nil {
		l.err = err
		return l
	}
	l.err = l.network.Explain(l.address, kerr.ErrorForCode(response.ErrorCode))
	for _, group := range response.Groups {
		l.groups = append(l.groups, group.Group)
	}
	return l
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
