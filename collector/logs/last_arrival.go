package logs

// newestRecord dates the last arrival on a log: by our own samples of E, or else by a search for its largest timestamp.
type newestRecord struct {
	end       int64   // E as last read
	after, by Instant // it arrived between these; after is Never if it came before our first poll
	dated     bool    // by is within a poll or two of the truth

	// The search, in timestamps.
	ask       Instant // 0 while there is nothing to ask
	low, high Instant // the largest lies between these; low is Never before the first answer
}

func (n *newestRecord) observe(log *LogHistory, t *Tracker) {
	switch {
	case n.by == Never || log.Before.At == Never:
		*n = newestRecord{end: log.End, by: log.GrewAt}
	case log.End != n.end:
		*n = newestRecord{end: log.End, after: log.Before.At, by: t.Now}
		n.dated = t.Now.Since(n.after) <= 2*t.options.PollInterval
	case !n.dated && n.high == Never && log.End > 0: // only now, since a log that grows needs no search
		n.ask, n.high = LatestStamp, (n.by + t.Skew).Add(t.options.PollInterval)
	}
}

// answer takes a step of the search. Before Kafka 3.0 LatestStamp gives the first
// record, so any answer but the last offset must be confirmed.
func (n *newestRecord) answer(offset int64, stamp Instant, t *Tracker) {
	first, found := n.low == Never, offset != NoMatch && stamp > 0
	switch {
	case first && !found, stamp > n.high: // no timestamps, or future ones
		n.ask = 0
		return
	case found:
		n.low = max(stamp, n.ask)
	default:
		n.high = n.ask - 1
	}
	switch {
	case found && offset >= n.end-1, n.high.Since(n.low) <= t.options.PollInterval:
		n.ask, n.by, n.dated = 0, min(max(n.low-t.Skew, n.after), n.by), true
	case first:
		n.ask = n.low + 1
	default:
		n.ask = n.low + (n.high-n.low+1)/2
	}
}

// newestProbes yields the next step of each open search for a newest record.
func (t *Tracker) newestProbes(yield func(*Topic, Probe) bool) {
	for _, h := range t.dating {
		for i := range h.newest {
			newest, log := &h.newest[i], &h.logs[i]
			if newest.ask == 0 || !log.Read {
				continue
			}
			probe := Probe{Topic: h.Current.Name, Partition: int32(i), Leader: h.Current.Partitions[i].Leader, Timestamp: int64(newest.ask), log: log, newest: newest}
			if !yield(h.Current, probe) {
				return
			}
		}
	}
}
