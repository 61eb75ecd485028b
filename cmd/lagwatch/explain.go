package main

import (
	"time"

	"github.com/spf13/cobra"

	"lagwatch/app/cli"
	"lagwatch/app/view"
)

func newExplainCommand() *cobra.Command {
	s := selection{pollInterval: cli.ExplainInterval}
	var resets bool
	var at, file singleValue
	cmd := &cobra.Command{
		Use:   "explain --group NAME",
		Short: "Say why a group is late, what to do, and what a restart or an offset reset would do",
		Long: `Say in plain words how a consumer group stands, why it is late and what to do,
and draw its place in each log.

With --url it asks a running daemon, which has the history. Alone, it watches a
late group for up to --watch-for, and names a cause only if that shows one. In
that time it also checks whether a few offsets left after a commit are records.

With --resets, or where a commit is no longer in the log, it predicts what
auto.offset.reset earliest, latest and none would do on the next start, previews
a reset to either end, and prints Kafka's command for the reset to earliest. It
never runs that command, and changes nothing. It predicts nothing for a client
that commits without joining its group, as Flink and Spark do.

With --at it replays the daemon's recording up to that time. It says what
lagwatch saw then, and why it had or had not alerted.`,
		Example: `  lagwatch explain --url http://127.0.0.1:9308 --group payments
  lagwatch explain --bootstrap-server localhost:9092 --group payments
  lagwatch explain --config lagwatch.yaml --cluster prod --group payments --topic orders
  lagwatch explain --config lagwatch.yaml --group payments --at 03:10`,
		Args:              noNames("--group"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(s.groups) == 0 && s.team.text == "" {
				return usagef(`required flag "group" not set; give --group, or --team for each group of a team`)
			}
			if at.text != "" {
				return s.explainAt(cmd, at.text, file.text)
			}
			if typed(cmd, "recording") || typed(cmd, "data-dir") {
				return usagef("a recording is read only with --at; say which time to explain")
			}
			if s.watchFor < 0 {
				return usagef("--watch-for: it cannot be negative; write a duration such as 20s, or 0 for one poll")
			}
			return s.read(cmd, func(console cli.Console, reader cli.Reader) error {
				return console.Explain(cmd.Context(), reader, resets)
			})
		},
	}
	cmd.Flags().BoolVar(&resets, "resets", false, "also show what a restart or an offset reset would do")
	s.addGroupFlag(cmd, "`name` of the group to explain")
	s.addTopicFlag(cmd)
	s.addTeamFlag(cmd, "only the groups that the team of this `name` owns")
	s.addURLFlag(cmd)
	cmd.Flags().DurationVar(&s.watchFor, "watch-for", 20*time.Second, "how long to watch a late group or an unsure tail when there is no daemon; 0 for one poll")
	cmd.Flags().Var(&at, "at", "explain this `time` from the recording: 03:10 or a date and time in UTC, or how long ago")
	cmd.Flags().Var(&file, "recording", "with --at, read this `file` and not the daemon's recording")
	addDataDirFlag(cmd)
	return cmd
}

// explainAt takes an empty file for the daemon's own recording.
func (s *selection) explainAt(cmd *cobra.Command, when, file string) error {
	for _, name := range []string{"url", "bootstrap-server", "resets", "watch-for"} {
		if typed(cmd, name) {
			return usagef("--at reads the recording on this machine and shows the past, so leave out --%s", name)
		}
	}
	at, err := view.ParseMoment(when, time.Now())
	if err != nil {
		return usagef("--at: %w", err)
	}
	recording, err := s.recording(cmd, file)
	if err != nil {
		return err
	}
	return cli.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr()).ExplainAt(cmd.Context(), recording, at, s.topics)
}
