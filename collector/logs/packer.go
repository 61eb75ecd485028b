package logs

import (
	"encoding/binary"
	"iter"
	"math"
)

// storedLog is what a topic's record holds of one log.
type storedLog struct {
	partition int
	end       int64
	at        Instant // when that was read
	arrivals  arrivals
	dates     []datedOffset // sorted by offset
}

// packer writes logs as varints. Each offset and each time is the difference from
// the one before, and times are on the wall clock. It is part of the state file's format.
type packer struct {
	bytes      []byte
	lastOffset int64
	lastTime   Instant
	skew       Instant
}

func (p *packer) number(n int64) { p.bytes = binary.AppendVarint(p.bytes, n) }

func (p *packer) offset(offset int64) {
	p.number(offset - p.lastOffset)
	p.lastOffset = offset
}

func (p *packer) time(at Instant) {
	p.number(int64(at + p.skew - p.lastTime))
	p.lastTime = at + p.skew
}

// onlyStamped marks a date with no arrival. Others have an even number there: twice the time from stamp to arrival.
const onlyStamped = 1

func (p *packer) log(log storedLog) {
	p.number(int64(log.partition))
	p.number(int64(len(log.dates)))
	for _, d := range log.dates {
		p.offset(d.offset)
		if d.arrived == Never {
			p.time(d.stamped - p.skew)
			p.number(onlyStamped)
			continue
		}
		p.time(d.arrived)
		p.number(2 * int64(p.lastTime-d.stamped))
	}
	p.offset(log.arrivals.older.upTo)
	p.time(log.arrivals.older.by)
	p.number(int64(len(log.arrivals.list)))
	for _, a := range log.arrivals.list {
		p.offset(a.upTo)
		p.time(a.after)
		p.time(a.by)
	}
	p.offset(log.end)
	p.time(log.at)
}

// unpacker reads what a packer wrote.
type unpacker struct {
	packer
	broken bool
}

func (u *unpacker) number() int64 {
	n, size := binary.Varint(u.bytes)
	u.bytes, u.broken = u.bytes[max(0, size):], u.broken || size <= 0
	return n
}

func (u *unpacker) count(limit int) int {
	n := u.number()
	if u.broken = u.broken || n < 0 || n > int64(limit); u.broken {
		return 0
	}
	return int(n)
}

func (u *unpacker) offset() int64 {
	u.lastOffset += u.number()
	return u.lastOffset
}

func (u *unpacker) time() Instant {
	u.lastTime += Instant(u.number())
	return u.lastTime
}

// unpack yields the logs up to the first that is not sound. A search can find again what they held.
func unpack(bytes []byte) iter.Seq[storedLog] {
	return func(yield func(storedLog) bool) {
		for u := (unpacker{packer: packer{bytes: bytes}}); len(u.bytes) > 0; {
			log := storedLog{partition: u.count(math.MaxInt32)}
			log.dates = make([]datedOffset, u.count(len(u.bytes)))
			for i := range log.dates {
				offset, at, lead := u.offset(), u.time(), u.number()
				if log.dates[i] = (datedOffset{offset, at, at - Instant(lead/2)}); lead == onlyStamped {
					log.dates[i].arrived = Never
				}
			}
			last := arrival{upTo: u.offset(), by: u.time()}
			log.arrivals = arrivals{older: last, list: make([]arrival, u.count(len(u.bytes)))}
			for i := range log.arrivals.list {
				last = arrival{upTo: u.offset(), after: u.time(), by: u.time()}
				log.arrivals.list[i] = last
			}
			log.end, log.at = u.offset(), u.time()
			if u.broken || last.upTo != log.end || !yield(log) {
				return
			}
		}
	}
}
