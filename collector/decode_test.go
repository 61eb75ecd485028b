package collector

import (
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"lagwatch/collector/logs"
)

func decodeMember(subscription, assignment []byte) *logs.GroupSample {
	group := &logs.GroupSample{State: "Stable", Topics: []logs.TopicCommits{{Topic: "orders", Commits: []logs.Commit{{Partition: 2, Owner: logs.NoOwner, Offset: 9}}}}}
	r := &memberBuilder{group: group, watchedTopic: func(name string) (string, int32) { return name, map[string]int32{"orders": 4, "new": 2}[name] }}
	r.addMember("id", "client", "host", nil)
	r.incomplete = !new(memberDecoder).decode(slices.Clone(subscription), assignment, r)
	r.finish()
	return group
}

func sampleMember() (subscription, assignment []byte) {
	return (&kmsg.ConsumerMemberMetadata{Topics: []string{"orders", "idle"}}).AppendTo(nil),
		(&kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{
			{Topic: "orders", Partitions: []int32{3, 2, 3, 99, -1}}, {Topic: "new", Partitions: []int32{1}},
		}}).AppendTo(nil)
}

func TestASubscriptionThatClaimsFieldsItLacksIsRead(t *testing.T) {
	subscription, assignment := sampleMember()
	subscription[1] = 3
	group := decodeMember(subscription, assignment)
	want := []logs.Commit{{Partition: 2, Offset: 9}, {Partition: 3, Offset: logs.NoCommit}}
	if !slices.Equal(group.Subscribed, []string{"idle", "new", "orders"}) || len(group.Topics) != 2 || !slices.Equal(group.Topics[1].Commits, want) {
		t.Errorf("%+v", group)
	}
}

func TestAnOwnerThatDoesNotSubscribeIsNoted(t *testing.T) {
	group := decodeMember(sampleMember())
	if unasked, asked := group.Topics[0], group.Topics[1]; !slices.Equal(unasked.Unsubscribed, []int32{0}) || asked.Unsubscribed != nil {
		t.Errorf("%+v", group)
	}
}

func TestASubscribedTopicWithNoOwnerAndNoCommitIsListed(t *testing.T) {
	group := &logs.GroupSample{State: "Stable", Fetched: true}
	r := &memberBuilder{group: group, watchedTopic: func(name string) (string, int32) { return name, map[string]int32{"refunds": 2}[name] }}
	r.addMember("id", "rdkafka", "host", new("billing-0"))
	r.subscribe("refunds", "not-watched")
	r.finish()
	want := []logs.Commit{{Owner: logs.NoOwner, Offset: logs.NoCommit}, {Partition: 1, Owner: logs.NoOwner, Offset: logs.NoCommit}}
	if len(group.Topics) != 1 || !slices.Equal(group.Topics[0].Commits, want) || group.Members[0].InstanceID != "billing-0" {
		t.Errorf("%+v", group)
	}
}

func TestAMalformedMemberAbandonsNoTopic(t *testing.T) {
	subscription, assignment := sampleMember()
	for _, group := range []*logs.GroupSample{decodeMember(subscription[:9], assignment), decodeMember(subscription, assignment[:20])} {
		if group.Subscribed != nil {
			t.Errorf("%+v", group)
		}
	}
}

func FuzzMemberAssignment(f *testing.F) {
	subscription, assignment := sampleMember()
	f.Add(subscription, assignment)
	f.Add([]byte{}, []byte{0, 0, 0x7f, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, subscription, assignment []byte) {
		for _, topic := range decodeMember(subscription, assignment).Topics {
			last := int32(-1)
			for _, commit := range topic.Commits {
				if commit.Partition <= last || commit.Partition >= 4 || commit.Owner > 0 || (commit.Offset == 9) != (commit.Partition == 2) {
					t.Fatalf("%+v", topic)
				}
				last = commit.Partition
			}
		}
	})
}

func TestCommitsEndUpSortedInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		partitions := rapid.SliceOfN(rapid.Int32Range(0, 5), 1, 7).Draw(t, "partitions")
		var commits []logs.Commit
		for _, partition := range partitions {
			commits = append(commits, logs.Commit{Partition: partition, Offset: int64(partition) * 10})
		}
		slices.Sort(partitions)
		got := sortCommits([]logs.TopicCommits{{Commits: commits}})[0].Commits
		if !slices.EqualFunc(got, slices.Compact(partitions), func(c logs.Commit, p int32) bool { return c.Partition == p && c.Offset == int64(p)*10 }) {
			t.Fatalf("%+v", got)
		}
	})
}

func TestDistinctNamesStayDistinctAsText(t *testing.T) {
	name := rapid.Custom(func(t *rapid.T) (name string) {
		for _, part := range rapid.SliceOfN(rapid.SampledFrom([]string{"\xff", "\xef", "\xbf", "\uFFFD", "FF", "EF", "F", "x"}), 0, 3).Draw(t, "parts") {
			name += part
		}
		return name
	})
	seen := map[string]string{}
	rapid.Check(t, func(t *rapid.T) {
		for _, raw := range rapid.SliceOfN(name, 20, 20).Draw(t, "names") {
			text := distinctText(raw)
			if other, taken := seen[text]; taken && other != raw || !utf8.ValidString(text) {
				t.Fatalf("%q and %q both became %q", raw, other, text)
			}
			seen[text] = raw
		}
	})
}
