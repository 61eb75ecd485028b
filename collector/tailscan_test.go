package collector

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/collector/logs"
)

// modelLog is a partition that knows, of each offset, whether a read_committed consumer would be given it.
type modelLog struct {
	batches []kmsg.RecordBatch
	given   []bool
	open    map[int64][]int64 // the offsets of each producer's open transaction
	aborts  []modelAbort
}

type modelAbort struct{ producer, first, marker int64 }

func newModelLog() *modelLog { return &modelLog{open: map[int64][]int64{}} }

func (l *modelLog) end() int64 { return int64(len(l.given)) }

func (l *modelLog) add(producer int64, attributes int16, offsets, records int32) {
	const headerAfterLength = 49
	body := []byte("this is no valid record, and must not be looked at")
	l.batches = append(l.batches, kmsg.RecordBatch{
		FirstOffset: l.end(), Length: int32(headerAfterLength + len(body)), Magic: batchMagic, Attributes: attributes,
		LastOffsetDelta: offsets - 1, ProducerID: producer, NumRecords: records, Records: body,
	})
	for range offsets {
		l.given = append(l.given, attributes == 0 && records > 0)
	}
}

func (l *modelLog) plain(producer int64, n int32) *modelLog {
	l.add(producer, 0, n, n)
	return l
}

// compacted adds a batch whose records have all been removed.
func (l *modelLog) compacted(n int32) *modelLog {
	l.add(-1, 0, n, 0)
	return l
}

func (l *modelLog) write(producer int64, n int32) *modelLog {
	for i := range int64(n) {
		l.open[producer] = append(l.open[producer], l.end()+i)
	}
	l.add(producer, transactionalAttribute, n, n)
	return l
}

func (l *modelLog) commit(producer int64) *modelLog {
	for _, offset := range l.open[producer] {
		l.given[offset] = true
	}
	return l.mark(producer)
}

func (l *modelLog) abort(producer int64) *modelLog {
	if offsets := l.open[producer]; len(offsets) > 0 {
		l.aborts = append(l.aborts, modelAbort{producer, offsets[0], l.end()})
	}
	return l.mark(producer)
}

func (l *modelLog) mark(producer int64) *modelLog {
	delete(l.open, producer)
	l.add(producer, transactionalAttribute|controlAttribute, 1, 1)
	return l
}

// fetch answers as Kafka does: the first batch whole, the rest cut off at the limit, and
// the aborted transactions that overlap the reply, in the order in which they ended.
func (l *modelLog) fetch(from int64, limit int) *kmsg.FetchResponseTopicPartition {
	reply := &kmsg.FetchResponseTopicPartition{LastStableOffset: l.end()}
	upTo := from
	for _, batch := range l.batches {
		if lastOffset(&batch) < from {
			continue
		}
		isFirst := len(reply.RecordBatches) == 0
		reply.RecordBatches, upTo = batch.AppendTo(reply.RecordBatches), lastOffset(&batch)
		if len(reply.RecordBatches) >= limit {
			if !isFirst {
				reply.RecordBatches = reply.RecordBatches[:limit]
			}
			break
		}
	}
	for _, abort := range l.aborts {
		if abort.marker >= from && abort.first <= upTo {
			reply.AbortedTransactions = append(reply.AbortedTransactions, abortedTransaction{ProducerID: abort.producer, FirstOffset: abort.first})
		}
	}
	return reply
}

func (l *modelLog) scan(from, to int64, limit int) logs.TailAnswer {
	scan := &tailScan{TailQuestion: logs.TailQuestion{From: from, To: to}, next: from}
	for !scan.done {
		scan.readReply(l.fetch(scan.next, limit), true)
	}
	return scan.answer
}

func TestScanFindsTheFirstRecord(t *testing.T) {
	for name, test := range map[string]struct {
		log            *modelLog
		from, to, want int64
	}{
		"a marker":                            {newModelLog().write(1, 5).commit(1), 5, 6, 6},
		"committed records":                   {newModelLog().write(1, 5).commit(1), 0, 6, 0},
		"the middle of a batch":               {newModelLog().plain(1, 5), 3, 5, 3},
		"aborted records":                     {newModelLog().write(1, 2).write(1, 3).abort(1), 0, 6, 6},
		"an abort that began earlier":         {newModelLog().write(1, 2).write(1, 3).abort(1), 3, 6, 6},
		"a plain record inside an abort":      {newModelLog().write(1, 2).plain(2, 1).write(1, 2).abort(1), 0, 6, 2},
		"a committed record inside an abort":  {newModelLog().write(1, 2).write(2, 1).abort(1).commit(2), 0, 5, 2},
		"a commit after the producer's abort": {newModelLog().write(1, 2).abort(1).write(1, 1).commit(1), 0, 5, 3},
		"a commit before its abort":           {newModelLog().write(1, 1).commit(1).write(1, 2).abort(1), 0, 5, 0},
		"one abort inside another":            {newModelLog().write(1, 1).write(2, 1).abort(2).write(1, 1).abort(1), 0, 5, 5},
		"an emptied batch":                    {newModelLog().compacted(4).plain(1, 1), 0, 5, 4},
		"a record after the range":            {newModelLog().write(1, 2).abort(1).plain(2, 1), 0, 3, 3},
	} {
		t.Run(name, func(t *testing.T) {
			// The limits give one batch in a reply, a batch that is cut off, and all in one reply.
			for _, limit := range []int{1, 200, 1 << 20} {
				if got := test.log.scan(test.from, test.to, limit); got != (logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: test.want}) {
					t.Errorf("with %d bytes in a reply, got %+v, want %d", limit, got, test.want)
				}
			}
		})
	}
}

func randomLog(random *rand.Rand) *modelLog {
	const producers = 3
	log := newModelLog()
	for range 1 + random.IntN(40) {
		producer, n := random.Int64N(producers), 1+random.Int32N(3)
		switch roll := random.IntN(20); {
		case roll < 10:
			log.write(producer, n)
		case roll < 16:
			log.abort(producer)
		case roll < 18:
			log.commit(producer)
		case roll < 19:
			log.compacted(n)
		default:
			log.plain(producers, n)
		}
	}
	for producer := range int64(producers) {
		log.abort(producer)
	}
	return log
}

func TestScanAgreesWithAModelOnRandomLogs(t *testing.T) {
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		log := randomLog(random)
		from := random.Int64N(log.end())
		to := from + 1 + random.Int64N(log.end()-from)
		want := logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: to}
		if i := slices.Index(log.given[from:to], true); i >= 0 {
			want.FirstRecord = from + int64(i)
		}
		if got := log.scan(from, to, 1+random.IntN(2000)); got != want {
			t.Fatalf("seed %d: from %d to %d, got %+v, want %+v", seed, from, to, got, want)
		}
	}
}

func TestScanSettlesNothingFromWhatItCannotRead(t *testing.T) {
	marker := newModelLog().commit(1).fetch(0, 1).RecordBatches
	changed := func(at int, value byte) []byte {
		batch := slices.Clone(marker)
		batch[at] = value
		return batch
	}
	const lengthAt = 8
	for name, batches := range map[string][]byte{
		"an empty reply":    nil,
		"half a header":     marker[:30],
		"a negative length": changed(lengthAt, 0xff),
		"a later format":    changed(batchMagicAt, batchMagic+1),
	} {
		scan := &tailScan{TailQuestion: logs.TailQuestion{To: 1}}
		scan.readReply(&kmsg.FetchResponseTopicPartition{LastStableOffset: 1, RecordBatches: batches}, true)
		if !scan.done || scan.answer.Outcome != logs.TailNotRead {
			t.Errorf("%s gave %+v", name, scan)
		}
	}
}

func TestScanTakesAnOldFormatForRecords(t *testing.T) {
	scan := &tailScan{TailQuestion: logs.TailQuestion{From: 7, To: 9}, next: 7}
	scan.readBatches((&kmsg.MessageV1{Offset: 7, Magic: 1}).AppendTo(nil), nil)
	if scan.answer != (logs.TailAnswer{Outcome: logs.TailRead, FirstRecord: 7}) {
		t.Errorf("got %+v", scan.answer)
	}
}

func TestByteBudgetRepaysABatchThatIsLargerThanItself(t *testing.T) {
	budget, now := newByteBudget(600), time.Now()
	budget.spend(1800, now)
	for after, want := range map[time.Duration]int{0: -1200, 2 * time.Minute: 0, 150 * time.Second: 300, time.Hour: 600} {
		if got := budget.available(now.Add(after)); got != want {
			t.Errorf("after %s, %d bytes are available, want %d", after, got, want)
		}
	}
}

func TestGrantsAreForgottenAfterTheirLifetime(t *testing.T) {
	grants, now := grantCache{}, time.Now()
	grants.set("old", true, now)
	grants.set("new", false, now.Add(time.Second))
	grants.expire(now.Add(grantLifetime))
	if _, kept := grants["new"]; !kept || len(grants) != 1 {
		t.Errorf("kept %v", grants)
	}
}
