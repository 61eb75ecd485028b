package replay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/app/config"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/collector/recording"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func replayFile(tb testing.TB, path string, cfg config.Config, selection Selection) (messages []Message, _ Span) {
	reader, err := recording.OpenFile(path, selection.Filter(&cfg))
	must(tb, err)
	played, err := New(&cfg, selection)
	must(tb, err)
	for message, err := range played.Run(reader.Polls(), time.Time{}) {
		must(tb, err)
		messages = append(messages, message)
	}
	return messages, played.Span()
}

// script records a cluster from 09:00 on, in which each group keeps up with orders until it is told to stop.
type script struct {
	*lagtest.Cluster
	t       *testing.T
	path    string
	writer  *recording.Writer
	orders  *lagtest.Topic
	stopped map[string]bool
	run     int64
}

func newScript(t *testing.T, groups ...string) *script {
	s := &script{Cluster: lagtest.New(), t: t, path: filepath.Join(t.TempDir(), "script.rec"), stopped: map[string]bool{}}
	file, err := os.Create(s.path)
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	s.writer, err = recording.NewWriter(file)
	must(t, err)
	s.orders = s.Topic("orders", 1)
	for _, name := range groups {
		s.Group(name).Join(s.orders).CatchUp(s.orders)
	}
	s.pass(30*time.Minute, true)
	return s
}

func (s *script) pass(d time.Duration, isRecorded bool) {
	for end := s.Now.Add(d); s.Now.Before(end); {
		s.Advance(s.Options.PollInterval)
		s.orders.Produce(0, 100)
		for name, group := range s.Groups {
			if !s.stopped[name] {
				group.CatchUp(s.orders)
			}
		}
		if isRecorded {
			must(s.t, s.writer.Write(&recording.Poll{Cluster: s.Name, Interval: s.Options.PollInterval, Run: s.run, Sample: s.Sample()}))
		}
	}
	if !isRecorded {
		s.run++
		s.Restart()
	}
}

// expect replays with a configuration that is loaded as the command loads it.
func (s *script) expect(yaml string, selection Selection, want ...string) {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "lagwatch.yaml")
	must(s.t, os.WriteFile(file, []byte(yaml), 0o600))
	cfg, err := config.Load(config.Default(), config.Sources{File: file, Offline: true}, config.All)
	must(s.t, err)
	messages, _ := replayFile(s.t, s.path, *cfg, selection)
	var got []string
	for _, m := range messages {
		got = append(got, strings.TrimSpace(fmt.Sprint(m.Time.Format("15:04 "), m.Receiver, " ", m.Status, " ", m.Name, " ", m.Group)))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		s.t.Errorf("with %s it sent\n%s\nwant\n%s", yaml, got, want)
	}
}

func stallOfBilling(t *testing.T) *script {
	s := newScript(t, "billing", "mailer")
	s.stopped["billing"] = true
	s.pass(20*time.Minute, true)
	s.stopped["billing"] = false
	s.pass(20*time.Minute, true)
	return s
}

func TestEachSettingChangesWhatAReplaySends(t *testing.T) {
	s := stallOfBilling(t)
	s.expect("", Selection{}, "09:40 (any) firing ConsumerStalled billing", "09:55 (any) resolved ConsumerStalled billing")
	s.expect("delays: [{groups: billing, max_delay: 30m}]", Selection{})
	s.expect("clusters: [{name: default, brokers: [kafka:9092], groups: {exclude: billing}}]", Selection{})
	s.expect("clusters: [{name: default, brokers: [kafka:9092], topics: {exclude: orders}}]", Selection{})
	s.expect("poll_interval: 1h\nalerting: {repeat_interval: 7m}", Selection{Groups: []string{"billing"}},
		"09:40 (any) firing ConsumerStalled billing", "09:47 (any) reminder ConsumerStalled billing", "09:55 (any) resolved ConsumerStalled billing")
	s.expect("", Selection{Groups: []string{"mailer"}})
}

func TestEachKindOfReceiverGetsItsOwnMessagesWithNoSecretAtHand(t *testing.T) {
	stallOfBilling(t).expect(`
receivers:
  - {name: am, alertmanager: {urls: ["http://a.invalid", "http://b.invalid"]}}
  - {name: chat, slack: {bot_token_file: /missing, channel: C1}}
  - {name: pager, pagerduty: {routing_key: "${NOT_SET_ANYWHERE}"}}
`, Selection{}, "09:40 am firing ConsumerStalled billing", "09:40 chat firing ConsumerStalled billing",
		"09:55 am resolved ConsumerStalled billing", "09:55 chat resolved ConsumerStalled billing")
}

func TestATeamSeesOnlyItsOwnMessages(t *testing.T) {
	s := stallOfBilling(t)
	const teams = "teams: [{name: pay, groups: billing, receivers: [{name: pay-hook, webhook: {url: 'http://a.invalid'}}]}, {name: mail, groups: mailer}]"
	s.expect(teams, Selection{Team: "pay"}, "09:40 pay-hook firing ConsumerStalled billing", "09:55 pay-hook resolved ConsumerStalled billing")
	s.expect(teams, Selection{Team: "mail"})
	s.expect(teams, Selection{Team: "-"})
}

func TestNothingIsSentWhileLagwatchWasDown(t *testing.T) {
	s := newScript(t, "billing")
	s.stopped["billing"] = true
	s.pass(15*time.Minute, true)
	s.pass(6*time.Hour, false)
	s.pass(time.Minute, true)
	s.expect("", Selection{}, "09:40 (any) firing ConsumerStalled billing", "15:45 (any) reminder ConsumerStalled billing")
	if _, span := replayFile(t, s.path, config.Default(), Selection{}); span.Gaps != 1 || span.Unwatched.Round(time.Hour) != 6*time.Hour {
		t.Errorf("the span is %+v", span)
	}
}

func TestAGroupThatWasReplacedIsQuietAloneToo(t *testing.T) {
	const old, next = "cache-7d9f8b6c5-x2k4q", "cache-5b6c7d8f9-q9w7z"
	s := newScript(t, old)
	s.stopped[old] = true
	s.Groups[old].Leave()
	s.Group(next).Join(s.orders)
	s.pass(time.Hour, true)
	s.expect("", Selection{Groups: []string{old}})
}

func TestAGroupThatWasLongDeadIsKnownForItWhereTheFirstPollsAreGone(t *testing.T) {
	s := &script{Cluster: lagtest.New(), t: t, path: filepath.Join(t.TempDir(), "late.rec")}
	orders, dir := s.Topic("orders", 1), t.TempDir()
	orders.ProduceAt(0, 500, s.Now.Add(-72*time.Hour))
	s.Group("old").Commit(orders, 0, 10)
	s.Run(time.Hour)

	recorder := recording.Start(dir, recording.Options{MaxSize: 1 << 20}, zerolog.Nop())
	track := recorder.NewTrack(s.Name, s.Now)
	for range 120 {
		track.Begin(s.Sample(), s.Options.PollInterval)
		track.End(s.Poll().Dates)
	}
	recorder.Close()
	reader, err := recording.OpenDataDir(dir, recording.Filter{})
	must(t, err)
	file, err := os.Create(s.path)
	must(t, err)
	_, err = Export(reader.Polls(), s.Now.Add(-20*time.Minute), file)
	must(t, errors.Join(err, file.Close()))
	s.expect("", Selection{}, "10:11 (any) firing DormantGroup old")
}

func TestAClusterThatCouldNotBeReadIsTold(t *testing.T) {
	s := newScript(t, "billing")
	s.Down = errors.New("no broker answers")
	s.pass(10*time.Minute, true)
	s.expect("", Selection{}, "09:32 (any) firing ClusterUnreadable")
}

func TestATailThatWasReadOnceAnswersALaterQuestion(t *testing.T) {
	read, other := logs.TailQuestion{Topic: "orders", From: 5, To: 6}, logs.TailQuestion{Topic: "orders", From: 7, To: 9}
	closed, answer := logs.TailQuestion{Topic: "secrets", To: 1}, logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: 6}
	var known tails
	known.answer(nil, map[logs.TailQuestion]logs.TailAnswer{read: answer, {Topic: "secrets", To: 4}: {Outcome: logs.TailForbidden}})
	if got := known.answer([]logs.TailQuestion{read, other, closed}, nil); len(got) != 2 || got[read] != answer || got[closed].Outcome != logs.TailForbidden {
		t.Errorf("the answers are %v", got)
	}
}

func TestAClusterThatAReloadRemovedGetsNoReminder(t *testing.T) {
	s := newScript(t, "billing")
	s.stopped["billing"] = true
	s.pass(15*time.Minute, true)
	s.Name, s.stopped["billing"] = "another", false
	s.pass(5*time.Hour, true)
	s.expect("", Selection{}, "09:40 (any) firing ConsumerStalled billing", "09:47 (any) resolved ConsumerStalled billing")
}
