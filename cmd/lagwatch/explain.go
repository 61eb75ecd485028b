package main

import (
	"github.com/spf13/cobra"

	"lagwatch/collector/health"
	"lagwatch/internal/cli"
)

func newExplainCommand() *cobra.Command {
	var in inspection
	cmd := &cobra.Command{
		Use:   "explain --group NAME",
		Short: "Say what is wrong with a group, and what each way out would do",
		Long: `Say in plain words how a consumer group stands, and draw its place in each log.

It predicts what auto.offset.reset earliest, latest and none would do on the
next start, previews a reset to either end, and prints Kafka's command for it.
It never runs that command, and changes nothing.`,
		Example: `  lagwatch explain --bootstrap-server localhost:9092 --group payments
  lagwatch explain --config lagwatch.yaml --cluster prod --group payments --topic orders`,
		Args:              noNames("--group"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return in.run(cmd, func(console cli.Console, source *cli.Source) error {
				return console.Show(cmd.Context(), source, cli.AgePatience, func(reports []*health.Report) error {
					return console.Explain(reports, source.Connection)
				})
			})
		},
	}
	in.addGroupFlag(cmd, "`name` of the group to explain")
	in.addTopicFlag(cmd)
	_ = cmd.MarkFlagRequired("group") // the flag exists
	return cmd
}
