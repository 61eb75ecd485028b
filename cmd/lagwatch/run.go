package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lagwatch/app/config"
	"lagwatch/app/daemon"
	"lagwatch/internal/setting"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon: metrics, the status page and alerts",
		Long: `Poll Kafka, serve /metrics and the status page, and send alerts.

SIGHUP reloads the configuration. SIGINT or SIGTERM stops cleanly.`,
		Example: `  lagwatch run --bootstrap-server localhost:9092
  lagwatch run --bootstrap-server kafka:9093 --command-config client.properties
  lagwatch run --config /etc/lagwatch/lagwatch.yaml`,
		Args: cobra.NoArgs,
		RunE: runDaemon,
	}
	defaults := config.Default()
	addServingFlags(cmd.Flags())
	addKeyFlag(cmd.Flags(), "poll-interval", "poll_interval", defaults.Collector.PollInterval.String(), "`time` between polls")
	addKeyFlag(cmd.Flags(), "data-dir", "data_dir", "", "`folder` of the state file (default: lagwatch in the user's state directory)")
	addKeyFlag(cmd.Flags(), "shard", "shard", defaults.Collector.Shard.String(), "this daemon's share of the groups and topics, as `index/count`")
	return cmd
}

// addServingFlags adds the flags that run and demo share.
func addServingFlags(flags *pflag.FlagSet) {
	addKeyFlag(flags, "web.listen-address", "web.listen_address", config.Default().Web.ListenAddress, "`host:port` of the metrics and the status page")
	addKeyFlag(flags, "web.config.file", "web.config_file", "", "exporter-toolkit `file` that turns on TLS or basic auth")
	addKeyFlag(flags, "web.admin-token-file", "web.admin_token_file", "", "`file` with the token that lets its holder add and end silences")
	addReceiverFlags(flags)
}

func runDaemon(cmd *cobra.Command, _ []string) error {
	load := func() (*config.Config, error) { return config.Load(config.Default(), sources(cmd), config.All) }
	// First, since until then a SIGHUP would end the process.
	reloads := onHangup(cmd.Context(), func() (*config.Config, error) {
		if setting.Path(sources(cmd).File).IsPipe() {
			return nil, errors.New("the configuration came from a pipe, which can be read only once; restart lagwatch to change it")
		}
		return load()
	})
	cfg, err := load()
	if err != nil {
		return err
	}
	log := cfg.Log.Logger(cmd.ErrOrStderr())
	followMemoryLimit(log)
	running, err := daemon.New(cfg, buildVersion(), log)
	if err != nil {
		return err
	}
	return running.Run(cmd.Context(), reloads)
}

// onHangup sends load at each SIGHUP, until ctx ends.
func onHangup(ctx context.Context, load daemon.Loader) <-chan daemon.Loader {
	hangups, reloads := make(chan os.Signal, 1), make(chan daemon.Loader, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		defer signal.Stop(hangups)
		for ctx.Err() == nil {
			select {
			case <-hangups:
				if len(reloads) == 0 { // one that is still waiting will read the same files
					reloads <- load
				}
			case <-ctx.Done():
			}
		}
	}()
	return reloads
}
