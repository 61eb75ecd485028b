package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"lagwatch/alert/wording"
	"lagwatch/app/view"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// Describe prints a row for each group and partition, worst group first.
func (c Console) Describe(ctx context.Context, reader Reader, format Format) error {
	return c.present(ctx, reader, false, func(clusters []cluster) error { return c.describe(clusters, format) })
}

func (c Console) describe(clusters []cluster, format Format) error {
	p := c.printer()
	if format == CSV {
		p.put(csvHeader)
	}
	listings := worstFirst(clusters)
	hidden, err := p.rows(listings, format, len(clusters) > 1)
	if err != nil {
		return err
	}
	c.unreadGroups(clusters)
	if format == Table {
		c.footnotes(listings, hidden, clusters[0].fromDaemon)
	}
	return nil
}

// unreadGroups names the groups whose absence from the rows is no good news.
func (c Console) unreadGroups(clusters []cluster) {
	for _, cluster := range clusters {
		for i := range cluster.groups {
			if g := &cluster.groups[i]; g.Topics == 0 && g.Status == health.Unknown {
				c.note("%s", wording.HasNoRow(orEmpty(g.Group.Group)))
			}
		}
	}
}

// rows writes and flushes the listings, and returns the columns that the terminal had no room for.
func (p printer) rows(listings []*consumption, format Format, manyClusters bool) (hidden []string, err error) {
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

func writeLagTable(p printer, listings []*consumption, manyClusters bool) (hidden []string) {
	if len(listings) == 0 {
		return nil
	}
	t := newTable(
		column{title: "CLUSTER", hidden: !manyClusters},
		words("GROUP"), words("TOPIC"), figures("PARTITION"),
		figures("CURRENT-OFFSET"), figures("LOG-END-OFFSET"), figures("LAG"),
		words("CONSUMER-ID"), words("HOST"), words("CLIENT-ID"), words("INSTANCE-ID"),
		figures("AGE"), figures("LOST"), figures("HEADROOM"), words("STATUS"), figures("CONSUMED"),
	)
	rows := len(listings)
	for _, l := range listings {
		rows += l.rows
	}
	t.reserve(rows)
	anyStatic := false
	for _, l := range listings {
		for position := range l.partitions {
			addPartitionRow(t, l, &position.Partition)
			anyStatic = anyStatic || position.InstanceID.Known
		}
		addTotalRow(t, l)
	}
	spare := []string{"CONSUMER-ID", "CLIENT-ID", "HOST", "LOG-END-OFFSET", "CURRENT-OFFSET", "CONSUMED"}
	if anyStatic {
		spare = append(spare, "INSTANCE-ID")
	} else {
		t.hide("INSTANCE-ID")
	}
	hidden = t.fit(p.columns, spare...)
	p.table(0, t)
	return hidden
}

// ownerColumns counts those from CONSUMER-ID to INSTANCE-ID.
const ownerColumns = 4

func addPartitionRow(t *table, l *consumption, p *view.Partition) {
	t.text(normal, l.Cluster)
	t.text(normal, orEmpty(l.Group))
	t.text(normal, l.Topic)
	t.number(normal, logs.Some(int64(p.Partition)))
	t.number(normal, p.Committed)
	t.number(normal, p.End)
	t.number(normal, p.Lag)
	if p.ConsumerID.Known {
		t.text(normal, orEmpty(p.ConsumerID.Value))
		t.text(normal, orEmpty(p.Host.Value))
		t.text(normal, orEmpty(p.ClientID.Value))
		t.text(normal, cmp.Or(p.InstanceID.Value, unknown))
	} else {
		addUnknown(t, ownerColumns)
	}
	t.span(normal, p.Age)
	t.number(lossStyle(p.Lost, normal), p.Lost)
	t.span(normal, p.Headroom)
	t.text(faint, l.Status.String())
	t.text(normal, "")
}

func addTotalRow(t *table, l *consumption) {
	t.text(bold, l.Cluster)
	t.text(bold, orEmpty(l.Group))
	t.text(bold, l.Topic)
	t.text(bold, "total")
	addUnknown(t, 2)
	t.number(bold, l.Lag)
	addUnknown(t, ownerColumns)
	t.span(bold, l.Age)
	t.number(lossStyle(l.Lost, bold), l.Lost)
	t.span(bold, l.Headroom)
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

func lossStyle(lost logs.Maybe[int64], otherwise style) style {
	if lost.Value > 0 {
		return red
	}
	return otherwise
}

func percent(share float64) string { return percentDown(share, 1) }

// percentDown rounds down, so that 100% means all.
func percentDown(share float64, decimals int) string {
	const roundingError = 1e-9 // 1 - 0.9 is a little under 0.1
	scale := math.Pow10(decimals)
	return fmt.Sprintf("%.*f%%", decimals, math.Floor(share*100*scale+roundingError)/scale)
}

// footnotes say what the table leaves out, and where to look next.
func (c Console) footnotes(listings []*consumption, hidden []string, fromDaemon bool) {
	if len(listings) == 0 {
		c.note("No consumer group has a commit or an assigned partition here.")
		return
	}
	c.unclaimedRecords(listings)
	if len(hidden) > 0 {
		c.note("No room for %s: widen the terminal or pipe the output.", strings.Join(hidden, ", "))
	}
	if !fromDaemon && slices.ContainsFunc(listings, func(l *consumption) bool { return l.Lag.Known && !l.Age.Known }) {
		c.note("Some ages were not found. The search is held to probes_per_second, so fewer groups or --watch may find them.")
	}
	if !fromDaemon && slices.ContainsFunc(listings, needsHistory) {
		c.note(historyNote)
	}
	if worst := listings[0]; worst.Status.Faulty() || worst.Cause.Known {
		c.note("For the cause and what to do, with the same connection flags: %s", text.Command("lagwatch", "explain", "--group", worst.Group))
	}
}

// unclaimedRecords names the worst few groups whose LAG, which is counted as Kafka's tool counts it, is less than what waits.
func (c Console) unclaimedRecords(listings []*consumption) {
	const most = 5
	understated := slices.DeleteFunc(slices.Clone(listings), func(l *consumption) bool { return l.Unclaimed == 0 })
	for _, l := range understated[:min(most, len(understated))] {
		c.note("%s", wording.LagLeavesOut(orEmpty(l.Group), l.Topic, l.Unclaimed))
	}
	if more := len(understated) - most; more > 0 {
		c.note("The same holds for %s.", text.Plural(more, "more total"))
	}
}

const historyNote = "A status is unknown where one poll cannot tell; describe --watch and the daemon (--url) keep the history that it needs."

// needsHistory reports whether the status is unknown although everything was read.
func needsHistory(c *consumption) bool {
	return c.Status == health.Unknown && c.Lag.Known && c.Age.Known
}
