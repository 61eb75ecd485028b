package web

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/internal/text"
)

// listing is the answer of every list in the API.
type listing struct {
	Items any `json:"items"`
	Total int `json:"total"`
	window
	Clusters []freshness `json:"clusters"`
}

// lister returns one window of a list, and the length of the whole.
type lister func(request, window) (items any, total int, err error)

// list makes an endpoint that takes cluster, offset, limit and the given
// parameters. Any other is refused, since a misspelt filter would widen the answer.
func (s *Site) list(items lister, parameters ...string) endpoint {
	parameters = append(parameters, "cluster", "offset", "limit")
	return func(r *http.Request) (any, error) {
		req, err := s.request(r)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(req.query)) {
			if !slices.Contains(parameters, name) {
				return nil, refuse(http.StatusBadRequest, "%s has no parameter %q; it takes %s", r.URL.Path, name, strings.Join(parameters, ", "))
			}
			if len(req.query[name]) > 1 {
				return nil, refuse(http.StatusBadRequest, "%s is given more than once", name)
			}
		}
		answer := listing{Clusters: req.freshness()}
		if answer.window, err = parseWindow(req.query); err != nil {
			return nil, err
		}
		answer.Items, answer.Total, err = items(req, answer.window)
		return answer, err
	}
}

func listGroups(req request, w window) (any, int, error) {
	groups, err := pickGroups(req.groups(), req.query)
	return present(cut(groups, w), func(g groupRef) view.Group { return view.NewGroup(g.cluster.report, g.Group) }), len(groups), err
}

func listConsumptions(req request, w window) (any, int, error) {
	all := req.consumptions()
	return present(cut(all, w), func(c consumptionRef) view.Consumption {
		return view.NewConsumption(c.cluster.report, c.Consumption)
	}), len(all), nil
}

func listPositions(req request, w window) (any, int, error) {
	rows, total := []view.WatchedPartition{}, 0
	for _, c := range req.consumptions() {
		if w.overlaps(total, c.Partitions()) {
			rows = appendPositions(rows, c, window{w.Offset - total, w.Limit})
		}
		total += c.Partitions()
	}
	return rows, total, nil
}

func appendPositions(rows []view.WatchedPartition, c consumptionRef, w window) []view.WatchedPartition {
	index := 0
	for p := range c.Positions() {
		if w.holds(index) {
			rows = append(rows, view.NewWatchedPartition(c.cluster.name, c.Consumption, p))
		}
		index++
	}
	return rows
}

func listMembers(req request, w window) (any, int, error) {
	rows, total := []view.Member{}, 0
	for _, g := range req.groups() {
		if w.overlaps(total, len(g.MemberList)) {
			skip := max(0, w.Offset-total)
			rows = append(rows, cut(view.NewMembers(g.cluster.name, g.Group, req.Topic), window{skip, w.Limit - len(rows)})...)
		}
		total += len(g.MemberList)
	}
	return rows, total, nil
}

func listTopics(req request, w window) (any, int, error) {
	topics, err := sortTopics(req.topics(), req.query)
	return req.topicRows(cut(topics, w)), len(topics), err
}

func listLogs(req request, w window) (any, int, error) {
	rows, total := logRows(req.topics(), w)
	return rows, total, nil
}

func (s *Site) listAlerts(req request, w window) (any, int, error) {
	wanted, err := choice(req.query, "state", "all", string(alert.Firing), string(alert.Pending))
	alerts, total := s.sources.Alerts.Find(func(a *notify.Identity, state alert.State) bool {
		return (wanted == "all" || wanted == string(state)) && req.selectsAlert(a, state)
	}, w.Offset, w.Limit)
	return alerts, total, err
}

// eventRow is an event with its sentence.
type eventRow struct {
	*health.Event
	Summary string `json:"summary"`
}

func (s *Site) listEvents(req request, w window) (any, int, error) {
	kind, err := choice(req.query, "kind", "all", string(health.Loss), string(health.Rewind), string(health.OffsetsExpired))
	events := slices.DeleteFunc(s.events(req.filter), func(e *health.Event) bool { return kind != "all" && kind != string(e.Kind) })
	return present(cut(events, w), func(e *health.Event) eventRow {
		return eventRow{e, text.Sentences(wording.Event(e), wording.Ranges(e))}
	}), len(events), err
}

func (s *Site) listReceivers(req request, w window) (any, int, error) {
	receivers := slices.DeleteFunc(s.sources.Alerts.Receivers(), func(r alert.ReceiverStatus) bool { return !req.ownedBy(r.Team) })
	return append([]alert.ReceiverStatus{}, cut(receivers, w)...), len(receivers), nil
}
