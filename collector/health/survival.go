package health

import (
	"time"

	"lagwatch/collector/logs"
)

// Survival is how long a group could stop reading a topic, from now, before retention can delete a record that it has not read.
// Kafka deletes whole segments, and only at its next check, so the loss itself comes somewhat later.
type Survival struct {
	// Time is unknown if no limit is known to apply. With a Doubt, it is only the most that it can be.
	Time      logs.Maybe[time.Duration]
	BySize    bool  // retention.bytes gives Time, and not retention.ms.
	Partition int32 // the first to lose a record
	Doubt     Doubt
}

// Doubt says what a Survival lacks.
type Doubt uint8

// The doubts.
const (
	NoDoubt          Doubt = iota
	NotReadWhole           // Some of its commits or logs could not be read.
	RetentionUnknown       // The topic's configuration could not be read.
	NoCommits              // Nothing shows where the group is on some partition that holds records.
	AgeUnknown             // Its oldest unread record has not been dated.
	SizeUnknown            // A size limit applies, and the size of a record is not known.
	RateUnknown            // A size limit applies, and it takes two polls to measure the input.
	NoInputYet             // A size limit applies, and nothing has arrived in the short time that we have watched.
)

// idleFor is how long a topic must have been watched before its silence is taken for its input.
const idleFor = time.Hour

// Survival takes by how many times today's input is multiplied.
func (c *Consumption) Survival(load float64) (s Survival) {
	switch {
	case c.Logs == nil || c.Lag.Partial:
		return Survival{Doubt: NotReadWhole}
	case !c.Logs.Retention.Known:
		return Survival{Doubt: RetentionUnknown}
	case !c.Logs.Retention.Time.Known && !c.Logs.Retention.Bytes.Known:
		return Survival{}
	case !c.Committed.Any:
		s.Time, s.Doubt = c.Logs.Retention.Time, NoCommits
	case c.Logs.Retention.Bytes.Known && c.Logs.SeemsIdle() && c.Group.now.Now.Since(c.Logs.FirstSeen) < idleFor:
		s.Doubt = NoInputYet
	}
	for i := range c.bookmarks {
		var p Position
		if c.locate(&c.bookmarks[i], &p); !p.concernsGroup() {
			continue
		}
		if p.Log == nil {
			s.Doubt = NotReadWhole
			continue
		}
		if holdsRecords := p.End.Value > p.Start.Value; p.Uncommitted && holdsRecords {
			s.Doubt = NoCommits
		}
		left, doubt := c.survivesByTime(&c.bookmarks[i], &p)
		s.include(left, doubt, false, p.Partition)
		left, doubt = c.survivesBySize(&p, load)
		s.include(left, doubt, true, p.Partition)
	}
	return s
}

func (s *Survival) include(left logs.Maybe[time.Duration], doubt Doubt, bySize bool, partition int32) {
	if s.Doubt == NoDoubt {
		s.Doubt = doubt
	}
	if left.Known && (!s.Time.Known || left.Value < s.Time.Value) {
		s.Time, s.BySize, s.Partition = left, bySize, partition
	}
}

// survivesByTime takes the next record of a partition that is caught up to come now, stamped with this time.
func (c *Consumption) survivesByTime(w *bookmark, p *Position) (logs.Maybe[time.Duration], Doubt) {
	limit := c.Logs.Retention.Time
	switch {
	case !limit.Known:
		return limit, NoDoubt
	case p.hasLost(), c.Logs.OldTimestamps.Value:
		return logs.Some[time.Duration](0), NoDoubt
	case p.Unread == 0:
		return limit, NoDoubt
	}
	var byTime Position
	if c.forecastByTime(&w.Oldest, &byTime); byTime.untimed {
		return logs.Shorter(limit, byTime.Headroom), AgeUnknown
	}
	return logs.Shorter(limit, byTime.Headroom), NoDoubt
}

func (c *Consumption) survivesBySize(p *Position, load float64) (logs.Maybe[time.Duration], Doubt) {
	retention, log, never := c.Logs.Retention, *p.Log, logs.Maybe[time.Duration]{}
	if log.SizeAtLeast && log.SizedOffsets > 0 { // An audit must not err on the long side.
		log.BytesPerOffset = float64(log.Size.Value) / float64(log.SizedOffsets)
	}
	rate := max(log.Rate.Value, float64(log.DailyRate)) // The last minutes may lie between two batches.
	room := float64(retention.Bytes.Value) - log.BytesFor(p.Unread, retention)
	switch {
	case !retention.Bytes.Known:
		return never, NoDoubt
	case p.hasLost(), room <= 0:
		return logs.Some[time.Duration](0), NoDoubt
	case !log.Rate.Known:
		return never, RateUnknown
	case log.BytesPerOffset == 0 && (rate > 0 || p.Unread > 0):
		return never, SizeUnknown
	}
	return logs.TimeToCover(room, load*rate*log.BytesPerOffset), NoDoubt
}

// hasLost reports whether offsets that may be records have been deleted before the group got to them.
func (p *Position) hasLost() bool { return p.Behind && p.Place+p.Unsure < p.Start.Value }

// MembersAt returns how many members would keep pace with so many times today's input. It is unknown until a backlog
// has shown a member's speed. KeepsPace is false if some partition alone would get more than a member can read.
func (c *Consumption) MembersAt(load float64) (needed logs.Maybe[int], keepsPace bool) {
	if c.MemberSpeed == 0 || c.Logs == nil || c.Group.Standalone || !c.ProduceRate.Known {
		return needed, false
	}
	speed := c.MemberSpeed / load
	w := workToShare{logs: c.Logs.Partitions, speed: speed / capacityMargin, anyMember: c.Group.Protocol == logs.Share}
	return logs.Some(w.fewestMembers(1)), w.anyMember || w.busiestOf(len(w.logs)) <= speed
}

// LooksDead reports whether it is dormant, or has had no member and no commit for a day of watching.
func (g *Group) LooksDead() bool {
	return g.Dormant() || g.Occupied == logs.Some(false) && g.IdleFor >= longDead
}
