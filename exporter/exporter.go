// Package exporter serves lag.Reports as Prometheus text.
//
// The Kafka families are rendered once per poll and kept only compressed. A
// scrape copies those bytes and adds the self-metrics, which live in a
// client_golang registry. No lock is held while a scraper reads.
package exporter

//go:generate go test -run TestDocsListEveryFamily -update

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
)

// Exporter is the handler of /metrics. It is safe for concurrent use.
type Exporter struct {
	families []family
	headers  []chunk // by family
	registry *prometheus.Registry

	changing sync.Mutex // guards sheet, and is held by writers only
	sheet    *sheet
	current  atomic.Pointer[state]
}

// state is what one scrape sees. It is replaced, never changed.
type state struct {
	options      Options
	pollInterval time.Duration
	reloadFailed bool
	clusters     []cluster
}

type cluster struct {
	name     string
	families []rendering

	polls, failures   int
	up                bool
	lastRead          time.Time
	duration          time.Duration
	unknownPartitions int
	vanished          bool
	requests          []Requests
}

// Requests is how often one Kafka API has been called.
type Requests struct {
	API          string
	Sent, Failed uint64
}

// New returns an exporter that knows no cluster until Configure is called.
func New(version string, shard lag.Shard) *Exporter {
	e := &Exporter{families: kafkaFamilies(), registry: prometheus.NewRegistry(), sheet: newSheet()}
	for _, f := range e.families {
		e.headers = append(e.headers, e.sheet.header(f))
	}
	e.current.Store(&state{})
	e.Register(
		&selfCollector{selfFamilies(version, shard), &e.current},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return e
}

// Register adds the self-metrics of other packages. It panics if a name is taken.
func (e *Exporter) Register(more ...prometheus.Collector) { e.registry.MustRegister(more...) }

// Configure applies the configuration, at start-up and at each reload. A cluster
// that is no longer named loses its series at once; options apply from the next report.
func (e *Exporter) Configure(options Options, clusters []string, pollInterval time.Duration) {
	e.change(func(next *state) {
		kept := make([]cluster, len(clusters))
		for i, name := range clusters {
			if old := next.cluster(name); old != nil {
				kept[i] = *old
			} else {
				kept[i] = cluster{name: name, families: make([]rendering, len(e.families))}
			}
		}
		next.options, next.pollInterval, next.clusters = options, pollInterval, kept
	})
}

// SetReloadSuccess records the outcome of a reload.
func (e *Exporter) SetReloadSuccess(success bool) {
	e.change(func(next *state) { next.reloadFailed = !success })
}

// Publish renders the report of a poll that began at the given time, failed or
// not, in place of its cluster's last. It keeps no reference to the report.
func (e *Exporter) Publish(report *health.Report, began time.Time, requests []Requests) {
	e.change(func(next *state) {
		c := next.cluster(report.Cluster)
		if c == nil {
			return // a reload removed it during its last poll
		}
		families := make([]rendering, len(e.families))
		for i, f := range e.families {
			if next.options.exports(f) {
				families[i] = e.sheet.render(f, report, c.families[i])
			}
		}
		c.families, c.requests, c.duration = families, requests, time.Since(began)
		c.polls++
		if c.up = report.Err == nil; c.up {
			c.lastRead, c.unknownPartitions, c.vanished = report.Time, report.UnknownPartitions, report.Vanished
		} else {
			c.failures++
		}
	})
}

func (e *Exporter) change(apply func(next *state)) {
	e.changing.Lock()
	defer e.changing.Unlock()
	next := *e.current.Load()
	next.clusters = slices.Clone(next.clusters)
	apply(&next)
	e.current.Store(&next)
}

func (s *state) cluster(name string) *cluster {
	if i := slices.IndexFunc(s.clusters, func(c cluster) bool { return c.name == name }); i >= 0 {
		return &s.clusters[i]
	}
	return nil
}
