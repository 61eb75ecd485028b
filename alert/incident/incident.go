// Package incident keeps the record of what happened: each incident with its
// timeline, and the spans of time in which groups were late. It holds no store and
// reads no clock. The JSON of its types is the API's and the state file's.
package incident

import (
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// The bounds of one incident.
const (
	maxTimeline = 60
	maxLosses   = 10
	// A message to more receivers than this is one entry of the timeline.
	maxNamedReceivers = 8
)

// Incident is the stages of one fault of a group on a topic, or one firing of any other alert.
type Incident struct {
	ID       string          `json:"id"`
	Cluster  string          `json:"cluster"`
	Group    string          `json:"group"`
	Topic    string          `json:"topic"` // empty for an alert about a cluster or a receiver
	Team     string          `json:"team"`
	Alerts   []string        `json:"alerts"`   // their names, in the order in which they fired
	Severity notify.Severity `json:"severity"` // the most severe
	Cause    string          `json:"cause"`    // the first that was known
	Summary  string          `json:"summary"`  // of the first alert, as it fired

	Began     time.Time  `json:"began"`
	Alerted   time.Time  `json:"alerted"`
	Ended     *time.Time `json:"ended"` // nil while it is open
	Recovered bool       `json:"recovered"`

	PeakLag logs.Maybe[int64]         `json:"peak_lag"`
	PeakAge logs.Maybe[time.Duration] `json:"peak_lag_seconds"`
	Loss
	Losses []*health.Event `json:"losses"` // at most maxLosses, with the oldest merged

	Told     []string `json:"told"`     // receivers
	Timeline []Entry  `json:"timeline"` // oldest first
	Omitted  int      `json:"timeline_omitted"`
}

// Loss counts offsets. Each figure is an upper bound.
type Loss struct {
	Lost         int64 `json:"lost"`
	Skipped      int64 `json:"skipped"`
	PossiblyLost int64 `json:"possibly_lost"`
}

func (l *Loss) add(other Loss) {
	l.Lost, l.Skipped, l.PossiblyLost = l.Lost+other.Lost, l.Skipped+other.Skipped, l.PossiblyLost+other.PossiblyLost
}

func (l *Loss) subtract(other Loss) {
	l.add(Loss{-other.Lost, -other.Skipped, -other.PossiblyLost})
}

// Record is an incident with its curve.
type Record struct {
	Incident
	Curve []Point `json:"curve"`
}

// Entry is one line of a timeline.
type Entry struct {
	At   time.Time `json:"at"`
	Kind Kind      `json:"kind"`
	Text string    `json:"text"`
}

// Kind says what an entry is about.
type Kind string

// The kinds of entry.
const (
	Began        Kind = "began"
	Fired        Kind = "fired"
	Cause        Kind = "cause"
	Lost         Kind = "lost"
	Skipped      Kind = "skipped"
	Notified     Kind = "notified"
	Undelivered  Kind = "undelivered"
	Silenced     Kind = "silenced"
	SilenceEnded Kind = "silence_ended"
	Cleared      Kind = "cleared"
	Relapsed     Kind = "relapsed"
	Resolved     Kind = "resolved"
)

// Duration is how long it lasted, or has so far.
func (i *Incident) Duration(now time.Time) time.Duration {
	if i.Ended != nil {
		now = *i.Ended
	}
	return max(0, now.Sub(i.Began))
}

// log adds an entry in order of time. A full timeline keeps its beginning and its end.
func (i *Incident) log(at time.Time, kind Kind, text string) {
	place := len(i.Timeline)
	for place > 0 && i.Timeline[place-1].At.After(stamp(at)) {
		place--
	}
	if len(i.Timeline) == cap(i.Timeline) { // doubling would waste much in a mass incident
		i.Timeline = append(make([]Entry, 0, len(i.Timeline)+4), i.Timeline...)
	}
	i.Timeline = slices.Insert(i.Timeline, place, Entry{stamp(at), kind, text})
	if len(i.Timeline) > maxTimeline {
		i.Timeline = slices.Delete(i.Timeline, maxTimeline/2, maxTimeline/2+1)
		i.Omitted++
	}
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

func addOnce(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
