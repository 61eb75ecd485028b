package cli

import (
	"lagwatch/collector/logs"
)

// partitionOffsets is a group on a partition whose offsets could all be read.
type partitionOffsets struct {
	partition  int32
	start, end int64
	commit     logs.Maybe[int64] // unknown where the group has none
	outOfRange bool
}

// topicOffsets lists every partition of the topic, also those that the group has never
// touched: a consumer that subscribes gets them, and a reset moves them. It
// returns nil if an offset could not be read.
func topicOffsets(c *consumption) []partitionOffsets {
	var all []partitionOffsets
	for i, log := range c.logs {
		if !log.Start.Known || !log.End.Known {
			return nil
		}
		all = append(all, partitionOffsets{partition: int32(i), start: log.Start.Value, end: log.End.Value})
	}
	for p := range c.partitions {
		// A partition that was read and has no commit still has a verdict, or its topic a lag.
		if !p.Committed.Known && !p.Late.Known && !c.Lag.Known {
			return nil
		}
		if number := int(p.Partition.Partition); number < len(all) {
			all[number].commit, all[number].outOfRange = p.Committed, p.OutOfRange()
		}
	}
	return all
}

// valid reports whether a consumer can resume from the commit.
func (p partitionOffsets) valid() bool {
	return p.commit.Known && p.start <= p.commit.Value && !p.outOfRange
}

// A resetStrategy says where a consumer starts on a partition.
type resetStrategy func(partitionOffsets) int64

func earliest(p partitionOffsets) int64 { return p.start }
func latest(p partitionOffsets) int64   { return p.end }

// unlessCommitted is auto.offset.reset: it applies only where there is no valid commit.
func unlessCommitted(reset resetStrategy) resetStrategy {
	return func(p partitionOffsets) int64 {
		if p.valid() {
			return p.commit.Value
		}
		return reset(p)
	}
}

// A resetEffect counts the offsets that a strategy reads, reads for a
// second time and passes over, and those that no choice brings back.
type resetEffect struct {
	reads, again, skipped, lost int64
}

func predict(all []partitionOffsets, from resetStrategy) resetEffect {
	var o resetEffect
	for _, p := range all {
		// The group has read the log up to one offset and not from another. A
		// commit beyond the end says nothing, so both counts are then at their most.
		readTo := min(max(p.commit.Value, p.start), p.end)
		unreadFrom := readTo
		if p.outOfRange {
			unreadFrom = p.start
		}
		offset := from(p)
		o.reads += p.end - offset
		o.again += max(0, readTo-offset)
		o.skipped += max(0, offset-unreadFrom)
		if p.commit.Known {
			o.lost += max(0, p.start-p.commit.Value)
		}
	}
	return o
}

// partitionsWhere lists the partitions of which something is true.
func partitionsWhere(all []partitionOffsets, holds func(partitionOffsets) bool) []int32 {
	var partitions []int32
	for _, p := range all {
		if holds(p) {
			partitions = append(partitions, p.partition)
		}
	}
	return partitions
}
