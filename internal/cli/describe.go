package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"lagwatch/collector/health"
	"lagwatch/collector/lag"
	"lagwatch/internal/text"
)

// A listing is a group on a topic of some cluster.
type listing struct {
	cluster string
	*health.Consumption
}

// worstFirst orders the groups by their worst topic, and keeps a group's topics together.
func worstFirst(reports ...*health.Report) []listing {
	var groups [][]listing
	for _, report := range reports {
		for i := range report.Groups {
			if topics := topicsWorstFirst(report.Cluster, &report.Groups[i]); len(topics) > 0 {
				groups = append(groups, topics)
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b []listing) int {
		switch first, second := a[0].Consumption, b[0].Consumption; {
		// To one look, a group that stopped an hour ago and lost data is dormant
		// too. So a dormant group goes after others in trouble, but not after all.
		case troubled(first) == troubled(second):
			return health.WorstFirst(first, second)
		case troubled(first):
			return -1
		}
		return 1
	})
	return slices.Concat(groups...)
}

func troubled(c *health.Consumption) bool { return c.Status.Faulty() }

func topicsWorstFirst(cluster string, group *health.Group) []listing {
	topics := make([]listing, len(group.Topics))
	for i := range topics {
		topics[i] = listing{cluster, &group.Topics[i]}
	}
	slices.SortStableFunc(topics, func(a, b listing) int { return health.WorstFirst(a.Consumption, b.Consumption) })
	return topics
}

// Describe prints a row for each group and partition, worst group first.
func (c Console) Describe(reports []*health.Report, format Format) error {
	p := c.page()
	if format == CSV {
		p.put(csvHeader)
	}
	listings := worstFirst(reports...)
	hidden, err := p.rows(listings, format, len(reports) > 1)
	if err != nil {
		return err
	}
	c.unreadGroups(reports)
	if format == Table {
		c.footnotes(listings, hidden)
	}
	return nil
}

// unreadGroups names the groups whose absence from the rows is no good news.
func (c Console) unreadGroups(reports []*health.Report) {
	for _, report := range reports {
		for i := range report.Groups {
			if group := &report.Groups[i]; len(group.Topics) == 0 && group.Status == health.Unknown {
				c.note("Group %s has no row: its commits could not be read.", orEmpty(group.Name))
			}
		}
	}
}

// rows writes and flushes the listings, and returns the columns that the terminal had no room for.
func (p page) rows(listings []listing, format Format, manyClusters bool) (hidden []string, err error) {
	switch format {
	case JSON:
		err = writeJSON(p, listings)
	case CSV:
		writeCSV(p, listings)
	default:
		hidden = writeLagTable(p, listings, manyClusters)
	}
	return hidden, errors.Join(err, p.Flush())
}

func writeLagTable(p page, listings []listing, manyClusters bool) (hidden []string) {
	if len(listings) == 0 {
		return nil
	}
	t := newTable(
		column{title: "CLUSTER", hidden: !manyClusters},
		words("GROUP"), words("TOPIC"), figures("PARTITION"),
		figures("CURRENT-OFFSET"), figures("LOG-END-OFFSET"), figures("LAG"),
		words("CONSUMER-ID"), words("HOST"), words("CLIENT-ID"),
		figures("AGE"), figures("LOST"), figures("HEADROOM"), words("STATUS"), figures("CONSUMED"),
	)
	rows := len(listings)
	for _, l := range listings {
		rows += l.Partitions()
	}
	t.reserve(rows)
	for _, l := range listings {
		for position := range l.Positions() {
			addPartitionRow(t, l, position)
		}
		addTotalRow(t, l)
	}
	hidden = t.fit(p.columns, "CONSUMER-ID", "CLIENT-ID", "HOST", "LOG-END-OFFSET", "CURRENT-OFFSET", "CONSUMED")
	p.table(0, t)
	return hidden
}

func addPartitionRow(t *table, l listing, p lag.Position) {
	t.text(normal, l.cluster)
	t.text(normal, orEmpty(l.Group.Name))
	t.text(normal, l.Topic)
	t.number(normal, lag.Some(int64(p.Partition)))
	t.number(normal, p.Committed)
	t.number(normal, p.End)
	t.number(normal, p.Lag)
	if owner := p.Owner; owner != nil {
		t.text(normal, orEmpty(owner.ID))
		t.text(normal, orEmpty(owner.Host))
		t.text(normal, orEmpty(owner.ClientID))
	} else {
		addUnknown(t, 3)
	}
	t.span(normal, p.Age)
	t.number(lossStyle(p.Lost, normal), p.Lost)
	t.span(normal, p.Headroom)
	t.text(faint, l.Status.String())
	t.text(normal, "")
}

func addTotalRow(t *table, l listing) {
	t.text(bold, l.cluster)
	t.text(bold, orEmpty(l.Group.Name))
	t.text(bold, l.Topic)
	t.text(bold, "total")
	addUnknown(t, 2)
	t.number(bold, l.Lag.Whole())
	addUnknown(t, 3)
	t.span(bold, l.Age.Whole())
	t.number(lossStyle(l.Lost.Whole(), bold), l.Lost.Whole())
	t.span(bold, l.Headroom.Whole())
	t.text(statusStyle(l.Status), l.Status.String())
	t.text(bold, orUnknown(l.Consumed, percent))
}

func addUnknown(t *table, cells int) {
	for range cells {
		t.text(normal, unknown)
	}
}

// orEmpty keeps an empty name, which Kafka allows, from leaving a hole in a row.
func orEmpty(name string) string {
	if name == "" {
		return `""`
	}
	return name
}

func lossStyle(lost lag.Maybe[int64], otherwise style) style {
	if lost.Value > 0 {
		return red
	}
	return otherwise
}

// percent rounds down, so that 100% means all.
func percent(share float64) string {
	const roundingError = 1e-12 // 1 - 0.9 is a little under 0.1
	return fmt.Sprintf("%.1f%%", math.Floor(share*1000+roundingError)/10)
}

// footnotes say what the table leaves out, and where to look next.
func (c Console) footnotes(listings []listing, hidden []string) {
	if len(listings) == 0 {
		c.note("No consumer group has a commit or an assigned partition here.")
		return
	}
	if len(hidden) > 0 {
		c.note("No room for %s: widen the terminal or pipe the output.", strings.Join(hidden, ", "))
	}
	if slices.ContainsFunc(listings, func(l listing) bool { return l.Age.Partial && !l.Lag.Partial }) {
		c.note("Some ages were not found. The search is held to probes_per_second, so fewer groups or --watch may find them.")
	}
	if slices.ContainsFunc(listings, func(l listing) bool { return needsHistory(l.Consumption) }) {
		c.note(historyNote)
	}
	if worst := listings[0]; troubled(worst.Consumption) {
		c.note("For the cause and the ways out, with the same connection flags: %s", text.Command("lagwatch", "explain", "--group", worst.Group.Name))
	}
}

const historyNote = "A status is unknown where one look cannot tell; describe --watch and the daemon keep the history that it needs."

// needsHistory reports whether the status is unknown although everything was read.
func needsHistory(c *health.Consumption) bool {
	return c.Status == health.Unknown && c.Lag.Whole().Known && c.Age.Whole().Known && c.Group.Members.Known
}
