package bench

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// sessionTimeout is the longest that Kafka allows by default, so no member needs a heartbeat.
const sessionTimeout = 30 * time.Minute

// group has one member, which is only a series of requests.
type group struct {
	name    string
	slow    bool
	commits map[int][]int64 // by topic and partition

	memberID   string
	generation int32
}

// newGroup plans a group that lags on every partition.
func (c *cluster) newGroup() *group {
	g := &group{name: fmt.Sprintf("team-service-%06d", c.created), slow: c.created%10 == 0, commits: map[int][]int64{}}
	for i := range c.topicsPerGroup {
		topic := (c.created*c.topicsPerGroup + i) % c.topics
		for _, end := range c.ends[topic] {
			g.commits[topic] = append(g.commits[topic], end-2-c.random.Int64N(firstRecords-2))
		}
	}
	c.created++
	return g
}

func (g *group) advance(c *cluster) {
	for topic, commits := range g.commits {
		for partition := range commits {
			next := c.ends[topic][partition] - c.random.Int64N(recordsPerStep/2)
			if g.slow {
				next = min(next, commits[partition]+recordsPerStep/2)
			}
			commits[partition] = max(commits[partition], next)
		}
	}
}

// start joins, if the group has not yet, and commits.
func (g *group) start(c *cluster) error {
	if g.memberID == "" {
		if err := g.join(c); err != nil {
			return fmt.Errorf("joining %s: %w", g.name, err)
		}
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = g.name, g.memberID, g.generation
	for topic, commits := range g.commits {
		offsets := kmsg.OffsetCommitRequestTopic{Topic: topicName(topic)}
		for partition, offset := range commits {
			offsets.Partitions = append(offsets.Partitions, kmsg.OffsetCommitRequestTopicPartition{
				Partition: int32(partition), Offset: offset, LeaderEpoch: -1, Metadata: new(""),
			})
		}
		request.Topics = append(request.Topics, offsets)
	}
	response, err := request.RequestWith(c.b.Context(), c.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

func (g *group) join(c *cluster) error {
	var subscription kmsg.ConsumerMemberMetadata
	var assignment kmsg.ConsumerMemberAssignment
	for topic, commits := range g.commits {
		owned := kmsg.ConsumerMemberAssignmentTopic{Topic: topicName(topic)}
		for partition := range commits {
			owned.Partitions = append(owned.Partitions, int32(partition))
		}
		subscription.Topics, assignment.Topics = append(subscription.Topics, owned.Topic), append(assignment.Topics, owned)
	}
	for again := true; again; {
		join := kmsg.NewPtrJoinGroupRequest()
		join.Group, join.MemberID, join.ProtocolType = g.name, g.memberID, "consumer"
		join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = int32(sessionTimeout.Milliseconds()), 60_000
		join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}
		joined, err := join.RequestWith(c.b.Context(), c.client)
		if err != nil {
			return err
		}
		err = kerr.ErrorForCode(joined.ErrorCode)
		if again = errors.Is(err, kerr.MemberIDRequired); err != nil && !again {
			return err
		}
		g.memberID, g.generation = joined.MemberID, joined.Generation
	}
	sync := kmsg.NewPtrSyncGroupRequest()
	sync.Group, sync.MemberID, sync.Generation = g.name, g.memberID, g.generation
	sync.ProtocolType, sync.Protocol = new("consumer"), new("range")
	sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: g.memberID, MemberAssignment: assignment.AppendTo(nil)}}
	synced, err := sync.RequestWith(c.b.Context(), c.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(synced.ErrorCode)
}

func (g *group) remove(c *cluster) error {
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group, leave.Members = g.name, []kmsg.LeaveGroupRequestMember{{MemberID: g.memberID}}
	_, leaveErr := leave.RequestWith(c.b.Context(), c.client)
	_, deleteErr := (&kmsg.DeleteGroupsRequest{Groups: []string{g.name}}).RequestWith(c.b.Context(), c.client)
	return cmp.Or(leaveErr, deleteErr)
}
