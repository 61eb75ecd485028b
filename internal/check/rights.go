package check

import (
	"context"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// absentName stands for every name that we cannot see. Kafka checks ACLs before
// it looks a name up, so its answer for this one tells "denied" from "none".
const absentName = "any-other-name.lagwatch-check"

// right is an operation on a kind of resource, and how far we turn out to have it.
type right struct {
	operation, resource string // as kafka-acls spells them
	iamAction           string

	allowed int
	denied  []string
	hidden  bool  // it is denied on names that we cannot see, if there are any
	err     error // why it could not be tried
}

func (r *right) record(name string, errorCode int16) {
	err := kerr.ErrorForCode(errorCode)
	denied := slices.Contains([]error{kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed}, err)
	switch {
	case name == absentName:
		r.hidden = denied
	case denied:
		r.denied = append(r.denied, name)
	case err != nil && !kerr.IsRetriable(err) && r.resource != "group": // one odd group does not stop the rest
		r.err = err // hosted clusters refuse with other codes
	default:
		r.allowed++
	}
}

// describeTopics takes the topics that the cluster listed, which are those we may describe.
func describeTopics(ctx context.Context, b *broker, topics []string) right {
	r := right{operation: "Describe", resource: "topic", iamAction: "DescribeTopic", allowed: len(topics)}
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(absentName)}}
	response, err := request.RequestWith(ctx, b)
	if r.err = err; err == nil && len(response.Topics) == 1 {
		r.record(absentName, response.Topics[0].ErrorCode)
	}
	return r
}

// describeGroups tries the listed groups too: Describe on the cluster lists them all, but opens none.
func describeGroups(ctx context.Context, listings []listing) right {
	r := right{operation: "Describe", resource: "group", iamAction: "DescribeGroup"}
	for _, l := range listings {
		for batch := range slices.Chunk(append(slices.Clip(l.groups), absentName), batchSize) {
			request := kmsg.NewPtrDescribeGroupsRequest()
			request.Groups = batch
			response, err := request.RequestWith(ctx, l.broker)
			if r.err = err; err != nil {
				return r
			}
			for _, group := range response.Groups {
				r.record(group.Group, group.ErrorCode)
			}
		}
	}
	return r
}

// batchSize keeps each request quick on a large cluster.
const batchSize = 1000

func describeTopicConfigs(ctx context.Context, b *broker, topics []string) right {
	r := right{operation: "DescribeConfigs", resource: "topic", iamAction: "DescribeTopicDynamicConfiguration"}
	if len(topics) == 0 {
		topics = []string{absentName}
	}
	r.tryConfigs(ctx, b, kmsg.ConfigResourceTypeTopic, topics, "retention.ms")
	return r
}

func describeBrokerConfigs(ctx context.Context, l listing) right {
	r := right{operation: "DescribeConfigs", resource: "cluster", iamAction: "DescribeClusterDynamicConfiguration"}
	r.tryConfigs(ctx, l.broker, kmsg.ConfigResourceTypeBroker, []string{strconv.Itoa(int(l.id))}, "offsets.retention.minutes")
	return r
}

func (r *right) tryConfigs(ctx context.Context, b *broker, kind kmsg.ConfigResourceType, names []string, key string) {
	for batch := range slices.Chunk(names, batchSize) {
		request := kmsg.NewPtrDescribeConfigsRequest()
		for _, name := range batch {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: []string{key}})
		}
		response, err := request.RequestWith(ctx, b)
		if err != nil {
			r.err = err
			return
		}
		for _, resource := range response.Resources {
			r.record(resource.ResourceName, resource.ErrorCode)
		}
	}
}

func describeLogDirs(ctx context.Context, b *broker) right {
	r := right{operation: "Describe", resource: "cluster", iamAction: "DescribeCluster"}
	request := kmsg.NewPtrDescribeLogDirsRequest()
	request.Topics = []kmsg.DescribeLogDirsRequestTopic{} // nil would ask for all
	response, err := request.RequestWith(ctx, b)
	switch {
	case err != nil:
		r.err = err
	case response.Version < 3 && len(response.Dirs) == 0: // all that a refusal looked like
		r.record("", kerr.ClusterAuthorizationFailed.Code)
	default:
		r.record("", response.ErrorCode)
	}
	return r
}
