package collector_test

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// spread gives each broker a topic of its own name, and a group on it that it coordinates.
func (r *rig) spread() (groups [3]string) {
	for node := range int32(3) {
		topic := fmt.Sprint("on-", node)
		r.CreateTopic(topic, 1)
		if err := r.Fake.MoveTopicPartition(topic, 0, node); err != nil {
			r.t.Fatal(err)
		}
		r.Produce(topic, 0, 10)
		for i := 0; groups[node] == "" || r.Fake.CoordinatorFor(groups[node]) != node; i++ {
			groups[node] = fmt.Sprint("group-", i)
		}
		r.Commit(groups[node], topic, 3)
	}
	return groups
}

func TestASilentBrokerIsLeftOutUntilItAnswers(t *testing.T) {
	r := newRig(t)
	r.options.RequestTimeout, r.options.PollInterval = time.Second, 200*time.Millisecond
	groups := r.spread()
	r.pollUntil(func(report *health.Report) bool { return report.Err == nil && len(report.Problems) == 0 })

	var silent atomic.Bool
	silent.Store(true)
	r.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		return nil, nil, silent.Load() && r.Fake.CurrentNode() == 0
	})
	r.poll()
	listings := r.sent("ListGroups")
	for range 5 {
		report := r.poll()
		r.wantLag(report, groups[1], "on-1", 7)
		r.wantLag(report, groups[2], "on-2", 7)
		if c := r.consumption(report, groups[0], "on-0"); c.Status != health.Unknown || report.UnknownPartitions != 1 || len(report.Problems) != 1 {
			t.Fatalf("status %s, %d unknown partitions, problems %q", c.Status, report.UnknownPartitions, report.Problems)
		}
	}
	if asked := r.sent("ListGroups") - listings; asked != 10 {
		t.Errorf("five polls of two brokers listed %d times", asked)
	}
	silent.Store(false)
	r.wantLag(r.pollUntil(func(report *health.Report) bool { return len(report.Problems) == 0 }), groups[0], "on-0", 7)
}

func TestAConnectionThatDiedBetweenPollsCostsNothing(t *testing.T) {
	r := newRig(t)
	groups := r.spread()
	r.cleanPoll()
	r.Fake.ControlKey(kmsg.OffsetFetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, net.ErrClosed, true })
	report := r.cleanPoll()
	for node, group := range groups {
		r.wantLag(report, group, fmt.Sprint("on-", node), 7)
	}
}

func TestOneErrorTakesNothingElseWithIt(t *testing.T) {
	for name, fault := range map[string]kfake.Fault{
		"an election":           {Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.OffsetNotAvailable},
		"a coordinator moving":  {Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.NotCoordinator},
		"a coordinator loading": {Keys: []kmsg.Key{kmsg.ListGroups}, Err: kerr.CoordinatorLoadInProgress, TopLevel: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			groups := r.spread()
			r.cleanPoll()
			fault.Nodes, fault.Count = []int32{1}, -1
			handle := r.Fake.Fault(fault)
			for range 5 {
				report := r.poll()
				r.wantLag(report, groups[0], "on-0", 7)
				if c := r.consumption(report, groups[1], "on-1"); c.Lag.Whole().Known || len(report.Problems) != 1 || !strings.Contains(report.Problems[0], fault.Err.Message) {
					t.Fatalf("lag %+v, problems %q", c.Lag, report.Problems)
				}
			}
			handle.Remove()
			r.wantLag(r.cleanPoll(), groups[1], "on-1", 7)
			if logs := r.logs.String(); strings.Count(logs, fault.Err.Message) != 1 || !strings.Contains(logs, "can be read again") {
				t.Errorf("the log is\n%s", logs)
			}
		})
	}
}

func TestAGroupThatTwoBrokersListAppearsOnce(t *testing.T) {
	r := newRig(t)
	groups := r.spread()
	r.Fake.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.ListGroupsResponse)
		response.Groups = []kmsg.ListGroupsResponseGroup{{Group: groups[1], GroupState: "Empty"}}
		return response, nil, true
	})
	report := r.poll()
	if r.wantLag(report, groups[1], "on-1", 7); len(report.Groups) != 1 {
		t.Errorf("%d groups", len(report.Groups))
	}
}

func TestAMissingACLTurnsOneFeatureOffAndIsNamedOnce(t *testing.T) {
	r := newRig(t)
	r.options.RefreshInterval, r.watch.OffsetsRetention = time.Millisecond, time.Hour
	groups := r.spread()
	r.Fake.Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1},
		kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeLogDirs}, Err: kerr.ClusterAuthorizationFailed, Count: -1, TopLevel: true},
	)
	for range 3 {
		c := r.wantLag(r.cleanPoll(), groups[0], "on-0", 7)
		if !c.Age.Whole().Known || c.Headroom.Any || c.Status != health.OK || c.Group.OffsetsRetention != logs.Some(time.Hour) {
			t.Fatalf("%+v", c)
		}
	}
	if logs := r.logs.String(); strings.Count(logs, "\n") != 2 || !strings.Contains(logs, "DescribeConfigs") || !strings.Contains(logs, "Describe on the cluster") {
		t.Errorf("the log is\n%s", logs)
	}
}

func TestAnUnreachableClusterIsOneErrorInTheLog(t *testing.T) {
	r := newRig(t)
	groups := r.spread()
	r.cleanPoll()
	r.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		return nil, net.ErrClosed, true
	})
	r.poll()
	r.logs.Reset()
	for range 3 {
		if report := r.poll(); report.Err == nil || len(report.Topics) > 0 || report.Group(groups[0]).Status != health.Unknown {
			t.Fatalf("%+v", report)
		}
	}
	if logs := r.logs.String(); strings.Count(logs, "\n") > 1 {
		t.Errorf("the log is\n%s", logs)
	}
}

func TestAClusterThatShowsNothingGetsAWarning(t *testing.T) {
	r := newRig(t)
	r.cleanPoll()
	r.cleanPoll()
	if logs := r.logs.String(); strings.Count(logs, "no consumer group") != 1 || !strings.Contains(logs, "lagwatch check") {
		t.Errorf("the log is\n%s", logs)
	}
}

func TestAClusterThatHidesEverythingIsNotHealthy(t *testing.T) {
	r := newRig(t)
	r.Fake.Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.GroupAuthorizationFailed, Count: -1},
		kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.TopicAuthorizationFailed, Count: -1},
	)
	if report := r.poll(); len(report.Problems) != 2 || !strings.Contains(report.Problems[0], "lagwatch check") {
		t.Errorf("the problems are %q", report.Problems)
	}
}

func TestABrokerThatLivesInThePastMisleadsNoPoll(t *testing.T) {
	r := newRig(t)
	groups := r.spread()
	old, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), r.client())
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Fake.MoveTopicPartition("on-0", 0, 1); err != nil {
		t.Fatal(err)
	}
	r.Commit(groups[1], "on-1", 8)
	r.cleanPoll()

	// Broker 0 still leads on-0 in its own eyes, and coordinates a group that has moved on.
	r.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.Fake.KeepControl()
		switch response := request.ResponseKind().(type) {
		case *kmsg.MetadataResponse:
			return old, nil, r.Fake.CurrentNode() == 0
		case *kmsg.ListGroupsResponse:
			response.Groups = []kmsg.ListGroupsResponseGroup{{Group: groups[1], GroupState: "Empty"}}
			return response, nil, r.Fake.CurrentNode() == 0
		case *kmsg.OffsetFetchResponse:
			response.Groups = []kmsg.OffsetFetchResponseGroup{{Group: groups[1], Topics: []kmsg.OffsetFetchResponseGroupTopic{
				{Topic: "on-1", Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: 3}}},
			}}}
			return response, nil, r.Fake.CurrentNode() == 0
		}
		return nil, nil, false
	})
	fenced := 0
	for range 9 {
		report := r.poll()
		r.wantLag(report, groups[1], "on-1", 2)
		if len(report.Problems) > 0 && strings.Contains(report.Problems[0], kerr.FencedLeaderEpoch.Message) {
			fenced++
		}
	}
	if fenced != 3 {
		t.Errorf("the old metadata was refused in %d of nine polls", fenced)
	}
}
