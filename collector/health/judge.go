// Package health measures and judges consumer groups: their lag, their status, why
// they are late and what they have lost. It does no I/O and reads no clock.
//
// For a group on a partition, S is the log start, C the committed offset and E the high watermark.
// There is one symptom: a partition is late when its oldest unread record has waited
// longer than the allowance. Retention is judged apart. Read the files in this order:
//
//	evidence.go   the words in which a partition is described, with an example
//	limits.go     the thresholds of time, each with its reason
//	statuses.go   the table of statuses; risk.go and loss.go judge retention
//	verdict.go    how a topic's status follows from those of its partitions
//	causes.go     the table of causes, whose words are in symptoms.go
//	diagnosis.go  when that table is asked, and when an earlier cause is kept
//	capacity.go   members_needed; outlook.go says whether more members would help
//	together.go   what other groups did at the same moment; roster.go says how its own members changed
//	connector.go  which groups are sinks of Kafka Connect, and what its word counts for
//	window.go     what is remembered of a group on a partition, and how a reading changes it
//	lessons.go    what the windows teach of a group's cadence and habit
package health

import (
	"slices"

	"lagwatch/collector/logs"
)

// Subject names a group on a topic.
type Subject struct {
	Group, Topic string
	PerTopic     bool // It is the topic itself, and not a group with an empty name.
}

// Incidents is the set of subjects that have an open incident.
type Incidents map[Subject]bool

// Judge follows one cluster from poll to poll. A poll is Observe, any rounds of probes
// through Logs, and Report. It is not safe for concurrent use.
type Judge struct {
	cluster string
	options logs.Options
	teams   *Teams
	logs    *logs.Tracker
	now     *Clock

	groups     []*groupState // sorted by name
	leftOut    map[string]*leftOutGroup
	tailAccess map[string]tailAccess // by topic
	saver      saver

	listings     int  // complete ones in a row
	everListed   bool // in this run or an earlier one
	hasRunBefore bool // An earlier run watched the cluster, and stored its groups if it had any.
	settled      bool

	// These describe the poll under way.
	sample    *logs.Sample
	incidents Incidents
	events    []Event
	questions []logs.TailQuestion
	dating    bool

	// One topic after another uses these buffers.
	topicReading topicReading
	readings     []Reading
	windows      []Window
	topic        topicEvidence
	evidence     []Evidence
	partitions   partitions
	tally        lossTally
}

// NewJudge starts from the memory of an earlier run, if any.
func NewJudge(cluster string, options logs.Options, memory Memory) *Judge {
	j := &Judge{cluster: cluster, options: options, now: &Clock{Watched: memory.startingClock()}, logs: logs.NewTracker(options, memory.Topics)}
	j.restore(memory)
	return j
}

// Logs returns the tracker of the cluster's topics, which asks for probes.
func (j *Judge) Logs() *logs.Tracker { return j.logs }

// Configure changes the options between polls, and forgets the groups that are no longer watched.
func (j *Judge) Configure(options logs.Options, watches func(group string) bool) {
	j.options, j.listings = options, 0
	j.logs.Configure(options)
	j.groups = slices.DeleteFunc(j.groups, func(g *groupState) bool {
		if watches(g.name) {
			return false
		}
		j.saver.forget(g)
		return true
	})
}

// AnyGroup returns the name of a group that is not gone, or "".
func (j *Judge) AnyGroup() string {
	if len(j.groups) == 0 {
		return ""
	}
	return j.groups[0].name
}

// Unlisted yields the groups that are not gone, and that the last poll did not list.
func (j *Judge) Unlisted(yield func(name string) bool) {
	for _, g := range j.groups {
		if g.unlisted && !yield(g.name) {
			return
		}
	}
}

// Observe takes in a poll.
func (j *Judge) Observe(sample *logs.Sample) {
	j.sample = sample
	j.logs.Observe(sample)
	j.now = j.now.next(j.logs.Moment, sample.Busy, 2*j.options.PollInterval)
	j.noteTailAccess()
	j.listings++
	if !sample.GroupsListed || j.vanished() {
		j.listings = 0
	}
	j.settled = j.settled || j.listings >= logs.GoneAfter
	j.groups = logs.Merge(j.groups, sample.Groups,
		func(g *groupState) string { return g.name },
		func(s *logs.GroupSample) string { return s.Name },
		j.observeGroup)
	j.linkConnectors()
}

// vanished reports whether we may no longer describe the groups. Kafka then hides them, with no error.
func (j *Judge) vanished() bool { return j.sample.GroupsHidden && len(j.groups) > 0 }

// observeGroup returns the group's state, or nil once it is gone. Either argument may be nil.
func (j *Judge) observeGroup(g *groupState, sample *logs.GroupSample) *groupState {
	if g == nil {
		g = j.newGroup(sample.Name)
	}
	if j.sample.OffsetsRetention.Known {
		g.Expiry.limit = j.sample.OffsetsRetention
	}
	if j.sample.Err == nil {
		g.unlisted = !j.sample.GroupsHidden && (sample == nil || sample.Unlisted)
	}
	g.missed++
	if sample != nil || !j.seemsGone(g.name) {
		g.missed = 0
	}
	if g.missed < logs.GoneAfter {
		g.observe(sample, j)
		return g
	}
	for _, c := range g.topics {
		g.noteExpiry(c, j)
	}
	j.saver.forget(g)
	return nil
}

// seemsGone reports whether this poll shows that a group with no sample does not exist.
func (j *Judge) seemsGone(group string) bool {
	switch j.sample.Lookups[group] {
	case logs.NotFound:
		return true
	case logs.Unanswered:
		return false
	}
	return j.listings > 0
}

// Report ends the poll that Observe began. No status is ok on a subject that has an open incident.
func (j *Judge) Report(open Incidents) *Report {
	j.logs.EndSearches()
	j.incidents = open
	report := &Report{
		Report: j.logs.Report(), Cluster: j.cluster, Watched: j.now.Watched, Teams: j.teams,
		Vanished: j.vanished(), Hidden: j.sample.GroupsHidden, Listed: j.listings > 0, Settled: j.settled,
		Groups: make([]Group, len(j.groups)), LeftOut: j.sample.LeftOut, Connect: j.sample.Connect,
	}
	j.reportGroups(report.Groups)
	j.findReplaced(report)
	j.findTogether(report.Groups)
	j.findRecoveries(report.Groups)
	for i, g := range j.groups {
		report.Groups[i].Activity, report.Groups[i].Dormancy = g.Activity, g.Dormancy
	}
	report.countGroups()
	report.Events, report.TailQuestions, report.Dating = j.events, j.questions, j.dating
	report.Memory = j.save(report)
	j.everListed = j.everListed || report.Listed

	// The buffers would keep this report alive, and the one before.
	clear(j.evidence[:cap(j.evidence)])
	clear(j.readings[:cap(j.readings)])
	j.sample, j.incidents, j.events, j.questions, j.dating, j.topic = nil, nil, nil, nil, false, topicEvidence{}
	return report
}

// reportGroups makes room for every group's topics at once, since they all live for as long as the report.
func (j *Judge) reportGroups(groups []Group) {
	count := 0
	for _, g := range j.groups {
		count += len(g.topics)
	}
	room := make([]Consumption, count)
	for i, g := range j.groups {
		n := len(g.topics)
		g.report(&groups[i], room[:n:n], j)
		room = room[n:]
	}
}
