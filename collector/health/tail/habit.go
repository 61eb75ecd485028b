package tail

// Habit is where a group's commit rests once it has read everything. It is part of the state file's format.
type Habit uint8

const (
	neverSeenIdle    Habit = iota
	atEnd                  // It reaches the end, though perhaps not after a transaction.
	atEndPastMarkers       // It reaches the end after a transaction too.
	shortOfEnd             // It rests on a marker or before aborted records.
	oneShort               // It commits the offset that it processed.
	eitherWay
)

// StopsShort reports whether the commit has always rested below the end.
func (h Habit) StopsShort() bool { return h == shortOfEnd || h == oneShort }

func (h Habit) hasReachedEnd() bool { return h == atEnd || h == atEndPastMarkers || h == eitherWay }

// wouldReachEnd reports whether a group with this habit that had read all would have committed the end.
func (h Habit) wouldReachEnd(f *Facts) bool {
	return h == atEndPastMarkers || h == atEnd && f.Commit >= f.Log.TransactionEnd
}

// After takes in one partition of a group that is running. If its commit has just
// advanced, from is where it was and before is the tail that it had.
func (h Habit) After(f *Facts, from int64, before Tail) Habit {
	shown := f.habitShown(from, before)
	switch {
	case shown == neverSeenIdle, h == eitherWay:
		return h
	case h == neverSeenIdle:
		return shown
	case h.StopsShort() != shown.StopsShort():
		return eitherWay
	case shown == atEndPastMarkers, shown == oneShort: // These say more than the other of their pair.
		return shown
	}
	return h
}

func (f *Facts) habitShown(from int64, before Tail) Habit {
	log, advanced := f.Log, f.Moved && from >= 0 && f.Commit > from
	switch {
	case advanced && before.Markers == 1 && f.Commit == from+1 && f.Commit == log.End-1:
		return oneShort // One offset came, so it was no transaction.
	case advanced && f.resumedFrom(from):
		return shortOfEnd
	case f.Commit != log.End || log.End == 0 || log.InTransaction():
		return neverSeenIdle
	case log.End == log.TransactionEnd:
		return atEndPastMarkers
	}
	return atEnd
}

// resumedFrom reports whether the commit stayed a little short of the end while the
// log was idle, and moved on as soon as more arrived.
func (f *Facts) resumedFrom(from int64) bool {
	log := f.Log
	short := log.IdleEnd - from
	return short > 0 && short <= maxShort && f.Commit >= log.IdleEnd && f.Now.Since(log.ResumedAt) <= f.AtOnce
}
