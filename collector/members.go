package collector

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// beginMembers starts on the members of a described group, or returns nil if the broker did not give them.
func (p *poll) beginMembers(group *listedGroup, state string, code int16) *memberBuilder {
	switch err := kerr.ErrorForCode(code); {
	case group == nil:
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		p.logger.warnOnce("some groups' members are unknown, since this principal may not Describe all of their topics; run lagwatch check", nil)
	case err == nil && state != "Dead": // else it moved, went or changed protocol since it was listed
		group.Described, group.State = true, validUTF8(state)
		return &memberBuilder{group: &group.GroupSample, watchedTopic: p.watchedTopic}
	}
	return nil
}

func (p *poll) describeClassic(ctx context.Context, to kmsg.Requestor, asked batch) error {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = asked.ids
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	var decoder memberDecoder
	for _, group := range response.Groups {
		r := p.beginMembers(asked.groups[group.Group], group.State, group.ErrorCode)
		if r == nil {
			continue
		}
		for _, member := range group.Members {
			r.addMember(member.MemberID, member.ClientID, member.ClientHost, member.InstanceID)
			// Connect workers and others put their own formats in these fields.
			if group.ProtocolType != "consumer" || !decoder.decode(member.ProtocolMetadata, member.MemberAssignment, r) {
				r.incomplete = true
			}
		}
		r.finish()
	}
	return nil
}

// memberDecoder reads what a classic member's own client wrote, and reuses its buffers.
type memberDecoder struct {
	subscription kmsg.ConsumerMemberMetadata
	assignment   kmsg.ConsumerMemberAssignment
}

// decode reports whether both parts could be read. It may change the bytes.
func (d *memberDecoder) decode(subscription, assignment []byte, r *memberBuilder) bool {
	// Every version begins as version 0 does, and clients disagree about the rest.
	clear(subscription[:min(2, len(subscription))])
	subscribed := d.subscription.UnsafeReadFrom(subscription) == nil
	if subscribed {
		r.subscribe(d.subscription.Topics...)
	}
	if len(assignment) == 0 {
		return subscribed
	}
	if d.assignment.UnsafeReadFrom(assignment) != nil {
		return false
	}
	for _, topic := range d.assignment.Topics {
		r.assign(topic.Topic, topic.Partitions)
		if subscribed && len(topic.Partitions) > 0 && !slices.Contains(d.subscription.Topics, topic.Topic) {
			r.noteUnsubscribed(topic.Topic)
		}
	}
	return subscribed
}

func (p *poll) describeConsumer(ctx context.Context, to kmsg.Requestor, asked batch) error {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = asked.ids
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	for _, group := range response.Groups {
		r := p.beginMembers(asked.groups[group.Group], group.State, group.ErrorCode)
		if r == nil {
			continue
		}
		for _, member := range group.Members {
			r.addMember(member.MemberID, member.ClientID, member.ClientHost, member.InstanceID)
			r.subscribe(member.SubscribedTopics...)
			for _, topic := range member.Assignment.TopicPartitions {
				r.assign(p.topicNames()[topic.TopicID], topic.Partitions)
			}
		}
		r.group.Epoch = group.Epoch
		r.finish()
	}
	return nil
}

func (p *poll) describeShare(ctx context.Context, to kmsg.Requestor, asked batch) error {
	request := kmsg.NewPtrShareGroupDescribeRequest()
	request.GroupIDs = asked.ids
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	for _, group := range response.Groups {
		r := p.beginMembers(asked.groups[group.GroupID], group.GroupState, group.ErrorCode)
		if r == nil {
			continue
		}
		for _, member := range group.Members {
			r.addMember(member.MemberID, member.ClientID, member.ClientHost, nil)
			r.subscribe(member.SubscribedTopicNames...)
			for _, topic := range member.Assignment.TopicPartitions {
				r.assign(p.topicNames()[topic.TopicID], topic.Partitions)
			}
		}
		r.group.Epoch = group.GroupEpoch
		r.finish()
	}
	return nil
}

func (p *poll) describeStreams(ctx context.Context, to kmsg.Requestor, asked batch) error {
	request := kmsg.NewPtrStreamsGroupDescribeRequest()
	request.Groups = asked.ids
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	for _, group := range response.Groups {
		r := p.beginMembers(asked.groups[group.Group], group.State, group.ErrorCode)
		if r == nil {
			continue
		}
		sources := sourceTopics(group.Topology)
		r.incomplete = len(sources) == 0
		for _, topics := range sources {
			r.subscribe(topics...)
		}
		for _, member := range group.Members {
			r.addMember(member.MemberID, member.ClientID, member.ClientHost, member.InstanceID)
			for _, tasks := range member.Assignment.ActiveTasks {
				for _, topic := range sources[tasks.SubtopologyID] {
					r.assign(topic, tasks.Partitions)
				}
			}
		}
		r.group.Epoch = group.Epoch
		r.finish()
	}
	return nil
}

// sourceTopics returns the topics that each subtopology's tasks read.
func sourceTopics(topology *kmsg.StreamsGroupDescribeResponseGroupTopology) map[string][]string {
	if topology == nil {
		return nil
	}
	sources := map[string][]string{}
	for _, subtopology := range topology.Subtopologies {
		topics := subtopology.SourceTopics
		for _, repartition := range subtopology.RepartitionSourceTopics {
			topics = append(topics, repartition.Topic)
		}
		sources[subtopology.SubtopologyID] = topics
	}
	return sources
}
