package main

import (
	"time"

	"github.com/spf13/cobra"

	"lagwatch/app/cli"
)

func newWaitCommand() *cobra.Command {
	s := selection{pollInterval: cli.WaitInterval}
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait --group NAME",
		Short: "Wait until a group has read all that its topics hold now",
		Long: `Note where each partition ends now, and exit 0 once the group's commits have
passed those ends. Records that arrive later do not count, so it ends on live
traffic too. A partition with records and no commit is not done.

Many clients never commit past a transaction's marker or aborted records. To
tell those from unread records, it needs Read on the topic. Without that it
says that it cannot tell, and exits 1.

It waits out any fault of the cluster, and exits 1 at the timeout.`,
		Example: `  lagwatch wait --bootstrap-server localhost:9092 --group payments
  lagwatch wait --config lagwatch.yaml --cluster prod --group payments-v2 --topic orders --timeout 1h`,
		Args:              noNames("--group"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case len(s.groups) > 1:
				return usagef("--group: give one; to wait for several, run wait for each")
			case timeout < 0:
				return usagef("--timeout: it cannot be negative; write a duration such as 10m, or 0 for none")
			}
			return s.run(cmd, func(console cli.Console, source *cli.Source) error {
				if source.Clusters() > 1 {
					return usagef("the configuration has several clusters; choose one with --cluster")
				}
				return console.Wait(cmd.Context(), source, timeout)
			})
		},
	}
	s.addGroupFlag(cmd, "`name` of the group to wait for")
	s.addTopicFlag(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "how long to wait; 0 for no limit")
	_ = cmd.MarkFlagRequired("group") // the flag exists
	return cmd
}
