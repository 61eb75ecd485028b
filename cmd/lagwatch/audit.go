package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/app/cli"
	"lagwatch/app/view"
)

func newAuditCommand() *cobra.Command {
	var (
		s            = selection{pollInterval: cli.AuditInterval, refreshInterval: cli.AuditInterval}
		format       = cli.Table
		outage, load = singleValue{text: "6h"}, singleValue{text: "1"}
	)
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Say which groups would lose data if they stopped for some hours",
		Long: `For each group and topic, say how long the group could stop, from now, before
retention can delete a record that it has not read, by time or by size. Also
list the groups that look dead, and the topics that no group is seen to read.

It exits 1 if any group would not survive --outage, or if that is not known.

Alone, it measures the input for --watch-for where a size limit applies. With
--url it asks a running daemon, which has watched for longer, and may know how
many members each group would need.`,
		Example: `  lagwatch audit --bootstrap-server localhost:9092
  lagwatch audit --url http://127.0.0.1:9308 --outage 3d --load 3
  lagwatch audit --config lagwatch.yaml --team payments --output csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			scenario, err := view.ParseScenario(outage.text, load.text)
			if err != nil {
				return usagef("--%w", err)
			}
			if s.watchFor < 0 {
				return usagef("--watch-for: it cannot be negative; write a duration such as 20s, or 0 for one poll")
			}
			err = s.ask(cmd, func(console cli.Console, reader cli.Reader) error {
				return console.Audit(cmd.Context(), reader, scenario, format)
			})
			if errors.Is(err, cli.ErrAuditFailed) {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().Var(&outage, "outage", "`time` for which the consumers are down")
	cmd.Flags().Var(&load, "load", "by how many `times` today's input is multiplied")
	cmd.Flags().DurationVar(&s.watchFor, "watch-for", 20*time.Second, "how long to measure the input when there is no daemon; 0 for one poll")
	s.addTeamFlag(cmd, "only the groups and topics that the team of this `name` owns")
	s.addURLFlag(cmd)
	addOutputFlag(cmd, &format)
	return cmd
}
