package web

import (
	"lagwatch/app/view"
	"lagwatch/collector/health"
)

type overview struct {
	Found     int // by the search, whatever their status
	Attention int
	Unknown   int
	Unowned   int
	Buckets   []bucketCount
	Rows      []groupRow
	Pager     pager
}

// bucketCount is a filter's button, and its part of the bar above.
type bucketCount struct {
	Name     string
	Groups   int
	X, Width float64 // shares of the bar
}

type groupRow struct {
	view.Group
	Trend plot
}

// EvidenceRepeatsCause reports that the evidence would only repeat the cause and the figures. That of retention never does.
func (r groupRow) EvidenceRepeatsCause() bool {
	return r.Diagnosis.Known && !r.Dormant && r.Status.Faulty() && r.Status.Rank() < health.AtRisk.Rank()
}

func (s *Site) overviewPage(req request) (any, error) {
	groups := req.groups()
	page := newOverview(groups, req.query.Get("status"))
	groups, err := pickGroups(groups, req.query)
	if err != nil {
		return nil, err
	}
	page.Pager = newPager(req.query, "page", pageRows, len(groups))
	page.Rows = present(cut(groups, page.Pager.window), s.newGroupRow)
	return page, nil
}

// newOverview keeps the button of the chosen status, even if no group has it.
func newOverview(groups []groupRef, chosen string) overview {
	page := overview{Found: len(groups), Unowned: unowned(groups)}
	counts := map[string]int{}
	for _, g := range groups {
		counts[bucket(g.Group)]++
		if g.NeedsAttention() {
			page.Attention++
		}
	}
	page.Unknown = counts[health.Unknown.String()]
	// Each status has a least width, so that one group in ten thousand shows.
	const least = 0.02
	x, rest := 0.0, 1-least*float64(len(counts))
	for _, name := range buckets() {
		if n := counts[name]; n > 0 {
			width := least + rest*float64(n)/float64(len(groups))
			page.Buckets = append(page.Buckets, bucketCount{name, n, x, width})
			x += width
		} else if name == chosen {
			page.Buckets = append(page.Buckets, bucketCount{Name: name})
		}
	}
	return page
}

func (s *Site) newGroupRow(g groupRef) groupRow {
	row := groupRow{Group: view.NewGroup(g.cluster.report, g.Group)}
	summed := make([]string, 0, len(g.Topics)) // the topics that make up row.Lag
	for i := range g.Topics {
		c := &g.Topics[i]
		if (c.Lag.Any || c.Lag.Partial) && c.Counts() {
			summed = append(summed, c.Topic)
		}
	}
	row.Trend = s.trend(g.cluster, g.Name, summed, row.Lag)
	return row
}
