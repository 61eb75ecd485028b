package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"lagwatch/alert/route"
	"lagwatch/internal/text"
)

func newSilenceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "silence",
		Short: "Add, list and expire silences on a running daemon",
		Long: `A silence keeps matching alerts from being sent for a while. Adding or expiring
one needs the daemon's admin token. Given --config, the daemon's address and
token are read from that file.`,
		Example: `  lagwatch silence add --group payments --duration 2h --comment "planned migration"
  lagwatch silence add 'consumergroup=~batch-.*' severity!=critical --duration 1d
  lagwatch silence list
  lagwatch silence expire k3x7q2mzpa`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("silence needs one of add, list and expire") },
	}
	addDaemonFlags(cmd.PersistentFlags())
	cmd.AddCommand(newSilenceAddCommand(), newSilenceListCommand(), newSilenceExpireCommand())
	return cmd
}

func newSilenceAddCommand() *cobra.Command {
	var duration, start, author, comment string
	cmd := &cobra.Command{
		Use:   "add [MATCHER]...",
		Short: "Silence the alerts that every matcher accepts, and print the silence's id",
		Long: `A matcher is a label, one of = != =~ !~ and a value. The labels are alertname,
severity, kafka_cluster, consumergroup, topic, team, shard, receiver, team_file
and those of your rules. Patterns must match the whole value, and letter case
counts. One argument may hold several matchers, parted by commas. --alert,
--cluster, --group and --topic are short for a matcher with =.

A silence is added even if it matches no alert. The number that it matches now
goes to stderr.`,
		Example: `  lagwatch silence add --group payments --duration 2h --comment "planned migration"
  lagwatch silence add alertname=ConsumerStopped 'consumergroup=~batch-.*' --duration 1d`,
		RunE: func(cmd *cobra.Command, args []string) error {
			matchers, err := silenceMatchers(cmd, args)
			if err != nil {
				return err
			}
			span, err := model.ParseDuration(duration)
			if err != nil || span == 0 {
				return usagef("--duration: %q is not a length of time; write one such as 90m or 2d", duration)
			}
			silence := route.Silence{Matchers: matchers, CreatedBy: author, Comment: comment}
			if start != "" {
				if silence.StartsAt, err = time.Parse(time.RFC3339, start); err != nil {
					return usagef("--start: %q is not a time; write one such as 2030-01-31T22:00:00Z", start)
				}
			}
			silence.EndsAt = cmp.Or(silence.StartsAt, time.Now()).Add(time.Duration(span))
			if err := callDaemon(cmd, http.MethodPost, silencesPath, &silence, &silence); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text.Line(silence.ID))
			if silence.Matches != nil { // on stderr, so that a script gets only the id
				fmt.Fprintln(cmd.ErrOrStderr(), matchesNote(silence.ID, *silence.Matches))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.Var(new(singleValue), "alert", "silence only the rule of this `name`")
	flags.Var(new(singleValue), "group", "silence only the consumer group of this `name`")
	flags.Var(new(singleValue), "topic", "silence only the topic of this `name`")
	flags.StringVarP(&duration, "duration", "d", "1h", "`time` that it lasts, such as 90m or 2d")
	flags.StringVar(&start, "start", "", "`time` at which it starts, in RFC 3339 (default now)")
	flags.StringVar(&author, "author", os.Getenv("USER"), "`name` of who asks for it")
	flags.StringVarP(&comment, "comment", "c", "", "`text` that says why")
	return cmd
}

// matchesNote says what a new silence does now. A mistyped name is accepted, so this is the only sign of one.
func matchesNote(id string, matches int) string {
	if matches > 0 {
		return "The silence matches " + text.Plural(matches, "alert") + " now."
	}
	return "Warning: the silence was added, but it matches no alert now.\n" +
		"If it should, check the spelling and letter case of its labels and values. To remove it: lagwatch silence expire " + text.Line(id)
}

func silenceMatchers(cmd *cobra.Command, args []string) ([]route.Matcher, error) {
	var matchers []route.Matcher
	for _, short := range [][2]string{{"alert", "alertname"}, {"cluster", "kafka_cluster"}, {"group", "consumergroup"}, {"topic", "topic"}} {
		if flag := cmd.Flag(short[0]); flag.Changed {
			matchers = append(matchers, route.Matcher{Name: short[1], Op: "=", Value: flag.Value.String()})
		}
	}
	for _, arg := range args {
		parsed, err := route.ParseMatchers(arg)
		if err != nil {
			return nil, usageError{err}
		}
		matchers = append(matchers, parsed...)
	}
	if len(matchers) == 0 {
		return nil, usagef("say what to silence, as with --group payments or alertname=ConsumerStopped")
	}
	return matchers, nil
}

func newSilenceListCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the silences that are active or still to start",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output = strings.ToLower(output); output != "table" && output != "json" {
				return usagef("--output: %q is not a format; write table or json", output)
			}
			silences := []route.Silence{}
			if err := callDaemon(cmd, http.MethodGet, silencesPath, nil, &silences); err != nil {
				return err
			}
			if output == "table" {
				return printSilences(cmd, silences)
			}
			encoded, err := json.Marshal(silences)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), text.JSON(string(encoded)))
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "table", "`format`: table or json")
	return cmd
}

func printSilences(cmd *cobra.Command, silences []route.Silence) error {
	if len(silences) == 0 {
		_, err := fmt.Fprintln(cmd.ErrOrStderr(), "There are no silences.")
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTARTS\tENDS\tMATCHERS\tAUTHOR\tCOMMENT")
	for _, s := range silences {
		matchers := make([]string, len(s.Matchers))
		for i, matcher := range s.Matchers {
			matchers[i] = matcher.String()
		}
		cells := []string{s.ID, s.StartsAt.Format(time.RFC3339), s.EndsAt.Format(time.RFC3339), strings.Join(matchers, " "), s.CreatedBy, s.Comment}
		for i, cell := range cells {
			cells[i] = cmp.Or(text.Line(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func newSilenceExpireCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "expire ID...",
		Short: "End silences now",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			for _, id := range ids {
				if err := callDaemon(cmd, http.MethodDelete, silencesPath+"/"+url.PathEscape(id), nil, new(route.Silence)); err != nil {
					return fmt.Errorf("%s: %w", id, err)
				}
				fmt.Fprintln(cmd.OutOrStdout(), "Expired", text.Line(id))
			}
			return nil
		},
	}
}
