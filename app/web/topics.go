package web

import (
	"cmp"
	"net/url"

	"lagwatch/alert"
	"lagwatch/alert/notify"
	"lagwatch/alert/route"
	"lagwatch/app/view"
)

func topicsPage(req request) (any, error) {
	topics, err := sortTopics(req.topics(), req.query)
	p := newPager(req.query, "page", pageRows, len(topics))
	return section[view.Topic]{req.topicRows(cut(topics, p.window)), p}, err
}

// sortTopics applies the sort parameter.
func sortTopics(topics []topicRef, query url.Values) ([]topicRef, error) {
	order, err := choice(query, "sort", "name", "size", "partitions")
	switch order {
	case "size":
		sortBy(topics, func(t *topicRef) int64 { return -t.Size().Value }, cmp.Compare)
	case "partitions":
		sortBy(topics, func(t *topicRef) int { return -len(t.Partitions) }, cmp.Compare)
	}
	return topics, err
}

// topicRows presents topics, each with the number of groups that consume it.
func (f filter) topicRows(topics []topicRef) []view.Topic {
	type key struct{ cluster, topic string }
	consumers := make(map[key]*int, len(topics))
	rows := present(topics, func(t topicRef) view.Topic { return view.NewTopic(t.cluster.report, t.Topic) })
	for i := range rows {
		consumers[key{rows[i].Cluster, rows[i].Topic}] = &rows[i].Groups
	}
	for c := range f.reports {
		for g := range c.report.Groups {
			consumed := c.report.Groups[g].Topics
			for t := range consumed {
				if count := consumers[key{c.name, consumed[t].Topic}]; count != nil {
					*count++
				}
			}
		}
	}
	return rows
}

const topicGroupRows = 20

type topicDetail struct {
	view.Topic
	Alerts     section[route.View] // about the topic itself
	GroupRows  []consumptionRow
	GroupPager pager
	Logs       []view.Log
	Pager      pager
}

func (s *Site) topicPage(req request) (any, error) {
	name := req.query.Get("name")
	found := filter{view.Filter{Topic: name}, req.chosen}
	topics := found.topics()
	if name == "" || len(topics) == 0 {
		return nil, req.missing("topic", name)
	}
	t := topics[0]
	found.chosen = []cluster{*t.cluster}
	consumers := found.consumptions()

	page := topicDetail{Topic: view.NewTopic(t.cluster.report, t.Topic)}
	page.Alerts = s.findAlerts(func(a *notify.Identity, _ alert.State) bool {
		return a.PerTopic && a.Cluster == t.cluster.name && a.Topic == name
	}, req.query, "alerts", sideRows)
	page.GroupPager = newPager(req.query, "groups", topicGroupRows, len(consumers))
	page.GroupRows = s.consumptionRows(consumers, page.GroupPager, req.query)
	page.Pager = newPager(req.query, "page", pageRows, len(t.Partitions))
	page.Logs, _ = logRows(topics[:1], page.Pager.window)
	return page, nil
}

// logRows presents a window of the topics' partitions, and counts them all.
func logRows(topics []topicRef, w window) (rows []view.Log, total int) {
	rows = []view.Log{}
	for _, t := range topics {
		for partition := range t.Partitions {
			if w.holds(total + partition) {
				rows = append(rows, view.NewLog(t.cluster.name, t.Topic, partition))
			}
		}
		total += len(t.Partitions)
	}
	return rows, total
}
