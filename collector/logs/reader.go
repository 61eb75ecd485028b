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

// Needs says what a Reader wants of a topic's history in this poll.
type Needs struct {
	Search bool // Some of its dates are Searching.
	Moved  bool // One of its commits moved in this poll.
	// Samples says to keep our samples of E back to its oldest record, however old that is.
	// For a group that is long dead they would span the whole retention.
	Samples bool
}

type reader struct {
	Reader
	Needs
}

// AddReader names, between Observe and Report, a group whose unread records are to be dated.
// What no reader needs is dropped at the end of the poll.
func (h *TopicHistory) AddReader(r Reader, needs Needs) {
	h.readers = append(h.readers, reader{r, needs})
	if needs.Search {
		h.planSearches(reader{r, needs}, h.tracker)
	}
}

// keepFor holds on to the samples and points that will date a reader's records.
func (h *TopicHistory) keepFor(r reader, now Instant) {
	for i := range r.Partitions() {
		u := r.Unread(i)
		log := h.Log(u.Partition)
		deleted, oldest := u.Offset < log.Start, max(u.Offset, log.Start)
		if r.Samples || !deleted && now.Since(u.Date.Arrived) < assumedSpan {
			log.needed = min(log.needed, u.Offset)
		}
		searchesAgainSoon := u.Date.state == searched && (u.Moving || deleted)
		if u.Date.Searching() || searchesAgainSoon {
			log.points.keep(log.Start, oldest)
		}
		if log.Read && oldest >= log.storedEnd && u.worthStoring(log, now) {
			h.changed = true
		}
	}
}
