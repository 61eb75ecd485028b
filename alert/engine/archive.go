package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/incident"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
	"lagwatch/internal/store"
)

// The bounds of the record.
const (
	Retention    = 90 * 24 * time.Hour
	MaxIncidents = 100_000
	maxSpans     = 100_000

	pruneInterval = 10 * time.Minute
	timeKeyLength = 11
	horizonKey    = "spans"
)

// archive feeds the incident record, and saves it.
type archive struct {
	store      *store.Store
	recorder   *incident.Recorder
	spans      map[string]*incident.SpanRecorder // by cluster
	unrecorded []*route.Entry                    // that fired under an earlier release
}

func openArchive(st *store.Store, router *route.Router, entries []*route.Entry, strings stringPool) (*archive, error) {
	var open []*incident.Open
	err := store.Each(st, store.OpenIncidents, "", func(d *incident.Open) {
		strings.intern(&d.ID, &d.Cluster, &d.Group, &d.Topic, &d.Cause, &d.Summary)
		for i := range d.Timeline {
			strings.intern((*string)(&d.Timeline[i].Kind), &d.Timeline[i].Text)
		}
		d.Timeline = slices.Clone(d.Timeline) // without the decoder's spare room
		open = append(open, d)
	})
	unrecorded := slices.DeleteFunc(slices.Clone(entries), func(e *route.Entry) bool { return e.IncidentID != "" || e.State() != alert.Firing })
	return &archive{st, incident.NewRecorder(open, router), map[string]*incident.SpanRecorder{}, unrecorded}, err
}

// adopt records the alerts of an earlier release. Describing one gives it its incident's id.
func (a *archive) adopt(describe func(*alert.Alert), now time.Time) {
	for _, e := range a.unrecorded {
		describe(e.Alert)
	}
	a.recorder.Note(a.unrecorded, now)
	a.unrecorded = nil
}

// keep forgets all other clusters, once their spans are saved.
func (a *archive) keep(clusters []string) {
	a.recorder.Keep(clusters)
	maps.DeleteFunc(a.spans, func(name string, recorder *incident.SpanRecorder) bool {
		if slices.Contains(clusters, name) {
			return false
		}
		a.saveSpans(recorder.Changes(true))
		return true
	})
}

func (a *archive) observe(report *health.Report) {
	if a.spans[report.Cluster] == nil {
		a.spans[report.Cluster] = incident.NewSpanRecorder()
	}
	a.spans[report.Cluster].Observe(report)
	a.recorder.Observe(report)
}

// save stores what is due, or to flush, all that is unsaved.
func (a *archive) save(flush bool) {
	if flush {
		a.recorder.Flush()
	}
	for _, d := range a.recorder.Changes() {
		a.store.Write(incidentChanges(d)...)
		a.store.Throttle()
	}
	for _, recorder := range a.spans {
		a.saveSpans(recorder.Changes(flush))
	}
}

func (a *archive) saveSpans(spans []incident.Span) { a.store.Write(PutSpans(nil, spans...)...) }

func incidentChanges(d *incident.Open) []store.Change {
	if d.Final() {
		return append(PutIncident(d.Record()), store.OpenIncidents.Delete(d.ID))
	}
	return []store.Change{store.OpenIncidents.Put(d.ID, d)}
}

// timeKey sorts by time.
func timeKey(t time.Time, rest string) string {
	return fmt.Sprintf("%0*x%s", timeKeyLength, max(0, t.UnixMilli()), rest)
}

// PutIncident returns the changes that store one that has ended. Two with one id
// are both kept, as when a rule is turned off and on during one fault.
func PutIncident(r *incident.Record) []store.Change {
	key, entry := timeKey(r.Began, timeKey(r.Alerted, r.ID)), r.IndexEntry()
	return []store.Change{store.Incidents.Put(key, r), store.IncidentIndex.Put(key, store.Raw(entry.Encode()))}
}

func spanKey(s *incident.Span) string {
	return timeKey(s.From, store.Key(s.Cluster, s.Group, fmt.Sprint(s.Kind))[:12])
}

// PutSpans adds those that store spans to changes.
func PutSpans(changes []store.Change, spans ...incident.Span) []store.Change {
	for _, s := range spans {
		changes = append(changes, store.Spans.Put(spanKey(&s), store.Raw(s.Encode())))
	}
	return changes
}

// keepPruning runs apart from the alerts, since it waits for the disk.
func (e *Engine) keepPruning(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pruneInterval):
		}
		if err := prune(e.store, time.Now().Add(-Retention), MaxIncidents, maxSpans); err != nil {
			e.log.Error().Err(err).Msg("old incidents cannot be removed")
		}
	}
}

// prune removes what ended before a time, and the oldest of what is too many.
func prune(st *store.Store, before time.Time, incidents, spans int) error {
	var changes []store.Change
	var entry incident.IndexEntry
	err := st.Scan(context.Background(), store.IncidentIndex, "", func(key, row []byte) bool {
		if entry.Decode(row); incidents == 0 || entry.Ended.Before(before) {
			changes = append(changes, store.IncidentIndex.Delete(string(key)), store.Incidents.Delete(string(key)))
		} else {
			incidents--
		}
		return true
	})
	if err != nil {
		return err
	}
	var span incident.Span
	var horizon time.Time // from which every span is kept, if some go for want of room
	err = st.Scan(context.Background(), store.Spans, "", func(key, row []byte) bool {
		if span.Decode(row); span.To.Before(before) || span.To.Before(horizon) {
			changes = append(changes, store.Spans.Delete(string(key)))
		} else if spans--; spans == -1 {
			horizon = span.From
			changes = append(changes, store.Horizon.Put(horizonKey, horizon))
		}
		return true
	})
	st.Write(changes...)
	return err
}
