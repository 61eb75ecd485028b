package recent

import (
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/store"
)

// Kept is how far back the samples go.
const Kept = 24 * time.Hour

// ring is a run of slots in the state file, which are overwritten each time round. Each span of
// time has two. One is for the figures of the first poll, and the other for the last gap.
// A gap is marked just after a poll, or just before a run that then writes no figures
// in that slot, so the last gap of a slot parts the same two rows as any that it replaces.
type ring struct {
	span, length time.Duration
	firstSlot    int
}

const slotSpan = 5 * time.Minute

// The slots' numbers are part of the state file's format.
var (
	dayRing  = ring{span: slotSpan, length: Kept}
	hourRing = ring{span: widestStep, length: time.Hour, firstSlot: 2 * dayRing.spans()}
)

func (r ring) spans() int { return int(r.length / r.span) }

func (r ring) slotOf(at time.Time) int {
	return r.firstSlot + int(at.Sub(at.Truncate(r.length))/r.span)
}

func (r ring) gapSlotOf(at time.Time) int { return r.slotOf(at) + r.spans() }

// Charts is the part of the state file that has each cluster's rows.
type Charts interface {
	// PutChart returns the change that sets a row, or with no row, deletes it.
	PutChart(cluster string, slot int, row store.Raw) store.Change
	ScanCharts(cluster string, visit func(row []byte)) error
	Write(changes ...store.Change) store.Pending
}

// storedDay is the last day of every group on every topic. None of it is in memory.
type storedDay struct {
	charts Charts
}

// Step is the time between the stored samples that are over an hour old, for a report's cluster. It grows with the cluster, to keep the file small.
func Step(report *health.Report) time.Duration {
	switch pairs := countPairs(report); {
	case pairs <= 2500:
		return slotSpan
	case pairs <= 5000:
		return 2 * slotSpan
	case pairs <= 10_000:
		return 3 * slotSpan
	}
	return 6 * slotSpan
}

// isRowDue reports whether a step has begun since the cluster was last read.
// So the first poll of a run, which knows no rate, writes no row.
func isRowDue(report *health.Report, lastRead time.Time, step time.Duration) bool {
	if report.Err != nil || lastRead.IsZero() {
		return false
	}
	return lastRead.Before(report.Time.Truncate(step))
}

// saveRows writes those that are due. A step of the day always begins with one of the hour.
func (d storedDay) saveRows(report *health.Report, lastRead time.Time) {
	if !isRowDue(report, lastRead, hourRing.span) {
		return
	}
	row := encodeRow(report)
	changes := []store.Change{d.charts.PutChart(report.Cluster, hourRing.slotOf(report.Time), row)}
	if step := Step(report); isRowDue(report, lastRead, step) {
		slot := dayRing.slotOf(report.Time.Truncate(step))
		changes = append(changes, d.charts.PutChart(report.Cluster, slot, row))
		// The step's other slots were in use if the cluster was smaller a day ago.
		for skipped := 1; skipped < int(step/slotSpan); skipped++ {
			changes = append(changes, d.charts.PutChart(report.Cluster, slot+skipped, nil))
		}
	}
	d.charts.Write(changes...)
}

// saveGap writes a row with no entry, in which every figure of every pair is therefore unknown.
func (d storedDay) saveGap(cluster string, at time.Time) {
	row := newRow(at, 0)
	d.charts.Write(d.charts.PutChart(cluster, dayRing.gapSlotOf(at), row), d.charts.PutChart(cluster, hourRing.gapSlotOf(at), row))
}

// load returns a pair's sample from each row, in no order.
func (d storedDay) load(cluster string, key pair) (samples []Sample, err error) {
	hash := key.hash()
	err = d.charts.ScanCharts(cluster, func(row []byte) { samples = append(samples, decodeSample(row, hash)) })
	return samples, err
}
