package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"lagwatch/alert/engine"
	"lagwatch/alert/history"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/view"
	"lagwatch/internal/text"
)

// scope is the reader's cluster, team and period. Every link to another page is built from it, so none can lose them.
type scope struct{ view.Scope }

func scopeParameters() []string { return []string{"cluster", "team", "since", "until"} }

// To returns the address of a page.
func (s scope) To(path string) address { return address{path, view.Filter{Scope: s.Scope}.Query()} }

// about returns the address of a page on a group or a topic. It names their cluster without narrowing the scope to it.
func (s scope) about(path, cluster, parameter, name string) address {
	a := s.To(path)
	a.Query.Set(parameter, name)
	if cluster != s.Cluster {
		a.Query.Set("on", cluster)
	}
	return a
}

func (s scope) Group(cluster, name string) address { return s.about("./group", cluster, "name", name) }

func (s scope) Topic(cluster, name string) address { return s.about("./topic", cluster, "name", name) }

func (s scope) IncidentsOf(cluster, group string) address {
	return s.about("./incidents", cluster, "group", group)
}

// CountedIn lists the incidents that a row of the report counts. That has a start even if the scope has none.
func (s scope) CountedIn(row history.Row) address {
	switch {
	case s.Since != "":
	case s.Until == "":
		s.Since = text.Span(reportPeriod)
	default:
		s.Since = row.Since.UTC().Format(time.RFC3339)
	}
	return s.IncidentsOf(row.Cluster, row.Group)
}

// WithID returns the address of a page on an incident or a silence.
func (s scope) WithID(path, id string) address {
	a := s.To(path)
	a.Query.Set("id", id)
	return a
}

// Silence returns the form, filled in from an alert.
func (s scope) Silence(alert route.View) address {
	id := notify.Identity{Name: alert.Name, Cluster: alert.Cluster, Group: alert.Group, Topic: alert.Topic, Labels: alert.Labels}
	a := s.To("./silence")
	maps.Copy(a.Query, notify.SilenceQuery(id))
	if s.Team != "" { // The form would otherwise take the scope's team for the alert's.
		a.Query.Set(notify.OwnerParameter, id.Team())
	}
	return a
}

// API returns the list of groups, which takes no period.
func (s scope) API() address { return s.To("./api/v1/groups").Without("since", "until") }

// Back returns the list at path that led to a page, as From noted it.
func (s scope) Back(path string, page address) address {
	noted, _ := url.ParseQuery(page.Query.Get("from")) // What cannot be read is only not restored.
	list := address{path, noted}.Without(scopeParameters()...)
	maps.Copy(list.Query, s.To(path).Query)
	return list
}

// checkScope refuses a scope that would show nothing and so pass for good news. It also returns the parameters at fault.
// The history may know a cluster or a team that is no longer configured.
func (s *Site) checkScope(req request, ofHistory bool) (atFault []string, _ error) {
	isOnRecord := func(selects engine.IncidentSelector) bool {
		if !ofHistory {
			return false
		}
		_, total, err := s.sources.Alerts.FindIncidents(req.ctx, engine.IncidentQuery{Selects: selects}, 0, 0)
		return total > 0 || err != nil // The list will give that error.
	}
	for _, c := range []view.Condition{{Name: "cluster", Value: req.Cluster}, {Name: "on", Value: req.On}} {
		if c.Value != "" && req.cluster(c.Value) == nil && !isOnRecord(func(b *history.IndexEntry) bool { return b.Cluster == c.Value }) {
			return []string{c.Name}, refuse(http.StatusNotFound, "no cluster is named %q", c.Value)
		}
	}
	isUnknownTeam := req.lacksTeam(req.Team) && !s.sources.Alerts.HasRuleForTeam(req.Team)
	if isUnknownTeam && !isOnRecord(func(b *history.IndexEntry) bool { return b.Team == req.Team }) {
		return []string{"team"}, refuse(http.StatusNotFound, "no team is named %q%s", req.Team, didYouMean(req.Team, req.teamNames()))
	}
	if _, err := req.Period(req.now); err != nil {
		return []string{"since", "until"}, refuse(http.StatusBadRequest, "%w", err)
	}
	return nil, nil
}

// lacksTeam is false until a poll has brought the teams.
func (st *state) lacksTeam(name string) bool {
	wasPolled := slices.ContainsFunc(st.clusters, func(c cluster) bool { return c.report != nil })
	return name != "" && name != view.NoTeam && wasPolled && !slices.Contains(st.teamNames(), name)
}

func didYouMean(name string, names []string) string {
	if closest := text.Closest(name, names); len(closest) > 0 {
		return "; you may mean " + strings.Join(closest, " or ")
	}
	return ""
}
