package health

import (
	"time"

	"lagwatch/collector/logs"
)

// forecast says how near retention is to the oldest unread record, by time and by size.
func (c *Consumption) forecast(oldest *logs.Date, log *logs.Log, p *Position) {
	if c.Logs.Retention.Time.Known {
		c.forecastByTime(oldest, p)
	}
	if log.BytesPerOffset > 0 {
		c.forecastBySize(log, p)
	}
}

// forecastByTime gives an undated record a forecast only where its bound is already past RiskyUsed.
func (c *Consumption) forecastByTime(oldest *logs.Date, p *Position) {
	retention, now := &c.Logs.Retention, c.Group.now
	used := func(stamp logs.Instant) float64 {
		return float64(now.Wall().Since(stamp)) / float64(max(retention.Time.Value, time.Millisecond))
	}
	from := oldest.Arrived + now.Skew
	switch {
	case !oldest.Known():
		surelySafe := oldest.Bounded() && oldest.Stamped() != logs.Never && used(oldest.Stamped()) <= logs.RiskyUsed
		surelyRisky := oldest.Bounded() && !retention.ByArrival && used(from) > logs.RiskyUsed
		p.untimed, p.UsedPartial = true, !surelySafe
		if !surelyRisky {
			return
		}
	case oldest.Stamped() != logs.Never && !retention.ByArrival:
		from = oldest.Stamped()
	case retention.ByArrival && c.Logs.FirstSeen.Since(oldest.Arrived) > retention.Time.Value:
		// Only its timestamp dates it, and had it arrived then, it would be gone.
		from = c.Logs.FirstSeen + now.Skew
	}
	p.Used, p.Headroom = logs.Some(used(from)), logs.Some(from.Add(retention.Time.Value).Since(now.Wall()))
}

func (c *Consumption) forecastBySize(log *logs.Log, p *Position) {
	bytes, limit := log.BytesFor(p.Unread, c.Logs.Retention), float64(max(1, c.Logs.Retention.Bytes.Value))
	if used := bytes / limit; used > p.Used.Value {
		p.Used, p.BySize, p.UsedAtMost = logs.Some(used), true, log.SizeAtMost
	}
	switch room := limit - bytes; {
	case room <= 0:
		p.Headroom = logs.Some[time.Duration](0)
	case log.Rate.Known:
		p.Headroom = logs.Shorter(p.Headroom, logs.TimeToCover(room, log.Rate.Value*log.BytesPerOffset))
	case p.Age.Value > 0: // One poll shows no rate, but the backlog took this long to build.
		p.Headroom = logs.Shorter(p.Headroom, logs.TimeToCover(room, bytes/p.Age.Value.Seconds()))
	default:
		p.headroomPartial = true
	}
}
