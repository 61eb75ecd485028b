package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
)

// Incident is a row of the list of incidents.
type Incident struct {
	alert.Record
	Receipts []Receipt `json:"receipts"`
}

// IncidentWithCurve is one incident that was asked for by its id.
type IncidentWithCurve struct {
	Incident
	Curve []alert.Point `json:"curve"`
}

// Receipt is what one address of a receiver has accepted about one alert of an incident, and when.
type Receipt struct {
	Receiver string          `json:"receiver"`
	Address  string          `json:"address,omitempty"`
	Alert    string          `json:"alert"`
	Severity notify.Severity `json:"severity"`

	Firing   time.Time `json:"firing,omitzero"`
	Resolved time.Time `json:"resolved,omitzero"`
	Summary  time.Time `json:"summary,omitzero"`
	// Error says why the last message was not accepted.
	Error string `json:"error,omitempty"`
	// Owed says that lagwatch has a message for it still to deliver.
	Owed bool `json:"owed"`
}

// NewIncident presents an incident that has fired.
func NewIncident(i *alert.Incident) Incident {
	row := Incident{Record: i.Record, Receipts: []Receipt{}}
	row.Told, row.Losses = append([]string{}, i.Told...), append([]*health.Event{}, i.Losses...)
	for _, s := range i.Stages {
		for _, r := range s.Receipts {
			row.Receipts = append(row.Receipts, Receipt{
				Receiver: r.Receiver, Address: r.Address, Alert: s.Name, Severity: s.Severity,
				Firing: r.Fired.UTC(), Resolved: r.Resolved.UTC(), Summary: r.Summarized.UTC(),
				Error: r.Attempt.Failure, Owed: hasMessageWaiting(s, r),
			})
		}
	}
	slices.SortStableFunc(row.Receipts, func(a, b Receipt) int {
		return cmp.Or(cmp.Compare(a.Receiver, b.Receiver), cmp.Compare(a.Address, b.Address))
	})
	return row
}

// hasMessageWaiting leaves out the resolve that a stage which still fires will be owed one day.
func hasMessageWaiting(s *alert.Stage, r *alert.Receipt) bool {
	if s.End != nil {
		return r.IsOwed()
	}
	return r.Attempt.Message != "" && r.Attempt.GivenUp.IsZero() && !r.Dropped
}

// WhoWasTold lists the receivers that accepted a firing, and is empty if none did. Of one that heard
// nothing as severe as the incident became, it says what it did hear, as in "ops (only ConsumerStopped)".
func (i Incident) WhoWasTold() string {
	names := make([]string, len(i.Told))
	for n, receiver := range i.Told {
		names[n] = receiver
		// An incident from an earlier release may have no receipts.
		if alerts, worst := i.heardBy(receiver); len(alerts) > 0 && worst < i.Severity {
			names[n] += " (only " + strings.Join(alerts, " and ") + ")"
		}
	}
	return strings.Join(names, ", ")
}

// heardBy returns the alerts whose firing any address of a receiver accepted, and the highest severity among them.
func (i Incident) heardBy(receiver string) (alerts []string, worst notify.Severity) {
	for _, r := range i.Receipts {
		if r.Receiver != receiver || r.Firing.IsZero() {
			continue
		}
		worst = max(worst, r.Severity)
		if !slices.Contains(alerts, r.Alert) {
			alerts = append(alerts, r.Alert)
		}
	}
	return alerts, worst
}

// TimelineRows returns the timeline for a table with a column of times, where the text of a change need not repeat its own.
func (i Incident) TimelineRows() []alert.Entry {
	rows := slices.Clone(i.Timeline)
	for n := range rows {
		rows[n].Text = wording.WithoutItsTime(rows[n].Text, rows[n].At)
		// An earlier release began the entry with the cause's code.
		if rest, hasCode := strings.CutPrefix(rows[n].Text, "Cause: "); hasCode && rows[n].Kind == alert.CauseEntry {
			code, evidence, _ := strings.Cut(rest, ".")
			rows[n].Text = wording.CauseName(code) + "." + evidence
		}
	}
	return rows
}

// MissedRange is a range of offsets from one of an incident's losses.
type MissedRange struct {
	health.Range
	// Possible says that the group may have read them all.
	Possible bool
}

// Last is the last offset in the range.
func (r MissedRange) Last() int64 { return r.To - 1 }

// Offsets counts the offsets in the range.
func (r MissedRange) Offsets() int64 { return r.To - r.From }

// Label names its kind, as in "Possibly skipped".
func (r MissedRange) Label() string {
	if r.Possible {
		return "Possibly " + string(r.Kind)
	}
	return wording.Label(string(r.Kind))
}

// RangesOf lists the ranges of a loss. No skip is certain: after a reset to earliest, a commit that has read on looks the same.
func RangesOf(loss *health.Event) (ranges []MissedRange) {
	for r := range loss.Ranges.All() {
		ranges = append(ranges, MissedRange{r, loss.Possible || r.Kind == health.SkippedRange})
	}
	return ranges
}

// Ranges lists the ranges of all the incident's losses.
func (i Incident) Ranges() (ranges []MissedRange) {
	for _, loss := range i.Losses {
		ranges = append(ranges, RangesOf(loss)...)
	}
	return ranges
}

// LacksRanges reports whether a loss was recorded without its offsets.
func (i Incident) LacksRanges() bool {
	return slices.ContainsFunc(i.Losses, (*health.Event).LacksRanges)
}

// NewIncidentWithCurve presents an incident that has fired.
func NewIncidentWithCurve(i *alert.Incident) IncidentWithCurve {
	return IncidentWithCurve{NewIncident(i), i.Curve.Points()}
}
