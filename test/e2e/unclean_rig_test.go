//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/test/harness"
)

// fragileCluster has topics with two replicas, of which the follower can be left behind and
// then made the leader. A third broker is the controller, and stays up throughout.
type fragileCluster struct {
	*harness.Kafka
	t                *testing.T
	leader, follower *harness.Broker
	topics           []string
}

func startFragileCluster(t *testing.T) *fragileCluster {
	k := harness.StartKafka(t, harness.KafkaOptions{Size: 3, Controllers: 1})
	return &fragileCluster{Kafka: k, t: t, leader: k.Brokers[1], follower: k.Brokers[2]}
}

// createFragileTopic makes a topic of one partition.
func (c *fragileCluster) createFragileTopic(topic string) {
	c.t.Helper()
	replicas := []int32{c.leader.ID, c.follower.ID}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: topic, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: replicas}},
	}}
	response, err := request.RequestWith(c.t.Context(), c.Client())
	harness.Must(c.t, err)
	harness.Must(c.t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	c.topics = append(c.topics, topic)
	c.awaitInSync(replicas...)
}

// stopFollower returns once the leader accepts records alone. The next election loses those.
func (c *fragileCluster) stopFollower() {
	c.t.Helper()
	c.follower.Stop()
	c.awaitInSync(c.leader.ID)
}

// swapBrokers stops the leader and starts the follower, which leaves the topics with no leader.
func (c *fragileCluster) swapBrokers() {
	c.t.Helper()
	c.leader.Stop()
	c.follower.Start()
	c.follower.Await("the follower to rejoin", func() error {
		brokers, err := c.Admin.ListBrokers(c.t.Context())
		if err == nil && !slices.Contains(brokers.NodeIDs(), c.follower.ID) {
			return fmt.Errorf("the brokers are %v", brokers.NodeIDs())
		}
		return err
	})
}

// electFollower holds an unclean election on a topic, and returns the end of its log afterwards.
func (c *fragileCluster) electFollower(topic string) (end int64) {
	c.t.Helper()
	var partitions kadm.TopicsSet
	partitions.Add(topic, 0)
	results, err := c.Admin.ElectLeaders(c.t.Context(), kadm.ElectLiveReplica, partitions)
	harness.Must(c.t, errors.Join(err, results[topic][0].Err))
	_, end = c.Offsets(topic, 0)
	return end
}

func (c *fragileCluster) awaitInSync(replicas ...int32) {
	c.t.Helper()
	harness.Eventually(c.t, fmt.Sprint("the replicas in sync to be ", replicas), func() error {
		metadata, err := c.Admin.Metadata(c.t.Context(), c.topics...)
		if err != nil {
			return err
		}
		for _, topic := range c.topics {
			if inSync := metadata.Topics[topic].Partitions[0].ISR; !slices.Equal(inSync, replicas) {
				return fmt.Errorf("%s has %v", topic, inSync)
			}
		}
		return nil
	})
}
