package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"lagwatch/app/view"
	"lagwatch/collector/health"
)

// Beside the statuses, groups can be picked by these.
const (
	attention = "attention" // a status graver than unknown, or an open incident
	dormant   = "dormant"
)

// bucket is the one filter that g counts under. Dormant groups have their own,
// so that hundreds of long-dead ones do not bury a live one with the same status.
func bucket(g *health.Group) string {
	if g.Dormant() {
		return dormant
	}
	return g.Status.String()
}

// buckets lists them gravest first.
func buckets() []string {
	return append(present(health.StatusesByRank(), health.Status.String), dormant)
}

// pickGroups applies the status and sort parameters. It reorders groups.
func pickGroups(groups []groupRef, query url.Values) ([]groupRef, error) {
	status, err := choice(query, "status", append([]string{"all", attention}, buckets()...)...)
	if err != nil {
		return nil, err
	}
	order, err := choice(query, "sort", "worst", "name", "lag", "age")
	if err != nil {
		return nil, err
	}
	groups = slices.DeleteFunc(groups, func(g groupRef) bool {
		return status != "all" && status != bucket(g.Group) && (status != attention || !g.NeedsAttention())
	})
	switch order {
	case "worst":
		sortBy(groups, worstTopic, health.WorstFirst)
	case "name":
		sortBy(groups, func(g *groupRef) string { return g.Name }, strings.Compare)
	case "lag":
		sortBy(groups, func(g *groupRef) int64 { return -(g.Totals().Lag.Value + view.Unclaimed(g.Group)) }, cmp.Compare)
	case "age":
		sortBy(groups, func(g *groupRef) int64 { return -int64(g.Totals().Age.Value) }, cmp.Compare)
	}
	return groups, nil
}

// sortByFigure puts the highest first, if the sort parameter is lag or age.
func sortByFigure[T any](rows []T, query url.Values, figures func(*T) (int64, time.Duration)) {
	switch query.Get("sort") {
	case "lag":
		sortBy(rows, func(row *T) int64 { records, _ := figures(row); return -records }, cmp.Compare)
	case "age":
		sortBy(rows, func(row *T) time.Duration { _, age := figures(row); return -age }, cmp.Compare)
	}
}

func worstTopic(g *groupRef) *health.Consumption {
	if worst := g.Worst(); worst != nil {
		return worst
	}
	return &health.Consumption{Group: g.Group, Status: g.Status}
}

// sortBy is a stable sort that works out each key once, and moves each item once.
func sortBy[T, K any](items []T, key func(*T) K, compare func(a, b K) int) {
	type keyed struct {
		key   K
		index int
	}
	unsorted := slices.Clone(items)
	order := make([]keyed, len(items))
	for i := range unsorted {
		order[i] = keyed{key(&unsorted[i]), i}
	}
	slices.SortFunc(order, func(a, b keyed) int { return cmp.Or(compare(a.key, b.key), a.index-b.index) })
	for i, k := range order {
		items[i] = unsorted[k.index]
	}
}
