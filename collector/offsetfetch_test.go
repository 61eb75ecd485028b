package collector

import (
	"cmp"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"lagwatch/collector/logs"
)

type decodedGroup struct {
	Name   string
	Topics []logs.TopicCommits
	Code   int16
}

func decodeCommits(version int16, body []byte) (groups []decodedGroup, err error) {
	reply := &commitsReply{OffsetFetchResponse: kmsg.OffsetFetchResponse{Version: version}}
	if err := reply.ReadFrom(body); err != nil {
		return nil, err
	}
	err = reply.eachGroup(func(name string) (string, int32) { return name, 10 }, func(name string, topics []logs.TopicCommits, code int16) {
		groups = append(groups, decodedGroup{name, topics, code})
	})
	return groups, err
}

func drawGroup(t *rapid.T) (kmsg.OffsetFetchResponseGroup, decodedGroup) {
	code := rapid.SampledFrom([]int16{0, 0, 0, 16})
	group := kmsg.OffsetFetchResponseGroup{Group: rapid.String().Draw(t, "group"), ErrorCode: code.Draw(t, "code")}
	group.UnknownTags.Set(7, []byte("from a later release"))
	want := decodedGroup{Name: group.Group, Code: group.ErrorCode}
	for range rapid.IntRange(0, 3).Draw(t, "topics") {
		topic := kmsg.OffsetFetchResponseGroupTopic{Topic: rapid.String().Draw(t, "topic")}
		commits := logs.TopicCommits{Topic: topic.Topic}
		for partition := range rapid.Int32Range(0, 4).Draw(t, "partitions") {
			answer := kmsg.OffsetFetchResponseGroupTopicPartition{
				Partition: partition, Offset: rapid.Int64Min(-1).Draw(t, "offset"), LeaderEpoch: rapid.Int32().Draw(t, "epoch"),
				Metadata: rapid.Ptr(rapid.StringN(0, 200, -1), true).Draw(t, "metadata"), ErrorCode: code.Draw(t, "code"),
			}
			answer.UnknownTags.Set(300, []byte{1})
			topic.Partitions, want.Code = append(topic.Partitions, answer), cmp.Or(want.Code, answer.ErrorCode)
			if answer.Offset >= 0 {
				commits.HasMetadata = commits.HasMetadata || answer.Metadata != nil && *answer.Metadata != ""
				commits.Commits = append(commits.Commits, logs.Commit{Partition: partition, Owner: logs.NoOwner, Offset: answer.Offset})
			}
		}
		group.Topics, want.Topics = append(group.Topics, topic), append(want.Topics, commits)
	}
	return group, want
}

func TestCommitsDecodeAsKmsgEncodesThemAndNeverInPart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		response := kmsg.OffsetFetchResponse{Version: rapid.Int16Range(8, lastOffsetFetchVersion).Draw(t, "version")}
		var want []decodedGroup
		for range rapid.IntRange(1, 3).Draw(t, "groups") {
			group, decoded := drawGroup(t)
			response.Groups, want = append(response.Groups, group), append(want, decoded)
		}
		body := response.AppendTo(nil)
		got, err := decodeCommits(response.Version, body)
		if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Fatal(diff, err)
		}
		got, err = decodeCommits(response.Version, body[:rapid.IntRange(0, len(body)-2).Draw(t, "cut")])
		if diff := gocmp.Diff(want[:len(got)], got, cmpopts.EquateEmpty()); diff != "" || err == nil {
			t.Fatal(diff, err)
		}
	})
}
