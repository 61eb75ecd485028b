package alert

import (
	"slices"
	"strconv"
	"time"

	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

const (
	// Figures that change at every poll are saved once in figuresInterval. The wait
	// grows by that much again for each incidentsPerInterval subjects that have an incident.
	figuresInterval      = 5 * time.Minute
	incidentsPerInterval = 5000

	// youngFor is for how long after an incident fires the time of each poll is saved.
	// A few minutes that a kill forgets would be much of so short an incident.
	youngFor = 15 * time.Minute
)

// poll is a cluster before and after a report.
type poll struct {
	before, after *cluster
	// afterGap says that lagwatch was down or paused since the report before.
	afterGap bool
	// expired has the subjects whose commits Kafka has just deleted.
	expired map[Subject]*health.Event
}

func (p *poll) time() time.Time { return p.after.report.Time }

// Step applies the rules to a cluster's next report. For a healthy group that it
// knows, it tests the group's rules: no pattern is matched and nothing is allocated.
func (e *Evaluator) Step(report *health.Report) []Change {
	c := e.cluster(report.Cluster)
	e.followCluster(c, report)
	before := *c
	p := &poll{before: &before, after: c, afterGap: true, expired: expiredCommits(report)}
	if last := before.report; last != nil {
		c.Clock += max(0, report.Watched-last.Watched)
		p.afterGap = !report.Follows(last.Time, last.Watched)
	}
	c.report, c.PolledAt, c.urgency = report, report.Time, WithNextWrite
	c.noteGap(p)

	e.raiseAll(c)
	saveEvery := figuresInterval * time.Duration(1+len(e.incidents.bySubject)/(incidentsPerInterval+1))
	for i := range e.incidents.All() {
		if i.Cluster != c.Cluster || i.Ended != nil || i.IsEmpty() || i.isTrouble() {
			continue
		}
		e.advance(i, p)
		if i.IsOpen() && i.hasTurn(before.PolledAt, report.Time, saveEvery) {
			e.incidents.Touch(i)
		}
		c.urgency = max(c.urgency, i.checkpointUrgency(report.Time))
	}
	if newest := newestLoss(report); newest.After(c.LossesSeen) {
		c.LossesSeen, c.urgency = newest, AtOnce
	}
	e.updateOwnership(c)
	return e.takeChanges()
}

// raiseAll tests the rules of the cluster itself, of each followed topic, and of each group on each topic.
func (e *Evaluator) raiseAll(c *cluster) {
	report := c.report
	e.raise(c, Subject{Cluster: c.Cluster}, target{report: report})
	for i := range report.Traffic {
		traffic := &report.Traffic[i]
		e.raise(c, Subject{Cluster: c.Cluster, Topic: traffic.Topic, PerTopic: true}, target{report: report, traffic: traffic})
	}
	subjects := len(report.Traffic)
	for i := range report.Groups {
		group := &report.Groups[i]
		subjects += len(group.Topics)
		for j := range group.Topics {
			t := target{report: report, c: &group.Topics[j], lossesSeen: c.LossesSeen}
			e.raise(c, Subject{Cluster: c.Cluster, Group: group.Name, Topic: t.c.Topic}, t)
		}
	}
	c.selection.prune(subjects)
}

// raise adds a pending stage for each rule that holds, unless it has one.
func (e *Evaluator) raise(c *cluster, subject Subject, t target) {
	for _, r := range e.rulesOf(c, subject.inCluster()) {
		if r.isTrouble() || r.test(t) != yes {
			continue
		}
		severity := r.severityOn(t)
		// Two rules of one name are both info on a dormant group, and may then be the same alert.
		isSame := func(s *Stage) bool { return s.Severity == severity && (s.rule == r || r.labels(s)) }
		hasIt := func(i *Incident) bool { return i.find(isSame) != nil }
		if severity == 0 || r.exemption(t.c) != "" || slices.ContainsFunc(e.incidents.Of(subject), hasIt) {
			continue
		}
		s := r.newStage(severity, t.report.Time)
		if r.ofCluster {
			s.Labels = overlaid(shardLabels(t.report.Shard), s.Labels)
		}
		e.add(subject, s, t.report.Time)
	}
}

// shardLabels has the label that tells one shard's alerts about its own health from another's, if there are shards.
func shardLabels(shard logs.Shard) map[string]string {
	if shard.Count <= 1 {
		return nil
	}
	return map[string]string{ShardLabel: shard.String()}
}

// add gives a pending stage to the incident that the built-in stages share, or else to one of its own.
func (e *Evaluator) add(subject Subject, s *Stage, now time.Time) {
	others := e.incidents.Of(subject)
	if shared := slices.IndexFunc(others, (*Incident).IsStaged); shared >= 0 && s.IsBuiltInStage() {
		others[shared].addPending(s)
	} else {
		e.incidents.add(newIncident(subject, s, now))
	}
	e.note(s, Raised)
}

func expiredCommits(report *health.Report) map[Subject]*health.Event {
	expired := map[Subject]*health.Event{}
	for i := range report.Events {
		if event := &report.Events[i]; event.Kind == health.OffsetsExpired {
			expired[Subject{Cluster: report.Cluster, Group: event.Group, Topic: event.Topic}] = event
		}
	}
	return expired
}

func newestLoss(report *health.Report) (newest time.Time) {
	for i := range report.Groups {
		for j := range report.Groups[i].Topics {
			c := &report.Groups[i].Topics[j]
			for _, loss := range [...]time.Time{c.LastLoss, c.LastPossibleLoss, c.LastDoubtfulLoss} {
				if loss.After(newest) {
					newest = loss
				}
			}
		}
	}
	return newest
}

// hasTurn is true once in each interval. Incidents take turns in the order of their
// ids, so a poll saves few of them, and those lie together in the state file.
func (i *Incident) hasTurn(before, now time.Time, interval time.Duration) bool {
	const digits, turns = 2, 256
	turn, _ := strconv.ParseInt(i.ID[:min(digits, len(i.ID))], 16, 64) // Any other id has the first turn.
	delay := interval * time.Duration(turn) / turns
	return !before.Add(-delay).Truncate(interval).Equal(now.Add(-delay).Truncate(interval))
}

// checkpointUrgency says how much the incident would lose if a kill forgot this poll.
func (i *Incident) checkpointUrgency(now time.Time) Urgency {
	isCounting := i.Hold.Running || slices.ContainsFunc(i.Pending, func(s *Stage) bool { return s.For.Running })
	if isYoung := i.IsOpen() && now.Sub(i.Alerted) < youngFor; isCounting || isYoung {
		return AtOnce
	}
	return WithNextWrite
}
