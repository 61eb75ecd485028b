package state

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/store"
)

// These stand for the tables of another package that are keyed by a cluster's name.
const (
	lossMarks        store.Table = "loss_marks"
	clusterHistories store.Table = "cluster_histories"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	file, err := store.Open(dir, store.Format{}, zerolog.Nop())
	must(t, err)
	s, err := New(file, lossMarks, clusterHistories)
	must(t, err)
	return s
}

func anyEvent(*health.Event) bool { return true }

func TestRecordsAreKeptByClusterUntilGone(t *testing.T) {
	dir, long := t.TempDir(), strings.Repeat("g", 32767)
	s := open(t, dir)
	s.Save(&health.Report{Cluster: "prod", Report: &logs.Report{}, Memory: health.Memory{Groups: []health.Record{{Group: long}, {Group: "old"}}}})
	s.Save(&health.Report{Cluster: "prod2", Report: &logs.Report{}, Memory: health.Memory{Groups: []health.Record{{Group: "old"}}}})
	s.Save(&health.Report{Cluster: "prod", Report: &logs.Report{}, Memory: health.Memory{Groups: []health.Record{{Group: "old", Gone: true}}}})
	must(t, s.Close())

	s = open(t, dir)
	defer s.Close()
	for cluster, want := range map[string]string{"prod": long, "prod2": "old"} {
		memory, err := s.Memory(cluster)
		must(t, err)
		if got := memory.Groups; len(got) != 1 || got[0].Group != want {
			t.Errorf("%s has %d records, want only its own", cluster, len(got))
		}
	}
}

func TestAnEventThatGoesOnReplacesItsEarlierForm(t *testing.T) {
	dir, began := t.TempDir(), time.Unix(1e9, 0).UTC()
	loss := health.Event{Cluster: "prod", Group: "g", Topic: "t", Kind: health.Loss, Began: began, Updated: began, Records: 60}
	rewind := health.Event{Cluster: "prod", Group: "g", Topic: "t", Kind: health.Rewind, Began: began, Updated: began.Add(time.Second)}
	s := open(t, dir)
	s.Save(&health.Report{Cluster: "prod", Report: &logs.Report{}, Events: []health.Event{loss, rewind}})
	must(t, s.Close())

	s = open(t, dir)
	defer s.Close()
	loss.Records, loss.Updated = 90, began.Add(time.Minute)
	s.Save(&health.Report{Cluster: "prod", Report: &logs.Report{}, Events: []health.Event{loss}})
	if diff := cmp.Diff([]*health.Event{&loss, &rewind}, s.Events(anyEvent)); diff != "" {
		t.Error(diff)
	}
	if got := s.Events(func(e *health.Event) bool { return e.Kind == health.Rewind }); len(got) != 1 {
		t.Errorf("the filter kept %d events", len(got))
	}
}

func TestOnlyTheNewestEventsAreKept(t *testing.T) {
	dir, report := t.TempDir(), &health.Report{Report: &logs.Report{}}
	for i := range MaxEvents + 50 {
		at := time.Unix(int64(i), 0)
		report.Events = append(report.Events, health.Event{Kind: health.Loss, Began: at, Updated: at})
	}
	s := open(t, dir)
	s.Save(report)
	must(t, s.Close())

	s = open(t, dir)
	defer s.Close()
	if kept := s.Events(anyEvent); len(kept) != MaxEvents || kept[MaxEvents-1].Began.Unix() != 50 {
		t.Errorf("kept %d events, the oldest from %v", len(kept), kept[len(kept)-1].Began.Unix())
	}
}

func TestRewindsDoNotPushALossOffTheRecord(t *testing.T) {
	report := &health.Report{Report: &logs.Report{}, Events: []health.Event{{Kind: health.Loss, Began: time.Unix(0, 0), Updated: time.Unix(0, 0)}}}
	for i := range MaxEvents + 50 {
		at := time.Unix(int64(1+i), 0)
		report.Events = append(report.Events, health.Event{Kind: health.Rewind, Began: at, Updated: at})
	}
	s := open(t, t.TempDir())
	defer s.Close()
	s.Save(report)
	if kept := s.Events(anyEvent); len(kept) != MaxEvents+1 || kept[MaxEvents].Kind != health.Loss {
		t.Errorf("kept %d events, and the oldest is a %s", len(kept), kept[len(kept)-1].Kind)
	}
}
