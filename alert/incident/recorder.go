package incident

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/collector/health"
)

// checkpointInterval is how often figures that change at every poll are saved.
const checkpointInterval = 5 * time.Minute

type checkpoint struct{ last time.Time }

// due is true once in each interval, and when the clock is set back by one.
func (c *checkpoint) due(now time.Time) bool {
	if c.last.IsZero() {
		c.last = now
	}
	if now.Sub(c.last).Abs() < checkpointInterval {
		return false
	}
	c.last = now
	return true
}

// Recorder writes the drafts of incidents. It is not safe for concurrent use.
type Recorder struct {
	router       *route.Router
	drafts       map[string]*Draft // by id
	unsaved      map[*Draft]bool
	clusters     map[string]*cluster
	silenceEpoch uint64
}

type cluster struct {
	report     *health.Report // the last
	leadIn     leadIn
	checkpoint checkpoint
}

// NewRecorder carries on from stored drafts.
func NewRecorder(stored []*Draft, router *route.Router) *Recorder {
	r := &Recorder{router: router, drafts: map[string]*Draft{}, unsaved: map[*Draft]bool{}, clusters: map[string]*cluster{}}
	r.silenceEpoch = router.SilenceEpoch() - 1 // silences may have ended while we were down
	for _, d := range stored {
		if r.drafts[d.ID] = d; d.Silences == nil {
			d.Silences = map[string]time.Time{}
		}
	}
	return r
}

// Keep forgets the recent lag of all other clusters.
func (r *Recorder) Keep(clusters []string) {
	maps.DeleteFunc(r.clusters, func(name string, _ *cluster) bool { return !slices.Contains(clusters, name) })
}

// Observe takes in a cluster's next report. Call it before Note for the same poll.
func (r *Recorder) Observe(report *health.Report) {
	c := r.clusters[report.Cluster]
	if c == nil {
		c = &cluster{leadIn: leadIn{samples: map[health.Subject]*[leadInPoints]sample{}}}
		r.clusters[report.Cluster] = c
	}
	c.report = report
	c.leadIn.observe(report)
	due := c.checkpoint.due(report.Time)
	for _, d := range r.drafts {
		if d.Cluster != report.Cluster || d.Ended != nil || d.Topic == "" {
			continue
		}
		if d.measure(find(report, d.subject()), report.Time) || due {
			r.unsaved[d] = true
		}
	}
}

// Note takes in the router's entries that changed, and the messages that it wrote.
func (r *Recorder) Note(entries []*route.Entry, messages []*notify.Message, now time.Time) {
	changed := map[*Draft]bool{}
	for _, e := range entries {
		if d := r.draftOf(e); d != nil && d.follow(e, now) {
			changed[d] = true
		}
	}
	for d := range changed {
		d.noteClearing(now)
		d.noteSilences(r.router, now)
		r.unsaved[d] = true
	}
	if epoch := r.router.SilenceEpoch(); epoch != r.silenceEpoch {
		r.silenceEpoch = epoch
		for _, d := range r.drafts {
			if d.noteSilences(r.router, now) {
				r.unsaved[d] = true
			}
		}
	}
	for _, m := range messages {
		r.noteMessage(m, now)
	}
	for _, e := range entries {
		if d := r.drafts[e.IncidentID]; d != nil && e.Gone {
			d.Stages, r.unsaved[d] = slices.DeleteFunc(d.Stages, func(s stage) bool { return s.Sequence == e.Sequence }), true
		}
	}
}

// draftOf finds or starts the draft of an alert that has fired.
func (r *Recorder) draftOf(e *route.Entry) *Draft {
	d := r.drafts[e.IncidentID]
	if d != nil || e.IncidentID == "" {
		return d
	}
	d = newDraft(e.Alert)
	r.drafts[d.ID] = d
	d.follow(e, e.FiredAt)
	if c := r.clusters[d.Cluster]; c != nil {
		for _, p := range c.leadIn.points(d.subject()) {
			d.plot(p)
		}
		d.measure(find(c.report, d.subject()), c.report.Time)
	}
	d.noteSilences(r.router, e.FiredAt)
	r.unsaved[d] = true
	return d
}

func (r *Recorder) noteMessage(m *notify.Message, now time.Time) {
	for a, d := range r.draftsIn(m) {
		state := alert.Resolved
		if a.EndsAt.IsZero() {
			state = alert.Firing
		}
		what := "Message"
		if m.Repeat {
			what = "Reminder"
		}
		d.Told = addOnce(d.Told, m.Receiver)
		d.log(now, Notified, fmt.Sprintf("%s to %s: %s is %s.", what, m.Receiver, a.Name, state))
	}
}

// Undelivered notes a message that will never arrive.
func (r *Recorder) Undelivered(loss notify.Loss, now time.Time) {
	for a, d := range r.draftsIn(loss.Message) {
		d.log(now, Undelivered, fmt.Sprintf("The message to %s about %s was %s.", loss.Message.Receiver, a.Name, loss.Delivery))
	}
}

// draftsIn yields a message's alerts with their drafts, which it marks as changed.
func (r *Recorder) draftsIn(m *notify.Message) iter.Seq2[*notify.Alert, *Draft] {
	return func(yield func(*notify.Alert, *Draft) bool) {
		for i := range m.Alerts {
			if d := r.drafts[m.Alerts[i].IncidentID]; d != nil {
				if r.unsaved[d] = true; !yield(&m.Alerts[i], d) {
					return
				}
			}
		}
	}
}

// Flush makes Changes return every draft, with its newest figures.
func (r *Recorder) Flush() {
	for _, d := range r.drafts {
		r.unsaved[d] = true
	}
}

// Changes returns copies of the drafts that need saving, and lets go of those that are final.
func (r *Recorder) Changes() (changed []*Draft) {
	for d := range r.unsaved {
		if changed = append(changed, d.clone()); d.Final() {
			delete(r.drafts, d.ID)
		}
	}
	clear(r.unsaved)
	return changed
}

// Briefs describes every draft, in no order.
func (r *Recorder) Briefs() []Brief {
	briefs := make([]Brief, 0, len(r.drafts))
	for _, d := range r.drafts {
		briefs = append(briefs, d.Brief())
	}
	return briefs
}

// Record returns a copy of a draft's record, or nil.
func (r *Recorder) Record(id string) *Record {
	if d := r.drafts[id]; d != nil {
		return new(d.Record.clone())
	}
	return nil
}
