package alert

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

const (
	dataLost         = "DataLost"
	offsetOutOfRange = "OffsetOutOfRange"
	consumerLagging  = "ConsumerLagging"

	lossKeepFiring    = 15 * time.Minute
	warningKeepFiring = 5 * time.Minute
	defaultKeepFiring = -1 // This stands for the default keep_firing_for of the user's rules.
	expiryNotice      = 24 * time.Hour
)

// Builtins names the built-in rules, most severe first.
func Builtins() (names []string) {
	for _, r := range builtins() {
		names = append(names, r.name)
	}
	return names
}

// BuiltInStages names the rules that share an incident.
func BuiltInStages() (names []string) {
	for _, r := range stages() {
		names = append(names, r.name)
	}
	return names
}

// builtins returns the built-in rules, most severe first.
func builtins() []rule {
	return slices.Concat(stages(), oneShotRules(), dormantRules(), clusterRules(), troubleRules())
}

// builtinsByName is filled at its first use. An initializer could not do it, since the rules' own functions use it.
var builtinsByName struct {
	sync.Once
	rules map[string]*rule
}

var notBuiltIn rule

// builtin returns the built-in rule with a name, or one that is all zero. It must not be changed.
func builtin(name string) *rule {
	builtinsByName.Do(func() {
		builtinsByName.rules = map[string]*rule{}
		for _, r := range builtins() {
			r.builtin = true
			builtinsByName.rules[r.name] = &r
		}
	})
	return cmp.Or(builtinsByName.rules[name], &notBuiltIn)
}

// stages are the rules that share an incident. The four about progress rank alike, so that the first keeps its name.
func stages() []rule {
	return []rule{{
		name: dataLost, rank: 8, severity: notify.Critical, keepFiringFor: lossKeepFiring,
		advice:    wording.AdviceOnLoss,
		condition: condition{stage: true, test: func(t target) truth { return max(losing(t), certain(newLoss(t) != 0)) }, severityOf: lossSeverity},
	}, {
		name: "RetentionImminent", rank: 7, severity: notify.Critical, forDuration: time.Minute, keepFiringFor: defaultKeepFiring,
		advice:    wording.AdviceOnImminentLoss,
		condition: condition{stage: true, test: retentionImminent, evidence: evidenceOf(health.AtRisk), timeLeft: headroom},
	}, {
		name: offsetOutOfRange, rank: 6, severity: notify.Warning, forDuration: 5 * time.Minute, keepFiringFor: warningKeepFiring,
		advice:    wording.AdviceOnOutOfRange,
		condition: condition{stage: true, test: func(t target) truth { return t.is(health.OutOfRange) }, evidence: evidenceOf(health.OutOfRange)},
	}, {
		name: "RetentionRisk", rank: 5, severity: notify.Warning, forDuration: 5 * time.Minute, keepFiringFor: warningKeepFiring,
		advice:    wording.AdviceOnRisk,
		condition: condition{stage: true, test: func(t target) truth { return t.is(health.AtRisk) }, evidence: riskEvidence, timeLeft: headroom},
	}, {
		name: "OffsetsExpiring", rank: 4, severity: notify.Warning, keepFiringFor: warningKeepFiring,
		advice:    wording.AdviceOnExpiry,
		condition: condition{stage: true, test: offsetsExpiring, evidence: expiryEvidence, timeLeft: offsetExpiry},
	},
		{name: "ConsumerStopped", rank: 3, severity: notify.Warning, keepFiringFor: warningKeepFiring, mayBeMeant: true, condition: progressIs(health.Stopped)},
		{name: "ConsumerStalled", rank: 3, severity: notify.Warning, keepFiringFor: warningKeepFiring, mayBeMeant: true, condition: progressIs(health.Stalled)},
		{name: "TransactionOpen", rank: 3, severity: notify.Warning, keepFiringFor: warningKeepFiring, condition: progressIs(health.Blocked)},
		{name: consumerLagging, rank: 3, severity: notify.Warning, forDuration: 5 * time.Minute, keepFiringFor: warningKeepFiring, condition: progressIs(health.FallingBehind, health.Lagging)},
	}
}

// oneShotRules are told once, with no reminder. Each has an incident to itself.
func oneShotRules() []rule {
	return []rule{{
		name: "OldTimestamps", severity: notify.Warning, once: true, notOfDelay: true,
		advice:    wording.AdviceOnOldTimestamps,
		condition: condition{test: oldTimestamps, evidence: func(target) string { return wording.OldTimestamps }},
	}, {
		name: "TopicAbandoned", rank: 2, severity: notify.Info, forDuration: 10 * time.Minute, once: true, notOfDelay: true, forAbandoned: true,
		advice:    wording.AdviceOnAbandonedTopic,
		condition: condition{test: func(t target) truth { return certain(t.c.LeftBehind) }, evidence: evidenceOf(health.Abandoned), severityOf: abandonedSeverity},
	}, {
		name: "NeverCommits", rank: 1, severity: notify.Info, forDuration: 30 * time.Minute, once: true, notOfDelay: true,
		advice:    wording.AdviceOnNoCommits,
		condition: condition{test: neverCommits, evidence: evidenceOf(health.Uncommitted)},
	}}
}

func clusterRules() []rule {
	unreadable := func(t target) truth { return certain(t.report.Err != nil || t.report.Vanished) }
	return []rule{{
		name: "ClusterUnreadable", rank: 2, severity: notify.Critical, forDuration: 2 * time.Minute, ofCluster: true,
		advice: "Run lagwatch check. Until the cluster can be read, no consumer on it is watched.", cleared: "The cluster can be read again.",
		condition: condition{test: unreadable, evidence: func(t target) string {
			if t.report.Err != nil {
				return "No poll succeeds: " + t.report.Err.Error()
			}
			return "Every group vanished at once, and the right to describe them has been withdrawn."
		}},
	}, {
		name: "PartitionsUnknown", rank: 1, severity: notify.Warning, forDuration: 10 * time.Minute, keepFiringFor: warningKeepFiring, ofCluster: true,
		advice: "Look for a broker that is down or a partition with no leader. Consumers of that part are not watched.", cleared: "The whole cluster can be read again.",
		condition: condition{evidence: unknownEvidence, test: func(t target) truth {
			if unreadable(t) == yes {
				return unknown
			}
			return certain(t.report.UnknownPartitions > 0 || len(t.report.Problems) > 0)
		}},
	}}
}

func evidenceOf(status health.Status) func(target) string {
	return func(t target) string { return wording.EvidenceOf(t.c, status) }
}

// progressIs holds for a partition with one of the statuses, of which there are at most two. A group that is late
// in another way has not recovered, so its for waits and does not start again.
func progressIs(statuses ...health.Status) condition {
	first, last := statuses[0], statuses[len(statuses)-1]
	return condition{
		stage: true,
		test: func(t target) truth {
			otherwiseLate := t.c.Progress().Faulty() && !t.delayAccepted
			return max(t.is(first), t.is(last), min(unknown, certain(otherwiseLate)))
		},
		evidence: func(t target) string {
			if t.is(first) == yes {
				return wording.EvidenceOf(t.c, first)
			}
			return wording.EvidenceOf(t.c, last)
		},
	}
}

// losing leaves out a commit below the log start that the group may yet prove to have read past.
func losing(t target) truth { return min(t.is(health.LosingData), certain(t.c.AwaitsReset())) }

// newLoss returns how severe the losses are that the rules have yet to see. The
// last run may have saved one and died before its alert; that one is notified however old.
func newLoss(t target) notify.Severity {
	isNew := func(loss time.Time) bool { return loss.After(t.lossesSeen) || loss.Equal(t.report.Time) }
	switch {
	case isNew(t.c.LastLoss):
		return notify.Critical
	case isNew(t.c.LastPossibleLoss):
		return notify.Warning
	case isNew(t.c.LastDoubtfulLoss):
		return notify.Info
	}
	return 0
}

// lossSeverity makes a loss that is only possible at most a warning, and that of a tail in doubt info.
func lossSeverity(t target, r *rule) notify.Severity {
	switch {
	case t.c.Group.Activity != health.Active:
		return 0
	case losing(t) == yes:
		return r.severity
	}
	return min(r.severity, newLoss(t))
}

func riskEvidence(t target) string {
	if t.c.Risk == nil {
		return wording.Evidence(t.c)
	}
	return wording.EvidenceOf(t.c, health.AtRisk)
}

func retentionImminent(t target) truth {
	if t.c.Risk != nil && t.c.Risk.Used.Value > health.NearLoss && !t.c.Risk.MayBeAborted {
		return yes
	}
	return min(unknown, t.is(health.Unknown), max(t.is(health.AtRisk), certain(t.c.Used.Partial)))
}

func abandonedSeverity(t target, r *rule) notify.Severity {
	if t.c.Subscription == health.LeftCaughtUp && r.source.Severity == 0 && t.c.Group.Activity == health.Active {
		return notify.Warning
	}
	return r.severityIfAwake(t)
}

// offsetsExpiring waits until a commit is stuck, since a job that commits the same offset again cannot be seen to.
func offsetsExpiring(t target) truth {
	group, notice, wait := t.c.Group, expiryNotice, t.c.Allowance
	if retention := group.OffsetsRetention; retention.Known {
		notice, wait = min(notice, retention.Value/4), min(wait, retention.Value/10)
	}
	waiting := max(certain(t.c.StuckFor >= wait), min(unknown, certain(t.partlyUnread())))
	if expiry := group.OffsetExpiry; expiry.Any {
		return min(waiting, certain(expiry.Value <= notice))
	}
	return min(waiting, unknown, certain(group.OffsetExpiry.Partial))
}

func expiryEvidence(t target) string { return wording.Expiry(t.c) }

func oldTimestamps(t target) truth {
	if t.c.Logs == nil {
		return unknown
	}
	return truthOf(t.c.Logs.OldTimestamps)
}

// neverCommits passes over a group that each pod makes for itself, since every deploy would repeat it.
func neverCommits(t target) truth {
	if t.c.Group.RandomName {
		return no
	}
	return truthOf(logs.Maybe[bool]{Value: t.c.NeverCommits, Known: t.c.NeverCommits || t.c.Uncommitted.Known})
}

func unknownEvidence(t target) string {
	const shown = 3
	var sentences []string
	if n := t.report.UnknownPartitions; n > 0 {
		sentences = append(sentences, "Partitions that cannot be read: "+text.Count(int64(n))+".")
	}
	return strings.Join(append(sentences, t.report.Problems[:min(shown, len(t.report.Problems))]...), " ")
}

func headroom(c *health.Consumption) logs.Total[time.Duration] { return c.Headroom }

func offsetExpiry(c *health.Consumption) logs.Total[time.Duration] { return c.Group.OffsetExpiry }
