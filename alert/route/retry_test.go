package route

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert/notify"
)

func TestAnHoursOutageDelaysNobodyElseAndLosesNothing(t *testing.T) {
	for name, fault := range map[string]notify.Outcome{
		"down": {Result: notify.Retryable, Reason: "no"}, "slow": {Result: notify.Unconfirmed, Reason: "no"},
		"revoked": {Result: notify.Refused, Reason: "no"}, "limited": {Result: notify.Retryable, Reason: "no", Pause: time.Minute},
	} {
		for i, sick := range kinds() {
			t.Run(sick+" is "+name, func(t *testing.T) {
				d := newDesk(t, sick, kinds()[(i+1)%len(kinds())])
				d.answer = func(m *notify.Message) notify.Outcome {
					return map[bool]notify.Outcome{true: fault}[m.Receiver == sick]
				}
				d.watch("billing", "critical")
				d.fallBehind("billing", "critical")
				d.pass(12 * time.Second)
				d.expect("+critical", "+billing")
				d.pass(time.Hour)
				if s := d.status(); s.Queued != 2 || s.Sent != 0 || s.LastError == "" || s.Failed > 300 || s.FailingSince.IsZero() {
					t.Errorf("got %+v", s)
				}
				d.answer = nil
				d.pass(2 * time.Minute)
				sent := d.expect("+critical", "+billing", "+critical", "+billing")
				first := d.attempts[slices.IndexFunc(d.attempts, func(a tried) bool { return a.Receiver == sick })]
				if s := d.status(); sent[2].ID != first.ID || s.LastError != "" || !s.FailingSince.IsZero() || s.Queued != 0 {
					t.Errorf("the id went from %s to %s, with %+v", first.ID, sent[2].ID, s)
				}
			})
		}
	}
}

func TestAReceiverIsLeftAloneAsLongAsItAsksEvenAfterASuccess(t *testing.T) {
	for _, result := range []notify.Result{notify.Delivered, notify.Retryable, notify.Refused} {
		d := newDesk(t, "discord")
		d.answer = func(*notify.Message) notify.Outcome { return notify.Outcome{Result: result, Pause: 90 * time.Second} }
		d.watch("billing", "critical")
		d.fallBehind("billing", "critical")
		d.pass(time.Minute)
		d.reload()
		d.pass(time.Minute)
		if len(d.attempts) != 2 || d.attempts[1].at.Sub(d.attempts[0].at) != 90*time.Second {
			t.Errorf("after the result %d, the attempts are %v", result, d.attempts)
		}
	}
}

func TestEachServiceIsSentNoFasterThanItsPace(t *testing.T) {
	for kind, want := range map[string][]int{
		"slack": {1, 2, 3, 4, 5}, "webhook": {0, 0, 0, 0, 0}, "teams": {0, 0, 0, 15, 30},
	} {
		d := newDesk(t, kind)
		d.config.Rules = slices.Insert(d.config.Rules, 0, slices.Repeat(d.config.Rules[1:2], 5)...)
		for i := range 5 {
			d.config.Rules[i].Name = fmt.Sprint("Rule", i)
		}
		d.reload()
		d.watch("billing")
		d.fallBehind("billing")
		d.pass(time.Minute)
		for i, a := range d.attempts[1:] {
			if got := a.at.Sub(d.attempts[0].at); got != time.Duration(want[i])*time.Second || len(d.attempts) != 6 {
				t.Errorf("%s: message %d of %d came after %s", kind, i+2, len(d.attempts), got)
			}
		}
	}
}

func TestARefusedMessageIsSetAsideWithItsIDAndGivenUpOnceOthersGetThrough(t *testing.T) {
	forEachKind(t, func(d *desk, _ string) {
		d.answerIf(notify.Refused, about("bad"))
		d.watch("bad", "good", "next")
		d.fallBehind("bad")
		d.pass(15 * time.Second)
		d.fallBehind("good")
		d.pass(11 * time.Second)
		d.expect("+good")
		d.pass(30 * time.Minute)
		d.fallBehind("next")
		d.pass(11 * time.Second)
		d.expect("+good", "+next")
		if s := d.status(); !s.FailingSince.IsZero() {
			d.t.Errorf("one bad message made it count as failing: %+v", s)
		}
		d.pass(giveUpAfter)
		refused := slices.DeleteFunc(slices.Clone(d.attempts), func(a tried) bool { return a.result == notify.Delivered })
		if last := refused[len(refused)-1]; d.status().Refused != 1 || last.ID != refused[0].ID || d.now.Sub(last.at) < 25*time.Minute {
			d.t.Errorf("got %+v, and the last try was %s at %s", d.status(), last.ID, last.at)
		}
		d.answer = nil
		d.reload()
		d.pass(time.Second)
		d.expect("+good", "+next", "+bad")
	})
}

func TestARefusedPartDoesNotTakeTheRestWithIt(t *testing.T) {
	for _, kind := range []string{"webhook", "alertmanager"} {
		d := newDesk(t, kind)
		groups := []string{"a-bad"}
		for i := range 600 {
			groups = append(groups, fmt.Sprint("group-", i))
		}
		d.answerIf(notify.Refused, about("a-bad"))
		d.watch(groups...)
		d.fallBehind(groups...)
		d.pass(11 * time.Second)
		if !strings.Contains(fmt.Sprint(d.accepted()), "+group-99") {
			t.Errorf("%s did not get the last alert", kind)
		}
	}
}

func TestAReceiverThatRefusesEverythingForHoursLosesNothing(t *testing.T) {
	forEachKind(t, func(d *desk, _ string) {
		d.answerAll(notify.Refused)
		d.watch("a", "b", "d")
		for _, group := range []string{"a", "b", "d"} {
			d.fallBehind(group)
			d.pass(time.Minute)
		}
		d.pass(2 * time.Hour)
		d.answer = nil
		d.pass(time.Minute)
		if s := d.status(); s.Refused != 0 || s.Failed > 600 || s.Queued != 0 || len(d.accepted()) != 3 {
			d.t.Errorf("got %+v", s)
		}
	})
}

func TestAMessageKeepsItsIDThroughAKillAndOnlyTheSameNewsGetsIt(t *testing.T) {
	d := newDesk(t, "webhook")
	d.answerAll(notify.Retryable)
	d.watch("a", "b")
	d.fallBehind("a", "b")
	d.pass(time.Minute)
	d.kill(time.Minute)
	d.pass(time.Minute)
	ids := map[string]string{}
	d.catchUp("b")
	d.pass(time.Minute)
	for _, a := range d.attempts {
		if other, seen := ids[a.ID]; seen && other != a.String() {
			t.Errorf("one id says both %s and %s", other, a)
		}
		ids[a.ID] = a.String()
	}
	if len(ids) != 2 {
		t.Errorf("the messages are %v", ids)
	}
}

func isResolve(m *notify.Message) bool { return m.Missed == 0 && !m.Alerts[0].EndsAt.IsZero() }

func TestARefusedResolveIsSentAgain(t *testing.T) {
	forEachKind(t, func(d *desk, _ string) {
		d.watch("billing")
		d.fallBehind("billing")
		d.pass(time.Hour)
		d.answerAll(notify.Refused)
		d.catchUp("billing")
		d.pass(time.Hour)
		d.answer = nil
		d.pass(time.Minute)
		d.expect("+billing", "-billing")
		d.expectSettled()
	})
}

func TestAResolveThatIsAlwaysRefusedDoesNotHideTheNextFiring(t *testing.T) {
	forEachKind(t, func(d *desk, kind string) {
		d.answerIf(notify.Refused, isResolve)
		d.watch("critical")
		d.fallBehind("critical")
		d.pass(time.Minute)
		d.catchUp("critical")
		d.pass(10 * time.Minute)
		d.fallBehind("critical")
		d.pass(11 * time.Second)
		d.expect("+critical", "+critical")
		d.answer = nil
		d.pass(time.Hour)
		if kind == "pagerduty" { // There the first incident has a key of its own, which is still to be closed.
			d.expect("+critical", "+critical", "-critical")
		} else {
			d.expect("+critical", "+critical")
		}
		d.expectSettled()
	})
}

func TestNoResolveGoesToOneWhoNeverGotTheFiring(t *testing.T) {
	forEachKind(t, func(d *desk, _ string) {
		d.answerIf(notify.Permanent, about("critical"))
		d.watch("critical", "other")
		d.fallBehind("critical", "other")
		d.pass(2 * time.Hour)
		d.kill(time.Second)
		d.pass(time.Minute)
		d.catchUp("critical")
		d.pass(10 * time.Minute)
		d.expect("+other", "summary of 1")
		d.expectSettled()
	})
}

// flap has critical groups fall behind and recover 25 times in 50 minutes, with a kill in the middle.
func (d *desk) flap() {
	groups := []string{"critical-0", "critical-1", "critical-2", "critical-3", "critical-4"}
	d.watch(groups...)
	for i := range 25 {
		d.fallBehind(groups[i%5])
		d.pass(45 * time.Second)
		d.catchUp(groups[i%5])
		d.pass(45 * time.Second)
		if i == 12 {
			d.kill(time.Second)
		}
	}
}

func TestAfterAnOutageTheCriticalComesFirstAndWhatIsOverIsOneSummary(t *testing.T) {
	for _, result := range []notify.Result{notify.Retryable, notify.Refused} {
		forEachKind(t, func(d *desk, kind string) {
			d.answerAll(result)
			d.watch("warning", "loser", "critical")
			d.fallBehind("warning")
			d.flap()
			d.loseData("loser")
			d.catchUp("loser")
			d.pass(5 * time.Minute)
			d.fallBehind("critical")
			d.pass(time.Minute)
			d.answer = nil
			d.pass(10 * time.Minute)
			want := []string{"+critical", "+loser", "+warning", "-loser", "summary of 25"}
			isHeld := kind == "pagerduty" || kind == "alertmanager"
			if isHeld {
				want[3], want[4] = want[4], want[3]
			}
			if sent := d.expect(want...); isHeld && sent[4].at.Sub(sent[1].at) < 2*time.Minute {
				d.t.Errorf("the loss was open for %s", sent[4].at.Sub(sent[1].at))
			}
			d.expectSettled()
		})
	}
}

func TestAReceiverThatHangsThroughFlapsGetsOneOfThemAndItsResolve(t *testing.T) {
	forEachKind(t, func(d *desk, kind string) {
		d.answerAll(notify.Unconfirmed)
		d.config.Rules[0].Severity = notify.Info
		d.reload()
		d.watch("warning")
		d.flap()
		d.fallBehind("warning")
		d.pass(time.Minute)
		d.answer = nil
		d.pass(10 * time.Minute)
		if kind == "alertmanager" { // Its lease has ended whatever arrived unanswered.
			d.expect("+warning", "summary of 25")
		} else {
			d.expect("+warning", "+critical-0", "-critical-0", "summary of 24")
		}
	})
}

func TestAnAlertThatFiresAgainFollowsItsOwnResolve(t *testing.T) {
	forEachKind(t, func(d *desk, kind string) {
		d.watch("critical", "warning")
		d.fallBehind("critical")
		d.pass(time.Minute)
		d.answerAll(notify.Retryable)
		d.fallBehind("warning")
		d.pass(9 * time.Hour) // Reminders fall due meanwhile.
		d.catchUp("critical")
		d.pass(10 * time.Minute)
		d.fallBehind("critical")
		d.pass(time.Minute)
		d.answer = nil
		d.pass(time.Minute)
		if kind == "pagerduty" { // There each has a key of its own, so the resolve can wait.
			d.expect("+critical", "+critical", "+warning", "-critical")
		} else {
			d.expect("+critical", "-critical", "+critical", "+warning")
		}
	})
}

func TestAResolveThatComesLateDoesNotReadAsTheAllClear(t *testing.T) {
	d := newDesk(t, "webhook")
	d.config.Receivers[0].Webhook.MaxAlerts = 1
	d.reload()
	d.watch("billing", "audit")
	d.fallBehind("billing")
	d.pass(time.Minute)
	d.answerAll(notify.Retryable)
	d.catchUp("billing")
	d.fallBehind("audit")
	d.pass(time.Hour)
	d.answer = nil
	d.pass(time.Minute)
	if resolve := d.expect("+billing", "+audit", "-billing")[2]; resolve.Others != 1 {
		t.Errorf("it counts %d others", resolve.Others)
	}
}

func TestARefreshDoesNotResolveWhatAlertmanagerNeverHeardOf(t *testing.T) {
	d := newDesk(t, "alertmanager")
	d.answerAll(notify.Retryable)
	d.watch("billing")
	d.fallBehind("billing")
	d.catchUp("billing")
	d.answer, d.attempts = nil, nil
	d.pass(10 * time.Minute)
	if got := fmt.Sprint(d.attempts); got != "[summary of 1]" {
		t.Errorf("it was sent %s", got)
	}
}

func TestTheStatusSaysSinceWhenAReceiverHasFailedAlsoAfterAKill(t *testing.T) {
	forEachKind(t, func(d *desk, _ string) {
		d.answerAll(notify.Refused)
		d.watch("billing")
		d.fallBehind("billing")
		d.pass(10 * time.Minute)
		d.kill(time.Minute)
		d.pass(0)
		if s := d.status(); !s.FailingSince.Equal(d.attempts[0].at) {
			d.t.Errorf("got %+v", s)
		}
		d.answer = nil
		d.pass(time.Minute)
		if s := d.status(); !s.FailingSince.IsZero() || s.LastSuccess.IsZero() {
			d.t.Errorf("got %+v", s)
		}
	})
}

func TestAlertmanagerIsNotRemindedOfAResolveOnceTheAlertFiresAgainAfterAClockStep(t *testing.T) {
	d := newDesk(t, "alertmanager")
	d.watch("billing")
	d.fallBehind("billing")
	d.pass(20 * time.Second)
	d.catchUp("billing")
	d.pass(10 * time.Second)
	d.now = d.now.Add(-50 * time.Second)
	d.pollAt = d.now
	d.fallBehind("billing")
	d.attempts = nil
	d.pass(4 * time.Minute)
	if got := fmt.Sprint(d.attempts); len(d.attempts) == 0 || strings.Contains(got, "-billing") {
		t.Errorf("it was sent %s", got)
	}
}
