// Package engine runs the pure parts of alerting on a clock, a state file and an
// outbox: package alert's steps, package route's messages, and their delivery.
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
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/store"
	"lagwatch/internal/text"
)

// maxLogged bounds the log lines of one step.
const maxLogged = 20

// Config is all that a reload can change, and the transport.
type Config struct {
	route.Options
	Receivers notify.Receivers         // the top-level ones
	Teams     route.Teams              // valid ones
	Heartbeat *notify.HeartbeatOptions // nil for none
	// Clusters names those that are polled. The alerts of any other are resolved.
	Clusters []string
	// ExternalURL is where people reach the page. Without it messages have no link.
	ExternalURL string
	// Transport stands in for the network, if it is not nil.
	Transport http.RoundTripper
}

// Engine evaluates rules and delivers their messages. It is safe for concurrent use.
type Engine struct {
	store     *store.Store
	outbox    *notify.Outbox
	heartbeat *notify.Heartbeat
	log       zerolog.Logger
	wake      chan struct{}
	snapshot  atomic.Pointer[snapshot] // so that neither a poll nor a scrape waits for a step

	inboxMu sync.Mutex                // not mu, for the same reason
	inbox   map[string]*health.Report // by cluster

	mu        sync.Mutex
	clusters  []string
	rules     *alert.RuleSet
	evaluator *alert.Evaluator
	router    *route.Router
	archive   *archive
	read      map[string]bool // the clusters that were read at their last poll, if that came since the last heartbeat
	warnings  *warnings
}

// New returns an engine that carries on from the state in st. It sends nothing before Run.
func New(config Config, st *store.Store, log zerolog.Logger) (*Engine, error) {
	e := &Engine{store: st, log: log, wake: make(chan struct{}, 1), inbox: map[string]*health.Report{}}
	e.heartbeat, e.read = notify.NewHeartbeat(log, config.Transport), map[string]bool{}
	var err error
	if e.outbox, err = notify.NewOutbox(st, log, config.Transport); err != nil {
		return nil, err
	}
	if err := e.restore(); err != nil {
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
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.outbox.Configure(config.Teams.Receivers(config.Receivers), config.Teams.Broken()...); err != nil {
		return err
	}
	now := time.Now()
	e.clusters, e.rules = config.Clusters, rules
	e.heartbeat.Configure(config.Heartbeat)
	e.warnings = newWarnings(config, e.log)
	e.noteUndelivered()
	e.router.Configure(route.Config{Options: config.Options, Receivers: config.Receivers, Teams: config.Teams, Clusters: config.Clusters, ExternalURL: config.ExternalURL}, now)
	e.apply(e.evaluator.Configure(rules, config.Clusters, now), now)
	e.archive.adopt(e.evaluator.Describe, now)
	e.archive.keep(config.Clusters)
	e.count()
	e.wakeUp()
	return nil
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
	e.wakeUp()
}

func (e *Engine) wakeUp() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Run evaluates and delivers until ctx ends. Close the store only after it returns.
func (e *Engine) Run(ctx context.Context) {
	var delivery sync.WaitGroup
	delivery.Go(func() { e.outbox.Run(ctx) })
	delivery.Go(func() { e.heartbeat.Run(ctx) })
	delivery.Go(func() { e.keepPruning(ctx) })
	for ctx.Err() == nil {
		var due <-chan time.Time
		if next := e.work(); !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
		case <-e.wake:
		case <-e.outbox.HasUndelivered():
		case <-due:
		}
	}
	delivery.Wait()
	e.work() // so that the last report is not lost
	e.mu.Lock()
	defer e.mu.Unlock()
	e.archive.save(true)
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
	e.noteUndelivered()
	var clusters clusterChanges
	for _, report := range reports {
		if !slices.Contains(e.clusters, report.Cluster) {
			continue
		}
		e.read[report.Cluster] = report.Err == nil && !report.Vanished
		e.warnings.check(report)
		e.archive.observe(report)
		e.step(report, &clusters, now)
	}
	receivers := e.outbox.Statuses()
	e.apply(e.evaluator.StepDelivery(receivers, now), now)
	e.beat(receivers)
	changed := e.save(e.router.Due(now), clusters, now)
	if changed || e.snapshot.Load().silences != e.router.ActiveSilences() {
		e.count()
	}
	for _, m := range e.router.Refreshes(now) {
		e.outbox.Refresh(m)
	}
	return e.router.Next()
}

// step applies the rules to a report.
func (e *Engine) step(report *health.Report, changes *clusterChanges, now time.Time) {
	name := report.Cluster
	checkpoint, history := e.evaluator.Checkpoint(name), e.evaluator.ClusterHistory(name)
	e.apply(e.evaluator.Step(report), now)
	if next := e.evaluator.Checkpoint(name); next != checkpoint {
		changes.rows = append(changes.rows, store.LossMarks.Put(store.Key(name), next))
	}
	if next := e.evaluator.ClusterHistory(name); next != history {
		changes.rows = append(changes.rows, store.ClusterHistories.Put(store.Key(name), next))
		changes.switched = changes.switched || history != nil
	}
}

// beat calls the heartbeat once every cluster has been read again, unless a top-level
// receiver is failing. A team's is reported to those.
func (e *Engine) beat(receivers []notify.Status) {
	if slices.ContainsFunc(e.clusters, func(name string) bool { return !e.read[name] }) {
		return
	}
	clear(e.read)
	if !slices.ContainsFunc(receivers, func(r notify.Status) bool { return r.Team == "" && !r.FailingSince.IsZero() }) {
		e.heartbeat.Beat()
	}
}

func (e *Engine) noteUndelivered() {
	for _, failed := range e.outbox.TakeUndelivered() {
		e.router.Undelivered(failed)
		e.archive.recorder.Undelivered(failed, time.Now())
	}
}

// apply hands transitions to the router, and logs the alerts that fired or resolved.
func (e *Engine) apply(transitions []alert.Transition, now time.Time) {
	e.router.Apply(transitions, now)
	news := slices.DeleteFunc(transitions, func(t alert.Transition) bool { return t.From == t.State() || t.FiredAt.IsZero() })
	for _, t := range news[:min(maxLogged, len(news))] {
		level, summary := zerolog.InfoLevel, t.Outcome
		if t.State() == alert.Firing {
			if summary = t.Summary; t.Severity > notify.Info {
				level = zerolog.WarnLevel
			}
		}
		fields := map[string]any{"alert": t.Name, "severity": t.Severity.String(), "cluster": t.Cluster, "summary": text.Line(summary)}
		if t.PerTopic {
			fields["topic"] = text.Line(t.Topic)
		} else if t.Topic != "" {
			fields["group"], fields["topic"] = text.Line(t.Group), text.Line(t.Topic)
		}
		e.log.WithLevel(level).Fields(fields).Msgf("alert %s", t.State())
	}
	if more := len(news) - maxLogged; more > 0 {
		e.log.Info().Int("count", more).Msg("more alerts fired or resolved; /api/v1/alerts lists those that fire")
	}
}
