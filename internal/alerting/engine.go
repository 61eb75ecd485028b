// Package alerting runs the pure parts of alerting on a clock, a state file and an
// outbox: package alert's steps, package route's messages, and their delivery.
package alerting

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
	census    atomic.Pointer[census] // so that neither a poll nor a scrape waits for a step

	inboxMu sync.Mutex                // not mu, for the same reason
	inbox   map[string]*health.Report // by cluster

	mu        sync.Mutex
	clusters  []string
	rules     *alert.RuleSet
	evaluator *alert.Evaluator
	router    *route.Router
	archive   *archive
	read      map[string]bool // the clusters that were read at their last poll, if that came since the last heartbeat
	shadows   shadowLog
	teams     teamLog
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

func (e *Engine) restore() error {
	entries, err := store.Load[*route.Entry](e.store, store.Alerts, "")
	if err != nil {
		return err
	}
	marks, err := store.Load[alert.LossMark](e.store, store.LossMarks, "")
	if err != nil {
		return err
	}
	silences, err := store.Load[route.Silence](e.store, store.Silences, "")
	if err != nil {
		return err
	}
	alerts := make([]*alert.Alert, len(entries))
	for i, entry := range entries {
		alerts[i] = entry.Alert
	}
	e.evaluator = alert.NewEvaluator(alerts, marks)
	histories, err := store.Load[*alert.ClusterHistory](e.store, store.ClusterHistories, "")
	if err != nil {
		return err
	}
	for _, history := range histories {
		e.evaluator.RestoreClusterHistory(history)
	}
	if e.router, err = route.New(entries, silences, e.evaluator.Describe); err != nil {
		return err
	}
	e.archive, err = openArchive(e.store, e.router, entries)
	return err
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
	// No error, since one set of rules may serve deployments with different clusters.
	for _, r := range config.Rules {
		if len(r.Clusters) > 0 && !slices.ContainsFunc(config.Clusters, r.Clusters.Match) {
			e.log.Warn().Str("rule", r.Name).Strs("clusters", config.Clusters).Msg("this rule matches none of the clusters, so it cannot fire")
		}
	}
	now := time.Now()
	e.clusters, e.rules = config.Clusters, rules
	e.heartbeat.Configure(config.Heartbeat)
	e.shadows, e.teams = newShadowLog(config.Rules, config.Teams), newTeamLog(config.Teams.Owners())
	logFaults(config.Teams, e.log)
	e.noteUndelivered()
	e.router.Configure(route.Config{Options: config.Options, Receivers: config.Receivers, Teams: config.Teams, Clusters: config.Clusters, ExternalURL: config.ExternalURL}, now)
	e.apply(e.evaluator.Configure(rules, config.Clusters, now), now)
	e.archive.adopt(e.evaluator.Describe, now)
	e.store.Write(e.archive.keep(config.Clusters)...)
	e.count()
	e.nudge()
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
	e.nudge()
}

func (e *Engine) nudge() {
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
		case <-e.outbox.Lost():
		case <-due:
		}
	}
	delivery.Wait()
	e.work() // so that the last report is not lost
	e.mu.Lock()
	defer e.mu.Unlock()
	e.store.Write(e.archive.changes(true)...)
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
	var changes []store.Change
	for _, report := range reports {
		if !slices.Contains(e.clusters, report.Cluster) {
			continue
		}
		e.read[report.Cluster] = report.Err == nil && !report.Vanished
		e.shadows.review(report, e.log)
		e.teams.review(report, e.log)
		e.archive.observe(report)
		before, historyBefore := e.evaluator.LossMark(report.Cluster), e.evaluator.ClusterHistory(report.Cluster)
		e.apply(e.evaluator.Step(report), now)
		if mark := e.evaluator.LossMark(report.Cluster); mark != before {
			changes = append(changes, store.LossMarks.Put(store.Key(mark.Cluster), mark))
		}
		if history := e.evaluator.ClusterHistory(report.Cluster); history != historyBefore {
			changes = append(changes, store.ClusterHistories.Put(store.Key(history.Cluster), history))
		}
	}
	receivers := e.outbox.Statuses()
	e.apply(e.evaluator.StepDelivery(receivers, now), now)
	e.beat(receivers)
	messages := e.router.Due(now)
	if changes = append(changes, e.unsaved(messages, now)...); len(changes) > 0 {
		e.outbox.Add(messages, changes)
		e.count()
	} else if e.census.Load().silences != e.router.ActiveSilences() {
		e.count()
	}
	for _, m := range e.router.Refreshes(now) {
		e.outbox.Refresh(m)
	}
	return e.router.Next()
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

// unsaved returns what the state file lacks.
func (e *Engine) unsaved(messages []*notify.Message, now time.Time) []store.Change {
	changed := e.router.Changes()
	changes := e.archive.note(changed.Entries, messages, now)
	for _, entry := range changed.Entries {
		if key := fmt.Sprintf("%016x", entry.Sequence); entry.Gone {
			changes = append(changes, store.Alerts.Delete(key))
		} else {
			changes = append(changes, store.Alerts.Put(key, route.Entry{Alert: new(*entry.Alert), Notices: slices.Clone(entry.Notices), Parked: slices.Clone(entry.Parked), Muted: entry.Muted}))
		}
	}
	for _, id := range changed.EndedSilences {
		changes = append(changes, store.Silences.Delete(id))
	}
	return changes
}

func (e *Engine) noteUndelivered() {
	for _, loss := range e.outbox.Losses() {
		e.router.Undelivered(loss)
		e.archive.recorder.Undelivered(loss, time.Now())
	}
}

// apply hands transitions to the router, and logs the alerts that fired or resolved.
func (e *Engine) apply(transitions []alert.Transition, now time.Time) {
	e.router.Apply(transitions, now)
	news := slices.DeleteFunc(transitions, func(t alert.Transition) bool { return t.From == "" || t.From == t.State() || t.FiredAt.IsZero() })
	news = slices.CompactFunc(news, func(a, b alert.Transition) bool { return a.Alert == b.Alert }) // it cleared and resolved in one step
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
