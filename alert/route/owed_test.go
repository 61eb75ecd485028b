package route

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/setting"
)

func TestANewIncidentWaitsAtMostAMinuteForThePreviousMessage(t *testing.T) {
	for name, test := range map[string]struct {
		group           string
		interval, after time.Duration
		want            time.Duration // from the firing to its message
	}{
		"long after":            {"billing", 5 * time.Minute, 2 * time.Minute, 10 * time.Second},
		"just after":            {"billing", 5 * time.Minute, 15 * time.Second, 55 * time.Second},
		"with a short interval": {"billing", 20 * time.Second, 15 * time.Second, 15 * time.Second},
		"with a long interval":  {"billing", time.Hour, 15 * time.Second, 55 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "webhook")
			d.config.GroupInterval = test.interval
			d.reload()
			d.watch("test", test.group)
			d.fallBehind("test")
			d.pass(test.after - time.Second)
			d.fallBehind(test.group)
			fired := d.now
			d.pass(2 * time.Minute)
			if got := d.expect("+test", "+"+test.group)[1].at.Sub(fired); got != test.want {
				t.Errorf("it was sent after %s, want %s", got, test.want)
			}
		})
	}
}

func TestGroupIntervalSpacesOutResolves(t *testing.T) {
	d := newDesk(t, "slack")
	d.watch("a", "b")
	d.fallBehind("a", "b")
	d.pass(10 * time.Minute)
	d.catchUp("a")
	d.pass(time.Minute)
	d.catchUp("b")
	d.pass(10 * time.Minute)
	if sent := d.expect("+a +b", "-a", "-b"); sent[2].at.Sub(sent[1].at) != d.config.GroupInterval || sent[1].Others != 1 {
		t.Errorf("the resolves are %s apart, and the first counts %d others", sent[2].at.Sub(sent[1].at), sent[1].Others)
	}
}

func TestAnIncidentThatIsOverBeforeItsTurnIsReportedIfItOutlastedGroupWait(t *testing.T) {
	for wait, want := range map[time.Duration][]string{10 * time.Second: {"+test", "summary of 1"}, 20 * time.Second: {"+test"}} {
		d := newDesk(t, "slack")
		d.config.GroupWait = wait
		d.reload()
		d.watch("test", "billing")
		d.fallBehind("test")
		d.pass(20 * time.Second)
		d.fallBehind("billing")
		d.catchUp("billing")
		d.pass(time.Hour)
		d.expect(want...)
		d.expectSettled()
	}
}

func TestTeamsShareAMessageToPeopleAndNotToPrograms(t *testing.T) {
	forEachKind(t, func(d *desk, kind string) {
		var groups []string
		for i := range 200 {
			name := fmt.Sprint("team", i)
			groups = append(groups, name)
			d.config.Teams = append(d.config.Teams, Team{Team: alert.Team{Team: health.Team{Name: name, Groups: setting.MustPatterns(name)}}, Notify: []string{kind}})
		}
		d.reload()
		d.watch(groups...)
		d.fallBehind(groups...)
		d.pass(time.Minute)
		d.catchUp(groups...)
		d.pass(6 * time.Minute)
		want, wantTeam := 2, false
		if kind == "webhook" || kind == "alertmanager" {
			want, wantTeam = 400, true
		}
		if sent := d.accepted(); len(sent) != want || (sent[0].Team != "") != wantTeam {
			d.t.Errorf("there were %d messages, and the first is for the team %q", len(sent), sent[0].Team)
		}
	})
}

func TestAnIncidentIsOnePageAndItsLossAnother(t *testing.T) {
	d := newDesk(t, "pagerduty")
	d.config.Rules = nil
	d.reload()
	d.watch("billing")
	topic := d.cluster.Topics["billing"]
	topic.Retention.Time = logs.Some(time.Hour)
	for range 75 {
		topic.Produce(0, 100)
		topic.ApplyRetention()
		d.pass(time.Minute)
	}
	d.kill(time.Second)
	d.catchUp("billing")
	d.pass(time.Hour)
	var events []string
	var keys []string
	for _, a := range d.accepted() {
		if !slices.Contains(keys, a.Alerts[0].Thread) {
			keys = append(keys, a.Alerts[0].Thread)
		}
		what := map[bool]string{true: a.Alerts[0].Name, false: "resolve"}[a.Alerts[0].EndsAt.IsZero()]
		events = append(events, fmt.Sprint(what, " ", slices.Index(keys, a.Alerts[0].Thread)))
	}
	slices.Sort(events[4:])
	if want := []string{"ConsumerStalled 0", "RetentionRisk 0", "RetentionImminent 0", "DataLost 1", "resolve 0", "resolve 1"}; !slices.Equal(events, want) {
		t.Errorf("got %q, want %q", events, want)
	}
}

func TestALongMessageIsSentInPartsThatEachHaveAnID(t *testing.T) {
	d := newDesk(t, "webhook")
	d.config.Receivers[0].Webhook.MaxAlerts = 2
	d.reload()
	d.watch("a", "b", "d")
	d.fallBehind("a", "b", "d")
	d.pass(10 * time.Second)
	if sent := d.expect("+a +b", "+d"); sent[0].ID == sent[1].ID || !sent[0].at.Equal(sent[1].at) {
		t.Errorf("got %+v", sent)
	}
}

func TestAfterAStartNothingThatHasRecoveredIsSentAsFiring(t *testing.T) {
	for name, rules := range map[string][]alert.Rule{
		"a built-in stage": {{Name: "ConsumerStalled", Severity: notify.Critical}},
		"a user's rule":    {{Name: "Behind", When: []string{"lag > 50"}, Severity: notify.Critical}, {Name: "ConsumerStalled", Enabled: new(false)}},
	} {
		for _, down := range []time.Duration{time.Minute, 10 * time.Minute, 5 * time.Hour} {
			t.Run(fmt.Sprint(name, " after ", down), func(t *testing.T) {
				d := newDesk(t, kinds()...)
				d.config.Rules = rules
				d.reload()
				d.watch("billing")
				d.fallBehind("billing")
				d.pass(15 * time.Minute)
				d.attempts = nil
				d.kill(down, func() { d.cluster.Group("billing").CatchUp(d.cluster.Topics["billing"]) })
				d.pass(time.Hour)
				if i := slices.IndexFunc(d.attempts, func(a tried) bool { return strings.Contains(a.String(), "+") }); i >= 0 {
					t.Errorf("%s was sent %s", d.attempts[i].Receiver, d.attempts[i])
				}
				d.expect(slices.Repeat([]string{"-billing"}, len(kinds()))...)
			})
		}
	}
}

func TestAfterAStartTheStoredStateIsSentIfNoPollShowsOtherwise(t *testing.T) {
	for name, test := range map[string]struct {
		script func(*desk)
		want   time.Duration
	}{
		"the poll succeeds": {func(*desk) {}, time.Second},
		"the poll hangs":    {func(d *desk) { d.pollAt = d.now.Add(time.Hour) }, time.Minute},
		"the poll fails":    {func(d *desk) { d.pollAt = d.now.Add(time.Hour); d.NoteUnreadable(d.cluster.Name) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "slack")
			d.watch("billing")
			d.fallBehind("billing")
			d.kill(time.Minute)
			started := d.now
			test.script(d)
			d.pass(2 * time.Minute)
			if got := d.expect("+billing")[0]; got.at.Sub(started) != test.want || !strings.Contains(got.Alerts[0].Summary, "lag is 100") {
				t.Errorf("it was sent after %s as %+v", got.at.Sub(started), got.Alerts)
			}
		})
	}
}

func TestAlertmanagerIsNotRemindedAfterAnOutageOfWhatClearedDuringIt(t *testing.T) {
	d := newDesk(t, "alertmanager")
	d.config.Rules[0].KeepFiringFor = new(10 * time.Minute)
	d.reload()
	d.watch("critical-1", "critical-2")
	d.fallBehind("critical-1", "critical-2")
	d.answerAll(notify.Retryable)
	d.pass(10 * time.Minute)
	d.catchUp("critical-1")
	d.pass(time.Minute)
	d.answer, d.attempts = nil, nil
	d.pass(2 * time.Minute)
	if got := fmt.Sprint(d.attempts); strings.Contains(got, "critical-1") || !strings.Contains(got, "+critical-2") {
		t.Errorf("it was sent %s", got)
	}
}

func TestARefreshOfManyAlertsReachesThemAllEachMinute(t *testing.T) {
	d := newDesk(t, "alertmanager")
	var groups []string
	for i := range 600 {
		groups = append(groups, fmt.Sprint("group-", i))
	}
	d.watch(groups...)
	d.fallBehind(groups...)
	d.attempts = nil
	d.pass(3 * time.Minute)
	restated := map[string]int{}
	for _, a := range d.attempts {
		for _, each := range a.Alerts {
			restated[each.Group]++
		}
	}
	if len(d.attempts) != 9 || len(restated) != 600 || restated["group-599"] != 3 {
		t.Errorf("%d messages restated %d alerts", len(d.attempts), len(restated))
	}
}

func TestAClockThatIsSetBackDelaysNoMessageAndEndsNothingBeforeItBegan(t *testing.T) {
	forEachKind(t, func(d *desk, _ string) {
		d.watch("billing", "audit")
		d.fallBehind("billing")
		d.pass(time.Minute)
		d.fallBehind("audit")
		d.kill(-time.Hour)
		d.pass(2 * time.Minute)
		d.catchUp("billing")
		d.pass(6 * time.Minute)
		resolve := d.expect("+billing", "+audit", "-billing")[2].Alerts[0]
		if i := d.incident("billing"); resolve.EndsAt.Before(resolve.StartsAt) || resolve.EndsAt.After(d.now) || i.Ended.Before(i.Began) {
			d.t.Errorf("it lasted from %s to %s, and at %s the record says from %s to %s", resolve.StartsAt, resolve.EndsAt, d.now, i.Began, i.Ended)
		}
	})
}

func TestTheRecordSaysWhyNobodyWasTold(t *testing.T) {
	for want, script := range map[string]func(*desk){
		"webhook did not accept it: `no`.": func(d *desk) { d.answerAll(notify.Retryable) },
		"did not accept it: `no`":          func(d *desk) { d.answerAll(notify.Permanent) },
		"No receiver is configured.":       func(d *desk) { d.config.Receivers = nil },
		"no receiver that takes warning":   func(d *desk) { d.config.Receivers[0].MinSeverity = notify.Critical },
		"over before its message was due":  func(d *desk) { d.config.GroupWait = time.Hour },
		"It was silenced, by silence": func(d *desk) {
			_, err := d.AddSilences(d.now, Silence{Matchers: []Matcher{{Name: "consumergroup", Value: "billing"}}, EndsAt: d.now.Add(time.Hour)})
			must(d.t, err)
		},
	} {
		d := newDesk(t, "webhook")
		script(d)
		d.reload()
		d.watch("billing")
		d.fallBehind("billing")
		d.pass(5 * time.Minute)
		d.catchUp("billing")
		if i := d.incident("billing"); len(i.Told) > 0 || !strings.Contains(i.Untold, want) {
			t.Errorf("%q were told, since %q; want %q", i.Told, i.Untold, want)
		}
	}
}

func TestAStageThatIsSilencedIsNotShownAsSentBecauseAnEarlierOneWas(t *testing.T) {
	d := newDesk(t, "webhook")
	d.config.Rules = nil
	d.reload()
	d.watch("billing")
	d.fallBehind("billing")
	d.pass(15 * time.Minute)
	_, err := d.AddSilences(d.now, Silence{Matchers: []Matcher{{Name: "alertname", Value: "DataLost"}}, EndsAt: d.now.Add(time.Hour)})
	must(t, err)
	d.cluster.Topics["billing"].DeleteBefore(0, 50)
	d.pass(time.Minute)
	views, _ := d.FindByIncident(func(*alert.Stage) bool { return true }, 0, 10)
	if v := views[0]; v.Name != "DataLost" || v.SilencedBy == "" || len(v.Notified) != 1 || v.Notified[0].Alert != "ConsumerStalled" {
		t.Errorf("got %+v", views)
	}
}

func TestAMessageKeepsItsNewsIfTheIncidentEndsBeforeItIsWritten(t *testing.T) {
	d := newDesk(t, "webhook")
	d.watch("billing")
	d.fallBehind("billing")
	d.pass(time.Minute)
	to, later := d.byReceiver["webhook"][0], d.now.Add(d.config.RepeatInterval)
	reminder, _ := d.Owed(to, later)
	d.Begin(to, reminder, later)
	d.inFlight[to] = flight{batch: reminder, endsAt: later}
	d.catchUp("billing")
	if got := (tried{Message: d.Compose(to, reminder)}).String(); d.incident("billing").Ended == nil || got != "reminder +billing" {
		t.Errorf("it says %q, which its receipt would not record", got)
	}
}
