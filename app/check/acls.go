package check

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/kafka"
)

// absentName stands for every name that we cannot see. Kafka checks ACLs before
// it looks a name up, so its answer for this one tells "denied" from "none".
const absentName = "any-other-name.lagwatch-check"

var errNoTopic = errors.New("there is no topic to try it on")

// permission is an operation on a kind of resource, and how far we turn out to have it.
type permission struct {
	operation, resource string // as kafka-acls spells them
	iamAction           string
	subject             string // what a service lacks if it does not offer this

	allowed int
	denied  []string
	hidden  bool  // it is denied on names that we cannot see, if there are any
	err     error // why it could not be tried
}

func (p *permission) record(name string, err error) {
	denied := slices.Contains([]error{kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed}, err)
	switch {
	case name == absentName:
		p.hidden = denied
	case denied:
		p.denied = append(p.denied, name)
	case err != nil && p.resource != "group": // one odd group does not stop the rest
		p.err = err // hosted clusters refuse with other codes
	default:
		p.allowed++
	}
}

// describeTopics takes the watched topics. The cluster listed them, so we may describe them.
func describeTopics(ctx context.Context, b *broker, topics []string) permission {
	p := permission{operation: "Describe", resource: "topic", iamAction: "DescribeTopic", subject: "Metadata", allowed: len(topics)}
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(absentName)}}
	response, err := request.RequestWith(ctx, b)
	if p.err = err; err == nil && len(response.Topics) == 1 {
		p.record(absentName, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	}
	return p
}

// describeGroups tries the listed groups too: Describe on the cluster lists them all, but opens none.
func describeGroups(ctx context.Context, brokers []advertisedBroker) permission {
	p := permission{operation: "Describe", resource: "group", iamAction: "DescribeGroup", subject: "DescribeGroups"}
	for _, b := range brokers {
		for batch := range slices.Chunk(append(slices.Clip(b.groups), absentName), batchSize) {
			request := kmsg.NewPtrDescribeGroupsRequest()
			request.Groups = batch
			response, err := request.RequestWith(ctx, b.broker)
			if p.err = err; err != nil {
				return p
			}
			for _, group := range response.Groups {
				p.record(group.Group, kerr.ErrorForCode(group.ErrorCode))
			}
		}
	}
	return p
}

// batchSize keeps each request quick on a large cluster.
const batchSize = 1000

func describeTopicConfigs(ctx context.Context, b *broker, topics []string) permission {
	p := permission{operation: "DescribeConfigs", resource: "topic", iamAction: "DescribeTopicDynamicConfiguration", subject: "a topic's retention.ms"}
	if len(topics) == 0 {
		topics = []string{absentName}
	}
	p.tryConfigs(ctx, b, kmsg.ConfigResourceTypeTopic, topics, "retention.ms")
	if p.err == nil && !p.hidden && p.allowed+len(p.denied) == 0 {
		p.err = errNoTopic
	}
	return p
}

func describeBrokerConfigs(ctx context.Context, b advertisedBroker) permission {
	p := permission{
		operation: "DescribeConfigs", resource: "cluster", iamAction: "DescribeClusterDynamicConfiguration",
		subject: "offsets.retention.minutes, so set offsets_retention",
	}
	p.tryConfigs(ctx, b.broker, kmsg.ConfigResourceTypeBroker, []string{strconv.Itoa(int(b.id))}, "offsets.retention.minutes")
	return p
}

func (p *permission) tryConfigs(ctx context.Context, b *broker, kind kmsg.ConfigResourceType, names []string, key string) {
	for batch := range slices.Chunk(names, batchSize) {
		request := kmsg.NewPtrDescribeConfigsRequest()
		for _, name := range batch {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: []string{key}})
		}
		response, err := request.RequestWith(ctx, b)
		if err != nil {
			p.err = err
			return
		}
		for _, resource := range response.Resources {
			if err := configError(resource, key); !errors.Is(err, kerr.UnknownTopicOrPartition) { // else deleted meanwhile
				p.record(resource.ResourceName, err)
			}
		}
	}
}

// configError returns nil only if the setting's value came back.
func configError(resource kmsg.DescribeConfigsResponseResource, key string) error {
	switch {
	case resource.ErrorCode != 0 && resource.ResourceType == kmsg.ConfigResourceTypeBroker:
		return kafka.BrokerConfigError(resource.ErrorCode)
	case resource.ErrorCode != 0:
		return kerr.ErrorForCode(resource.ErrorCode)
	case slices.ContainsFunc(resource.Configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool { return c.Name == key && c.Value != nil }):
		return nil
	}
	return kafka.ErrNotOffered
}

// describeLogDirs asks a broker for the size of a partition that it leads.
func describeLogDirs(ctx context.Context, reached []advertisedBroker) permission {
	p := permission{operation: "Describe", resource: "cluster", iamAction: "DescribeCluster", subject: "DescribeLogDirs"}
	b := reached[max(0, slices.IndexFunc(reached, func(b advertisedBroker) bool { return len(b.led) > 0 }))]
	request := kmsg.NewPtrDescribeLogDirsRequest()
	request.Topics = append([]kmsg.DescribeLogDirsRequestTopic{}, b.led...) // nil would ask for all
	response, err := request.RequestWith(ctx, b.broker)
	switch {
	case err != nil:
		p.err = err
	case response.ErrorCode != 0:
		p.record("", kerr.ErrorForCode(response.ErrorCode))
	case slices.ContainsFunc(response.Dirs, holdsSize):
		p.allowed++
	case len(b.led) > 0, response.Version < 3 && len(response.Dirs) == 0:
		p.record("", kerr.ClusterAuthorizationFailed) // Redpanda, and Kafka before 3.2, refuse by leaving the sizes out
	default:
		p.err = errNoTopic
	}
	return p
}

func holdsSize(dir kmsg.DescribeLogDirsResponseDir) bool {
	return slices.ContainsFunc(dir.Topics, func(t kmsg.DescribeLogDirsResponseDirTopic) bool { return len(t.Partitions) > 0 })
}
