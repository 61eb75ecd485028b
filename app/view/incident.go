package view

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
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

// NewIncident takes one that has fired.
func NewIncident(i *alert.Incident) Incident {
	row := Incident{Record: i.Record, Receipts: []Receipt{}}
	row.Told, row.Losses = append([]string{}, i.Told...), append([]*health.Event{}, i.Losses...)
	for _, s := range i.Stages {
		for _, r := range s.Receipts {
			isBeingTried := r.Attempt.Message != "" && r.Attempt.GivenUp.IsZero() && !r.Dropped
			row.Receipts = append(row.Receipts, Receipt{
				Receiver: r.Receiver, Address: r.Address, Alert: s.Name, Severity: s.Severity,
				Firing: r.Fired.UTC(), Resolved: r.Resolved.UTC(), Summary: r.Summarized.UTC(),
				Error: r.Attempt.Failure, Owed: s.End == nil && isBeingTried || s.End != nil && r.IsOwed(),
			})
		}
	}
	slices.SortStableFunc(row.Receipts, func(a, b Receipt) int {
		return cmp.Or(cmp.Compare(a.Receiver, b.Receiver), cmp.Compare(a.Address, b.Address))
	})
	return row
}

// NewIncidentWithCurve takes one that has fired.
func NewIncidentWithCurve(i *alert.Incident) IncidentWithCurve {
	return IncidentWithCurve{NewIncident(i), i.Curve.Points()}
}
