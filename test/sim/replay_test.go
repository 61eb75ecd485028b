package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"lagwatch/app/config"
	"lagwatch/app/replay"
	"lagwatch/collector/recording"
)

func TestAReplayGivesTheMessagesThatWereSent(t *testing.T) { studyReplays(t, 1) }

// studyReplays records worlds in which lagwatch is stopped and killed, and compares what was sent about each group on
// each topic with a replay of all groups, and with one of that group alone.
func studyReplays(t *testing.T, count int) {
	if *worlds > 0 {
		count = *worlds
	}
	var subjects, differ, differAlone int
	for seed := *firstSeed; seed < *firstSeed+uint64(count); seed++ {
		w := newWorld(seed)
		w.recordIn = t.TempDir()
		sent := bySubject(run(t, w, nil).heard.where(func(n notice) bool { return n.name != "MissedAlerts" }))
		fromRecording := bySubject(replayWorld(t, w, replay.Selection{}))
		all := maps.Clone(sent)
		maps.Copy(all, fromRecording)
		for _, subject := range slices.Sorted(maps.Keys(all)) {
			subjects++
			if !sameMessages(sent[subject], fromRecording[subject], timeSlack) {
				differ++
				t.Logf("-sim.seed %d, %s, down %v\n  sent     %s\n  replayed %s", seed, subject, w.outages, sent[subject], fromRecording[subject])
			}
			// Alone, a group does not wait for the others' messages, and is not reminded of along with them.
			alone := bySubject(replayWorld(t, w, replay.Selection{Groups: []string{all[subject][0].group}}))[subject]
			if !sameMessages(withoutReminders(fromRecording[subject]), withoutReminders(alone), groupInterval+timeSlack) {
				differAlone++
				t.Logf("-sim.seed %d, %s\n  with all %s\n  alone    %s", seed, subject, fromRecording[subject], alone)
			}
		}
	}
	t.Logf("Of %d groups on a topic that drew a message, %d differ in a replay, and %d in a replay of that group alone.", subjects, differ, differAlone)
	if subjects == 0 || 100*max(differ, differAlone) > mostReplaysDiffer*subjects {
		t.Errorf("want at most %d%%", mostReplaysDiffer)
	}
}

// mostReplaysDiffer is in percent. A run that restarts has forgotten a little that a replay has not, so a close call may go the other way.
const mostReplaysDiffer = 5

func replayWorld(t *testing.T, w *world, selection replay.Selection) (heard notices) {
	cfg := config.Default()
	reader, err := recording.OpenDataDir(w.recordIn, selection.Filter(&cfg))
	if err != nil {
		t.Fatal(err)
	}
	played, err := replay.New(&cfg, selection)
	if err != nil {
		t.Fatal(err)
	}
	for m, err := range played.Run(reader.Polls(), time.Time{}) {
		if err != nil {
			t.Fatal(err)
		}
		if m.Status == replay.Missed { // The webhook's summary does not name its groups.
			continue
		}
		at := w.installed + m.Time.Sub(played.Span().From)
		heard = append(heard, notice{at: at, name: m.Name, severity: m.Severity.String(), group: m.Group, topic: m.Topic, firing: m.Status != replay.Resolved, cause: m.Cause})
	}
	return slices.DeleteFunc(heard, func(n notice) bool { return n.at > w.end-pollInterval }) // The run stops at its last poll.
}

func bySubject(heard notices) map[string]notices {
	all := map[string]notices{}
	for _, n := range heard {
		subject := fmt.Sprint(n.group, " on ", n.topic)
		all[subject] = append(all[subject], n)
	}
	for _, some := range all { // Those of one message come in no fixed order.
		slices.SortStableFunc(some, func(a, b notice) int {
			return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.severity, b.severity), cmp.Compare(a.at, b.at))
		})
	}
	return all
}

// withoutReminders takes the messages about one subject, in the order of bySubject.
func withoutReminders(all notices) notices {
	return slices.CompactFunc(slices.Clone(all), func(a, b notice) bool { return a.name == b.name && a.severity == b.severity && a.firing == b.firing })
}

func sameMessages(a, b notices, slack time.Duration) bool {
	return slices.EqualFunc(a, b, func(x, y notice) bool {
		return x.name == y.name && x.severity == y.severity && x.firing == y.firing && x.cause == y.cause && (x.at-y.at).Abs() <= slack
	})
}
