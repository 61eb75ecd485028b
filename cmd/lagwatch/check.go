package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"lagwatch/internal/check"
	"lagwatch/internal/config"
)

func newCheckCommand() *cobra.Command {
	var notify bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check the configuration, the connection to each broker, and the ACLs",
		Long: `Check validates the configuration, connects to every broker that each cluster
advertises, and lists each feature as on or off, with the kafka-acls command
that grants what is missing.

It exits 1 if a broker cannot be reached, lag cannot be measured or a test
message is refused, and 2 if the configuration is not valid.`,
		Example: `  lagwatch check --bootstrap-server kafka-1:9093 --command-config client.properties
  lagwatch check --config lagwatch.yaml --notify`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runCheck(cmd, notify) },
	}
	cmd.Flags().BoolVar(&notify, "notify", false, "also send a test message to each receiver")
	addReceiverFlags(cmd.Flags())
	return cmd
}

func runCheck(cmd *cobra.Command, notify bool) error {
	cfg, _, err := loadConfig(cmd, config.All)
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), check.Configuration(cfg))
	sections := check.Clusters(cmd.Context(), cfg.Clusters, cfg.Collector.RequestTimeout)
	check.Overrides(cfg, sections)
	if notify {
		sections = append(sections, check.Receivers(cmd.Context(), cfg.Receivers))
	}
	for _, section := range sections {
		fmt.Fprint(cmd.OutOrStdout(), "\n", section)
	}
	if slices.ContainsFunc(sections, check.Section.Failed) {
		return errReported
	}
	return nil
}
