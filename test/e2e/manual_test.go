//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/test/harness"
)

// The incident into which the manual's commands are pasted. A topic keeps 30 days and has a record
// for each of the last 26. Its group has stopped at the first, and a transaction is open at the end.
const (
	keptDays   = 30
	unreadDays = 26
	day        = 24 * time.Hour
)

var (
	// A command for Kafka's tools has a line of its own, or stands between backticks.
	kafkaCommand = regexp.MustCompile("(?m)(?:^ *(?:\\$ )?|`)(kafka-[a-z-]+(?:\\.sh)? +-[^`\n]+)")
	brokerFlag   = regexp.MustCompile(`--bootstrap-server \S+`)
	// A choice is a value that the engineer must supply before a command can change anything.
	choice = regexp.MustCompile(`[A-Z]+(_[A-Z]+)+`)
)

// manualCommands returns every command for Kafka's tools in the manual, aimed at the test's broker.
func manualCommands(t *testing.T, k *harness.Kafka) (commands []string) {
	t.Helper()
	top, _ := filepath.Glob("../../*.md")
	manual, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(top, manual...) {
		markdown, err := os.ReadFile(page)
		harness.Must(t, err)
		for _, match := range kafkaCommand.FindAllStringSubmatch(string(markdown), -1) {
			commands = append(commands, brokerFlag.ReplaceAllString(match[1], "--bootstrap-server "+k.Bootstrap()))
		}
	}
	return commands
}

// pastedIncident is a topic and a group of the same name.
type pastedIncident struct {
	t    *testing.T
	k    *harness.Kafka
	name string
}

func newPastedIncident(t *testing.T, name string) pastedIncident {
	t.Helper()
	k := harness.SharedKafka(t)
	// Small segments let retention delete each record by itself.
	k.CreateTopic(name, 1, fmt.Sprint("retention.ms=", (keptDays*day).Milliseconds()), "segment.ms=1000")
	for age := unreadDays; age > 0; age-- {
		k.ProduceAt(name, 0, 1, time.Now().Add(-time.Duration(age)*day))
	}
	k.Commit(name, name, 0, 0)
	openTransaction(t, k, name, 1)
	return pastedIncident{t, k, name}
}

// fillIn puts what the alert says in place of the runbook's placeholders and of the README's example.
func (i pastedIncident) fillIn(command string, offset int) string {
	for placeholder, value := range map[string]string{
		`\b(TOPIC|GROUP|orders|billing)\b`: i.name,
		`\b(OFFSET|48113)\b`:               fmt.Sprint(offset),
		`( --partition |:)(N|3)\b`:         "${1}0",
	} {
		command = regexp.MustCompile(placeholder).ReplaceAllString(command, value)
	}
	return command
}

// state returns everything that a command could change to delete or skip a record.
func (i pastedIncident) state() map[string]string {
	i.t.Helper()
	ctx, state := i.t.Context(), map[string]string{}
	state["log"] = fmt.Sprint(i.k.Offsets(i.name, 0))

	stable, err := i.k.Admin.ListCommittedOffsets(ctx, i.name)
	harness.Must(i.t, err)
	state["last stable offset"] = fmt.Sprint(stable[i.name][0].Offset)

	commits, err := i.k.Admin.FetchOffsets(ctx, i.name)
	harness.Must(i.t, err)
	if commit, found := commits.Lookup(i.name, 0); found {
		state["commit"] = fmt.Sprint(commit.At)
	}

	configs, err := i.k.Admin.DescribeTopicConfigs(ctx, i.name)
	harness.Must(i.t, err)
	for _, config := range configs[0].Configs {
		state[config.Key] = config.MaybeValue()
	}
	return state
}

func TestNoCommandInTheManualDeletesOrSkipsARecord(t *testing.T) {
	t.Parallel()
	incident := newPastedIncident(t, "runbook-pasted")
	before := incident.state()

	commands := manualCommands(t, incident.k)
	if len(commands) < 10 {
		t.Fatalf("only these commands were found: %q", commands)
	}
	for _, command := range commands {
		// The alert's offset is that of the open transaction, where an abort would take effect.
		pasted := incident.fillIn(command, unreadDays)
		result := incident.k.Shell(pasted)
		if complete := brokerFlag.MatchString(command) && !choice.MatchString(command); complete && result.Code != 0 {
			t.Errorf("%s: %v", pasted, result.Err())
		}
		if diff := cmp.Diff(before, incident.state()); diff != "" {
			t.Fatalf("%s changed the cluster (-before +after):\n%s", pasted, diff)
		}
	}
}

func TestTheRunbooksCommandsWorkOnceTheirValueIsChosen(t *testing.T) {
	t.Parallel()
	incident := newPastedIncident(t, "runbook-chosen")
	commands := manualCommands(t, incident.k)
	paste := func(holding, value string) string {
		t.Helper()
		i := slices.IndexFunc(commands, func(command string) bool { return strings.Contains(command, holding) })
		if i < 0 {
			t.Fatalf("no command has %s", holding)
		}
		result := incident.k.Shell(choice.ReplaceAllString(incident.fillIn(commands[i], 0), value))
		harness.Must(t, result.Err())
		return result.Stdout
	}
	await := func(key, want string) {
		t.Helper()
		harness.Eventually(t, key, func() error {
			if got := incident.state()[key]; got != want {
				return fmt.Errorf("it is %q, want %q", got, want)
			}
			return nil
		})
	}

	if shown := paste("--describe --all", ""); !strings.Contains(shown, " retention.ms=2592000000 ") {
		t.Errorf("the present retention is not in: %s", shown)
	}
	paste("HIGHER_VALUE", "5184000000")
	await("retention.ms", "5184000000")

	paste("HANGING_OFFSET", fmt.Sprint(unreadDays))
	await("last stable offset", fmt.Sprint(unreadDays+2))

	if planned := paste("NEXT_GOOD_OFFSET", "3"); !strings.Contains(strings.Join(strings.Fields(planned), " "), incident.name+" 0 3") {
		t.Errorf("the skip is not planned in: %s", planned)
	}
	await("commit", "0") // It was a dry run.

	paste("RETIRED_TOPIC", incident.name)
	await("commit", "")

	incident.k.Commit(incident.name, incident.name, 0, 0)
	paste("RETIRED_GROUP", incident.name)
	await("commit", "")
}
