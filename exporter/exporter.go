// Package exporter serves health.Reports as Prometheus text, and pushes them as OTLP.
//
// A poll only hands over its report. A scrape renders the families, and the metrics
// of a client_golang registry, straight into gzip. Scrapes that overlap share those
// bytes. No lock is held while a scraper reads.
package exporter

//go:generate go test -run TestDocsListEveryFamily -update

import (
	"crypto/tls"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/outbound"
)

// Exporter is the handler of /metrics. It is safe for concurrent use.
type Exporter struct {
	families []family
	self     []selfFamily
	registry *prometheus.Registry

	resource     resource // of OTLP
	newTransport func(*tls.Config) http.RoundTripper

	lastSize atomic.Int64 // of a gzipped scrape

	changing sync.Mutex // held by writers only
	current  atomic.Pointer[state]
	changed  chan struct{} // wakes Push
}

// state is what one scrape sees. It is replaced, never changed.
type state struct {
	options      Options
	pollInterval time.Duration
	reloadFailed bool
	clusters     []cluster
	rendering    *sharedRendering

	target     *target
	pushed     pushCounts
	firstPolls int // how many times a cluster has got its first report
}

type cluster struct {
	name   string
	report *health.Report // nil until the first poll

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
func New(version string, shard logs.Shard) *Exporter {
	e := &Exporter{
		families: kafkaFamilies(), self: selfFamilies(version, shard), registry: prometheus.NewRegistry(),
		resource: newResource(version, shard), changed: make(chan struct{}, 1),
		newTransport: func(config *tls.Config) http.RoundTripper { return outbound.NewTransport(config) },
	}
	e.current.Store(&state{rendering: new(sharedRendering), target: newTarget(nil)})
	e.Register(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return e
}

// Register adds the self-metrics of other packages. It panics if a name is taken.
func (e *Exporter) Register(more ...prometheus.Collector) { e.registry.MustRegister(more...) }

// gather returns all that it can, since one failed collector must not cost the others.
func (e *Exporter) gather() []*dto.MetricFamily {
	families, _ := e.registry.Gather()
	return families
}

// Configure applies the configuration, at start-up and at each reload. A cluster
// that is no longer named loses its series at once.
func (e *Exporter) Configure(options Options, clusters []string, pollInterval time.Duration) {
	e.change(func(next *state) {
		kept := make([]cluster, len(clusters))
		for i, name := range clusters {
			if old := next.cluster(name); old != nil {
				kept[i] = *old
			} else {
				kept[i] = cluster{name: name}
			}
		}
		next.options, next.pollInterval, next.clusters = options, pollInterval, kept
		if !reflect.DeepEqual(options.OTLP, next.target.options) {
			next.target.replace()
			next.target = newTarget(options.OTLP)
		}
	})
}

// SetReloadSuccess records the outcome of a reload.
func (e *Exporter) SetReloadSuccess(success bool) {
	e.change(func(next *state) { next.reloadFailed = !success })
}

// Publish takes the report of a poll that began at the given time, failed or
// not, in place of its cluster's last.
func (e *Exporter) Publish(report *health.Report, began time.Time, requests []Requests) {
	e.change(func(next *state) {
		c := next.cluster(report.Cluster)
		if c == nil {
			return // a reload removed it during its last poll
		}
		if c.report == nil {
			next.firstPolls++
		}
		c.report, c.requests, c.duration = report, requests, time.Since(began)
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
	next.clusters, next.rendering = slices.Clone(next.clusters), new(sharedRendering)
	apply(&next)
	e.current.Store(&next)
	select {
	case e.changed <- struct{}{}:
	default:
	}
}

func (s *state) cluster(name string) *cluster {
	if i := slices.IndexFunc(s.clusters, func(c cluster) bool { return c.name == name }); i >= 0 {
		return &s.clusters[i]
	}
	return nil
}

// write gives out every series of a state, but for those of the registry.
func (e *Exporter) write(out writer, s *state) {
	selections := map[int]selection{} // by the index of the cluster
	for i, c := range s.clusters {
		if c.report != nil {
			selections[i] = newSelection(c.report, s.options)
		}
	}
	series := make([]int, len(s.clusters))
	for _, f := range e.families {
		start := out.beginFamily(f.name, f.help)
		for i := range s.clusters {
			if selected, polled := selections[i]; polled {
				series[i] += selected.write(out, start, f)
			}
		}
		out.endFamily()
	}
	for _, f := range e.self {
		f.write(out, out.beginFamily(f.name, f.help), s, series)
		out.endFamily()
	}
}
