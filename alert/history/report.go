package history

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/alert"
	"lagwatch/collector/logs"
)

// Row is how one group did over a period.
type Row struct {
	Cluster string `json:"cluster"`
	Group   string `json:"group"`
	Team    string `json:"team"`
	Period

	// OnTime is a share of the watched time, and NotWatched one of the period.
	OnTime     logs.Maybe[float64]       `json:"on_time"`
	NotWatched float64                   `json:"not_watched"`
	Late       logs.Maybe[time.Duration] `json:"late_seconds"`
	Incidents  int                       `json:"incidents"`
	alert.Loss
}

// Tally adds up a report from groups, incidents and spans, given in any order.
type Tally struct {
	period, kept Period
	watched      map[string][]Span // by cluster
	groups       map[groupKey]*groupTally
}

type groupKey struct{ cluster, group string }

type groupTally struct {
	Row
	listed        bool
	late, unknown time.Duration
	marks         []Span // Appeared and Deleted
	losses        map[lossKey][]lossEvent
}

// NewTally starts a report on a period that has both limits. Time before the
// horizon counts as not watched, since its spans are no longer all there.
func NewTally(period Period, horizon time.Time) *Tally {
	return &Tally{period: period, kept: Period{latest(period.Since, horizon), period.Until}, watched: map[string][]Span{}, groups: map[groupKey]*groupTally{}}
}

func (t *Tally) group(cluster, name string) *groupTally {
	g := t.groups[groupKey{cluster, name}]
	if g == nil {
		g = &groupTally{Row: Row{Cluster: cluster, Group: name, Period: t.period}}
		t.groups[groupKey{cluster, name}] = g
	}
	return g
}

// AddGroup lists a group that exists now. Any other is listed only if it was late or had an incident.
func (t *Tally) AddGroup(cluster, name, team string) {
	g := t.group(cluster, name)
	g.listed, g.Team = true, cmp.Or(team, g.Team)
}

// AddIncident counts one that is about a group and was open in the period.
func (t *Tally) AddIncident(b *IndexEntry) {
	if b.Group == "" || !b.Overlaps(t.period) {
		return
	}
	g := t.group(b.Cluster, b.Group)
	g.listed, g.Team, g.Incidents = true, cmp.Or(g.Team, b.Team), g.Incidents+1
	// Incidents that are open together share events, and Rows takes off the repeats.
	g.Loss = g.Plus(b.Loss)
	for _, e := range decodeLosses(b.events) {
		if g.losses == nil {
			g.losses = map[lossKey][]lossEvent{}
		}
		key := lossKey{b.Topic, e.possible}
		g.losses[key] = append(g.losses[key], e)
	}
}

// AddSpan counts the part of a span that lies in the period.
func (t *Tally) AddSpan(s *Span) {
	length := overlap(s, t.kept)
	switch {
	case s.Kind == Appeared || s.Kind == Deleted:
		g := t.group(s.Cluster, s.Group)
		g.marks = append(g.marks, *s)
	case length == 0:
	case s.Kind == Watched:
		t.watched[s.Cluster] = append(t.watched[s.Cluster], *s)
	case s.Kind == Late:
		g := t.group(s.Cluster, s.Group)
		g.listed, g.late = true, g.late+length
	case s.Kind == Unknown:
		t.group(s.Cluster, s.Group).unknown += length
	}
}

func overlap(s *Span, p Period) time.Duration {
	return max(0, earliest(s.To, p.Until).Sub(latest(s.From, p.Since)))
}

// Rows returns the report, the least on time first.
func (t *Tally) Rows() []Row {
	whole := map[string]time.Duration{}
	for cluster := range t.watched {
		whole[cluster] = t.watchedIn(cluster, t.period)
	}
	rows := make([]Row, 0, len(t.groups))
	for _, g := range t.groups {
		if !g.listed {
			continue
		}
		watched := max(g.late, whole[g.Cluster]-g.unknown-t.absence(g))
		g.NotWatched = max(0, 1-watched.Seconds()/t.period.Until.Sub(t.period.Since).Seconds())
		if watched > 0 {
			g.OnTime, g.Late = logs.Some(1-g.late.Seconds()/watched.Seconds()), logs.Some(g.late)
		}
		row := g.Row
		for _, events := range g.losses {
			row.Loss = row.Minus(repeated(events))
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(logs.FalseFirst(b.OnTime.Known, a.OnTime.Known), cmp.Compare(a.OnTime.Value, b.OnTime.Value),
			cmp.Compare(b.Incidents, a.Incidents), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group))
	})
	return rows
}

func (t *Tally) watchedIn(cluster string, p Period) (total time.Duration) {
	p = Period{latest(p.Since, t.kept.Since), earliest(p.Until, t.period.Until)}
	for i := range t.watched[cluster] {
		total += overlap(&t.watched[cluster][i], p)
	}
	return total
}

// absence is for how much of its cluster's watched time a group did not exist.
func (t *Tally) absence(g *groupTally) (total time.Duration) {
	slices.SortFunc(g.marks, func(a, b Span) int { return a.From.Compare(b.From) })
	for i, mark := range g.marks {
		switch {
		case mark.Kind == Appeared && i == 0:
			total += t.watchedIn(g.Cluster, Period{Until: mark.From})
		case mark.Kind == Deleted && i+1 == len(g.marks):
			total += t.watchedIn(g.Cluster, Period{mark.From, t.period.Until})
		case mark.Kind == Deleted && g.marks[i+1].Kind == Appeared:
			total += t.watchedIn(g.Cluster, Period{mark.From, g.marks[i+1].From})
		}
	}
	return total
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
