package alert

import (
	"fmt"
	"slices"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/internal/text"
)

const (
	clusterChanged   = "ClusterChanged"
	receiverFailing  = "ReceiverFailing"
	teamFileBroken   = "TeamFileBroken"
	stateFileFailing = "StateFileFailing"

	// newClusterLabel makes each change an alert of its own, so that a move back is told too.
	newClusterLabel = "new_cluster_id"
	// eventFiresFor is for how long a trouble fires that happened at one moment, and has no end of its own.
	eventFiresFor = 15 * time.Minute

	// These are the kinds of trouble that share a rule with another.
	displacedTeam    = "displaced"
	damagedStateFile = "damaged"
)

// troubleRules are the built-in rules about lagwatch's own troubles.
func troubleRules() []rule {
	return []rule{{
		name: clusterChanged, severity: notify.Warning, ofCluster: true,
		advice:   "If the move was meant, do nothing. If not, correct the bootstrap address: the earlier cluster's state is kept, and comes back with it.",
		troubles: &troubleSource{newClusterLabel, changedClusters, clusterChangeOutcome},
	}, {
		name: receiverFailing, severity: notify.Critical, forDuration: 5 * time.Minute, ofCluster: true,
		advice:   "Run lagwatch check --notify, mend the receiver's address or credentials, and reload. It then gets what it is owed.",
		troubles: &troubleSource{notify.ReceiverLabel, failingReceivers, receiverOutcome},
	}, {
		name: teamFileBroken, severity: notify.Warning, ofCluster: true,
		advice:   "Mend the file, and try it with lagwatch check --offline. lagwatch reads it again by itself.",
		troubles: &troubleSource{notify.TeamFileLabel, brokenTeamFiles, teamFileOutcome},
	}, {
		name: stateFileFailing, severity: notify.Warning, ofCluster: true,
		advice:   "Make room on the disk, or mend it, before lagwatch next restarts.",
		troubles: &troubleSource{"", stateFileTroubles, stateFileOutcome},
	}}
}

func changedClusters(e *Evaluator, _ *Self, now time.Time) (troubles []trouble) {
	for _, name := range e.polled {
		h := e.cluster(name).history
		if h == nil || now.Sub(h.ChangedAt).Abs() >= eventFiresFor {
			continue
		}
		summary := fmt.Sprintf("The bootstrap address leads to the cluster with the id %s now, and no longer to %s, whose groups are not watched.",
			text.Line(h.ID), text.Line(h.Previous))
		troubles = append(troubles, trouble{troubleKey: troubleKey{cluster: name, value: h.ID}, since: h.ChangedAt, summary: summary})
	}
	return troubles
}

func clusterChangeOutcome(e *Evaluator, _ *Self, s *Stage) (reason string, recovered bool) {
	if h := e.cluster(s.incident.Cluster).history; h != nil && h.ID != s.Labels[newClusterLabel] {
		return "The cluster has changed again.", false
	}
	return "The new cluster is still the one that is watched.", true
}

func failingReceivers(e *Evaluator, self *Self, _ time.Time) (troubles []trouble) {
	for _, to := range self.Receivers {
		if to.FailingSince.IsZero() {
			continue
		}
		troubles = append(troubles, trouble{
			troubleKey: troubleKey{value: to.Name}, team: to.Team, since: to.FailingSince,
			severity: failureSeverity(e.troubleRule(receiverFailing, noCluster), to, self.Receivers),
			summary:  "No message gets through: " + to.LastError,
			// With no error yet in this run, the failure may have been mended while lagwatch was down.
			unsure: to.LastError == "",
		})
	}
	return troubles
}

// failureSeverity is a warning if that reaches another receiver that works, so
// that a pager is told only when nobody else can be. Otherwise it is zero, for the rule's own.
func failureSeverity(r *rule, failing ReceiverStatus, receivers []ReceiverStatus) notify.Severity {
	if r == nil || r.source.Severity != 0 {
		return 0
	}
	takesWarning := func(to ReceiverStatus) bool {
		routed := slices.Contains(r.source.Notify, to.Name)
		if r.source.Notify == nil {
			routed = to.Team == "" || to.Team == failing.Team
		}
		return routed && to.FailingSince.IsZero() && to.MinSeverity <= notify.Warning
	}
	if slices.ContainsFunc(receivers, takesWarning) {
		return notify.Warning
	}
	return 0
}

func receiverOutcome(_ *Evaluator, self *Self, s *Stage) (reason string, recovered bool) {
	i := slices.IndexFunc(self.Receivers, func(to ReceiverStatus) bool { return to.Name == s.Labels[notify.ReceiverLabel] })
	switch {
	case i < 0:
		return "The receiver was removed from the configuration.", false
	case self.Receivers[i].LastSuccess.Before(s.incident.Began):
		return "No message waits for it any longer. It has not been seen to work again.", false
	}
	return "Messages reach it again.", true
}

// brokenTeamFiles also lists the files that are valid, but whose groups all go to other teams.
func brokenTeamFiles(e *Evaluator, _ *Self, now time.Time) (troubles []trouble) {
	for _, team := range e.rules.files {
		t := trouble{troubleKey: troubleKey{value: team.File}, team: team.Name, since: now}
		displaced, lost := e.isDisplaced(team.Name)
		switch {
		case team.Fault != "":
			t.summary = team.Consequence() + " " + team.Fault
		case displaced == no:
			continue
		default:
			t.kind, t.unsure = displacedTeam, displaced == unknown
			t.summary = displacedSummary(team, lost)
			t.advice = "Narrow the groups of the team that comes first. lagwatch check --route GROUP names its file."
		}
		troubles = append(troubles, t)
	}
	return troubles
}

func teamFileOutcome(e *Evaluator, _ *Self, s *Stage) (reason string, recovered bool) {
	i := slices.IndexFunc(e.rules.files, func(t *Team) bool { return t.File == s.Labels[notify.TeamFileLabel] })
	switch {
	case s.Kind != displacedTeam || i < 0:
		return "The file was mended or removed.", true
	case e.rules.files[i].Fault != "":
		return "The file is now broken as well, which has an alert of its own.", false
	}
	return "Other teams no longer take all of its groups.", true
}

// stateFileTroubles lists one at most, since two would have the same labels.
func stateFileTroubles(_ *Evaluator, self *Self, now time.Time) []trouble {
	switch {
	case self.WriteError != nil:
		summary := text.Sentences(self.Damage, "Alerts are still sent, but a restart would forget them: "+self.WriteError.Error())
		return []trouble{{since: now, summary: summary}}
	case self.Damage != "" && now.Sub(self.DamagedAt) < eventFiresFor:
		advice := "Look for a failing disk, and check that your silences are all still there."
		return []trouble{{troubleKey: troubleKey{kind: damagedStateFile}, since: self.DamagedAt, summary: self.Damage, advice: advice}}
	}
	return nil
}

func stateFileOutcome(_ *Evaluator, self *Self, s *Stage) (reason string, recovered bool) {
	switch {
	case s.Kind != damagedStateFile:
		return "The state file is written again.", true
	case self.WriteError != nil:
		return "The state file now cannot be written, which has an alert of its own.", false
	}
	return "No more damage has been found. That does not bring back any row that was lost.", false
}
