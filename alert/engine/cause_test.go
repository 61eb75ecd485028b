package engine

import (
	"os"
	"strings"
	"testing"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

func TestAMessageHoldsOnlyWhatBearsOnTheIncident(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		billing := w.healthy("it's billing")
		w.run(12*time.Minute, w.produce, func() {
			w.orders.Produce(1, 10)
			billing.Commit(w.orders, 1, w.orders.Partitions[1].End-5)
		})
		notes := w.last().Annotations
		w.contains(notes["summary"], "`it's billing` is 10m late on `orders`: Partition 0 has been stuck at or after offset 0")
		w.contains(notes["description"], "2 of 3 partitions are fine.")
		w.contains(notes["runbook_url"], "http://lagwatch/runbook#stuck_partition")
		w.contains(notes["commands"], "# See the records from there", "\nkafka-console-consumer.sh --bootstrap-server kafka-0:9092 --topic orders --partition 0 --offset 0 ",
			`lagwatch explain --url http://lagwatch --cluster default --group 'it'\''s billing'`)
		if text := notes["description"]; strings.Contains(text, "deleted") || strings.Contains(text, "Partition 1") || notes["retention_headroom_seconds"] == "" {
			t.Errorf("a week of retention is a figure for programs alone, and partition 1 is fine: %v", notes)
		}
	})
}

func TestAMessageSaysNothingOfMembersThatHaveJustLeft(t *testing.T) {
	for partitions, want := range map[int]string{1: "Partition 0 has been stuck at or after offset 0", 3: "The group has no members."} {
		t.Run(want, func(t *testing.T) {
			inWorld(t, []alert.Rule{{Name: "ConsumerStopped", Severity: notify.Critical}}, func(w *world) {
				billing := w.healthy("billing")
				produce := func() {
					for partition := range partitions {
						w.orders.Produce(partition, 100)
					}
				}
				w.run(20*time.Minute, produce)
				billing.Leave()
				w.run(time.Minute, produce)
				w.expect("warning ConsumerStalled +billing", "critical ConsumerStopped +billing")
				w.contains(w.last().Annotations["summary"], want)
				w.contains(w.last().Annotations["advice"], "See whether the application is running")
			})
		})
	}
}

func TestRetentionIsToldOnceWhenItIsNear(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		w.healthy("billing")
		w.run(40*time.Minute, w.produce)
		w.expect("warning ConsumerStalled +billing", "warning RetentionRisk +billing")
		for _, p := range w.accepted("ops") {
			if text := w.alertsIn(p)[0].Annotations["description"]; strings.Count(text, "can be deleted in") != 1 {
				t.Errorf("got %s", text)
			}
		}
	})
}

func TestAllStagesOfAnIncidentHaveOneIDThroughARestart(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		w.orders.Retention.Time = logs.Some(time.Hour)
		billing := w.healthy("billing")
		w.run(15*time.Minute, w.produce)
		w.crash()
		w.run(40*time.Minute, w.produce)
		w.run(time.Hour, w.produce, func() { billing.CatchUp(w.orders) })
		w.expectAlerts()
		first, told := w.last().Annotations["incident"], 0
		for _, p := range w.accepted("ops") {
			for _, a := range w.alertsIn(p) {
				if told++; a.Annotations["incident"] != first || len(first) != 12 {
					t.Errorf("%s %s has the incident %q, and the last %q", a.Status, a.Labels["alertname"], a.Annotations["incident"], first)
				}
			}
		}
		w.run(15*time.Minute, w.produce)
		if next := w.last(); told != 6 || next.Status != "firing" || next.Annotations["incident"] == first {
			t.Errorf("after %d alerts of incident %s came %v", told, first, next)
		}
	})
}

func TestAdviceAfterALossSaysFirstWhatARestartWouldSkip(t *testing.T) {
	for name, test := range map[string]struct {
		rules  []alert.Rule
		script func(*world)
	}{
		"stopped":       {script: func(w *world) { w.healthy("billing").Leave() }},
		"stuck":         {script: func(w *world) { w.healthy("billing") }},
		"long dead":     {script: func(w *world) { w.Group("billing").CatchUp(w.orders) }},
		"a user's rule": {[]alert.Rule{behind("lost > 0"), {Name: "DataLost", Enabled: new(false)}}, func(w *world) { w.healthy("billing").Leave() }},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, test.rules, func(w *world) {
				test.script(w)
				w.orders.Produce(0, 500)
				if name != "long dead" {
					w.run(12 * time.Minute)
				}
				w.orders.DeleteBefore(0, 12)
				w.run(12 * time.Minute)
				notes := w.last().Annotations
				if want := "First reset the partitions that lost data to earliest: with auto.offset.reset=latest, a restart would also skip 488 records"; !strings.HasPrefix(notes["advice"], want) {
					t.Errorf("after %q the advice is %q", w.heard("ops"), notes["advice"])
				}
				w.contains(notes["commands"], "--topic orders:0 --reset-offsets --to-earliest --dry-run")
				if strings.Contains(notes["commands"], "--to-offset") {
					t.Errorf("it offers to skip a record that is not to blame: %s", notes["commands"])
				}
			})
		})
	}
}

func TestAnAlertWithNoCauseLinksToItsOwnEntryAndAUsersRuleToNone(t *testing.T) {
	inWorld(t, []alert.Rule{behind("lag > 0")}, func(w *world) {
		w.healthy("billing")
		w.run(time.Minute, w.produce)
		if link := w.last().Annotations["runbook_url"]; link != "" {
			t.Errorf("a user's rule links to %s", link)
		}
		w.Down = os.ErrDeadlineExceeded
		w.run(5 * time.Minute)
		w.contains(w.last().Annotations["runbook_url"], "http://lagwatch/runbook#clusterunreadable")
	})
}

func TestTheDocsCoverEveryCause(t *testing.T) {
	for page, before := range map[string]string{"runbook.md": "\n## ", "causes.md": "`"} {
		text, err := os.ReadFile("../../docs/" + page)
		must(t, err)
		for _, cause := range health.Causes() {
			if entry := before + cause.String() + before[:1]; !strings.Contains(string(text), entry) {
				t.Errorf("docs/%s lacks %q", page, entry)
			}
		}
	}
}
