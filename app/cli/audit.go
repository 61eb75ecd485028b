package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// AuditInterval is the time between the polls with which an audit measures the input.
const AuditInterval = 5 * time.Second

// ErrAuditFailed says that the audit, which has been printed, did not show that every group survives.
var ErrAuditFailed = errors.New("the audit did not pass")

// Audit says how long each group could stop before it loses data, and what looks unused.
func (c Console) Audit(ctx context.Context, reader Reader, scenario view.Scenario, format Format) error {
	findings, several, failures := reader.audit(ctx, c, scenario)
	if len(findings) == 0 && len(failures) > 0 {
		return asError(failures)
	}
	result := view.NewAuditResult(scenario, findings)
	if err := c.writeAudit(findings, result, format, several); err != nil {
		return err
	}
	if err := asError(failures); err != nil || result.Passes() {
		return err
	}
	return ErrAuditFailed
}

func (s *Source) audit(ctx context.Context, c Console, scenario view.Scenario) (findings []view.Finding, several bool, failures []string) {
	reports, failures := c.firstReports(ctx, s)
	if slices.ContainsFunc(s.ofTeam(reports), readsUnderASizeLimit) {
		s.measureInput(ctx, c, reports)
	}
	if ctx.Err() != nil {
		return nil, false, []string{"interrupted"}
	}
	for _, report := range reports {
		if c.warn(report.Cluster, report.Problems); report.Err == nil {
			findings = append(findings, view.Audit(report, scenario, s.query.Team)...)
		}
	}
	view.SortFindings(findings)
	if len(findings) == 0 && len(failures) == 0 {
		failures = ownsNothing(s.query.Team)
	}
	return findings, len(reports) > 1, failures
}

// ownsNothing fails the empty audit of a team, since a mistyped pattern would otherwise pass.
func ownsNothing(team string) (failures []string) {
	if team == "" || team == view.NoTeam {
		return nil
	}
	return []string{"no group or topic of team " + text.Shell(team) + " was found"}
}

func readsUnderASizeLimit(report *health.Report) bool {
	for i := range report.Groups {
		if slices.ContainsFunc(report.Groups[i].Topics, func(c health.Consumption) bool { return c.Logs != nil && c.Logs.Retention.Bytes.Known }) {
			return true
		}
	}
	return false
}

// measureInput brings the reports up to date for as long as the query says.
func (s *Source) measureInput(ctx context.Context, c Console, reports []*health.Report) {
	stop := c.progress("A size limit applies. Measuring the input for " + text.Span(s.query.WatchFor))
	defer stop()
	for end := time.Now().Add(s.query.WatchFor); time.Now().Before(end); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(AuditInterval, time.Until(end))):
		}
		s.update(ctx, reports, AuditInterval/4)
	}
}

func (d Daemon) audit(ctx context.Context, c Console, scenario view.Scenario) (findings []view.Finding, several bool, failures []string) {
	stop := c.progress("Asking the daemon")
	defer stop()
	filter := url.Values{"outage": {model.Duration(scenario.Outage).String()}, "load": {strconv.FormatFloat(scenario.Load, 'f', -1, 64)}}
	if d.Team != "" {
		filter.Set("team", d.Team)
	}
	// One answer has all, since a poll between two pages would reorder them.
	r := &apiQuery{Daemon: d, ctx: ctx}
	for _, whole := range askAtOnce[view.Finding](r, "audit", filter, []int{0}) {
		findings = whole.Items
	}
	if r.err != nil {
		return nil, false, []string{r.err.Error()}
	}
	for _, state := range r.states {
		c.warn(state.Name, state.Problems)
		if failure := state.failure(); failure != "" {
			failures = append(failures, failure)
		} else if state.Stale {
			failures = append(failures, "the daemon's figures for cluster "+state.Name+" are stale")
		}
	}
	if len(findings) == 0 && len(failures) == 0 {
		failures = ownsNothing(d.Team)
	}
	return findings, len(r.states) > 1, failures
}

func (c Console) writeAudit(findings []view.Finding, result view.AuditResult, format Format, several bool) error {
	if format != Table {
		rows := make([]json.RawMessage, len(findings))
		for i := range findings {
			rows[i], _ = json.Marshal(&findings[i]) // Its fields cannot fail.
		}
		fields := []string{"verdict", "cluster", "group", "topic", "team", "survives_seconds", "limit", "members", "members_needed", "watched_seconds", "reason"}
		defer c.note("%s", result.Summary())
		return listing[view.Finding]{fields: fields}.write(c, rows, format, several)
	}
	p := c.printer()
	p.line(bold, "%s", result.Summary())
	p.survivals(result.Survivals, several)
	p.unused("Groups that look dead", "GROUP", result.Dead, several)
	p.unused("Topics with no reader that can be seen", "TOPIC", result.Unread, several)
	return p.Flush()
}

func (p printer) survivals(findings []view.Finding, several bool) {
	if len(findings) == 0 {
		return
	}
	anyNeeded := slices.ContainsFunc(findings, func(f view.Finding) bool { return f.MembersNeeded.Known })
	t := newTable(
		words("VERDICT"), column{title: "CLUSTER", hidden: !several}, words("GROUP"), words("TOPIC"), figures("SURVIVES"), words("LIMIT"),
		column{title: "MEMBERS", figure: true, hidden: !anyNeeded}, column{title: "NEEDED", figure: true, hidden: !anyNeeded}, figures("WATCHED"), words("REASON"),
	)
	styles := map[view.Verdict]style{view.WouldLose: red, view.CannotTell: yellow, view.Survives: green}
	for _, f := range findings {
		t.text(styles[f.Verdict], string(f.Verdict))
		t.text(normal, f.Cluster)
		t.text(normal, orUnknown(f.Group, orEmpty))
		t.text(normal, orDash(f.Topic.Value))
		t.span(normal, f.Survives)
		t.text(normal, orDash(f.Limit.Value))
		t.text(normal, orUnknown(f.Members, strconv.Itoa))
		t.text(normal, orUnknown(f.MembersNeeded, strconv.Itoa))
		t.span(normal, f.Watched)
		t.text(normal, f.Reason)
	}
	p.put("\n")
	p.table(0, t)
	p.put("\n")
	p.paragraph(wording.AuditAssumptions)
}

// unused lists groups or topics, as the column's title says.
func (p printer) unused(heading, title string, findings []view.Finding, several bool) {
	if len(findings) == 0 {
		return
	}
	t := newTable(column{title: "CLUSTER", hidden: !several}, words(title), figures("WATCHED"), words("EVIDENCE"))
	for _, f := range findings {
		t.text(normal, f.Cluster)
		t.text(normal, orEmpty(f.Group.Value+f.Topic.Value)) // It has only one of them.
		t.span(normal, logs.Some(f.Watched.Value))
		t.text(normal, f.Reason)
	}
	p.put("\n")
	p.line(bold, "%s", heading)
	p.table(0, t)
}
