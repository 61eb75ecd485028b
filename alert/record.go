package alert

import (
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// maxTimeline bounds an incident's timeline.
const maxTimeline = 60

// Record is the part of an incident that the API shows as it is.
type Record struct {
	ID string `json:"id"`
	Subject
	Team     string          `json:"team"`
	Alerts   []string        `json:"alerts"`            // their names, in the order in which they fired
	Severity notify.Severity `json:"severity,omitzero"` // the most severe
	Cause    string          `json:"cause"`             // the first that was known
	Summary  string          `json:"summary"`           // of the first alert, as it fired

	// Began is when data began to wait, or else when the condition began to hold.
	Began   time.Time `json:"began"`
	Alerted time.Time `json:"alerted"`
	// Cleared is the first poll at which no condition held. It is zero again after a relapse.
	Cleared time.Time `json:"cleared,omitzero"`
	// ClearedAfter is set if the recovery was not watched, and came at some time between this and Cleared.
	ClearedAfter time.Time `json:"cleared_after,omitzero"`
	// Ended is nil until the incident has stayed clear for keep_firing_for. It is then the time of the recovery.
	Ended     *time.Time `json:"ended"`
	Recovered bool       `json:"recovered"`

	// Earlier counts the like incidents of its subject in the day before it, and Previous is the id of the last.
	Earlier  int    `json:"earlier,omitzero"`
	Previous string `json:"previous,omitempty"`

	PeakLag logs.Maybe[int64]         `json:"peak_lag"`
	PeakAge logs.Maybe[time.Duration] `json:"peak_lag_seconds"`
	Loss
	Losses []*health.Event `json:"losses"` // at most maxLosses, with the oldest merged

	// Changes are what changed from shortly before it began, oldest first. Each has an entry of its kind in the timeline.
	Changes logs.ChangeEvents `json:"changes,omitempty"`

	// Told names the receivers that accepted a firing. If there is none, Untold says why.
	Told   []string `json:"told"`
	Untold string   `json:"untold,omitempty"`

	Timeline []Entry `json:"timeline"` // oldest first
	Omitted  int     `json:"timeline_omitted"`
}

// Entry is one line of a timeline.
type Entry struct {
	At   time.Time `json:"at"`
	Kind EntryKind `json:"kind"`
	Text string    `json:"text"`
}

// EntryKind says what an entry is about.
type EntryKind string

// The kinds of entry, beside those of the changes.
const (
	BeganEntry        EntryKind = "began"
	FiredEntry        EntryKind = "fired"
	CauseEntry        EntryKind = "cause"
	LostEntry         EntryKind = "lost"
	SkippedEntry      EntryKind = "skipped"
	NotifiedEntry     EntryKind = "notified"
	UndeliveredEntry  EntryKind = "undelivered"
	SilencedEntry     EntryKind = "silenced"
	SilenceEndedEntry EntryKind = "silence_ended"
	NotWatchedEntry   EntryKind = "not_watched"
	ClearedEntry      EntryKind = "cleared"
	RelapsedEntry     EntryKind = "relapsed"
	ResolvedEntry     EntryKind = "resolved"
)

// Clearing reports whether no condition holds, and keep_firing_for has yet to run out.
func (r *Record) Clearing() bool { return r.Ended == nil && !r.Cleared.IsZero() }

// Duration is how long it lasted until the recovery, or has so far.
func (r *Record) Duration(now time.Time) time.Duration {
	switch {
	case r.Ended != nil:
		now = *r.Ended
	case r.Clearing():
		now = r.Cleared
	}
	return max(0, now.Sub(r.Began))
}

// Log adds an entry in order of time. A full timeline keeps its beginning and its end.
func (r *Record) Log(at time.Time, kind EntryKind, text string) {
	place := len(r.Timeline)
	for place > 0 && r.Timeline[place-1].At.After(stamp(at)) {
		place--
	}
	if len(r.Timeline) == cap(r.Timeline) { // Doubling would waste much in a mass incident.
		const step = 4
		r.Timeline = append(make([]Entry, 0, len(r.Timeline)+step), r.Timeline...)
	}
	r.Timeline = slices.Insert(r.Timeline, place, Entry{stamp(at), kind, text})
	if len(r.Timeline) > maxTimeline {
		r.Timeline = slices.Delete(r.Timeline, maxTimeline/2, maxTimeline/2+1)
		r.Omitted++
	}
}

// NoteTold records that a receiver has accepted a firing.
func (r *Record) NoteTold(receiver string) { r.Told, r.Untold = addOnce(r.Told, receiver), "" }

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

func addOnce(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
