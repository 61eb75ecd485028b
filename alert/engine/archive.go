package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/history"
	"lagwatch/collector/health"
	"lagwatch/internal/store"
)

// The bounds of the history.
const (
	Retention    = 90 * 24 * time.Hour
	MaxIncidents = 100_000
	maxSpans     = 100_000

	pruneInterval = 10 * time.Minute
)

// The tables of the history. An incident's key is when it began, when it alerted, and its id.
const (
	pastIncidents store.Table = store.Deflated + "incidents"
	// byBeginning has an index entry under each incident's key, for the lists and the report.
	byBeginning store.Table = "incident_index"
	// byGroup has the entry again, under the group, the end and the incident's key.
	byGroup store.Table = "incidents_by_group"
	// byID has an empty row under the id and the incident's key. An earlier release could give two incidents one id.
	byID store.Table = "incidents_by_id"

	spans store.Table = "spans"
	// horizon has one row: the time from which every span is kept, if some went for want of room.
	horizon store.Table = "horizon"
)

const (
	horizonKey = "spans"

	timeKeyLength  = 11
	groupKeyLength = 12
)

// timeKey sorts by time.
func timeKey(t time.Time) string { return fmt.Sprintf("%0*x", timeKeyLength, max(0, t.UnixMilli())) }

// groupKey is the same on every cluster. Two groups may share one, so each entry's name must be checked.
func groupKey(group string) string { return store.Key(group)[:groupKeyLength] }

func keyByGroup(entry *history.IndexEntry, key string) string {
	return groupKey(entry.Group) + timeKey(entry.Ended) + key
}

func idPrefix(id string) string { return id + "/" }

// PutIncident returns the changes that add an incident to the history.
func PutIncident(i *alert.Incident) []store.Change {
	key, entry := timeKey(i.Began)+timeKey(i.Alerted)+i.ID, history.EntryOf(i)
	encoded := store.Raw(entry.Encode())
	return []store.Change{
		pastIncidents.Put(key, i.ForHistory()), byBeginning.Put(key, encoded),
		byGroup.Put(keyByGroup(&entry, key), encoded), byID.Put(idPrefix(i.ID)+key, store.Raw{}),
	}
}

func deleteIncident(entry *history.IndexEntry, key string) []store.Change {
	return []store.Change{pastIncidents.Delete(key), byBeginning.Delete(key), byGroup.Delete(keyByGroup(entry, key)), byID.Delete(idPrefix(entry.ID) + key)}
}

func spanKey(s *history.Span) string {
	return timeKey(s.From) + store.Key(s.Cluster, s.Group, fmt.Sprint(s.Kind))[:groupKeyLength]
}

// PutSpans returns the changes that store spans.
func PutSpans(all ...history.Span) (changes []store.Change) {
	for _, s := range all {
		changes = append(changes, spans.Put(spanKey(&s), store.Raw(s.Encode())))
	}
	return changes
}

func (e *Engine) observeSpans(report *health.Report) {
	if e.spans[report.Cluster] == nil {
		e.spans[report.Cluster] = history.NewSpanRecorder()
	}
	e.spans[report.Cluster].Observe(report)
}

// keepSpansOf saves and forgets the spans of all other clusters.
func (e *Engine) keepSpansOf(clusters []string) {
	for name, recorder := range e.spans {
		if !slices.Contains(clusters, name) {
			e.store.Write(PutSpans(recorder.Changes(true)...)...)
			delete(e.spans, name)
		}
	}
}

// keepPruning runs apart from the alerts, since it waits for the disk.
func (e *Engine) keepPruning(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pruneInterval):
		}
		now := time.Now()
		e.mu.Lock()
		e.router.Expire(now.Add(-Retention), MaxIncidents, now)
		e.mu.Unlock()
		e.wake.raise()
		if err := prune(ctx, e.store, now.Add(-Retention), MaxIncidents, maxSpans); err != nil && ctx.Err() == nil {
			e.log.Error().Err(err).Msg("old incidents cannot be removed")
		}
	}
}

// prune removes what ended before a time, and the oldest of what is too many.
func prune(ctx context.Context, st *store.Store, before time.Time, mostIncidents, mostSpans int) error {
	var changes []store.Change
	var entry history.IndexEntry
	kept := 0
	err := st.Scan(ctx, byBeginning, "", func(key, row []byte) bool {
		if entry.Decode(row); kept == mostIncidents || entry.Ended.Before(before) {
			changes = append(changes, deleteIncident(&entry, string(key))...)
		} else {
			kept++
		}
		return true
	})
	if err != nil {
		return err
	}
	var span history.Span
	var allKeptFrom time.Time
	kept = 0
	err = st.Scan(ctx, spans, "", func(key, row []byte) bool {
		if span.Decode(row); span.To.Before(before) || span.To.Before(allKeptFrom) {
			changes = append(changes, spans.Delete(string(key)))
		} else if kept++; kept == mostSpans+1 {
			allKeptFrom = span.From
			changes = append(changes, horizon.Put(horizonKey, allKeptFrom))
		}
		return true
	})
	st.Write(changes...)
	return err
}
