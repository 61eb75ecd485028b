package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/alert"
	"lagwatch/alert/history"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// catchUpTime covers the longest that a receiver is made to wait for news, which is a group_interval.
const catchUpTime = 6 * time.Minute

// expectKept checks that a value's JSON has every field that the earlier release showed, unchanged.
func (u *upgrade) expectKept(what string, want map[string]any, value any) {
	u.t.Helper()
	text, err := json.Marshal(value)
	must(u.t, err)
	var all map[string]any
	must(u.t, json.Unmarshal(text, &all))
	got := map[string]any{}
	for name := range want {
		got[name] = all[name]
	}
	if diff := cmp.Diff(want, got); diff != "" {
		u.t.Errorf("%s differs (-before +after):\n%s", what, diff)
	}
}

func expectAllKept[T any](u *upgrade, what string, want []map[string]any, got []T) {
	u.t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		u.t.Fatalf("there were %d %s, and now there are %d", len(want), what, len(got))
	}
	for i := range want {
		u.expectKept(fmt.Sprint("number ", i, " of the ", what), want[i], got[i])
	}
}

func TestAnUpgradeKeepsAlertsSilencesAndLosses(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		u.answer(unavailable)
		u.open()
		if damage := u.store.Damage(); damage != "" {
			u.t.Errorf("the file is taken to be damaged: %s", damage)
		}
		var alerts []string
		for _, a := range u.Alerts() {
			alerts = append(alerts, strings.TrimSpace(fmt.Sprint(a.State, " ", a.Severity, " ", a.Name, " ", a.Group)))
		}
		// The team's file has been mended, which ends its alert at once.
		want := slices.DeleteFunc(u.old.Alerts, func(line string) bool { return strings.Contains(line, "TeamFileBroken") })
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(alerts))); diff != "" {
			u.t.Errorf("the alerts differ (-before +after):\n%s", diff)
		}
		expectAllKept(u, "silences", u.old.Silences, u.Silences())
		expectAllKept(u, "events", u.old.Events, u.state.Events(func(*health.Event) bool { return true }))

		report := u.poll(u.traffic)
		for _, group := range u.old.Groups {
			var lost float64
			for _, event := range u.old.Events {
				if event["group"] == group.Name {
					lost += event["records"].(float64)
				}
			}
			if got := report.Group(group.Name).Topic(group.Topic).LostTotal; got != int64(lost) {
				u.t.Errorf("%s had lost %v records, and now has lost %d", group.Name, lost, got)
			}
		}
	})
}

func TestAnUpgradeKeepsNinetyDaysOfIncidents(t *testing.T) {
	inUpgrade(t, "outage-format-2", func(u *upgrade) {
		u.answer(unavailable)
		u.open()
		// One incident is new. It carries the overtaken resolve of job-flap to PagerDuty.
		all := u.incidents()
		if oldest := all[len(all)-1].Began; len(all) != len(u.old.Incidents)+1 || time.Since(oldest) < 89*24*time.Hour {
			u.t.Errorf("there were %d incidents, and now there are %d since %v", len(u.old.Incidents), len(all), oldest)
		}
		for _, want := range u.old.Incidents {
			id, group := want["id"].(string), want["group"].(string)
			got, err := u.Incident(u.t.Context(), id)
			if must(u.t, err); got == nil {
				u.t.Fatalf("the incident %s of %q is not found by its id", id, group)
			}
			ofGroup, _, err := u.FindIncidents(u.t.Context(), IncidentQuery{logs.Some(group), everyIncident}, 0, len(all))
			if must(u.t, err); !slices.ContainsFunc(ofGroup, func(i *alert.Incident) bool { return i.ID == id }) {
				u.t.Errorf("the incident %s is not found by its group, %q", id, group)
			}
			if slices.Contains(got.Alerts, "TeamFileBroken") {
				continue // It has ended since, with the mending of the file.
			}
			if isFromTheOutage := len(got.Stages) > 0; isFromTheOutage {
				// The timeline goes on, and who was told has a test of its own.
				got.Timeline = slices.DeleteFunc(got.Timeline, func(e alert.Entry) bool { return e.Kind == alert.UndeliveredEntry && !e.At.Before(u.old.StoppedAt) })
				delete(want, "told")
			}
			u.expectKept(fmt.Sprintf("the incident %s of %q", id, group), want, got)
		}
		rows, err := u.Report(u.t.Context(), history.Period{Since: time.Now().Add(-Retention), Until: time.Now().Add(-24 * time.Hour)}, EveryIncident)
		must(u.t, err)
		expectAllKept(u, "rows of the report", u.old.Report, slices.DeleteFunc(rows, func(r history.Row) bool { return r.Incidents == 0 }))
	})
}

func TestAfterAnUpgradeAMessageThatWasOnlyQueuedDoesNotCountAsTold(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		u.answer(unavailable)
		u.open()
		told := map[string][]string{}
		for _, i := range u.incidents() {
			told[i.Group] = i.Told
		}
		// One of the two addresses of am has accepted it.
		if got, want := told["late"], []string{"am", "fussy", "ops", "pager", "picky"}; !slices.Equal(got, want) {
			u.t.Errorf("those told of late are %q, want %q", got, want)
		}
		if got := told["hushed"]; len(got) > 0 {
			u.t.Errorf("those told of a silenced group are %q", got)
		}
	})
}

// line words news so that two releases can be compared. A key that PagerDuty had not been given before may differ.
func (u *upgrade) line(n news, known map[openAlert]news) string {
	what := n.alert
	if _, isKnown := known[n.about()]; isKnown && n.isPage() {
		what = known[n.about()].alert + " " + n.key
	}
	if n.firing {
		return n.host + " +" + what
	}
	return n.host + " -" + what
}

// isSummarized reports whether an address got a summary that lists an alert.
func isSummarized(n news, sent []news) bool {
	name, subject, _ := strings.Cut(n.alert, " ")
	return slices.ContainsFunc(sent, func(s news) bool {
		return s.host == n.host && s.alert == summaryOfMissed && strings.Contains(s.body, name+" ") && strings.Contains(s.body, subject)
	})
}

// expectUnsentToArrive checks that today's engine has said all that the earlier release went on to say.
// An alert that is over before its turn comes is summarized, as after any outage, and then needs no resolve.
// Alertmanager is restated what is true each minute, so it has a test of its own.
func (u *upgrade) expectUnsentToArrive() {
	u.t.Helper()
	known, sent, got := stillOpen(u.newsIn(u.old.Before)), u.sent(), map[string]bool{}
	for _, n := range sent {
		got[u.line(n, known)] = true
	}
	for _, n := range u.newsIn(u.old.After) {
		_, wasOpen := known[n.about()]
		switch line := u.line(n, known); {
		case got[line], n.isLease():
		case n.firing && !wasOpen && !strings.HasPrefix(n.alert, "DataLost") && isSummarized(n, sent):
		case !n.firing && !wasOpen && n.alert != summaryOfMissed:
		case n.firing && strings.Contains(n.alert, " pay-") && u.old.hasHistory():
			// It went to the top-level receivers only while its team's file was broken.
		default:
			u.t.Errorf("the earlier release went on to send %q, and this one did not", line)
		}
	}
}

func TestAfterAnUpgradeEachAddressOfAnAlertmanagerHoldsWhatStillFires(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		u.open()
		u.run(catchUpTime, u.traffic)
		held := map[string]bool{}
		for _, n := range stillOpen(u.sent()) {
			held[n.host+" "+n.alert] = true
		}
		for _, host := range []string{"am-1", "am-2"} {
			for _, name := range []string{"ConsumerStalled trio-a", "ConsumerStalled late", "DataLost stages", "DataLost twice", "Old job-old", "PartitionsUnknown"} {
				if !held[host+" "+name] {
					u.t.Errorf("%s does not hold %s", host, name)
				}
			}
			for _, name := range []string{"ConsumerStalled trio-b", "ConsumerStalled over", "ConsumerStalled hushed", "DataLost spill"} {
				if held[host+" "+name] {
					u.t.Errorf("%s holds %s", host, name)
				}
			}
		}
	})
}

func TestAfterAnUpgradeEveryUnsentMessageArrives(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		u.open()
		u.run(catchUpTime, u.traffic)
		u.expectUnsentToArrive()
	})
}

func TestAfterAnUpgradeAMessageThatWasTriedKeepsItsID(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		u.open()
		u.run(catchUpTime, u.traffic)
		before, sent, retries := u.newsIn(u.old.Before), u.sent(), 0
		for _, n := range u.newsIn(u.old.After) {
			isSame := func(other news) bool {
				return other.message == n.message && other.about() == n.about() && other.firing == n.firing
			}
			if n.message == "" || !slices.ContainsFunc(before, isSame) {
				continue
			}
			if retries++; !slices.ContainsFunc(sent, isSame) {
				u.t.Errorf("%s was not sent %s again as %s", n.host, n.alert, n.message)
			}
		}
		if retries == 0 {
			u.t.Error("the fixture has no message that was tried")
		}
	})
}

// expectNothingTwice allows each address no more firings of an alert than the earlier release went on to send it.
func (u *upgrade) expectNothingTwice() {
	u.t.Helper()
	known, allowed := stillOpen(u.newsIn(u.old.Before)), map[string]int{}
	for _, n := range u.newsIn(u.old.After) {
		allowed[u.line(n, known)]++
	}
	for _, n := range u.sent() {
		line := u.line(n, known)
		if allowed[line]--; n.firing && !n.isLease() && allowed[line] < 0 {
			u.t.Errorf("%q was sent more often than the earlier release sent it", line)
		}
	}
}

func TestAfterAnUpgradeNothingFiresTwice(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		u.open()
		u.run(30*time.Minute, u.traffic)
		u.recoverAll()
		u.expectNothingTwice()
	})
}

// expectAllResolved checks that no address is left with an open alert, and that none got a resolve without a firing.
func (u *upgrade) expectAllResolved() {
	u.t.Helper()
	before, sent := u.newsIn(u.old.Before), u.sent()
	for _, n := range stillOpen(before, sent) {
		u.t.Errorf("%s still takes %s to be firing, under %s", n.host, n.alert, n.key)
	}
	for i, n := range sent {
		if n.firing || n.isLease() || n.alert == summaryOfMissed {
			continue
		}
		switch firing, isOpen := stillOpen(before, sent[:i])[n.about()]; {
		case !isOpen:
			u.t.Errorf("%s got a resolve under %s, which was not open", n.host, n.key)
		case firing.incident != "" && firing.incident != n.incident:
			u.t.Errorf("%s heard of %s as incident %s, and of its end as %s", n.host, n.alert, firing.incident, n.incident)
		case firing.incident != "" && !firing.startsAt.Equal(n.startsAt):
			u.t.Errorf("%s heard that %s began at %v, and then at %v", n.host, n.alert, firing.startsAt, n.startsAt)
		}
	}
}

func TestAfterAnUpgradeEachOpenAlertIsResolvedUnderItsOldKey(t *testing.T) {
	for name, goesOnFor := range map[string]time.Duration{"the faults ended meanwhile": 0, "the faults go on": catchUpTime} {
		t.Run(name, func(t *testing.T) {
			afterEachRelease(t, func(u *upgrade) {
				u.open()
				u.run(goesOnFor, u.traffic)
				u.recoverAll()
				u.expectAllResolved()
				if live := rows[any](u.world, liveIncidents); len(live) > 0 {
					u.t.Errorf("%d incidents have not gone to the history", len(live))
				}
			})
		})
	}
}

func TestAfterAnUpgradeASharedPagerDutyAlertStaysOpenForItsLastIncident(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		u.open()
		u.run(30*time.Minute, u.traffic)
		before := u.newsIn(u.old.Before)
		open := stillOpen(before, u.sent())
		for _, host := range []string{"pager", "oncall", "deaf", "fussy"} {
			shared := before[slices.IndexFunc(before, func(n news) bool { return n.host == host && n.alert == "ConsumerStalled" })]
			if _, isOpen := open[shared.about()]; !isOpen {
				u.t.Errorf("the alert at %s was resolved, although trio-a is still stalled", host)
			}
		}
	})
}

// breakTeamFile leaves the file of the team pay as the earlier release last saw it, and returns a function that mends it.
func (u *upgrade) breakTeamFile() (mend func()) {
	mended, broken := u.config.Teams, team("pay")
	broken.File, broken.Fault = "pay.yaml", "no secret"
	u.config.Teams = route.Teams{broken}
	return func() { u.setTeams(mended...) }
}

func TestAfterAnUpgradeATeamWhoseFileIsStillBrokenKeepsWhatItIsOwed(t *testing.T) {
	inUpgrade(t, "outage-format-2", func(u *upgrade) {
		mend := u.breakTeamFile()
		u.open()
		u.run(catchUpTime, u.traffic)
		for _, group := range []string{"pay-1", "pay-2"} {
			if !slices.ContainsFunc(u.sent(), func(n news) bool { return n.host == "chat" && n.alert == "ConsumerStalled "+group }) {
				u.t.Errorf("the firing of %s that was queued for chat has not arrived", group)
			}
		}
		mend()
		u.run(catchUpTime, u.traffic)
		u.expectUnsentToArrive()
		u.recoverAll()
		u.expectNothingTwice()
		u.expectAllResolved()
	})
}

func TestAfterAnUpgradeABrokenTeamFileKeepsNoOtherIncidentFromTheHistory(t *testing.T) {
	inUpgrade(t, "outage-format-1", func(u *upgrade) {
		u.breakTeamFile()
		u.open()
		u.mendKafka()
		u.run(30*time.Minute, u.traffic)
		u.expectAlerts("firing warning TeamFileBroken")
		if live := rows[any](u.world, liveIncidents); len(live) != 1 {
			u.t.Errorf("%d incidents are live, want only that of the team's file", len(live))
		}
	})
}

func TestAfterAnUpgradeAPendingAlertKeepsTheTimeThatItHasServed(t *testing.T) {
	afterEachRelease(t, func(u *upgrade) {
		hasFired := func() bool {
			return slices.ContainsFunc(u.sent(), func(n news) bool { return n.alert == "Pending job-pending" })
		}
		u.open()
		if u.run(47*time.Minute, u.traffic); hasFired() {
			u.t.Error("it fired before its hour was up")
		}
		if u.run(3*time.Minute, u.traffic); !hasFired() {
			u.t.Error("it has not fired, although its hour is up")
		}
	})
}
