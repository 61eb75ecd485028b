//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// A cliLog is one partition and a group's commit on it, or -1 for none.
type cliLog struct{ start, commit, end int64 }

// cliCounts is a row of explain's predictions.
type cliCounts struct{ reads, again, skipped, lost int64 }

// cliArrange commits as a member, since explain predicts nothing for a group that has never had one.
func cliArrange(t *testing.T, k *harness.Kafka, group, topic string, logs []cliLog) {
	t.Helper()
	k.CreateTopic(topic, int32(len(logs)))
	for i, log := range logs {
		k.Produce(topic, int32(i), int(log.end))
		k.DeleteRecords(topic, int32(i), log.start)
	}
	if !slices.ContainsFunc(logs, func(log cliLog) bool { return log.commit >= 0 }) {
		return
	}
	member := k.Join(group, topic)
	defer member.Leave()
	for i, log := range logs {
		if log.commit >= 0 {
			harness.Must(t, member.Commit(t.Context(), topic, int32(i), log.commit))
		}
	}
}

// cliObserve counts offset by offset what came of a read. Records under a commit
// beyond the end count both as read before and as unread, as explain's upper bounds do.
func cliObserve(logs []cliLog, wasRead func(partition int, offset int64) bool) (counts cliCounts) {
	for partition, log := range logs {
		for offset := range log.end {
			switch read := wasRead(partition, offset); {
			case read && offset < log.commit:
				counts.again++
				fallthrough
			case read:
				counts.reads++
			case offset >= log.start && (offset >= log.commit || log.commit > log.end):
				counts.skipped++
			case log.commit >= 0 && offset >= log.commit:
				counts.lost++
			}
		}
	}
	return counts
}

func cliExplain(t *testing.T, k *harness.Kafka, group string) string {
	t.Helper()
	result := harness.RunLagwatch(t, "explain", "--resets", "--bootstrap-server", k.Bootstrap(), "--group", group, "--watch-for", "0")
	harness.Must(t, result.Err())
	return result.Stdout
}

// cliPredicted reads a row, or else the sentence that explain has when every commit is valid.
func cliPredicted(t *testing.T, explanation, row string) (c cliCounts) {
	t.Helper()
	if match := regexp.MustCompile(`(?m)^ +` + row + `((?: +\d+){4})$`).FindStringSubmatch(explanation); match != nil {
		_, err := fmt.Sscan(match[1], &c.reads, &c.again, &c.skipped, &c.lost)
		harness.Must(t, err)
		return c
	}
	_, rest, _ := strings.Cut(strings.Join(strings.Fields(explanation), " "), "resumes at the commits and has ")
	if _, err := fmt.Sscan(rest, &c.reads); err != nil {
		t.Fatalf("no prediction for %s in:\n%s", row, explanation)
	}
	return c
}

func TestExplainPredictsWhatKafkasConsumerDoes(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	cases := map[string][]cliLog{
		"explain-valid":       {{10, 10, 50}, {0, 20, 30}, {5, 25, 25}},
		"explain-overtaken":   {{100, 40, 500}, {0, 20, 30}},
		"explain-all-expired": {{50, 4, 50}},
		"explain-uncommitted": {{10, 4, 50}, {7, -1, 30}, {0, 5, 9}},
		"explain-beyond":      {{3, 1000, 10}, {0, 20, 30}},
	}
	args, explanations := []string{"testdata/NextStart.java", k.Bootstrap()}, map[string]string{}
	for name, logs := range cases {
		cliArrange(t, k, name, name, logs)
		args, explanations[name] = append(args, name), cliExplain(t, k, name)
	}
	const withEpoch = "explain-beyond-with-epoch"
	cliArrange(t, k, withEpoch, withEpoch, []cliLog{{0, 0, 10}})
	var commit kadm.Offsets
	commit.AddOffset(withEpoch, 0, 1000, 0)
	harness.Must(t, k.Admin.CommitAllOffsets(t.Context(), withEpoch, commit))

	java, args := k.Version.Java(t, append(args, withEpoch)...)
	result := harness.Run(t, java, args...)
	harness.Must(t, result.Err())
	printed := strings.Split(result.Stdout, "\n")

	for name, logs := range cases {
		for _, setting := range []string{"earliest", "latest", "none"} {
			prefix := name + " " + setting + " "
			if failure := regexp.MustCompile(prefix + `(\w+Exception)`).FindStringSubmatch(result.Stdout); failure != nil {
				if !strings.Contains(explanations[name], setting+": the consumer fails ("+failure[1]) {
					t.Errorf("%sthrew %s, but explain said:\n%s", prefix, failure[1], explanations[name])
				}
				continue
			}
			got := cliObserve(logs, func(partition int, offset int64) bool {
				return slices.Contains(printed, fmt.Sprint(prefix, partition, offset))
			})
			if want := cliPredicted(t, explanations[name], setting); got != want {
				t.Errorf("%sdid %+v, but explain predicted %+v", prefix, got, want)
			}
		}
	}
	// The one case in which a consumer departs from the table, and explain says so.
	if strings.Contains(result.Stdout, withEpoch+" earliest") || !strings.Contains(cliExplain(t, k, withEpoch), "leader epoch") {
		t.Errorf("a commit with an epoch should start at the end, and explain should warn of it:\n%s", result.Stdout)
	}
}

// cliRunPrinted pastes the reset to earliest into bash, with Kafka's tools on the PATH and with flag for its target.
// That is the only reset that explain may print, since any other skips records.
func cliRunPrinted(t *testing.T, k *harness.Kafka, explanation, flag string) harness.Result {
	t.Helper()
	command := regexp.MustCompile(`(?m)^ +kafka-.*topic [^ :]+ --reset-offsets --to-earliest --dry-run$`).FindString(explanation)
	if command == "" {
		t.Fatalf("no reset to earliest in:\n%s", explanation)
	}
	if strings.Count(explanation, "--reset-offsets") != strings.Count(explanation, "--reset-offsets --to-earliest --dry-run") {
		t.Errorf("a command can skip records in:\n%s", explanation)
	}
	return k.For(t).Shell(strings.Replace(command, "--to-earliest", flag, 1))
}

func TestExplainPredictsKafkasDryRun(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	const group, topic = "-it's a $(echo group); \"*\"\n\x1b[2J", "explain-reset"
	logs := []cliLog{{100, 40, 500}, {5, 20, 30}, {7, -1, 12}, {0, 99, 10}}
	cliArrange(t, k, group, topic, logs)
	explanation := cliExplain(t, k, group)

	for _, flag := range []string{"--to-earliest", "--to-latest"} {
		result := cliRunPrinted(t, k, explanation, flag)
		rows := regexp.MustCompile(regexp.QuoteMeta(group)+` +`+topic+` +(\d+ +\d+)`).FindAllStringSubmatch(result.Stdout, -1)
		if len(rows) != len(logs) {
			t.Fatalf("Kafka's tool did not plan %d partitions for that very group: %+v", len(logs), result)
		}
		planned := map[int]int64{}
		for _, row := range rows {
			var partition int
			var offset int64
			_, err := fmt.Sscan(row[1], &partition, &offset)
			harness.Must(t, err)
			planned[partition] = offset
		}
		got := cliObserve(logs, func(partition int, offset int64) bool { return offset >= planned[partition] })
		if want := cliPredicted(t, explanation, flag); got != want {
			t.Errorf("%s plans %v, which is %+v, but explain predicted %+v", flag, planned, got, want)
		}
	}
	if strings.Contains(explanation, "Stop the group") {
		t.Errorf("a group with no members need not stop:\n%s", explanation)
	}
}

func TestExplainSaysToStopAGroupThatKafkaWillNotReset(t *testing.T) {
	t.Parallel()
	k := harness.SharedKafka(t)
	const name = "explain-running"
	cliArrange(t, k, name, name, []cliLog{{0, 5, 10}})
	k.Join(name, name)
	explanation := cliExplain(t, k, name)
	result := cliRunPrinted(t, k, explanation, "--to-earliest")
	if !strings.Contains(result.Stdout+result.Stderr, "can only be reset if the group") {
		t.Errorf("Kafka's tool should refuse: %+v", result)
	}
	if !strings.Contains(explanation, "Stop the group first: it has 1 member,") {
		t.Errorf("explain should say to stop the group:\n%s", explanation)
	}
}

func TestExplainPrintsTheResetOfAShareOrStreamsGroup(t *testing.T) {
	t.Parallel()
	// Each makes a group of the topic's name consume, and returns what stops it.
	for name, start := range map[string]func(*testing.T, *harness.Kafka, string) (stop func()){
		"explain-share": func(t *testing.T, k *harness.Kafka, name string) func() {
			member := k.Client(kgo.ShareGroup(name), kgo.ConsumeTopics(name))
			member.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { r.Ack(kgo.AckAccept) })
			harness.Must(t, member.FlushAcks(t.Context()))
			return member.Close
		},
		"explain-streams": func(t *testing.T, k *harness.Kafka, name string) func() {
			app := k.StartJava("testdata/CopyStream.java", k.Bootstrap(), name, t.TempDir())
			return func() { app.Stop() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := harness.SharedKafka(t)
			cliArrange(t, k, name, name, []cliLog{{7, -1, 10}})
			stopTraffic := k.Traffic(name, 1, 100*time.Millisecond)
			stop := start(t, k, name)
			await := func(phrase string) (explanation string) {
				harness.Eventually(t, phrase, func() error {
					result := harness.RunLagwatch(t, "explain", "--resets", "--bootstrap-server", k.Bootstrap(), "--group", name, "--topic", name, "--watch-for", "0")
					if explanation = result.Stdout; !regexp.MustCompile(phrase).MatchString(explanation) {
						return fmt.Errorf("%+v", result)
					}
					return nil
				})
				return explanation
			}
			await(`RETENTION-USED\n +\d+`) // a lag, so a commit
			stopTraffic()
			stop()
			result := cliRunPrinted(t, k, await("with no members"), "--to-earliest")
			if !regexp.MustCompile(name + ` +` + name + ` +0 +7\b`).MatchString(result.Stdout) {
				t.Errorf("Kafka's tool should plan the log's start: %+v", result)
			}
		})
	}
}
