package main

import (
	"github.com/spf13/cobra"

	"lagwatch/app/cli"
)

func newTopicsCommand() *cobra.Command {
	var s selection
	cmd := &cobra.Command{
		Use:   "topics",
		Short: "Show partitions, leaders, offsets, retention and who consumes",
		Long: `Show each topic's size, retention and consumer groups, and each partition's
leader, replicas, in-sync replicas and offsets.

It marks partitions that are under-replicated or not on their preferred leader,
and counts the leaders on each broker.

Each group has its lag and the age of its oldest unread record. With --url it
also has its last commit, which only a running daemon has seen.`,
		Example: `  lagwatch topics --bootstrap-server localhost:9092
  lagwatch topics --bootstrap-server localhost:9092 --topic orders --topic refunds
  lagwatch topics --config lagwatch.yaml | grep under-replicated`,
		Args:              noNames("--topic"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.ask(cmd, func(console cli.Console, reader cli.Reader) error {
				return console.Topics(cmd.Context(), reader)
			})
		},
	}
	s.addTopicFlag(cmd)
	s.addTeamFlag(cmd, "only the topics that the team of this `name` owns or reads")
	s.addURLFlag(cmd)
	return cmd
}
