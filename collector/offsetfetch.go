package collector

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

// lastOffsetFetchVersion is the last that names topics. Later ones give only their ids.
const lastOffsetFetchVersion = 9

// commitsRequest is an OffsetFetch whose reply is decoded straight into commits.
// That reply is most of what a poll reads, and kmsg's structs for it would be
// five times the size of what we keep.
type commitsRequest struct{ *kmsg.OffsetFetchRequest }

// newCommitsRequest asks for all commits of the groups, or before Kafka 3.0 of the first.
func newCommitsRequest(groups []string) commitsRequest {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.Groups = groups[0], make([]kmsg.OffsetFetchRequestGroup, len(groups))
	for i, group := range groups {
		request.Groups[i] = kmsg.NewOffsetFetchRequestGroup()
		request.Groups[i].Group = group
	}
	return commitsRequest{request}
}

func (r commitsRequest) ResponseKind() kmsg.Response {
	return &commitsReply{OffsetFetchResponse: kmsg.OffsetFetchResponse{Version: r.Version}, firstGroup: r.Group}
}

type commitsReply struct {
	kmsg.OffsetFetchResponse // decoded only if it is not batched
	firstGroup               string
	groups                   wireReader
}

func (r *commitsReply) batched() bool { return r.Version >= 8 }

func (r *commitsReply) ReadFrom(body []byte) error {
	if !r.batched() {
		return r.OffsetFetchResponse.ReadFrom(body)
	}
	r.groups = wireReader{kbin.Reader{Src: body}} // Every batched version is flexible.
	r.ThrottleMillis = r.groups.Int32()
	return r.groups.Complete()
}

// topicLookup returns the sample's copy of a topic's name and how many
// partitions it has: none if it is filtered out or deleted.
type topicLookup func(name string) (string, int32)

// eachGroup hands take each group's commits on watched partitions, and its first error code.
func (r *commitsReply) eachGroup(lookUp topicLookup, take func(group string, topics []logs.TopicCommits, code int16)) error {
	if !r.batched() {
		var found commitList
		for _, topic := range r.Topics {
			found.beginTopic(lookUp, topic.Topic, len(topic.Partitions))
			for _, partition := range topic.Partitions {
				found.add(partition.Partition, partition.Offset, partition.Metadata != nil && *partition.Metadata != "", partition.ErrorCode)
			}
		}
		take(r.firstGroup, found.topics, cmp.Or(r.ErrorCode, found.code))
		return nil
	}
	in := &r.groups
	for range in.arrayLen() {
		group, found := in.unsafeString(), readCommits(in, lookUp)
		code := cmp.Or(in.Int16(), found.code)
		in.skipTags()
		if !in.Ok() {
			break
		}
		take(group, found.topics, code)
	}
	if err := in.Complete(); err != nil {
		return fmt.Errorf("a malformed OffsetFetch reply: %w", err)
	}
	return nil
}

func readCommits(in *wireReader, lookUp topicLookup) (found commitList) {
	topics := in.arrayLen()
	found.topics = make([]logs.TopicCommits, 0, topics)
	for range topics {
		name, partitions := in.unsafeString(), in.arrayLen()
		found.beginTopic(lookUp, name, partitions)
		for range partitions {
			fixed := in.Span(4 + 8 + 4) // partition, offset and leader epoch
			if fixed == nil {
				break
			}
			hasMetadata := len(in.CompactNullableBytes()) > 0
			found.add(int32(binary.BigEndian.Uint32(fixed)), int64(binary.BigEndian.Uint64(fixed[4:])), hasMetadata, in.Int16())
			in.skipTags()
		}
		in.skipTags()
	}
	return found
}

// commitList gathers one group's commits, a topic at a time.
type commitList struct {
	topics     []logs.TopicCommits
	partitions int32 // that the current topic has
	code       int16
}

func (l *commitList) beginTopic(lookUp topicLookup, name string, commits int) {
	if name, l.partitions = lookUp(name); l.partitions > 0 {
		l.topics = append(l.topics, logs.TopicCommits{Topic: name, Commits: make([]logs.Commit, 0, min(commits, int(l.partitions)))})
	}
}

// add passes over partitions that do not exist, as after a topic is recreated smaller.
func (l *commitList) add(partition int32, offset int64, hasMetadata bool, code int16) {
	if partition < 0 || partition >= l.partitions {
		return
	}
	if l.code = cmp.Or(l.code, code); offset >= 0 {
		topic := &l.topics[len(l.topics)-1]
		topic.HasMetadata = topic.HasMetadata || hasMetadata
		topic.Commits = append(topic.Commits, logs.Commit{Partition: partition, Owner: logs.NoOwner, Offset: offset})
	}
}
