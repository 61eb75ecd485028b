package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"lagwatch/app/cli"
	"lagwatch/app/config"
	"lagwatch/internal/text"
)

// A selection has the flags that the commands which read groups share: the names asked for, and where to ask.
type selection struct {
	groups, topics  []string
	pollInterval    time.Duration // 0 for the configuration's
	refreshInterval time.Duration // likewise
	watchFor        time.Duration
	askConnect      bool
	url, team       singleValue
}

// Names are arrays, not lists, since a group's name may hold a comma.
func (s *selection) addGroupFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArrayVar(&s.groups, "group", nil, usage)
	_ = cmd.RegisterFlagCompletionFunc("group", s.complete("groups", cli.Query.GroupNames)) // the flag exists
}

func (s *selection) addTopicFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&s.topics, "topic", nil, "only the topic of this `name`; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("topic", s.complete("topics", cli.Query.TopicNames)) // the flag exists
}

func (s *selection) addTeamFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().Var(&s.team, "team", usage+"; - for what nobody owns")
}

func (s *selection) addURLFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&s.url, "url", "ask the daemon at this `URL`, and not Kafka; with user:password@ if it has basic auth")
}

// noNames is cobra.NoArgs for a command whose names go in a flag.
func noNames(flag string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("a name needs a flag: write %s", text.Command(flag, args[0]))
		}
		return nil
	}
}

func (s *selection) query(cmd *cobra.Command) (cli.Query, error) {
	cfg, log, err := loadConfig(cmd, config.Clusters)
	if err != nil {
		return cli.Query{}, err
	}
	if log.GetLevel() > zerolog.DebugLevel {
		log = zerolog.Nop() // the output names every problem, and once is enough
	}
	cfg.Collector.PollInterval = cmp.Or(s.pollInterval, cfg.Collector.PollInterval)
	cfg.Collector.RefreshInterval = cmp.Or(s.refreshInterval, cfg.Collector.RefreshInterval)
	return cli.Query{Clusters: cfg.Clusters, Options: cfg.Collector, Teams: cfg.Owners(), Team: s.team.text, Groups: s.groups, Topics: s.topics, WatchFor: s.watchFor, AskConnect: s.askConnect, Log: log}, nil
}

// daemon returns the daemon to ask, or nil to ask Kafka. A flag that says where Kafka is beats LAGWATCH_URL.
func (s *selection) daemon(cmd *cobra.Command) (*cli.Daemon, error) {
	switch {
	case typed(cmd, "url") && typed(cmd, "bootstrap-server"):
		return nil, usagef("give --url to ask a daemon, or --bootstrap-server to ask Kafka, but not both")
	case s.url.text == "", !typed(cmd, "url") && (typed(cmd, "bootstrap-server") || typed(cmd, "command-config") || typed(cmd, "config")):
		return nil, nil
	}
	client, err := newDaemonClient(s.url.text)
	return &cli.Daemon{Get: client.get, Cluster: cmd.Flag("cluster").Value.String(), Team: s.team.text, Groups: s.groups, Topics: s.topics}, err
}

// read is ask for a command that shows verdicts, which Kafka Connect has a part in.
func (s *selection) read(cmd *cobra.Command, use func(cli.Console, cli.Reader) error) error {
	s.askConnect = true
	return s.ask(cmd, use)
}

// ask gives a command the daemon or the clusters.
func (s *selection) ask(cmd *cobra.Command, use func(cli.Console, cli.Reader) error) error {
	daemon, err := s.daemon(cmd)
	switch {
	case err != nil:
		return err
	case daemon != nil:
		return use(cli.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr()), daemon)
	}
	return s.run(cmd, func(console cli.Console, source *cli.Source) error { return use(console, source) })
}

// run opens the clusters for the time of one command.
func (s *selection) run(cmd *cobra.Command, use func(cli.Console, *cli.Source) error) error {
	query, err := s.query(cmd)
	if err != nil {
		return err
	}
	source, err := query.Open()
	if err != nil {
		return usageError{err}
	}
	defer source.Close()
	return use(cli.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr()), source)
}

// complete offers names from the daemon or the cluster. It leaves out those that would need
// quotes, since a shell's completion script may expand what it is given.
func (s *selection) complete(kind string, list func(cli.Query, context.Context) []string) cobra.CompletionFunc {
	const timeout = 3 * time.Second // somebody is waiting at a prompt
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		_ = applyEnvironment(cmd.Flags()) // completion has nowhere to report a fault
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		var names []string
		if daemon, err := s.daemon(cmd); err == nil && daemon != nil {
			names = daemon.Names(ctx, kind)
		} else if query, err := s.query(cmd); err == nil {
			names = list(query, ctx)
		}
		return slices.DeleteFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, prefix) || text.Shell(name) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}
