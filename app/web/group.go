package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
)

type groupDetail struct {
	view.Group
	alertsAndEvents
	Incidents     section[view.Incident]
	MoreIncidents bool
	Rebalances    int64
	Why           *consumptionRow // the topic whose cause is shown; nil if none has one
	AboutCommands string
	MemberRows    section[view.Member]
	TaskRows      section[view.Task] // of its connector
	TopicRows     []consumptionRow
	TopicPager    pager
	Shown         *consumptionDetail // nil if the group has no topic
	// MissingTopic was asked for, and the group does not have it.
	MissingTopic string
}

// consumptionRow is a line in a group's list of topics, or a topic's list of groups.
type consumptionRow struct {
	view.Consumption
	Dormant bool
	Trend   plot
}

type consumptionDetail struct {
	view.Consumption
	Window logs.Maybe[time.Duration]
	// Waited sets its wait against its allowance. It is empty if no record is known to wait.
	Waited       string
	PossiblyLost int64 // in its latest possible loss
	Chart        chart
	Picture      ownerPicture
	Partitions   []*partitionRow
	Pager        pager
}

// ShowsOnlyCommits is true of a client that commits without joining. It may be reading while its commits stand still.
func (page groupDetail) ShowsOnlyCommits() bool { return page.Client == wording.Assigner }

// ShowsCatchUp is false where the status says that the group is not catching up, which a forecast would contradict.
func (d *consumptionDetail) ShowsCatchUp() bool {
	isNotCatchingUp := d.Status == health.Lagging || d.Status == health.FallingBehind
	return d.CatchUp.Value >= time.Second && !isNotCatchingUp
}

func (s *Site) groupPage(req request) (any, error) {
	name := req.query.Get("name")
	found := filter{view.Filter{Group: logs.Some(name)}, req.chosen}
	groups := found.groups()
	if len(groups) == 0 {
		return nil, req.missing("group", name)
	}
	g := groups[0]
	found.chosen = []cluster{*g.cluster}
	topics := found.consumptions()

	page := groupDetail{Group: view.NewGroup(g.cluster.report, g.Group), Rebalances: g.Rebalances}
	page.Alerts = s.alerts(found, req.query, "alerts", sideRows)
	page.Events = newSection(req.query, "events", sideRows, s.events(found))
	var err error
	if page.Incidents, page.MoreIncidents, err = s.latestIncidents(req, g); err != nil {
		return nil, err
	}
	page.TopicPager = newPager(req.query, "topics", sideRows, len(topics))
	page.TopicRows = s.consumptionRows(topics, page.TopicPager, req.query)
	page.MemberRows = newSection(req.query, "members", sideRows, memberRows(g, req.query))
	if page.Connector != nil {
		page.TaskRows = newSection(req.query, "tasks", sideRows, page.Connector.FailedFirst())
	}
	if g.Topic(req.Topic) == nil {
		page.MissingTopic = req.Topic
	}
	explained := view.WorstDiagnosed(g.Group)
	if c := cmp.Or(g.Topic(req.Topic), g.Worst()); c != nil {
		page.Shown = newConsumptionDetail(req, consumptionRef{g.cluster, c})
		if page.Shown.Chart, err = s.groupChart(req, consumptionRef{g.cluster, c}); err != nil {
			return nil, err
		}
		if c.Diagnosis != nil {
			explained = c
		}
	}
	if explained != nil {
		page.Why = &consumptionRow{Consumption: view.NewConsumption(g.cluster.report, explained), Dormant: g.Dormant()}
		if g.cluster.isSecured && len(page.Why.Commands) > 0 {
			page.Why.Commands = view.Commands(g.cluster.report, explained, "--command-config", wording.PropertiesFile)
			page.AboutCommands = wording.AboutPropertiesFile
		}
	}
	return page, nil
}

// missing explains why a group or topic cannot be shown.
func (req request) missing(kind, name string) error {
	for _, c := range req.chosen {
		if c.report == nil || c.report.Err != nil {
			return refuse(http.StatusServiceUnavailable, "cluster %s has not been read, so nothing is known of %s %q", c.name, kind, name)
		}
		if shard := c.report.Shard; kind == "group" && !shard.Owns(name) {
			return refuse(http.StatusNotFound, "this is shard %s, and another shard watches group %q", shard, name)
		}
	}
	return refuse(http.StatusNotFound, "no %s is named %q; it may have been deleted, or be left out by the configuration", kind, name)
}

// consumptionRows shows one page of the rows, by default worst first.
func (s *Site) consumptionRows(all []consumptionRef, p pager, query url.Values) []consumptionRow {
	sortBy(all, func(c *consumptionRef) *health.Consumption { return c.Consumption }, health.WorstFirst)
	sortByFigure(all, query, func(c *consumptionRef) (int64, time.Duration) { return c.Lag.Value + c.Unclaimed, c.Age.Value })
	return present(cut(all, p.window), func(c consumptionRef) consumptionRow {
		trend := s.trend(c.cluster, c.Group.Name, []string{c.Topic}, c.Lag.Whole())
		return consumptionRow{view.NewConsumption(c.cluster.report, c.Consumption), c.Group.Dormant(), trend}
	})
}

func newConsumptionDetail(req request, c consumptionRef) *consumptionDetail {
	partitions := partitionRows(c.Consumption)
	picture := newOwnerPicture(c.Group, partitions)
	if req.query.Get("sort") != "partition" {
		slices.SortFunc(partitions, atFaultFirst)
	}
	sortByFigure(partitions, req.query, func(p **partitionRow) (int64, time.Duration) {
		return (*p).Lag.Value + (*p).Unclaimed(), (*p).Age.Value
	})
	p := newPager(req.query, "page", pageRows, len(partitions))
	detail := &consumptionDetail{
		Consumption: view.NewConsumption(c.cluster.report, c.Consumption),
		Window:      c.Window(),
		Picture:     picture,
		Partitions:  cut(partitions, p.window),
		Pager:       p,
	}
	if c.Wait > 0 && c.Wait <= c.Allowance && detail.Age.Known {
		detail.Waited = wording.Waited(c.Consumption)
	}
	if c.PossibleLoss != nil {
		detail.PossiblyLost = alert.LossOf(c.PossibleLoss).AtMost()
	}
	return detail
}

// memberRows lists the members, the furthest behind first.
func memberRows(g groupRef, query url.Values) []view.Member {
	members := view.NewMembers(g.cluster.name, g.Group, "")
	slices.SortStableFunc(members, func(a, b view.Member) int {
		return cmp.Or(logs.FalseFirst(b.LatePartitions.Value > 0, a.LatePartitions.Value > 0), cmp.Compare(b.Age.Value, a.Age.Value), cmp.Compare(b.Lag.Value, a.Lag.Value))
	})
	sortByFigure(members, query, func(m *view.Member) (int64, time.Duration) { return m.Waiting().Value, m.Age.Value })
	return members
}
