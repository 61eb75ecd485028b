package web

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lagwatch/alert/engine"
	"lagwatch/collector/health"
	"lagwatch/collector/recent"
	clusterstate "lagwatch/collector/state"
	"lagwatch/internal/setting"
)

// Sources are what a Site shows beside the reports.
type Sources struct {
	Metrics http.Handler
	Alerts  *engine.Engine
	Recent  *recent.History
	Store   *clusterstate.Store // It has the events, and says whether the state file can be written.
	Version string
}

// Site is the handler of every route. It is safe for concurrent use.
type Site struct {
	sources Sources
	routes  *http.ServeMux

	changing sync.Mutex // held by writers only, so that no request can delay a poll
	current  atomic.Pointer[state]

	silencing sync.Mutex // It lets one form add silences at a time, so that a second click finds those of the first.
}

// state is what one request sees. It is replaced, never changed.
type state struct {
	clusters     []cluster // in the configuration's order
	pollInterval time.Duration
	adminToken   setting.Secret
	externalURL  string
	ready        bool
}

// Cluster is what the site needs to know of a configured cluster.
type Cluster struct {
	Name      string
	IsSecured bool // Kafka's tools need a properties file to reach it.
}

type cluster struct {
	name      string
	isSecured bool
	report    *health.Report // nil before the first poll
	lastRead  time.Time      // of the last poll that did not fail
}

// NewSite returns a site that knows no cluster until Configure is called.
func NewSite(sources Sources) *Site {
	s := &Site{sources: sources}
	s.current.Store(&state{})
	s.routes = s.newRoutes()
	return s
}

// Configure applies the configuration, at start-up and at each reload. A
// cluster that is no longer named is forgotten.
func (s *Site) Configure(options Options, clusters []Cluster, pollInterval time.Duration) {
	s.change(func(next *state) {
		kept := make([]cluster, len(clusters))
		for i, c := range clusters {
			if old := next.cluster(c.Name); old != nil {
				kept[i] = *old
			}
			kept[i].name, kept[i].isSecured = c.Name, c.IsSecured
		}
		next.clusters, next.pollInterval, next.adminToken = kept, pollInterval, options.AdminToken
		next.externalURL = options.ExternalURL
	})
}

// Publish shows a poll's report, failed or not. Call it once /metrics has that
// report, since it also makes the site ready.
func (s *Site) Publish(report *health.Report) {
	s.change(func(next *state) {
		c := next.cluster(report.Cluster)
		if c == nil {
			return // a reload removed it during its last poll
		}
		c.report = report
		if report.Err == nil {
			c.lastRead = report.Time
		}
	})
}

func (s *Site) change(apply func(next *state)) {
	s.changing.Lock()
	defer s.changing.Unlock()
	next := *s.current.Load()
	next.clusters = slices.Clone(next.clusters)
	apply(&next)
	next.ready = next.ready || firstPollsDone(next.clusters)
	s.current.Store(&next)
}

func (st *state) cluster(name string) *cluster {
	for i := range st.clusters {
		if st.clusters[i].name == name {
			return &st.clusters[i]
		}
	}
	return nil
}

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	if header.Get("Content-Security-Policy") == "" { // the web configuration file may have its own
		header.Set("Content-Security-Policy", contentSecurityPolicy)
	}
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin") // with none, a form would come with no origin
	header.Set("Cache-Control", "no-store")
	s.routes.ServeHTTP(w, r)
}
