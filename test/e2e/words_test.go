//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lagwatch/test/harness"
)

// These tests hold what a message says against what was done to the group.

func newFault(t *testing.T, name string, partitions int32, configs ...string) *fault {
	t.Helper()
	return &fault{scene: newScene(t, name, partitions, configs...), partitions: partitions}
}

// awaitFirstAbout returns the first warning or critical whose label has that value.
func (s *scene) awaitFirstAbout(label, value string) (found harness.Alert) {
	s.t.Helper()
	s.Await("a message about "+value, func() error {
		for _, found = range s.heard("firing") {
			if found.Labels[label] == value {
				return nil
			}
		}
		return fmt.Errorf("received only %q", s.hook.Alerts())
	})
	return found
}

// checkRate fails the test unless the rate after some words is within a quarter of the truth.
// A few seconds of commits cannot give it more exactly.
func (s *scene) checkRate(said, after string, want float64) {
	s.t.Helper()
	match := regexp.MustCompile(after + ` ([\d.]+)/s`).FindStringSubmatch(said)
	if match == nil {
		s.t.Fatalf("no rate follows %q in: %s", after, said)
	}
	got, err := strconv.ParseFloat(match[1], 64)
	harness.Must(s.t, err)
	if math.Abs(got-want) > want/4 {
		s.t.Errorf("the rate after %q should be about %v in: %s", after, want, said)
	}
}

// checkMembersNeededHolds fails the test if an autoscaler would change the number of members within an allowance.
func (s *scene) checkMembersNeededHolds(members float64) {
	s.t.Helper()
	for range allowancePolls {
		s.checkGroup(s.name, func(g groupMetrics) []error { return []error{g.is(members, "members_needed")} })
		s.AwaitPolls(1)
	}
}

func TestWordsWhenThreeMembersOfFourLeave(t *testing.T) {
	const memberSpeed = 2 * usualInput
	f := newFault(t, "words-fewer", 4)
	f.hire(4, memberSpeed, anyRecord)
	f.beginHealthy()
	left := time.Now()
	for _, w := range f.workers[1:] {
		w.Leave()
	}
	f.setSpeed(memberSpeed / 4) // The last member is as fast as before, and divides its time among four partitions.

	told := f.expect("fewer_members", "Find out why the members left", "the group needs 4 members to catch up")
	said := messageText(told)
	f.checkRate(said, "Reading fell from a usual", 4*usualInput)
	f.checkRate(said, "/s to", memberSpeed)
	f.checkRate(said, "Input is steady at", 4*usualInput)
	match := regexp.MustCompile(`(\d\d:\d\d) UTC the group went from 4 members to 1\.`).FindStringSubmatch(said)
	minutes := []string{left.UTC().Format("15:04"), left.Add(leeway).UTC().Format("15:04")}
	if match == nil || !slices.Contains(minutes, match[1]) {
		t.Errorf("the members left at %s, and the message says: %s", left.UTC(), said)
	}
}

func TestWordsWhenASlowDatabaseLeavesNoNumberOfMembersEnough(t *testing.T) {
	const slowSpeed = usualInput / 4
	f := newFault(t, "words-database", 6)
	f.hire(3, fullSpeed, anyRecord)
	f.beginHealthy()
	f.setSpeed(slowSpeed)

	advice := f.expect("consumer_slowdown", "no number of members would catch up").Annotations["advice"]
	f.checkRate(advice, "Each member now reads about", 2*slowSpeed) // Each has two partitions.
	f.checkRate(advice, "used to keep up with", 2*usualInput)
	f.checkOmits(advice, "the group needs")
	f.checkMembersNeededHolds(3)
}

// A quota looks like members that have slowed, until more of them read no more.
func TestWordsWhenAFetchQuotaCapsASharedClientID(t *testing.T) {
	const partitions, recordBytes = 6, 1000
	f := newFault(t, "words-quota", partitions)
	addTwoMembers := func() {
		for range 2 {
			// Small fetches spread the quota over the partitions.
			f.k.Consume(f.name, f.name, kgo.ClientID(f.name), kgo.FetchMaxBytes(3*recordBytes), kgo.FetchMaxPartitionBytes(recordBytes))
		}
	}
	addTwoMembers()
	for partition := range int32(partitions) {
		f.k.Feed(time.Second/usualInput, func() *kgo.Record {
			return &kgo.Record{Topic: f.name, Partition: partition, Value: make([]byte, recordBytes)}
		})
	}
	f.watchHealthy()
	f.AwaitPolls(2 * allowancePolls)
	f.checkQuiet()

	f.k.LimitFetches(f.name, partitions*usualInput*recordBytes/2)
	// Kafka shares a quota unevenly. But every member has slowed, so none of them is to blame.
	told := f.await("firing", "ConsumerLagging")
	f.checkHarmless(told)
	warnsOfMoreMembers := regexp.MustCompile(`Each member now reads about .*(only if they share no bottleneck|no number of members would catch up)`)
	if cause, advice := told.Annotations["cause"], told.Annotations["advice"]; cause != "consumer_slowdown" || !warnsOfMoreMembers.MatchString(advice) {
		t.Errorf("want consumer_slowdown, with a warning that more members may not help, and got %s: %s %s", cause, messageText(told), advice)
	}

	addTwoMembers()
	f.Await("the advice to change", func() error {
		if found := f.topic(f.name, f.name); !strings.Contains(found.Advice, "Going from 2 to 4 members did not raise the rate") {
			return fmt.Errorf("the API has %+v", found)
		}
		return nil
	})
	f.checkMembersNeededHolds(4)
}

// The group's one partition waits for a dead API, and its commit is on a transaction's marker.
func TestTheCommandThatShowsRecordsPrintsOffsetsAndOnlyCommittedRecords(t *testing.T) {
	f := newFault(t, "words-records", 1)
	f.hire(1, fullSpeed, func(r *kgo.Record) bool { return r.Offset == 0 }, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	f.watch()
	producer := f.k.Client(kgo.TransactionalID(f.name))
	transact := func(end kgo.TransactionEndTry, values ...string) {
		harness.Must(t, producer.BeginTransaction())
		for _, value := range values {
			harness.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: f.name, Value: []byte(value)}).FirstErr())
		}
		harness.Must(t, producer.EndTransaction(t.Context(), end))
	}
	transact(kgo.TryCommit, "done") // Its marker is at offset 1.
	transact(kgo.TryCommit, "first")
	transact(kgo.TryAbort, "aborted", "aborted")
	transact(kgo.TryCommit, "second", "third")

	// The daemon may read the topic, so it names the first record after the marker.
	told := f.expect("stuck_partition", "stuck at or after offset 2 ", "see what it is waiting for")
	f.checkOmits(told.Annotations["advice"], "keeps failing")
	// There are fewer records than the command asks for, and it must still end.
	shown := recordsIn(f.paste(f.command(told, "kafka-console-consumer")))
	if want := []string{"Offset:2\tfirst", "Offset:7\tsecond", "Offset:8\tthird"}; !slices.Equal(shown, want) {
		t.Errorf("the command shows %q, want %q", shown, want)
	}
	if commit := f.commits()[0]; commit != 1 {
		t.Errorf("the command moved the commit from 1 to %d", commit)
	}
}

func TestWordsWhenFiveGroupsOfThreeTeamsStopTogether(t *testing.T) {
	f := newFault(t, "words-together", 2)
	// By themselves, these would be given three different causes.
	groups := []struct {
		team, name string
		members    int
		exits      bool
	}{
		{team: "pay", name: "billing", members: 1},
		{team: "pay", name: "refunds", members: 2},
		{team: "ship", name: "labels", members: 1, exits: true},
		{team: "ship", name: "routes", members: 2},
		{team: "mail", name: "digests", members: 1},
	}
	var databaseIsDown atomic.Bool
	var exiting []*harness.Consumer
	const teams = `teams:
  - {name: pay, groups: .*-pay-.*}
  - {name: ship, groups: .*-ship-.*}
  - {name: mail, groups: .*-mail-.*}
`
	fullName := func(team, name string) string { return f.name + "-" + team + "-" + name }
	for _, g := range groups {
		for range g.members {
			member := f.k.Process(fullName(g.team, g.name), f.name, func(*kgo.Record) bool { return !databaseIsDown.Load() })
			if g.exits {
				exiting = append(exiting, member)
			}
		}
	}
	f.watcher = watchKafka(t, f.k, f.name, scaledDown+teams)
	f.feed(usualInput)
	f.AwaitPolls(3 * allowancePolls)
	f.checkQuiet()

	databaseIsDown.Store(true)
	for _, member := range exiting {
		member.Leave()
	}
	for _, g := range groups {
		told := f.awaitFirstAbout("consumergroup", fullName(g.team, g.name))
		if got := told.Annotations["together"]; got != "5" {
			t.Errorf("%s has together=%q, want 5", told, got)
		}
		f.checkSays(messageText(told), "5 groups stopped together")
		f.checkSays(told.Annotations["advice"], "Look for something that these groups share")
		f.checkHarmless(told)
		for _, other := range groups {
			if name := fullName(other.team, other.name); other.team == g.team {
				f.checkSays(messageText(told), name)
			} else {
				f.checkOmits(fmt.Sprint(told.Labels, told.Annotations), name)
			}
		}
	}
}

func TestTheCommandThatRaisesRetentionStopsALoss(t *testing.T) {
	t.Parallel()
	for setting, limit := range map[string]int{"retention.ms": 15_000, "retention.bytes": 15_000} {
		t.Run(setting, func(t *testing.T) {
			f := newFault(t, "words-raise-"+strings.TrimPrefix(setting, "retention."), 1, fmt.Sprint(setting, "=", limit), smallSegments)
			f.hire(1, fullSpeed, anyRecord)
			stopInput := f.beginHealthy()
			f.dismiss()
			warned := f.await("firing", "RetentionImminent")
			lost := f.await("firing", "DataLost")
			stopInput() // More input would in the end outgrow any limit of size.
			for _, told := range []harness.Alert{warned, lost} {
				f.checkHarmless(told)
				f.checkSays(told.Annotations["commands"], "--add-config "+setting+"=", "needs AlterConfigs, beyond lagwatch's own rights")
			}
			if advice := lost.Annotations["advice"]; !strings.HasPrefix(advice, "First raise the topic's retention") {
				t.Errorf("the advice is %q", advice)
			}
			raise, reset := f.command(lost, "--add-config"), f.command(lost, "--to-earliest")
			if commands := lost.Annotations["commands"]; strings.Index(commands, reset) < strings.Index(commands, raise) {
				t.Errorf("the reset comes before the raise:\n%s", commands)
			}

			f.paste(raise)
			harness.Eventually(t, "a higher "+setting, func() error {
				if raised, err := strconv.Atoi(f.k.Setting(f.name, setting)); err != nil || raised <= limit {
					return fmt.Errorf("it is %d after %s", raised, raise)
				}
				return nil
			})
			f.AwaitPolls(2) // A deletion may have been under way.
			start, end := f.k.Offsets(f.name, 0)
			f.reset(reset, 0, start)
			f.hire(1, fullSpeed, anyRecord, kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
			f.awaitCommit(end, 0)
			if f.workers[0].Leave(); f.workers[0].Read() != end-start {
				t.Errorf("a consumer with latest read %d records, want %d", f.workers[0].Read(), end-start)
			}
		})
	}
}

func TestWordsNameAStaticMemberByItsInstanceID(t *testing.T) {
	onBothProtocols(t, "static", 6, func(f *fault) {
		var pods []*harness.Consumer
		for n := range 3 {
			identity := []kgo.Opt{kgo.ClientID("rdkafka"), kgo.InstanceID(fmt.Sprint("pod-", n))}
			pods = append(pods, f.k.Consume(f.name, f.name, slices.Concat(f.protocol, identity)...))
		}
		f.feed(usualInput)
		harness.Eventually(f.t, "every member to read", func() error {
			if idle := slices.IndexFunc(pods, func(c *harness.Consumer) bool { return c.Read() == 0 }); idle >= 0 {
				return fmt.Errorf("pod-%d has read nothing", idle)
			}
			return nil
		})
		f.watchHealthy()
		f.AwaitPolls(allowancePolls)
		f.checkQuiet()

		pods[1].Leave() // A static member keeps its partitions until its session times out.
		told := f.expect("stuck_member", "`pod-1` on `127.0.0.1` has made no progress", "Read the log of `pod-1`")
		f.checkOmits(messageText(told), "pod-0", "pod-2")
	})
}
