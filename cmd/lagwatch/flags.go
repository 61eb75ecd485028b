package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lagwatch/app/cli"
	"lagwatch/app/config"
)

// Annotations of a flag.
const (
	keyAnnotation      = "lagwatch-key"      // the configuration key that it overrides
	variableAnnotation = "lagwatch-variable" // the environment variable that set it
)

// addSharedFlags adds the flags that every command takes.
func addSharedFlags(flags *pflag.FlagSet) {
	flags.Var(new(singleValue), "config", "configuration `file` (YAML)")
	flags.StringSlice("bootstrap-server", nil, "brokers to connect to, as `host:port,...`")
	flags.Var(new(singleValue), "command-config", "client.properties `file`, as Kafka's own tools take")
	flags.Var(new(singleValue), "cluster", "`name` of the one cluster to use from the configuration file")
	addKeyFlag(flags, "log.level", "log.level", "", "least `level` to log: debug, info, warn or error")
	addKeyFlag(flags, "log.format", "log.format", "auto", "log `format`: text, json, or auto for text on a terminal")
}

// addKeyFlag adds a flag that overrides a key of the configuration. Its default is only for the help.
func addKeyFlag(flags *pflag.FlagSet, name, key, shownDefault, usage string) {
	flags.String(name, shownDefault, usage)
	flags.Lookup(name).Annotations = map[string][]string{keyAnnotation: {key}}
}

func addOutputFlag(cmd *cobra.Command, format *cli.Format) {
	cmd.Flags().VarP(format, "output", "o", "output format")
	formats := []cobra.Completion{string(cli.Table), string(cli.JSON), string(cli.CSV)}
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// addReceiverFlags adds the flags that make receivers.
func addReceiverFlags(flags *pflag.FlagSet) {
	flags.Var(new(singleValue), "slack-url", "send alerts to this Slack incoming webhook `URL`")
	flags.Var(new(singleValue), "webhook-url", "send alerts to this `URL`, in Alertmanager's webhook format")
}

// applyEnvironment gives each flag that was not passed the value of its environment variable.
func applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "LAGWATCH_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(flag.Name))
		value := strings.TrimSpace(os.Getenv(variable))
		// Deployments often set LAGWATCH_VERSION for ends of their own.
		if flag.Changed || value == "" || flag.Name == "help" || flag.Name == "version" {
			return
		}
		if failed := flags.Set(flag.Name, value); failed != nil {
			err = fmt.Errorf("%s: %w", variable, failed)
		}
		_ = flags.SetAnnotation(flag.Name, variableAnnotation, []string{variable}) // the flag exists
	})
	return err
}

// typed reports whether a flag is on the command line, and not only in the environment.
func typed(cmd *cobra.Command, name string) bool {
	flag := cmd.Flag(name)
	return flag != nil && flag.Changed && flag.Annotations[variableAnnotation] == nil
}

// refuseEmptyFlags catches --slack-url "$UNSET", which would run with nobody to tell.
func refuseEmptyFlags(flags *pflag.FlagSet) error {
	for _, name := range []string{"config", "command-config", "slack-url", "webhook-url", "web.config.file", "web.admin-token-file", "data-dir", "url", "admin-token-file", "team", "export", "recording", "at"} {
		if flag := flags.Lookup(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// singleValue is a string flag that a user could expect to add up when repeated.
type singleValue struct {
	text  string
	given int
}

func (v *singleValue) String() string { return v.text }
func (*singleValue) Type() string     { return "string" }

func (v *singleValue) Set(text string) error {
	v.text = text
	v.given++
	return nil
}

// refuseRepeatedFlags catches a second file, receiver or name, which would silently replace the first.
func refuseRepeatedFlags(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if value, single := flag.Value.(*singleValue); single && value.given > 1 {
			err = fmt.Errorf("--%s is given %d times, and only the last would count; give it once", flag.Name, value.given)
		}
	})
	return err
}

// sources gathers what the flags and their variables say of the configuration.
func sources(cmd *cobra.Command) config.Sources {
	given := map[string]config.Value{}
	keys := map[string]config.Value{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		value := config.Value{Text: flag.Value.String(), Origin: "--" + flag.Name}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			value.Text = strings.Join(list.GetSlice(), ",")
		}
		if variable := flag.Annotations[variableAnnotation]; variable != nil {
			value.Origin = variable[0]
		}
		if key := flag.Annotations[keyAnnotation]; key != nil {
			keys[key[0]] = value
		}
		given[flag.Name] = value
	})
	return config.Sources{
		File:           given["config"].Text,
		Keys:           keys,
		Cluster:        given["cluster"].Text,
		Brokers:        given["bootstrap-server"],
		PropertiesFile: given["command-config"],
		SlackURL:       given["slack-url"],
		WebhookURL:     given["webhook-url"],
		Offline:        given["offline"].Text == "true" || given["route"].Origin != "",
	}
}

// loadConfig is how a command that runs once gets its configuration and its
// logger, which by default shows only warnings and errors.
func loadConfig(cmd *cobra.Command, parts config.Parts) (*config.Config, zerolog.Logger, error) {
	defaults := config.Default()
	defaults.Log.Level = config.LogLevel(zerolog.WarnLevel)
	loaded, err := config.Load(defaults, sources(cmd), parts)
	if err != nil {
		return nil, zerolog.Nop(), err
	}
	return loaded, loaded.Log.Logger(cmd.ErrOrStderr()), nil
}

// needCommand runs when no command is named. After a connection flag, the help and
// exit code 0 would pass for success, as in a container whose arguments lack "run".
func needCommand(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"config", "bootstrap-server", "command-config"} {
		if typed(cmd, name) {
			return usagef(`--%s needs a command, such as "lagwatch run" or "lagwatch describe"`, name)
		}
	}
	return cmd.Help()
}
