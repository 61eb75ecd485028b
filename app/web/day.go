package web

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"sort"
	"time"

	"lagwatch/collector/health"
	clusterstate "lagwatch/collector/state"
	"lagwatch/internal/store"
)

// The last day of every group on every topic is in the state file, and none of
// it in memory. Each slot of the day has one row, which the next day overwrites:
// the time in Unix milliseconds, and then an entry for each pair, ordered by hash.
const (
	day      = 24 * time.Hour
	slotSpan = 5 * time.Minute
	daySlots = int(day / slotSpan)

	rowHeader = 8
	entrySize = 8 + 2*figureCount // a hash, and a level for each figure
)

// dayStep is the time between rows. It grows with the cluster, to keep the file small.
func dayStep(report *health.Report) time.Duration {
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

func countPairs(report *health.Report) (pairs int) {
	for i := range report.Groups {
		pairs += len(report.Groups[i].Topics)
	}
	return pairs
}

// saveDay writes a row if a step has begun since the poll before. So the first
// poll of a run, which knows no rate, writes none.
func saveDay(st *clusterstate.Store, report *health.Report, before time.Time) {
	step := dayStep(report)
	start := report.Time.Truncate(step)
	if before.IsZero() || !before.Before(start) {
		return
	}
	slot := int(start.Sub(start.Truncate(day)) / slotSpan)
	changes := []store.Change{st.PutChart(report.Cluster, slot, encodeDayRow(report))}
	for skipped := 1; skipped < int(step/slotSpan); skipped++ { // in use when the cluster was smaller
		changes = append(changes, st.PutChart(report.Cluster, slot+skipped, nil))
	}
	st.Write(changes...)
}

func pairHash(c *health.Consumption) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(c.Topic))
	hash.Write([]byte{0}) // which no topic's name has
	hash.Write([]byte(c.Group.Name))
	return hash.Sum64()
}

func encodeDayRow(report *health.Report) store.Raw {
	type entry struct {
		hash uint64
		*health.Consumption
	}
	entries := make([]entry, 0, countPairs(report))
	for i := range report.Groups {
		for j := range report.Groups[i].Topics {
			c := &report.Groups[i].Topics[j]
			entries = append(entries, entry{pairHash(c), c})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.hash, b.hash) })
	row := binary.BigEndian.AppendUint64(make([]byte, 0, rowHeader+entrySize*len(entries)), uint64(report.Time.UnixMilli()))
	for _, e := range entries {
		row = binary.BigEndian.AppendUint64(row, e.hash)
		for _, l := range figuresOf(e.Consumption).levels() {
			row = binary.BigEndian.AppendUint16(row, uint16(l))
		}
	}
	return row
}

// loadDay returns a pair's samples of the day before its report, in no order.
func loadDay(st *clusterstate.Store, c consumptionRef) (samples []sample, err error) {
	hash, now := pairHash(c.Consumption), c.cluster.report.Time
	err = st.ScanCharts(c.cluster.name, func(row []byte) {
		at := time.UnixMilli(int64(binary.BigEndian.Uint64(row)))
		entry := func(i int) []byte { return row[rowHeader+i*entrySize:] }
		i, found := sort.Find((len(row)-rowHeader)/entrySize, func(i int) int { return cmp.Compare(hash, binary.BigEndian.Uint64(entry(i))) })
		if !found || now.Sub(at) > day {
			return
		}
		var levels [figureCount]level
		for f := range levels {
			levels[f] = level(binary.BigEndian.Uint16(entry(i)[8+2*f:]))
		}
		samples = append(samples, sample{time: at, figures: figuresFrom(levels)})
	})
	return samples, err
}
