package engine

import (
	"context"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/collector/recent"
	"lagwatch/internal/store"
)

// The tables of what can still change. The history's are in archive.go.
const (
	liveIncidents    store.Table = "live_incidents" // by id
	outboxes         store.Table = "outboxes"       // by key
	silences         store.Table = "silences"       // by id
	checkpoints      store.Table = "loss_marks"     // by cluster
	clusterHistories store.Table = "cluster_histories"
)

// TablesByCluster are those whose keys are store.Key of a cluster's name.
func TablesByCluster() []store.Table { return []store.Table{checkpoints, clusterHistories} }

// restore carries on from the state file.
func (e *Engine) restore(recentLag alert.RecentLag) error {
	var stored []*alert.Incident
	pool := alert.NewPool()
	if err := store.Each(e.store, liveIncidents, "", func(i *alert.Incident) { stored = append(stored, pool.Share(i)) }); err != nil {
		return err
	}
	storedCheckpoints, err := store.Load[alert.Checkpoint](e.store, checkpoints, "")
	if err != nil {
		return err
	}
	histories, err := store.Load[*alert.ClusterHistory](e.store, clusterHistories, "")
	if err != nil {
		return err
	}
	storedOutboxes, err := store.Load[*route.Outbox](e.store, outboxes, "")
	if err != nil {
		return err
	}
	storedSilences, err := store.Load[route.Silence](e.store, silences, "")
	if err != nil {
		return err
	}
	e.incidents = alert.NewIncidents(stored...)
	e.evaluator = alert.NewEvaluator(e.incidents, storedCheckpoints, histories, recentLag)
	e.router = route.New(e.incidents, storedOutboxes, storedSilences, e.evaluator.Describe, time.Now())
	return nil
}

// curveStart gives an incident's curve its first points from the recent lag, which may be nil.
func curveStart(lag *recent.History) alert.RecentLag {
	const lookBack = 30 * time.Minute
	return func(report *health.Report, group, topic string) (points []alert.Point) {
		if lag == nil {
			return nil
		}
		for s := range lag.InMemory(report, group, topic, report.Time.Add(-lookBack)) {
			points = append(points, alert.Point{At: s.Time, Lag: s.Lag, Age: s.Age})
		}
		return points
	}
}

// unsaved is what the next save has to do, beside the incidents and the router's changes.
type unsaved struct {
	// clusterRows must not reach the file before the incidents, and lazyRows can wait for another write too.
	clusterRows, lazyRows []store.Change
	// switched says that a name leads to another cluster, so the incidents must not reach the file before clusterRows either.
	switched bool
	save     *save // nil unless a worker waits for it
}

// save is one round of writes.
type save struct {
	staged chan struct{} // closed once commit is set
	commit store.Pending
}

// nextSave returns the save that will hold all that has changed so far. Workers
// share it, so that many receivers cause few writes of the same incidents.
func (e *Engine) nextSave() *save {
	if e.unsaved.save == nil {
		e.unsaved.save = &save{staged: make(chan struct{})}
	}
	return e.unsaved.save
}

// wait returns nil once the save is on disk.
func (s *save) wait(ctx context.Context) error {
	select {
	case <-s.staged:
		return s.commit.Wait()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// noteClusterRows leaves a cluster's checkpoint for the next save, and its history if a step has changed that from before.
func (e *Engine) noteClusterRows(name string, before *alert.ClusterHistory) {
	u := &e.unsaved
	switch checkpoint, urgency := e.evaluator.Checkpoint(name); urgency {
	case alert.AtOnce:
		u.clusterRows = append(u.clusterRows, checkpoints.Put(store.Key(name), checkpoint))
	case alert.WithNextWrite:
		u.lazyRows = append(u.lazyRows, checkpoints.Put(store.Key(name), checkpoint))
	}
	if after := e.evaluator.ClusterHistory(name); after != before {
		u.clusterRows = append(u.clusterRows, clusterHistories.Put(store.Key(name), after))
		u.switched = u.switched || before != nil
	}
}

// saveAndRest leaves the lock to the workers for a while after a long save. In a mass incident each
// receipt changes hundreds of incidents, and the next save then writes those once for many receivers.
func (e *Engine) saveAndRest() {
	const restFactor, longestRest = 2, time.Second
	began := time.Now()
	e.save()
	e.restUntil = time.Now().Add(min(restFactor*time.Since(began), longestRest))
}

// save stages all that has changed. Each incident is a write of its own, so that a mass
// incident takes little memory. What depends on the incidents follows them.
func (e *Engine) save() {
	u := e.unsaved
	e.unsaved = unsaved{}
	var last []store.Change
	for _, i := range e.incidents.TakeUnsaved() {
		if rows := e.incidentRows(i); u.switched {
			last = append(last, rows...)
		} else {
			e.store.Write(rows...)
			e.store.Throttle()
		}
	}
	changes := e.router.TakeChanges()
	for _, o := range changes.Outboxes {
		if o.Removed {
			last = append(last, outboxes.Delete(o.Key))
		} else {
			last = append(last, outboxes.Put(o.Key, o))
		}
	}
	for _, id := range changes.EndedSilences {
		last = append(last, silences.Delete(id))
	}
	e.logDropped(&changes)
	commit := e.store.Write(append(last, u.clusterRows...)...)
	if u.save != nil {
		u.save.commit = commit
		close(u.save.staged)
	}
	for _, row := range u.lazyRows {
		e.store.WriteLater(row)
	}
	for _, recorder := range e.spans {
		e.store.Write(PutSpans(recorder.Changes(false)...)...)
	}
}

// incidentRows returns the changes that store an incident. It lets go of one that can no longer change.
func (e *Engine) incidentRows(i *alert.Incident) []store.Change {
	switch {
	case i.IsEmpty():
		e.incidents.Remove(i)
		return []store.Change{liveIncidents.Delete(i.ID)}
	case route.IsSettled(i):
		e.incidents.Remove(i)
		return append(PutIncident(i), liveIncidents.Delete(i.ID))
	}
	return []store.Change{liveIncidents.Put(i.ID, i)}
}
