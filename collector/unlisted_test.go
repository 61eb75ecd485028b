package collector_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func (r *rig) pollTimes(n int) (last *health.Report) {
	for range n {
		last = r.poll()
	}
	return last
}

func TestGroupsAreSettledByTheirOwnCoordinatorWhileAListingFails(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"batched": kversion.Stable(), "one group at a time": kversion.V2_8_0()} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, kfake.MaxVersions(versions))
			r.CreateTopic("orders", 1)
			var groups []string
			onFailing := 0
			for i := range 500 {
				groups = append(groups, fmt.Sprint("group-", i))
				if r.Commit(groups[i], "orders", 0); r.Fake.CoordinatorFor(groups[i]) == 1 {
					onFailing++
				}
			}
			r.cleanPoll()
			fault := r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListGroups}, Nodes: []int32{1}, Err: kerr.CoordinatorLoadInProgress, TopLevel: true, Count: -1})
			r.DeleteGroups(groups...)
			if report := r.pollTimes(5); len(report.Groups) != onFailing || len(report.Problems) != 1 {
				t.Errorf("%d groups are left, want the %d of the failing broker; the problems are %q", len(report.Groups), onFailing, report.Problems)
			}
			fault.Remove()
			if report := r.pollTimes(3); len(report.Groups) != 0 {
				t.Errorf("%d groups are left", len(report.Groups))
			}
		})
	}
}

func TestAnUnlistedGroupWithCommitsIsEmptyAndCostsNoRequest(t *testing.T) {
	r := newRig(t)
	groups := r.spread()
	r.cleanPoll()
	r.ListOnly(func() []string { return nil })
	r.poll()
	for range 5 {
		before := r.sent("OffsetFetch")
		report := r.cleanPoll()
		r.wantEveryLag(report, groups)
		if g := report.Group(groups[1]); g.Members != logs.Some(0) || r.sent("OffsetFetch")-before != 3 {
			t.Fatalf("%+v members, after %d requests", g.Members, r.sent("OffsetFetch")-before)
		}
	}

	fault := r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.CoordinatorNotAvailable, Count: -1})
	if report := r.pollTimes(5); len(report.Groups) != 3 {
		t.Errorf("%d groups outlived a coordinator's silence", len(report.Groups))
	}
	fault.Remove()
	r.DeleteGroups(groups[0])
	if report := r.pollTimes(3); len(report.Groups) != 2 {
		t.Errorf("%d groups are left of two", len(report.Groups))
	}
}
