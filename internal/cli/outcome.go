package cli

import (
	"lagwatch/collector/lag"
)

// A place is a group on a partition whose offsets could all be read.
type place struct {
	partition  int32
	start, end int64
	commit     lag.Maybe[int64] // unknown where the group has none
}

// places lists every partition of the topic, also those that the group has never
// touched: a consumer that subscribes gets them, and a reset moves them. It
// returns nil if an offset could not be read.
func places(c *consumption) []place {
	var all []place
	for i, log := range c.logs {
		if !log.Start.Known || !log.End.Known {
			return nil
		}
		all = append(all, place{partition: int32(i), start: log.Start.Value, end: log.End.Value})
	}
	for p := range c.partitions {
		// A partition that was read and has no commit still has a verdict, or its topic a lag.
		if !p.Committed.Known && !p.Late.Known && !c.Lag.Known {
			return nil
		}
		if number := int(p.Partition.Partition); number < len(all) {
			all[number].commit = p.Committed
		}
	}
	return all
}

// valid reports whether a consumer can resume from the commit.
func (p place) valid() bool {
	return p.commit.Known && p.start <= p.commit.Value && p.commit.Value <= p.end
}

func (p place) beyondEnd() bool { return p.commit.Value > p.end }

// A target is where a consumer starts on a partition.
type target func(place) int64

func earliest(p place) int64 { return p.start }
func latest(p place) int64   { return p.end }

// unlessCommitted is auto.offset.reset: it applies only where there is no valid commit.
func unlessCommitted(reset target) target {
	return func(p place) int64 {
		if p.valid() {
			return p.commit.Value
		}
		return reset(p)
	}
}

// An outcome counts the offsets that starting from a target reads, reads for a
// second time and passes over, and those that no choice brings back.
type outcome struct {
	reads, again, skipped, lost int64
}

func predict(all []place, from target) outcome {
	var o outcome
	for _, p := range all {
		// The group has read the log up to one offset and not from another. A
		// commit beyond the end says nothing, so both counts are then at their most.
		readTo := min(max(p.commit.Value, p.start), p.end)
		unreadFrom := readTo
		if p.beyondEnd() {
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
func partitionsWhere(all []place, holds func(place) bool) []int32 {
	var partitions []int32
	for _, p := range all {
		if holds(p) {
			partitions = append(partitions, p.partition)
		}
	}
	return partitions
}
