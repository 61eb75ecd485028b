// Package alert turns health.Reports into incidents. It holds no store and reads
// no clock, and leaves who hears of them to package route.
//
// Start with Incident, which is the live state, the stored row and the history.
// Then read Evaluator.Step, which moves the incidents on at each poll, and
// Evaluator.StepTroubles, which does the same for lagwatch's own troubles.
package alert

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"time"

	"lagwatch/collector/health"
)

// Subject is what an incident is about: a group on a topic, a topic, a cluster or, if it is zero, lagwatch itself.
type Subject struct {
	Cluster string `json:"cluster"`
	Group   string `json:"group"`
	Topic   string `json:"topic"`
	// PerTopic says that it is about the topic itself. A group's name can be empty too.
	PerTopic bool `json:"per_topic,omitzero"`
}

func (s Subject) inCluster() health.Subject {
	return health.Subject{Group: s.Group, Topic: s.Topic, PerTopic: s.PerTopic}
}

// Incident is one fault of one subject. The built-in rules about a group on a topic are
// the stages of one incident: they fire one by one, and end together. Any other rule
// has an incident to itself. Its JSON is part of the state file's format.
type Incident struct {
	Record
	Curve Curve `json:"curve"`

	// Stages have fired, in this order. One never leaves its place, so its index can name it.
	Stages []*Stage `json:"stages,omitempty"`
	// Pending stages hold, but have not yet done so for their rule's for.
	Pending []*Stage `json:"pending,omitempty"`

	// Hold counts towards keep_firing_for, from Cleared.
	Hold Stopwatch `json:"hold,omitzero"`
	// UnseenSince is the last poll that showed how the incident stood, if none has since.
	UnseenSince time.Time `json:"unseen_since,omitzero"`
	// Quiet says that it needs no reminders at present.
	Quiet bool `json:"quiet,omitzero"`
	// Dormant says that its group is dormant.
	Dormant bool `json:"dormant,omitzero"`
	// Causes are those that the timeline has named.
	Causes []string `json:"causes,omitempty"`
	// PresentCause is the one that held at the last poll that could tell.
	PresentCause health.Cause `json:"present_cause,omitzero"`
	// Unclaimed is how many records were last seen to wait on partitions with no commit, while the group was late.
	// It is 0 once the group has been seen to read them.
	Unclaimed int64 `json:"unclaimed,omitzero"`
	// LongestWait is the most that data has waited during a stall that may be meant.
	// Its growth causes no save of its own.
	LongestWait time.Duration `json:"longest_wait,omitzero"`
}

// newIncident takes its id from its first stage and the time, so that the same polls give the same ids.
func newIncident(subject Subject, first *Stage, now time.Time) *Incident {
	identity := fmt.Sprintf("%#v %q %s %q %q %d", subject, first.Name, first.Severity, first.Labels, first.Kind, now.UnixNano())
	i := &Incident{Record: Record{ID: fmt.Sprintf("%.6x", sha256.Sum256([]byte(identity))), Subject: subject}}
	i.addPending(first)
	return i
}

func (i *Incident) addPending(s *Stage) {
	s.incident = i
	i.Pending = append(i.Pending, s)
}

func (i *Incident) removePending(s *Stage) {
	// The list is replaced, since a caller may be ranging over it.
	i.Pending = slices.DeleteFunc(slices.Clone(i.Pending), func(other *Stage) bool { return other == s })
}

// HasFired reports whether any stage has fired. Until then the incident is not part of the history.
func (i *Incident) HasFired() bool { return len(i.Stages) > 0 }

// IsOpen reports whether it has fired and not ended.
func (i *Incident) IsOpen() bool { return i.HasFired() && i.Ended == nil }

// IsEmpty reports whether its conditions stopped holding before any of them fired.
func (i *Incident) IsEmpty() bool { return len(i.Stages)+len(i.Pending) == 0 }

// Firing yields the stages that have fired and not ended.
func (i *Incident) Firing() iter.Seq[*Stage] {
	return func(yield func(*Stage) bool) {
		for _, s := range i.Stages {
			if s.End == nil && !yield(s) {
				return
			}
		}
	}
}

// Alerting yields the stages that are firing, and then those that are pending.
func (i *Incident) Alerting() iter.Seq[*Stage] {
	return func(yield func(*Stage) bool) {
		for s := range i.Firing() {
			if !yield(s) {
				return
			}
		}
		for _, s := range i.Pending {
			if !yield(s) {
				return
			}
		}
	}
}

// find returns the first firing or pending stage that fits, or nil.
func (i *Incident) find(fits func(*Stage) bool) *Stage {
	for s := range i.Alerting() {
		if fits(s) {
			return s
		}
	}
	return nil
}

// IsStaged reports whether it is the incident of the built-in stages.
func (i *Incident) IsStaged() bool { return i.find((*Stage).IsBuiltInStage) != nil }

// keepFiringFor is the longest keep_firing_for among its firing stages.
func (i *Incident) keepFiringFor() (longest time.Duration) {
	for s := range i.Firing() {
		longest = max(longest, s.rule.keepFiringFor)
	}
	return longest
}

// ForHistory returns a copy that later steps do not change. It leaves out what only the rules and the router need.
func (i *Incident) ForHistory() *Incident {
	past := &Incident{Record: i.Record, Curve: slices.Clone(i.Curve)}
	past.Alerts, past.Told = slices.Clone(i.Alerts), slices.Clone(i.Told)
	past.Losses, past.Timeline = slices.Clone(i.Losses), slices.Clone(i.Timeline)
	for _, s := range i.Stages {
		stage := &Stage{Name: s.Name, Severity: s.Severity, Labels: s.Labels, Since: s.Since, FiredAt: s.FiredAt, End: s.End, incident: past}
		stage.Receipts = slices.Clone(s.Receipts)
		past.Stages = append(past.Stages, stage)
	}
	return past
}
