// Package alert turns lag.Reports into alerts, and decides who is told of them and when.
//
// Evaluation moves each alert from pending to firing to resolved. Dispatch then
// compares each alert with what each receiver has been told, and the difference
// is the next message. Both are saved in one transaction, so a restart finds
// either the message or the need for it.
package alert

import (
	"context"
	"iter"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert/notify"
	"lagwatch/collector/lag"
	"lagwatch/internal/store"
)

// Engine evaluates rules and delivers their messages. It is safe for concurrent use.
type Engine struct {
	store  *store.Store
	outbox *notify.Outbox
	log    zerolog.Logger
	wake   chan struct{}
	census atomic.Pointer[census] // so that a scrape never waits for an evaluation

	inboxMu sync.Mutex             // not mu, so that a poll never waits for an evaluation
	inbox   map[string]*lag.Report // by cluster

	mu       sync.Mutex
	config   Config
	rules    []*rule
	clusters map[string]*cluster
	sequence uint64 // of the newest alert
	silences silences

	lastSent  map[channel]time.Time
	mirrors   map[string]mirror // by receiver
	dueAt     time.Time         // of the next dispatch, if no alert changes first
	refreshAt time.Time         // of the mirrors

	unsaved []*instance
	changed []*instance // fired or resolved, and not yet logged
}

// New returns an engine that carries on from the state in st. It sends nothing before Run.
func New(config Config, st *store.Store, log zerolog.Logger) (*Engine, error) {
	return newEngine(config, st, log, nil)
}

func newEngine(config Config, st *store.Store, log zerolog.Logger, transport http.RoundTripper) (*Engine, error) {
	outbox, err := notify.NewOutbox(st, log, transport)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		store: st, outbox: outbox, log: log, wake: make(chan struct{}, 1),
		inbox: map[string]*lag.Report{}, clusters: map[string]*cluster{}, lastSent: map[channel]time.Time{},
	}
	if err := e.restore(); err != nil {
		return nil, err
	}
	if err := e.Configure(config); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Engine) restore() error {
	alerts, err := store.Load[*instance](e.store, store.Alerts, "")
	if err != nil {
		return err
	}
	for _, a := range alerts {
		a.verdict, a.owed, e.sequence = unknown, true, a.Sequence
		c := e.cluster(a.Cluster)
		c.alerts[a.subject()] = append(c.alerts[a.subject()], a)
	}
	marks, err := store.Load[lossMark](e.store, store.LossMarks, "")
	if err != nil {
		return err
	}
	for _, mark := range marks {
		c := e.cluster(mark.Cluster)
		c.seen, c.saved = mark, mark
	}
	return e.silences.restore(e.store)
}

func (e *Engine) cluster(name string) *cluster {
	if e.clusters[name] == nil {
		mark := lossMark{Cluster: name}
		e.clusters[name] = &cluster{alerts: map[subject][]*instance{}, seen: mark, saved: mark}
	}
	return e.clusters[name]
}

// all yields each alert, with the list of its subject's alerts.
func (e *Engine) all() iter.Seq2[*instance, []*instance] {
	return func(yield func(*instance, []*instance) bool) {
		for _, c := range e.clusters {
			for _, siblings := range c.alerts {
				for _, a := range siblings {
					if !a.discarded && !yield(a, siblings) {
						return
					}
				}
			}
		}
	}
}

// Observe hands over a poll's report, failed or not, and returns at once. If
// the last one is still waiting, this one replaces it and takes over its events.
func (e *Engine) Observe(report *lag.Report) {
	e.inboxMu.Lock()
	defer e.inboxMu.Unlock()
	if skipped := e.inbox[report.Cluster]; skipped != nil && len(skipped.Events) > 0 {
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
}

// work does all that is waiting or due, and returns when more will be.
func (e *Engine) work() time.Time {
	e.inboxMu.Lock()
	reports := slices.Collect(maps.Values(e.inbox))
	clear(e.inbox)
	e.inboxMu.Unlock()

	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteLosses()
	for _, report := range reports {
		if slices.Contains(e.config.Clusters, report.Cluster) {
			e.evaluate(report)
		}
	}
	now := time.Now()
	if e.silences.sweep(now, e.store) || len(e.unsaved) > 0 || reached(e.dueAt, now) {
		var messages []*notify.Message
		messages, e.dueAt = e.dispatch(now)
		e.outbox.Add(messages, e.changes())
		e.logChanges()
		e.count()
	}
	if reached(e.refreshAt, now) {
		e.refreshMirrors(now)
	}
	return earliest(earliest(e.dueAt, e.refreshAt), e.silences.changesAt)
}

// changes returns what the state file lacks, and lets go of discarded alerts.
func (e *Engine) changes() []store.Change {
	changes := make([]store.Change, 0, len(e.unsaved)+len(e.clusters))
	for _, a := range e.unsaved {
		changes, a.unsaved = append(changes, a.change()), false
		if alerts, s := e.clusters[a.Cluster].alerts, a.subject(); a.discarded {
			if alerts[s] = slices.DeleteFunc(alerts[s], func(other *instance) bool { return other == a }); len(alerts[s]) == 0 {
				delete(alerts, s)
			}
		}
	}
	e.unsaved = nil
	for name, c := range e.clusters {
		if c.seen != c.saved {
			changes, c.saved = append(changes, store.LossMarks.Put(store.Key(name), c.seen)), c.seen
		}
	}
	return changes
}

// noteLosses marks the notices whose message will never arrive.
func (e *Engine) noteLosses() {
	for _, loss := range e.outbox.Losses() {
		for _, lost := range loss.Message.Alerts {
			for _, a := range e.cluster(lost.Cluster).alerts[subject{lost.Group, lost.Topic}] {
				if told := a.notice(loss.Message.Receiver); told != nil && told.Message == loss.Message.ID {
					told.Failure = loss.Delivery
					e.touch(a)
				}
			}
		}
	}
}
