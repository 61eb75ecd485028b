package burrow

import (
	"fmt"
	"net/http"

	"lagwatch/collector/health"
)

func listClusters(r request) reply {
	names := make([]string, len(r.Clusters))
	for i, c := range r.Clusters {
		names[i] = c.Name
	}
	return success("cluster list returned", "clusters", names)
}

// describeCluster gives the advertised brokers, and an empty client profile: security settings are never served.
func describeCluster(r request) reply {
	c := r.cluster()
	if c == nil {
		return failure(http.StatusNotFound, "cluster module not found")
	}
	servers := []string{}
	if c.Report != nil {
		for _, broker := range c.Report.Brokers {
			servers = append(servers, broker.Address)
		}
	}
	refresh := max(1, int(r.PollInterval.Seconds()))
	return success("cluster module detail returned", "module", map[string]any{
		"class-name": "kafka", "servers": servers, "topic-refresh": refresh, "offset-refresh": refresh,
		"client-profile": map[string]any{"name": "", "client-id": "", "kafka-version": "", "tls": nil, "sasl": nil},
	})
}

// listTopics keeps to the shard's own, so that a client of every shard counts each once.
func listTopics(_ request, report *health.Report) reply {
	names := make([]string, 0, len(report.Topics))
	for i := range report.Topics {
		if name := report.Topics[i].Name; report.Shard.Owns(name) {
			names = append(names, name)
		}
	}
	return success("topic list returned", "topics", names)
}

// topicOffsets cannot leave out a partition, since its place in the list is its number.
func topicOffsets(r request, report *health.Report) reply {
	topic := report.Topic(r.PathValue("topic"))
	if topic == nil {
		return failure(http.StatusNotFound, "cluster or topic not found")
	}
	offsets := make([]int64, len(topic.Partitions))
	for i := range topic.Partitions {
		end := topic.Partitions[i].End
		if !end.Known {
			return failure(http.StatusServiceUnavailable, fmt.Sprintf("partition %d cannot be read", i))
		}
		offsets[i] = end.Value
	}
	return success("topic offsets returned", "offsets", offsets)
}

func topicConsumers(r request, report *health.Report) reply {
	topic, names := r.PathValue("topic"), []string{}
	for i := range report.Groups {
		if g := &report.Groups[i]; g.Topic(topic) != nil {
			names = append(names, g.Name)
		}
	}
	return success("consumers of topic returned", "consumers", names)
}

func listConsumers(_ request, report *health.Report) reply {
	names := make([]string, len(report.Groups))
	for i := range report.Groups {
		names[i] = report.Groups[i].Name
	}
	return success("consumer list returned", "consumers", names)
}
