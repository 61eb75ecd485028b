package cli

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lagwatch/alert/wording"
	"lagwatch/collector/kafka"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
)

func explain(t *testing.T, scripted *lagtest.Cluster, connection kafka.Options) string {
	t.Helper()
	delete(scripted.Groups, "감사")
	report := scripted.PollNow()
	stdout, _ := capture(t, Console{}, func(c Console) error {
		return c.explain([]cluster{newClusterInDepth(report, report, newKafkaTools(report, connection))}, true)
	})
	return stdout
}

func TestExplainTellsALossAndEachWayOut(t *testing.T) {
	equalText(t, explain(t, shop(), kafka.Options{Brokers: []string{"kafka:9092"}}), `
Group billing on cluster shop: losing_data
  Kafka lists it as Stable, with 1 member (classic protocol).

Topic orders: losing_data
  Up to 60 records deleted before being read.

  Cause: unknown. The group was not watched for long enough to show a cause. A daemon has the
  history: ask it with --url.
  Next: First reset the partitions that lost data to earliest: with auto.offset.reset=latest, a
  restart would also skip 400 records that can still be read. Read the consumer's log.

    # With the group stopped, try the reset, and then run it with --execute (needs Read, beyond lagwatch's own rights)
    kafka-consumer-groups.sh --bootstrap-server kafka:9092 --group billing --topic orders:0 --reset-offsets --to-earliest --dry-run

  Data may wait 10m, which is stall_window.

    LAG  LOST  READABLE  AGE  HEADROOM  RETENTION-USED
    485    60       425  45m     6d23h            0.4%

    PARTITION  LOG                                START  COMMIT  END  AGE  OWNER
            0  CxxxxS..........................E    100      40  500  45m  biller on 10.0.0.7
            1  S=======================C.......E      0      75  100  45m  biller on 10.0.0.7
    S start, C commit, E end   = before the commit   . unread   x deleted unread

  auto.offset.reset matters only where there is no valid commit: here on partition 0.
  On the next start, counting records on the whole topic:

    SETTING   READS  READ-AGAIN  SKIPPED  LOST
    earliest    425           0        0    60
    latest       25           0      400    60
    none: the consumer fails (OffsetOutOfRangeException in Java) until its offsets are reset.

  An offset reset moves the group on the topic's 2 partitions:

    RESET          READS  READ-AGAIN  SKIPPED  LOST
    --to-earliest    500          75        0    60
    --to-latest        0           0      425    60

  Stop the group first: it has 1 member, and Kafka resets only a group with none. This command
  changes nothing until --dry-run is replaced with --execute:

    kafka-consumer-groups.sh --bootstrap-server kafka:9092 --group billing --topic orders --reset-offsets --to-earliest --dry-run

  Steps that skip records are in the runbook, with their dangers.
`)
}

func TestExplainSuitsTheSituation(t *testing.T) {
	type script = func(*lagtest.Cluster, *lagtest.Group, *lagtest.Topic)
	for name, test := range map[string]struct {
		change     script
		connection kafka.Options
		says       []string
		omits      string
	}{
		"a partition that the group never touched": {
			change: func(_ *lagtest.Cluster, g *lagtest.Group, orders *lagtest.Topic) {
				g.Leave()
				orders.Grow(4)
				orders.Produce(3, 9)
			},
			says:  []string{"partitions 0, 2-3.", "latest 25 0 409 60", "NoOffsetForPartitionException", "its commits in at most 7d", "uses assign"},
			omits: "Stop the group",
		},
		"a commit beyond the end": {
			change: func(_ *lagtest.Cluster, g *lagtest.Group, orders *lagtest.Topic) { g.Commit(orders, 0, 900) },
			says:   []string{"S===============E???????????????C", "earliest 425 400 0 0", "latest 25 0 400 0", "upper bounds"},
			omits:  "deleted unread",
		},
		"a log that cannot be read": {
			change: func(_ *lagtest.Cluster, _ *lagtest.Group, orders *lagtest.Topic) { orders.Partitions[1].Unread = true },
			says:   []string{"what a restart or a reset would do is unknown"},
			omits:  "READS",
		},
		"commits that cannot be read": {
			change: func(_ *lagtest.Cluster, g *lagtest.Group, _ *lagtest.Topic) { g.Unread = true },
			says:   []string{"could not be read"},
			omits:  "READS",
		},
		"a topic that the group has left": {
			change: func(c *lagtest.Cluster, g *lagtest.Group, _ *lagtest.Topic) { g.Join(c.Topic("refunds", 1)) },
			says:   []string{"Topic orders: abandoned", "Find out whether the group was meant to leave this topic."},
			omits:  "--topic orders",
		},
		"a client that commits without joining": {
			change: func(_ *lagtest.Cluster, g *lagtest.Group, _ *lagtest.Topic) { g.Leave().Standalone = true },
			says:   []string{"Nothing is predicted for a restart or a reset.", "checkpoint or savepoint"},
			omits:  "earliest",
		},
		"a running connector": {
			change: func(c *lagtest.Cluster, g *lagtest.Group, _ *lagtest.Topic) { renameAsSink(c, g) },
			says:   []string{"The connector must first be stopped, and not paused.", "With the connector stopped"},
			omits:  "Stop the group",
		},
		"a connector with no members": {
			change: func(c *lagtest.Cluster, g *lagtest.Group, _ *lagtest.Topic) { renameAsSink(c, g.Leave()) },
			says:   []string{"see that the connector is stopped, and not paused"},
			omits:  "uses assign",
		},
		"compaction": {
			change: func(_ *lagtest.Cluster, _ *lagtest.Group, orders *lagtest.Topic) { orders.Retention.Compacted = true },
			says:   []string{"fewer records than these counts"},
			omits:  "upper bounds",
		},
		"a share group": {
			change: func(_ *lagtest.Cluster, g *lagtest.Group, _ *lagtest.Topic) { g.Protocol = logs.Share },
			says:   []string{"ignores auto.offset.reset", "kafka-share-groups.sh --bootstrap-server"},
			omits:  "SETTING",
		},
		"a streams group": {
			change: func(_ *lagtest.Cluster, g *lagtest.Group, _ *lagtest.Topic) { g.Protocol = logs.Streams },
			says:   []string{"kafka-streams-groups.sh --bootstrap-server", "--input-topic orders"},
			omits:  "kafka-consumer-groups",
		},
		"a login that Kafka's tools cannot read": {
			change:     func(*lagtest.Cluster, *lagtest.Group, *lagtest.Topic) {},
			connection: kafka.Options{SASL: &kafka.SASLOptions{Username: "monitor"}},
			says:       []string{"--command-config client.properties", "stands for a file"},
			omits:      "monitor",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := shop()
			test.change(cluster, cluster.Groups["billing"], cluster.Topics["orders"])
			explanation := explain(t, cluster, test.connection)
			says(t, explanation, test.says...)
			if strings.Contains(explanation, test.omits) {
				t.Errorf("%q has no place in:\n%s", test.omits, explanation)
			}
			if harm := harmfulStep.FindString(explanation); harm != "" {
				t.Errorf("%q skips or deletes, in:\n%s", harm, explanation)
			}
		})
	}
}

var harmfulStep = regexp.MustCompile(`--delete|(?i:delete (its|the) )|\.sh .*--(to-latest|to-offset|shift-by)`)

func renameAsSink(c *lagtest.Cluster, g *lagtest.Group) {
	delete(c.Groups, g.Name)
	g.Name = "connect-" + g.Name
	c.Groups[g.Name] = g
}

func TestExplainWarnsOnceThatAResetDropsMetadata(t *testing.T) {
	for name, commit := range map[string]int64{"after a loss": 40, "with no loss": 200} {
		cluster := shop()
		cluster.Groups["billing"].Commit(cluster.Topics["orders"], 0, commit).CommitsMetadata = true
		explanation := strings.Join(strings.Fields(explain(t, cluster, kafka.Options{})), " ")
		if got := strings.Count(explanation, wording.MetadataCaveat(true)); got != 1 {
			t.Errorf("%s, the warning comes %d times in: %s", name, got, explanation)
		}
	}
}

func TestBarShowsEveryStretchAtOneWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		offset := rapid.Int64Range(0, 1<<62)
		start, commit := offset.Draw(t, "start"), offset.Draw(t, "commit")
		end := max(start, offset.Draw(t, "end"))
		picture := bar(start, commit, end)
		for fill, want := range map[string]bool{fillLost: commit < start, fillMissing: commit > end, fillUnread: max(start, commit) < end} {
			if strings.Contains(picture, fill) != want || len(picture) != barCells+len("SCE") {
				t.Fatalf("drew %s", picture)
			}
		}
	})
}
