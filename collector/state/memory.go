package state

import (
	"maps"
	"slices"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/store"
)

const (
	records    store.Table = "records"  // of topics
	verdicts   store.Table = "verdicts" // of groups
	clocks     store.Table = "clocks"
	lostTotals store.Table = "lost_totals" // one row for each cluster
)

// Save stages a report's events and records, and returns at once. A group's record and events are one transaction.
func (s *Store) Save(report *health.Report) {
	s.SetClusterID(report.Cluster, report.ClusterID)
	cluster := s.clusterKey(report.Cluster)
	switch memory := &report.Memory; { // The clock goes first, since the records hold times on it.
	case memory.ClockCanWait:
		s.WriteLater(clocks.Put(cluster, memory.Clock))
	case memory.Clock != 0:
		s.Write(clocks.Put(cluster, memory.Clock))
	}
	byGroup := map[string][]store.Change{}
	add := func(table store.Table, key string, record any, gone bool) {
		if gone {
			byGroup[key] = append(byGroup[key], table.Delete(cluster+key))
		} else {
			byGroup[key] = append(byGroup[key], table.Put(cluster+key, record))
		}
	}
	for i := range report.Memory.Topics {
		record := &report.Memory.Topics[i]
		add(records, store.Key("", record.Topic), record, record.Gone)
	}
	for i := range report.Memory.Groups {
		record := &report.Memory.Groups[i]
		add(verdicts, store.Key(record.Group), record, record.Gone)
	}
	s.events.Lock()
	defer s.events.Unlock()
	s.addEvents(report)
	if len(report.Events)+len(report.Memory.Groups) > 0 {
		for group, change := range s.unsavedEvents(report) {
			byGroup[store.Key(group)] = append(byGroup[store.Key(group)], change)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		s.Write(byGroup[group]...)
	}
	if deferred := report.Memory.Deferred; deferred != nil {
		s.Write(lostTotals.Put(cluster, deferred))
	}
}

// Memory returns what a cluster's verdicts carry on from.
func (s *Store) Memory(cluster string) (memory health.Memory, err error) {
	clock, err := store.Load[time.Duration](s.Store, clocks, s.clusterKey(cluster))
	if err != nil {
		return memory, err
	}
	if len(clock) > 0 {
		memory.Clock = clock[0]
	}
	deferred, err := store.Get[health.LostTotals](s.Store, lostTotals, s.clusterKey(cluster))
	if err != nil {
		return memory, err
	}
	if len(deferred) > 0 {
		memory.Deferred = deferred[0]
	}
	if memory.Topics, err = store.Load[logs.Record](s.Store, records, s.clusterKey(cluster)); err != nil {
		return memory, err
	}
	memory.Groups, err = store.Load[health.Record](s.Store, verdicts, s.clusterKey(cluster))
	return memory, err
}
