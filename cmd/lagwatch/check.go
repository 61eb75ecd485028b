package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/alert/notify"
	"lagwatch/app/check"
	"lagwatch/app/config"
	"lagwatch/internal/text"
)

// notifyFlag is --notify: a switch, which may instead name one receiver.
type notifyFlag struct {
	on   bool
	only string
}

func (f *notifyFlag) String() string { return f.only }
func (*notifyFlag) Type() string     { return "name" }

func (f *notifyFlag) Set(value string) error {
	if value == "" { // an unset variable must not send every team a message
		return errors.New("name a receiver, or leave out the =")
	}
	if on, err := strconv.ParseBool(value); err == nil {
		*f = notifyFlag{on: on}
	} else {
		*f = notifyFlag{on: true, only: value}
	}
	return nil
}

// choose returns all the receivers, or the one that is named.
func (f *notifyFlag) choose(all notify.Receivers) (notify.Receivers, error) {
	if f.only == "" {
		return all, nil
	}
	if i := slices.Index(all.Names(), f.only); i >= 0 {
		return all[i : i+1], nil
	}
	// The name is left out, since it may be a receiver's URL.
	return nil, usagef("--notify: there is no receiver of that name; choose from [%s]", strings.Join(all.Names(), ", "))
}

type checkOptions struct {
	notify notifyFlag
	strict bool
	groups []string // whose routes are printed
}

// takeReceiver accepts "--notify NAME". Since the flag's value is optional, that name arrives as an argument.
func (o *checkOptions) takeReceiver(cmd *cobra.Command, args []string) error {
	if o.notify.on && o.notify.only == "" && len(args) == 1 {
		return o.notify.Set(args[0])
	}
	return cobra.NoArgs(cmd, args)
}

func newCheckCommand() *cobra.Command {
	var options checkOptions
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check the configuration, the connection to each broker, and the ACLs",
		Long: `Check validates the configuration, connects to every broker that each cluster
advertises, and lists each feature as on or off, with the kafka-acls command
that grants what is missing. It tries each Kafka Connect, and names patterns
that match nothing and teams that overlap. It counts the series that lagwatch
would export at each metrics.granularity.

It exits 1 if a broker or a Connect cannot be reached, lag cannot be measured
or a test message is refused, and 2 if the configuration or a team file is not
valid.
With --strict, a warning also makes it exit 1.`,
		Example: `  lagwatch check --bootstrap-server kafka-1:9093 --command-config client.properties
  lagwatch check --config lagwatch.yaml --notify
  lagwatch check --config lagwatch.yaml --notify payments-chat
  lagwatch check --config lagwatch.yaml --offline --strict
  lagwatch check --config lagwatch.yaml --offline --route payments-api`,
		Args: options.takeReceiver,
		RunE: func(cmd *cobra.Command, _ []string) error { return runCheck(cmd, options) },
	}
	cmd.Flags().Var(&options.notify, "notify", "also send a test message to each receiver, or only to the one of this `name`")
	cmd.Flags().Lookup("notify").NoOptDefVal = "true"
	cmd.Flags().BoolVar(&options.strict, "strict", false, "fail on a warning too")
	cmd.Flags().Bool("offline", false, "check only the configuration, with neither Kafka nor secrets")
	cmd.Flags().StringArrayVar(&options.groups, "route", nil, "print the team, delays, rules and receivers that this `group` would get; implies --offline; may be repeated")
	addReceiverFlags(cmd.Flags())
	return cmd
}

func runCheck(cmd *cobra.Command, options checkOptions) error {
	offline := sources(cmd).Offline
	switch {
	case offline && options.notify.on:
		return usagef("--notify needs the receivers' secrets; leave out --offline and --route")
	case offline && sources(cmd).File == "":
		return usagef("there is nothing to check offline; pass --config FILE")
	}
	cfg, _, err := loadConfig(cmd, config.All)
	if err != nil {
		return err
	}
	sections := []check.Section{check.Configuration(cfg)}
	fmt.Fprint(cmd.OutOrStdout(), sections[0])
	if offline {
		err = printRoutes(cmd, cfg, options.groups)
	} else {
		var more []check.Section
		more, err = checkConnections(cmd, cfg, options)
		sections = append(sections, more...)
	}
	for _, team := range cfg.Teams {
		if team.Fault != "" {
			return usagef("%s", team.Fault)
		}
	}
	return cmp.Or(err, options.verdict(sections))
}

// verdict returns an error if what was printed should make the command fail.
func (o checkOptions) verdict(sections []check.Section) error {
	warnings := 0
	for _, section := range sections {
		if section.Failed() {
			return errReported
		}
		warnings += section.Warnings()
	}
	if o.strict && warnings > 0 {
		return fmt.Errorf("--strict: %s", text.Plural(warnings, "warning"))
	}
	return nil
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

// checkConnections prints what it finds, and returns it.
func checkConnections(cmd *cobra.Command, cfg *config.Config, options checkOptions) ([]check.Section, error) {
	receivers, err := options.notify.choose(cfg.AllReceivers())
	if err != nil {
		return nil, err
	}
	sections := check.Clusters(cmd.Context(), cfg.Clusters, cfg.Collector.RequestTimeout)
	check.Overrides(cfg, sections)
	if patterns := check.Patterns(cfg, sections); !patterns.Empty() {
		sections = append(sections, patterns)
	}
	for _, section := range sections {
		fmt.Fprint(cmd.OutOrStdout(), "\n", section)
	}
	// These can take seconds, so what is known already is printed first.
	if series := check.Series(cmd.Context(), cfg, sections[:len(cfg.Clusters)]); !series.Empty() {
		fmt.Fprint(cmd.OutOrStdout(), "\n", series)
	}
	if options.notify.on {
		sections = append(sections, check.Receivers(cmd.Context(), receivers))
		fmt.Fprint(cmd.OutOrStdout(), "\n", sections[len(sections)-1])
	}
	return sections, nil
}
