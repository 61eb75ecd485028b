package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

// scene is the group billing, with four static members that look alike, on the four partitions of orders.
// Each partition gets 10 records a second, and the group has kept up for half an hour.
type scene struct {
	*lagtest.Cluster
	orders  *lagtest.Topic
	billing *lagtest.Group
}

func newScene() scene {
	c := lagtest.New()
	s := scene{c, c.Topic("orders", 4), c.Group("billing")}
	for i := range 4 {
		member := logs.Member{ID: fmt.Sprint("id-", i), ClientID: "rdkafka", InstanceID: fmt.Sprint("pod-", i), Host: "/10.0.0.7"}
		s.billing.Members = append(s.billing.Members, member)
	}
	s.billing.Join(s.orders).CatchUp(s.orders)
	s.run(30*time.Minute, 10, 10, 10, 10)
	return s
}

// run takes the records a second that each partition is read at. Partitions beyond those get no commit.
func (s scene) run(d time.Duration, speeds ...int64) *health.Report {
	seconds := int64(s.Options.PollInterval / time.Second)
	return s.Run(d, func() {
		for p := range s.orders.Partitions {
			s.orders.Produce(p, 10*seconds)
		}
		for p, speed := range speeds {
			s.billing.Commit(s.orders, p, min(s.orders.Partitions[p].End, s.billing.Committed(s.orders, p)+speed*seconds))
		}
	})
}

// explainsBothWays checks explain with a daemon, and without one.
func explainsBothWays(t *testing.T, report *health.Report, want ...string) {
	t.Helper()
	asked, _ := capture(t, Console{}, func(c Console) error { return c.Explain(t.Context(), daemonWith(report), false) })
	says(t, asked, want...)
	alone, _ := capture(t, Console{}, func(c Console) error {
		return c.explain([]cluster{newClusterInDepth(report, report, kafkaTools{})}, false)
	})
	says(t, alone, want...)
}

func TestExplainSaysWhatElseWasSeenBetweenTheCauseAndTheAdvice(t *testing.T) {
	s := newScene()
	s.billing.Members = s.billing.Members[:1]
	explainsBothWays(t, s.run(20*time.Minute, 3, 3, 3, 3), "Cause: fewer_members.", "At 09:30 UTC the group went from 4 members to 1. Next: Find out why")
}

func TestExplainDoesNotSayThatASlowGroupWasHalted(t *testing.T) {
	s := newScene()
	s.billing.Members = s.billing.Members[:1]
	s.run(40*time.Minute, 3, 3, 3, 3)
	explainsBothWays(t, s.run(12*time.Minute, 20, 20, 20, 20), "Topic orders: catching_up", wording.CauseIsOver+" At 09:30 UTC the group went from 4 members to 1.")
}

func TestCommandsTellAStaticMemberFromTheOthers(t *testing.T) {
	report := newScene().run(20*time.Minute, 10, 0, 10, 10)
	explainsBothWays(t, report, "18000 30000 20m pod-1 on 10.0.0.7")
	for format, want := range map[Format][]string{
		Table: {"HOST CLIENT-ID INSTANCE-ID AGE", "id-1 /10.0.0.7 rdkafka pod-1 20m"},
		CSV:   {",host,client_id,instance_id", ",id-1,/10.0.0.7,rdkafka,pod-1"},
		JSON:  {`"client_id":"rdkafka","instance_id":"pod-1"`},
	} {
		stdout, _ := describe(t, Console{}, report, format)
		says(t, stdout, want...)
	}
}

func TestCommandsCountTheRecordsOnAPartitionWithNoCommit(t *testing.T) {
	s := newScene()
	s.orders.Grow(5)
	report := s.run(20*time.Minute, 10, 10, 10, 10)
	explainsBothWays(t, report, "LAG WITH-NO-COMMIT LOST READABLE AGE HEADROOM RETENTION-USED 12000 12000 0 12000 20m", "4 S E 0 - 12000")
	_, notes := describe(t, Console{}, report, Table)
	says(t, notes, "Group billing also has 12,000 records waiting on partitions of orders that have no commit")
	says(t, strings.Join(newTopicListing(report).readers["orders"], ""), "billing (lag 0, 12,000 with no commit, oldest 20m)")
}
