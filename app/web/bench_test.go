package web

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"time"

	"lagwatch/collector/lagtest"
)

// shape is a cluster in which each group reads topicsEach of the topics.
type shape struct {
	name                                   string
	groups, topics, topicsEach, partitions int
}

func shapes() []shape {
	return []shape{
		{"small", 20, 10, 1, 10},
		{"1000-groups", 1000, 500, 5, 20}, // these three have 100,000 committed offsets
		{"10000-groups", 10_000, 1000, 1, 10},
		{"100-mirrors", 100, 1000, 1000, 1},
		{"50000-groups", 50_000, 50_000, 1, 1},
		{"20000-partitions", 1, 1, 1, 20_000},
	}
}

// build leaves every group behind by a lag of its own, which is the most work to sort.
func (s shape) build() *lagtest.Cluster {
	c, random := newCluster("prod", 0), rand.New(rand.NewPCG(1, 2))
	topics := make([]*lagtest.Topic, s.topics)
	for i := range topics {
		topics[i] = c.Topic(fmt.Sprint("Topic-", i), s.partitions)
		for p := range s.partitions {
			topics[i].Produce(p, 1_000_000)
		}
	}
	for i := range s.groups {
		g := c.Group(fmt.Sprint("Group-", i))
		var read []*lagtest.Topic
		for j := range s.topicsEach {
			read = append(read, topics[(i+j)%s.topics])
			for p := range s.partitions {
				g.Commit(read[j], p, 1+random.Int64N(999_999))
			}
		}
		g.Join(read...)
	}
	return c
}

// BenchmarkRequest is a bad day: nearly every group has an alert on each of its
// topics, and there are up to 10,000 losses.
func BenchmarkRequest(b *testing.B) {
	for _, s := range shapes() {
		b.Run(s.name, func(b *testing.B) {
			r, c := newRig(b, nil, "prod"), s.build()
			for range historyMoments - 1 {
				r.show(c.Poll())
			}
			for i := range min(s.topics, max(1, 10_000*s.topics/(s.groups*s.topicsEach))) {
				c.Topics[fmt.Sprint("Topic-", i)].DeleteBefore(0, 999_999)
			}
			r.poll(c)
			r.await("/api/v1/alerts?limit=1", "DataLost")
			r.settle() // until all that is on disk
			runtime.GC()
			for _, target := range []string{
				"/", "/?q=topic-1&sort=lag&page=2", "/group?name=Group-0", "/topics?sort=size", "/topic?name=Topic-0", "/alerts", "/audit",
				"/api/v1/groups?limit=2000", "/api/v1/groups/topics?limit=2000", "/api/v1/groups/partitions?limit=2000&offset=100",
				"/api/v1/topics?limit=2000", "/api/v1/topics/partitions?limit=2000", "/api/v1/alerts?limit=2000", "/api/v1/events?limit=2000",
				"/api/v1/groups/members?limit=2000", "/runbook", "/api/v1/receivers", "/api/v1/silences",
			} {
				timeRequest(b, r, target)
			}
		})
	}
}

// BenchmarkCause has one stuck partition in a group of many members.
func BenchmarkCause(b *testing.B) {
	for _, size := range []struct{ partitions, members int }{{6, 3}, {200, 20}, {20_000, 2000}} {
		b.Run(fmt.Sprint(size.partitions, "-partitions"), func(b *testing.B) {
			r, _ := poisoned(b, size.partitions, size.members)
			for _, target := range []string{"/group?name=billing", "/api/v1/groups", "/api/v1/groups/members?limit=2000", "/api/v1/groups/partitions?limit=2000"} {
				timeRequest(b, r, target)
			}
		})
	}
}

func timeRequest(b *testing.B, r rig, target string) {
	b.Run("GET"+target, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			answer := httptest.NewRecorder()
			if r.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, target, nil)); answer.Code != http.StatusOK {
				b.Fatal(answer.Code, answer.Body)
			}
		}
	})
}

// BenchmarkHistory records a report each minute, which is how often recent.History keeps one in the end.
func BenchmarkHistory(b *testing.B) {
	for _, s := range shapes() {
		b.Run(s.name, func(b *testing.B) {
			r, report := newRig(b, nil, "prod"), s.build().Poll()
			before := liveBytes()
			b.ReportAllocs()
			for b.Loop() {
				report.Time, report.Watched = report.Time.Add(time.Minute), report.Watched+time.Minute
				r.sources.Recent.Record(report)
			}
			r.settle()
			b.ReportMetric((liveBytes()-before)/(1<<20), "MiB-kept")
			runtime.KeepAlive(r)
			runtime.KeepAlive(report)
		})
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
