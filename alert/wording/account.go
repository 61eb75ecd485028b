package wording

import (
	"fmt"
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// These say why a group had or had not alerted at some moment of a recording.

// NoAlert is for a group on which no rule held.
func NoAlert(c *health.Consumption) string {
	const none = "No alert was pending or firing."
	switch {
	case c.Group.Activity == health.Replaced, c.Status == health.Abandoned:
		return none
	case c.Status == health.Unknown:
		return none + " The status was unknown, and no alert fires on that."
	case c.Status == health.CatchingUp:
		return none + " The group was catching up, and the built-in rules wait for that."
	case c.Late > 0:
		return none + " The group was late, so see whether the rules are turned off for it."
	case c.Wait >= time.Second:
		return fmt.Sprintf("%s Its oldest unread record had waited %s of the %s allowed.", none, text.Span(c.Wait), text.Span(c.Allowance))
	}
	return none + " No record was known to be waiting."
}

// AlertPending is for a rule that held and had not fired.
func AlertPending(name string, since time.Time) string {
	return fmt.Sprintf("%s had held since %s, and its rule waits longer than that before it fires.", name, toTheSecond(since))
}

// Telling is how far an alert that fires has got.
type Telling struct {
	Name, Severity string
	FiredAt        time.Time
	// Told names the receivers that have accepted it, and TooMildFor those that take only more severe alerts.
	Told, TooMildFor []string
	HeldBackBy       string // the name of a more severe alert
	Muted, Clearing  bool
}

// AlertFiring says who had been told, and why others had not.
func AlertFiring(t Telling) string {
	const maxNamed = 8
	fired := fmt.Sprintf("%s (%s) had fired at %s.", t.Name, t.Severity, toTheSecond(t.FiredAt))
	var told, tooMild, clearing string
	switch {
	case len(t.Told) > 0:
		told = "It had been sent to " + text.Few(t.Told, maxNamed) + "."
	case t.Muted:
		told = "Nobody had been told, since its team was in a mute time."
	case t.HeldBackBy != "":
		told = "Nobody had been told, since " + t.HeldBackBy + " stood for it."
	default:
		told = "Nobody had been told yet."
	}
	if len(t.TooMildFor) > 0 {
		tooMild = fmt.Sprintf("It is below the min_severity of %s.", text.Few(t.TooMildFor, maxNamed))
	}
	if t.Clearing {
		clearing = "Its condition no longer held, and it was waiting to resolve."
	}
	return text.Sentences(fired, told, tooMild, clearing)
}

func toTheSecond(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }
