package statefile

import (
	"slices"
	"strconv"
)

// otherAddresses is the position of an outbox that stands for each address of its receiver that has none of its own.
const otherAddresses = -1

func (q *oldQueue) key() string { return q.Receiver + "/" + strconv.Itoa(q.Replica) }

func (q *oldQueue) outbox() object {
	position := q.Position
	if q.Owner == nil { // The first release numbered its queues by position.
		position = q.Replica
	}
	return object{
		"key": q.key(), "receiver": q.Receiver, "owner": q.Owner, "hash": q.Address, "position": position,
		"failing_since": q.FailingSince, "last_success": q.LastSuccess,
	}
}

func (q *oldQueue) isFor(notice oldNotice) bool {
	sameTeam := q.Owner == nil || notice.Owner == nil || *q.Owner == *notice.Owner
	return q.Receiver == notice.Receiver && sameTeam
}

// mayHaveSent is true of every entry for which no record was kept, as in format 1, or whose record was lost to damage.
func (q *oldQueue) mayHaveSent(e *oldEntry) bool {
	return q.InDoubt[e.Sequence] || e.QueuedAt.IsZero() || q.Owner == nil
}

func byReceiver(queues []*oldQueue) map[string][]*oldQueue {
	grouped := map[string][]*oldQueue{}
	for _, q := range queues {
		grouped[q.Receiver] = append(grouped[q.Receiver], q)
	}
	return grouped
}

// withUnlistedAddresses adds queues for each receiver whose addresses are not known. Format 1 recorded only those that had something waiting.
//
// Every receiver has a first address, so that gets an outbox here. The engine makes those of any others
// at its first start, in several writes, and a kill between them must not cost PagerDuty's keys.
func withUnlistedAddresses(queues []*oldQueue, rows []*oldAlert) []*oldQueue {
	listed, isDone := byReceiver(queues), map[string]bool{}
	for _, a := range rows {
		for _, notice := range a.allNotices() {
			own := listed[notice.Receiver]
			if isDone[notice.Receiver] || slices.ContainsFunc(own, func(q *oldQueue) bool { return q.Owner != nil }) {
				continue
			}
			isDone[notice.Receiver] = true
			if !slices.ContainsFunc(own, func(q *oldQueue) bool { return q.Replica == 0 }) {
				queues = append(queues, &oldQueue{Receiver: notice.Receiver, Owner: notice.Owner})
			}
			queues = append(queues, &oldQueue{Receiver: notice.Receiver, Owner: notice.Owner, Replica: otherAddresses, Position: otherAddresses})
		}
	}
	return queues
}
