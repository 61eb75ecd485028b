// Package recent remembers the lag of each group on each topic: about the last
// hour in memory, and the last day in the state file, where the last hour has a sample each minute.
//
// Time that lagwatch did not watch shows as a sample with no figure, so that no
// line is drawn across it. Figures are right to within about 0.5%.
package recent

import (
	"iter"
	"slices"
	"sync"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// History takes each report, and gives the samples up to one of them. Its readers
// pass that report, which says which Kafka cluster they mean and when.
//
// It is safe for concurrent use. A reader holds a lock only while it copies or
// adds up figures in memory, so neither the disk nor its caller can hold up a poll.
type History struct {
	day storedDay

	mu       sync.Mutex
	clusters map[string]*cluster // by name
}

// New returns a history that knows no cluster until Configure is called.
func New(charts Charts) *History {
	return &History{day: storedDay{charts}}
}

// Configure names the clusters, at start-up and at each reload. The memory of any other is dropped.
func (h *History) Configure(names []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	kept := make(map[string]*cluster, len(names))
	for _, name := range names {
		kept[name] = h.clusters[name]
		if kept[name] == nil {
			kept[name] = &cluster{}
		}
	}
	h.clusters = kept
}

// cluster returns nil if a reload has removed the report's cluster.
func (h *History) cluster(report *health.Report) *cluster {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.clusters[report.Cluster]
}

// Record takes in a poll's report, failed or not. It does not wait for the disk.
// The state file must already know the report's cluster id, under which it keeps the rows.
func (h *History) Record(report *health.Report) {
	c := h.cluster(report)
	if c == nil {
		return
	}
	gap, lastRead := c.record(report)
	if !gap.IsZero() {
		h.day.saveGap(report.Cluster, gap)
	}
	h.day.saveRows(report, lastRead)
}

// Since returns the samples of a group on a topic from a time up to the report, oldest first.
// They go back a day at most. One poll may give several, of which some lack the rates.
func (h *History) Since(report *health.Report, group, topic string, since time.Time) ([]Sample, error) {
	key := pair{group, topic}
	samples, err := h.day.load(report.Cluster, key)
	if err != nil {
		return nil, err
	}
	// This comes second, since the rows are another cluster's if the name has moved while they were read.
	inMemory, isCurrent := h.cluster(report).copyOf(report, key)
	if !isCurrent {
		return nil, nil
	}
	samples = slices.AppendSeq(samples, inMemory.samples)
	slices.SortStableFunc(samples, func(a, b Sample) int { return a.Time.Compare(b.Time) })
	if dayAgo := report.Time.Add(-Kept); since.Before(dayAgo) {
		since = dayAgo // A row stays in the file until its slot is next used, which may be days later.
	}
	return slices.Collect(between(slices.Values(samples), since, report.Time)), nil
}

// InMemory is Since for a caller that cannot wait for the disk, and so goes back only about an hour.
// It is cheap enough to call for every group and topic in one poll.
func (h *History) InMemory(report *health.Report, group, topic string, since time.Time) iter.Seq[Sample] {
	inMemory, _ := h.cluster(report).copyOf(report, pair{group, topic})
	return between(inMemory.samples, since, report.Time)
}

// between yields the samples of a period, from the first that has a figure. Before it, the group may not have existed.
func between(samples iter.Seq[Sample], from, to time.Time) iter.Seq[Sample] {
	return func(yield func(Sample) bool) {
		begun := false
		for s := range samples {
			if s.Time.Before(from) || s.Time.After(to) {
				continue
			}
			begun = begun || !s.isBlank()
			if begun && !yield(s) {
				return
			}
		}
	}
}

// Total is a group's lag at one time, summed over some of its topics.
type Total struct {
	Time time.Time
	Lag  logs.Maybe[float64] // It is unknown if any topic's lag is.
}

// Totals returns a group's lag over the given topics for about the hour before the report, oldest first.
// It reads memory only. Every group of a cluster gets the same times, so that their lines can be compared.
func (h *History) Totals(report *health.Report, group string, topics []string) []Total {
	totals := h.cluster(report).totals(report, group, topics)
	return slices.DeleteFunc(totals, func(t Total) bool { return !t.Time.Before(report.Time) })
}
