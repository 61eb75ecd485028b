package engine

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/notify/notifytest"
	"lagwatch/collector/lagtest"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

const botToken = "xoxb-1234-hunter2"

func slackApp(name string) notify.Receiver {
	app := notify.SlackApp{BotToken: setting.InlineSecret(botToken), APIURL: address(name)}
	return notify.Receiver{Name: name, Slack: &notify.Slack{App: app, Channel: "#alerts"}}
}

func newWorkspace() *notifytest.Slack {
	return &notifytest.Slack{Token: botToken, Channels: map[string]string{"alerts": "C1", "other": "C2"}}
}

// slackWorld is a world whose one receiver is a Slack app.
type slackWorld struct {
	*world
	slack *notifytest.Slack
}

func (w *slackWorld) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	w.slack.ServeHTTP(answer, request)
	return answer.Result(), nil
}

func inSlack(t *testing.T, rules []alert.Rule, test func(*slackWorld)) {
	t.Helper()
	inWorld(t, rules, func(plain *world) {
		w := &slackWorld{plain, newWorkspace()}
		w.stop()
		w.transport, w.config.Receivers = w, notify.Receivers{slackApp("chat")}
		w.start()
		test(w)
	})
}

// expectChannel checks the titles in the channel. A reply is indented, and marked if it shows in the channel too.
func (w *slackWorld) expectChannel(want ...string) {
	w.t.Helper()
	var got []string
	title := func(m notifytest.SlackMessage) string { first, _, _ := strings.Cut(m.Text, "\n"); return first }
	for _, post := range w.slack.Thread("") {
		got = append(got, title(post))
		for _, reply := range w.slack.Thread(post.TS) {
			got = append(got, map[bool]string{false: "  ", true: "! "}[reply.Broadcast]+title(reply))
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		w.t.Fatalf("the channel has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (w *slackWorld) firstPost() notifytest.SlackMessage { return w.slack.Thread("")[0] }

// stalled returns a group that has been told of as stalled.
func (w *slackWorld) stalled() *lagtest.Group {
	billing := w.healthy("billing")
	w.run(12*time.Minute, w.produce)
	w.expectChannel(stalledTitle)
	return billing
}

func (w *slackWorld) recover(groups ...*lagtest.Group) {
	w.run(12*time.Minute, w.produce, func() {
		for _, group := range groups {
			group.CatchUp(w.orders)
		}
	})
}

const (
	stalledTitle  = "🟠 Warning: ConsumerStalled on default"
	resolvedTitle = "🟢 Resolved: ConsumerStalled on default"
)

func TestAnIncidentIsOneSlackMessageFromFiringToGreenAcrossRestarts(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		billing := w.stalled()
		w.run(time.Hour, w.produce)
		w.crash()
		w.run(time.Hour, w.produce)
		if edits := w.firstPost().Edits; edits != 0 {
			t.Errorf("it was edited %d times while only its figures changed", edits)
		}
		w.run(150*time.Minute, w.produce)
		w.contains(w.firstPost().Text, "is 4h10m late")
		w.crash()
		w.recover(billing)
		w.expectChannel(resolvedTitle, "  "+stalledTitle+" (reminder)", "  "+resolvedTitle)
		if len(w.Receivers()) != 1 || w.Receivers()[0].Sent != 1 {
			t.Errorf("since the restart one message was sent, and an edit is none: %+v", w.Receivers())
		}
		for outbox := range w.router.Outboxes() {
			if len(outbox.Posts) > 0 {
				t.Errorf("the outbox still keeps %v", outbox.Posts)
			}
		}
	})
}

func TestASlackMessageFollowsItsCauseAndItsRecoveryWithoutAReply(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		billing := w.stalled()
		billing.Leave()
		w.run(7*time.Minute, w.produce)
		w.contains(w.firstPost().Text, "The group has no members")
		w.run(2*time.Minute, w.produce, func() { billing.Join(w.orders).CatchUp(w.orders) })
		w.contains(w.firstPost().Text, "on time again")
		w.expectChannel(stalledTitle)
	})
}

func TestANewCriticalAndALossShowInTheSlackChannelAndAWarningStaysInTheThread(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		billing := w.stalled()
		w.run(45*time.Minute, w.produce)
		w.orders.DeleteBefore(0, 500)
		w.run(time.Minute, w.produce)
		w.expectChannel("🔴 Critical: DataLost on default",
			"  🟠 Warning: RetentionRisk on default", "! 🔴 Critical: RetentionImminent on default", "! 🔴 Critical: DataLost on default")
		w.recover(billing)
		w.recover(billing)
		if text := w.firstPost().Text; !strings.HasPrefix(text, "⚪ Ended: DataLost") || len(w.slack.Thread("")) != 1 {
			t.Errorf("a loss is no recovery, and the message says %s", text)
		}
	})
}

func TestACriticalThatCallsTheWholeChannelIsNotPutInAThread(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		w.config.Receivers[0].Slack.Mention = notify.Mention{"<!here>"}
		w.reload()
		w.orders.Retention.Time = logs.Some(time.Hour)
		billing := w.stalled()
		w.run(45*time.Minute, w.produce)
		critical := "🔴 Critical: RetentionImminent on default"
		w.expectChannel(critical, "  🟠 Warning: RetentionRisk on default", critical)
		if posts := w.slack.Thread(""); strings.Contains(posts[0].Text, "<!here>") || !strings.Contains(posts[1].Text, "<!here>") {
			t.Errorf("only the new message should call the channel: %v", posts)
		}
		w.run(4*time.Hour, w.produce)
		w.recover(billing)
		ended := func(mark, name string) string { return mark + " 🟢 Resolved: " + name + " on default" }
		w.expectChannel("🟢 Resolved: RetentionImminent on default", "  🟠 Warning: RetentionRisk on default",
			ended("!", "RetentionImminent"), ended(" ", "RetentionRisk"), ended(" ", "ConsumerStalled"), critical, critical+" (reminder)")
	})
}

func TestIncidentsThatWereSentTogetherShareASlackMessageUntilTheLastEnds(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		var groups []*lagtest.Group
		for i := range 30 {
			groups = append(groups, w.Group(fmt.Sprintf("app%02d", i)).Join(w.orders).CatchUp(w.orders))
		}
		w.run(time.Minute)
		w.run(12*time.Minute, w.produce)
		w.recover(groups[1:]...)
		w.crash()
		w.run(5*time.Minute, w.produce, func() {
			for _, group := range groups[1:] {
				group.CatchUp(w.orders)
			}
		})
		someResolved := "  " + resolvedTitle + " (29 no longer firing, 1 still firing)"
		w.expectChannel(stalledTitle+" (1 firing, 29 no longer firing)", someResolved)
		w.recover(groups...)
		w.expectChannel(resolvedTitle+" (30 no longer firing)", someResolved, "  "+resolvedTitle)
		w.contains(w.firstPost().Text, "`app00`", "`app01`", "and 10 more")
	})
}

func TestALaterIncidentGetsASlackMessageOfItsOwn(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		audit := w.Group("audit").Join(w.orders)
		billing := w.healthy("billing")
		w.run(12*time.Minute, w.produce, func() { audit.CatchUp(w.orders) })
		w.run(12*time.Minute, w.produce)
		w.recover(billing)
		w.expectChannel(resolvedTitle, "  "+resolvedTitle+" (1 still firing)", stalledTitle)
	})
}

func TestTheEndOfAnIncidentIsSeenWhateverHappensToItsSlackMessage(t *testing.T) {
	fail := func(method string, fault notifytest.SlackFault) func(*slackWorld) {
		return func(w *slackWorld) { w.slack.Fail(method, fault) }
	}
	for name, script := range map[string]struct {
		mishap func(*slackWorld)
		want   []string
	}{
		"it is deleted":          {func(w *slackWorld) { w.slack.Delete(w.firstPost().TS) }, []string{resolvedTitle}},
		"the edit window closes": {func(w *slackWorld) { w.slack.EditWindow = time.Second }, []string{stalledTitle, resolvedTitle}},
		"edits are forbidden":    {fail("chat.update", notifytest.SlackFault{Error: "restricted_action"}), []string{stalledTitle, "! " + resolvedTitle}},
		"its blocks are refused": {
			fail("chat.update", notifytest.SlackFault{Error: "invalid_blocks", OnlyWithBlocks: true}),
			[]string{"Resolved: ConsumerStalled on default: `billing` on `orders`: The group is on time again.", "  " + resolvedTitle},
		},
		"the channel is changed": {func(w *slackWorld) {
			w.config.Receivers = notify.Receivers{slackApp("chat")}
			w.config.Receivers[0].Slack.Channel = "C2"
			w.reload()
		}, []string{resolvedTitle, resolvedTitle}},
	} {
		t.Run(name, func(t *testing.T) {
			inSlack(t, nil, func(w *slackWorld) {
				billing := w.stalled()
				script.mishap(w)
				w.recover(billing)
				w.expectChannel(script.want...)
			})
		})
	}
}

func TestASlackMessageThatWasDeletedIsReplacedWholeByItsNextNews(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		audit, billing := w.Group("audit").Join(w.orders).CatchUp(w.orders), w.healthy("billing")
		w.run(12*time.Minute, w.produce)
		w.slack.Delete(w.firstPost().TS)
		w.recover(audit)
		w.expectChannel(stalledTitle + " (1 firing, 1 no longer firing)")
		w.recover(audit, billing)
		w.expectChannel(resolvedTitle+" (2 no longer firing)", "  "+resolvedTitle)
	})
}

func TestNoErrorOfSlacksLosesAnAlert(t *testing.T) {
	for _, code := range []string{"invalid_auth", "not_in_channel", "is_archived", "internal_error", "service_unavailable", "an_error_of_tomorrow"} {
		t.Run(code, func(t *testing.T) {
			inSlack(t, []alert.Rule{{Name: "ReceiverFailing", Enabled: new(bool)}}, func(w *slackWorld) {
				billing := w.healthy("billing")
				w.slack.Fail("chat.postMessage", notifytest.SlackFault{Error: code})
				w.run(2*time.Hour, w.produce)
				w.expectChannel()
				if status := w.Receivers()[0]; status.FailingSince.IsZero() || !strings.Contains(status.LastError, code) {
					t.Errorf("the receiver is %+v", status)
				}
				w.slack.Fail("chat.postMessage", notifytest.SlackFault{})
				w.run(time.Minute, w.produce)
				w.expectChannel(stalledTitle)
				w.recover(billing)
				w.expectChannel(resolvedTitle, "  "+resolvedTitle)
				if shown := w.logs.String() + string(w.stateFile()); strings.Contains(shown, "hunter2") {
					t.Error("the token is in the log or the state file")
				}
			})
		})
	}
}

func TestSlacksRateLimitIsWaitedOut(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		billing := w.healthy("billing")
		w.slack.Fail("chat.postMessage", notifytest.SlackFault{RetryAfter: 3 * time.Minute})
		w.run(12*time.Minute, w.produce)
		if calls := w.slack.Calls("chat.postMessage"); calls != 1 {
			t.Errorf("it called %d times within Retry-After", calls)
		}
		w.slack.Fail("chat.postMessage", notifytest.SlackFault{})
		w.run(2*time.Minute, w.produce)
		w.expectChannel(stalledTitle)

		w.slack.Fail("chat.update", notifytest.SlackFault{RetryAfter: 30 * time.Second})
		w.recover(billing)
		w.expectChannel(stalledTitle, "! "+resolvedTitle)
		w.crash()
		w.slack.Fail("chat.update", notifytest.SlackFault{})
		w.run(20 * time.Minute)
		w.expectChannel(resolvedTitle, "! "+resolvedTitle)
	})
}

func TestANewCriticalDoesNotWaitForAnEditThatFails(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		w.stalled()
		w.slack.Fail("chat.update", notifytest.SlackFault{RetryAfter: 30 * time.Minute})
		w.run(45*time.Minute, w.produce)
		replies := []string{"  🟠 Warning: RetentionRisk on default", "! 🔴 Critical: RetentionImminent on default"}
		w.expectChannel(stalledTitle, replies[0], replies[1])
		if status := w.Receivers()[0]; !status.FailingSince.IsZero() {
			t.Errorf("all its news has arrived, and the receiver is %+v", status)
		}
		if calls := w.slack.Calls("chat.update"); calls != 1 || strings.Count(w.logs.String(), "could not be edited") != 1 {
			t.Errorf("it called %d times within Retry-After, and logged %s", calls, &w.logs)
		}
		w.slack.Fail("chat.update", notifytest.SlackFault{})
		w.run(15*time.Minute, w.produce)
		w.expectChannel("🔴 Critical: RetentionImminent on default", replies[0], replies[1])
	})
}

func TestEditsThatAlwaysFailHoldBackNoNewsAndAreGivenUp(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		billing := w.stalled()
		w.slack.Fail("chat.update", notifytest.SlackFault{Error: "update_failed"})
		w.recover(billing)
		w.expectChannel(stalledTitle, "! "+resolvedTitle)
		w.run(6*time.Hour, w.produce, func() { billing.CatchUp(w.orders) })
		if calls := w.slack.Calls("chat.update"); calls != 10 {
			t.Errorf("it tried %d edits", calls)
		}
	})
}

func TestARestartWithNoPollLeavesASlackMessageAsItIs(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		w.stalled().Leave()
		w.run(7*time.Minute, w.produce)
		before := w.firstPost()
		w.crash()
		w.wait(10 * time.Minute)
		if after := w.firstPost(); after != before {
			t.Errorf("it was\n%s\nand is\n%s", before.Text, after.Text)
		}
	})
}

func TestASlackMessageInAnArchivedChannelIsReplacedOnce(t *testing.T) {
	inSlack(t, nil, func(w *slackWorld) {
		billing := w.stalled()
		w.slack.Archive("alerts", "C3")
		w.run(9*time.Hour, w.produce)
		w.recover(billing)
		w.expectChannel(stalledTitle, resolvedTitle, "  "+stalledTitle+" (reminder)", "  "+resolvedTitle)
	})
}

func TestASlackMessageSaysWhenARuleOfTheUsersHasCleared(t *testing.T) {
	inSlack(t, []alert.Rule{{Name: "Behind", When: []string{"lag > 50"}, KeepFiringFor: new(10 * time.Minute)}}, func(w *slackWorld) {
		billing := w.healthy("billing")
		w.run(3*time.Minute, w.produce)
		billing.CatchUp(w.orders)
		w.run(2 * time.Minute)
		w.contains(w.firstPost().Text, "Warning: Behind", "Clear since 2000-01-01 00:04:15 UTC. Before that: ")
	})
}
