package web

import (
	"cmp"
	"slices"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// mark is how a partition is shown. Higher is worse.
type mark uint8

const (
	onTime mark = iota
	unjudged
	late
	nearLoss // Retention is about to take what is unread, whether or not that is late.
	stuck    // whether or not the cause names it
	atFault  // the cause singles it out, or it has lost data
)

// String returns the mark's class in the style sheet.
func (m mark) String() string {
	return [...]string{"on-time", "unjudged", "late", "near-loss", "fault", "fault"}[m]
}

// StuckOrAtFault is true of the partitions whose numbers are shown.
func (m mark) StuckOrAtFault() bool { return m >= stuck }

// partitionRow is a group on a partition, with its verdict.
type partitionRow struct {
	health.Position
	Mark mark
	of   *health.Consumption
}

// partitionRows lists c's partitions in order.
func partitionRows(c *health.Consumption) []*partitionRow {
	rows, order := make([]partitionRow, 0, c.Partitions()), make([]*partitionRow, 0, c.Partitions())
	for p := range c.Positions() {
		rows = append(rows, partitionRow{p, markOf(c, &p), c})
		order = append(order, &rows[len(rows)-1])
	}
	return order
}

func markOf(c *health.Consumption, p *health.Position) mark {
	switch verdict := c.Partition(p.Partition); {
	case c.Status == health.Abandoned:
		return unjudged
	case blamedByCause(c, p.Partition), p.OutOfRange(), p.Lost.Value > 0 && c.Is(health.LosingData).Value:
		return atFault
	case verdict.Late && verdict.StuckFor > 0 && verdict.Status != health.CatchingUp:
		return stuck
	case isNearLoss(c, p):
		return nearLoss
	case verdict.Late:
		return late
	case !p.Lag.Known || verdict.Status == health.Unknown:
		return unjudged
	}
	return onTime
}

func isNearLoss(c *health.Consumption, p *health.Position) bool {
	hasRecords := p.Unread > p.Unsure
	return p.Used.Value > logs.RiskyUsed && c.Is(health.AtRisk).Value || p.Used.Value > health.NearLoss && hasRecords
}

// IsTrouble is true of the marks that stand out.
func (m mark) IsTrouble() bool { return m >= late }

// blamedByCause reports whether the cause blames this partition, and is not one that they all share.
func blamedByCause(c *health.Consumption, partition int32) bool {
	d := c.Diagnosis
	if d == nil || d.Cause == health.UnknownCause || len(d.Partitions) == c.Partitions() {
		return false
	}
	_, blamed := slices.BinarySearch(d.Partitions, partition)
	return blamed
}

func atFaultFirst(a, b *partitionRow) int {
	if a.Mark != b.Mark {
		return cmp.Compare(b.Mark, a.Mark)
	}
	return health.WorstPositionFirst(&a.Position, &b.Position)
}

// State words the mark.
func (r *partitionRow) State() string {
	stood := r.of.Partition(r.Partition).StuckFor
	isStanding := r.Mark.StuckOrAtFault() && stood > 0
	switch {
	case isStanding && r.Uncommitted:
		return "No commit"
	case isStanding && wording.ClientOf(r.of.Group) == wording.Assigner:
		return "Unmoved " + text.Span(stood) // The client may be reading, and only failing to commit.
	case isStanding:
		return "Stuck " + text.Span(stood)
	case r.Mark == atFault:
		return "At fault"
	case r.Mark == nearLoss:
		return "Near deletion"
	case r.Mark == late:
		return "Late"
	case r.Mark == onTime:
		return "On time"
	case r.of.Status == health.Abandoned:
		return "Abandoned"
	case r.Uncommitted:
		return "No commit"
	}
	return "Unknown"
}

// Unclaimed counts the records that wait on it if it has no commit, and so no lag.
func (r *partitionRow) Unclaimed() int64 {
	if !r.Uncommitted || r.of.Unclaimed == 0 {
		return 0
	}
	return r.Unread
}

// ConsumeRate is in offsets a second.
func (r *partitionRow) ConsumeRate() logs.Maybe[float64] { return r.of.ConsumeRateOf(&r.Position) }
