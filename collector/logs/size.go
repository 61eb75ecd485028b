package logs

// sizeGrowth measures the bytes that an offset takes from how a log's size and E
// grow together. The size alone counts whole segments, and so also records that
// DeleteRecords has purged; and compaction removes bytes but not offsets.
type sizeGrowth struct {
	size, start, end int64   // at the last reading
	bytes, offsets   float64 // sums over about the last half of the size limit
	dailyRate        float64 // offsets a second
}

// bytesPerOffset takes in a log that has a size limit, and returns 0 if it cannot tell.
func (g *sizeGrowth) bytesPerOffset(log *Log, retention Retention) float64 {
	size, start, limit := log.Size.Value, log.SizedEnd-log.SizedOffsets, retention.Bytes.Value
	if size <= 0 || log.SizedEnd <= 0 {
		return 0
	}
	// At the limit, S moves because segments go, which hides a part of the growth.
	// If S passed half of the log and the size still grew, it was a purge.
	purged := 2*(start-g.start) >= g.end-g.start
	if g.size > 0 && size > g.size && log.SizedEnd > g.end && (start == g.start || size < limit || purged) {
		kept := max(0, 1-2*float64(size-g.size)/float64(max(1, limit)))
		g.bytes, g.offsets = kept*g.bytes+float64(size-g.size), kept*g.offsets+float64(log.SizedEnd-g.end)
	}
	g.size, g.start, g.end = size, start, log.SizedEnd

	exact := retention.Tiered || start == 0 && !retention.Compacted
	switch {
	case g.offsets > 0 && !exact:
		return g.bytes / g.offsets
	case size < limit && !exact: // the least that it can be; it cannot reach the limit without growing
		log.SizeAtLeast = true
		return float64(size) / float64(log.SizedEnd)
	case log.SizedOffsets > 0:
		log.SizeAtMost = !exact
		return float64(size) / float64(log.SizedOffsets)
	}
	return 0
}

// BytesFor estimates the size of the log's newest offsets.
func (l *Log) BytesFor(offsets int64, retention Retention) float64 {
	bytes := float64(offsets) * l.BytesPerOffset
	if retention.Tiered { // its size is that of the local part
		return bytes
	}
	return min(bytes, float64(l.Size.Value)+float64(max(0, l.End.Value-l.SizedEnd))*l.BytesPerOffset)
}
