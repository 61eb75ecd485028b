package collector_test

import (
	"slices"
	"testing"
	"time"

	"lagwatch/collector/health"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestASizeThatCanNoLongerBeReadIsUnknown(t *testing.T) {
	for name, fault := range map[string]kfake.Fault{
		"it is refused":        {Keys: []kmsg.Key{kmsg.DescribeLogDirs}, Err: kerr.ClusterAuthorizationFailed, Count: -1, TopLevel: true},
		"its leader is silent": {Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.NotLeaderForPartition, Count: -1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.options.RefreshInterval = time.Millisecond
			r.CreateTopic("orders", 1)
			r.Produce("orders", 0, 10)
			if !r.cleanPoll().Topic("orders").Size().Known {
				t.Fatal("no size")
			}
			handle := r.Fake.Fault(fault)
			r.poll()
			if size := r.poll().Topic("orders").Size(); size.Known {
				t.Errorf("the size is still %d", size.Value)
			}
			handle.Remove()
			if !r.cleanPoll().Topic("orders").Size().Known {
				t.Error("the size did not come back")
			}
		})
	}
}

func TestMetadataThatLacksAPartitionMakesNoTotalWhole(t *testing.T) {
	r := newRig(t)
	r.CreateTopic("orders", 2)
	r.Produce("orders", 1, 10)
	r.Commit("billing", "orders", 0, 3)
	r.wantLag(r.cleanPoll(), "billing", "orders", 7)

	old, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), r.client())
	if err != nil {
		t.Fatal(err)
	}
	for i := range old.Topics {
		old.Topics[i].Partitions = slices.DeleteFunc(old.Topics[i].Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == 1 })
	}
	r.Fake.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return old, nil, true })
	report := r.poll()
	if c := r.consumption(report, "billing", "orders"); c.Lag.Whole().Known || c.Status != health.Unknown || report.UnknownPartitions != 1 {
		t.Errorf("lag %+v, status %s, %d unknown partitions", c.Lag, c.Status, report.UnknownPartitions)
	}
	r.wantLag(r.cleanPoll(), "billing", "orders", 7)
}
