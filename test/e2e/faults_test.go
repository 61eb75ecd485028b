//go:build long

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagwatch/test/harness"
)

var onlyFaults = flag.String("faults", "", "run only the faults whose names match this regular expression")

// One cluster and one daemon go through every fault in turn, as they would in life.
func TestLongBadDay(t *testing.T) {
	day := startBadDay(t)
	for _, fault := range []struct {
		name   string
		happen func(*badDay)
	}{
		{"rolling restart", (*badDay).restartEachBroker},
		{"preferred-leader election", (*badDay).electPreferredLeaders},
		{"broker killed", (*badDay).killBroker},
		{"broker frozen", (*badDay).freezeBroker},
		{"broker cut off", (*badDay).cutOffEachBroker},
		{"partition reassignment", (*badDay).reassignPartitions},
		{"whole cluster away", (*badDay).takeClusterAway},
		{"lagwatch paused", (*badDay).pauseLagwatch},
	} {
		if !regexp.MustCompile(*onlyFaults).MatchString(fault.name) {
			continue
		}
		began := time.Now()
		t.Log(fault.name)
		fault.happen(day)
		day.checkRecovery()
		t.Logf("%s: over in %.0f s; %s", fault.name, time.Since(began).Seconds(), day.audit.summary())
	}
}

func (d *badDay) restartEachBroker() {
	for _, broker := range d.k.Brokers {
		broker.Stop()
		d.w.AwaitPolls(2)
		broker.Start()
		d.k.AwaitHealthy()
	}
}

// electPreferredLeaders relies on the restarts to have moved some leaders.
func (d *badDay) electPreferredLeaders() {
	const family = "kafka_topic_partition_leader_is_preferred"
	if preferred := d.w.Metrics().Select(family); int(preferred.Sum()) == len(preferred) {
		d.t.Fatal("every leader is the preferred one already")
	}
	d.spreadLeaders()
	d.w.AwaitMetrics("preferred leaders", func(m harness.Metrics) error { return m.Select(family).AllAre(1) })
}

// spreadLeaders also moves the coordinators, so that each broker has some when its fault comes.
func (d *badDay) spreadLeaders() {
	harness.Eventually(d.t, "preferred leaders", func() error {
		if _, err := d.k.Admin.ElectLeaders(d.t.Context(), kadm.ElectPreferredReplica, nil); err != nil {
			return err
		}
		metadata, err := d.k.Admin.Metadata(d.t.Context())
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Leader != p.Replicas[0] {
				err = fmt.Errorf("%s/%d is led by %d", p.Topic, p.Partition, p.Leader)
			}
		})
		return err
	})
}

func (d *badDay) killBroker() {
	broker := d.k.Brokers[0]
	broker.Kill()
	d.awaitBrokers(2)
	d.w.AwaitPolls(10)
	d.checkNumbers("with one broker dead", d.w.Metrics(), nil)
	broker.Start()
}

func (d *badDay) freezeBroker() {
	d.spreadLeaders()
	broker := d.k.Brokers[1]
	broker.Freeze()
	d.awaitBrokers(2)
	const polls = 15
	began := time.Now()
	m := d.w.AwaitPolls(polls)
	d.t.Logf("%d polls beside a frozen broker took %.0f s", polls, time.Since(began).Seconds())
	d.checkNumbers("with one broker frozen", m, nil)
	broker.Thaw()
}

// cutOffEachBroker leaves one answering lagwatch, without an error, from a state
// that the cluster has left behind. Each takes a turn, since any may be the one
// that lagwatch asks for metadata.
func (d *badDay) cutOffEachBroker() {
	for _, broker := range d.k.Brokers {
		d.spreadLeaders()
		d.links.cutOff(broker.ID)
		m := d.w.AwaitPolls(20)
		if err := m.Is(2, "kafka_brokers"); err != nil {
			d.t.Errorf("twenty polls after broker %d was cut off: %v", broker.ID, err)
		}
		d.links.cutOff(0)
		d.checkRecovery()
	}
}

// awaitBrokers waits until lagwatch has seen Kafka fence the others.
func (d *badDay) awaitBrokers(n float64) {
	d.w.AwaitMetrics("the live brokers", func(m harness.Metrics) error { return m.Is(n, "kafka_brokers") })
}

// reassignPartitions takes every partition off its leader, the groups' own too, and puts it back.
func (d *badDay) reassignPartitions() {
	d.spreadLeaders()
	metadata, err := d.k.Admin.Metadata(d.t.Context())
	harness.Must(d.t, err)
	for _, skip := range []int{1, 0} {
		var moves kadm.AlterPartitionAssignmentsReq
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) { moves.Assign(p.Topic, p.Partition, slices.Clone(p.Replicas[skip:])) })
		replies, err := d.k.Admin.AlterPartitionAssignments(d.t.Context(), moves)
		harness.Must(d.t, errors.Join(err, replies.Error()))
		d.w.AwaitMetrics("the new replicas", func(m harness.Metrics) error {
			return m.Select("kafka_topic_partition_in_sync_replica").AllAre(float64(3 - skip))
		})
		d.w.AwaitPolls(3)
	}
}

// takeClusterAway lasts longer than the stall window and than ClusterUnreadable's two minutes.
func (d *badDay) takeClusterAway() {
	for _, broker := range d.k.Brokers {
		broker.Kill()
	}
	d.audit.allow("firing ClusterUnreadable", "resolved ClusterUnreadable")
	d.w.hook.Await("firing ClusterUnreadable")
	harness.Must(d.t, d.w.Metrics().Is(0, "lagwatch_up"))
	for _, broker := range d.k.Brokers {
		broker.Start()
	}
	d.checkRecovery()
	d.w.hook.Await("resolved ClusterUnreadable")
}

// pauseLagwatch lasts longer than the stall window, while purges pass the commits that it last saw.
func (d *badDay) pauseLagwatch() {
	d.audit.pause(func() {
		d.w.Freeze()
		time.Sleep(badDayStallWindow * 3 / 2)
		d.w.Thaw()
	})
}
