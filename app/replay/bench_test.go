package replay

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"lagwatch/app/config"
	"lagwatch/collector/logs"
	"lagwatch/collector/recording"
)

const (
	benchInterval   = 15 * time.Second
	benchPartitions = 20
	topicsPerGroup  = 5
)

// busyCluster has topics that each get from 1 to 1,000 records a second on each partition, with noise. Its groups
// commit every five seconds, and one in a hundred reads a tenth too slowly. So every number moves at every poll.
type busyCluster struct {
	*rand.Rand
	rates   []float64 // by topic
	ends    [][]int64
	groups  []logs.GroupSample
	elapsed time.Duration
}

func newBusyCluster(offsets int) *busyCluster {
	groups := offsets / benchPartitions / topicsPerGroup
	c := &busyCluster{Rand: rand.New(rand.NewPCG(1, 2))}
	for range max(topicsPerGroup, groups/2) {
		c.rates, c.ends = append(c.rates, math.Pow(1000, c.Float64())), append(c.ends, make([]int64, benchPartitions))
	}
	for i := range groups {
		g := logs.GroupSample{Name: fmt.Sprintf("company.service-%05d", i), Protocol: logs.Classic, State: "Stable", Fetched: true, Described: true}
		for m := range 4 {
			g.Members = append(g.Members, logs.Member{ID: fmt.Sprintf("consumer-%016x%016x", c.Uint64(), c.Uint64()), ClientID: "consumer", Host: fmt.Sprint("/10.0.0.", m)})
		}
		for t := range topicsPerGroup {
			g.Subscribed = append(g.Subscribed, benchTopic(c.firstTopic(i)+t))
		}
		c.groups = append(c.groups, g)
	}
	return c
}

func benchTopic(i int) string { return fmt.Sprintf("company.events.topic-%05d", i) }

func (c *busyCluster) firstTopic(group int) int { return group * topicsPerGroup % len(c.rates) }

func (c *busyCluster) poll() *recording.Poll {
	c.elapsed += benchInterval
	s := &logs.Sample{Time: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC).Add(c.elapsed), Uptime: c.elapsed, GroupsListed: true}
	for t, ends := range c.ends {
		topic := logs.Topic{Name: benchTopic(t), Retention: logs.Retention{Known: true, Time: logs.Some(7 * 24 * time.Hour)}}
		for p := range ends {
			ends[p] += int64(c.rates[t] * benchInterval.Seconds() * (0.8 + 0.4*c.Float64()))
			topic.Partitions = append(topic.Partitions, logs.Log{Start: logs.Some[int64](0), End: logs.Some(ends[p]), Stable: logs.Some(ends[p])})
		}
		s.Topics = append(s.Topics, topic)
	}
	for i, g := range c.groups {
		for t := c.firstTopic(i); t < c.firstTopic(i)+topicsPerGroup; t++ {
			commits := logs.TopicCommits{Topic: benchTopic(t), Commits: make([]logs.Commit, benchPartitions)}
			for p, end := range c.ends[t] {
				if i%100 == 0 {
					end -= end / 10
				}
				commits.Commits[p] = logs.Commit{Partition: int32(p), Owner: int32(p % 4), Offset: max(0, end-int64(5*c.rates[t]*c.Float64()))}
			}
			g.Topics = append(g.Topics, commits)
		}
		s.Groups = append(s.Groups, g)
	}
	return &recording.Poll{Cluster: "prod", Interval: benchInterval, Sample: s}
}

// BenchmarkDay records a day, and replays it. Run it with -benchtime 1x.
func BenchmarkDay(b *testing.B) {
	const day, polls = 24 * time.Hour, int(24 * time.Hour / benchInterval)
	for _, offsets := range []int{1000, 100_000} {
		path := filepath.Join(b.TempDir(), "day.rec")
		b.Run(fmt.Sprint(offsets, "/record"), func(b *testing.B) {
			file, err := os.Create(path)
			must(b, err)
			writer, err := recording.NewWriter(file)
			must(b, err)
			cluster, spent := newBusyCluster(offsets), time.Duration(0)
			for range polls {
				poll, began := cluster.poll(), time.Now()
				must(b, writer.Write(poll))
				spent += time.Since(began)
			}
			info, err := file.Stat()
			must(b, errors.Join(err, file.Close()))
			b.ReportMetric(float64(info.Size())/(1<<20), "MiB/day")
			b.ReportMetric(spent.Seconds()*1000/float64(polls), "ms/poll")
		})
		for name, selection := range map[string]Selection{"all": {}, "one-group": {Groups: []string{"company.service-00000"}}} {
			b.Run(fmt.Sprint(offsets, "/replay-", name), func(b *testing.B) {
				if _, span := replayFile(b, path, config.Default(), selection); span.Polls != polls {
					b.Fatalf("%d polls were replayed", span.Polls)
				}
				b.ReportMetric(day.Seconds()/b.Elapsed().Seconds(), "times-real")
			})
		}
	}
}
