package cli

import (
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func TestTopicsMarksTroubleAndCountsLeaders(t *testing.T) {
	log := func(leader int32, replicas, isr []int32) logs.Log {
		return logs.Log{Leader: leader, Replicas: replicas, ISR: isr, Start: logs.Some[int64](7), End: logs.Some[int64](900), Size: logs.Some[int64](2048)}
	}
	report := &logs.Report{
		Brokers: []logs.Broker{{ID: 1, Address: "kafka-1:9092"}, {ID: 2, Address: "kafka-2:9092"}},
		Topics: []logs.Topic{
			{Name: "orders", Retention: logs.Retention{Known: true, Time: logs.Some(time.Hour), Tiered: true}, Partitions: []logs.Log{
				log(1, []int32{1, 2}, []int32{1, 2}),
				log(1, []int32{2, 1}, []int32{1, 2}),
				log(1, []int32{1, 3}, []int32{1}),
				log(1, []int32{3, 1}, []int32{1}),
			}},
			{Name: "refunds", Partitions: []logs.Log{{Leader: logs.NoLeader, Replicas: []int32{3}}}},
		},
	}
	stdout, _ := capture(t, Console{}, func(c Console) error {
		return c.topics([]topicListing{newTopicListing(&health.Report{Report: report})})
	})
	equalText(t, stdout, `
Topic orders: 4 partitions
  Size: 8.0 KiB   Retention: 1h, tiered (sizes are local)
  Groups: none seen; readers that do not commit are invisible
  TOPIC   PARTITION  LEADER  REPLICAS  ISR  LOG-START-OFFSET  LOG-END-OFFSET     SIZE  NOTE
  orders          0       1  1,2       1,2                 7             900  2.0 KiB
  orders          1       1  2,1       1,2                 7             900  2.0 KiB  not the preferred leader
  orders          2       1  1,3       1                   7             900  2.0 KiB  under-replicated
  orders          3       1  3,1       1                   7             900  2.0 KiB  under-replicated, not the preferred leader

Topic refunds: 1 partition
  Size: -   Retention: -
  Groups: none seen; readers that do not commit are invisible
  TOPIC    PARTITION  LEADER  REPLICAS  ISR  LOG-START-OFFSET  LOG-END-OFFSET  SIZE  NOTE
  refunds          0       -  3         -                   -               -     -  no leader

2 topics, 5 partitions: 3 under-replicated, 1 with no leader, 2 not on the preferred leader
  BROKER  ADDRESS       LEADS  PREFERRED-FOR
       1  kafka-1:9092      4              2
       2  kafka-2:9092      0              1
`)
}
