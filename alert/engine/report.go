package engine

import (
	"context"
	"slices"
	"time"

	"lagwatch/alert/history"
	"lagwatch/internal/store"
)

// Report says how each group did over a period that has both limits, the least on time first. It counts the selected incidents.
func (e *Engine) Report(ctx context.Context, period history.Period, counts IncidentSelector) ([]history.Row, error) {
	if err := e.beginLongRead(ctx); err != nil {
		return nil, err
	}
	defer e.endLongRead()
	horizons, err := store.Get[time.Time](e.store, horizon, horizonKey)
	if err != nil {
		return nil, err
	}
	tally := history.NewTally(period, slices.MaxFunc(append(horizons, time.Now().Add(-Retention)), time.Time.Compare))
	liveIDs, unsavedSpans := e.tallyPresent(tally, counts)
	err = e.eachEntry(ctx, func(_ []byte, entry *history.IndexEntry) {
		if !liveIDs[entry.ID] && counts(entry) {
			tally.AddIncident(entry)
		}
	})
	if err != nil {
		return nil, err
	}
	var span history.Span
	err = e.store.Scan(ctx, spans, "", func(key, row []byte) bool {
		if !unsavedSpans[string(key)] {
			span.Decode(row)
			tally.AddSpan(&span)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	return tally.Rows(), nil
}

// tallyPresent adds the groups that exist, and the incidents and spans that are in memory. It returns the ids and the keys of those.
func (e *Engine) tallyPresent(tally *history.Tally, counts IncidentSelector) (ids, spanKeys map[string]bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	ids, spanKeys = map[string]bool{}, map[string]bool{}
	for cluster, recorder := range e.spans {
		for _, span := range recorder.Unsaved() {
			spanKeys[spanKey(&span)] = true
			tally.AddSpan(&span)
		}
		if report := e.evaluator.Report(cluster); report != nil {
			for i := range report.Groups {
				tally.AddGroup(cluster, report.Groups[i].Name, report.Groups[i].Team)
			}
		}
	}
	for i := range e.incidents.All() {
		if !i.HasFired() {
			continue
		}
		ids[i.ID] = true
		if entry := history.EntryOf(i); counts(&entry) {
			tally.AddIncident(&entry)
		}
	}
	return ids, spanKeys
}
