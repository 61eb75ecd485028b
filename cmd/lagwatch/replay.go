package main

import (
	"time"

	"github.com/spf13/cobra"

	"lagwatch/app/cli"
	"lagwatch/app/config"
	"lagwatch/app/replay"
	"lagwatch/app/view"
)

func newReplayCommand() *cobra.Command {
	var (
		s             selection
		format        = cli.Table
		since, export singleValue
	)
	cmd := &cobra.Command{
		Use:   "replay [FILE]",
		Short: "List the messages that a configuration would have sent, from a recording",
		Long: `Run lagwatch's own judge, rules and routing on what a daemon has recorded, and
list the messages that --config would have sent. A daemon records once its
configuration has recording.max_size.

It reads FILE, or else the recording in the data folder. It works while the
daemon runs, needs no secret, and contacts nothing. It starts with nothing
learned at the oldest poll, and knows of no silence.

With --export it writes a part of the recording to a new file instead, to
attach to a bug report.`,
		Example: `  lagwatch replay --config lagwatch.yaml --since 24h
  lagwatch replay --config tuned.yaml --data-dir /var/lib/lagwatch --team payments
  lagwatch replay --group billing --export billing.rec
  lagwatch replay billing.rec --output json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var from time.Time
			var err error
			if since.text != "" {
				if from, err = view.ParseMoment(since.text, time.Now()); err != nil {
					return usagef("--since: %w", err)
				}
			}
			file := ""
			if len(args) > 0 {
				file = args[0]
			}
			recording, err := s.recording(cmd, file)
			if err != nil {
				return err
			}
			console := cli.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr())
			if export.text != "" {
				return console.Export(cmd.Context(), recording, from, export.text)
			}
			return console.Replay(cmd.Context(), recording, from, format)
		},
	}
	cmd.Flags().StringArrayVar(&s.groups, "group", nil, "only the group of this `name`; may be repeated")
	s.addTeamFlag(cmd, "only the groups and topics that the team of this `name` owns")
	addDataDirFlag(cmd)
	addOutputFlag(cmd, &format)
	cmd.Flags().Var(&since, "since", "leave out what came before: how long ago, or a `time` in UTC")
	cmd.Flags().Var(&export, "export", "write the selected part of the recording to this new `file`")
	return cmd
}

func addDataDirFlag(cmd *cobra.Command) {
	addKeyFlag(cmd.Flags(), "data-dir", "data_dir", "", "`folder` of the daemon's state and recording (default: as for run)")
}

// recording loads the whole configuration without its secrets. File is empty for the daemon's own recording.
func (s *selection) recording(cmd *cobra.Command, file string) (cli.Recording, error) {
	if file != "" && typed(cmd, "data-dir") {
		return cli.Recording{}, usagef("give a file or --data-dir, but not both")
	}
	offline := sources(cmd)
	offline.Offline = true
	cfg, err := config.Load(config.Default(), offline, config.All)
	if err != nil {
		return cli.Recording{}, err
	}
	recording := cli.Recording{Config: cfg, File: file, Selection: replay.Selection{Cluster: offline.Cluster, Team: s.team.text, Groups: s.groups}}
	if err := recording.Check(); err != nil {
		return recording, usageError{err}
	}
	return recording, nil
}
