package logs

// Reader is a group on a topic, as far as dating its unread records goes.
type Reader interface {
	Partitions() int
	Unread(i int) Unread
}

// Unread is where a Reader stands on one partition.
type Unread struct {
	Partition int32
	Offset    int64 // It is the first that the group has yet to read, and may be below S.
	Date      *Date // A search writes its findings here.
	Moving    bool  // The commit has moved lately, and so is likely to move again.
}

// Keep holds on to the samples and points that will date a reader's records. What no reader
// keeps between EndSearches and EndPoll is dropped. Only a reader that has been active keeps our
// samples of E however old its records are, since for a long dead one they would span the whole retention.
func (h *TopicHistory) Keep(r Reader, active bool) {
	h.readers = append(h.readers, r)
	now := h.tracker.Now
	for i := range r.Partitions() {
		u := r.Unread(i)
		log := h.Log(u.Partition)
		deleted, oldest := u.Offset < log.Start, max(u.Offset, log.Start)
		if active || !deleted && now.Since(u.Date.Arrived) < assumedSpan {
			log.needed = min(log.needed, u.Offset)
		}
		searchesAgainSoon := u.Date.state() == searched && (u.Moving || deleted)
		if u.Date.Searching() || searchesAgainSoon {
			log.points.keep(log.Start, oldest)
		}
		if log.Read && oldest >= log.storedEnd && u.worthStoring(log, now) {
			h.changed = true
		}
	}
}
