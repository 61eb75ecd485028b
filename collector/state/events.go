package state

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync"

	"lagwatch/collector/health"
	"lagwatch/internal/store"
)

// MaxEvents bounds the events kept of each kind, so that a group that keeps
// rewinding cannot push a loss off the record. Those updated longest ago go first.
const MaxEvents = 10_000

const events store.Table = "events"

// eventLog holds every event in memory too, so that reading them needs no disk.
type eventLog struct {
	sync.Mutex
	byKey map[string]loggedEvent
}

type loggedEvent struct {
	*health.Event
	hasRow, unsaved bool
}

// addEvents takes in a report's events, and drops the oldest of a kind that has too many.
func (s *Store) addEvents(report *health.Report) {
	log, qualifier := s.events.byKey, s.cluster(report.Cluster).qualifier()
	for _, event := range report.Events {
		event.ClusterID = qualifier
		key := eventKey(&event)
		log[key] = loggedEvent{&event, log[key].hasRow, true}
	}
	if len(report.Events) == 0 || len(log) <= MaxEvents {
		return
	}
	counts := map[health.EventKind]int{}
	for _, event := range slices.SortedFunc(maps.Values(log), func(a, b loggedEvent) int { return newestFirst(a.Event, b.Event) }) {
		if counts[event.Kind]++; counts[event.Kind] > MaxEvents {
			key := eventKey(event.Event)
			if delete(log, key); event.hasRow {
				s.Write(events.Delete(key))
			}
		}
	}
}

// unsavedEvents yields the changes that are due after a report, each with its group.
func (s *Store) unsavedEvents(report *health.Report) iter.Seq2[string, store.Change] {
	return func(yield func(string, store.Change) bool) {
		for key, event := range s.events.byKey {
			deferred := event.Kind == health.Loss && report.Memory.Deferred[event.Group] != nil
			if !event.unsaved || event.Cluster != report.Cluster || deferred {
				continue
			}
			s.events.byKey[key] = loggedEvent{Event: event.Event, hasRow: true}
			if !yield(event.Group, events.Put(key, event.Event)) {
				return
			}
		}
	}
}

// Events returns the events that keep accepts, the last updated first, and none
// of a cluster that its name no longer leads to. Neither keep nor the caller may change one.
func (s *Store) Events(keep func(*health.Event) bool) []*health.Event {
	s.events.Lock()
	kept := make([]*health.Event, 0, len(s.events.byKey))
	for _, event := range s.events.byKey {
		kept = append(kept, event.Event)
	}
	s.events.Unlock()
	kept = slices.DeleteFunc(kept, func(event *health.Event) bool {
		return event.ClusterID != s.cluster(event.Cluster).qualifier() || !keep(event)
	})
	slices.SortFunc(kept, newestFirst)
	return kept
}

func (s *Store) loadEvents() error {
	s.events.byKey = map[string]loggedEvent{}
	return store.Each(s.Store, events, "", func(event *health.Event) { s.events.byKey[eventKey(event)] = loggedEvent{Event: event, hasRow: true} })
}

func eventKey(e *health.Event) string {
	return store.Key(e.Cluster, e.Group, e.Topic, string(e.Kind), strconv.FormatBool(e.Possible), strconv.FormatInt(e.Began.UnixNano(), 10))
}

func newestFirst(a, b *health.Event) int {
	if order := b.Updated.Compare(a.Updated); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group),
		cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Kind, b.Kind),
	)
}
