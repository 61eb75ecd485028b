// Package engine runs the pure parts of alerting with a clock, the state file and the network.
//
// One goroutine steps the incidents at each report and saves what has changed (engine.go, state.go).
// Each address of each receiver has a worker that sends what package route says it is owed (worker.go).
// One mutex guards the incidents, and nobody holds it while waiting for a receiver.
package engine

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert"
	"lagwatch/alert/history"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/collector/recent"
	"lagwatch/internal/store"
)

// Config is all that a reload can change, and what the engine works with.
type Config struct {
	route.Options
	Receivers notify.Receivers         // the top-level ones
	Teams     route.Teams              // valid ones
	Heartbeat *notify.HeartbeatOptions // nil for none
	// Clusters names those that are polled. The incidents of any other end.
	Clusters []string
	// ExternalURL is where people reach the page. Without it messages have no link.
	ExternalURL string

	// Only New reads these three.

	// Shard tells this process's alerts about itself from those of the other shards.
	Shard logs.Shard

	// Recent has the start of each incident's curve. If it is nil, a curve starts when its incident fires.
	Recent *recent.History
	// Transport stands in for the network, if it is not nil.
	Transport http.RoundTripper
}

// Engine evaluates rules and delivers their messages. It is safe for concurrent use.
type Engine struct {
	store     *store.Store
	connector *notify.Connector
	heartbeat *notify.Heartbeat
	log       zerolog.Logger
	shard     logs.Shard
	wake      signal
	turns     turns                    // of the large messages
	longReads chan struct{}            // holds one token for each read of the whole history that is under way
	snapshot  atomic.Pointer[snapshot] // so that neither a poll nor a scrape waits for a step

	inboxMu sync.Mutex                // not mu, for the same reason
	inbox   map[string]*health.Report // by cluster

	mu            sync.Mutex
	clusters      []string
	rules         *alert.RuleSet
	labelledTeams map[string]bool // those that the rules name
	incidents     *alert.Incidents
	evaluator     *alert.Evaluator
	router        *route.Router
	spans         map[string]*history.SpanRecorder // by cluster
	connections   map[string]*notify.Connection    // by receiver
	workers       map[*route.Outbox]*worker
	unsaved       unsaved
	restUntil     time.Time       // No save begins before this.
	recount       bool            // A stage has changed its state since the snapshot was taken.
	read          map[string]bool // the clusters that were read at their last poll, if that came since the last heartbeat
	warnings      *warnings
}

// New returns an engine that carries on from the state in st. It sends nothing before Run.
func New(config Config, st *store.Store, log zerolog.Logger) (*Engine, error) {
	e := &Engine{
		store: st, log: log, shard: config.Shard, wake: newSignal(),
		turns: make(turns, turnsAtOnce), longReads: make(chan struct{}, maxLongReads),
		connector: &notify.Connector{Transport: config.Transport}, heartbeat: notify.NewHeartbeat(log, config.Transport),
		inbox: map[string]*health.Report{}, spans: map[string]*history.SpanRecorder{},
		workers: map[*route.Outbox]*worker{}, read: map[string]bool{},
	}
	e.snapshot.Store(&snapshot{})
	if err := e.restore(curveStart(config.Recent)); err != nil {
		return nil, err
	}
	return e, e.Configure(config)
}

// Configure applies a reload. On an error nothing changes.
func (e *Engine) Configure(config Config) error {
	if err := config.Receivers.Validate(); err != nil {
		return fmt.Errorf("receivers%w", err)
	}
	rules, err := config.Compile(config.Receivers, config.Teams)
	if err != nil {
		return fmt.Errorf("alerting.%w", err)
	}
	connections := map[string]*notify.Connection{}
	for i, r := range config.Teams.Receivers(config.Receivers) {
		if connections[r.Name], err = e.connector.Connect(r); err != nil {
			return fmt.Errorf("receivers[%d].%w", i, err)
		}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	e.closeConnections()
	e.clusters, e.rules, e.connections, e.recount = config.Clusters, rules, connections, true
	e.labelledTeams = map[string]bool{}
	for _, rule := range config.Rules {
		e.labelledTeams[rule.Labels[notify.TeamLabel]] = true
	}
	e.heartbeat.Configure(config.Heartbeat)
	e.warnings = newWarnings(config, e.log)
	e.router.Configure(route.Config{Options: config.Options, Receivers: config.Receivers, Teams: config.Teams, ExternalURL: config.ExternalURL}, now)
	e.apply(e.evaluator.Configure(rules, config.Clusters, now), now)
	e.stepTroubles(now)
	e.keepSpansOf(config.Clusters)
	e.takeSnapshot()
	e.wake.raise()
	return nil
}

func (e *Engine) closeConnections() {
	for _, connection := range e.connections {
		connection.Close()
	}
	e.connections = nil
}

// Observe hands over a poll's report, failed or not, and returns at once. If
// the last one is still waiting, this one replaces it and takes over its events.
func (e *Engine) Observe(report *health.Report) {
	e.inboxMu.Lock()
	defer e.inboxMu.Unlock()
	if skipped := e.inbox[report.Cluster]; skipped != nil && len(skipped.Events) > 0 && skipped.ClusterID == report.ClusterID {
		merged := *report
		merged.Events = slices.Concat(skipped.Events, report.Events)
		report = &merged
	}
	e.inbox[report.Cluster] = report
	e.wake.raise()
}

// Run evaluates and delivers until ctx ends. Close the store only after it returns.
func (e *Engine) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { e.heartbeat.Run(ctx) })
	running.Go(func() { e.keepPruning(ctx) })
	for ctx.Err() == nil {
		next := e.work()
		e.runWorkers(ctx, &running)
		e.wake.wait(ctx, next)
	}
	running.Wait()
	e.work() // The last report and the last receipts must not be lost.

	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range e.incidents.All() {
		e.incidents.Touch(i) // for its newest figures
	}
	e.save()
	e.keepSpansOf(nil)
	e.closeConnections()
}

// work does all that is waiting or due, and returns when more will be.
func (e *Engine) work() time.Time {
	e.inboxMu.Lock()
	reports := slices.Collect(maps.Values(e.inbox))
	clear(e.inbox)
	e.inboxMu.Unlock()

	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	next := e.router.Tick(now)
	for _, report := range reports {
		if slices.Contains(e.clusters, report.Cluster) {
			e.step(report, now)
		}
	}
	e.stepTroubles(now)
	e.takeSnapshot()
	e.beat()
	if now.Before(e.restUntil) {
		return e.restUntil // It is too near for anything else to suffer by waiting.
	}
	e.saveAndRest()
	return next
}

// step applies the rules to a report.
func (e *Engine) step(report *health.Report, now time.Time) {
	name := report.Cluster
	e.read[name] = report.Err == nil && !report.Vanished
	if !e.read[name] {
		e.router.NoteUnreadable(name)
	}
	e.warnings.check(report)
	e.observeSpans(report)
	historyBefore := e.evaluator.ClusterHistory(name)
	e.apply(e.evaluator.Step(report), now)
	e.noteClusterRows(name, historyBefore)
}

func (e *Engine) stepTroubles(now time.Time) {
	self := alert.Self{
		Receivers: e.router.Statuses(), Shard: e.shard,
		WriteError: e.store.Err(), Damage: e.store.Damage(), DamagedAt: e.store.DamagedAt(),
	}
	e.apply(e.evaluator.StepTroubles(&self, now), now)
}

// apply hands the changes of a step to the router and the log.
func (e *Engine) apply(changes []alert.Change, now time.Time) {
	for _, change := range changes {
		i := change.Stage.Incident()
		if isNew := change.Kind == alert.Fired && i.Stages[0] == change.Stage; isNew {
			e.noteEarlierFaults(i)
		}
		e.recount = e.recount || change.Kind != alert.Updated
	}
	e.router.Note(changes, now)
	e.logChanges(changes)
}

// beat calls the heartbeat once every cluster has been read again, unless a top-level
// receiver is failing. A team's failing receiver does not stop it, since the top-level ones are told of that.
func (e *Engine) beat() {
	if slices.ContainsFunc(e.clusters, func(name string) bool { return !e.read[name] }) {
		return
	}
	clear(e.read)
	if !slices.ContainsFunc(e.snapshot.Load().receivers, func(r alert.ReceiverStatus) bool { return r.Team == "" && !r.FailingSince.IsZero() }) {
		e.heartbeat.Beat()
	}
}
