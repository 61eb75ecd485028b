package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"lagwatch/app/check"
	"lagwatch/app/config"
)

func newCheckCommand() *cobra.Command {
	var notify bool
	var groups []string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check the configuration, the connection to each broker, and the ACLs",
		Long: `Check validates the configuration, connects to every broker that each cluster
advertises, and lists each feature as on or off, with the kafka-acls command
that grants what is missing. It names patterns that match nothing, and teams
that overlap.

It exits 1 if a broker cannot be reached, lag cannot be measured or a test
message is refused, and 2 if the configuration or a team file is not valid.`,
		Example: `  lagwatch check --bootstrap-server kafka-1:9093 --command-config client.properties
  lagwatch check --config lagwatch.yaml --notify
  lagwatch check --config lagwatch.yaml --offline --route payments-api`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runCheck(cmd, notify, groups) },
	}
	cmd.Flags().BoolVar(&notify, "notify", false, "also send a test message to each receiver")
	cmd.Flags().Bool("offline", false, "check only the configuration, with neither Kafka nor secrets")
	cmd.Flags().StringArrayVar(&groups, "route", nil, "print the team, rules and receivers that this `group` would get; implies --offline; may be repeated")
	addReceiverFlags(cmd.Flags())
	return cmd
}

func runCheck(cmd *cobra.Command, notify bool, groups []string) error {
	offline := sources(cmd).Offline
	switch {
	case offline && notify:
		return usagef("--notify needs the receivers' secrets; leave out --offline and --route")
	case offline && sources(cmd).File == "":
		return usagef("there is nothing to check offline; pass --config FILE")
	}
	cfg, _, err := loadConfig(cmd, config.All)
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), check.Configuration(cfg))
	if offline {
		err = printRoutes(cmd, cfg, groups)
	} else {
		err = checkConnections(cmd, cfg, notify)
	}
	for _, team := range cfg.Teams {
		if team.Fault != "" {
			return usagef("%s", team.Fault)
		}
	}
	return err
}

func printRoutes(cmd *cobra.Command, cfg *config.Config, groups []string) error {
	clusters := cfg.ClusterNames()
	if len(clusters) == 0 {
		clusters = []string{cmp.Or(sources(cmd).Cluster, config.DefaultCluster)}
	}
	for _, group := range groups {
		for _, cluster := range clusters {
			route, err := check.Route(cfg, cluster, group)
			if err != nil {
				return err
			}
			fmt.Fprint(cmd.OutOrStdout(), "\n", route)
		}
	}
	return nil
}

func checkConnections(cmd *cobra.Command, cfg *config.Config, notify bool) error {
	sections := check.Clusters(cmd.Context(), cfg.Clusters, cfg.Collector.RequestTimeout)
	check.Overrides(cfg, sections)
	if patterns := check.Patterns(cfg, sections); !patterns.Empty() {
		sections = append(sections, patterns)
	}
	if notify {
		sections = append(sections, check.Receivers(cmd.Context(), cfg.AllReceivers()))
	}
	for _, section := range sections {
		fmt.Fprint(cmd.OutOrStdout(), "\n", section)
	}
	if slices.ContainsFunc(sections, check.Section.Failed) {
		return errReported
	}
	return nil
}
