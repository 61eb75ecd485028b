package main

import (
	"net/url"

	"github.com/spf13/cobra"

	"lagwatch/app/cli"
	"lagwatch/app/view"
)

// listFlags are those of a command that prints one of a running daemon's lists.
type listFlags struct {
	format  cli.Format
	filters []string // flags that are parameters of the API
}

func addListFlags(cmd *cobra.Command) *listFlags {
	l := &listFlags{format: cli.Table}
	addDaemonAddressFlags(cmd.Flags())
	addOutputFlag(cmd, &l.format)
	l.addFilter(cmd, "group", "", "only the group of this `name`")
	l.addFilter(cmd, "team", "", "only what the team of this `name` owns; - for what nobody does")
	return l
}

func (l *listFlags) addFilter(cmd *cobra.Command, name, value, usage string) {
	cmd.Flags().Var(&singleValue{text: value}, name, usage)
	l.filters = append(l.filters, name)
}

func (l *listFlags) addPeriod(cmd *cobra.Command, since string) {
	l.addFilter(cmd, "since", since, "start of the period: how long ago, or a `date` or time in UTC")
	l.addFilter(cmd, "until", "", "end of the period: how long ago, or a time, or the last `date` to include (default now)")
}

// run finds the daemon, and hands it to show with the filters that were given.
func (l *listFlags) run(cmd *cobra.Command, show func(cli.Console, cli.Daemon, view.Filter) error) error {
	client, err := findDaemon(cmd)
	if err != nil {
		return err
	}
	given := url.Values{"cluster": {cmd.Flag("cluster").Value.String()}}
	for _, name := range l.filters {
		if flag := cmd.Flag(name); flag.Changed || flag.DefValue != "" {
			given.Set(name, flag.Value.String())
		}
	}
	if given.Has("until") && !cmd.Flag("since").Changed {
		given.Del("since") // Its default counts back from now, and so could lie after the end.
	}
	return show(cli.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr()), cli.Daemon{Get: client.get}, view.ParseFilter(given))
}

func newAlertsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "alerts",
		Short: "List the alerts that are pending or firing on a running daemon",
		Long: `Lists the alerts that are pending or firing, with the summary of each. STATE also
says whether one is silenced, muted, held back by a graver one, or about to resolve.`,
		Example: "  lagwatch alerts --url http://lagwatch:9308",
		Args:    cobra.NoArgs,
	}
	l := addListFlags(cmd)
	l.addFilter(cmd, "topic", "", "only the topic of this `name`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return l.run(cmd, func(console cli.Console, daemon cli.Daemon, filter view.Filter) error {
			return console.Alerts(cmd.Context(), daemon, filter, l.format)
		})
	}
	return cmd
}

func newIncidentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "incidents [ID]",
		Short: "List a running daemon's incidents, or print the post-mortem of one",
		Long: `Lists the incidents that were open at some time in the period. With an id, it
prints a post-mortem in Markdown; --output csv then gives the ranges of offsets
that were lost or skipped.`,
		Example: `  lagwatch incidents --since 7d --team payments
  lagwatch incidents 4d7b02804386 > post-mortem.md
  lagwatch incidents 4d7b02804386 --output csv > offsets.csv`,
		Args: cobra.MaximumNArgs(1),
	}
	l := addListFlags(cmd)
	l.addFilter(cmd, "topic", "", "only the topic of this `name`")
	l.addPeriod(cmd, "24h")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return l.run(cmd, func(console cli.Console, daemon cli.Daemon, filter view.Filter) error {
			if len(args) == 1 {
				return console.PostMortem(cmd.Context(), daemon, args[0], l.format)
			}
			return console.Incidents(cmd.Context(), daemon, filter, l.format)
		})
	}
	return cmd
}

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Show each group's share of time on time, its incidents and its losses",
		Long: `Asks a running daemon how each group did over a period. The share on time is of
the time that was watched, and the last column says how much was not.`,
		Example: "  lagwatch report --since 7d --team payments --output csv",
		Args:    cobra.NoArgs,
	}
	l := addListFlags(cmd)
	l.addPeriod(cmd, "30d")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return l.run(cmd, func(console cli.Console, daemon cli.Daemon, filter view.Filter) error {
			return console.Report(cmd.Context(), daemon, filter, l.format)
		})
	}
	return cmd
}
