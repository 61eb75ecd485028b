package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/alert/incident"
	"lagwatch/collector/logs"
	"lagwatch/internal/store"
)

// IncidentSelector picks among the incidents. It must be quick, and must not keep the index entry or call the Engine.
type IncidentSelector func(*incident.IndexEntry) bool

// FindIncidents returns a page of the selected incidents, and says how many there
// are in all. Open ones come first, and then those that began last.
func (e *Engine) FindIncidents(selects IncidentSelector, offset, limit int) (page []incident.Incident, total int, err error) {
	page = []incident.Incident{}
	e.mu.Lock()
	found := e.archive.recorder.IndexEntries(selects)
	slices.SortFunc(found, func(a, b incident.IndexEntry) int {
		return cmp.Or(logs.FalseFirst(b.Ended.IsZero(), a.Ended.IsZero()), b.Began.Compare(a.Began), cmp.Compare(b.ID, a.ID))
	})
	for _, b := range found[min(offset, len(found)):min(offset+limit, len(found))] {
		page = append(page, e.archive.recorder.Record(b.ID).Incident)
	}
	e.mu.Unlock()

	var keys []string
	total = len(found)
	err = e.eachArchived(selects, found, func(key []byte, _ *incident.IndexEntry) {
		if offset <= total && total < offset+limit {
			keys = append(keys, string(key))
		}
		total++
	})
	if err != nil {
		return nil, 0, err
	}
	archived, err := store.Get[incident.Incident](e.store, store.Incidents, keys...)
	return append(page, archived...), total, err
}

// EachIncident visits the index entries of the selected incidents, which is far cheaper than
// finding them. Visit must not keep the pointer or call the Engine.
func (e *Engine) EachIncident(selects IncidentSelector, visit func(*incident.IndexEntry)) error {
	e.mu.Lock()
	open := e.archive.recorder.IndexEntries(selects)
	e.mu.Unlock()
	for i := range open {
		visit(&open[i])
	}
	return e.eachArchived(selects, open, func(_ []byte, b *incident.IndexEntry) { visit(b) })
}

// eachArchived passes over the given open incidents, which may have been archived meanwhile.
func (e *Engine) eachArchived(selects IncidentSelector, open []incident.IndexEntry, visit func(key []byte, b *incident.IndexEntry)) error {
	seen := make(map[string]bool, len(open))
	for _, d := range open {
		seen[d.ID] = true
	}
	var b incident.IndexEntry
	return e.store.Scan(context.Background(), store.IncidentIndex, "", func(key, row []byte) bool {
		if b.Decode(row); !seen[b.ID] && selects(&b) {
			visit(key, &b)
		}
		return true
	})
}

// Incident returns one with its curve, or nil if there is none with that id.
func (e *Engine) Incident(id string) (*incident.Record, error) {
	e.mu.Lock()
	record := e.archive.recorder.Record(id)
	e.mu.Unlock()
	if record != nil {
		return record, nil
	}
	var keys []string
	err := e.store.Scan(context.Background(), store.IncidentIndex, "", func(key, _ []byte) bool {
		if string(key[2*timeKeyLength:]) == id {
			keys = append(keys, string(key))
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	records, err := store.Get[*incident.Record](e.store, store.Incidents, keys...)
	if len(records) == 0 {
		return nil, err
	}
	return records[0], nil
}

// Report returns how each group did over a period that has both limits, the least on time first.
func (e *Engine) Report(period incident.Period) ([]incident.Row, error) {
	horizons, err := store.Get[time.Time](e.store, store.Horizon, horizonKey)
	if err != nil {
		return nil, err
	}
	horizon := time.Now().Add(-Retention)
	tally := incident.NewTally(period, slices.MaxFunc(append(horizons, horizon), time.Time.Compare))
	if err := e.EachIncident(func(*incident.IndexEntry) bool { return true }, tally.AddIncident); err != nil {
		return nil, err
	}
	unsaved := e.tallyPresent(tally)
	var span incident.Span
	err = e.store.Scan(context.Background(), store.Spans, "", func(key, row []byte) bool {
		if !unsaved[string(key)] {
			span.Decode(row)
			tally.AddSpan(&span)
		}
		return true
	})
	return tally.Rows(), err
}

// tallyPresent adds the groups that exist and the spans that are in memory, and returns the keys of those.
func (e *Engine) tallyPresent(tally *incident.Tally) map[string]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	keys := map[string]bool{}
	for cluster, recorder := range e.archive.spans {
		for _, span := range recorder.Unsaved() {
			keys[spanKey(&span)] = true
			tally.AddSpan(&span)
		}
		if report := e.evaluator.Report(cluster); report != nil {
			for i := range report.Groups {
				tally.AddGroup(cluster, report.Groups[i].Name, report.Groups[i].Team)
			}
		}
	}
	return keys
}
