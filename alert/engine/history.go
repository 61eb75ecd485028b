package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/history"
	"lagwatch/collector/logs"
	"lagwatch/internal/store"
)

const (
	// maxLongReads is how many requests may read the whole history at once. The others wait, and take no memory meanwhile.
	maxLongReads = 2
	// recurrenceWindow is how far back a message counts the like incidents.
	recurrenceWindow = 24 * time.Hour
)

// IncidentSelector picks among the incidents. It must be quick, and must not keep the index entry or call the Engine.
type IncidentSelector func(*history.IndexEntry) bool

// EveryIncident selects them all.
func EveryIncident(*history.IndexEntry) bool { return true }

// IncidentQuery asks for some of the incidents.
type IncidentQuery struct {
	// Group, if it is known, has only that group's incidents read. Otherwise the whole index is.
	Group   logs.Maybe[string]
	Selects IncidentSelector
}

func (q IncidentQuery) takes(entry *history.IndexEntry) bool {
	return (!q.Group.Known || entry.Group == q.Group.Value) && q.Selects(entry)
}

// FindIncidents returns a page of the selected incidents, and says how many there
// are in all. Open ones come first, and then those that began last.
func (e *Engine) FindIncidents(ctx context.Context, q IncidentQuery, offset, limit int) (page []*alert.Incident, total int, err error) {
	if !q.Group.Known {
		if err := e.beginLongRead(ctx); err != nil {
			return nil, 0, err
		}
		defer e.endLongRead()
	}
	page, live := e.findLive(q, offset, limit)
	var keys []string
	total = len(live)
	err = e.eachPast(ctx, q, live, func(key string) {
		if offset <= total && total < offset+limit {
			keys = append(keys, key)
		}
		total++
	})
	if err != nil {
		return nil, 0, err
	}
	past, err := store.Get[*alert.Incident](e.store, pastIncidents, keys...)
	return append(page, past...), total, err
}

// LatestIncidents returns a group's open incidents and then those that ended last, up to a
// limit. It reads no more than it returns, however many the group or the history has.
func (e *Engine) LatestIncidents(ctx context.Context, group string, selects IncidentSelector, limit int) ([]*alert.Incident, error) {
	q := IncidentQuery{logs.Some(group), selects}
	found, live := e.findLive(q, 0, limit)
	var keys []string
	err := e.eachOfGroup(ctx, group, func(key string, entry *history.IndexEntry) bool {
		if len(found)+len(keys) < limit && !live[entry.ID] && selects(entry) {
			keys = append(keys, key)
		}
		return len(found)+len(keys) < limit
	})
	if err != nil {
		return nil, err
	}
	past, err := store.Get[*alert.Incident](e.store, pastIncidents, keys...)
	return append(found, past...), err
}

// IncidentsSince returns the entries of a subject's incidents that were open at some time since the given one.
func (e *Engine) IncidentsSince(ctx context.Context, subject alert.Subject, since time.Time) ([]history.IndexEntry, error) {
	e.mu.Lock()
	entries := e.liveEntriesOf(subject)
	e.mu.Unlock()
	return e.withPastSince(ctx, entries, subject, since)
}

func (e *Engine) liveEntriesOf(subject alert.Subject) (entries []history.IndexEntry) {
	for _, i := range e.incidents.Of(subject) {
		if i.HasFired() {
			entries = append(entries, history.EntryOf(i))
		}
	}
	return entries
}

// withPastSince adds a subject's past incidents to its live ones, and keeps those that were open at some time since the given one.
func (e *Engine) withPastSince(ctx context.Context, live []history.IndexEntry, subject alert.Subject, since time.Time) ([]history.IndexEntry, error) {
	entries := slices.Clone(live)
	err := e.eachOfGroup(ctx, subject.Group, func(_ string, entry *history.IndexEntry) bool {
		wasLive := slices.ContainsFunc(live, func(other history.IndexEntry) bool { return other.ID == entry.ID })
		if entry.Cluster == subject.Cluster && entry.Topic == subject.Topic && !wasLive {
			entries = append(entries, *entry)
		}
		return !entry.Ended.Before(since)
	})
	return slices.DeleteFunc(entries, func(entry history.IndexEntry) bool { return !entry.Overlaps(history.Period{Since: since}) }), err
}

// noteEarlierFaults counts the like incidents before one that has just fired. It needs the lock.
func (e *Engine) noteEarlierFaults(i *alert.Incident) {
	if i.Topic == "" { // Those about a cluster or about lagwatch itself are not counted.
		return
	}
	// If the history cannot be read, the message does without the count.
	entries, _ := e.withPastSince(context.Background(), e.liveEntriesOf(i.Subject), i.Subject, i.Alerted.Add(-recurrenceWindow))
	earlier := slices.DeleteFunc(entries, func(entry history.IndexEntry) bool { return !entry.IsEarlierFault(i) })
	if len(earlier) > 0 {
		last := slices.MaxFunc(earlier, func(a, b history.IndexEntry) int { return a.Ended.Compare(b.Ended) })
		i.Earlier, i.Previous = len(earlier), last.ID
	}
}

// Incident returns the one with an id, or nil if there is none.
func (e *Engine) Incident(ctx context.Context, id string) (*alert.Incident, error) {
	if live, _ := e.findLive(IncidentQuery{Selects: func(entry *history.IndexEntry) bool { return entry.ID == id }}, 0, 1); len(live) > 0 {
		return live[0], nil
	}
	var keys []string
	err := e.store.Scan(ctx, byID, idPrefix(id), func(key, _ []byte) bool {
		keys = append(keys, string(key[len(idPrefix(id)):]))
		return false
	})
	if err != nil {
		return nil, err
	}
	found, err := store.Get[*alert.Incident](e.store, pastIncidents, keys...)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// findLive returns copies of a page of the selected incidents that are in memory, and the ids of them all.
func (e *Engine) findLive(q IncidentQuery, offset, limit int) (page []*alert.Incident, ids map[string]bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var found []*alert.Incident
	var entry history.IndexEntry
	ids = map[string]bool{}
	for i := range e.incidents.All() {
		if !i.HasFired() || q.Group.Known && i.Group != q.Group.Value {
			continue
		}
		if entry = history.EntryOf(i); q.Selects(&entry) {
			found, ids[i.ID] = append(found, i), true
		}
	}
	slices.SortFunc(found, func(a, b *alert.Incident) int {
		return cmp.Or(logs.FalseFirst(b.IsOpen(), a.IsOpen()), b.Began.Compare(a.Began), cmp.Compare(b.ID, a.ID))
	})
	for _, i := range found[min(offset, len(found)):min(offset+limit, len(found))] {
		copied := i.ForHistory()
		if i.IsOpen() && len(i.Told) == 0 {
			copied.Untold = e.router.Untold(i)
		}
		page = append(page, copied)
	}
	return page, ids
}

// eachPast visits the keys of the selected incidents of the history, those that began last first.
// It passes over those that were live, since they may have gone to the history meanwhile.
func (e *Engine) eachPast(ctx context.Context, q IncidentQuery, live map[string]bool, visit func(key string)) error {
	if !q.Group.Known {
		return e.eachEntry(ctx, func(key []byte, entry *history.IndexEntry) {
			if !live[entry.ID] && q.takes(entry) {
				visit(string(key))
			}
		})
	}
	var keys []string
	err := e.eachOfGroup(ctx, q.Group.Value, func(key string, entry *history.IndexEntry) bool {
		if !live[entry.ID] && q.takes(entry) {
			keys = append(keys, key)
		}
		return true
	})
	slices.Sort(keys)
	for _, key := range slices.Backward(keys) {
		visit(key)
	}
	return err
}

// eachEntry reads the whole index. Visit must not keep its arguments.
func (e *Engine) eachEntry(ctx context.Context, visit func(key []byte, entry *history.IndexEntry)) error {
	var entry history.IndexEntry
	return e.store.Scan(ctx, byBeginning, "", func(key, row []byte) bool {
		entry.Decode(row)
		visit(key, &entry)
		return true
	})
}

// eachOfGroup visits a group's past incidents on every cluster, those that ended last first, for as long as visit wants more.
func (e *Engine) eachOfGroup(ctx context.Context, group string, visit func(key string, entry *history.IndexEntry) (more bool)) error {
	var entry history.IndexEntry
	return e.store.Scan(ctx, byGroup, groupKey(group), func(key, row []byte) bool {
		if entry.Decode(row); entry.Group != group {
			return true
		}
		return visit(string(key[groupKeyLength+timeKeyLength:]), &entry)
	})
}

// beginLongRead waits for a turn to read the whole history. If it returns nil, call endLongRead.
func (e *Engine) beginLongRead(ctx context.Context) error {
	select {
	case e.longReads <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Engine) endLongRead() { <-e.longReads }
