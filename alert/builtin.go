package alert

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/alert/notify"
	"lagwatch/collector/lag"
	"lagwatch/internal/text"
)

const (
	dataLost         = "DataLost"
	offsetOutOfRange = "OffsetOutOfRange"
	consumerStopped  = "ConsumerStopped"

	lossHold     = 15 * time.Minute
	warningHold  = 5 * time.Minute
	imminentUsed = 0.8
	expiryNotice = 24 * time.Hour
)

// builtins returns the built-in rules, gravest first. Hold is how long a rule
// that sets no time of its own keeps firing.
func builtins(hold time.Duration) []rule {
	rules := append(dataRules(hold), append(consumerRules(), clusterRules()...)...)
	for i := range rules {
		rules[i].rank = i + 1
	}
	return rules
}

func dataRules(hold time.Duration) []rule {
	return []rule{{
		name: dataLost, severity: notify.Critical, keep: lossHold,
		advice:    "Get the consumer running, or raise the topic's retention, to stop further loss. Then replay what is missing from its source.",
		condition: condition{loss: true}, // completed by withLoss, once the hold is known
	}, {
		name: "RetentionImminent", severity: notify.Critical, pend: time.Minute, keep: hold,
		advice: "Raise the topic's retention now, which buys time, then restart or scale the consumer.",
		condition: condition{
			test: retentionImminent, evidence: evidenceOf(lag.AtRisk), retention: true,
		},
	}, {
		name: offsetOutOfRange, severity: notify.Warning, pend: 5 * time.Minute, keep: warningHold,
		advice:    "Find out whether the topic was recreated or truncated, then reset the group's offsets to where it should resume.",
		condition: holds(lag.OutOfRange),
	}, {
		name: "RetentionRisk", severity: notify.Warning, pend: 5 * time.Minute, keep: warningHold,
		advice:    "Restart or scale the consumer, or raise the topic's retention, before the time runs out.",
		condition: holds(lag.AtRisk),
	}, {
		name: "OffsetsExpiring", severity: notify.Warning, keep: warningHold,
		advice:    "Start the consumer, or save its offsets, before Kafka forgets where it was.",
		condition: condition{test: offsetsExpiring, evidence: expiryEvidence, expiry: true},
	}}
}

func consumerRules() []rule {
	return []rule{{
		name: consumerStopped, severity: notify.Warning, keep: warningHold,
		advice:    "Start the consumer. If it was retired, delete its group.",
		condition: holds(lag.Stopped),
	}, {
		name: "ConsumerStalled", severity: notify.Warning, keep: warningHold,
		advice:    "Read the owner's log for a record that keeps failing, a blocked call or endless rebalances.",
		condition: holds(lag.Stalled),
	}, {
		name: "ConsumerLagging", severity: notify.Warning, pend: 5 * time.Minute, keep: warningHold,
		advice:    "Add consumers, up to one for each partition, or find what slowed them down.",
		condition: holds(lag.Lagging),
	}, {
		name: "TopicAbandoned", severity: notify.Info, pend: 10 * time.Minute, forAbandoned: true,
		advice:    "If the group is meant to have left this topic, delete its offsets for it. If not, check its subscription.",
		condition: holds(lag.LeftBehind),
	}, {
		name: "NeverCommits", severity: notify.Info, pend: 30 * time.Minute,
		advice:    "Have the consumer commit its offsets. Until it does, its lag cannot be measured.",
		condition: holds(lag.NeverCommits),
	}}
}

func clusterRules() []rule {
	unreadable := func(t target) verdict { return certain(t.report.Err != nil || t.report.Vanished) }
	return []rule{{
		name: "ClusterUnreadable", severity: notify.Critical, pend: 2 * time.Minute, ofCluster: true,
		advice: "Run lagwatch check. Until the cluster can be read, no consumer on it is watched.",
		condition: condition{test: unreadable, evidence: func(t target) string {
			if t.report.Err != nil {
				return "No poll succeeds: " + t.report.Err.Error()
			}
			return "Every group vanished at once, as when the right to describe them is withdrawn."
		}},
	}, {
		name: "PartitionsUnknown", severity: notify.Warning, pend: 10 * time.Minute, keep: warningHold, ofCluster: true,
		advice: "Look for a broker that is down or a partition with no leader. Consumers of that part are not watched.",
		condition: condition{evidence: unknownEvidence, test: func(t target) verdict {
			if unreadable(t) == yes {
				return unknown
			}
			return certain(t.report.UnknownPartitions > 0 || len(t.report.Problems) > 0)
		}},
	}}
}

// holds tests one of the conditions that lag computes.
func holds(what lag.Condition) condition {
	return condition{
		test:     func(t target) verdict { return is(t.c, what) },
		evidence: evidenceOf(what), retention: what == lag.AtRisk,
		progress: what == lag.Stopped || what == lag.Stalled || what == lag.Lagging, patient: what == lag.Stalled,
	}
}

func evidenceOf(what lag.Condition) func(target) string {
	return func(t target) string { return t.c.EvidenceOf(what) }
}

// withLoss completes DataLost, whose keep_firing_for counts from the last loss.
// A loss that is only possible is at most a warning, so it may get a rule of its own.
func (r rule) withLoss() []rule {
	hold := r.keep
	// The last run may have saved a loss and died before its alert. That one is news however old.
	recent := func(t target, loss time.Time) verdict {
		return certain(!loss.IsZero() && (t.report.Time.Sub(loss) <= hold || loss.After(t.lossesSeen)))
	}
	sure := func(t target) verdict { return max(is(t.c, lag.LosingData), recent(t, t.c.LastLoss)) }
	possible := func(t target) verdict { return recent(t, t.c.LastPossibleLoss) }

	r.keep, r.evidence = 0, lossEvidence
	if r.severity != notify.Critical {
		r.test = func(t target) verdict { return max(sure(t), possible(t)) }
		r.tellsSure, r.tellsPossible = true, true
		return []rule{r}
	}
	lesser := r
	r.test, r.tellsSure = sure, true
	lesser.test, lesser.tellsPossible, lesser.severity = possible, true, notify.Warning
	return []rule{r, lesser}
}

// lossEvidence stands in where the loss's own event was not seen.
func lossEvidence(t target) string {
	switch {
	case is(t.c, lag.LosingData) == yes:
		return t.c.EvidenceOf(lag.LosingData)
	case t.c.LastPossibleLoss.After(t.c.LastLoss):
		return fmt.Sprintf("Retention passed the last commit we saw at %s, so records may have been deleted unread.", notify.Moment(t.c.LastPossibleLoss))
	}
	return fmt.Sprintf("Up to %s deleted before being read so far, the last at %s.", text.Records(t.c.LostTotal), notify.Moment(t.c.LastLoss))
}

func retentionImminent(t target) verdict {
	switch {
	case t.c.Used.Value > imminentUsed:
		return is(t.c, lag.AtRisk)
	case t.c.Used.Partial:
		return min(unknown, is(t.c, lag.AtRisk))
	}
	return no
}

func offsetsExpiring(t target) verdict {
	group, notice := t.c.Group, expiryNotice
	if group.OffsetsRetention.Known {
		notice = min(notice, group.OffsetsRetention.Value/4)
	}
	switch expiry := group.OffsetExpiry; {
	case expiry.Any && expiry.Value <= notice:
		return is(t.c, lag.Behind)
	case expiry.Partial:
		return min(unknown, is(t.c, lag.Behind))
	}
	return no
}

func expiryEvidence(t target) string {
	when := "in " + text.Span(t.c.Group.OffsetExpiry.Value)
	switch {
	case t.c.Group.OffsetExpiry.Value < time.Second:
		when = "at any moment"
	case t.c.Group.ExpiryAtMost:
		when += " at most"
	}
	return fmt.Sprintf("The group is inactive with %s unread, and Kafka can drop its commits %s.", text.Records(t.c.Backlog.Value), when)
}

func unknownEvidence(t target) string {
	const shown = 3
	var sentences []string
	if n := t.report.UnknownPartitions; n > 0 {
		sentences = append(sentences, "Partitions that cannot be read: "+text.Count(int64(n))+".")
	}
	return strings.Join(append(sentences, t.report.Problems[:min(shown, len(t.report.Problems))]...), " ")
}
