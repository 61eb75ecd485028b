package web

import (
	"net/http"
	"slices"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
)

// audit returns the sorted findings for the scenario that a request gives.
func (req request) audit() (view.Scenario, []view.Finding, error) {
	scenario, err := view.ParseScenario(req.query.Get("outage"), req.query.Get("load"))
	if err != nil {
		return scenario, nil, refuse(http.StatusBadRequest, "%w", err)
	}
	findings := []view.Finding{}
	for c := range req.reports {
		findings = append(findings, view.Audit(c.report, scenario, req.Team)...)
	}
	findings = slices.DeleteFunc(findings, func(f view.Finding) bool {
		return !req.Search.Finds(func(word string) bool {
			return view.InName(word, f.Group.Value, f.Topic.Value) || view.InLabel(word, string(f.Verdict), f.Cluster)
		})
	})
	view.SortFindings(findings)
	return scenario, findings, nil
}

// listAudit gives all the findings unless a limit is asked for. Each poll reorders them, so pages could miss one.
func listAudit(req request, w window) (any, int, error) {
	_, findings, err := req.audit()
	if !req.query.Has("limit") {
		w.Limit = len(findings)
	}
	return cut(findings, w), len(findings), err
}

type auditDetail struct {
	Summary, Assumptions    string
	Survivals, Dead, Unread section[view.Finding]
}

func auditPage(req request) (any, error) {
	scenario, findings, err := req.audit()
	result := view.NewAuditResult(scenario, findings)
	return auditDetail{
		Summary: result.Summary(), Assumptions: wording.AuditAssumptions,
		Survivals: newSection(req.query, "page", pageRows, result.Survivals),
		Dead:      newSection(req.query, "dead", sideRows, result.Dead),
		Unread:    newSection(req.query, "unread", sideRows, result.Unread),
	}, err
}
