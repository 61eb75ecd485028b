package incident

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

// Open is a record that can still change: its incident is open, or someone has yet to be told of the end.
type Open struct {
	Incident
	Curve    curve                `json:"curve"`
	Stages   []stage              `json:"stages"`
	Causes   []string             `json:"causes,omitempty"`   // those in the timeline
	Silences map[string]time.Time `json:"silences,omitempty"` // the end of each that is in force, by id
	Clear    bool                 `json:"clear,omitzero"`     // no condition holds, and keep_firing_for runs
}

// stage is an alert that the router still holds.
type stage struct {
	Sequence uint64 `json:"sequence"`
	notify.Identity
	ClearedAt time.Time `json:"cleared_at,omitzero"`
	Resolved  bool      `json:"resolved,omitzero"`
}

func newOpen(a *alert.Alert) *Open {
	d := &Open{}
	d.Incident = Incident{
		ID: a.IncidentID, Cluster: a.Cluster, Group: a.Group, Topic: a.Topic, Summary: a.Summary,
		Began: stamp(a.Since), Alerted: stamp(a.FiredAt), Losses: []*health.Event{}, Told: []string{},
	}
	d.log(a.Since, Began, "The incident began.")
	return d
}

func (d *Open) subject() health.Subject { return health.Subject{Group: d.Group, Topic: d.Topic} }

// Final reports whether nothing more will be added.
func (d *Open) Final() bool { return len(d.Stages) == 0 }

// Record returns a copy.
func (d *Open) Record() *Record {
	r := &Record{d.Incident, d.Curve.points()}
	r.Alerts, r.Losses, r.Told, r.Timeline = slices.Clone(r.Alerts), slices.Clone(r.Losses), slices.Clone(r.Told), slices.Clone(r.Timeline)
	return r
}

// follow takes in the state of one of its alerts, and reports whether that has changed.
func (d *Open) follow(e *route.Entry, now time.Time) bool {
	i := slices.IndexFunc(d.Stages, func(s stage) bool { return s.Sequence == e.Sequence })
	fired := i < 0
	if fired {
		i, d.Stages = len(d.Stages), append(d.Stages, stage{Sequence: e.Sequence, Identity: e.Identity})
		d.Alerts, d.Severity, d.Team = addOnce(d.Alerts, e.Name), max(d.Severity, e.Severity), cmp.Or(e.Label("team"), d.Team)
		d.Ended, d.Recovered = nil, false
		d.log(e.FiredAt, Fired, fmt.Sprintf("%s fired (%s). %s", e.Name, e.Severity, e.Summary))
	}
	s, resolved := &d.Stages[i], e.State() == alert.Resolved
	changed := fired || resolved != s.Resolved || !e.ClearedAt.Equal(s.ClearedAt)
	justResolved := resolved && !s.Resolved
	s.ClearedAt, s.Resolved = e.ClearedAt, resolved
	if justResolved && !slices.ContainsFunc(d.Stages, func(s stage) bool { return !s.Resolved }) {
		d.Ended, d.Recovered, d.Clear = new(stamp(e.ClearedAt)), e.Recovered, true
		d.log(cmp.Or(e.ResolvedAt, now), Resolved, e.Outcome)
	}
	return changed
}

// noteClearing logs when every condition has cleared, and when one comes back.
func (d *Open) noteClearing(now time.Time) {
	var at time.Time
	isClear := true
	for _, s := range d.Stages {
		if isClear = isClear && !s.ClearedAt.IsZero(); s.ClearedAt.After(at) {
			at = s.ClearedAt
		}
	}
	switch {
	case d.Ended != nil || isClear == d.Clear:
		return
	case isClear:
		d.log(at, Cleared, "The condition cleared.")
	default:
		d.log(now, Relapsed, "The condition came back.")
	}
	d.Clear = isClear
}

// measure takes in a report's figures, and reports whether they must be saved at once.
func (d *Open) measure(c *health.Consumption, now time.Time) (changed bool) {
	if c == nil {
		return false
	}
	d.plot(Point{now, c.Lag.Whole(), c.Age.Whole()})
	if cause := c.Cause().String(); c.Cause() != health.NoCause && !slices.Contains(d.Causes, cause) {
		if d.Causes, changed = append(d.Causes, cause), true; c.Cause() != health.UnknownCause {
			d.log(now, Cause, fmt.Sprintf("Cause: %s. %s", cause, wording.Cause(c)))
		}
		if d.Cause == "" || d.Cause == health.UnknownCause.String() {
			d.Cause = cause
		}
	}
	for _, event := range [...]*health.Event{c.Loss, c.PossibleLoss} {
		if event != nil && d.concerns(event) && d.noteLoss(event) {
			changed = true
		}
	}
	return changed
}

func (d *Open) plot(p Point) {
	d.Curve = d.Curve.extend(p)
	if stamp(p.At).Before(d.Began) {
		return
	}
	if p.Lag.Known {
		d.PeakLag = logs.Some(max(d.PeakLag.Value, p.Lag.Value))
	}
	if p.Age.Known {
		d.PeakAge = logs.Some(max(d.PeakAge.Value, p.Age.Value))
	}
}

// concerns reports whether a loss is part of the incident. A sure loss that lagwatch
// died before raising is older than the incident that DataLost then begins. So is
// the loss of a dormant group, whose alert waits for midnight.
func (d *Open) concerns(event *health.Event) bool {
	ofSureLoss := d.Alerts[0] == notify.LossName && d.Stages[0].Severity == notify.Critical
	ofDormantLoss := d.Alerts[0] == alert.DormantLossName
	raisedLate := (ofSureLoss || ofDormantLoss) && !event.Possible && len(d.Losses) == 0
	return raisedLate || !event.Updated.Before(d.Began)
}

// noteLoss adds a loss, or the new figures of one that goes on. It reports whether
// that is more than growth, which can wait for the next checkpoint.
func (d *Open) noteLoss(event *health.Event) bool {
	before := &health.Event{}
	i := slices.IndexFunc(d.Losses, func(e *health.Event) bool { return e.Possible == event.Possible && e.Began.Equal(event.Began) })
	if i >= 0 {
		before, d.Losses[i] = d.Losses[i], event
	} else {
		d.Losses = limitLosses(append(d.Losses, event))
		d.log(event.Began, Lost, wording.Event(event))
	}
	if event.Possible {
		d.PossiblyLost += event.Records + event.Skipped - before.Records - before.Skipped
	} else {
		d.add(Loss{Lost: event.Records - before.Records, Skipped: event.Skipped - before.Skipped})
	}
	if event.Skipped > 0 && before.Skipped == 0 {
		d.log(event.Updated, Skipped, "The commit moved past records that still existed, so a reset may have skipped them.")
	}
	return i < 0 || event.Skipped != before.Skipped
}

// noteSilences compares the silences that match its firing alerts with those that did.
func (d *Open) noteSilences(router *route.Router, now time.Time) (changed bool) {
	active := map[string]bool{}
	for _, stage := range d.Stages {
		for s := range router.Silencing(&stage.Identity) {
			if active[s.ID] = true; d.Silences[s.ID].IsZero() && !stage.Resolved {
				if d.Silences == nil {
					d.Silences = map[string]time.Time{}
				}
				d.Silences[s.ID], changed = s.EndsAt, true
				d.log(latest(s.StartsAt, d.Alerted), Silenced, silenceText(s))
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.Silences)) {
		if !active[id] {
			d.log(earliest(d.Silences[id], now), SilenceEnded, "Silence "+id+" ended.")
			delete(d.Silences, id)
			changed = true
		}
	}
	return changed
}

func silenceText(s route.Silence) string {
	sentence := fmt.Sprintf("Silenced until %s by %s (silence %s).", s.EndsAt.UTC().Format(time.RFC3339), cmp.Or(s.CreatedBy, "someone"), s.ID)
	if s.Comment != "" {
		sentence += " Comment: " + s.Comment
	}
	return sentence
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
