// Package collector polls one Kafka cluster and returns a health.Report.
//
// It sends batched requests straight to each broker, and only ever reads.
package collector

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/collector/connect"
	"lagwatch/collector/health"
	"lagwatch/collector/kafka"
	"lagwatch/collector/logs"
	"lagwatch/collector/recording"
)

// Collector polls one cluster. It is not safe for concurrent use, except for Requests.
type Collector struct {
	cluster Cluster
	options Options
	judge   *health.Judge
	teams   *health.Teams
	follows func(topic string) bool
	logger  problemLogger
	counts  requestCounts
	pool    *pool
	sinks   *connect.Watcher
	track   *recording.Track // nil unless polls are recorded
	started time.Time
	busy    time.Duration // spent polling since the last sample's time

	tailQuestions []logs.TailQuestion // of the last report

	identity   identity
	bootstrap  bootstrapCheck
	loadMemory MemoryLoader

	metadataBroker   int // which broker was last asked for metadata
	topics           map[string]*topicCache
	offsetsRetention logs.Maybe[time.Duration]
	configs          configRefresh
}

// New reads the cluster's connection files, and uses no network. Memory is
// what earlier reports gave.
func New(cluster Cluster, options Options, memory health.Memory, log zerolog.Logger) (*Collector, error) {
	c := &Collector{
		judge:      health.NewJudge(cluster.Name, options.Options, memory),
		started:    time.Now(),
		logger:     problemLogger{log: log.With().Str("cluster", cluster.Name).Logger()},
		loadMemory: func(string) (health.Memory, error) { return health.Memory{}, nil },
	}
	if err := c.Reconfigure(cluster, options); err != nil {
		return nil, err
	}
	return c, nil
}

// Reconfigure applies a reload between polls and keeps all history. On an error nothing changes.
func (c *Collector) Reconfigure(cluster Cluster, options Options) error {
	connection, err := cluster.Load()
	if err != nil {
		return err
	}
	for _, warning := range connection.Warnings {
		c.logger.warnOnce(warning, nil)
	}
	c.cluster, c.options = cluster, options
	c.connect(connection)
	c.watchSinks()
	c.judge.Configure(options.Options, c.watches)
	return nil
}

// watchSinks replaces the watcher of Kafka Connect. After a reload the new one asks at once, so that the next poll has an answer.
func (c *Collector) watchSinks() {
	earlier := c.sinks
	c.sinks = connect.NewWatcher(c.cluster.Connect, c.options.PollInterval, c.options.RequestTimeout)
	if earlier != nil {
		earlier.Close()
		c.sinks.Ask()
	}
}

// connect replaces the pool, which ends the reads in the background.
func (c *Collector) connect(connection kafka.Connection) {
	if c.pool != nil {
		c.pool.keepOnly(nil)
	}
	c.pool, c.configs, c.bootstrap = newPool(connection, c.options, &c.counts, &c.identity), configRefresh{}, bootstrapCheck{}
}

func (c *Collector) watches(group string) bool {
	return c.options.Shard.Owns(group) && c.cluster.Groups.Allows(group)
}

// FollowTopics chooses, between polls, the topics whose traffic is reported. Nil chooses none.
func (c *Collector) FollowTopics(follows func(topic string) bool) {
	c.follows = follows
	c.judge.Logs().FollowTopics(follows)
}

// SetTeams changes, between polls, who owns the groups and how long their data may wait.
func (c *Collector) SetTeams(teams *health.Teams) {
	c.teams = teams
	c.judge.SetTeams(teams)
}

// Record sends what each poll is told to a recorder, which may be nil. Call it before the first poll.
func (c *Collector) Record(to *recording.Recorder) { c.track = to.NewTrack(c.cluster.Name, c.started) }

// Poll reads the cluster, then probes for up to a quarter of the poll interval.
// Configurations, sizes and Connect's answers that are slow to come go into a later report.
// A failure is in the report's Err, and is logged once until its cause changes.
func (c *Collector) Poll(ctx context.Context, open health.Incidents) *health.Report {
	c.sinks.Ask()
	return c.pollOnce(ctx, open, c.options.RequestTimeout/5, c.options.PollInterval/4)
}

// connectPatience is how long a command waits for Connect, which answers in milliseconds when it is well.
const connectPatience = time.Second

// Snapshot is for a command that polls once: it probes for up to patience,
// whatever the interval, and waits longer for configurations, sizes and Connect.
func (c *Collector) Snapshot(ctx context.Context, patience time.Duration) *health.Report {
	c.sinks.Ask()
	c.sinks.Wait(ctx, min(patience, connectPatience))
	return c.pollOnce(ctx, nil, 2*c.options.RequestTimeout, patience)
}

func (c *Collector) pollOnce(ctx context.Context, open health.Incidents, refreshWait, patience time.Duration) *health.Report {
	began, judge := time.Now(), c.judge
	p := c.readCluster(ctx)
	if c.judge != judge { // The name leads to another cluster now, and these were the earlier one's.
		open, c.tailQuestions = nil, nil
	}
	if p.sample.Err == nil {
		p.refresh(ctx, refreshWait)
		p.sample.Tails = c.ReadTails(ctx, c.tailQuestions)
	}
	p.sample.Connect = c.sinks.Latest()
	if ctx.Err() == nil {
		c.logger.logPoll(p.sample.Err, p.problems.byCause)
		c.logger.logConnect(p.sample.Connect)
	}
	p.sample.ClusterID = c.identity.get()
	p.sample.Uptime = p.sample.Time.Sub(c.started)
	p.sample.Probing = patience > 0 && c.options.ProbesPerSecond > 0
	p.sample.Busy = c.busy + p.sample.Time.Sub(began)
	c.track.Begin(&p.sample, c.options.PollInterval)
	c.judge.Observe(&p.sample)
	if p.sample.Probing {
		c.probe(ctx, p.brokers, patience)
	}
	report := c.judge.Report(open)
	if ctx.Err() == nil { // The gaps of a poll that we cut short say nothing of Kafka.
		c.track.End(report.Dates)
	}
	c.tailQuestions, c.busy = report.TailQuestions, time.Since(p.sample.Time)
	return report
}

// readCluster reads the offsets of the cluster that the bootstrap addresses lead to.
func (c *Collector) readCluster(ctx context.Context) *poll {
	p := &poll{Collector: c, began: time.Now()}
	p.readOffsets(ctx)
	id := c.movedTo(ctx)
	if id == "" {
		return p
	}
	p = &poll{Collector: c, began: time.Now()}
	if err := c.switchTo(id); err != nil {
		p.sample = logs.Sample{Time: p.began, Err: err}
		return p
	}
	p.readOffsets(ctx)
	return p
}

// Requests returns the running totals, sorted by API.
func (c *Collector) Requests() []RequestCount { return c.counts.sorted() }

// Close drops every connection.
func (c *Collector) Close() {
	c.pool.keepOnly(nil)
	c.sinks.Close()
}
