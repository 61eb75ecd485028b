package collector

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

// These describe Kafka's format for a batch of records.
const (
	batchPrefixBytes = 12 // The first offset and the length come before the bytes that the length counts.
	batchMagicAt     = 16 // Every format has its version here.
	batchMagic       = 2  // This version brought transactions.

	transactionalAttribute = 1 << 4
	controlAttribute       = 1 << 5
)

// tailScan is the search for the answer to one question. It holds no byte of a reply.
type tailScan struct {
	logs.TailQuestion
	topicID     logs.TopicID
	retention   logs.Retention
	leader      *broker // nil if there is none to ask
	leaderEpoch int32

	next      int64 // No offset from From up to this one holds a record.
	byteLimit int   // This is how much the next fetch asks for.
	answer    logs.TailAnswer
	done      bool // It takes no more fetches in this call, with or without an answer.
	denied    bool // The leader refused the fetch, though Read seemed to be granted.
}

func (s *tailScan) settle(firstRecord int64) {
	s.answer = logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: min(firstRecord, s.To)}
	s.done = true
}

// readBatches takes in the reply to a read_committed fetch from s.next. It looks only at headers.
func (s *tailScan) readBatches(batches []byte, listed []abortedTransaction) {
	aborts := newAbortTracker(listed)
	for !s.done && len(batches) > batchMagicAt {
		if batches[batchMagicAt] < batchMagic {
			s.settle(s.next) // The older formats hold nothing but records.
			return
		}
		var batch kmsg.RecordBatch
		if batch.ReadFrom(batches) != nil || batch.Magic != batchMagic {
			return // A reply may end in the middle of a batch, which the next fetch starts with.
		}
		batches = batches[batchPrefixBytes+int(batch.Length):]
		aborts.advanceTo(&batch)
		s.readBatch(&batch, aborts.isAborted(&batch))
	}
}

func (s *tailScan) readBatch(batch *kmsg.RecordBatch, aborted bool) {
	holdsRecords := !isMarker(batch) && !aborted && batch.NumRecords > 0
	switch end := lastOffset(batch) + 1; {
	case end <= s.next: // It lies before the offsets in question.
	case holdsRecords:
		s.settle(max(s.next, batch.FirstOffset))
	case end >= s.To:
		s.settle(s.To)
	default:
		s.next = end
	}
}

func isMarker(batch *kmsg.RecordBatch) bool { return batch.Attributes&controlAttribute != 0 }

func lastOffset(batch *kmsg.RecordBatch) int64 {
	return batch.FirstOffset + int64(batch.LastOffsetDelta)
}

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

// abortTracker follows which producers are inside an aborted transaction, through the batches of one reply.
type abortTracker struct {
	ahead  []abortedTransaction // sorted by first offset
	inside map[int64]bool       // by producer id
}

func newAbortTracker(listed []abortedTransaction) *abortTracker {
	byFirstOffset := func(a, b abortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) }
	return &abortTracker{ahead: slices.SortedFunc(slices.Values(listed), byFirstOffset), inside: map[int64]bool{}}
}

// advanceTo takes in the next batch. A producer has one transaction at a time, so its
// next marker ends the aborted one, and the record inside the marker need not be read.
func (t *abortTracker) advanceTo(batch *kmsg.RecordBatch) {
	for len(t.ahead) > 0 && t.ahead[0].FirstOffset <= lastOffset(batch) {
		t.inside[t.ahead[0].ProducerID] = true
		t.ahead = t.ahead[1:]
	}
	if isMarker(batch) {
		delete(t.inside, batch.ProducerID)
	}
}

func (t *abortTracker) isAborted(batch *kmsg.RecordBatch) bool {
	return batch.Attributes&transactionalAttribute != 0 && t.inside[batch.ProducerID]
}
