package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/fake"
	"lagwatch/test/harness"
)

const (
	coldPartitions = 20
	coldTopicsRead = 5                // by each group
	coldInterval   = 15 * time.Second // the default, which the probe budget is sized for
	coldRetention  = 7 * 24 * time.Hour
)

// BenchmarkColdCost starts lagwatch beside old backlogs, and restarts it once all have an age.
func BenchmarkColdCost(b *testing.B) {
	for _, s := range []struct {
		name   string
		groups int
		moving bool
	}{
		{"cold-100k", 1000, false}, {"cold-100k-moving", 1000, true},
		{"cold-1m", 10_000, false}, {"cold-1m-moving", 10_000, true},
	} {
		b.Run(s.name, func(b *testing.B) {
			c := startBacklogs(b, s.groups, s.moving)
			harness.Binary(b)
			began := time.Now()
			l := harness.StartLagwatch(b, "log: {level: debug}\n", "--bootstrap-server", c.Brokers())
			fmt.Printf("\n%s: start: %s\n", s.name, c.awaitAges(b, l, began, 0))
			time.Sleep(3 * coldInterval) // a poll stores only so many topics
			l.Stop()
			polls, began := strings.Count(l.Logs(), "poll published"), time.Now()
			l.Start()
			fmt.Printf("%s: restart: %s\n", s.name, c.awaitAges(b, l, began, polls))
			b.ReportMetric(0, "ns/op")
		})
	}
	b.Run("cold-describe", func(b *testing.B) {
		c := startBacklogs(b, 100, false)
		harness.Binary(b)
		began := time.Now()
		result := harness.RunLagwatch(b, "describe", "--bootstrap-server", c.Brokers(), "--output", "json")
		took, ages := time.Since(began), strings.Count(result.Stdout, `"lag_seconds"`)
		if ages == 0 || strings.Contains(strings.ReplaceAll(result.Stdout, " ", ""), `"lag_seconds":null`) {
			b.Fatalf("some ages are missing: %s", result.Stderr)
		}
		fmt.Printf("\ncold-describe: all %d ages of 10,000 offsets after %.1fs and %d probes\n", ages, took.Seconds(), c.probes.Load())
		b.ReportMetric(0, "ns/op")
	})
}

// backlogs is a cluster whose logs and commits are formulas, since a week of records would not fit in memory.
// Each log follows a daily cycle and has ten groups, each behind by its own time on all of its partitions.
type backlogs struct {
	*fake.Cluster
	groups int
	moving bool
	began  time.Time
	probes atomic.Int64
}

func startBacklogs(b *testing.B, groups int, moving bool) *backlogs {
	c := &backlogs{Cluster: fake.Start(func(err error) { b.Error(err) }), groups: groups, moving: moving, began: time.Now()}
	b.Cleanup(c.Close)
	for topic := range groups / 2 {
		c.CreateTopic(topicName(topic), coldPartitions, fmt.Sprint("retention.ms=", coldRetention.Milliseconds()))
	}
	fake.Answer(c.Cluster, c.listOffsets)
	fake.Answer(c.Cluster, c.listGroups)
	fake.Answer(c.Cluster, c.fetchOffsets)
	return c
}

func numberIn(name string) int {
	n, _ := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
	return n
}

// endangered groups are one in a hundred, and sort last by name.
func (c *backlogs) endangered(group int) bool { return group >= c.groups*99/100 }

// readUpTo is when a group's oldest unread records were written. The harmless are from an hour to three days behind.
func (c *backlogs) readUpTo(group int, now time.Time) time.Time {
	_, spread := math.Modf(float64(group) * math.Phi)
	behind := time.Duration(float64(time.Hour) * math.Pow(72, spread))
	if c.endangered(group) {
		behind = time.Duration(float64(coldRetention) * (0.55 + 0.4*spread))
	}
	if c.moving {
		return now.Add(-behind)
	}
	return c.began.Add(-behind)
}

// offsetAt returns a log's end at a time, and its offsets a second then.
func (c *backlogs) offsetAt(topic int, partition int32, at time.Time) (offset, rate float64) {
	const swing, radiansPerSecond = 0.8, 2 * math.Pi / 86400
	mean, seconds := float64(5+(topic*7+int(partition)*13)%50), max(0, (at.Sub(c.began)+coldRetention).Seconds())
	angle := seconds*radiansPerSecond + float64(topic)
	return mean * (seconds + swing*(math.Sin(angle)-math.Sin(float64(topic)))/radiansPerSecond), mean * (1 + swing*math.Cos(angle))
}

func (c *backlogs) listOffsets(request *kmsg.ListOffsetsRequest, response *kmsg.ListOffsetsResponse) {
	now := time.Now()
	for _, asked := range request.Topics {
		topic, answers := numberIn(asked.Topic), kmsg.ListOffsetsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			answer := kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, Timestamp: -1}
			switch end, _ := c.offsetAt(topic, p.Partition, now); {
			case p.Timestamp == -1:
				answer.Offset = int64(end)
			case p.Timestamp >= 0:
				c.probes.Add(1)
				at := max(p.Timestamp, c.began.Add(-coldRetention).UnixMilli())
				offset, rate := c.offsetAt(topic, p.Partition, time.UnixMilli(at))
				answer.Offset, answer.Timestamp = int64(math.Ceil(offset)), at+int64(1000*(math.Ceil(offset)-offset)/rate)
				if answer.Offset >= int64(end) {
					answer.Offset, answer.Timestamp = -1, -1
				}
			}
			answers.Partitions = append(answers.Partitions, answer)
		}
		response.Topics = append(response.Topics, answers)
	}
}

func (c *backlogs) listGroups(_ *kmsg.ListGroupsRequest, response *kmsg.ListGroupsResponse) {
	for group := int(c.Fake.CurrentNode()); group < c.groups; group += len(c.Fake.ListenAddrs()) {
		response.Groups = append(response.Groups, kmsg.ListGroupsResponseGroup{Group: fmt.Sprintf("service-%06d", group), GroupState: "Empty", GroupType: "classic"})
	}
}

func (c *backlogs) fetchOffsets(request *kmsg.OffsetFetchRequest, response *kmsg.OffsetFetchResponse) {
	for _, asked := range request.Groups {
		group, commits := numberIn(asked.Group), kmsg.OffsetFetchResponseGroup{Group: asked.Group}
		at := c.readUpTo(group, time.Now())
		for i := range coldTopicsRead {
			topic := (group*coldTopicsRead + i) % (c.groups / 2)
			offsets := kmsg.OffsetFetchResponseGroupTopic{Topic: topicName(topic)}
			for partition := range int32(coldPartitions) {
				offset, _ := c.offsetAt(topic, partition, at)
				offsets.Partitions = append(offsets.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{Partition: partition, Offset: int64(offset)})
			}
			commits.Topics = append(commits.Topics, offsets)
		}
		response.Groups = append(response.Groups, commits)
	}
}

// awaitAges follows the polls after the given one until every endangered group is at_risk and every group has its age.
func (c *backlogs) awaitAges(b *testing.B, l *harness.Lagwatch, began time.Time, pollsBefore int) string {
	memory := watchMemory(b, l.Process)
	c.probes.Store(0)
	var warned, dated string
	for poll := 1; warned == "" || dated == ""; poll++ {
		(&subject{Lagwatch: l}).awaitLogged("poll published", pollsBefore+poll)
		when := fmt.Sprintf("at poll %d (%.0fs, %d probes)", poll, time.Since(began).Seconds(), c.probes.Load())
		atRisk, ages := c.check(b, takeScrape(b, l.URL))
		if warned == "" && atRisk == c.groups/100 {
			warned = when
		}
		if dated == "" && ages == c.groups*coldTopicsRead {
			dated = when
		}
		if time.Since(began) > 15*time.Minute {
			b.Fatalf("%s, %d groups are at risk and there are %d ages", when, atRisk, ages)
		}
	}
	peak := memory.peaks()
	return fmt.Sprintf("all endangered groups at_risk %s; every lag_seconds %s; peak RSS %.0f MiB; peak private memory %.0f MiB",
		warned, dated, peak.rssMiB, peak.privateMiB)
}

// check counts the warnings and the ages in a scrape, and compares them with the truth.
func (c *backlogs) check(b *testing.B, s scrape) (atRisk, ages int) {
	now := time.Now()
	for series, value := range s.series("kafka_consumergroup_") {
		group := func() int { return numberIn(label(series, "consumergroup")) }
		switch {
		case strings.HasPrefix(series, "kafka_consumergroup_lag_seconds{"):
			ages++
			// A report is up to a poll old.
			if want := now.Sub(c.readUpTo(group(), now)).Seconds(); math.Abs(value-want) > want/100+coldInterval.Seconds() {
				b.Fatalf("%s is %v, want %.0f", series, value, want)
			}
		case strings.HasPrefix(series, "kafka_consumergroup_status{") && value == 1 && label(series, "status") == "at_risk":
			if atRisk++; !c.endangered(group()) {
				b.Fatalf("%s is a false alarm", series)
			}
		}
	}
	return atRisk, ages
}
