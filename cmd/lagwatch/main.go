// Command lagwatch watches Kafka consumer groups: how far behind they are,
// whether they will lose data, and who needs to know.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"lagwatch/app/config"
	"lagwatch/internal/text"
)

const (
	exitFailure = 1
	exitUsage   = 2 // bad usage or configuration
)

// errReported ends a command with exitFailure when its output has already said why.
var errReported = errors.New("the failure was reported")

// usageError ends a command with exitUsage.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal kills at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lagwatch",
		Short: "Watch Kafka consumer lag, and warn before data is lost",
		Long: `lagwatch watches Kafka consumer groups: how far behind they are, in records and
in seconds, whether they will lose data, and who needs to know.

Every flag can also be set in the environment: --bootstrap-server is
LAGWATCH_BOOTSTRAP_SERVER. Flags beat the environment, which beats the file.`,
		Example: `  lagwatch demo
  lagwatch run --bootstrap-server localhost:9092
  lagwatch describe --bootstrap-server localhost:9092 --group payments`,
		Version:       buildVersion(),
		RunE:          needCommand,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addSharedFlags(root.PersistentFlags())
	root.AddCommand(
		newRunCommand(),
		newDemoCommand(),
		newDescribeCommand(),
		newExplainCommand(),
		newTopicsCommand(),
		newAuditCommand(),
		newReplayCommand(),
		newWaitCommand(),
		newHealthCommand(),
		newCheckCommand(),
		newAlertsCommand(),
		newIncidentsCommand(),
		newReportCommand(),
		newSilenceCommand(),
		newVersionCommand(),
	)
	return root
}

// execute runs a command line and returns the exit code.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false // until then, an error is cobra refusing the command line
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Name() == cobra.ShellCompRequestCmd {
			return nil // completion applies the environment to the command that it completes
		}
		err := errors.Join(applyEnvironment(cmd.Flags()), refuseEmptyFlags(cmd.Flags()), refuseRepeatedFlags(cmd.Flags()),
			cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailure
	case !started:
		oneLine := strings.Join(strings.Fields(err.Error()), " ")
		// cobra quotes a stray argument, and a receiver's URL is a secret.
		oneLine = regexp.MustCompile(`://[^ "]+`).ReplaceAllString(oneLine, "://...")
		fmt.Fprintf(stderr, "lagwatch: %s (see \"%s --help\")\n", text.Line(oneLine), cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(stderr, "lagwatch:", text.Line(err.Error()))
	if errors.As(err, new(usageError)) || errors.As(err, new(*config.Error)) {
		return exitUsage
	}
	return exitFailure
}
