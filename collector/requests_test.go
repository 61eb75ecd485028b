package collector_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

func TestEveryRequestOnlyReads(t *testing.T) {
	r := newRig(t, kfake.AllowAutoTopicCreation())
	r.CreateTopic("orders", 3, "retention.bytes=1000000")
	r.Produce("orders", 0, 10)
	r.Commit("batch", "orders", 2)
	for _, group := range []string{"modern", "topology"} {
		r.Commit(group, "orders", 1)
	}
	r.listAs(map[string]string{"batch": "classic", "modern": "consumer", "queue": "share", "topology": "streams"})
	requests := r.record()
	r.poll()

	// Our own counts tell probes apart. The fake does not offer StreamsGroupDescribe.
	var sent []string
	for _, count := range r.collector.Requests() {
		sent = append(sent, count.API)
	}
	for _, request := range requests() {
		sent = append(sent, kmsg.NameForKey(request.Key()))
		if metadata, ok := request.(*kmsg.MetadataRequest); ok && (metadata.AllowAutoTopicCreation || len(metadata.Topics) > 0) {
			t.Errorf("%+v could create a topic", metadata)
		}
	}
	slices.Sort(sent)
	// FindCoordinator is no read: it can create the offsets topic.
	want := []string{
		"ApiVersions", "ConsumerGroupDescribe", "DescribeConfigs", "DescribeGroups", "DescribeLogDirs",
		"DescribeShareGroupOffsets", "ListGroups", "ListOffsets", "Metadata", "OffsetFetch",
		"Probe", "ShareGroupDescribe",
	}
	if sent = slices.Compact(sent); !slices.Equal(sent, want) {
		t.Errorf("sent %v, want %v", sent, want)
	}
}

// listAs makes the brokers list these groups as stable, each with the given type.
func (r *rig) listAs(types map[string]string) {
	coordinators := map[string]int32{}
	for group := range types {
		coordinators[group] = r.Fake.CoordinatorFor(group)
	}
	r.Fake.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.ListGroupsResponse)
		for group, kind := range types {
			if coordinators[group] == r.Fake.CurrentNode() {
				response.Groups = append(response.Groups, kmsg.ListGroupsResponseGroup{Group: group, GroupType: kind, GroupState: "Stable"})
			}
		}
		return response, nil, true
	})
}

func TestStartsComeBeforeCommitsAndCommitsBeforeEnds(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 12)
	for i := range 12 {
		r.Commit(fmt.Sprint("group-", i), "orders", 0)
	}
	requests := r.record()
	r.cleanPoll()
	var order []string
	for _, request := range requests() {
		switch request := request.(type) {
		case *kmsg.OffsetFetchRequest:
			order = append(order, "commits")
		case *kmsg.ListOffsetsRequest:
			order = append(order, map[int64]string{-2: "starts", -1: "ends"}[request.Topics[0].Partitions[0].Timestamp])
		}
	}
	if order = slices.Compact(order); !slices.Equal(order, []string{"starts", "commits", "ends"}) {
		t.Errorf("the order was %v", order)
	}
}

func TestRequestsFollowBrokersNotGroups(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 6)
	r.Produce("orders", 0, 5)
	for i := range 1600 {
		r.Commit(fmt.Sprint("group-", i), "orders", 5)
	}
	r.cleanPoll()
	requests := r.record()
	report := r.cleanPoll()
	if sent := len(requests()); sent > 16 || len(report.Groups) != 1600 || r.sent("Probe") != 0 {
		t.Errorf("%d requests and %d probes for %d groups", sent, r.sent("Probe"), len(report.Groups))
	}
	for i := range report.Groups {
		r.wantLag(report, report.Groups[i].Name, "orders", 0)
	}
}

func TestABrokerThatTakesOneGroupAtATime(t *testing.T) {
	r := newRig(t, kfake.MaxVersions(kversion.V2_8_0()))
	r.CreateTopic("orders", 1)
	r.Produce("orders", 0, 50)
	for i := range int64(50) {
		r.Commit(fmt.Sprint("group-", i), "orders", i)
	}
	report := r.cleanPoll()
	for i := range int64(50) {
		r.wantLag(report, fmt.Sprint("group-", i), "orders", 50-i)
	}
}

func TestFiltersAndShardsApplyBeforeFetching(t *testing.T) {
	r := newRig(t)
	r.watch.Groups.Exclude, r.watch.Topics.Exclude = setting.MustPatterns("tmp-.*"), setting.MustPatterns("noise")
	r.options.Shard = logs.Shard{Index: 1, Count: 2}
	r.CreateTopic("orders", 1)
	r.CreateTopic("noise", 1)
	var want []string
	for i := range 8 {
		group := fmt.Sprint("group-", i)
		r.Commit(group, "orders", 0)
		r.Commit(group, "noise", 0)
		r.Commit("tmp-"+group, "orders", 0)
		if r.options.Shard.Owns(group) {
			want = append(want, group)
		}
	}
	requests := r.record()
	report := r.cleanPoll()

	var asked []string
	for _, request := range requests() {
		switch request := request.(type) {
		case *kmsg.OffsetFetchRequest:
			for _, group := range request.Groups {
				asked = append(asked, group.Group)
			}
		case *kmsg.ListOffsetsRequest:
			if len(request.Topics) != 1 || request.Topics[0].Topic != "orders" {
				t.Errorf("asked about %+v", request.Topics)
			}
		}
	}
	if slices.Sort(asked); !slices.Equal(asked, want) || len(report.Groups) != len(want) || len(report.Groups[0].Topics) != 1 {
		t.Errorf("asked for %v, want %v; the report has %+v", asked, want, report.Groups)
	}
}

func TestAReloadForgetsFilteredGroupsWithoutAnEvent(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 1)
	r.Produce("orders", 0, 9)
	r.Commit("kept", "orders", 1)
	r.Commit("dropped", "orders", 1)
	r.cleanPoll()
	probes := r.sent("Probe")

	r.watch.Groups.Exclude = setting.MustPatterns("dropped")
	if err := r.collector.Reconfigure(r.watch, r.options); err != nil {
		t.Fatal(err)
	}
	for range 4 {
		if report := r.cleanPoll(); len(report.Groups) != 1 || len(report.Events) > 0 || r.sent("Probe") != probes {
			t.Fatalf("groups %+v, events %+v, %d more probes", report.Groups, report.Events, r.sent("Probe")-probes)
		}
	}
}

func TestProbesStayWithinTheirBudgetAndCarryOver(t *testing.T) {
	r := newRig(t, kfake.NumBrokers(1))
	r.options.ProbesPerSecond, r.options.PollInterval = 10, 400*time.Millisecond // a burst is 200
	r.CreateTopic("orders", 210)
	for partition := range int32(210) {
		r.Produce("orders", partition, 5)
	}
	r.Commit("billing", "orders", make([]int64, 210)...)
	requests, began := r.record(), time.Now()
	r.pollUntil(func(report *health.Report) bool { return r.consumption(report, "billing", "orders").Age.Whole().Known })

	probes := 0
	for _, request := range requests() {
		if request, ok := request.(*kmsg.ListOffsetsRequest); ok && request.Topics[0].Partitions[0].Timestamp >= 0 {
			probes += len(request.Topics[0].Partitions)
		}
	}
	if allowed := 200 + 10*time.Since(began).Seconds(); probes < 210 || float64(probes) > allowed {
		t.Errorf("%d probes, with a budget of %.0f", probes, allowed)
	}
}
