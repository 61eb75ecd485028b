package state

import (
	"testing"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/store"
)

func TestTheStateOfAClusterThatIsNotWatchedGoesAfterItsRetention(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	s := open(t, dir)
	save := func(name, id string) {
		s.Save(&health.Report{
			Cluster: name, Report: &logs.Report{ClusterID: id},
			Memory: health.Memory{Clock: time.Hour, Topics: []logs.Record{{Topic: "t"}}, Groups: []health.Record{{Group: "g"}}},
			Events: []health.Event{{Cluster: name, Group: id, Kind: health.Loss}},
		})
		s.Write(s.PutChart(name, 1, store.Raw("row")), lossMarks.Put(store.Key(name), name), clusterHistories.Put(store.Key(name), name))
	}
	save("moved", "blue")
	save("moved", "green")
	save("returns", "a")
	save("removed", "b")
	prune := func(after time.Duration, clusters, names int, configured ...string) {
		t.Helper()
		must(t, s.Close())
		s = open(t, dir)
		must(t, s.PruneClusters(configured, now.Add(after)))
		for table, want := range map[store.Table]int{
			records: clusters, verdicts: clusters, clocks: clusters, charts: clusters, events: clusters,
			clusterIDs: names, lossMarks: names, clusterHistories: names,
		} {
			rows := 0
			if must(t, s.Scan(t.Context(), table, "", func(_, _ []byte) bool { rows++; return true })); rows != want {
				t.Errorf("after %v %s has %d rows, want %d", after, table, rows, want)
			}
		}
	}
	prune(0, 4, 3, "moved")
	prune(ClusterRetention-time.Hour, 4, 3, "moved", "returns")
	prune(ClusterRetention, 2, 2, "moved")
	prune(2*ClusterRetention, 1, 1, "moved")
	if kept, err := s.Memory("moved"); err != nil || len(kept.Groups) != 1 || len(kept.Topics) != 1 || s.ClusterID("moved") != "green" || s.ClusterID("removed") != "" {
		t.Errorf("the watched cluster has %v (%v)", kept, err)
	}
	must(t, s.Close())
}
