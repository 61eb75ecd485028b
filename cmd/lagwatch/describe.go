package main

import (
	"time"

	"github.com/spf13/cobra"

	"lagwatch/app/cli"
)

func newDescribeCommand() *cobra.Command {
	const shortestInterval = 100 * time.Millisecond
	var (
		s      selection
		format = cli.Table
		watch  bool
	)
	cmd := &cobra.Command{
		Use:   "describe",
		Short: "Show each group's lag, age, loss and status, worst first",
		Long: `Show where each consumer group stands on each partition, worst group first.

The first nine columns are those of kafka-consumer-groups --describe. Then come:
  AGE       how long the oldest unread record has waited
  LOST      offsets deleted before the group committed them
  HEADROOM  time until retention can first delete an unread record
  STATUS    of the group on the whole topic
  CONSUMED  share of the retained log that is behind the commits
A dash is a value that could not be read or does not apply.

It changes nothing. It asks Kafka, or with --url a running daemon, whose history
gives every status at once.`,
		Example: `  lagwatch describe --bootstrap-server localhost:9092
  lagwatch describe --bootstrap-server localhost:9092 --group payments --watch
  lagwatch describe --url http://127.0.0.1:9308
  lagwatch describe --config lagwatch.yaml --topic orders --output csv > orders.csv
  lagwatch describe --config lagwatch.yaml --output json | jq '.[] | select(.lost > 0)'`,
		Args:              noNames("--group"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if s.pollInterval < shortestInterval {
				return usagef("--interval: %s is too short; the least is %s", s.pollInterval, shortestInterval)
			}
			return s.read(cmd, func(console cli.Console, reader cli.Reader) error {
				if watch {
					return console.Watch(cmd.Context(), reader, format, s.pollInterval)
				}
				return console.Describe(cmd.Context(), reader, format)
			})
		},
	}
	s.addGroupFlag(cmd, "only the group of this `name`; may be repeated")
	s.addTopicFlag(cmd)
	s.addTeamFlag(cmd, "only the groups that the team of this `name` owns")
	s.addURLFlag(cmd)
	addOutputFlag(cmd, &format)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "poll until interrupted")
	cmd.Flags().DurationVar(&s.pollInterval, "interval", 5*time.Second, "time between polls of --watch")
	return cmd
}
