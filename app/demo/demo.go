// Package demo runs the daemon on an embedded cluster whose consumers get into
// every kind of trouble, and out of it again.
package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kfake"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/app/config"
	"lagwatch/app/daemon"
	"lagwatch/collector"
	"lagwatch/collector/kafka"
	"lagwatch/internal/fake"
	"lagwatch/internal/setting"
)

// Options are what a demo needs beside its configuration.
type Options struct {
	Version string
	TempDir string    // where to make the state folder; empty for the system's
	Out     io.Writer // gets the address, and then each alert
	Log     zerolog.Logger
}

// Defaults returns the daemon's defaults, with every wait shortened to fit a demo of minutes.
func Defaults() config.Config {
	cfg := config.Default()
	cfg.Log.Level = config.LogLevel(zerolog.ErrorLevel) // alerts are printed, and need not be logged too
	cfg.Collector.PollInterval = time.Second
	cfg.Collector.RefreshInterval = 2 * time.Second
	cfg.Collector.StallWindow = 15 * time.Second
	cfg.Collector.TrendWindow = 15 * time.Second
	cfg.Alerting.GroupWait = time.Second
	cfg.Alerting.GroupInterval = 5 * time.Second
	return cfg
}

// rules returns a rule such as users write, and the built-in ones with shorter waits.
func rules() []alert.Rule {
	shorten := func(name string, pendingSeconds, holdSeconds int) alert.Rule {
		return alert.Rule{Name: name, For: new(seconds(pendingSeconds)), KeepFiringFor: new(seconds(holdSeconds))}
	}
	return []alert.Rule{
		{Name: "SearchIndexStale", Groups: setting.MustPatterns("search-.*"), When: []string{"lag_seconds > 1m"}},
		shorten("DataLost", 0, 20),
		shorten("RetentionImminent", 1, 5),
		shorten("RetentionRisk", 2, 5),
		shorten("ConsumerStopped", 0, 5),
		shorten("ConsumerStalled", 0, 5),
		shorten("ConsumerLagging", 20, 5),
		shorten("TopicAbandoned", 30, 5),
		shorten("NeverCommits", 45, 5),
	}
}

// Run adds the demo's cluster, receiver and rules to cfg, and runs it until ctx ends.
func Run(parent context.Context, cfg *config.Config, options Options) error {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	dataDir, err := makeDataDir(options.TempDir)
	if err != nil {
		return fmt.Errorf("cannot make a temporary state folder; name a writable one with --data-dir: %w", err)
	}
	defer os.RemoveAll(dataDir)
	terminal, err := listenForAlerts(ctx, options.Out)
	if err != nil {
		return err
	}
	defer terminal.close()
	cluster := fake.Start(fail, kfake.BrokerConfigs(map[string]string{
		"log.cleaner.backoff.ms":    "1000",   // how often kfake applies retention
		"log.segment.bytes":         "262144", // it frees memory a segment at a time
		"offsets.retention.minutes": "10080",
	}))
	if cluster == nil {
		return context.Cause(ctx)
	}
	load := &workload{ctx: ctx, cluster: cluster}
	defer func() {
		fail(nil)
		load.running.Wait()
		cluster.Close()
	}()

	cfg.DataDir = setting.Path(dataDir)
	cfg.Clusters = []collector.Cluster{{Name: "demo", Options: kafka.Options{Brokers: cluster.Fake.ListenAddrs()}}}
	cfg.Receivers = append(cfg.Receivers, notify.Receiver{Name: "terminal", Webhook: &notify.Webhook{URL: setting.InlineSecret(terminal.url)}})
	cfg.Alerting.Rules = append(cfg.Alerting.Rules, rules()...)
	if err := cfg.Receivers.Validate(); err != nil {
		return fmt.Errorf("the demo adds a receiver of its own: receivers%w", err)
	}
	running, err := daemon.New(cfg, options.Version, options.Log)
	if err != nil {
		return err
	}
	load.start()
	welcome(options.Out, running.Address("localhost"), cluster.Fake.ListenAddrs()[0])
	if err := running.Run(ctx, nil); err != nil || parent.Err() != nil {
		return err
	}
	return fmt.Errorf("the demo's workload failed: %w", context.Cause(ctx))
}

func makeDataDir(parent string) (string, error) {
	if parent != "" {
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(parent, "lagwatch-demo-")
}
