package view

import (
	"time"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Explanation says why a group is late, and what to do. All of it is null while
// the group is on time. In the sentences, names stand between backticks.
type Explanation struct {
	Cause     logs.Maybe[string] `json:"cause"`
	Diagnosis logs.Maybe[string] `json:"diagnosis"`
	// Observations say what else was seen, each with its own time.
	Observations []string              `json:"observations"`
	Advice       logs.Maybe[string]    `json:"advice"`
	Commands     []wording.Step        `json:"commands"`
	LateSince    logs.Maybe[time.Time] `json:"late_since"`
}

// NewExplanation presents c's diagnosis. C may be nil.
func NewExplanation(report *health.Report, c *health.Consumption) Explanation {
	if c == nil || c.Diagnosis == nil {
		return Explanation{}
	}
	since := c.Onset()
	return Explanation{
		Cause: logs.Some(c.Cause().String()), Diagnosis: unlessZero(wording.Cause(c)), Advice: unlessZero(wording.Advice(c)),
		Observations: append([]string{}, wording.Observations(c, c.ChangesSince(since))...),
		Commands:     Commands(report, c),
		LateSince:    logs.Some(since.UTC().Truncate(time.Second)),
	}
}

// Commands returns the commands that fit c's cause, with any more flags that they need to connect.
func Commands(report *health.Report, c *health.Consumption, flags ...string) []wording.Step {
	connection := append([]string{"--bootstrap-server", brokerAddress(report)}, flags...)
	return append([]wording.Step{}, wording.Steps(c, connection...)...)
}

// CauseIsUnknown reports whether the group is late, and nothing shows why.
func (e Explanation) CauseIsUnknown() bool { return e.Cause == logs.Some(health.UnknownCause.String()) }

// CauseIsOver reports whether the group is still late, for a cause that no longer holds.
func (e Explanation) CauseIsOver() bool {
	return e.Cause.Known && !e.Diagnosis.Known && !e.CauseIsUnknown()
}

// Account is what stands after the name of the cause: its evidence, or why there is none. It is "" for a group that is on time.
func (e Explanation) Account() string {
	switch {
	case e.CauseIsOver():
		return wording.CauseIsOver
	case e.CauseIsUnknown():
		return wording.NoClearCause
	}
	return e.Diagnosis.Value
}

func brokerAddress(report *health.Report) string {
	if len(report.Brokers) == 0 {
		return "HOST:PORT"
	}
	return report.Brokers[0].Address
}

// WorstDiagnosed returns the worst of g's topics that have a cause, or nil.
func WorstDiagnosed(g *health.Group) (worst *health.Consumption) {
	for i := range g.Topics {
		if c := &g.Topics[i]; c.Diagnosis != nil && (worst == nil || health.WorstFirst(c, worst) < 0) {
			worst = c
		}
	}
	return worst
}
