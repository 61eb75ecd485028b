package logs

import (
	"cmp"
	"slices"
	"time"
)

// A goal is a reason to probe for a date. A budget that cannot cover all goes to the goals in order.
type goal int

const (
	sortByRisk  goal = iota // one probe at half the retention, for all of a log's groups
	dateWorst               // the partition that is likeliest to be a reader's oldest
	boundOthers             // show that its other partitions are no older, which gives lag_seconds
	dateAll
	goals
)

// openSearches are those of one reader.
type openSearches struct {
	Reader
	moved    bool // One of its commits moved in this poll.
	topic    *TopicHistory
	worst    *Date   // It has the largest unread share of its log, which seldom changes from poll to poll.
	risk     float64 // the likely retention_used of the undated records
	oldest   Instant // the earliest arrival among the dated records, or Never
	unsorted bool    // Some record could be on either side of RiskyUsed as the poll began.
}

// Search gives a reader's dates what the logs already know, and plans probes for the rest.
// Call it after Observe. Moved says that one of the reader's commits changed in this poll.
func (h *TopicHistory) Search(r Reader, moved bool) {
	t, open := h.tracker, openSearches{Reader: r, moved: moved, topic: h}
	mostUnread, likelyAge, anyOpen := 0.0, time.Duration(0), false
	for i := range r.Partitions() {
		u := r.Unread(i)
		if h.canSearch(u) {
			s := h.search(u, t)
			open.unsorted = open.unsorted || u.Date.Searching() && s.unsorted()
			if u.Date.state() == bounded {
				likelyAge = max(likelyAge, s.likelyAge())
			}
		}
		if unread := h.Log(u.Partition).unreadShare(u.Offset); u.Date.Arrived != Never && unread > mostUnread {
			open.worst, mostUnread = u.Date, unread
		}
		open.include(u.Date)
		anyOpen = anyOpen || u.Date.Searching()
	}
	if !anyOpen {
		return
	}
	if limit := h.Current.Retention.Time; limit.Known {
		open.risk = likelyAge.Seconds() / max(limit.Value, time.Millisecond).Seconds()
	}
	t.searches = append(t.searches, new(open))
}

func (h *TopicHistory) canSearch(u Unread) bool { return u.Date.Searching() && h.Log(u.Partition).Read }

func (o *openSearches) include(d *Date) {
	if d.Known() && (o.oldest == Never || d.Arrived < o.oldest) {
		o.oldest = d.Arrived
	}
}

// canWait reports whether it yields to commits that do not move, which need one answer for good.
func (o *openSearches) canWait() bool { return o.moved && o.risk <= RiskyUsed }

// needs reports whether the date may have yet to reach the goal. It does not read the log.
func (o *openSearches) needs(d *Date, goal goal, t *Tracker) bool {
	switch {
	case !d.Searching(), goal == dateWorst && d != o.worst:
		return false
	case goal == sortByRisk:
		return o.unsorted
	case goal == dateAll:
		return true
	case d.Known():
		return false
	}
	return o.oldest == Never || !NoOlder(t.Wall().Since(d.Stamped()), t.Now.Since(o.oldest), t.options.PollInterval)
}

// next returns the time to ask for, unless the date has reached the goal.
func (o *openSearches) next(u Unread, goal goal, steps int, t *Tracker) (ask Instant, wanted bool) {
	s := o.topic.search(u, t)
	o.include(u.Date)
	oldest := o.oldest + t.Skew
	switch {
	case !o.needs(u.Date, goal, t), goal == sortByRisk && !s.unsorted():
		return 0, false
	case goal != boundOthers || o.oldest == Never || oldest > s.high || s.nothingMatched():
		return s.ask(steps, t), true
	case o.moved && steps == 0: // a later time bounds it for more of the coming commits
		return s.within(max(oldest, (oldest+s.guess)/2)), true
	}
	return oldest, true
}

// NoOlder reports whether an age can stand for one that is at most the bound.
func NoOlder(bound, age, interval time.Duration) bool { return bound <= age+precision(age, interval) }

// queue has one leader's open searches, the likeliest loss first. Each goal takes one pass over it.
type queue struct {
	tiered   bool
	searches []queuedSearch
	passes   [goals]struct {
		next  int // in searches
		begun []begunSearch
	}
}

// queueKey keeps tiered topics apart, so that a round need not walk past them all.
type queueKey struct {
	leader int32
	tiered bool
}

func (q *queue) hasRoom(round *round) bool { return round.room > 0 && (round.tieredRoom || !q.tiered) }

// queuedSearch is a pair of indexes, since there may be a million.
type queuedSearch struct{ reader, index int32 }

type begunSearch struct {
	queuedSearch
	steps int32
}

func (t *Tracker) makeQueues() {
	slices.SortStableFunc(t.searches, func(a, b *openSearches) int {
		return cmp.Or(FalseFirst(a.canWait(), b.canWait()), cmp.Compare(b.risk, a.risk))
	})
	t.queues = map[queueKey]*queue{}
	for i, open := range t.searches {
		for j := range open.Partitions() {
			if u := open.Unread(j); open.topic.canSearch(u) {
				topic := open.topic.Current
				key := queueKey{topic.Partitions[u.Partition].Leader, topic.Retention.Tiered}
				if t.queues[key] == nil {
					t.queues[key] = &queue{tiered: key.tiered, searches: make([]queuedSearch, 0, t.queueLengths[key])}
				}
				t.queues[key].searches = append(t.queues[key].searches, queuedSearch{int32(i), int32(j)})
			}
		}
	}
}

// fill adds probes to a round until it is full.
func (q *queue) fill(round *round, t *Tracker) {
	for goal := range goals {
		pass := &q.passes[goal]
		kept := 0
		for i := range pass.begun {
			if !q.hasRoom(round) {
				kept += copy(pass.begun[kept:], pass.begun[i:])
				break
			}
			if pass.begun[i].step(goal, round, t) {
				pass.begun[kept] = pass.begun[i]
				kept++
			}
		}
		for pass.begun = pass.begun[:kept]; q.hasRoom(round) && pass.next < len(q.searches); pass.next++ {
			if search := (begunSearch{queuedSearch: q.searches[pass.next]}); search.step(goal, round, t) {
				pass.begun = append(pass.begun, search)
			}
		}
	}
}

// step adds the next probe if its log is free, and reports whether the goal has yet to be reached.
func (b *begunSearch) step(goal goal, round *round, t *Tracker) bool {
	open := t.searches[b.reader]
	u, topic := open.Unread(int(b.index)), open.topic
	if !open.needs(u.Date, goal, t) {
		return false
	}
	log := &topic.logs[u.Partition]
	if !round.takes(topic.Current, log) {
		return true
	}
	ask, wanted := open.next(u, goal, int(b.steps), t)
	if wanted {
		b.steps++
		round.add(topic.Current, Probe{Partition: u.Partition, Timestamp: int64(ask), log: log})
	}
	return wanted
}

// EndSearches gives the dates what the last answers have shown.
func (t *Tracker) EndSearches() {
	for _, open := range t.searches {
		for i := range open.Partitions() {
			if u := open.Unread(i); open.topic.canSearch(u) && open.topic.logs[u.Partition].probed {
				open.topic.search(u, t)
			}
		}
	}
	t.queueLengths = map[queueKey]int{}
	for key, q := range t.queues {
		t.queueLengths[key] = len(q.searches)
	}
	t.searches, t.queues = nil, nil
}
