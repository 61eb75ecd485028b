// Package daemon wires the parts together: a poll loop for each cluster, whose
// reports go to the store, the recent lag, the alert engine, the exporter and the page.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/alert/engine"
	"lagwatch/app/config"
	"lagwatch/app/statefile"
	"lagwatch/app/web"
	"lagwatch/collector/recent"
	"lagwatch/collector/recording"
	"lagwatch/collector/state"
	"lagwatch/exporter"
	"lagwatch/internal/store"
)

// pruneInterval is how often the daemon looks for the state of clusters that it no longer watches.
const pruneInterval = 10 * time.Minute

// Daemon is a lagwatch that has its port and its state file.
type Daemon struct {
	log      zerolog.Logger
	version  string
	server   *web.Server
	store    *store.Store
	recorder *recording.Recorder // nil unless polls are recorded
	recent   *recent.History
	state    *state.Store
	engine   *engine.Engine
	exporter *exporter.Exporter
	site     *web.Site

	// Only Run's goroutine uses these.
	config         *config.Config
	loops          map[string]*loop        // by cluster
	teamFileStamps config.TeamFileStamps   // at the last check
	savedTeamFiles []config.TeamFileRecord // as the state file has them
}

// New does all that can fail at start-up, and sends Kafka nothing. Run must follow.
func New(cfg *config.Config, version string, log zerolog.Logger) (*Daemon, error) {
	d := &Daemon{log: log, version: version, config: cfg}
	var err error
	if d.server, err = web.Listen(cfg.Web, log); err != nil {
		return nil, err
	}
	if d.store, err = statefile.Open(string(cfg.DataDir), log); err != nil {
		return nil, errors.Join(err, d.server.Close())
	}
	d.recorder = recording.Start(string(cfg.DataDir), cfg.Recording, log)
	if err = d.restore(); err != nil {
		d.recorder.Close()
		return nil, errors.Join(err, d.store.Close(), d.server.Close())
	}
	d.exporter = exporter.New(version, cfg.Collector.Shard)
	d.exporter.Register(slices.Concat(d.store.Collectors(), d.engine.Collectors(), d.recorder.Collectors())...)
	d.site = web.NewSite(web.Sources{Metrics: d.exporter, Alerts: d.engine, Recent: d.recent, Store: d.state, Version: version})
	d.present(cfg)
	return d, nil
}

// restore makes the parts that carry on from the state file.
func (d *Daemon) restore() (err error) {
	if d.state, err = state.New(d.store, engine.TablesByCluster()...); err != nil {
		return err
	}
	d.recent = recent.New(d.state)
	// This comes before the engine, which drops the messages of a team that it is not given.
	if err = d.recallTeamFiles(); err != nil {
		return err
	}
	if d.engine, err = engine.New(d.alerting(d.config), d.store, d.log); err != nil {
		return err
	}
	d.saveTeamFiles()
	d.loops, err = d.newLoops(d.config)
	return err
}

// Address returns the host and port that reach the daemon, with the real port
// when 0 was asked for. If it listens on every interface, the host is machine.
func (d *Daemon) Address(machine string) string {
	host, port, _ := net.SplitHostPort(d.server.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = machine
	}
	return net.JoinHostPort(host, port)
}

// Run polls, alerts and serves until ctx ends or the port fails, and then
// releases everything. Each value from reloads is tried as the new configuration.
func (d *Daemon) Run(ctx context.Context, reloads <-chan Loader) error {
	d.log.Info().Str("version", d.version).Stringer("address", d.server.Addr()).Strs("clusters", d.config.ClusterNames()).
		Str("data_dir", string(d.config.DataDir)).Msg("lagwatch started")
	d.logTails()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var serveErr error
	var running sync.WaitGroup
	running.Go(func() { d.engine.Run(ctx) })
	running.Go(func() { d.exporter.Push(ctx, d.log) })
	running.Go(func() {
		defer stop()
		serveErr = d.server.Serve(ctx, d.site)
	})
	for _, l := range d.loops {
		l.start(ctx)
	}

	pruning := time.NewTicker(pruneInterval)
	defer pruning.Stop()
	for ctx.Err() == nil {
		select {
		case load := <-reloads:
			d.reload(ctx, load)
		case <-d.teamFilesCheck():
			d.checkTeamFiles(ctx)
		case now := <-pruning.C:
			d.pruneClusters(now)
		case <-ctx.Done():
		}
	}

	stopAll(d.loops)
	running.Wait()
	d.recorder.Close()
	err := errors.Join(serveErr, d.store.Close())
	d.log.Info().Msg("lagwatch stopped")
	return err
}

func (d *Daemon) pruneClusters(now time.Time) {
	if err := d.state.PruneClusters(d.config.ClusterNames(), now); err != nil {
		d.log.Error().Err(err).Msg("the state of clusters that are no longer watched cannot be removed")
	}
}

// logTails says of each cluster whether batches of records may cross the network.
func (d *Daemon) logTails() {
	for _, cluster := range d.config.Clusters {
		message := "tails are not read, so no record is fetched"
		if cluster.ReadsTails() {
			message = "tails are read on the topics where Read is granted"
		}
		d.log.Info().Str("cluster", cluster.Name).Bool("read_tails", cluster.ReadsTails()).Msg(message)
	}
}

// present tells the recent lag, the exporter and the site which clusters to show, and how.
func (d *Daemon) present(cfg *config.Config) {
	d.recent.Configure(cfg.ClusterNames())
	d.exporter.Configure(cfg.Metrics, cfg.ClusterNames(), cfg.Collector.PollInterval)
	var clusters []web.Cluster
	for _, c := range cfg.Clusters {
		clusters = append(clusters, web.Cluster{Name: c.Name, IsSecured: c.PropertiesFile != "" || c.TLS != nil || c.SASL != nil})
	}
	d.site.Configure(cfg.Web, clusters, cfg.Collector.PollInterval)
}

func (d *Daemon) alerting(cfg *config.Config) engine.Config {
	link := cfg.Web.ExternalURL
	if link == "" && cfg.Web.ConfigFile == "" { // that file can turn TLS on at any time
		machine, _ := os.Hostname()
		link = "http://" + d.Address(cmp.Or(machine, "localhost"))
	}
	return engine.Config{
		Options: cfg.Alerting, Receivers: cfg.Receivers, Teams: cfg.Teams, Heartbeat: cfg.Heartbeat,
		Clusters: cfg.ClusterNames(), ExternalURL: link, Shard: cfg.Collector.Shard, Recent: d.recent,
	}
}
