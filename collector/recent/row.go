package recent

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"sort"
	"time"

	"lagwatch/collector/health"
	"lagwatch/internal/store"
)

// A stored row is the time in Unix milliseconds, and then an entry for each pair, ordered by hash.
// An entry is the pair's hash, and a level for each figure. All are big-endian.
const (
	timeSize  = 8
	hashSize  = 8
	levelSize = 2
	entrySize = hashSize + allFigures*levelSize
)

func (p pair) hash() uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(p.topic))
	hash.Write([]byte{0}) // No topic's name has this byte.
	hash.Write([]byte(p.group))
	return hash.Sum64()
}

// newRow returns a row that has its time, and room for the entries.
func newRow(at time.Time, entries int) store.Raw {
	return binary.BigEndian.AppendUint64(make([]byte, 0, timeSize+entries*entrySize), uint64(at.UnixMilli()))
}

func encodeRow(report *health.Report) store.Raw {
	type entry struct {
		hash   uint64
		levels levels
	}
	entries := make([]entry, 0, countPairs(report))
	eachPair(report, func(key pair, c *health.Consumption) { entries = append(entries, entry{key.hash(), levelsOf(c)}) })
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.hash, b.hash) })

	row := newRow(report.Time, len(entries))
	for _, e := range entries {
		row = binary.BigEndian.AppendUint64(row, e.hash)
		for _, l := range e.levels {
			row = binary.BigEndian.AppendUint16(row, uint16(l))
		}
	}
	return row
}

// decodeSample returns the sample of the pair with that hash. It has no figure if the row lacks the pair.
func decodeSample(row []byte, hash uint64) Sample {
	at, entries := time.UnixMilli(int64(binary.BigEndian.Uint64(row))), row[timeSize:]
	position, found := sort.Find(len(entries)/entrySize, func(i int) int {
		return cmp.Compare(hash, binary.BigEndian.Uint64(entries[i*entrySize:]))
	})
	if !found {
		return Sample{Time: at}
	}
	stored := entries[position*entrySize+hashSize:]
	var kept levels
	for figure := range kept {
		kept[figure] = level(binary.BigEndian.Uint16(stored[figure*levelSize:]))
	}
	return kept.sample(at, true)
}
