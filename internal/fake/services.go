package fake

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// This file makes a cluster answer as Kafka-compatible services do. The sources
// for each are in docs/connecting.md.

// Offering limits a cluster to the given versions of some requests. A negative one removes the request.
func Offering(highest map[kmsg.Key]int16) kfake.Opt {
	versions := kversion.V3_8_0()
	for key, version := range highest {
		versions.SetMaxKeyVersion(key.Int16(), version)
	}
	return kfake.MaxVersions(versions)
}

// Answer has the cluster answer every request of one kind. The reply comes with an empty response to fill.
func Answer[Request kmsg.Request, Response kmsg.Response](c *Cluster, reply func(Request, Response)) {
	var kind Request
	c.Fake.ControlKey(kind.Key(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		response := request.ResponseKind()
		reply(request.(Request), response.(Response))
		return response, nil, true
	})
}

// Redpanda is how a stand-in for Redpanda is set up.
type Redpanda struct {
	TopicConfigs map[string]string // of every topic
	// Every partition has these sizes, on disk and in the bucket.
	LocalSize, RemoteSize int64
	NoClusterACL          bool
}

// StartRedpanda is Start for a stand-in for Redpanda.
func StartRedpanda(fail func(error), r Redpanda, options ...kfake.Opt) *Cluster {
	c := Start(fail, append(options, kfake.ClusterID("redpanda.0c5a8b3e"), Offering(map[kmsg.Key]int16{
		kmsg.Metadata: 8, kmsg.ListOffsets: 4, kmsg.ListGroups: 4, kmsg.OffsetFetch: 7, kmsg.DescribeLogDirs: 2,
	}))...)
	Answer(c, r.describeLogDirs)
	Answer(c, func(request *kmsg.DescribeConfigsRequest, response *kmsg.DescribeConfigsResponse) {
		describeConfigs(request, response, r.TopicConfigs, 0) // a broker has no offsets.retention.minutes
	})
	return c
}

func (r Redpanda) describeLogDirs(request *kmsg.DescribeLogDirsRequest, response *kmsg.DescribeLogDirsResponse) {
	response.Dirs = []kmsg.DescribeLogDirsResponseDir{{Dir: "/var/lib/redpanda/data"}, {Dir: "remote://bucket"}}
	if r.NoClusterACL {
		return
	}
	for i, size := range []int64{r.LocalSize, r.RemoteSize} {
		for _, asked := range request.Topics {
			topic := kmsg.DescribeLogDirsResponseDirTopic{Topic: asked.Topic}
			for _, partition := range asked.Partitions {
				topic.Partitions = append(topic.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: partition, Size: size})
			}
			response.Dirs[i].Topics = append(response.Dirs[i].Topics, topic)
		}
	}
}

// HostedRetentionMillis is the retention.ms of every topic on a hosted stand-in.
const HostedRetentionMillis = 604_800_000

// HostedServices returns, by name, a Start for each stand-in that has no DescribeLogDirs.
func HostedServices() map[string]func(fail func(error)) *Cluster {
	return map[string]func(func(error)) *Cluster{
		"MSK Serverless": startMSKServerless,
		"Event Hubs":     StartEventHubs,
		"WarpStream":     func(fail func(error)) *Cluster { return startHosted(fail, 0, map[kmsg.Key]int16{}) },
	}
}

// StartEventHubs is Start for a stand-in for Azure Event Hubs. See ListOnly for its listings.
func StartEventHubs(fail func(error)) *Cluster {
	return startHosted(fail, kerr.UnknownTopicOrPartition.Code, map[kmsg.Key]int16{kmsg.Metadata: 5, kmsg.DescribeConfigs: 2}, kfake.NumBrokers(1))
}

// ListOnly has the brokers list, as stable, only the groups that the function names.
// Event Hubs lists only those that have members.
func (c *Cluster) ListOnly(groups func() []string) {
	Answer(c, func(_ *kmsg.ListGroupsRequest, response *kmsg.ListGroupsResponse) {
		for _, group := range groups() {
			response.Groups = append(response.Groups, kmsg.ListGroupsResponseGroup{Group: group, ProtocolType: "consumer", GroupState: "Stable"})
		}
	})
}

func startMSKServerless(fail func(error)) *Cluster {
	return startHosted(fail, kerr.InvalidRequest.Code, map[kmsg.Key]int16{kmsg.Metadata: 11, kmsg.ListOffsets: 6, kmsg.ListGroups: 4, kmsg.OffsetFetch: 7})
}

// startHosted assumes the worst of a refusal for a broker's configuration: that it covers the whole request.
func startHosted(fail func(error), brokerConfigCode int16, versions map[kmsg.Key]int16, options ...kfake.Opt) *Cluster {
	versions[kmsg.DescribeLogDirs] = -1
	c := Start(fail, append(options, Offering(versions))...)
	Answer(c, func(request *kmsg.DescribeConfigsRequest, response *kmsg.DescribeConfigsResponse) {
		var code int16
		if slices.ContainsFunc(request.Resources, isBroker) {
			code = brokerConfigCode
		}
		describeConfigs(request, response, map[string]string{"retention.ms": strconv.Itoa(HostedRetentionMillis)}, code)
	})
	return c
}

func isBroker(resource kmsg.DescribeConfigsRequestResource) bool {
	return resource.ResourceType == kmsg.ConfigResourceTypeBroker
}

// describeConfigs answers with those of the values that were asked for, or with an error.
func describeConfigs(request *kmsg.DescribeConfigsRequest, response *kmsg.DescribeConfigsResponse, values map[string]string, code int16) {
	for _, asked := range request.Resources {
		resource := kmsg.DescribeConfigsResponseResource{ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, ErrorCode: code}
		for _, key := range asked.ConfigNames {
			if value, ok := values[key]; ok && code == 0 {
				resource.Configs = append(resource.Configs, kmsg.DescribeConfigsResponseResourceConfig{Name: key, Value: &value})
			}
		}
		response.Resources = append(response.Resources, resource)
	}
}
