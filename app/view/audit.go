package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Scenario is what an audit supposes: that consumers stop for so long, with so many times today's input.
type Scenario struct {
	Outage time.Duration
	Load   float64
}

const (
	defaultOutage = 6 * time.Hour
	maxLoad       = 1000
)

// ParseScenario takes each as it was typed, or "" for its default. An error starts with the name of the one at fault.
func ParseScenario(outage, load string) (Scenario, error) {
	s := Scenario{Outage: defaultOutage, Load: 1}
	if outage = strings.TrimSpace(outage); outage != "" {
		parsed, err := model.ParseDuration(outage)
		if s.Outage = time.Duration(parsed); err != nil || s.Outage <= 0 {
			return s, fmt.Errorf("outage is %q; write a duration such as 90m, 6h or 3d", outage)
		}
	}
	if load = strings.TrimSpace(load); load != "" {
		var err error
		s.Load, err = strconv.ParseFloat(strings.TrimRight(load, "xX"), 64)
		if isInRange := s.Load > 0 && s.Load <= maxLoad; err != nil || !isInRange {
			return s, errors.New("load is " + strconv.Quote(load) + "; write by how many times the input grows, such as 1.5 or 3, up to 1000")
		}
	}
	return s, nil
}

// String describes it, as in "an outage of 6h at 3 times today's input".
func (s Scenario) String() string {
	input := "today's input"
	if s.Load != 1 {
		input = strconv.FormatFloat(s.Load, 'f', -1, 64) + " times " + input
	}
	return "an outage of " + text.Span(s.Outage) + " at " + input
}

// Verdict is what an audit finds.
type Verdict string

// The verdicts. The first three are on a group and a topic, the next on a group, and the last on a topic.
const (
	WouldLose  Verdict = "would_lose"
	CannotTell Verdict = "unknown"
	Survives   Verdict = "survives"
	LooksDead  Verdict = "looks_dead"
	NoReader   Verdict = "no_reader"
)

// Verdicts lists them in the order in which findings are sorted.
func Verdicts() []Verdict { return []Verdict{WouldLose, CannotTell, Survives, LooksDead, NoReader} }

// Finding is one row of an audit.
type Finding struct {
	Verdict Verdict            `json:"verdict"`
	Cluster string             `json:"cluster"`
	Group   logs.Maybe[string] `json:"group"`
	Topic   logs.Maybe[string] `json:"topic"`
	Team    logs.Maybe[string] `json:"team"`

	Survives      logs.Maybe[time.Duration] `json:"survives_seconds"`
	Limit         logs.Maybe[string]        `json:"limit"`
	Members       logs.Maybe[int]           `json:"members"`
	MembersNeeded logs.Maybe[int]           `json:"members_needed"`
	Watched       logs.Maybe[time.Duration] `json:"watched_seconds"`
	Reason        string                    `json:"reason"`
}

// Audit returns what a report shows of a team's groups and topics, or of all if team is empty. SortFindings should follow.
func Audit(report *health.Report, scenario Scenario, team string) (findings []Finding) {
	read := map[string]bool{}
	for i := range report.Groups {
		g := &report.Groups[i]
		for j := range g.Topics {
			read[g.Topics[j].Topic] = true
		}
		if OwnedBy(team, g.Team) {
			findings = appendGroup(findings, report, g, scenario)
		}
	}
	if !seesEveryGroup(report) {
		reason := "Some groups could not be read, so their rows may be missing, and no topic is said to have no reader."
		return append(findings, Finding{Verdict: CannotTell, Cluster: report.Cluster, Reason: reason})
	}
	for i := range report.Topics {
		t := &report.Topics[i]
		isInternal := strings.HasPrefix(t.Name, "__")
		if !read[t.Name] && !isInternal && OwnedBy(team, report.TeamOfTopic(t.Name)) {
			findings = append(findings, Finding{
				Verdict: NoReader, Cluster: report.Cluster, Topic: logs.Some(t.Name), Team: unlessZero(report.TeamOfTopic(t.Name)),
				Watched: logs.Some(t.UnreadFor), Reason: wording.NoReader(t.Rate(), len(report.LeftOut)),
			})
		}
	}
	return findings
}

func seesEveryGroup(report *health.Report) bool {
	return report.Err == nil && report.Listed && !report.Hidden && !slices.ContainsFunc(report.Groups, func(g health.Group) bool { return !g.Fetched })
}

// appendGroup judges a group that looks dead too, since that is a guess. It leaves out one that another has succeeded, and the topics that it has left.
func appendGroup(findings []Finding, report *health.Report, g *health.Group, scenario Scenario) []Finding {
	group := Finding{Cluster: report.Cluster, Group: logs.Some(g.Name), Team: unlessZero(g.Team), Members: g.Members}
	if g.LooksDead() {
		dead := group
		dead.Verdict, dead.Watched, dead.Reason = LooksDead, logs.Some(g.IdleFor), wording.LooksDead(g)
		if wasNeverSeenToRun := g.Activity == health.LongDead; wasNeverSeenToRun && len(g.Topics) > 0 {
			dead.Watched.Value = max(g.IdleFor, g.Topics[0].Watched)
		}
		findings = append(findings, dead)
	}
	if hasSuccessor := g.Activity == health.Replaced || g.Dormancy.Sibling != ""; hasSuccessor {
		return findings
	}
	for i := range g.Topics {
		if c := &g.Topics[i]; c.Status != health.Abandoned {
			findings = append(findings, survivalOf(group, c, scenario))
		}
	}
	return findings
}

func survivalOf(f Finding, c *health.Consumption, scenario Scenario) Finding {
	s := c.Survival(scenario.Load)
	f.Topic, f.Watched, f.Reason = logs.Some(c.Topic), logs.Some(c.Watched), wording.Survival(c, s)
	switch {
	case s.Time.Known && s.Time.Value < scenario.Outage:
		f.Verdict = WouldLose
	case s.Doubt != health.NoDoubt:
		f.Verdict = CannotTell
	default:
		f.Verdict = Survives
	}
	if isSure := s.Doubt == health.NoDoubt || s.Time == logs.Some[time.Duration](0); isSure {
		f.Survives, f.Limit = s.Time, logs.Some(limitOf(s))
	}
	if needed, keepsPace := c.MembersAt(scenario.Load); keepsPace {
		f.MembersNeeded = needed
	} else if needed.Known {
		f.Reason = text.Sentences(f.Reason, wording.NoMembersKeepPace)
	}
	return f
}

// NoLimit is the limit of a topic that deletes nothing.
const NoLimit = "none"

func limitOf(s health.Survival) string {
	switch {
	case !s.Time.Known:
		return NoLimit
	case s.BySize:
		return "size"
	}
	return "time"
}

// SortFindings orders them by verdict, and then by the time that is left. It keeps the order of the names.
func SortFindings(findings []Finding) {
	order := Verdicts()
	slices.SortStableFunc(findings, func(a, b Finding) int {
		if a.Verdict != b.Verdict {
			return cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict))
		}
		return cmp.Or(logs.FalseFirst(!a.Survives.Known, !b.Survives.Known), cmp.Compare(a.Survives.Value, b.Survives.Value))
	})
}

// AuditResult is the findings by kind, with their counts.
type AuditResult struct {
	Scenario
	Survivals, Dead, Unread []Finding
	// These count subscriptions.
	Subscriptions, WouldLose, CannotTell int
	// LacksGroups says that some cluster's groups could not all be read.
	LacksGroups bool
}

// NewAuditResult takes sorted findings.
func NewAuditResult(scenario Scenario, findings []Finding) AuditResult {
	r := AuditResult{Scenario: scenario}
	for _, f := range findings {
		switch f.Verdict {
		case LooksDead:
			r.Dead = append(r.Dead, f)
		case NoReader:
			r.Unread = append(r.Unread, f)
		default:
			r.Survivals = append(r.Survivals, f)
			r.count(f)
		}
	}
	return r
}

func (r *AuditResult) count(f Finding) {
	if !f.Group.Known {
		r.LacksGroups = true
		return
	}
	r.Subscriptions++
	switch f.Verdict {
	case WouldLose:
		r.WouldLose++
	case CannotTell:
		r.CannotTell++
	default:
	}
}

// Passes reports whether every group is known to survive.
func (r AuditResult) Passes() bool { return r.WouldLose+r.CannotTell == 0 && !r.LacksGroups }

// Summary is a sentence or two. A subscription is a group on a topic.
func (r AuditResult) Summary() string {
	const lacksGroups = "Some groups could not be read, so it is not known whether they could lose data."
	switch {
	case !r.LacksGroups:
		return r.ofSubscriptions()
	case r.Subscriptions == 0:
		return lacksGroups
	}
	return lacksGroups + " " + r.ofSubscriptions()
}

func (r AuditResult) ofSubscriptions() string {
	all := text.Plural(r.Subscriptions, "subscription")
	switch {
	case r.Subscriptions == 0:
		return "No group reads a topic here."
	case r.WouldLose+r.CannotTell == 0:
		return fmt.Sprintf("No data would be lost in %s, on %s.", r.Scenario, all)
	case r.CannotTell == 0:
		return fmt.Sprintf("%d of %s could lose data in %s.", r.WouldLose, all, r.Scenario)
	case r.WouldLose == 0:
		return fmt.Sprintf("For %d of %s, it is not known yet whether data could be lost in %s.", r.CannotTell, all, r.Scenario)
	}
	return fmt.Sprintf("%d of %s could lose data in %s, and for %d more that is not known yet.", r.WouldLose, all, r.Scenario, r.CannotTell)
}
