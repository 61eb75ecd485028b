package statefile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/internal/store"
)

// These tables are new in format 3.
const (
	liveIncidents store.Table = "live_incidents"
	outboxes      store.Table = "outboxes"
)

const checkpoints store.Table = "loss_marks"

// joinIncidents makes one row of each incident's alerts, record and queued messages.
func joinIncidents(old store.View, now time.Time) (changes []store.Change, _ error) {
	rows, err := loadAlerts(old)
	if err != nil {
		return nil, err
	}
	queues, err := loadQueues(old)
	if err != nil {
		return nil, err
	}
	queues = withUnlistedAddresses(queues, rows)
	for _, q := range queues {
		changes = append(changes, outboxes.Put(q.key(), q.outbox()))
	}
	live := byIncident(newStages(rows, queues, now))
	records, historyChanges, err := takeRecords(old, live)
	if err != nil {
		return nil, err
	}
	for id, stages := range live {
		changes = append(changes, liveIncidents.Put(id, joinIncident(id, records[id], stages)))
	}
	for _, table := range []store.Table{alerts, openIncidents, queued, messageBodies, deliveries} {
		if err := old.Each(table, func(row store.Row) { changes = append(changes, table.Delete(row.Key)) }); err != nil {
			return nil, err
		}
	}
	return append(changes, historyChanges...), nil
}

// loadAlerts adds to each alert the time that it had counted on its cluster's clock.
func loadAlerts(old store.View) ([]*oldAlert, error) {
	clocks := map[string]time.Duration{}
	err := eachObject(old, checkpoints, func(_ string, row object) {
		clocks[field[string](row, "cluster")] = time.Duration(number(row, "clock"))
	})
	if err != nil {
		return nil, err
	}
	rows, err := loadAll[oldAlert](old, alerts)
	for _, a := range rows {
		if a.Clock != 0 {
			a.Watched += max(0, clocks[a.Cluster]-a.Clock)
		}
	}
	// In format 3 ClusterChanged is never pending, and an alert that ended while it was pending is nobody's concern.
	return slices.DeleteFunc(rows, func(a *oldAlert) bool {
		return a.FiredAt.IsZero() && (a.Name == "ClusterChanged" || a.hasEnded())
	}), err
}

// byIncident gives an id to the stages that have none: pending ones, and all of format 1.
func byIncident(all []*stage) map[string][]*stage {
	// openSince is when each subject's open incident first fired.
	openBySubject, openSince := map[string]string{}, map[string]time.Time{}
	for _, s := range all {
		if !s.isStage() || s.hasEnded() {
			continue
		}
		subject := s.subject()
		openBySubject[subject] = cmp.Or(s.IncidentID, openBySubject[subject], s.newID())
		if since, found := openSince[subject]; !s.FiredAt.IsZero() && (!found || s.FiredAt.Before(since)) {
			openSince[subject] = s.FiredAt
		}
	}
	incidents := map[string][]*stage{}
	for _, s := range all {
		// A stage of format 1 could end by itself. As an incident of its own, it would be told after a later stage with its labels.
		since, hasFired := openSince[s.subject()]
		endedWithinOpen := hasFired && s.hasEnded() && !s.FiredAt.Before(since)
		id := s.IncidentID
		switch {
		case id != "":
		case s.isStage() && (!s.hasEnded() || endedWithinOpen):
			id = openBySubject[s.subject()]
		default:
			id = s.newID()
		}
		incidents[id] = append(incidents[id], s)
	}
	return incidents
}

func (s *stage) newID() string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, s.key(), s.Since.UnixNano())))
}

// keptFields are those of a record that format 3 has as they were.
var keptFields = []string{
	"team", "alerts", "severity", "cause", "causes", "summary", "alerted", "peak_lag", "peak_lag_seconds",
	"lost", "skipped", "possibly_lost", "losses", "timeline", "timeline_omitted", "curve",
}

// joinIncident takes the incident's record, which is nil if it had none.
func joinIncident(id string, record oldRecord, stages []*stage) object {
	first := stages[0]
	var pending []object
	var fired []*stage
	for _, s := range stages {
		if s.FiredAt.IsZero() {
			pending = append(pending, s.row())
		} else {
			fired = append(fired, s)
		}
	}
	slices.SortStableFunc(fired, func(a, b *stage) int {
		return cmp.Or(a.FiredAt.Compare(b.FiredAt), a.ResolvedAt.Compare(b.ResolvedAt))
	})
	incident := object{"id": id, "cluster": first.Cluster, "group": first.Group, "topic": first.Topic, "per_topic": first.PerTopic, "pending": pending}
	if len(fired) == 0 {
		return incident
	}
	if record == nil {
		maps.Copy(incident, newRecord(fired))
	}
	for _, key := range keptFields {
		if value, found := record[key]; found {
			incident[key] = value
		}
	}
	var rows []object
	for _, s := range fired {
		rows = append(rows, s.row())
	}
	// The timeline has named this silence, and would name it again. With more stages or silences, it is not known which matched which.
	if silences := slices.Collect(maps.Keys(recordField[object](record, "silences"))); len(silences) == 1 && len(rows) == 1 {
		rows[0]["silenced_by"] = silences[0]
	}
	incident["stages"], incident["told"] = rows, told(record, fired)
	incident["began"] = fired[0].Since // It was the startsAt of the messages, which the record had rounded.
	maps.Copy(incident, progress(record, fired))
	return incident
}

// newRecord is for the alerts of format 1, which kept no history.
func newRecord(fired []*stage) object {
	severities := []string{"info", "warning", "critical"}
	first, severity := fired[0], 0
	var names []string
	timeline := []object{{"at": first.Since, "kind": "began", "text": "The incident began."}}
	for _, s := range fired {
		if !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
		severity = max(severity, slices.Index(severities, s.Severity))
		timeline = append(timeline, object{"at": s.FiredAt, "kind": "fired", "text": fmt.Sprintf("%s fired (%s). %s", s.Name, s.Severity, s.Summary)})
	}
	return object{
		"team": first.Labels["team"], "alerts": names, "severity": severities[severity],
		"summary": cmp.Or(first.Summary, first.Outcome), "alerted": first.FiredAt, "timeline": timeline,
	}
}

// told leaves out the receivers that format 2 listed only because a message was queued for them.
func told(record oldRecord, fired []*stage) []string {
	hasHeard := map[string]bool{}
	for _, s := range fired {
		for _, r := range s.receipts {
			isRealAddress := r.queue.Replica != otherAddresses
			hasHeard[r.Receiver] = hasHeard[r.Receiver] || isRealAddress && r.Knows == heard
		}
	}
	for _, name := range recordField[[]string](record, "told") {
		// One with no receipt has had its resolve.
		if _, hasReceipt := hasHeard[name]; !hasReceipt {
			hasHeard[name] = true
		}
	}
	maps.DeleteFunc(hasHeard, func(_ string, heard bool) bool { return !heard })
	return slices.Sorted(maps.Keys(hasHeard))
}

// progress says whether an incident has cleared or ended, which in format 2 each of its alerts says for itself.
func progress(record oldRecord, fired []*stage) object {
	byClearing := func(a, b *stage) int { return a.ClearedAt.Compare(b.ClearedAt) }
	firing := slices.DeleteFunc(slices.Clone(fired), func(s *stage) bool { return s.hasEnded() })
	if ended := recordField[time.Time](record, "ended"); len(firing) == 0 && !ended.IsZero() { // The stage that ended last may have had all its resolves sent.
		return object{"cleared": ended, "ended": ended, "recovered": recordField[bool](record, "recovered")}
	}
	if len(firing) == 0 {
		last := slices.MaxFunc(fired, byClearing)
		return object{"cleared": last.ClearedAt, "ended": last.ClearedAt, "recovered": last.Recovered}
	}
	state := object{"quiet": firing[0].Quiet, "dormant": firing[0].Dormant, "unseen_since": lastSeen(record, firing)}
	if allCleared := !slices.MinFunc(firing, byClearing).ClearedAt.IsZero(); allCleared {
		last := slices.MaxFunc(firing, byClearing)
		state["cleared"], state["hold"] = last.ClearedAt, object{"counted": last.Watched}
	}
	return state
}

// lastSeen is the last poll that left a trace in an open incident.
func lastSeen(record oldRecord, firing []*stage) time.Time {
	var times []time.Time
	for _, s := range firing {
		times = append(times, s.FiredAt, s.At, s.ClearedAt)
	}
	for _, point := range recordField[[][1]int64](record, "curve") { // A point starts with its time in Unix seconds.
		times = append(times, time.Unix(point[0], 0).UTC())
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// row is the stage in format 3.
func (s *stage) row() object {
	row := object{"name": s.Name, "severity": s.Severity, "labels": s.Labels, "when": s.When, "notify": s.Notify, "since": s.Since}
	if s.FiredAt.IsZero() {
		row["for"] = object{"counted": s.Watched}
		return row
	}
	baseline := object{"committed": s.Committed, "had_lag": s.Lag != nil && *s.Lag > 0, "lost": s.LostBefore}
	if s.TopicID != nil {
		baseline["topic_id"] = s.TopicID
	}
	maps.Copy(row, object{
		"fired_at": s.FiredAt, "deadline": s.Deadline, "renewals": s.renewals(), "renewed_at": s.RenewedAt,
		"baseline": baseline, "words": s.words, "suppressed": s.Muted,
		"receipts": slices.SortedFunc(maps.Values(s.receipts), func(a, b *receipt) int { return cmp.Compare(a.Outbox, b.Outbox) }),
	})
	if s.Lapsed {
		row["lapsed_at"] = cmp.Or(s.ClearedAt, s.At, s.FiredAt)
	}
	if s.hasEnded() {
		row["end"] = object{"at": s.ResolvedAt, "cleared": s.ClearedAt, "outcome": s.Outcome, "recovered": s.Recovered}
	}
	return row
}
