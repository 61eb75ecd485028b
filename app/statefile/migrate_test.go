package statefile

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"lagwatch/internal/store"
)

// These tests write rows that are too rare or too many for a released file to hold. Those files are tested in alert/engine.

func minute(n int) time.Time { return time.Unix(1e9, 0).UTC().Add(time.Duration(n) * time.Minute) }

// convertedIncident is what the tests read of format 3.
type convertedIncident struct {
	Stages []struct {
		Name     string
		Words    struct{ Summary string }
		End      *struct{ Outcome string }
		Receipts []receipt
	}
}

func writeFile(t *testing.T, number int, rows ...store.Change) (dir string) {
	t.Helper()
	dir, earlier := t.TempDir(), format(minute(0))
	earlier.Migrations = earlier.Migrations[:number-1]
	s, err := store.Open(dir, earlier, zerolog.Nop())
	must(t, err)
	s.Write(rows...)
	must(t, s.Close())
	return dir
}

func convertRows(t *testing.T, number int, rows ...store.Change) []convertedIncident {
	t.Helper()
	s, err := store.Open(writeFile(t, number, rows...), format(minute(100)), zerolog.Nop())
	must(t, err)
	defer s.Close()
	incidents, err := store.Load[convertedIncident](s, liveIncidents, "")
	must(t, err)
	return incidents
}

// alertOf returns an alert about one group, with some more fields.
func alertOf(name string, fields object) object {
	fields["name"], fields["severity"], fields["cluster"], fields["group"], fields["topic"] = name, "warning", "east", "billing", "orders"
	return fields
}

func queuedRow(sequence int, id string, alerts ...object) store.Change {
	return queued.Put(fmt.Sprintf("%016x", sequence), object{"sequence": sequence, "message": object{"id": id, "receiver": "pager", "alerts": alerts}})
}

func noticeOf(thread string) []object {
	return []object{{"receiver": "pager", "at": minute(1), "message": thread, "incident": thread}}
}

// threadsOf lists each stage's name and its thread at the receiver's first address.
func threadsOf(i convertedIncident) (threads []string) {
	for _, s := range i.Stages {
		for _, r := range s.Receipts {
			if r.Outbox == "pager/0" {
				threads = append(threads, s.Name+" "+r.Thread)
			}
		}
	}
	return threads
}

func expectOneIncident(t *testing.T, incidents []convertedIncident, threads ...string) {
	t.Helper()
	if len(incidents) != 1 || !slices.Equal(threadsOf(incidents[0]), threads) {
		t.Fatalf("the incidents are %+v, want one with %q", incidents, threads)
	}
}

func TestTwoQueuedEndsOfOneAlertKeepBothTheirThreads(t *testing.T) {
	incidents := convertRows(t, 1,
		queuedRow(1, "end-1", alertOf("Behind", object{"starts_at": minute(0), "ends_at": minute(5), "incident": "first"})),
		queuedRow(2, "second", alertOf("Behind", object{"starts_at": minute(0), "incident": "second"})),
		queuedRow(3, "end-2", alertOf("Behind", object{"starts_at": minute(0), "ends_at": minute(9), "incident": "second"})),
	)
	expectOneIncident(t, incidents, "Behind first", "Behind second")
}

func TestAStageOfFormatOneThatEndedDuringAnOpenIncidentKeepsItsPlaceInIt(t *testing.T) {
	incidents := convertRows(t, 1,
		alerts.Put("1", alertOf("ConsumerStalled", object{"since": minute(0), "fired_at": minute(0), "notices": noticeOf("stall")})),
		alerts.Put("3", alertOf("DataLost", object{"since": minute(40), "fired_at": minute(40), "notices": noticeOf("second")})),
		queuedRow(1, "first", alertOf("DataLost", object{"starts_at": minute(10), "incident": "first"})),
		queuedRow(2, "end", alertOf("DataLost", object{"starts_at": minute(10), "ends_at": minute(25), "incident": "first"})),
		queuedRow(3, "second", alertOf("DataLost", object{"starts_at": minute(40), "incident": "second"})),
	)
	expectOneIncident(t, incidents, "ConsumerStalled stall", "DataLost first", "DataLost second")
}

func TestAQueuedFiringOfAnAlertThatHasEndedKeepsTheWordsOfTheFault(t *testing.T) {
	incidents := convertRows(t, 1,
		alerts.Put("1", alertOf("Behind", object{
			"since": minute(0), "fired_at": minute(0), "resolved_at": minute(5), "summary": "It caught up.", "notices": noticeOf("first"),
		})),
		queuedRow(1, "first", alertOf("Behind", object{"starts_at": minute(0), "summary": "The lag is 60.", "incident": "first"})),
	)
	expectOneIncident(t, incidents, "Behind first")
	if s := incidents[0].Stages[0]; s.Words.Summary != "The lag is 60." || s.End.Outcome != "It caught up." {
		t.Errorf("it fired with %q, and ended with %q", s.Words.Summary, s.End.Outcome)
	}
}

func TestAFullQueueAboutOneAlertKeepsEveryThread(t *testing.T) {
	const episodes = 5000 // A queue held 10,000 messages at most.
	var rows []store.Change
	for i := range episodes {
		thread, began := fmt.Sprint("thread-", i), minute(2*i)
		rows = append(rows,
			queuedRow(2*i, thread, alertOf("Behind", object{"starts_at": began, "incident": thread})),
			queuedRow(2*i+1, "end-of-"+thread, alertOf("Behind", object{"starts_at": began, "ends_at": minute(2*i + 1), "incident": thread})),
		)
	}
	threads := map[string]bool{}
	for _, i := range convertRows(t, 1, rows...) {
		if r := i.Stages[0].Receipts[0]; r.Knows == missed && r.InDoubt {
			threads[r.Thread] = true
		}
	}
	if len(threads) != episodes {
		t.Errorf("%d firings of %d are still owed in their threads", len(threads), episodes)
	}
}

func TestThePartsOfAQueuedMessageAreReadInOrder(t *testing.T) {
	const key = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	dir := writeFile(t, 1,
		messageBodies.Put(key+"00000000", []object{{"group": "a"}, {"group": "b"}}),
		messageBodies.Put(key+"00000002", []object{{"group": "c"}}),
	)
	var groups []string
	read := func(old store.View) ([]store.Change, error) {
		bodies, err := loadBodies(old)
		for _, a := range bodies[key] {
			groups = append(groups, a.Group)
		}
		return nil, err
	}
	s, err := store.Open(dir, store.Format{Migrations: []store.Migration{read}}, zerolog.Nop())
	must(t, err)
	must(t, s.Close())
	if !slices.Equal(groups, []string{"a", "b", "c"}) {
		t.Errorf("the alerts are those of %q", groups)
	}
}
