package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/app/config"
	"lagwatch/collector"
	"lagwatch/collector/health"
	"lagwatch/exporter"
)

// loop polls one cluster on a goroutine of its own, so that a slow or dead
// cluster delays no other.
type loop struct {
	daemon    *Daemon
	log       zerolog.Logger
	collector *collector.Collector
	cluster   string
	interval  time.Duration
	changes   chan change // holds the latest that has not been applied
	stop      func()      // returns once the loop has ended and its connections are closed
}

// change is a reload, as it concerns one cluster.
type change struct {
	cluster collector.Cluster
	options collector.Options
	teams   *health.Teams
}

// newLoops returns a loop, not yet started, for each cluster that has none.
func (d *Daemon) newLoops(cfg *config.Config) (map[string]*loop, error) {
	added, teams := map[string]*loop{}, cfg.Owners()
	for _, cluster := range cfg.Clusters {
		if d.loops[cluster.Name] != nil {
			continue
		}
		l, err := d.newLoop(cluster, cfg.Collector)
		if err != nil {
			stopAll(added)
			return nil, fmt.Errorf("cluster %s: %w", cluster.Name, err)
		}
		l.collector.SetTeams(teams)
		added[cluster.Name] = l
	}
	return added, nil
}

func (d *Daemon) newLoop(cluster collector.Cluster, options collector.Options) (*loop, error) {
	memory, err := d.state.Memory(cluster.Name)
	if err != nil {
		return nil, err
	}
	poller, err := collector.New(cluster, options, memory, d.log)
	if err != nil {
		return nil, err
	}
	poller.Record(d.recorder)
	poller.FollowTopics(d.engine.FollowedTopics(cluster.Name))
	l := &loop{
		daemon: d, log: d.log.With().Str("cluster", cluster.Name).Logger(),
		cluster: cluster.Name, collector: poller,
		interval: options.PollInterval, changes: make(chan change, 1), stop: poller.Close,
	}
	poller.Follow(d.state.ClusterID(cluster.Name), l.recall)
	return l, nil
}

// recall takes up the stored state of another cluster that the name now leads to.
func (l *loop) recall(id string) (health.Memory, error) {
	l.daemon.state.SetClusterID(l.cluster, id)
	return l.daemon.state.Memory(l.cluster)
}

func stopAll(loops map[string]*loop) {
	for _, l := range loops {
		l.stop()
	}
}

func (l *loop) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	l.stop = func() {
		cancel()
		<-ended
	}
	go func() {
		defer close(ended)
		defer l.collector.Close()
		for ctx.Err() == nil {
			began := time.Now()
			l.wait(ctx, began, l.poll(ctx, began))
		}
	}()
}

// poll reports whether the cluster could be read.
func (l *loop) poll(ctx context.Context, began time.Time) bool {
	report := l.collector.Poll(ctx, l.daemon.engine.Incidents(l.cluster))
	l.daemon.state.Save(report)
	report.Memory = health.Memory{} // it can be large, and its readers keep the report
	// A poll that we cut short may have seen a loss, but its gaps say nothing of Kafka.
	if ctx.Err() == nil {
		l.publish(report, began)
	}
	return report.Err == nil
}

func (l *loop) publish(report *health.Report, began time.Time) {
	var requests []exporter.Requests
	for _, count := range l.collector.Requests() {
		requests = append(requests, exporter.Requests(count))
	}
	l.daemon.recent.Record(report) // first, since a new incident's curve starts from it
	l.daemon.engine.Observe(report)
	l.daemon.exporter.Publish(report, began, requests)
	l.daemon.site.Publish(report) // last, since it makes the daemon ready
	l.log.Debug().Int("groups", len(report.Groups)).Int("topics", len(report.Topics)).
		Stringer("took", time.Since(began)).Msg("poll published")
}

// wait applies changes until the next poll is due. After a failed poll a change
// may be the cure, so it ends the wait.
func (l *loop) wait(ctx context.Context, began time.Time, read bool) {
	for {
		select {
		case next := <-l.changes:
			if l.apply(next); !read {
				return
			}
		case <-time.After(time.Until(began.Add(l.interval))):
			if len(l.changes) == 0 { // polls that overrun must not starve a reload
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// offer hands over a change without waiting for the poll under way.
func (l *loop) offer(next change) {
	select {
	case <-l.changes:
	default:
	}
	l.changes <- next
}

func (l *loop) apply(next change) {
	// Loading has checked the change, so this fails only if a file has broken since.
	if err := l.collector.Reconfigure(next.cluster, next.options); err != nil {
		l.daemon.exporter.SetReloadSuccess(false)
		l.log.Error().Err(err).Msg("the reload failed for this cluster, which keeps its earlier configuration")
		return
	}
	l.collector.FollowTopics(l.daemon.engine.FollowedTopics(l.cluster))
	l.collector.SetTeams(next.teams)
	l.interval = next.options.PollInterval
}
