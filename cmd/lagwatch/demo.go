package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"lagwatch/app/config"
	"lagwatch/app/demo"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the daemon on an embedded cluster with troubled consumers",
		Long: `Run the daemon on an embedded Kafka-compatible cluster whose consumers fall
behind, stall, stop and lose data. It needs nothing installed, leaves nothing
behind, and talks only to loopback unless given a receiver.

With --config it takes that file's settings, including its receivers and teams,
but not its clusters, shard, data_dir, recording, metrics or heartbeat.`,
		Example: `  lagwatch demo
  lagwatch demo --slack-url https://hooks.slack.com/services/...`,
		Args: cobra.NoArgs,
		RunE: runDemo,
	}
	addServingFlags(cmd.Flags())
	addKeyFlag(cmd.Flags(), "poll-interval", "poll_interval", demo.Defaults().Collector.PollInterval.String(), "`time` between polls")
	cmd.Flags().String("data-dir", "", "`folder` in which to make the temporary state folder (default: the system's)")
	return cmd
}

func runDemo(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"bootstrap-server", "command-config", "cluster"} {
		if typed(cmd, name) {
			return usagef("the demo has its own cluster; use \"lagwatch run\" with --%s", name)
		}
	}
	given := sources(cmd)
	given.Cluster, given.Brokers, given.PropertiesFile = "", config.Value{}, config.Value{}
	// The environment may name production's receivers, which the demo must not page.
	if !typed(cmd, "config") {
		given.File = ""
	}
	if !typed(cmd, "slack-url") {
		given.SlackURL = config.Value{}
	}
	if !typed(cmd, "webhook-url") {
		given.WebhookURL = config.Value{}
	}
	cfg, err := config.Load(demo.Defaults(), given, config.Web|config.Alerting)
	if err != nil {
		return err
	}
	// Closing the terminal ends the demo, which must still remove its state.
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()
	parent := cmd.Flag("data-dir").Value.String()
	return demo.Run(ctx, cfg, demo.Options{
		Version: buildVersion(), TempDir: parent, Out: cmd.OutOrStdout(), Log: cfg.Log.Logger(cmd.ErrOrStderr()),
	})
}
